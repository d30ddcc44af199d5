//! Sweeps: a table that fills as combinations finish, sorts by any column, and adopts a row.

use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::kit::canvas::{Canvas, progress_bar, wrap};
use crate::kit::table::Column::{Left, Right};
use crate::kit::table::Table;
use crate::kit::theme::severity_sign;
use crate::model::Prompt;
use crate::model::{Action, Command, Feature, Model, Pane, PaneOf, Scene, Slot, View, signs};
use diagnostic::Diagnostic;
use editor::{Motion, file_name};
use isa::Target;
use pipeline::sweep::{self, Column, Plan, Row};
use toolchain::Job;

const PANE: Pane = Pane { is_wide: true, ..Pane::new("sweep", Slot::Beside) };
const SWEEPING: &str = "sweeping";
/// Between two columns of a table.
const GAP: usize = 2;

/// The last sweep.
#[derive(Default)]
pub struct Sweep {
    /// The plan as it was typed.
    typed: String,
    plan: Plan,
    rows: Vec<Row>,
    points_done: usize,
    /// What no row tells: a lost remote, a symbol with no effect.
    findings: Vec<Diagnostic>,
    /// The save that it is of.
    save: Option<usize>,
    /// The user's choice. Until then, it is by time or else by the estimate.
    sorted_by: Option<Column>,
    reversed: bool,
    /// The columns with their widths, or none if rows have come since they were sorted and measured.
    columns: Vec<(Column, usize)>,
    table: Table,
    /// What was being built before a row was adopted.
    before: Option<Job>,
}

impl Feature for Sweep {
    const TITLE: &'static str = "Sweeps";
    const PANES: &'static [PaneOf<Self>] = &[PaneOf::new(PANE)];
    #[rustfmt::skip]
    const COMMANDS: &'static [Command<Self>] = &[
        Command::new("sweep", "S", "Try every combination of some symbols and targets, or show the last sweep", Self::open_or_ask),
        Command::new("adopt", "enter", "Build this combination from now on", Self::adopt).in_pane(PANE).when(|it, _| it.has_rows()).hint("adopt"),
        Command::new("sort", "s", "Sort by the next column; left and right also choose", |it: &mut Self, _| it.step_column(1)).in_pane(PANE).when(|it, _| it.has_rows()).hint("sort"),
        Command::new("reverse", "v", "Reverse the order", |it: &mut Self, _| it.reverse()).in_pane(PANE).when(|it, _| it.has_rows()).hint("reverse"),
        Command::new("unadopt", "backspace", "Go back to the symbols and the target from before", Self::unadopt).in_pane(PANE).when(|it, _| it.before.is_some()).hint("unadopt"),
    ];

    fn handle(&mut self, model: &mut Model, action: &Action) {
        if let Action::KernelClosed = action {
            model.jobs.cancel(SWEEPING);
            self.unadopt(model);
            *self = Self::default();
        }
    }
}

impl View for Sweep {
    fn title(&self, model: &Model) -> String {
        let is_adopted = self.before.is_some();
        match self.save.filter(|_| is_adopted || self.save != model.runs.save_number) {
            Some(save) => format!("Sweep of save {save}"),
            None => "Sweep".into(),
        }
    }

    fn detail(&self, model: &Model) -> Line<'static> {
        let done = self.points_done;
        let all = self.plan.count();
        let state = match model.jobs.running().any(|(name, _)| name == SWEEPING) {
            true => progress_bar(done as u64, all as u64) + " ",
            false if done < all => "stopped at ".into(),
            false => String::new(),
        };
        model.theme.span("ui.accent", format!("{state}{done}/{all}")).into()
    }

    fn rows_wanted(&self, model: &Model, width: usize) -> Option<usize> {
        let footer = self.footer(model).iter().map(|it| wrap(it, width, 2).len()).sum::<usize>();
        Some(self.rows.len().max(self.plan.count()) + footer + 2)
    }

    fn before_frame(&mut self, _: &mut Model, _: Rect) {
        self.arrange();
    }

    fn draw(&self, Scene { model, .. }: Scene, canvas: &mut Canvas) {
        let footer: Vec<_> =
            self.footer(model).iter().flat_map(|it| wrap(it, canvas.width(), 2)).collect();
        let mut bottom = canvas.take_bottom(footer.len().min(canvas.height() / 2));
        footer.into_iter().for_each(|line| bottom.push(line));

        let columns = self.shown_columns(canvas.width());
        let order = self.order();
        if columns.len() < self.columns.len() {
            canvas.push_bottom(
                Line::from(model.theme.span("ui.muted", "← more columns →")).right_aligned(),
            );
        }
        let arrow = if self.reversed { "▴" } else { "▾" };
        let heading =
            |it: &Column| format!("{}{}", if *it == order { arrow } else { "" }, it.names()[1]);
        let headings: Vec<String> = columns.iter().map(heading).collect();
        let aligned =
            columns.iter().zip(&headings).map(|(column, heading)| match column.is_numeric() {
                true => Right(heading),
                false => Left(heading),
            });
        let Self { rows, table, .. } = self;
        let theme = &model.theme;
        table.draw(canvas, &aligned.collect::<Vec<_>>(), rows.len(), |index| {
            let cell = |column: &Column| match column {
                Column::Verdict => signs::row_verdict(&rows[index], theme),
                _ => theme.span("ui.text", column.text(&rows[index])),
            };
            columns.iter().map(cell).collect()
        });
    }

    fn move_by(&mut self, _: &mut Model, motion: Motion) {
        match motion {
            Motion::Left => self.step_column(-1),
            Motion::Right => self.step_column(1),
            _ => self.table.move_by(motion),
        }
    }

    fn click(&mut self, _: &mut Model, at: Position, _: bool) {
        self.table.click(at);
    }
}

