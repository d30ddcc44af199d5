//! The kernel and the instructions that the cursor is on, for the views that follow it.

use std::rc::Rc;
use std::sync::Arc;

use super::app::App;
use super::editor::file_name;
use super::memo::Memo;
use super::panes::results;
use analysis::Analysis;
use code_object::{Kernel, Program};
use diagnostic::Span;
use launch::Prepared;
use pipeline::{KernelReport, Report};

/// Where the cursor is in the last program that built.
pub struct Spot {
    pub report: Arc<Report>,
    pub program: Arc<Program>,
    pub kernel: Arc<Kernel>,
    pub analysis: Arc<Analysis>,
    found: Rc<Found>,
}

/// The last answer, by the cursor's line.
pub type Cache = Memo<Option<Span>, Found>;

/// What a search of the program finds for one line.
#[derive(Default)]
pub struct Found {
    kernel: Option<usize>,
    own: Vec<usize>,
    next: Option<usize>,
}

/// Whether the lines of the last program that built are still those of the saved text.
pub fn lines_hold(app: &App) -> bool {
    app.runs.report.as_ref().is_some_and(|report| report.program.is_some())
}

/// "line 17", or "util.inc:4" for a file that is not on show.
pub fn place(app: &App, span: &Span) -> String {
    let document = &app.documents.current;
    match span.file == document.path {
        true => format!("line {}", document.line_of(span).map_or(span.line, |it| it as u32 + 1)),
        false => format!("{}:{}", file_name(&span.file), span.line),
    }
}

impl Spot {
    /// Above all code, the kernel is that of the launch on show.
    pub fn of(app: &App) -> Option<Self> {
        let report = app.runs.built.clone()?;
        let program = report.program.clone()?;
        let cursor = app.cursor_span().filter(|_| lines_hold(app));
        let search = || cursor.as_ref().map(|it| find(&report, &program, it)).unwrap_or_default();
        let found = app.spot.get(&report, cursor.clone(), search);
        let launched = || report.kernel(&results::launch(app)?.prepared.as_ref()?.dispatch.kernel);
        let chosen = found.kernel.map(|index| &report.kernels[index]).or_else(launched);
        let KernelReport { kernel, analysis } = chosen.or(report.kernels.first())?.clone();
        Some(Self { report, program, kernel, analysis, found })
    }

    /// The instructions that come from the cursor's line, in order of address.
    pub fn own(&self) -> &[usize] {
        &self.found.own
    }

    /// The first of those or, on a comment or a label inside a kernel, the one that follows.
    pub fn next(&self) -> Option<usize> {
        self.found.next
    }

    /// The launch on show if it is one of this kernel, or else the first that is.
    pub fn launch<'a>(&self, app: &'a App) -> Option<&'a Prepared> {
        let same_arguments = |report: &&Arc<Report>| {
            report
                .kernel(&self.kernel.name)
                .is_some_and(|it| it.kernel.args() == self.kernel.args())
        };
        let reports = app.runs.built.iter().chain(&app.runs.launched).filter(same_arguments);
        let launches = reports.flat_map(|report| &report.launches);
        let shown = results::launch(app).map(|launch| &launch.name);
        launches
            .filter_map(|launch| launch.prepared.as_deref())
            .filter(|prepared| prepared.dispatch.kernel == self.kernel.name)
            .min_by_key(|prepared| Some(&prepared.name) != shown)
    }
}

fn find(report: &Report, program: &Program, cursor: &Span) -> Found {
    let mut own = Vec::new();
    let mut above = None;
    let mut below = None;
    let first_at = |address| program.code.partition_point(|it| it.address < address);
    for stretch in &program.source.stretches {
        let start = stretch.addresses.start;
        let end = stretch.addresses.end;
        let written = stretch.calls().last().unwrap_or(&stretch.span);
        if stretch.comes_from(&cursor.file, cursor.line) {
            own.extend(first_at(start)..first_at(end));
        } else if written.line < cursor.line {
            let is_nearer = above.is_none_or(|(line, _)| line <= written.line);
            if is_nearer && written.file == cursor.file {
                above = Some((written.line, start));
            }
        } else if below.is_none_or(|(line, _)| written.line < line) && written.file == cursor.file {
            below = Some((written.line, start));
        }
    }
    // A function that lies outside every kernel belongs to the first that calls it.
    let kernel_of = |&index: &usize| {
        let kernels = || report.kernels.iter();
        let address = program.code[index].address;
        let around = kernels().position(|it| (it.kernel.entry..it.kernel.end).contains(&address));
        around.or_else(|| kernels().position(|it| it.analysis.cfg.block_of(index).is_some()))
    };
    if let Some((first, kernel)) = own.iter().find_map(|it| Some((*it, kernel_of(it)?))) {
        own.retain(|&index| index >= first);
        return Found { kernel: Some(kernel), own, next: Some(first) };
    }
    let [above, below] = [above, below].map(|it| program.index_of(it?.1));
    let kernel = above.as_ref().and_then(kernel_of);
    let next = below.filter(|below| kernel.is_some() && kernel_of(below) == kernel);
    Found { kernel, own, next }
}
