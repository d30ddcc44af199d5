//! With no source pane, the workbench follows the file that another editor has just saved.

use std::path::PathBuf;

use crate::model::{Action, Feature, Model};
use base::files::Snapshot;
use diagnostic::Span;
use pipeline::Report;
use pipeline::neighbours::source_for;
use pipeline::query::diff::changed_lines;

/// Follows saves.
#[derive(Default)]
pub struct Companion;

impl Feature for Companion {
    const TITLE: &'static str = "Beside an editor";

    fn handle(&mut self, model: &mut Model, action: &Action) {
        match action {
            _ if !model.panes.is_companion() => {}
            Action::FilesChanged(paths) => _ = follow_file(model, paths),
            Action::Reported { built_before: Some(before), .. } => _ = follow_line(model, before),
            _ => {}
        }
    }
}

/// A file of this kernel goes on show. One of another kernel opens that.
fn follow_file(model: &mut Model, paths: &[PathBuf]) -> Option<()> {
    if let Some(own) = paths.iter().find(|path| model.runs.reads(path)) {
        let is_code = own.extension().is_none_or(|it| it != "yaml" && it != "py");
        return is_code.then(|| model.open_file(own));
    }
    let settings = model.settings.files();
    let saved = paths.iter().find(|path| path.is_file() && !settings.contains(path))?;
    let source = source_for(saved, &Snapshot::default())?;
    (source != model.runs.request.job.path).then(|| model.open_kernel(&source))
}

/// Puts the cursor, which the other panes follow, on the first line that the save has changed.
fn follow_line(model: &mut Model, before: &Report) -> Option<()> {
    let path = model.documents.current.path.clone();
    let old = before.program.as_ref()?.source.file(&path)?;
    let new = model.runs.report.as_ref()?.program.as_ref()?.source.file(&path)?;
    let first = changed_lines(old.text(), new.text()).first()?.1.start;
    model.reveal(&Span::line(path, first as u32 + 1));
    Some(())
}
