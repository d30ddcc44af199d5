//! Sweeps: a table that fills as combinations finish, sorts by any column, and adopts a row.

use ratatui::layout::Position;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::app::App;
use super::canvas::{Canvas, wrap};
use super::command::Command;
use super::editor::file_name;
use super::features::{Feature, View};
use super::layers::Prompt;
use super::layout::Slot;
use super::motion::Motion;
use super::status;
use super::table::{self, Table};
use super::theme::{self, Theme};
use diagnostic::Diagnostic;
use isa::Target;
use pipeline::Request;
use pipeline::sweep::{self, Column, Plan, Row};
use toolchain::Job;

const NAME: &str = "sweep";
const SWEEPING: &str = "sweeping";
/// Between two columns of a table.
const GAP: usize = 2;

/// Sweeps.
#[rustfmt::skip]
pub const FEATURE: Feature = Feature {
    title: "Sweeps",
    commands: &[
        Command::new("sweep", "S", "Try every combination of some symbols and targets, or show the last sweep", open_or_ask),
        Command::new("adopt", "enter", "Build this combination from now on", adopt).in_view(NAME).when(has_rows).hint("adopt"),
        Command::new("sort", "s", "Sort by the next column; left and right also choose", |app| step_column(app, 1)).in_view(NAME).when(has_rows).hint("sort"),
        Command::new("reverse", "v", "Reverse the order", reverse).in_view(NAME).when(has_rows).hint("reverse"),
        Command::new("unadopt", "backspace", "Go back to the symbols and the target from before", unadopt).in_view(NAME).when(|app| app.sweep.before.is_some()).hint("unadopt"),
    ],
    ..Feature::NONE
};

struct Sweep;

/// The last sweep.
#[derive(Default)]
pub struct State {
    /// The plan as it was typed.
    typed: String,
    plan: Plan,
    rows: Vec<Row>,
    points_done: usize,
    /// What no row tells: a lost remote, a symbol with no effect.
    findings: Vec<Diagnostic>,
    /// The save that it is of.
    save: Option<usize>,
    /// The user's choice. Until then, it is by time or else by instructions.
    sorted_by: Option<Column>,
    reversed: bool,
    /// The columns with their widths, or none if rows have come since they were sorted and measured.
    columns: Vec<(Column, usize)>,
    table: Table,
    /// What was being built before a row was adopted.
    before: Option<Job>,
}

/// A row's verdict as a glyph and a word.
pub fn verdict(row: &Row, theme: &Theme) -> Span<'static> {
    match row.problem {
        Some(_) => theme.span("verdict.fail", format!("✗ {}", row.outcome())),
        None => status::verdict(row.launch.verdict, theme),
    }
}

/// Drops the sweep, and what `request` has adopted from it.
pub fn forget(app: &mut App, request: &mut Request) {
    app.jobs.cancel(SWEEPING);
    app.panes.close(NAME);
    if let Some(before) = std::mem::take(&mut app.sweep).before {
        request.job.defines = before.defines;
        request.job.target = before.target;
    }
}

fn has_rows(app: &App) -> bool {
    !app.sweep.rows.is_empty()
}

fn open_or_ask(app: &mut App) {
    if has_rows(app) && !app.panes.is_open(NAME) {
        return app.panes.open(Slot::Beside, &Sweep);
    }
    let title = "Sweep, such as TILE=8,16 UNROLL=1,2,4 gfx90a,gfx942";
    app.push(Prompt::new(title, &app.sweep.typed, |app, text| {
        start(app, text.parse()?, text);
        Ok(())
    }));
}

fn start(app: &mut App, plan: Plan, typed: &str) {
    let save = app.history.latest();
    let before = app.sweep.before.take();
    app.sweep = State { typed: typed.into(), plan: plan.clone(), save, before, ..State::default() };
    app.panes.open(Slot::Beside, &Sweep);
    let request = app.runs.request.clone();
    app.jobs.spawn(SWEEPING, move |job| {
        let finished = sweep::run(&request, &plan, &job.cancel, &mut |rows| {
            let rows = rows.to_vec();
            job.post(move |app| {
                app.sweep.rows.extend(rows);
                app.sweep.points_done += 1;
                app.sweep.columns.clear();
            });
        });
        let mut findings = finished.report.diagnostics;
        findings.retain(|it| !it.is_error() || finished.rows.is_empty());
        findings.retain(|it| it.span.is_none());
        job.post(|app| app.sweep.findings = findings);
    });
}

