//! The commands that edit and search the source.

use super::app::{App, Effect};
use super::command::{Command, Scope};
use super::editor::{Buffer, encode};
use super::features::Feature;
use super::layers::Prompt;
use super::layout::Slot;
use super::motion::Motion;
use super::panes::source::NAME as SOURCE;

/// Editing.
#[rustfmt::skip]
pub const FEATURE: Feature = Feature {
    title: "Editing",
    commands: &[
        Command::new("edit", "i enter", "Start typing in the source", start).in_view(SOURCE).when(can_start).hint("edit"),
        Command::new("stop-editing", "esc", "Stop typing, so that letters are commands again", stop).while_editing().hint("stop editing"),
        Command::new("undo", "u", "Undo", undo).in_view(SOURCE),
        Command::new("undo-typing", "ctrl-z", "Undo while typing", undo).while_editing().hint("undo"),
        Command::new("redo", "U ctrl-y", "Redo", redo).in_view(SOURCE),
        Command::new("copy", "ctrl-c y", "Copy the selection, or while typing the line", copy).in_view(SOURCE).when(has_something_to_copy),
        Command::new("cut", "ctrl-x", "Cut the selection, or the line", cut).in_view(SOURCE),
        Command::new("paste", "ctrl-v", "Paste what was last copied here", paste).in_view(SOURCE),
        Command::new("select-all", "ctrl-a", "Select everything", select_all).in_view(SOURCE),
        Command::new("toggle-comment", "# ctrl-t", "Comment the selected lines out, or back in", toggle_comment).in_view(SOURCE),
        Command::new("find", "/ ctrl-f", "Find text; capitals make case matter", find).hint_in(Scope::Editing, "find"),
        Command::new("find-next", "n f3", "Go to the next match", |app| find_again(app, true)).in_view(SOURCE),
        Command::new("find-previous", "N shift-f3", "Go to the previous match", |app| find_again(app, false)).in_view(SOURCE),
        Command::new("clear", "esc", "Drop the selection and the marks on matches", clear).in_view(SOURCE).when(has_marks),
        Command::new("go-to-line", "g ctrl-g", "Go to a line", go_to_line),
        Command::new("break-line", "enter ctrl-j", "Start a new line", |app| app.edit(Buffer::break_line)).while_editing(),
        Command::new("indent", "tab", "Indent", |app| app.edit(Buffer::indent)).while_editing(),
        Command::new("outdent", "shift-tab", "Take indentation off", |app| app.edit(Buffer::outdent)).while_editing(),
        Command::new("erase-left", "backspace ctrl-h", "Erase to the left", |app| erase(app, Motion::Left)).while_editing(),
        Command::new("erase-right", "delete", "Erase to the right", |app| erase(app, Motion::Right)).while_editing(),
        Command::new("erase-word", "ctrl-w alt-backspace", "Erase the word to the left", |app| erase(app, Motion::WordLeft)).while_editing(),
    ],
    ..Feature::NONE
};

fn buffer(app: &mut App) -> &mut Buffer {
    &mut app.documents.current.buffer
}

fn can_start(app: &App) -> bool {
    !app.source.editing
}

fn start(app: &mut App) {
    // An empty edit says why, if the file takes none.
    app.edit(|_| {});
    app.source.editing = app.documents.current.unreadable.is_none();
}

fn stop(app: &mut App) {
    app.source.editing = false;
    clear(app);
}

fn has_marks(app: &App) -> bool {
    app.source.marks_matches || app.documents.current.buffer.selection().is_some()
}

fn clear(app: &mut App) {
    app.source.marks_matches = false;
    let buffer = buffer(app);
    buffer.place(buffer.cursor(), false);
}

fn undo(app: &mut App) {
    if app.documents.current.edit(Buffer::undo) != Some(true) {
        app.tell("nothing to undo");
    }
}

fn redo(app: &mut App) {
    if app.documents.current.edit(Buffer::redo) != Some(true) {
        app.tell("nothing to redo");
    }
}

fn erase(app: &mut App, motion: Motion) {
    app.edit(|buffer| buffer.erase(motion));
}

/// Otherwise ctrl-c keeps its usual meaning.
fn has_something_to_copy(app: &App) -> bool {
    app.source.editing || app.documents.current.buffer.selection().is_some()
}

fn copy(app: &mut App) {
    let buffer = &app.documents.current.buffer;
    app.source.clipboard = buffer.slice(buffer.copy_range()).into_owned();
    app.effects.push(Effect::Copy(encode([app.source.clipboard.as_str()])));
    app.tell("copied");
}

fn cut(app: &mut App) {
    copy(app);
    app.tell("cut");
    app.edit(|buffer| buffer.replace(buffer.copy_range(), ""));
}

fn paste(app: &mut App) {
    let text = app.source.clipboard.clone();
    app.edit(|buffer| buffer.paste(&text));
}

fn select_all(app: &mut App) {
    buffer(app).select(0..usize::MAX);
}

fn toggle_comment(app: &mut App) {
    let marker = app.documents.current.colouring.comment_marker;
    app.edit(|buffer| buffer.toggle_comment(marker));
}

fn find(app: &mut App) {
    app.panes.focus(Slot::Source);
    let buffer = &app.documents.current.buffer;
    let origin = buffer.selection().map_or(buffer.cursor(), |selection| selection.start);
    let selected = buffer.selection().map(|range| buffer.slice(range).into_owned());
    let initial = selected.filter(|text| !text.contains('\n')).unwrap_or(app.source.query.clone());
    let accept = move |app: &mut App, query: &str| search(app, query, origin, true);
    let preview = move |app: &mut App, query: &str| {
        if search(app, query, origin, true).is_err() {
            self::buffer(app).place(origin, false);
        }
    };
    app.push(Prompt::new("Find", &initial, accept).with_preview(preview));
}

fn find_again(app: &mut App, forward: bool) {
    let query = app.source.query.clone();
    let buffer = &app.documents.current.buffer;
    let here = buffer.selection().unwrap_or(buffer.cursor()..buffer.cursor());
    if let Err(refusal) = search(app, &query, if forward { here.end } else { here.start }, forward)
    {
        app.tell(refusal);
    }
}

fn search(app: &mut App, query: &str, from: usize, forward: bool) -> Result<(), String> {
    app.source.marks_matches = !query.is_empty();
    if query.is_empty() {
        return Err("there is nothing to look for".into());
    }
    app.source.query = query.to_owned();
    let found =
        buffer(app).find(query, from, forward).ok_or(format!("`{query}` is not in this file"))?;
    buffer(app).select(found);
    Ok(())
}

fn go_to_line(app: &mut App) {
    let title = format!("Go to line (1 to {})", buffer(app).line_count());
    app.push(Prompt::new(title, "", |app, text| {
        show_line(app, text.trim().parse().map_err(|_| "that is not a line number")?);
        Ok(())
    }));
}

/// Puts the cursor on a line, counted from 1.
pub fn show_line(app: &mut App, line: usize) {
    app.panes.focus(Slot::Source);
    buffer(app).go_to(line.saturating_sub(1), None);
}
