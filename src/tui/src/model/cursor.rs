//! The source's cursor: moving it, and the kernel and the instructions that it is on.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use super::{Model, Slot};
use analysis::Analysis;
use code_object::{Kernel, Program};
use diagnostic::Span;
use editor::file_name;
use launch::Prepared;
use pipeline::query::arguments;
use pipeline::query::lines::LineCode;
use pipeline::{KernelReport, LaunchReport, Report};

/// Where the cursor is in the last program that built.
pub struct AtCursor {
    pub report: Arc<Report>,
    pub program: Arc<Program>,
    pub kernel: Arc<Kernel>,
    pub analysis: Arc<Analysis>,
    pub line: Rc<LineCode>,
}

impl Model {
    /// The cursor's line as the last report knows it, unless it was typed since.
    pub fn cursor_span(&self) -> Option<Span> {
        let document = &self.documents.current;
        document.span_of(document.buffer.cursor_line())
    }

    /// Above all code, the kernel is that of the launch on show.
    pub fn at_cursor(&self) -> Option<AtCursor> {
        let report = self.runs.built.clone()?;
        let program = report.program.clone()?;
        let cursor = self.cursor_span().filter(|_| self.runs.last_build_worked());
        let search = || cursor.as_ref().map(|it| LineCode::at(&report, it)).unwrap_or_default();
        let line = self.line_code.get(&report, cursor.clone(), search);
        let launched = || report.kernel(&self.shown_part()?.prepared.as_ref()?.dispatch.kernel);
        let chosen = line.kernel.map(|index| &report.kernels[index]).or_else(launched);
        let KernelReport { kernel, analysis } = chosen.or(report.kernels.first())?.clone();
        Some(AtCursor { report, program, kernel, analysis, line })
    }

    /// The launch on show if it is one of this kernel, or else the first that is.
    pub fn launch_of(&self, kernel: &Kernel) -> Option<&Prepared> {
        // An older launch fits only while the kernel takes the same arguments.
        let same_arguments = |report: &&Arc<Report>| {
            report.kernel(&kernel.name).is_some_and(|it| it.kernel.args() == kernel.args())
        };
        let reports = self.runs.built.iter().chain(&self.runs.launched).filter(same_arguments);
        let launches = reports.flat_map(|report| &report.launches);
        let shown = self.shown_launch().map(|launch| &launch.name);
        let parts =
            launches.flat_map(|launch| launch.prepared_parts().iter().map(move |it| (launch, it)));
        let ours =
            parts.filter(|(_, part)| part.file.is_none() && part.dispatch.kernel == kernel.name);
        let distance = |&(launch, part): &(&LaunchReport, &Prepared)| {
            (Some(&launch.name) != shown, part.dispatch.step != self.selection.step)
        };
        ours.min_by_key(distance).map(|(_, part)| part)
    }

    /// The layout of the kernel at the cursor, with its launch's names where it has none.
    pub fn layout_at<'a>(&self, here: &'a AtCursor) -> Cow<'a, abi::Layout> {
        arguments::named(&here.analysis.kernargs.layout, &here.kernel, self.launch_of(&here.kernel))
    }

    /// "line 17", or "util.inc:4" for a file that is not on show.
    pub fn name_of_line(&self, span: &Span) -> String {
        let document = &self.documents.current;
        if span.file != document.path {
            return format!("{}:{}", file_name(&span.file), span.line);
        }
        format!("line {}", document.line_of(span).map_or(span.line, |it| it as u32 + 1))
    }

    /// Shows a report's line in the source, and leaves the focus where it is.
    pub fn reveal(&mut self, span: &Span) {
        self.open_file(&span.file);
        let document = &mut self.documents.current;
        let line = document.line_of(span).unwrap_or(span.line.saturating_sub(1) as usize);
        document.buffer.go_to(line, span.column.map(|column| column.saturating_sub(1) as usize));
    }

    /// Goes to a report's line in the source.
    pub fn jump(&mut self, span: &Span) {
        self.reveal(span);
        self.panes.focus(Slot::Source);
    }

    /// Goes to a line of the current document, counted from 1.
    pub fn go_to_line(&mut self, line: usize) {
        self.panes.focus(Slot::Source);
        self.documents.current.buffer.go_to(line.saturating_sub(1), None);
    }
}
