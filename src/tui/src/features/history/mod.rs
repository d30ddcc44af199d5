//! Each save's result, kept so that the user can see whether the kernel got faster, and go back.

mod diff;
mod entry;
#[cfg(test)]
mod tests;
mod view;

use std::collections::VecDeque;

use crate::kit::canvas::Canvas;
use crate::kit::table::Table;
use crate::model::{Action, Command, Feature, Model, Pane, PaneOf, Scope, Slot};
use diagnostic::listed;
use editor::file_name;
use entry::Entry;
use pipeline::sweep::{Change, Point, Row};
use pipeline::{KnownFrom, LaunchReport};

const PANE: Pane = Pane::new("history", Slot::Launch);
const MAX_ENTRIES: usize = 500;
const MAX_TEXT_BYTES: usize = 64 << 20;
const MAX_OUTPUT_BYTES: usize = 256 << 20;

/// The saves so far.
#[derive(Default)]
pub struct History {
    /// The newest first.
    entries: VecDeque<Entry>,
    /// Where known findings came from before a save was pinned.
    known_before: Option<KnownFrom>,
    /// The number of the baseline.
    pinned: Option<usize>,
    table: Table,
    diff: diff::Diff,
}

impl Feature for History {
    const TITLE: &'static str = "Timing and history";
    const PANES: &'static [PaneOf<Self>] = &[
        PaneOf::new(PANE),
        PaneOf { pane: diff::PANE, view: |it| &it.diff, view_mut: |it| &mut it.diff },
    ];
    #[rustfmt::skip]
    const COMMANDS: &'static [Command<Self>] = &[
        Command::new("bench", "F", "Time the launches on the GPU", Self::bench),
        Command::new("bench-on-save", "", "Time every save on the GPU, or stop", |_, model| toggle_timing(model)),
        Command::new("history", "H", "Show each save's verdict and figures", |_, model| toggle_view(model)).hint_in(Scope::Home(Slot::Launch), "history"),
        Command::new("pin", "*", "Make this save the baseline for later ones, or stop", Self::pin).when(Self::has_entry).hint_in(Scope::of(PANE), "baseline"),
        Command::new("diff", "enter", "Show what has changed since this save", Self::open_diff).in_pane(PANE).when(Self::has_entry).hint("diff"),
        Command::new("restore", "u", "Bring back this save's text, as an edit that can be undone", Self::restore).in_pane(PANE).when(Self::has_entry).hint("restore"),
        Command::new("restore-diff", "u", "Bring back the text that the diff is against", Self::restore).in_pane(diff::PANE).hint("restore"),
    ];

    fn handle(&mut self, model: &mut Model, action: &Action) {
        match (action, &model.runs.report) {
            (Action::Finished { .. }, Some(report)) => {
                self.add(Entry::of(report, &model.runs.request, self.entries.front()));
                model.runs.save_number = self.entries.front().map(|entry| entry.number);
                self.refresh_diff(model);
            }
            // While a launch runs whole, the estimate is of a sample that has no entry yet.
            (Action::Estimated, _)
                if model.runs.running.is_none() && !model.runs.is_stale(&model.runs.launched) =>
            {
                for row in self.entries.front_mut().into_iter().flat_map(|entry| &mut entry.rows) {
                    let estimated =
                        model.runs.estimate(&row.launch.name).filter(|_| row.is_right());
                    row.launch.estimate = estimated.map(|it| it.estimate.clone());
                }
            }
            (Action::KernelClosed, _) => {
                *self = Self::default();
                model.runs.request.baseline = None;
                model.runs.request.run.timed = false;
            }
            _ => {}
        }
    }

    fn follow(&mut self, model: &mut Model) {
        model.runs.change = self.change(model);
    }

    fn draw_under_launch(&self, model: &Model, launch: &LaunchReport, canvas: &mut Canvas) {
        self.draw_trend(model, launch, canvas);
    }
}

fn toggle_view(model: &mut Model) {
    if model.panes.has_focus(PANE) {
        return model.panes.close(PANE);
    }
    model.panes.open(PANE);
}

fn toggle_timing(model: &mut Model) {
    model.runs.request.run.timed ^= true;
    model.runs.submit();
    model.tell(if model.runs.request.run.timed {
        "saves are timed on a GPU, and profiled on the emulator"
    } else {
        "saves are not timed"
    });
}