impl Sweep {
    fn selected(&self) -> Option<&Row> {
        self.rows.get(self.table.selected())
    }

    fn order(&self) -> Column {
        let is_timed = self.rows.iter().any(|row| row.launch.timing.is_some());
        self.sorted_by.clone().unwrap_or(if is_timed { Column::Time } else { Column::Estimate })
    }

    fn resort(&mut self) {
        self.table.select(0);
        self.columns.clear();
        self.arrange();
    }

    /// A selection at the top stays with the best row, and any other with its own.
    fn arrange(&mut self) {
        if !self.columns.is_empty() {
            return;
        }
        let key = |row: &Row| (row.point.index, row.launch.name.clone(), row.launch.device.clone());
        let held = self.selected().filter(|_| self.table.selected() > 0).map(key);
        let order = self.order();
        sweep::sort(&mut self.rows, &order, self.reversed);
        self.table.select(self.rows.iter().position(|row| held == Some(key(row))).unwrap_or(0));
        self.table.set_count(self.rows.len());
        let mut columns = Column::informative(&self.plan, &self.rows);
        columns.retain(|column| !matches!(column, Column::Problem | Column::Runs | Column::Device));
        let measured = |column: Column| {
            let glyph = if column == Column::Verdict { "✓ ".width() } else { 0 };
            let widest = self.rows.iter().map(|row| column.text(row).width()).max().unwrap_or(0);
            let width =
                (widest + glyph).max(column.names()[1].width() + usize::from(column == order));
            (column, width)
        };
        self.columns = columns.into_iter().map(measured).collect();
    }

    /// The columns that fit whole, since half a number misleads. Figures are left out from the left
    /// until the one that it is sorted by is among them.
    fn shown_columns(&self, width: usize) -> Vec<Column> {
        let mut shown = self.columns.clone();
        let order = self.order();
        let first_figure =
            shown.iter().position(|(it, _)| *it == Column::Verdict).map_or(0, |at| at + 1);
        let fitting = |columns: &[(Column, usize)]| {
            let ends = columns.iter().scan(0, |end, (_, width)| {
                *end += width + GAP;
                Some(*end)
            });
            ends.take_while(|&end| end <= width + GAP).count()
        };
        while let Some(at) = shown.iter().position(|(column, _)| *column == order)
            && at >= fitting(&shown)
            && at > first_figure
        {
            shown.remove(first_figure);
        }
        shown.truncate(fitting(&shown).max(first_figure));
        shown.into_iter().map(|(column, _)| column).collect()
    }

    fn has_rows(&self) -> bool {
        !self.rows.is_empty()
    }

    fn open_or_ask(&mut self, model: &mut Model) {
        if self.has_rows() && !model.panes.is_open(PANE) {
            return model.panes.open(PANE);
        }
        let title = "Sweep, such as TILE=8,16 UNROLL=1,2,4 gfx90a,gfx942";
        model.push(Prompt::new(title, &self.typed, |model, text| {
            let plan: Plan = text.parse()?;
            let typed = text.to_owned();
            model.call(|it: &mut Self, model| it.start(model, plan, typed));
            Ok(())
        }));
    }

    fn start(&mut self, model: &mut Model, plan: Plan, typed: String) {
        let save = model.runs.save_number;
        let before = self.before.take();
        *self = Self { typed, plan: plan.clone(), save, before, ..Self::default() };
        model.panes.open(PANE);
        let request = model.runs.request.clone();
        model.jobs.spawn(SWEEPING, move |job| {
            let finished = sweep::run(&request, &plan, &job.cancel, &mut |rows| {
                let rows = rows.to_vec();
                job.deliver(|it: &mut Self, _| {
                    it.rows.extend(rows);
                    it.points_done += 1;
                    it.columns.clear();
                });
            });
            let mut findings = finished.report.diagnostics;
            findings.retain(|it| !it.is_error() || finished.rows.is_empty());
            findings.retain(|it| it.span.is_none());
            job.deliver(|it: &mut Self, _| it.findings = findings);
        });
    }

