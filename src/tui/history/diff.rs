//! What has changed in the text since the selected save.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::entry::{Entry, Text};
use crate::tui::app::App;
use crate::tui::canvas::Canvas;
use crate::tui::editor::{self, file_name, glyphs};
use crate::tui::features::View;
use crate::tui::layout::Slot;
use crate::tui::motion::Motion;

pub const NAME: &str = "diff";

/// After this, the diff is still right but may not be the shortest.
const PATIENCE: Duration = Duration::from_millis(100);
const CONTEXT_LINES: usize = 2;

struct Diff;

#[derive(Default)]
pub struct State {
    /// Each with its theme scope.
    lines: Vec<(&'static str, String)>,
    top: usize,
    page_rows: usize,
}

pub fn open(app: &mut App) {
    app.history.diff.top = 0;
    app.panes.open(Slot::Beside, &Diff);
    refresh(app);
}

/// Compares again, if the diff is on screen.
pub fn refresh(app: &mut App) {
    let entry = app.history.selected().filter(|_| app.panes.is_open(NAME));
    let changed = entry.map(|entry| changed_files(app, entry)).unwrap_or_default();
    let tab_width = app.settings.config.tab_width;
    app.history.diff.lines =
        changed.iter().flat_map(|(then, now)| lines(then, now, tab_width)).collect();
}

/// Each file of a save that reads otherwise now, in the editor or else on disk, with what it reads.
pub fn changed_files(app: &App, entry: &Entry) -> Vec<(Text, String)> {
    let with_now = |then: &Text| {
        let open = app.documents.find(&then.path).map(|it| it.buffer.rope().to_string());
        (then.clone(), open.or_else(|| editor::read_text(&then.path).ok()).unwrap_or_default())
    };
    entry.texts.iter().map(with_now).filter(|(then, now)| *then.text != **now).collect()
}

fn lines(then: &Text, now: &str, tab_width: usize) -> Vec<(&'static str, String)> {
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(&*then.text, now);
    let mut lines = Vec::new();
    for hunk in diff.grouped_ops(CONTEXT_LINES) {
        let line = hunk.first().map_or(0, |first| first.new_range().start) + 1;
        lines.push(("ui.header", format!("{}:{line}", file_name(&then.path))));
        for change in hunk.iter().flat_map(|op| diff.iter_changes(op)) {
            let scope = match change.tag() {
                ChangeTag::Delete => "markup.deleted",
                ChangeTag::Insert => "markup.inserted",
                ChangeTag::Equal => "ui.muted",
            };
            let text = glyphs(change.value().trim_end_matches(['\r', '\n']), tab_width);
            lines.push((
                scope,
                format!("{} {}", change.tag(), text.map(|it| it.text).collect::<String>()),
            ));
        }
    }
    lines
}

impl View for Diff {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self, app: &App) -> String {
        format!("Changes since save {}", app.history.selected().map_or(0, |entry| entry.number))
    }

    fn detail(&self, app: &App) -> ratatui::text::Line<'static> {
        app.theme.span("ui.muted", "← older  newer →").into()
    }

    fn draw(&self, app: &mut App, canvas: &mut Canvas) {
        let diff = &mut app.history.diff;
        if diff.lines.is_empty() {
            return canvas.remark("the text is the same");
        }
        diff.page_rows = canvas.height();
        diff.top = diff.top.min(diff.lines.len().saturating_sub(diff.page_rows));
        for (scope, text) in diff.lines.iter().skip(diff.top).take(diff.page_rows) {
            canvas.push(app.theme.span(scope, text));
        }
    }

    fn move_by(&self, app: &mut App, motion: Motion) {
        let State { lines, top, page_rows } = &mut app.history.diff;
        match motion {
            Motion::Left => app.history.table.move_by(Motion::Down),
            Motion::Right => app.history.table.move_by(Motion::Up),
            _ => return *top = motion.in_list(*top, lines.len(), *page_rows),
        }
        open(app);
    }
}
