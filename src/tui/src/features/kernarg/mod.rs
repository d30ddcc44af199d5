//! The kernarg pane: where each argument is, at entry and at the cursor, and where it could be.

mod contents;
mod picture;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use ratatui::layout::Position;
use ratatui::text::Line;

use crate::kit::canvas::Canvas;
use crate::kit::table::Table;
use crate::kit::theme::series;
use crate::model::{
    Action, AtCursor, Command, Feature, Mark, Memo, Model, Need, Pane, PaneOf, Scene, Slot, View,
};
use abi::TableRow;
use analysis::Analysis;
use analysis::kernargs::Reordering;
use code_object::demangled;
use diagnostic::{Span, counted};
use editor::Motion;
use pipeline::KernelReport;
use pipeline::query::arguments::{self, Role};

const PANE: Pane = Pane::home("kernarg", Slot::Kernel);

/// What the pane shows, and what it remembers of the save before.
#[derive(Default)]
pub struct Kernarg {
    table: Table,
    shows_plan: bool,
    keeps_marks: bool,
    /// The file that was last built, and each of its kernels by name.
    seen: (PathBuf, BTreeMap<String, Seen>),
    /// By kernel.
    plan: Memo<String, Option<Reordering>>,
    holdings: contents::Holdings,
    /// By kernel and argument.
    marks: Memo<(String, usize), Marks>,
}

struct Seen {
    analysis: Arc<Analysis>,
    /// What its last build moved to other registers.
    moves: Vec<String>,
}

/// The lines that have to do with one argument.
type Marks = BTreeMap<Span, Role>;

impl Feature for Kernarg {
    const TITLE: &'static str = "Kernel arguments";
    const PANES: &'static [PaneOf<Self>] = &[PaneOf::new(PANE)];
    #[rustfmt::skip]
    const COMMANDS: &'static [Command<Self>] = &[
        Command::new("next-use", "enter n", "Show the next line that loads or uses this argument", |it: &mut Self, model| it.visit(model, true)).in_pane(PANE).hint("next use"),
        Command::new("previous-use", "N", "Show the previous line that loads or uses this argument", |it: &mut Self, model| it.visit(model, false)).in_pane(PANE),
        Command::new("keep-marks", "space", "Keep this argument's marks while in other panes, or stop", |it: &mut Self, _| it.keeps_marks ^= true).in_pane(PANE).hint("keep marks"),
        Command::new("plan", "v", "Show the planner's layout for these arguments, or the kernel's own", |it: &mut Self, _| it.shows_plan ^= true).in_pane(PANE).hint("plan"),
    ];

    fn handle(&mut self, model: &mut Model, action: &Action) {
        if let Action::Finished { .. } = action {
            self.note_moves(model);
        }
    }

    fn mark(&self, model: &Model, line: &Span) -> Option<Mark> {
        let is_wanted = self.keeps_marks || model.panes.has_focus(PANE);
        let here = (is_wanted && model.runs.last_build_worked()).then(|| model.at_cursor())??;
        let index = self.selected(&here)?;
        let role = *self.marks(&here, index).get(line)?;
        let glyph = if role == Role::Uses { "▸" } else { "◆" };
        Some(Mark::new(
            glyph,
            series(index),
            role.describe(&model.layout_at(&here).args[index].name),
        ))
    }
}

impl View for Kernarg {
    fn title(&self, model: &Model) -> String {
        let several = model.at_cursor().filter(|here| here.program.object.kernels.len() > 1);
        let name = several.map(|here| format!(" of {}", demangled(&here.kernel.name)));
        let plan = if self.shows_plan { " plan" } else { "" };
        let stale = if model.runs.built.is_some() && !model.runs.last_build_worked() {
            " (stale)"
        } else {
            ""
        };
        format!("Kernarg{plan}{stale}{}", name.unwrap_or_default())
    }

    fn need(&self, model: &Model) -> Need {
        if model.runs.has_never_built() { Need::Nothing } else { Need::Usual }
    }

