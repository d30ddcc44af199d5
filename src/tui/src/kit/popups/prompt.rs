//! Asks for one line of text, at the bottom of the screen so that the panes stay in sight.

use ratatui::text::Line;

use super::field::Field;
use super::{Hints, Input, Popup, Reply};
use crate::kit::canvas::Canvas;

type Accept<S> = dyn Fn(&mut S, &str) -> anyhow::Result<()>;
type Preview<S> = dyn Fn(&mut S, &str);

/// A question with a typed answer.
pub struct Prompt<S> {
    title: String,
    field: Field,
    refusal: Option<String>,
    accept: Box<Accept<S>>,
    preview: Option<Box<Preview<S>>>,
}

impl<S> Prompt<S> {
    /// Typing replaces `initial`. If `accept` refuses the answer, its reason shows and the prompt stays.
    pub fn new(
        title: impl Into<String>,
        initial: &str,
        accept: impl Fn(&mut S, &str) -> anyhow::Result<()> + 'static,
    ) -> Self {
        let title = title.into();
        let field = Field::new(initial);
        Self { title, field, refusal: None, accept: Box::new(accept), preview: None }
    }

    /// Calls `preview` with the text whenever it changes, and with none on cancelling.
    pub fn with_preview(self, preview: impl Fn(&mut S, &str) + 'static) -> Self {
        Self { preview: Some(Box::new(preview)), ..self }
    }
}

impl<S> Popup<S> for Prompt<S> {
    fn draw(&self, canvas: &mut Canvas) {
        let refusal = self.refusal.as_ref().map(|text| canvas.theme.span("diagnostic.error", text));
        let room = canvas.width().saturating_sub(2).max(1);
        let extra_rows = refusal.as_ref().map_or(0, |text| text.width() / room + 1);
        let mut canvas = canvas.take_bottom(3 + extra_rows);
        canvas.clear();
        canvas.frame(&self.title, Line::default());
        self.field.draw(&mut canvas);
        refusal.into_iter().for_each(|text| canvas.push_wrapped(text));
    }

    fn input(&mut self, state: &mut S, input: Input) -> Reply {
        if input == Input::Accept {
            let accepted = (self.accept)(state, &self.field.text());
            self.refusal = accepted.err().map(|error| format!("{error:#}"));
            return if self.refusal.is_some() { Reply::Keep } else { Reply::Close };
        }
        if input == Input::Cancel {
            self.field = Field::new("");
        } else if !self.field.input(&input) {
            return Reply::Keep;
        }
        self.refusal = None;
        self.preview.iter().for_each(|preview| preview(state, &self.field.text()));
        Reply::Keep
    }

    fn hints(&self) -> Hints {
        &[("enter", "accept"), ("esc", "cancel")]
    }
}
