//! Fixes, as code actions.

use std::path::Path;

use lsp_types::{
    CodeAction, CodeActionKind, CodeActionOrCommand, CodeActionParams, TextEdit, WorkspaceEdit,
};

use super::findings::{converted, shown};
use super::kernel::Kernel;
use super::workspace::{Places, Workspace};
use diagnostic::{Fix, Span, Splice};
use pipeline::Stage;
use pipeline::fixing::{fix_all, is_safe};

/// The fix of each finding on the lines asked about, and then all that are safe as one.
pub fn at(workspace: &Workspace, params: &CodeActionParams) -> Option<Vec<CodeActionOrCommand>> {
    let (kernel, file) = workspace.find(&params.text_document.uri)?;
    let only = params.context.only.as_ref();
    let is_wanted = |kind: &CodeActionKind| {
        only.is_none_or(|it| it.iter().any(|only| kind.as_str().starts_with(only.as_str())))
    };
    let lines = params.range.start.line..=params.range.end.line;
    let is_here =
        |span: &Span| span.file == file.path && lines.contains(&span.line.saturating_sub(1));
    let mut places = workspace.places();
    let mut actions = Vec::new();
    for finding in shown(kernel).filter(|_| is_wanted(&CodeActionKind::QUICKFIX)) {
        let Some(fix) =
            finding.fix.as_ref().filter(|fix| finding.span.iter().chain([&fix.span]).any(is_here))
        else {
            continue;
        };
        actions.push(CodeAction {
            title: fix.title.clone(),
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: converted(finding, kernel, &mut places).map(|(_, it)| vec![it]),
            edit: edit_of(fix, &mut places),
            is_preferred: Some(is_safe(finding)),
            ..CodeAction::default()
        });
    }
    // Editors ask at every move of the cursor, and this one takes a build for each fix.
    let is_called_for = only.is_some() || !actions.is_empty();
    if is_called_for && is_wanted(&CodeActionKind::SOURCE_FIX_ALL) && shown(kernel).any(is_safe) {
        actions.extend(all_fixes(workspace, kernel, &mut places));
    }
    Some(actions.into_iter().filter(|action| action.edit.is_some()).map(Into::into).collect())
}

fn edit_of(fix: &Fix, places: &mut Places) -> Option<WorkspaceEdit> {
    let (_, file) = places.file(&fix.span.file)?;
    let line_end = if file.text().contains("\r\n") { "\r\n" } else { "\n" };
    let Splice { range, text } = fix.edit.splice(file.line(fix.span.line)?, line_end)?;
    let place = places.part_of(&fix.span, |_| range.clone())?;
    Some(WorkspaceEdit::new([(place.uri, vec![TextEdit::new(place.range, text)])].into()))
}

fn all_fixes(workspace: &Workspace, kernel: &Kernel, places: &mut Places) -> Option<CodeAction> {
    let unsaved =
        workspace.documents.iter().map(|(path, it)| (path.clone(), it.text.clone())).collect();
    let fixed =
        fix_all(&kernel.request(Default::default(), Stage::Check), &unsaved, &workspace.cancel);
    let edits = fixed.texts.iter().map(|(path, text)| {
        let (uri, file) = places.file(&Path::new(path).into())?;
        Some((uri, workspace.encoding.edits(file.text(), text)))
    });
    let edit =
        Some(WorkspaceEdit::new(edits.collect::<Option<_>>()?)).filter(|_| !fixed.fixes.is_empty());
    let title = format!("apply every safe fix ({})", fixed.fixes.len());
    Some(CodeAction {
        title,
        kind: Some(CodeActionKind::SOURCE_FIX_ALL),
        edit,
        ..CodeAction::default()
    })
}
