//! One line of text being typed.

use ratatui::layout::Position;

use super::Input;
use crate::kit::canvas::Canvas;
use editor::{Buffer, glyphs};

/// It starts with its text selected, so that typing replaces that.
pub struct Field(Buffer);

impl Field {
    pub fn new(text: &str) -> Self {
        let mut buffer = Buffer::new(text);
        buffer.select(0..text.len());
        Self(buffer)
    }

    pub fn text(&self) -> String {
        self.0.line(0).into_owned()
    }

    /// Returns whether the text has changed.
    pub fn input(&mut self, input: &Input) -> bool {
        match input {
            Input::Text(text) => self.0.paste(text.split(['\r', '\n']).next().unwrap_or_default()),
            Input::Erase(motion) => self.0.erase(*motion),
            Input::Move(motion) => self.0.move_by(*motion, 0, false),
            _ => {}
        }
        self.0.take_first_changed().is_some()
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        let mut row = canvas.take_top(1);
        let sign = row.theme.span("ui.key", "›");
        row.take_left(2).push(sign);
        let left = (self.0.cursor_column() + 1).saturating_sub(row.width());
        if !row.area.is_empty() {
            let x = row.area.x + (self.0.cursor_column() - left) as u16;
            *row.cursor = Some(Position::new(x, row.area.y));
        }
        let scope = if self.0.selection().is_some() { "ui.selection" } else { "ui.text" };
        let line = self.0.line(0);
        let shown = glyphs(&line, self.0.tab_width).filter(|glyph| glyph.column >= left);
        row.push(row.theme.span(scope, shown.map(|glyph| glyph.text).collect::<String>()));
    }
}
