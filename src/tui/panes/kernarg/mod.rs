//! The kernarg pane: where each argument is, at entry and at the cursor, and where it could be.

mod contents;
mod picture;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use ratatui::layout::Position;
use ratatui::text::Line;

use crate::tui::app::App;
use crate::tui::canvas::Canvas;
use crate::tui::command::Command;
use crate::tui::features::{Feature, Mark, View};
use crate::tui::memo::Memo;
use crate::tui::motion::Motion;
use crate::tui::spot::{self, Spot};
use crate::tui::table::Table;
use abi::{Holding, Slot as Argument, TableRow, overlap};
use analysis::Analysis;
use analysis::kernargs::Reordering;
use code_object::demangled;
use diagnostic::{Span, counted};

pub use picture::series;

const NAME: &str = "kernarg";

/// Kernel arguments.
#[rustfmt::skip]
pub const FEATURE: Feature = Feature {
    title: "Kernel arguments",
    commands: &[
        Command::new("next-use", "enter n", "Show the next line that loads or uses this argument", |app| visit(app, true)).in_view(NAME).hint("next use"),
        Command::new("previous-use", "N", "Show the previous line that loads or uses this argument", |app| visit(app, false)).in_view(NAME),
        Command::new("keep-marks", "space", "Keep this argument's marks while in other panes, or stop", keep_marks).in_view(NAME).hint("keep marks"),
        Command::new("plan", "v", "Show the planner's layout for these arguments, or the kernel's own", |app| app.kernarg.shows_plan ^= true).in_view(NAME).hint("plan"),
    ],
    on_report,
    mark,
    ..Feature::NONE
};

/// The kernarg pane's view.
pub struct Kernarg;

/// What the pane shows, and what it remembers of the save before.
#[derive(Default)]
pub struct State {
    table: Table,
    shows_plan: bool,
    keeps_marks: bool,
    /// The file that was last built, and each of its kernels by name.
    seen: (PathBuf, BTreeMap<String, Seen>),
    /// By kernel.
    plan: Memo<String, Option<Reordering>>,
    /// By the kernel's entry and the instruction.
    holdings: Memo<(u64, usize), Option<Vec<Holding>>>,
    /// By kernel and argument.
    marks: Memo<(String, usize), Marks>,
}

struct Seen {
    analysis: Arc<Analysis>,
    /// What its last build moved to other registers.
    moves: Vec<String>,
}

/// The lines that have to do with one argument, each with a glyph and a note.
type Marks = BTreeMap<Span, (&'static str, String)>;

impl View for Kernarg {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self, app: &App) -> String {
        let several = Spot::of(app).filter(|spot| spot.program.object.kernels.len() > 1);
        let name = several.map(|spot| format!(" of {}", demangled(&spot.kernel.name)));
        let plan = if app.kernarg.shows_plan { " plan" } else { "" };
        let stale =
            if app.runs.built.is_some() && !spot::lines_hold(app) { " (stale)" } else { "" };
        format!("Kernarg{plan}{stale}{}", name.unwrap_or_default())
    }

    fn draw(&self, app: &mut App, canvas: &mut Canvas) {
        let Some(spot) = Spot::of(app) else {
            return canvas.remark("the arguments show once a kernel builds");
        };
        let whole = canvas.area;
        let mut table = app.kernarg.table.clone();
        match app.kernarg.shows_plan {
            true => contents::plan(app, &spot, &mut table, canvas),
            false => contents::map(app, &spot, &mut table, canvas),
        }
        app.kernarg.table = table;
        if !spot::lines_hold(app) {
            canvas.part(whole).tint("ui.muted");
        }
    }

    fn detail(&self, app: &App) -> Line<'static> {
        let size =
            Spot::of(app).map(|it| counted(it.analysis.kernargs.layout.kernarg_bytes, "byte"));
        let size =
            size.filter(|_| !app.kernarg.shows_plan).map(|it| app.theme.span("ui.muted", it));
        let kept = app.kernarg.keeps_marks.then(|| app.theme.span("ui.key", "marks kept"));
        kept.or(size).into_iter().collect()
    }

    fn move_by(&self, app: &mut App, motion: Motion) {
        app.kernarg.table.move_by(motion);
    }

    fn click(&self, app: &mut App, at: Position, _: bool) {
        app.kernarg.table.click(at);
    }
}

