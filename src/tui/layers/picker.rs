//! A list to choose from, narrowed by typing.

use super::prompt::Field;
use super::{Input, Layer, Reply, hints};
use crate::tui::app::App;
use crate::tui::canvas::Canvas;
use crate::tui::motion::Motion;
use crate::tui::table::{Column, Table};

const MAX_WIDTH: usize = 96;
const MAX_ROWS: usize = 18;

/// A popup that hands the chosen value to a function.
pub struct Picker<T> {
    title: String,
    choices: Vec<Choice<T>>,
    /// The indices of the choices that match the filter, best first.
    shown: Vec<usize>,
    filter: Field,
    table: Table,
    pick: fn(&mut App, T),
    /// What a typed number does, where it is not a filter, and the words for that.
    on_number: Option<(OnNumber, &'static str)>,
}

type OnNumber = fn(&mut App, usize);

/// One row of a [`Picker`].
pub struct Choice<T> {
    label: String,
    detail: String,
    key: String,
    aliases: &'static [&'static str],
    value: T,
}

impl<T> Choice<T> {
    /// The filter looks at `label` first, then at `detail`.
    pub fn new(label: impl Into<String>, detail: impl Into<String>, value: T) -> Self {
        Self { label: label.into(), detail: detail.into(), key: String::new(), aliases: &[], value }
    }

    /// Shows the key that does the same.
    pub fn with_key(self, key: String) -> Self {
        Self { key, ..self }
    }

    /// Makes it the first match for these words too.
    pub fn with_aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    /// How well this matches a filter in lower case. Less is better.
    fn rank(&self, filter: &str) -> Option<u8> {
        let label = self.label.to_lowercase().replace('-', " ");
        let both = format!("{label} {}", self.detail.to_lowercase().replace('-', " "));
        let has_words = |text: &str| filter.split_whitespace().all(|word| text.contains(word));
        let mut letters = label.chars();
        let has_letters = filter.chars().all(|wanted| letters.any(|letter| letter == wanted));
        let tests = [
            label == filter || self.aliases.contains(&filter),
            label.starts_with(filter),
            has_words(&label),
            has_words(&both),
            has_letters,
        ];
        (0..).zip(tests).find_map(|(rank, passes)| passes.then_some(rank))
    }
}

impl<T> Picker<T> {
    /// Offers `choices` in the order given.
    pub fn new(
        title: impl Into<String>,
        choices: impl IntoIterator<Item = Choice<T>>,
        pick: fn(&mut App, T),
    ) -> Self {
        let choices: Vec<_> = choices.into_iter().collect();
        let shown = (0..choices.len()).collect();
        let filter = Field::new("");
        let mut table = Table::default();
        table.set_count(choices.len());
        Self { title: title.into(), choices, shown, filter, table, pick, on_number: None }
    }

    /// Takes a number for an order of its own, such as "go to line".
    pub fn with_numbers(self, words: &'static str, act: OnNumber) -> Self {
        Self { on_number: Some((act, words)), ..self }
    }

    fn number(&self) -> Option<((OnNumber, &'static str), usize)> {
        self.on_number.zip(self.filter.text().trim().parse().ok())
    }

    /// Starts on the choice with this label.
    pub fn starting_at(mut self, label: &str) -> Self {
        self.table.selected = self.choices.iter().position(|c| c.label == label).unwrap_or(0);
        self
    }

    fn narrow(&mut self) {
        let filter = self.filter.text().to_lowercase().replace('-', " ");
        let ranks = self.choices.iter().map(|choice| choice.rank(&filter));
        let mut ranked: Vec<(u8, usize)> =
            ranks.enumerate().filter_map(|(index, rank)| Some((rank?, index))).collect();
        ranked.sort_unstable();
        self.shown = ranked.into_iter().map(|(_, index)| index).collect();
        self.table = Table::default();
        self.table.set_count(self.shown.len());
    }

    fn accept(&mut self, app: &mut App) -> Reply {
        if let Some(((act, _), number)) = self.number() {
            act(app, number);
            return Reply::Close;
        }
        let Some(&index) = self.shown.get(self.table.selected) else { return Reply::Keep };
        (self.pick)(app, self.choices.swap_remove(index).value);
        Reply::Close
    }
}

impl<T> Layer for Picker<T> {
    fn draw(&mut self, canvas: &mut Canvas) {
        let widest = |part: fn(&Choice<T>) -> &String| {
            self.choices.iter().map(|choice| part(choice).len() + 2).max().unwrap_or(0)
        };
        let width = widest(|c| &c.label) + widest(|c| &c.key) + widest(|c| &c.detail);
        let rows = self.choices.len().clamp(1, MAX_ROWS);
        let width = width.max(self.title.len() + 2).clamp(36, MAX_WIDTH);
        let mut canvas = canvas.popup(&self.title, width, rows + 1);
        self.filter.draw(&mut canvas);
        if let Some(((_, words), number)) = self.number() {
            return canvas.remark(format!("{words} {number}"));
        } else if self.shown.is_empty() {
            return canvas.remark("nothing matches");
        }
        let theme = canvas.theme.clone();
        self.table.draw(&mut canvas, &[Column::Left(""); 3], self.shown.len(), |row| {
            let Choice { label, key, detail, .. } = &self.choices[self.shown[row]];
            vec![
                theme.span("ui.text", label),
                theme.span("ui.key", key),
                theme.span("ui.muted", detail),
            ]
        });
    }

    fn input(&mut self, app: &mut App, input: Input) -> Reply {
        match input {
            Input::Accept => return self.accept(app),
            Input::Click(at) if self.table.click(at) => return self.accept(app),
            Input::Move(motion) if !matches!(motion, Motion::Left | Motion::Right) => {
                self.table.move_by(motion);
            }
            _ if self.filter.input(&input) => self.narrow(),
            _ => {}
        }
        Reply::Keep
    }

    fn hints(&self) -> Vec<(String, String)> {
        hints(&[("enter", "choose"), ("↑↓", "move"), ("type", "to filter"), ("esc", "close")])
    }
}
