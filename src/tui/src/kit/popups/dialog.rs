//! Text to read, perhaps with a question whose answers are single keys.

use std::cell::Cell;

use ratatui::text::Line;

use super::{Hints, Input, Popup, Reply};
use crate::kit::canvas::{Canvas, wrap};
use editor::Motion;

const MAX_WIDTH: usize = 92;

/// A popup of wrapped, scrolling text.
pub struct Dialog<S> {
    title: String,
    body: Vec<Line<'static>>,
    answers: Vec<Answer<S>>,
    /// The first row shown.
    top: usize,
    /// As last drawn: the most that `top` can be, and how many rows show.
    last_top: Cell<usize>,
    page_rows: Cell<usize>,
}

struct Answer<S> {
    key: char,
    label: String,
    act: Box<dyn FnOnce(&mut S)>,
}

impl<S> Dialog<S> {
    /// Each line of `body` is a paragraph. One that starts with a span of blanks, or of a label
    /// padded with blanks, wraps under what follows that span.
    pub fn new(title: impl Into<String>, body: Vec<Line<'static>>) -> Self {
        Self {
            title: title.into(),
            body,
            answers: Vec::new(),
            top: 0,
            last_top: Cell::new(0),
            page_rows: Cell::new(1),
        }
    }

    /// Adds a key that closes the dialog and acts.
    pub fn answer(
        mut self,
        key: char,
        label: impl Into<String>,
        act: impl FnOnce(&mut S) + 'static,
    ) -> Self {
        self.answers.push(Answer { key, label: label.into(), act: Box::new(act) });
        self
    }

    fn scroll(&mut self, motion: Motion) {
        let last_top = self.last_top.get();
        self.top = motion.in_list(self.top.min(last_top), last_top + 1, self.page_rows.get());
    }
}

impl<S> Popup<S> for Dialog<S> {
    fn draw(&self, canvas: &mut Canvas) {
        let theme = canvas.theme.clone();
        let answer = |Answer { key, label, .. }: &Answer<S>| {
            Line::from(vec![theme.span("ui.key", format!("{key}  ")), theme.span("ui.text", label)])
        };
        let gap = (!self.answers.is_empty()).then(Line::default);
        let answers: Vec<Line> = gap.into_iter().chain(self.answers.iter().map(answer)).collect();
        let widest = self.body.iter().chain(&answers).map(Line::width).max().unwrap_or(0);
        let width =
            widest.max(self.title.len() + 2).min(MAX_WIDTH).min(canvas.width().saturating_sub(4));
        let hanging = |line: &Line| {
            line.spans
                .first()
                .filter(|lead| lead.content.ends_with("  "))
                .map_or(0, |lead| lead.width())
        };
        let rows: Vec<Line> = self.body.iter().flat_map(|l| wrap(l, width, hanging(l))).collect();

        let mut canvas = canvas.popup(&self.title, width, rows.len() + answers.len());
        answers.into_iter().rev().for_each(|line| canvas.push_bottom(line));
        let last_top = rows.len().saturating_sub(canvas.height());
        let top = self.top.min(last_top);
        if top < last_top {
            canvas.push_bottom(Line::from(theme.span("ui.muted", "↓ more")).right_aligned());
        }
        self.last_top.set(last_top);
        self.page_rows.set(canvas.height());
        rows.into_iter().skip(top).take(canvas.height()).for_each(|row| canvas.push(row));
    }

    fn input(&mut self, state: &mut S, input: Input) -> Reply {
        match input {
            Input::Move(motion) => self.scroll(motion),
            Input::Accept if self.answers.is_empty() => return Reply::Close,
            Input::Text(text) => {
                if let Some(index) = self.answers.iter().position(|a| a.key.to_string() == text) {
                    (self.answers.swap_remove(index).act)(state);
                    return Reply::Close;
                }
                match text.as_str() {
                    "j" => self.scroll(Motion::Down),
                    "k" => self.scroll(Motion::Up),
                    " " => self.scroll(Motion::PageDown),
                    "q" | "?" => return Reply::Close,
                    _ => {}
                }
            }
            _ => {}
        }
        Reply::Keep
    }

    fn hints(&self) -> Hints {
        &[("esc", "close"), ("↑↓", "scroll")][..1 + usize::from(self.last_top.get() > 0)]
    }
}
