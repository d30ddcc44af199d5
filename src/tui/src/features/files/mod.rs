//! Opening, saving and leaving. Unsaved edits are never lost without a question.

mod start;

use std::fs;
use std::path::{Path, PathBuf};

use ratatui::text::Line;

use crate::kit::popups::Choice;
use crate::model::{Action, Command, Dialog, Effect, Feature, Model, Picker, Scope, Slot};
use diagnostic::listed;
use editor::Document;

/// The commands that open, save and reload.
#[derive(Default)]
pub struct Files;

impl Feature for Files {
    const TITLE: &'static str = "Files";
    #[rustfmt::skip]
    const COMMANDS: &'static [Command<Self>] = &[
        Command::new("save", "ctrl-s w", "Save this file, which builds and launches", |_, model| save(model)).when(|_, model| is_text(model)).hint_in(Scope::Editing, "save"),
        Command::new("open", "o ctrl-o", "Open an include, the launch file or the configuration", |_, model| choose(model)).hint("open"),
        Command::new("external-editor", "e ctrl-e", "Open `$EDITOR` at this line", |_, model| edit_outside(model)).when(|_, model| is_text(model)).hint_in(Scope::Home(Slot::Source), "$EDITOR"),
        Command::new("reload", "", "Go back to the file on disk; undo returns", |_, model| reload(model)).when(|_, model| is_text(model)),
        Command::new("open-kernel", "O", "Work on another kernel: a file, a sample or a new one", |_, model| start::offer(model)),
    ];

    fn handle(&mut self, model: &mut Model, action: &Action) {
        match action {
            Action::Save => save(model),
            Action::Quit => quit(model),
            Action::SaveAllAndQuit => save_all_and_quit(model),
            Action::OfferKernels => start::offer(model),
            Action::FileOpened(path) => offer_unsaved_edits(model, path),
            _ => {}
        }
    }
}

/// Offers any edits to a file that an earlier run left unsaved.
fn offer_unsaved_edits(model: &mut Model, path: &Path) {
    let Some(document) = model.documents.find(path) else { return };
    let Some(orphan) = model.recovery.find(document) else { return };
    let name = document.name();
    let path = path.to_owned();
    let copy = orphan.path.clone();
    let restore = move |model: &mut Model| {
        model.open_file(&path);
        if !orphan.restore_to(&mut model.documents.current) {
            let copy = orphan.path.display();
            model.complain(format!("this file cannot be edited now; the edits stay in {copy}"));
        } else if model.keep_unsaved() {
            fs::remove_file(&orphan.path).ok();
        }
    };
    let discard = move |_: &mut Model| _ = fs::remove_file(&copy);
    let dialog = question(
        model,
        "Unsaved edits",
        format!("wavebench last ended with unsaved edits to {name}."),
    );
    model.push(dialog.answer('r', "restore them", restore).answer('d', "discard them", discard));
}

/// Quits, once the user has said what is to become of unsaved edits.
fn quit(model: &mut Model) {
    let unsaved = || model.documents.all().filter(|document| document.is_modified());
    if unsaved().next().is_none() {
        return model.effects.push(Effect::Quit);
    }
    let text = format!("There are unsaved edits to {}.", listed(unsaved().map(Document::name)));
    let dialog = question(model, "Quit", text)
        .answer('s', "save and quit", save_all_and_quit)
        .answer('d', "discard them and quit", discard_and_quit);
    model.popups.clear();
    model.push(dialog);
}

/// Saves the current document, and goes on to `then` if that works.
fn save_then(model: &mut Model, then: fn(&mut Model)) {
    model.documents.current.refresh();
    if !model.documents.current.conflicts {
        return write_then(model, then);
    }
    let has = if model.documents.current.knows_its_base() { "has" } else { "may have" };
    let name = model.documents.current.name();
    let text = format!("{name} {has} changed on disk since you began to edit it.");
    let dialog = question(model, "Changed on disk", text)
        .answer('o', "overwrite it with your text", move |model| write_then(model, then))
        .answer('r', "reload it; undo brings your text back", reload);
    model.push(dialog);
}

