//! What every popup does, and the input that it takes.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Position;

use crate::kit::canvas::Canvas;
use editor::Motion;

/// Something drawn over the panes, which acts on the state `S`.
pub trait Popup<S> {
    /// Draws on a canvas that covers the whole screen but for the hint bar.
    fn draw(&self, canvas: &mut Canvas);

    /// Takes input. [`Input::Cancel`] closes the popup whatever this returns.
    fn input(&mut self, state: &mut S, input: Input) -> Reply;

    /// The keys for the hint bar.
    fn hints(&self) -> Hints;
}

/// Keys, each with what it does.
pub type Hints = &'static [(&'static str, &'static str)];

/// Whether a popup stays.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reply {
    Keep,
    Close,
}

/// What keys, pastes and the mouse mean to a popup.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    Text(String),
    Move(Motion),
    Erase(Motion),
    Click(Position),
    Accept,
    Cancel,
}

impl Input {
    /// The meaning of a key, if it has one.
    pub fn of(key: KeyEvent) -> Option<Self> {
        let control = key.modifiers.contains(KeyModifiers::CONTROL);
        Some(match (key.code, control) {
            (KeyCode::Enter, _) | (KeyCode::Char('j'), true) => Self::Accept,
            (KeyCode::Esc, _) | (KeyCode::Char('c'), true) => Self::Cancel,
            (KeyCode::Up | KeyCode::BackTab, _) | (KeyCode::Char('p'), true) => {
                Self::Move(Motion::Up)
            }
            (KeyCode::Down | KeyCode::Tab, _) | (KeyCode::Char('n'), true) => {
                Self::Move(Motion::Down)
            }
            (KeyCode::Left, false) => Self::Move(Motion::Left),
            (KeyCode::Right, false) => Self::Move(Motion::Right),
            (KeyCode::Left, true) => Self::Move(Motion::WordLeft),
            (KeyCode::Right, true) => Self::Move(Motion::WordRight),
            (KeyCode::Home, _) | (KeyCode::Char('a'), true) => Self::Move(Motion::Home),
            (KeyCode::End, _) | (KeyCode::Char('e'), true) => Self::Move(Motion::End),
            (KeyCode::PageUp, _) => Self::Move(Motion::PageUp),
            (KeyCode::PageDown, _) => Self::Move(Motion::PageDown),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => Self::Erase(Motion::Left),
            (KeyCode::Delete, _) => Self::Erase(Motion::Right),
            (KeyCode::Char('w'), true) => Self::Erase(Motion::WordLeft),
            (KeyCode::Char('u'), true) => Self::Erase(Motion::First),
            (KeyCode::Char(c), false) if !key.modifiers.contains(KeyModifiers::ALT) => {
                Self::Text(c.into())
            }
            _ => return None,
        })
    }
}