impl History {
    fn baseline(&self) -> Option<&Entry> {
        self.entries.iter().find(|entry| Some(entry.number) == self.pinned)
    }

    /// The launch on show against the baseline, or else against the last save that was right.
    fn change(&self, model: &Model) -> Option<(Change, usize)> {
        let launch = model.shown_launch().filter(|_| !model.runs.is_stale(&model.runs.launched))?;
        let is_sampled = model.runs.running.as_ref().is_some_and(|running| running.is_sampled);
        let mut sample = None;
        let row = match is_sampled {
            true => {
                let report = model.runs.launched.as_ref()?;
                let rows = Row::all_of(
                    report,
                    &Point::default(),
                    &Default::default(),
                    &model.runs.request,
                );
                let row =
                    sample.insert(rows.into_iter().find(|row| row.launch.name == launch.name)?);
                row.launch.estimate = Some(model.shown_estimate()?.estimate.clone());
                &*row
            }
            false => self.entries.front()?.row_like(Some(launch))?,
        };
        let earlier = self.entries.iter().skip(usize::from(!is_sampled));
        earlier.filter(|entry| self.pinned.is_none_or(|number| number == entry.number)).find_map(
            |entry| Some((row.change_in_cost(entry.row_like(Some(launch))?)?.0, entry.number)),
        )
    }

    fn selected(&self) -> Option<&Entry> {
        self.entries.get(self.table.selected())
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
        // A selection at the top follows the newest save, and any other stays with its own.
        let selected = self.table.selected();
        self.table.select(selected + usize::from(selected > 0));
        self.table.set_count(self.entries.len());
    }

    fn has_entry(&self, _: &Model) -> bool {
        !self.entries.is_empty()
    }

    fn bench(&mut self, model: &mut Model) {
        model.runs.session().into_iter().for_each(|it| it.once(|request| request.run.timed = true));
        if self.entries.front().is_some_and(|entry| !entry.ran_on_gpu()) {
            let key = model.key_for("choose-device");
            model.tell(format!(
                "only a GPU gives a time; the emulator gives an estimate ({key} chooses)"
            ));
        }
    }

    /// With a baseline every save is measured. On a GPU one run cannot be told from noise, and on the
    /// emulator a count of instructions misses bank conflicts.
    fn pin(&mut self, model: &mut Model) {
        let is_choosing = model.panes.has_focus(PANE) || model.panes.has_focus(diff::PANE);

        let Some(entry) = self.selected().filter(|_| is_choosing).or(self.entries.front()) else {
            return;
        };
        let number = entry.number;
        let outputs = entry.outputs.clone();
        let findings = KnownFrom::Earlier(entry.findings.clone());
        let pinned = Some(number).filter(|_| self.pinned != Some(number));
        let said = match &outputs {
            _ if pinned.is_none() => "there is no baseline now".into(),
            _ if !entry.ran() => return model.complain(format!("save {number} gave no results")),
            Some(_) => format!("save {number} is the baseline for figures, findings and outputs"),
            None => {
                format!(
                    "save {number} is the baseline for figures; its outputs were too large to keep"
                )
            }
        };
        let request = &mut model.runs.request;
        match (self.pinned, pinned) {
            (_, None) => request.known = self.known_before.take(),
            (None, _) => self.known_before = request.known.replace(findings),
            _ => request.known = Some(findings),
        }
        self.pinned = pinned;
        model.runs.request.baseline = outputs.filter(|_| pinned.is_some());
        model.runs.request.run.timed = pinned.is_some();
        model.runs.submit();
        model.tell(said);
    }

    fn restore(&mut self, model: &mut Model) {
        let Some(entry) = self.selected() else { return };
        let number = entry.number;
        let changed = diff::changed_files(model, entry);
        if changed.is_empty() {
            return model.tell(format!("the text is already that of save {number}"));
        }
        for (then, _) in changed.iter().rev() {
            model.open_file(&then.path);
            model.edit(|buffer| buffer.set_text(&then.text));
        }
        model.keep_unsaved();
        model.panes.close(diff::PANE);
        model.panes.focus(Slot::Source);
        let names = listed(changed.iter().map(|(then, _)| file_name(&then.path)));
        let save = model.key_for("save");
        let undo = model.key_for("undo");
        let each = if changed.len() > 1 { ", in each" } else { "" };
        model.tell(format!(
            "restored {names} from save {number}; {save} saves and {undo} undoes{each}"
        ));
    }
}
