//! The source pane, and the commands that edit and search it.

mod view;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use anyhow::{Context, ensure};
use ratatui::layout::Rect;

use crate::kit::syntax::comment_marker;
use crate::model::{Action, Command, Effect, Feature, Model, Pane, PaneOf, Prompt, Scope, Slot};
use editor::{Buffer, DocumentId, Motion, encode};
use view::Viewport;

const PANE: Pane = Pane::home("source", Slot::Source);

/// What the source pane keeps beside the documents.
#[derive(Default)]
pub struct Source {
    clipboard: String,
    /// What was last looked for, and whether its matches are marked.
    query: String,
    marks_matches: bool,
    /// Where the text was last drawn.
    text_area: Cell<Rect>,
    viewports: RefCell<HashMap<DocumentId, Viewport>>,
}

impl Feature for Source {
    const TITLE: &'static str = "Editing";
    const PANES: &'static [PaneOf<Self>] = &[PaneOf::new(PANE)];
    #[rustfmt::skip]
    const COMMANDS: &'static [Command<Self>] = &[
        Command::new("edit", "i enter", "Start typing in the source", |_, model| start(model)).in_pane(PANE).when(|_, model| can_start(model)).hint("edit"),
        Command::new("stop-editing", "esc", "Stop typing, so that letters are commands again", Self::stop).while_editing().hint("stop editing"),
        Command::new("undo", "u", "Undo", |_, model| undo(model)).in_pane(PANE),
        Command::new("undo-typing", "ctrl-z", "Undo while typing", |_, model| undo(model)).while_editing().hint("undo"),
        Command::new("redo", "U ctrl-y", "Redo", |_, model| redo(model)).in_pane(PANE),
        Command::new("copy", "ctrl-c y", "Copy the selection, or while typing the line", Self::copy).in_pane(PANE).when(|_, model| has_something_to_copy(model)),
        Command::new("cut", "ctrl-x", "Cut the selection, or the line", Self::cut).in_pane(PANE),
        Command::new("paste", "ctrl-v", "Paste what was last copied here", Self::paste).in_pane(PANE),
        Command::new("select-all", "ctrl-a", "Select everything", |_, model| select_all(model)).in_pane(PANE),
        Command::new("toggle-comment", "# ctrl-t", "Comment the selected lines out, or back in", |_, model| toggle_comment(model)).in_pane(PANE),
        Command::new("find", "/ ctrl-f", "Find text; capitals make case matter", Self::find).hint_in(Scope::Editing, "find"),
        Command::new("find-next", "n f3", "Go to the next match", |it: &mut Self, model| it.find_again(model, true)).in_pane(PANE),
        Command::new("find-previous", "N shift-f3", "Go to the previous match", |it: &mut Self, model| it.find_again(model, false)).in_pane(PANE),
        Command::new("clear", "esc", "Drop the selection and the marks on matches", Self::clear).in_pane(PANE).when(Self::has_marks),
        Command::new("go-to-line", "g ctrl-g", "Go to a line", |_, model| go_to_line(model)),
        Command::new("break-line", "enter ctrl-j", "Start a new line", |_, model| model.edit(Buffer::break_line)).while_editing(),
        Command::new("indent", "tab", "Indent", |_, model| model.edit(Buffer::indent)).while_editing(),
        Command::new("outdent", "shift-tab", "Take indentation off", |_, model| model.edit(Buffer::outdent)).while_editing(),
        Command::new("erase-left", "backspace ctrl-h", "Erase to the left", |_, model| erase(model, Motion::Left)).while_editing(),
        Command::new("erase-right", "delete", "Erase to the right", |_, model| erase(model, Motion::Right)).while_editing(),
        Command::new("erase-word", "ctrl-w alt-backspace", "Erase the word to the left", |_, model| erase(model, Motion::WordLeft)).while_editing(),
    ];

    fn handle(&mut self, model: &mut Model, action: &Action) {
        if let Action::Finished { is_first: true } = action {
            self.place_first_cursor(model);
        }
    }
}

fn buffer(model: &mut Model) -> &mut Buffer {
    &mut model.documents.current.buffer
}

fn can_start(model: &Model) -> bool {
    !model.panes.typing
}

