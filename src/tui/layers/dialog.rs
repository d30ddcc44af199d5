//! Text to read, perhaps with a question whose answers are single keys.

use ratatui::text::Line;

use super::{Input, Layer, Reply, hints};
use crate::tui::app::App;
use crate::tui::canvas::{Canvas, wrap};
use crate::tui::motion::Motion;

const MAX_WIDTH: usize = 92;

/// A popup of wrapped, scrolling text.
pub struct Dialog {
    title: String,
    body: Vec<Line<'static>>,
    answers: Vec<Answer>,
    /// The first row shown, the most that it can be, and how many rows show.
    top: usize,
    last_top: usize,
    page_rows: usize,
}

struct Answer {
    key: char,
    label: String,
    act: Box<dyn FnOnce(&mut App)>,
}

impl Dialog {
    /// Each line of `body` is a paragraph. One that starts with a span of blanks, or of a label
    /// padded with blanks, wraps under what follows that span.
    pub fn new(title: impl Into<String>, body: Vec<Line<'static>>) -> Self {
        Self { title: title.into(), body, answers: Vec::new(), top: 0, last_top: 0, page_rows: 1 }
    }

    /// Adds a key that closes the dialog and acts.
    pub fn answer(
        mut self,
        key: char,
        label: impl Into<String>,
        act: impl FnOnce(&mut App) + 'static,
    ) -> Self {
        self.answers.push(Answer { key, label: label.into(), act: Box::new(act) });
        self
    }

    fn scroll(&mut self, motion: Motion) {
        self.top = motion.in_list(self.top, self.last_top + 1, self.page_rows);
    }
}

impl Layer for Dialog {
    fn draw(&mut self, canvas: &mut Canvas) {
        let theme = canvas.theme.clone();
        let answer = |Answer { key, label, .. }: &Answer| {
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
        self.page_rows = canvas.height();
        self.last_top = rows.len().saturating_sub(self.page_rows);
        self.top = self.top.min(self.last_top);
        if self.top < self.last_top {
            self.page_rows = self.page_rows.saturating_sub(1);
            canvas.push_bottom(Line::from(theme.span("ui.muted", "↓ more")).right_aligned());
        }
        rows.into_iter().skip(self.top).take(self.page_rows).for_each(|row| canvas.push(row));
    }

    fn input(&mut self, app: &mut App, input: Input) -> Reply {
        match input {
            Input::Move(motion) => self.scroll(motion),
            Input::Accept if self.answers.is_empty() => return Reply::Close,
            Input::Text(text) => {
                if let Some(index) = self.answers.iter().position(|a| a.key.to_string() == text) {
                    (self.answers.swap_remove(index).act)(app);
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

    fn hints(&self) -> Vec<(String, String)> {
        hints(&[("esc", "close"), ("↑↓", "scroll")][..1 + usize::from(self.last_top > 0)])
    }
}
