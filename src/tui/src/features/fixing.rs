//! Every safe fix at once.

use std::sync::Arc;

use crate::model::{Command, Feature, Model};
use base::files::real_path;
use diagnostic::counted;
use editor::Document;
use pipeline::fixing::{Fixed, fix_all, is_safe};
use pipeline::{Report, Request, Stage};

/// The command that does it.
#[derive(Default)]
pub struct Fixing;

impl Feature for Fixing {
    const TITLE: &'static str = "Fixing";
    #[rustfmt::skip]
    const COMMANDS: &'static [Command<Self>] = &[
        Command::new("fix-all", "!", "Apply every safe fix, and save", |_, model| start(model)),
    ];
}

fn has_edits(model: &Model) -> bool {
    model.documents.all().any(Document::is_modified)
}

fn start(model: &mut Model) {
    let has_fixes = model.findings.iter().flat_map(|it| it.members.iter().chain([it])).any(is_safe);
    let Some(report) = model.runs.report.clone().filter(|_| has_fixes) else {
        return model.tell("no finding has a fix that is safe to apply unseen");
    };
    if has_edits(model) || model.runs.is_building() {
        return model.tell("save, and wait for the findings, before fixing them all");
    }
    let stage = if model.runs.is_paused() { Stage::Check } else { model.runs.request.stage };
    let request = Request { stage, ..model.runs.request.clone() };
    model.jobs.spawn("fixing", move |job| {
        let fixed = fix_all(&request, &Default::default(), &job.cancel);
        job.deliver(move |_: &mut Fixing, model| apply(model, &report, &fixed));
    });
}

/// Each file changes in one step, which one undo takes back.
fn apply(model: &mut Model, report: &Arc<Report>, fixed: &Fixed) {
    model.refresh_files();
    let now = model.runs.report.as_ref().and_then(|it| it.program.as_ref());
    let is_same = now.zip(report.program.as_ref()).is_some_and(|(a, b)| Arc::ptr_eq(a, b));
    if !is_same || has_edits(model) || model.runs.is_building() {
        return model.complain("the text has changed meanwhile, so nothing was fixed");
    }
    for file in &report.files {
        let Some(text) = fixed.texts.get(&real_path(file)) else { continue };
        model.open_file(file);
        model.edit(|buffer| buffer.set_text(text));
        if let Err(error) = model.documents.current.save() {
            return model
                .complain(format!("cannot save {}: {error}", model.documents.current.name()));
        }
        model.runs.is_outdated = true;
        model.runs.saved();
    }
    let undo = model.key_for("undo");
    model.tell(format!("made {} ({undo} undoes a file's)", counted(fixed.fixes.len(), "change")));
}
