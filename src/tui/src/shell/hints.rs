//! The hint bar: the keys that matter now.

use ratatui::text::Line;

use crate::kit::canvas::Canvas;
use crate::model::{CommandInfo, Model, Scope};

/// When the bar is short, these hints go first and in this order. Then the others go, last first.
#[rustfmt::skip]
const SPARE_HINTS: &[&str] = &[
    "choose-target", "choose-launch", "choose-kernel", "choose-device", "pause", "zoom", "listing",
    "resources", "next-pane", "hex", "history", "profile", "open", "palette",
    "set-argument", "launch", "external-editor", "stepper",
];
/// The ways out, which go only when nothing else is left.
const KEPT_HINTS: &[&str] = &["close-view", "quit", "help"];

struct Hint {
    scope: Scope,
    command: &'static str,
    key: String,
    word: &'static str,
}

/// Draws the top popup's hints, or else those of the commands.
pub fn draw(model: &Model, bar: &mut Canvas) {
    let pair = |key: &str, word: &str| {
        let key = model.theme.span("ui.key", format!(" {key}"));
        [key, model.theme.span("ui.muted", format!(" {word} "))]
    };
    let line: Line = match model.popups.last() {
        Some(popup) => popup.hints().iter().flat_map(|(key, word)| pair(key, word)).collect(),
        None => fitting(model, bar.width()).iter().flat_map(|it| pair(&it.key, it.word)).collect(),
    };
    bar.tint("ui.bar");
    bar.push(line);
}

/// As many as fit in `width` with three blanks each. Those of the focused pane come first.
fn fitting(model: &Model, width: usize) -> Vec<Hint> {
    let hint = |command: &CommandInfo| {
        let (word, scope) = command.hint.filter(|(_, scope)| scope.is_active(&model.panes))?;
        let key = model.commands.working_key(command.name, &model.panes)?.to_string();
        Some(Hint { scope: scope.min(command.scope), command: command.name, key, word })
    };
    let mut hints: Vec<Hint> = model.commands.all().iter().filter_map(hint).collect();
    hints.sort_by_key(|hint| hint.scope);
    let others = hints.iter().rev().map(|it| it.command).filter(|it| !KEPT_HINTS.contains(it));
    for name in [SPARE_HINTS, &others.collect::<Vec<_>>(), KEPT_HINTS].concat() {
        if hints.iter().map(|hint| hint.key.len() + hint.word.len() + 3).sum::<usize>() > width {
            hints.retain(|hint| hint.command != name);
        }
    }
    hints
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_are_commands;

    #[test]
    fn the_lists_name_real_commands() {
        assert_are_commands(SPARE_HINTS.iter().chain(KEPT_HINTS).copied());
    }
}