    fn draw(&self, Scene { model, .. }: Scene, canvas: &mut Canvas) {
        let Some(here) = model.at_cursor() else {
            return canvas.remark("the arguments show once a kernel builds");
        };
        let whole = canvas.area;
        let plan = self.reordering(&here);
        let layout = model.layout_at(&here);
        let picture = if self.shows_plan {
            contents::plan(&here, plan.as_ref().as_ref(), canvas)
        } else {
            contents::draw_moves(self.moves(&here), canvas);
            Some(contents::map(model, &here, &layout, plan.as_ref().as_ref(), &self.holdings))
        };
        picture.into_iter().for_each(|picture| picture.draw(&self.table, canvas));
        if !model.runs.last_build_worked() {
            canvas.part(whole).tint("ui.muted");
        }
    }

    fn detail(&self, model: &Model) -> Line<'static> {
        let size = model.at_cursor().map(|here| {
            let layout = &here.analysis.kernargs.layout;
            let size = counted(layout.kernarg_bytes, "byte");
            match layout.folded_table().1 {
                0 => size,
                folded => format!("{size}, {} folded", counted(folded, "pad")),
            }
        });
        let size = size.filter(|_| !self.shows_plan).map(|it| model.theme.span("ui.muted", it));
        let kept = self.keeps_marks.then(|| model.theme.span("ui.key", "marks kept"));
        kept.or(size).into_iter().collect()
    }

    fn move_by(&mut self, _: &mut Model, motion: Motion) {
        self.table.move_by(motion);
    }

    fn click(&mut self, _: &mut Model, at: Position, _: bool) {
        self.table.click(at);
    }
}

impl Kernarg {
    fn reordering(&self, here: &AtCursor) -> Rc<Option<Reordering>> {
        let make = || here.analysis.kernargs.reordering(&here.kernel);
        self.plan.get(&here.report, here.kernel.name.clone(), make)
    }

    fn moves(&self, here: &AtCursor) -> &[String] {
        self.seen.1.get(&here.kernel.name).map_or(&[], |seen| &seen.moves)
    }

    /// Notes which arguments the last build has moved to other registers.
    fn note_moves(&mut self, model: &Model) {
        let Some(report) = &model.runs.built else { return };
        let path = model.runs.request.job.path.clone();
        let (old_path, mut before) = std::mem::take(&mut self.seen);
        let kernels = report.kernels.iter().map(|it| {
            let analysis = it.analysis.clone();
            let moves = match before.remove(&it.kernel.name).filter(|_| old_path == path) {
                // Launching again is not a save.
                Some(seen) if Arc::ptr_eq(&seen.analysis, &analysis) => seen.moves,
                Some(seen) => analysis.kernargs.layout.moves_since(&seen.analysis.kernargs.layout),
                None => Vec::new(),
            };
            (it.kernel.name.clone(), Seen { analysis, moves })
        });
        let kernels = kernels.collect();
        self.seen = (path, kernels);
    }

    /// The selected argument, as an index into the kernel's own layout.
    fn selected(&self, here: &AtCursor) -> Option<usize> {
        let own = &here.analysis.kernargs.layout;
        let plan = self.reordering(here);
        let plan = plan.as_ref().as_ref().filter(|_| self.shows_plan);
        let shown = plan.map_or(own, |it| &it.plan);
        let &TableRow::Argument(index) = shown.folded_table().0.get(self.table.selected())? else {
            return None;
        };
        Some(plan.map_or(index, |it| it.origins[index]))
    }

    fn marks(&self, here: &AtCursor, index: usize) -> Rc<Marks> {
        let of = KernelReport { kernel: here.kernel.clone(), analysis: here.analysis.clone() };
        let make =
            || arguments::lines_of(&here.program, &of, &here.analysis.kernargs.layout.args[index]);
        self.marks.get(&here.report, (here.kernel.name.clone(), index), make)
    }

    fn visit(&mut self, model: &mut Model, forward: bool) {
        let Some(here) = model.at_cursor() else { return };
        let Some(index) = self.selected(&here) else { return };
        let marks = self.marks(&here, index);
        let cursor = model.cursor_span();
        let mut lines = marks.keys();
        let next = match forward {
            true => lines.clone().find(|&line| Some(line) > cursor.as_ref()).or(lines.next()),
            false => {
                lines.clone().rfind(|&line| Some(line) < cursor.as_ref()).or(lines.next_back())
            }
        };
        match next {
            Some(line) => model.reveal(line),
            None => {
                let name = &model.layout_at(&here).args[index].name;
                model.tell(format!("no line is known to load or use `{name}`"));
            }
        }
    }
}