fn adopt(app: &mut App) {
    let Some(point) = app.sweep.selected().map(|row| row.point.clone()) else { return };
    let request = &mut app.runs.request;
    app.sweep.before.get_or_insert_with(|| request.job.clone());
    point.apply(request);
    app.runs.submit();
    app.tell(format!("now building with {point}; `define` in the launch file would keep it"));
}

fn unadopt(app: &mut App) {
    if let Some(before) = app.sweep.before.take() {
        app.runs.request.job.defines = before.defines;
        app.runs.request.job.target = before.target;
        app.runs.submit();
    }
}

fn reverse(app: &mut App) {
    app.sweep.reversed ^= true;
    app.sweep.resort();
}

fn step_column(app: &mut App, by: isize) {
    let state = &mut app.sweep;
    state.arrange();
    let order = state.order();
    let count = state.columns.len().max(1);
    let at = state.columns.iter().position(|(column, _)| *column == order).unwrap_or(0);
    let next = state.columns.get((at + count).saturating_add_signed(by) % count);
    state.sorted_by = next.map(|(column, _)| column.clone());
    state.reversed = false;
    state.resort();
}

impl State {
    fn selected(&self) -> Option<&Row> {
        self.rows.get(self.table.selected)
    }

    fn order(&self) -> Column {
        let is_timed = self.rows.iter().any(|row| row.launch.timing.is_some());
        self.sorted_by.clone().unwrap_or(if is_timed { Column::Time } else { Column::Instructions })
    }

    fn resort(&mut self) {
        self.table.selected = 0;
        self.columns.clear();
        self.arrange();
    }

    /// A selection at the top stays with the best row, and any other with its own.
    fn arrange(&mut self) {
        if !self.columns.is_empty() {
            return;
        }
        let key = |row: &Row| (row.point.index, row.launch.name.clone(), row.launch.device.clone());
        let held = self.selected().filter(|_| self.table.selected > 0).map(key);
        let order = self.order();
        sweep::sort(&mut self.rows, &order, self.reversed);
        self.table.selected = self.rows.iter().position(|row| held == Some(key(row))).unwrap_or(0);
        self.table.set_count(self.rows.len());
        let mut columns = Column::telling(&self.plan, &self.rows);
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
}

impl View for Sweep {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self, app: &App) -> String {
        let is_adopted = app.sweep.before.is_some();
        match app.sweep.save.filter(|_| is_adopted || app.sweep.save != app.history.latest()) {
            Some(save) => format!("Sweep of save {save}"),
            None => "Sweep".into(),
        }
    }

    fn detail(&self, app: &App) -> Line<'static> {
        let done = app.sweep.points_done;
        let all = app.sweep.plan.count();
        let state = match app.jobs.running().any(|(name, _)| name == SWEEPING) {
            true => status::bar(done as u64, all as u64) + " ",
            false if done < all => "stopped at ".into(),
            false => String::new(),
        };
        app.theme.span("ui.accent", format!("{state}{done}/{all}")).into()
    }

    fn draw(&self, app: &mut App, canvas: &mut Canvas) {
        app.sweep.arrange();
        let footer: Vec<_> =
            footer(app).iter().flat_map(|it| wrap(it, canvas.width(), 2)).collect();
        let mut bottom = canvas.take_bottom(footer.len().min(canvas.height() / 2));
        footer.into_iter().for_each(|line| bottom.push(line));

        let columns = app.sweep.shown_columns(canvas.width());
        let order = app.sweep.order();
        if columns.len() < app.sweep.columns.len() {
            canvas.push_bottom(
                Line::from(app.theme.span("ui.muted", "← more columns →")).right_aligned(),
            );
        }
        let arrow = if app.sweep.reversed { "▴" } else { "▾" };
        let heading =
            |it: &Column| format!("{}{}", if *it == order { arrow } else { "" }, it.names()[1]);
        let headings: Vec<String> = columns.iter().map(heading).collect();
        let aligned =
            columns.iter().zip(&headings).map(|(column, heading)| match column.is_numeric() {
                true => table::Column::Right(heading),
                false => table::Column::Left(heading),
            });
        let State { rows, table, .. } = &mut app.sweep;
        let theme = &app.theme;
        table.draw(canvas, &aligned.collect::<Vec<_>>(), rows.len(), |index| {
            let cell = |column: &Column| match column {
                Column::Verdict => verdict(&rows[index], theme),
                _ => theme.span("ui.text", column.text(&rows[index])),
            };
            columns.iter().map(cell).collect()
        });
    }

    fn move_by(&self, app: &mut App, motion: Motion) {
        match motion {
            Motion::Left => step_column(app, -1),
            Motion::Right => step_column(app, 1),
            _ => app.sweep.table.move_by(motion),
        }
    }

    fn click(&self, app: &mut App, at: Position, _: bool) {
        app.sweep.table.click(at);
    }
}

