//! The commands that move: between panes, and within one.

use crate::kit::popups::Choice;
use crate::model::{Action, Command, Effect, Feature, Model, Picker, Scope, Slot};
use editor::Motion;
use pipeline::config::Arrangement;

/// Hundredths of the screen that one key gives or takes.
const RESIZE_STEP: i16 = 8;
const IN_SOURCE: Scope = Scope::Home(Slot::Source);

/// The commands that choose and arrange panes.
#[derive(Default)]
pub struct Arranging;

impl Feature for Arranging {
    const TITLE: &'static str = "Panes";
    #[rustfmt::skip]
    const COMMANDS: &'static [Command<Self>] = &[
        Command::new("close-view", "esc", "Close the view or the zoom, or return to the source", |_, model| close(model)).when(|_, model| can_close(model)).hint("back"),
        Command::new("next-pane", "tab f6", "Go to the next pane", |_, model| model.panes.cycle(true)).hint("pane"),
        Command::new("previous-pane", "shift-tab shift-f6", "Go to the previous pane", |_, model| model.panes.cycle(false)),
        Command::new("source", "1 alt-1", "Go to the source", |_, model| model.panes.focus(Slot::Source)),
        Command::new("kernarg", "2 alt-2", "Go to the kernarg pane", |_, model| model.panes.focus(Slot::Kernel)),
        Command::new("diagnostics", "3 alt-3", "Go to the diagnostics", |_, model| model.panes.focus(Slot::Findings)),
        Command::new("results", "4 alt-4", "Go to the results", |_, model| model.panes.focus(Slot::Launch)),
        Command::new("zoom", "z alt-z", "Give this pane the whole screen, or give it back", |_, model| model.panes.zoomed ^= true).hint("zoom"),
        Command::new("fold", "Z", "Hide this pane until its number is pressed", |_, model| model.panes.fold()),
        Command::new("wider", ">", "Make this pane wider", |_, model| model.panes.resize([RESIZE_STEP, 0])),
        Command::new("narrower", "<", "Make this pane narrower", |_, model| model.panes.resize([-RESIZE_STEP, 0])),
        Command::new("taller", "+ =", "Make this pane taller", |_, model| model.panes.resize([0, RESIZE_STEP])),
        Command::new("shorter", "-", "Make this pane shorter", |_, model| model.panes.resize([0, -RESIZE_STEP])),
        Command::new("layout", "|", "Choose how the panes share the screen", |_, model| choose_layout(model)),
        Command::new("repaint", "ctrl-l", "Draw the whole screen again", |_, model| model.effects.push(Effect::Repaint)).past_popups(),
    ];
}

/// The commands that move the cursor or the selected row.
#[derive(Default)]
pub struct Moving;

impl Feature for Moving {
    const TITLE: &'static str = "Moving and selecting";
    #[rustfmt::skip]
    const COMMANDS: &'static [Command<Self>] = &[
        Command::new("up", "up k", "Up", |_, model| go(model, Motion::Up)),
        Command::new("down", "down j", "Down", |_, model| go(model, Motion::Down)),
        Command::new("left", "left h", "Left", |_, model| go(model, Motion::Left)),
        Command::new("right", "right l", "Right", |_, model| go(model, Motion::Right)),
        Command::new("word-left", "ctrl-left alt-left", "A word left", |_, model| go(model, Motion::WordLeft)),
        Command::new("word-right", "ctrl-right alt-right", "A word right", |_, model| go(model, Motion::WordRight)),
        Command::new("line-start", "home", "To the start of the line", |_, model| go(model, Motion::Home)),
        Command::new("line-end", "end", "To the end of the line", |_, model| go(model, Motion::End)),
        Command::new("page-up", "pageup ctrl-u", "A page up", |_, model| go(model, Motion::PageUp)),
        Command::new("page-down", "pagedown ctrl-d", "A page down", |_, model| go(model, Motion::PageDown)),
        Command::new("top", "ctrl-home", "To the top", |_, model| go(model, Motion::First)),
        Command::new("bottom", "ctrl-end G", "To the bottom", |_, model| go(model, Motion::Last)),
        Command::new("select-up", "shift-up", "Select upwards", |_, model| select(model, Motion::Up)).within(IN_SOURCE),
        Command::new("select-down", "shift-down", "Select downwards", |_, model| select(model, Motion::Down)).within(IN_SOURCE),
        Command::new("select-left", "shift-left", "Select to the left", |_, model| select(model, Motion::Left)).within(IN_SOURCE),
        Command::new("select-right", "shift-right", "Select to the right", |_, model| select(model, Motion::Right)).within(IN_SOURCE),
        Command::new("select-word-left", "ctrl-shift-left", "Select a word left", |_, model| select(model, Motion::WordLeft)).within(IN_SOURCE),
        Command::new("select-word-right", "ctrl-shift-right", "Select a word right", |_, model| select(model, Motion::WordRight)).within(IN_SOURCE),
        Command::new("select-line-start", "shift-home", "Select to the start of the line", |_, model| select(model, Motion::Home)).within(IN_SOURCE),
        Command::new("select-line-end", "shift-end", "Select to the end of the line", |_, model| select(model, Motion::End)).within(IN_SOURCE),
        Command::new("select-page-up", "shift-pageup", "Select a page up", |_, model| select(model, Motion::PageUp)).within(IN_SOURCE),
        Command::new("select-page-down", "shift-pagedown", "Select a page down", |_, model| select(model, Motion::PageDown)).within(IN_SOURCE),
    ];
}

fn go(model: &mut Model, motion: Motion) {
    model.post(Action::Move(motion));
}

fn select(model: &mut Model, motion: Motion) {
    model.post(Action::Select(motion));
}

fn can_close(model: &Model) -> bool {
    model.panes.zoomed
        || model.panes.closable().is_some()
        || model.panes.focused() != model.panes.base()
}

fn close(model: &mut Model) {
    match model.panes.closable() {
        _ if model.panes.zoomed => model.panes.zoomed = false,
        Some(pane) => model.panes.close(pane),
        None => model.panes.focus(Slot::Source),
    }
}

fn choose_layout(model: &mut Model) {
    let choices = [
        Choice::new("auto", "by the size of the window", Arrangement::Auto),
        Choice::new("columns", "four panes side by side", Arrangement::Columns),
        Choice::new("stack", "the source beside a stack of three", Arrangement::Stack),
        Choice::new("grid", "two by two", Arrangement::Grid),
        Choice::new("companion", "no source, beside your own editor", Arrangement::Companion),
    ];
    model.push(Picker::new("Layout", choices, Model::arrange));
}