fn start(model: &mut Model) {
    // An empty edit says why, if the file takes none.
    model.edit(|_| {});
    model.panes.typing = model.documents.current.unreadable.is_none();
}

fn undo(model: &mut Model) {
    if model.documents.current.edit(Buffer::undo) != Some(true) {
        model.tell("nothing to undo");
    }
}

fn redo(model: &mut Model) {
    if model.documents.current.edit(Buffer::redo) != Some(true) {
        model.tell("nothing to redo");
    }
}

fn erase(model: &mut Model, motion: Motion) {
    model.edit(|buffer| buffer.erase(motion));
}

/// Otherwise ctrl-c keeps its usual meaning.
fn has_something_to_copy(model: &Model) -> bool {
    model.panes.typing || model.documents.current.buffer.selection().is_some()
}

fn select_all(model: &mut Model) {
    buffer(model).select(0..usize::MAX);
}

fn toggle_comment(model: &mut Model) {
    let marker = comment_marker(&model.documents.current.path);
    model.edit(|buffer| buffer.toggle_comment(marker));
}

/// Selects the next match, and marks the others.
fn search(model: &mut Model, query: &str, from: usize, forward: bool) -> anyhow::Result<()> {
    let kept = query.to_owned();
    model.call(|source: &mut Source, _| {
        source.marks_matches = !kept.is_empty();
        if source.marks_matches {
            source.query = kept;
        }
    });
    ensure!(!query.is_empty(), "there is nothing to look for");
    let found = buffer(model).find(query, from, forward);
    buffer(model).select(found.with_context(|| format!("`{query}` is not in this file"))?);
    Ok(())
}

fn go_to_line(model: &mut Model) {
    let title = format!("Go to line (1 to {})", buffer(model).line_count());
    model.push(Prompt::new(title, "", |model, text| {
        model.go_to_line(text.trim().parse().ok().context("that is not a line number")?);
        Ok(())
    }));
}

impl Source {
    fn stop(&mut self, model: &mut Model) {
        model.panes.typing = false;
        self.clear(model);
    }

    fn has_marks(&self, model: &Model) -> bool {
        self.marks_matches || model.documents.current.buffer.selection().is_some()
    }

    fn clear(&mut self, model: &mut Model) {
        self.marks_matches = false;
        let buffer = buffer(model);
        buffer.place(buffer.cursor(), false);
    }

    fn copy(&mut self, model: &mut Model) {
        let buffer = &model.documents.current.buffer;
        self.clipboard = buffer.slice(buffer.copy_range()).into_owned();
        model.effects.push(Effect::Copy(encode([self.clipboard.as_str()])));
        model.tell("copied");
    }

    fn cut(&mut self, model: &mut Model) {
        self.copy(model);
        model.tell("cut");
        model.edit(|buffer| buffer.replace(buffer.copy_range(), ""));
    }

    fn paste(&mut self, model: &mut Model) {
        let text = self.clipboard.clone();
        model.edit(|buffer| buffer.paste(&text));
    }

    fn find(&mut self, model: &mut Model) {
        model.panes.focus(Slot::Source);
        let buffer = &model.documents.current.buffer;
        let origin = buffer.selection().map_or(buffer.cursor(), |selection| selection.start);
        let selected = buffer.selection().map(|range| buffer.slice(range).into_owned());
        let initial = selected.filter(|text| !text.contains('\n')).unwrap_or(self.query.clone());
        let accept = move |model: &mut Model, query: &str| search(model, query, origin, true);
        let preview = move |model: &mut Model, query: &str| {
            if search(model, query, origin, true).is_err() {
                self::buffer(model).place(origin, false);
            }
        };
        model.push(Prompt::new("Find", &initial, accept).with_preview(preview));
    }

    fn find_again(&mut self, model: &mut Model, forward: bool) {
        let query = self.query.clone();
        let buffer = &model.documents.current.buffer;
        let here = buffer.selection().unwrap_or(buffer.cursor()..buffer.cursor());
        if let Err(refusal) =
            search(model, &query, if forward { here.end } else { here.start }, forward)
        {
            model.tell(refusal.to_string());
        }
    }
}