/// The selected row's device, its problem and its verdict on each target; then the sweep's findings.
fn footer(app: &App) -> Vec<Line<'static>> {
    let State { plan, rows, findings, .. } = &app.sweep;
    let theme = &app.theme;
    let finding = |it: &Diagnostic| {
        let (glyph, scope) = theme::severity_sign(it.severity);
        let line = it
            .span
            .as_ref()
            .filter(|span| span.line > 0)
            .map(|span| format!("{}:{}: ", file_name(&span.file), span.line));
        Line::from(theme.span(scope, format!("{glyph} {}{}", line.unwrap_or_default(), it.message)))
    };
    let mut lines = Vec::new();
    if let Some(row) = app.sweep.selected() {
        let on_target = |(target, row): (&Target, Option<&Row>)| {
            let verdict = row.map_or_else(|| Span::raw("…"), |row| verdict(row, theme));
            [theme.span("ui.muted", format!("{target} ")), verdict, "  ".into()]
        };
        let targets = plan.targets.iter().zip(sweep::across_targets(plan, rows, row));
        lines.extend((plan.targets.len() > 1).then(|| targets.flat_map(on_target).collect()));
        lines.extend(row.problem.as_ref().map(finding));
        let device = match row.launch.is_on_gpu() {
            true => format!("on {}", Column::Device.text(row)),
            false => "on the emulator, which gives no time".into(),
        };
        lines.extend(row.is_right().then(|| theme.span("ui.muted", device).into()));
    }
    lines.extend(findings.iter().map(finding));
    lines
}

#[cfg(test)]
mod tests {
    use crate::tui::testing::Workbench;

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
        bench.resize(140, 14).keys("SPAD<enter>").shows("NAME=V1,V2");
        insta::assert_snapshot!(bench.keys("=10,3,2 TYPO=1,2<enter><end>").pane(), @r"
        PAD  TYPO  verdict     ▾instructions  vgprs  sgprs  occupancy
          2     1  ✓ pass                  9      2     13          8
          2     2  ✓ pass                  9      2     13          8
         10     1  ✓ pass                 17      2     13          8
         10     2  ✓ pass                 17      2     13          8
          3     1  ✗ mismatch             11      2     13          8
          3     2  ✗ mismatch             11      2     13          8

        ✗ k.launch.yaml:7: out[0] is 0.0, expected 6.0; 1 of 1 element wrong
        ▲ `TYPO` changes neither the code nor the launch
        ");
        bench.keys("v").shows("▴instructions").keys("<enter>").shows("PAD=10 TYPO=1");
        bench.keys("4").shows("17 instructions").keys("S<backspace>4").shows("┃7 instructions");
        bench.resize(80, 14).keys("S").shows("more columns").lacks("occupancy");
        bench.keys("sss").shows("▾occupancy").lacks("…");
    }

    #[test]
    fn targets_stand_side_by_side() {
        let mut bench = padded();
        bench.keys("Sgfx90a,gfx942,gfx1100<enter>");
        bench.shows("gfx90a ✓ pass  gfx942 ✓ pass  gfx1100 ✗ error");
    }
}
