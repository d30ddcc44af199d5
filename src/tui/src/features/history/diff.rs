//! What has changed in the text since the selected save.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::History;
use super::entry::{Entry, Text};
use crate::kit::canvas::Canvas;
use crate::model::{Model, Pane, Scene, Slot, View};
use editor::{Motion, file_name, glyphs};
use pipeline::query::diff::{self, Change};

pub const PANE: Pane = Pane::new("diff", Slot::Beside);
const CONTEXT_LINES: usize = 2;

/// The changes since one save.
#[derive(Default)]
pub struct Diff {
    save: usize,
    /// Each with its theme scope.
    lines: Vec<(&'static str, String)>,
    top: usize,
    page_rows: usize,
}

impl History {
    pub(super) fn open_diff(&mut self, model: &mut Model) {
        self.diff.top = 0;
        model.panes.open(PANE);
        self.refresh_diff(model);
    }

    /// Compares again, if the diff is on screen.
    pub(super) fn refresh_diff(&mut self, model: &Model) {
        let Some(entry) = self.selected().filter(|_| model.panes.is_open(PANE)) else { return };
        let changed = changed_files(model, entry);
        let tab_width = model.settings.config.tab_width;
        self.diff.save = entry.number;
        self.diff.lines =
            changed.iter().flat_map(|(then, now)| lines(then, now, tab_width)).collect();
    }
}

/// Each file of a save that reads otherwise now, in the editor or else on disk, with what it reads.
pub fn changed_files(model: &Model, entry: &Entry) -> Vec<(Text, String)> {
    let with_now = |then: &Text| {
        let open = model.documents.find(&then.path).map(|it| it.buffer.rope().to_string());
        (then.clone(), open.or_else(|| editor::read_text(&then.path).ok()).unwrap_or_default())
    };
    entry.texts.iter().map(with_now).filter(|(then, now)| *then.text != **now).collect()
}

fn lines(then: &Text, now: &str, tab_width: usize) -> Vec<(&'static str, String)> {
    let mut lines = Vec::new();
    for hunk in diff::hunks(&then.text, now, CONTEXT_LINES) {
        lines.push(("ui.header", format!("{}:{}", file_name(&then.path), hunk.line)));
        for (change, text) in hunk.lines {
            let (scope, sign) = match change {
                Change::Removed => ("markup.deleted", '-'),
                Change::Added => ("markup.inserted", '+'),
                Change::Kept => ("ui.muted", ' '),
            };
            let text: String = glyphs(text, tab_width).map(|it| it.text).collect();
            lines.push((scope, format!("{sign} {text}")));
        }
    }
    lines
}

impl View for Diff {
    fn title(&self, _: &Model) -> String {
        format!("Changes since save {}", self.save)
    }

    fn detail(&self, model: &Model) -> Line<'static> {
        model.theme.span("ui.muted", "← older  newer →").into()
    }

    fn before_frame(&mut self, _: &mut Model, inside: Rect) {
        self.page_rows = inside.height.into();
        self.top = self.top.min(self.lines.len().saturating_sub(self.page_rows));
    }

    fn draw(&self, Scene { model, .. }: Scene, canvas: &mut Canvas) {
        if self.lines.is_empty() {
            return canvas.remark("the text is the same");
        }
        for (scope, text) in self.lines.iter().skip(self.top).take(self.page_rows) {
            canvas.push(model.theme.span(scope, text));
        }
    }

    fn move_by(&mut self, model: &mut Model, motion: Motion) {
        let among_saves = match motion {
            Motion::Left => Motion::Down,
            Motion::Right => Motion::Up,
            _ => return self.top = motion.in_list(self.top, self.lines.len(), self.page_rows),
        };
        model.call(move |history: &mut History, model| {
            history.table.move_by(among_saves);
            history.open_diff(model);
        });
    }
}
