//! Asks for one line of text, at the bottom of the screen so that the panes stay in sight.

use ratatui::layout::Position;
use ratatui::text::Line;

use super::{Input, Layer, Reply, hints};
use crate::tui::app::App;
use crate::tui::canvas::Canvas;
use crate::tui::editor::{Buffer, glyphs};

type Accept = dyn Fn(&mut App, &str) -> Result<(), String>;
type Preview = dyn Fn(&mut App, &str);

/// A question with a typed answer.
pub struct Prompt {
    title: String,
    field: Field,
    refusal: Option<String>,
    accept: Box<Accept>,
    preview: Option<Box<Preview>>,
}

/// One line of text being typed.
pub(super) struct Field(Buffer);

impl Prompt {
    /// Typing replaces `initial`. If `accept` refuses the answer, its reason shows and the prompt stays.
    pub fn new(
        title: impl Into<String>,
        initial: &str,
        accept: impl Fn(&mut App, &str) -> Result<(), String> + 'static,
    ) -> Self {
        let title = title.into();
        let field = Field::new(initial);
        Self { title, field, refusal: None, accept: Box::new(accept), preview: None }
    }

    /// Calls `preview` with the text whenever it changes, and with none on cancelling.
    pub fn with_preview(self, preview: impl Fn(&mut App, &str) + 'static) -> Self {
        Self { preview: Some(Box::new(preview)), ..self }
    }
}

impl Layer for Prompt {
    fn draw(&mut self, canvas: &mut Canvas) {
        let refusal = self.refusal.as_ref().map(|text| canvas.theme.span("diagnostic.error", text));
        let room = canvas.width().saturating_sub(2).max(1);
        let extra_rows = refusal.as_ref().map_or(0, |text| text.width() / room + 1);
        let mut canvas = canvas.take_bottom(3 + extra_rows);
        canvas.clear();
        canvas.frame(&self.title, Line::default());
        self.field.draw(&mut canvas);
        refusal.into_iter().for_each(|text| canvas.push_wrapped(text));
    }

    fn input(&mut self, app: &mut App, input: Input) -> Reply {
        if input == Input::Accept {
            self.refusal = (self.accept)(app, &self.field.text()).err();
            return if self.refusal.is_some() { Reply::Keep } else { Reply::Close };
        }
        if input == Input::Cancel {
            self.field = Field::new("");
        } else if !self.field.input(&input) {
            return Reply::Keep;
        }
        self.refusal = None;
        self.preview.iter().for_each(|preview| preview(app, &self.field.text()));
        Reply::Keep
    }

    fn hints(&self) -> Vec<(String, String)> {
        hints(&[("enter", "accept"), ("esc", "cancel")])
    }
}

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