    fn adopt(&mut self, model: &mut Model) {
        let Some(point) = self.selected().map(|row| row.point.clone()) else { return };
        let request = &mut model.runs.request;
        self.before.get_or_insert_with(|| request.job.clone());
        point.apply(request);
        model.runs.submit();
        model.tell(format!("now building with {point}; `define` in the launch file would keep it"));
    }

    fn unadopt(&mut self, model: &mut Model) {
        if let Some(before) = self.before.take() {
            model.runs.request.job.defines = before.defines;
            model.runs.request.job.target = before.target;
            model.runs.submit();
        }
    }

    fn reverse(&mut self) {
        self.reversed ^= true;
        self.resort();
    }

    fn step_column(&mut self, by: isize) {
        self.arrange();
        let order = self.order();
        let count = self.columns.len().max(1);
        let at = self.columns.iter().position(|(column, _)| *column == order).unwrap_or(0);
        let next = self.columns.get((at + count).saturating_add_signed(by) % count);
        self.sorted_by = next.map(|(column, _)| column.clone());
        self.reversed = false;
        self.resort();
    }

    /// The selected row's device, its problem and its verdict on each target; then the sweep's findings.
    fn footer(&self, model: &Model) -> Vec<Line<'static>> {
        let Self { plan, rows, findings, .. } = self;
        let theme = &model.theme;
        let finding = |it: &Diagnostic| {
            let (glyph, scope) = severity_sign(it.severity);
            let line = it
                .span
                .as_ref()
                .filter(|span| span.line > 0)
                .map(|span| format!("{}:{}: ", file_name(&span.file), span.line));
            Line::from(
                theme.span(scope, format!("{glyph} {}{}", line.unwrap_or_default(), it.message)),
            )
        };
        let mut lines = Vec::new();
        if let Some(row) = self.selected() {
            let on_target = |(target, row): (&Target, Option<&Row>)| {
                let verdict =
                    row.map_or_else(|| Span::raw("…"), |row| signs::row_verdict(row, theme));
                [theme.span("ui.muted", format!("{target} ")), verdict, "  ".into()]
            };
            let targets = plan.targets.iter().zip(sweep::across_targets(plan, rows, row));
            lines.extend((plan.targets.len() > 1).then(|| targets.flat_map(on_target).collect()));
            lines.extend(row.problem.as_ref().map(finding));
            let device = match row.launch.is_on_gpu() {
                true => format!("on {}", Column::Device.text(row)),
                false => "on the emulator; the estimate is from a model, not a GPU".into(),
            };
            lines.extend(row.is_right().then(|| theme.span("ui.muted", device).into()));
        }
        lines.extend(findings.iter().map(finding));
        lines
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::Workbench;

    /// The store sample, with `PAD` more instructions, and wrong where `PAD` is 3.
    fn padded() -> Workbench {
        let padding = ".ifndef PAD\nPAD = 0\n.endif\n.rept PAD\ns_nop 0\n.endr\n\
            .if PAD == 3\nv_mov_b32 v1, 0\n.endif\n  global_store";
        let source = include_str!("../../samples/store.s").replace("  global_store", padding);
        let launch = include_str!("../../samples/store.launch.yaml");
        Workbench::kernel(&source, launch.split("  - name: seven").next().unwrap())
    }

    #[test]
    fn the_table_sorts_and_a_row_can_be_adopted() {
        let mut bench = padded();
        bench.resize(160, 14).keys("SPAD<enter>").shows("NAME=V1,V2");
        insta::assert_snapshot!(bench.keys("=10,3,2 TYPO=1,2<enter><end>").pane(), @r"
        PAD  TYPO  verdict     ▾estimate  instructions  vgprs  sgprs  occupancy
          2     1  ✓ pass        2.36 µs             9      2     13          8
          2     2  ✓ pass        2.36 µs             9      2     13          8
         10     1  ✓ pass        2.37 µs            17      2     13          8
         10     2  ✓ pass        2.37 µs            17      2     13          8
          3     1  ✗ mismatch                       11      2     13          8
          3     2  ✗ mismatch                       11      2     13          8

        ✗ k.launch.yaml:7: out[0] is 0.0, expected 6.0; 1 of 1 element wrong
        ▲ `TYPO` changes neither the code nor the launch
        ");
        bench.keys("v").shows("▴estimate").keys("<enter>").shows("PAD=10 TYPO=1");
        bench.keys("4").shows("17 instructions").keys("S<backspace>4").shows("┃7 instructions");
        bench.resize(50, 14).keys("S").shows("more columns").lacks("occupancy");
        assert!(!bench.keys("ssss").shows("▾occupancy").pane().contains('…'));
    }

    #[test]
    fn targets_stand_side_by_side() {
        let mut bench = padded();
        bench.keys("Sgfx90a,gfx942,gfx1100<enter>");
        bench.shows("gfx90a ✓ pass  gfx942 ✓ pass  gfx1100 ✗ error");
    }
}
