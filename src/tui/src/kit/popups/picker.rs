//! A list to choose from, narrowed by typing.

use std::cmp::Reverse;

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};

use super::field::Field;
use super::{Hints, Input, Popup, Reply};
use crate::kit::canvas::Canvas;
use crate::kit::table::{Column, Table};
use editor::Motion;

const MAX_WIDTH: usize = 96;
const MAX_ROWS: usize = 18;

/// A popup that hands the chosen value to a function.
pub struct Picker<S, T> {
    title: String,
    choices: Vec<Choice<T>>,
    /// The indices of the choices that match the filter, best first.
    shown: Vec<usize>,
    filter: Field,
    table: Table,
    pick: fn(&mut S, T),
    /// What a typed number does, where it is not a filter, and the words for that.
    on_number: Option<(OnNumber<S>, &'static str)>,
}

type OnNumber<S> = fn(&mut S, usize);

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

    /// How well this matches, if at all.
    fn rank(&self, filter: &mut Filter) -> Option<Rank> {
        let label = folded(&self.label);
        let has_words = |text: &str| filter.text.split_whitespace().all(|it| text.contains(it));
        let found = match () {
            () if label == filter.text || self.aliases.contains(&&*filter.text) => Found::Whole,
            () if has_words(&label) => Found::InLabel,
            () if has_words(&format!("{label} {}", folded(&self.detail))) => Found::InDetail,
            () => Found::Scattered,
        };
        // Scattered letters are looked for in the label alone, since most sentences have them all.
        let score = filter.score(&label);
        (found != Found::Scattered || score.is_some()).then_some((found, Reverse(score)))
    }
}

/// The best sorts first.
type Rank = (Found, Reverse<Option<u32>>);

/// Where a choice has the typed words.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Found {
    Whole,
    InLabel,
    InDetail,
    Scattered,
}

/// What has been typed, ready to score labels.
struct Filter {
    text: String,
    pattern: Pattern,
    matcher: Matcher,
}

impl Filter {
    fn new(typed: &str) -> Self {
        let text = folded(typed);
        let pattern =
            Pattern::new(&text, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
        let mut matcher = Matcher::default();
        matcher.config.prefer_prefix = true;
        Self { text, pattern, matcher }
    }

    fn score(&mut self, label: &str) -> Option<u32> {
        self.pattern.score(Utf32Str::new(label, &mut Vec::new()), &mut self.matcher)
    }
}

/// Neither case nor the choice of a hyphen or a blank matters.
fn folded(text: &str) -> String {
    text.to_lowercase().replace('-', " ")
}

impl<S, T> Picker<S, T> {
    /// Offers `choices` in the order given.
    pub fn new(
        title: impl Into<String>,
        choices: impl IntoIterator<Item = Choice<T>>,
        pick: fn(&mut S, T),
    ) -> Self {
        let choices: Vec<_> = choices.into_iter().collect();
        let shown = (0..choices.len()).collect();
        let filter = Field::new("");
        let mut table = Table::default();
        table.set_count(choices.len());
        Self { title: title.into(), choices, shown, filter, table, pick, on_number: None }
    }

    /// Takes a number for an order of its own, such as "go to line".
    pub fn with_numbers(self, words: &'static str, act: OnNumber<S>) -> Self {
        Self { on_number: Some((act, words)), ..self }
    }

    fn number(&self) -> Option<((OnNumber<S>, &'static str), usize)> {
        self.on_number.zip(self.filter.text().trim().parse().ok())
    }

    /// Starts on the choice with this label.
    pub fn starting_at(self, label: &str) -> Self {
        let index = self.choices.iter().position(|c| c.label == label).unwrap_or(0);
        self.table.select(index);
        self
    }

    fn narrow(&mut self) {
        let mut filter = Filter::new(&self.filter.text());
        let ranks = self.choices.iter().map(|choice| choice.rank(&mut filter));
        let mut ranked: Vec<(Rank, usize)> =
            ranks.enumerate().filter_map(|(index, rank)| Some((rank?, index))).collect();
        ranked.sort_unstable();
        self.shown = ranked.into_iter().map(|(_, index)| index).collect();
        self.table = Table::default();
        self.table.set_count(self.shown.len());
    }

    fn accept(&mut self, state: &mut S) -> Reply {
        if let Some(((act, _), number)) = self.number() {
            act(state, number);
            return Reply::Close;
        }
        let Some(&index) = self.shown.get(self.table.selected()) else { return Reply::Keep };
        (self.pick)(state, self.choices.swap_remove(index).value);
        Reply::Close
    }
}

impl<S, T> Popup<S> for Picker<S, T> {
    fn draw(&self, canvas: &mut Canvas) {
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

    fn input(&mut self, state: &mut S, input: Input) -> Reply {
        match input {
            Input::Accept => return self.accept(state),
            Input::Click(at) if self.table.click(at) => return self.accept(state),
            Input::Move(motion) if !matches!(motion, Motion::Left | Motion::Right) => {
                self.table.move_by(motion);
            }
            _ if self.filter.input(&input) => self.narrow(),
            _ => {}
        }
        Reply::Keep
    }

    fn hints(&self) -> Hints {
        &[("enter", "choose"), ("↑↓", "move"), ("type", "to filter"), ("esc", "close")]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_comes_before_a_description_and_that_before_scattered_letters() {
        let choices = [
            ("toggle-item", "x"),
            ("bench", "Time the launches"),
            ("run-time", ""),
            ("timer", ""),
            ("quit", "the last item"),
            ("time", ""),
        ];
        let mut picker =
            Picker::new("", choices.map(|it| Choice::new(it.0, it.1, ())), |(), ()| {});
        picker.input(&mut (), Input::Text("Tim".into()));
        assert_eq!(picker.shown, [3, 5, 2, 1, 0]);
        picker.input(&mut (), Input::Text("e".into()));
        assert_eq!(picker.shown, [5, 3, 2, 1]);
    }
}
