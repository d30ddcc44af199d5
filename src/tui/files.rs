//! Opening, saving and leaving. Unsaved edits are never lost without a question.

use std::fs;
use std::path::{Path, PathBuf};

use ratatui::text::Line;

use super::app::{App, Effect};
use super::command::{Command, Scope};
use super::editor::Document;
use super::features::Feature;
use super::layers::{Choice, Dialog, Picker};
use super::layout::Slot;
use super::{settings, start};
use diagnostic::listed;

/// Files.
#[rustfmt::skip]
pub const FEATURE: Feature = Feature {
    title: "Files",
    commands: &[
        Command::new("save", "ctrl-s w", "Save this file, which builds and launches", save).when(is_text).hint_in(Scope::Editing, "save"),
        Command::new("open", "o ctrl-o", "Open an include, the launch file or the configuration", choose).hint("open"),
        Command::new("external-editor", "e ctrl-e", "Open `$EDITOR` at this line", edit_outside).when(is_text).hint_in(Scope::View("source"), "$EDITOR"),
        Command::new("reload", "", "Go back to the file on disk; undo returns", reload).when(is_text),
        Command::new("open-kernel", "O", "Work on another kernel: a file, a sample or a new one", start::offer),
    ],
    ..Feature::NONE
};

/// Makes a file the current document, and offers any edits that an earlier run left unsaved.
pub fn open(app: &mut App, path: &Path) {
    if !app.documents.switch_to(path) {
        return;
    }
    app.documents.current.buffer.tab_width = app.settings.config.tab_width;
    watch_open_files(app);
    let Some(orphan) = app.recovery.find(&app.documents.current) else {
        return;
    };
    let name = app.documents.current.name();
    let path = path.to_owned();
    let copy = orphan.path.clone();
    let restore = move |app: &mut App| {
        open(app, &path);
        if !app.documents.current.restore(&orphan) {
            let copy = orphan.path.display();
            app.complain(format!("this file cannot be edited now; the edits stay in {copy}"));
        } else if app.keep_unsaved() {
            fs::remove_file(&orphan.path).ok();
        }
    };
    let discard = move |_: &mut App| _ = fs::remove_file(&copy);
    let dialog = question(
        app,
        "Unsaved edits",
        format!("wavebench last ended with unsaved edits to {name}."),
    );
    app.push(dialog.answer('r', "restore them", restore).answer('d', "discard them", discard));
}

/// Asks the session to tell of changes to every open file, and to the configuration.
pub fn watch_open_files(app: &App) {
    let open = app.documents.all().map(|document| document.path.to_path_buf());
    app.runs.watch_also(open.chain(app.settings.files()).collect());
}

/// Takes in whatever has changed on disk.
pub fn refresh(app: &mut App) {
    app.documents.all_mut().for_each(Document::refresh);
    settings::load(app);
}

/// Quits, once the user has said what is to become of unsaved edits.
pub fn quit(app: &mut App) {
    let unsaved = || app.documents.all().filter(|document| document.is_modified());
    if unsaved().next().is_none() {
        return app.effects.push(Effect::Quit);
    }
    let text = format!("There are unsaved edits to {}.", listed(unsaved().map(Document::name)));
    let dialog = question(app, "Quit", text)
        .answer('s', "save and quit", save_all_and_quit)
        .answer('d', "discard them and quit", discard_and_quit);
    app.layers.clear();
    app.push(dialog);
}

/// Saves the current document, and goes on to `then` if that works.
pub fn save_then(app: &mut App, then: fn(&mut App)) {
    app.documents.current.refresh();
    if !app.documents.current.conflicts {
        return write_then(app, then);
    }
    let has = if app.documents.current.knows_its_base() { "has" } else { "may have" };
    let name = app.documents.current.name();
    let text = format!("{name} {has} changed on disk since you began to edit it.");
    let dialog = question(app, "Changed on disk", text)
        .answer('o', "overwrite it with your text", move |app| write_then(app, then))
        .answer('r', "reload it; undo brings your text back", reload);
    app.push(dialog);
}

