//! The commands that move: between panes, and within one.

use super::app::{App, Effect};
use super::command::Command;
use super::features::Feature;
use super::layers::{Choice, Picker};
use super::layout::{Arrangement, Slot};
use super::motion::Motion;
use super::panes::source::{self, NAME as SOURCE};

/// Hundredths of the screen that one key gives or takes.
const RESIZE_STEP: i16 = 8;

/// Choosing and arranging panes.
#[rustfmt::skip]
pub const PANES: Feature = Feature {
    title: "Panes",
    commands: &[
        Command::new("close-view", "esc", "Close the view or the zoom, or return to the source", close).when(can_close).hint("back"),
        Command::new("next-pane", "tab f6", "Go to the next pane", |app| app.panes.cycle(true)).hint("pane"),
        Command::new("previous-pane", "shift-tab shift-f6", "Go to the previous pane", |app| app.panes.cycle(false)),
        Command::new("source", "1 alt-1", "Go to the source", |app| app.panes.focus(Slot::Source)),
        Command::new("kernarg", "2 alt-2", "Go to the kernarg pane", |app| app.panes.focus(Slot::Kernarg)),
        Command::new("diagnostics", "3 alt-3", "Go to the diagnostics", |app| app.panes.focus(Slot::Diagnostics)),
        Command::new("results", "4 alt-4", "Go to the results", |app| app.panes.focus(Slot::Results)),
        Command::new("zoom", "z alt-z", "Give this pane the whole screen, or give it back", |app| app.panes.zoomed ^= true).hint("zoom"),
        Command::new("fold", "Z", "Hide this pane until its number is pressed", |app| app.panes.fold()),
        Command::new("wider", ">", "Make this pane wider", |app| app.panes.resize([RESIZE_STEP, 0])),
        Command::new("narrower", "<", "Make this pane narrower", |app| app.panes.resize([-RESIZE_STEP, 0])),
        Command::new("taller", "+ =", "Make this pane taller", |app| app.panes.resize([0, RESIZE_STEP])),
        Command::new("shorter", "-", "Make this pane shorter", |app| app.panes.resize([0, -RESIZE_STEP])),
        Command::new("layout", "|", "Choose how the panes share the screen", choose_layout),
        Command::new("repaint", "ctrl-l", "Draw the whole screen again", |app| app.effects.push(Effect::Repaint)),
    ],
    ..Feature::NONE
};

/// Moving the cursor or the selected row.
#[rustfmt::skip]
pub const MOTIONS: Feature = Feature {
    title: "Moving and selecting",
    commands: &[
        Command::new("up", "up k", "Up", |app| go(app, Motion::Up)),
        Command::new("down", "down j", "Down", |app| go(app, Motion::Down)),
        Command::new("left", "left h", "Left", |app| go(app, Motion::Left)),
        Command::new("right", "right l", "Right", |app| go(app, Motion::Right)),
        Command::new("word-left", "ctrl-left alt-left", "A word left", |app| go(app, Motion::WordLeft)),
        Command::new("word-right", "ctrl-right alt-right", "A word right", |app| go(app, Motion::WordRight)),
        Command::new("line-start", "home", "To the start of the line", |app| go(app, Motion::Home)),
        Command::new("line-end", "end", "To the end of the line", |app| go(app, Motion::End)),
        Command::new("page-up", "pageup ctrl-u", "A page up", |app| go(app, Motion::PageUp)),
        Command::new("page-down", "pagedown ctrl-d", "A page down", |app| go(app, Motion::PageDown)),
        Command::new("top", "ctrl-home", "To the top", |app| go(app, Motion::First)),
        Command::new("bottom", "ctrl-end G", "To the bottom", |app| go(app, Motion::Last)),
        Command::new("select-up", "shift-up", "Select upwards", |app| select(app, Motion::Up)).in_view(SOURCE),
        Command::new("select-down", "shift-down", "Select downwards", |app| select(app, Motion::Down)).in_view(SOURCE),
        Command::new("select-left", "shift-left", "Select to the left", |app| select(app, Motion::Left)).in_view(SOURCE),
        Command::new("select-right", "shift-right", "Select to the right", |app| select(app, Motion::Right)).in_view(SOURCE),
        Command::new("select-word-left", "ctrl-shift-left", "Select a word left", |app| select(app, Motion::WordLeft)).in_view(SOURCE),
        Command::new("select-word-right", "ctrl-shift-right", "Select a word right", |app| select(app, Motion::WordRight)).in_view(SOURCE),
        Command::new("select-line-start", "shift-home", "Select to the start of the line", |app| select(app, Motion::Home)).in_view(SOURCE),
        Command::new("select-line-end", "shift-end", "Select to the end of the line", |app| select(app, Motion::End)).in_view(SOURCE),
        Command::new("select-page-up", "shift-pageup", "Select a page up", |app| select(app, Motion::PageUp)).in_view(SOURCE),
        Command::new("select-page-down", "shift-pagedown", "Select a page down", |app| select(app, Motion::PageDown)).in_view(SOURCE),
    ],
    ..Feature::NONE
};

fn go(app: &mut App, motion: Motion) {
    app.panes.focused_view().move_by(app, motion);
}

fn select(app: &mut App, motion: Motion) {
    source::move_cursor(app, motion, true);
}

fn can_close(app: &App) -> bool {
    app.panes.zoomed || app.panes.closable().is_some() || app.panes.focused() != Slot::Source
}

fn close(app: &mut App) {
    match app.panes.closable() {
        _ if app.panes.zoomed => app.panes.zoomed = false,
        Some(view) => app.panes.close(view.name()),
        None => app.panes.focus(Slot::Source),
    }
}

fn choose_layout(app: &mut App) {
    let choices = [
        Choice::new("auto", "by the size of the window", Arrangement::Auto),
        Choice::new("columns", "four panes side by side", Arrangement::Columns),
        Choice::new("stack", "the source beside a stack of three", Arrangement::Stack),
        Choice::new("grid", "two by two", Arrangement::Grid),
    ];
    app.push(Picker::new("Layout", choices, |app, chosen| app.panes.arrangement = chosen));
}