fn reordering(app: &App, spot: &Spot) -> Rc<Option<Reordering>> {
    let make = || spot.analysis.kernargs.reordering(&spot.kernel);
    app.kernarg.plan.get(&spot.report, spot.kernel.name.clone(), make)
}

fn moves<'a>(app: &'a App, spot: &Spot) -> &'a [String] {
    app.kernarg.seen.1.get(&spot.kernel.name).map_or(&[], |seen| &seen.moves)
}

fn on_report(app: &mut App) {
    let Some(report) = &app.runs.built else { return };
    let path = app.runs.request.job.path.clone();
    let (old_path, mut before) = std::mem::take(&mut app.kernarg.seen);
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
    app.kernarg.seen = (path, kernels);
}

/// The selected argument, as an index into the kernel's own layout.
fn selected(app: &App, spot: &Spot) -> Option<usize> {
    let own = &spot.analysis.kernargs.layout;
    let plan = reordering(app, spot);
    let plan = plan.as_ref().as_ref().filter(|_| app.kernarg.shows_plan);
    let shown = plan.map_or(own, |it| &it.plan);
    let &TableRow::Argument(index) = shown.table().get(app.kernarg.table.selected)? else {
        return None;
    };
    Some(plan.map_or(index, |it| it.origins[index]))
}

fn marks(app: &App, spot: &Spot, index: usize) -> Rc<Marks> {
    let make = || marks_of(spot, &spot.analysis.kernargs.layout.args[index]);
    app.kernarg.marks.get(&spot.report, (spot.kernel.name.clone(), index), make)
}

fn marks_of(spot: &Spot, argument: &Argument) -> Marks {
    let kernargs = &spot.analysis.kernargs;
    let program = &spot.program;
    let name = &argument.name;
    let mut marks = Marks::new();
    for index in kernargs.uses(&argument.bytes) {
        marks.extend(program.lines_of(index).map(|line| (line, ("▸", format!("uses {name}")))));
    }
    let loads = kernargs.layout.loads.iter();
    for load in loads.filter(|load| overlap(&load.bytes, &argument.bytes).is_some()) {
        let entry = if load.fallback { ", if it is not preloaded" } else { "" };
        let index = load.address.and_then(|address| program.index_of(address));
        let lines = index.into_iter().flat_map(|index| program.lines_of(index));
        marks.extend(lines.map(|line| (line, ("◆", format!("loads {name}{entry}")))));
    }
    let mut preloaded = kernargs.layout.entry.preloaded();
    if preloaded.any(|(_, at)| overlap(&(at..at + 4), &argument.bytes).is_some()) {
        let length = ".amdhsa_user_sgpr_kernarg_preload_length";
        let line = program.source.directive(&spot.kernel.name, length);
        let note = ("◆", format!("preloads {name}"));
        marks.extend(line.map(|it| (Span::line(it.file, it.line), note)));
    }
    marks
}

fn mark(app: &App, line: &Span) -> Option<Mark> {
    let is_wanted = app.kernarg.keeps_marks || app.panes.focused_view().name() == NAME;
    let spot = (is_wanted && spot::lines_hold(app)).then(|| Spot::of(app))??;
    let index = selected(app, &spot)?;
    let (glyph, note) = marks(app, &spot, index).get(line)?.clone();
    Some(Mark { glyph, scope: series(index), note })
}

fn keep_marks(app: &mut App) {
    app.kernarg.keeps_marks ^= true;
}

fn visit(app: &mut App, forward: bool) {
    let Some(spot) = Spot::of(app) else { return };
    let Some(index) = selected(app, &spot) else { return };
    let marks = marks(app, &spot, index);
    let cursor = app.cursor_span();
    let mut lines = marks.keys();
    let next = match forward {
        true => lines.clone().find(|&line| Some(line) > cursor.as_ref()).or(lines.next()),
        false => lines.clone().rfind(|&line| Some(line) < cursor.as_ref()).or(lines.next_back()),
    };
    match next {
        Some(line) => app.reveal(line),
        None => {
            let name = &spot.analysis.kernargs.layout.args[index].name;
            app.tell(format!("no line is known to load or use `{name}`"));
        }
    }
}