fn question(model: &Model, title: &str, text: String) -> Dialog {
    Dialog::new(title, vec![Line::from(model.theme.span("ui.text", text))])
}

fn is_text(model: &Model) -> bool {
    model.documents.current.unreadable.is_none()
}

fn save(model: &mut Model) {
    save_then(model, |_| {});
}

fn write_then(model: &mut Model, then: fn(&mut Model)) {
    let name = model.documents.current.name();
    let changes_an_input =
        model.documents.current.is_modified() && model.runs.reads(&model.documents.current.path);
    if let Err(error) = model.documents.current.save() {
        return model.complain(format!("cannot save {name}: {error}; your edits are still here"));
    }
    model.runs.is_outdated |= changes_an_input;
    model.runs.saved();
    model.keep_unsaved();
    then(model);
}

/// Saves every document that has edits, and quits if that works.
fn save_all_and_quit(model: &mut Model) {
    let unsaved = model.documents.all().find(|document| document.is_modified());
    let Some(path) = unsaved.map(|document| document.path.clone()) else { return quit(model) };
    model.open_file(&path);
    save_then(model, save_all_and_quit);
}

fn discard_and_quit(model: &mut Model) {
    model.documents.all_mut().for_each(Document::abandon_edits);
    quit(model);
}

fn reload(model: &mut Model) {
    if let Err(error) = model.documents.current.reload() {
        model.complain(format!("cannot read {}: {error}", model.documents.current.name()));
    }
}

fn edit_outside(model: &mut Model) {
    let document = &model.documents.current;
    if !document.is_modified() {
        let line = document.buffer.cursor_line() + 1;
        return model.effects.push(Effect::Edit(document.path.to_path_buf(), line));
    }
    let dialog =
        question(model, "Unsaved edits", "The other editor sees only what is saved.".into());
    model.push(dialog.answer('s', "save, then open it", |model| save_then(model, edit_outside)));
}

/// The file last left comes first, so that two keys go back and forth.
fn choose(model: &mut Model) {
    let request = &model.runs.request;
    let launch = request.launch_path();
    let config = model.settings.folders.config_path();
    let others = model.documents.all().skip(1).map(|document| document.path.to_path_buf());
    let inputs =
        model.runs.report.iter().flat_map(|report| &report.files).filter(|path| path.is_file());
    let all = others
        .chain([launch.clone(), request.job.path.clone()])
        .chain(inputs.cloned())
        .chain([config.clone()]);
    let mut paths: Vec<PathBuf> = Vec::new();
    for path in all.filter(|path| **path != *model.documents.current.path) {
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    let choice = |path: PathBuf| {
        let roles = [
            (&request.job.path, "the kernel"),
            (&launch, "the launch file"),
            (&config, "your configuration"),
        ];
        let role = roles.iter().find(|role| *role.0 == path).map(|role| role.1);
        let state = match model.documents.find(&path) {
            Some(document) if document.is_modified() => Some("unsaved"),
            _ => (!path.exists()).then_some("new"),
        };
        let detail = role.into_iter().chain(state).collect::<Vec<_>>().join(", ");
        let label = if path == config { "config.yaml".into() } else { path.display().to_string() };
        Choice::new(label, detail, path)
    };
    let choices: Vec<_> = paths.into_iter().map(choice).collect();
    model.push(Picker::new("Open", choices, |model, path| {
        model.open_file(&path);
        model.panes.focus(Slot::Source);
        draft_launch_file(model);
    }));
}

/// Starts a launch file that does not exist yet from the guessed launch.
fn draft_launch_file(model: &mut Model) {
    let document = &model.documents.current;
    let is_new = !document.path.exists() && document.buffer.rope().len_bytes() == 0;
    let kernel = model.runs.built.as_ref().and_then(|report| report.kernels.first());
    if let Some(it) =
        kernel.filter(|_| is_new && *document.path == model.runs.request.launch_path())
    {
        let text =
            launch::guessed_text(&it.kernel, model.runs.request.triton_dump(&it.kernel).as_ref());
        model.edit(|buffer| buffer.set_text(&text));
        model.tell(format!("this is the guessed launch; {} saves it", model.key_for("save")));
    }
}