fn question(app: &App, title: &str, text: String) -> Dialog {
    Dialog::new(title, vec![Line::from(app.theme.span("ui.text", text))])
}

fn is_text(app: &App) -> bool {
    app.documents.current.unreadable.is_none()
}

fn save(app: &mut App) {
    save_then(app, |_| {});
}

fn write_then(app: &mut App, then: fn(&mut App)) {
    let name = app.documents.current.name();
    let changes_an_input =
        app.documents.current.is_modified() && app.runs.reads(&app.documents.current.path);
    if let Err(error) = app.documents.current.save() {
        return app.complain(format!("cannot save {name}: {error}; your edits are still here"));
    }
    app.runs.is_outdated |= changes_an_input;
    app.runs.saved();
    app.keep_unsaved();
    then(app);
}

/// Saves every document that has edits, and quits if that works.
pub fn save_all_and_quit(app: &mut App) {
    let unsaved = app.documents.all().find(|document| document.is_modified());
    let Some(path) = unsaved.map(|document| document.path.clone()) else { return quit(app) };
    open(app, &path);
    save_then(app, save_all_and_quit);
}

fn discard_and_quit(app: &mut App) {
    app.documents.all_mut().for_each(Document::abandon_edits);
    quit(app);
}

fn reload(app: &mut App) {
    if let Err(error) = app.documents.current.reload() {
        app.complain(format!("cannot read {}: {error}", app.documents.current.name()));
    }
}

fn edit_outside(app: &mut App) {
    let document = &app.documents.current;
    if !document.is_modified() {
        let line = document.buffer.cursor_line() + 1;
        return app.effects.push(Effect::Edit(document.path.to_path_buf(), line));
    }
    let dialog = question(app, "Unsaved edits", "The other editor sees only what is saved.".into());
    app.push(dialog.answer('s', "save, then open it", |app| save_then(app, edit_outside)));
}

/// The file last left comes first, so that two keys go back and forth.
fn choose(app: &mut App) {
    let request = &app.runs.request;
    let launch = request.launch_path();
    let config = app.settings.folders.config_path();
    let others = app.documents.all().skip(1).map(|document| document.path.to_path_buf());
    let inputs =
        app.runs.report.iter().flat_map(|report| &report.files).filter(|path| path.is_file());
    let all = others
        .chain([launch.clone(), request.job.path.clone()])
        .chain(inputs.cloned())
        .chain([config.clone()]);
    let mut paths: Vec<PathBuf> = Vec::new();
    for path in all.filter(|path| **path != *app.documents.current.path) {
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
        let state = match app.documents.find(&path) {
            Some(document) if document.is_modified() => Some("unsaved"),
            _ => (!path.exists()).then_some("new"),
        };
        let detail = role.into_iter().chain(state).collect::<Vec<_>>().join(", ");
        let label = if path == config { "config.yaml".into() } else { path.display().to_string() };
        Choice::new(label, detail, path)
    };
    let choices: Vec<_> = paths.into_iter().map(choice).collect();
    app.push(Picker::new("Open", choices, |app, path| {
        open(app, &path);
        app.panes.focus(Slot::Source);
        draft_launch_file(app);
    }));
}

/// Starts a launch file that does not exist yet from the guessed launch.
fn draft_launch_file(app: &mut App) {
    let document = &app.documents.current;
    let is_new = !document.path.exists() && document.buffer.rope().len_bytes() == 0;
    let kernel = app.runs.built.as_ref().and_then(|report| report.kernels.first());
    if let Some(it) = kernel.filter(|_| is_new && *document.path == app.runs.request.launch_path())
    {
        let text = launch::guessed_text(&it.kernel);
        app.edit(|buffer| buffer.set_text(&text));
        app.tell(format!("this is the guessed launch; {} saves it", app.key_for("save")));
    }
}
