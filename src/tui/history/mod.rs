//! Each save's result, kept so that the user can see whether the kernel got faster, and go back.

mod diff;
mod entry;
#[cfg(test)]
mod tests;
mod view;

use std::collections::VecDeque;

use super::app::App;
use super::command::{Command, Scope};
use super::editor::file_name;
use super::features::Feature;
use super::files;
use super::layout::Slot;
use super::table::Table;
use diagnostic::listed;
use entry::Entry;
use view::NAME;

pub use view::draw_trend;

const MAX_ENTRIES: usize = 500;
const MAX_TEXT_BYTES: usize = 64 << 20;
const MAX_OUTPUT_BYTES: usize = 256 << 20;

/// Timing and history.
#[rustfmt::skip]
pub const FEATURE: Feature = Feature {
    title: "Timing and history",
    commands: &[
        Command::new("bench", "F", "Time the launches on the GPU", bench),
        Command::new("bench-on-save", "", "Time every save on the GPU, or stop", toggle_timing),
        Command::new("history", "H", "Show each save's verdict and figures", toggle_view).hint_in(Scope::View("results"), "history"),
        Command::new("pin", "*", "Make this save the baseline for later ones, or stop", pin).when(has_entry).hint_in(Scope::View(NAME), "baseline"),
        Command::new("diff", "enter", "Show what has changed since this save", diff::open).in_view(NAME).when(has_entry).hint("diff"),
        Command::new("restore", "u", "Bring back this save's text, as an edit that can be undone", restore).in_view(NAME).when(has_entry).hint("restore"),
        Command::new("restore-diff", "u", "Bring back the text that the diff is against", restore).in_view(diff::NAME).hint("restore"),
    ],
    on_report,
    ..Feature::NONE
};

/// The saves so far.
#[derive(Default)]
pub struct State {
    /// The newest first.
    entries: VecDeque<Entry>,
    /// The number of the baseline.
    pinned: Option<usize>,
    table: Table,
    diff: diff::State,
}

impl State {
    /// The number of the last save.
    pub fn latest(&self) -> Option<usize> {
        self.entries.front().map(|entry| entry.number)
    }

    fn baseline(&self) -> Option<&Entry> {
        self.entries.iter().find(|entry| Some(entry.number) == self.pinned)
    }

    fn selected(&self) -> Option<&Entry> {
        self.entries.get(self.table.selected)
    }

    /// Another run of the same files and settings is not another save.
    fn add(&mut self, mut entry: Entry) {
        match self.entries.front_mut() {
            Some(last) if last.is_same_save(&entry) => {
                let is_pinned = Some(last.number) == self.pinned;
                return last.update(entry, is_pinned);
            }
            Some(last) => entry.follow(last),
            None => {}
        }
        self.entries.push_front(entry);
        let mut count = 0;
        let mut text_bytes = 0;
        let mut output_bytes = 0;
        self.entries.retain_mut(|entry| {
            let stays = count == 0 || Some(entry.number) == self.pinned;
            count += 1;
            text_bytes += entry.text_bytes();
            output_bytes += entry.output_bytes();
            entry.outputs.take_if(|_| !stays && output_bytes > MAX_OUTPUT_BYTES);
            stays || (count <= MAX_ENTRIES && text_bytes <= MAX_TEXT_BYTES)
        });
        self.table.selected += usize::from(self.table.selected > 0);
        self.table.set_count(self.entries.len());
    }
}

fn on_report(app: &mut App) {
    let Some(report) = app.runs.report.clone() else { return };
    let entry = Entry::of(&report, &app.runs.request, app.history.entries.front());
    app.history.add(entry);
    diff::refresh(app);
}

fn has_entry(app: &App) -> bool {
    !app.history.entries.is_empty()
}

fn toggle_view(app: &mut App) {
    if app.panes.focused_view().name() == NAME {
        return app.panes.close(NAME);
    }
    app.panes.open(Slot::Results, &view::History);
}

fn bench(app: &mut App) {
    app.runs.session().into_iter().for_each(|it| it.once(|request| request.run.timed = true));
    if app.history.entries.front().is_some_and(|entry| !entry.ran_on_gpu()) {
        let key = app.key_for("choose-device");
        app.tell(format!(
            "only a GPU gives a time; the emulator counts instructions ({key} chooses)"
        ));
    }
}

fn toggle_timing(app: &mut App) {
    app.runs.request.run.timed ^= true;
    app.runs.submit();
    app.tell(if app.runs.request.run.timed {
        "saves are timed on a GPU, and profiled on the emulator"
    } else {
        "saves are not timed"
    });
}

/// With a baseline every save is measured. On a GPU one run cannot be told from noise, and on the
/// emulator a count of instructions misses bank conflicts.
fn pin(app: &mut App) {
    let is_choosing = matches!(app.panes.focused_view().name(), NAME | diff::NAME);
    let history = &app.history;
    let Some(entry) = history.selected().filter(|_| is_choosing).or(history.entries.front()) else {
        return;
    };
    let number = entry.number;
    let outputs = entry.outputs.clone();
    let pinned = Some(number).filter(|_| history.pinned != Some(number));
    let said = match &outputs {
        _ if pinned.is_none() => "there is no baseline now".into(),
        _ if !entry.ran() => return app.complain(format!("save {number} gave no results")),
        Some(_) => format!("save {number} is the baseline for figures and outputs"),
        None => {
            format!("save {number} is the baseline for figures; its outputs were too large to keep")
        }
    };
    app.history.pinned = pinned;
    app.runs.request.baseline = outputs.filter(|_| pinned.is_some());
    app.runs.request.run.timed = pinned.is_some();
    app.runs.submit();
    app.tell(said);
}

fn restore(app: &mut App) {
    let Some(entry) = app.history.selected() else { return };
    let number = entry.number;
    let changed = diff::changed_files(app, entry);
    if changed.is_empty() {
        return app.tell(format!("the text is already that of save {number}"));
    }
    for (then, _) in changed.iter().rev() {
        files::open(app, &then.path);
        app.edit(|buffer| buffer.set_text(&then.text));
    }
    app.keep_unsaved();
    app.panes.close(diff::NAME);
    app.panes.focus(Slot::Source);
    let names = listed(changed.iter().map(|(then, _)| file_name(&then.path)));
    let save = app.key_for("save");
    let undo = app.key_for("undo");
    let each = if changed.len() > 1 { ", in each" } else { "" };
    app.tell(format!("restored {names} from save {number}; {save} saves and {undo} undoes{each}"));
}
