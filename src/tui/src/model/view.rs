//! What fills a pane, and what a pane may show on behalf of other features.

use ratatui::layout::{Position, Rect};
use ratatui::text::{self, Line};

use super::Model;
use crate::kit::canvas::Canvas;
use diagnostic::Span;
use editor::Motion;
use pipeline::LaunchReport;

/// How much a pane has to say, which decides its room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// Its title says it all.
    Nothing,
    Little,
    Usual,
    Much,
}

/// What fills a pane.
pub trait View {
    /// The text at the top left of its frame.
    fn title(&self, model: &Model) -> String;

    /// The text at the top right of its frame.
    fn detail(&self, _model: &Model) -> Line<'static> {
        Line::default()
    }

    /// How much it has to say. One beside the source always has much.
    fn need(&self, _model: &Model) -> Need {
        Need::Usual
    }

    /// How many rows it has use for, if it can spare the rest for the panes above and below.
    fn rows_wanted(&self, _model: &Model, _width: usize) -> Option<usize> {
        None
    }

    /// Called before each frame that it is in, with the room inside its border.
    fn before_frame(&mut self, _model: &mut Model, _inside: Rect) {}

    /// Draws inside the border. It may scroll, and note where things went, but changes nothing else.
    fn draw(&self, scene: Scene, canvas: &mut Canvas);

    /// Called after each frame that it was in, to start work that depends on the room it had.
    fn after_frame(&mut self, _model: &mut Model) {}

    /// Takes an arrow key or the like.
    fn move_by(&mut self, _model: &mut Model, _motion: Motion) {}

    /// Takes the same with shift held.
    fn select_by(&mut self, _model: &mut Model, _motion: Motion) {}

    /// Takes a press of the mouse button, or a drag with it held.
    fn click(&mut self, _model: &mut Model, _at: Position, _dragging: bool) {}

    /// Takes a turn of the wheel, up or down.
    fn scroll(&mut self, model: &mut Model, motion: Motion) {
        self.move_by(model, motion);
    }
}

/// What a view draws from.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub model: &'a Model,
    /// Those of every feature, in order.
    pub annotations: &'a [&'a dyn Annotations],
}

/// One feature's additions to the panes of others. [`Feature`](super::Feature) describes each.
pub trait Annotations {
    fn mark(&self, model: &Model, line: &Span) -> Option<Mark>;
    fn gutter(&self, model: &Model, line: &Span) -> Option<text::Span<'static>>;
    fn footer(&self, model: &Model, line: &Span) -> Vec<Line<'static>>;
    fn draw_under_launch(&self, model: &Model, launch: &LaunchReport, canvas: &mut Canvas);
}

/// A sign beside a source line.
pub struct Mark {
    /// One cell wide.
    pub glyph: &'static str,
    /// The theme scope of the glyph and the note.
    pub scope: &'static str,
    /// Shown after the line's text, as far as there is room.
    pub note: String,
    /// The character, counted from 0, at which a word to underline starts.
    pub underline: Option<usize>,
}

impl Mark {
    /// One that underlines nothing.
    pub fn new(glyph: &'static str, scope: &'static str, note: String) -> Self {
        Self { glyph, scope, note, underline: None }
    }
}
