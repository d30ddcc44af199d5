//! What the stepper's last table shows, and how it is scrolled.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use ratatui::text::Span;

use crate::kit::table::Table;
use inspect::effect::Area;

/// One of the things that it can show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shown {
    /// An operand of the matrix instruction at hand.
    Matrix(&'static str),
    Memory(Area),
}

/// Which shows, and which part of it.
#[derive(Default)]
pub struct State {
    pub table: Table,
    /// The first, if absent.
    pub chosen: Option<Shown>,
    /// A byte to scroll to, once the width of a row is known.
    pub wanted: Cell<Option<u64>>,
    /// The column to keep in sight, and the first on show.
    pub column: Cell<usize>,
    left: Cell<usize>,
    /// As last drawn.
    pub row_bytes: Cell<u64>,
    /// The rows as last drawn. Global memory goes back and forth while a move is under way.
    pub drawn: RefCell<Vec<(usize, Vec<Span<'static>>)>>,
}

impl State {
    /// Scrolls sideways to the column to keep in sight, and says which of `count` show.
    pub fn columns_that_fit(
        &self,
        count: usize,
        room: usize,
        width: impl Fn(usize) -> usize,
    ) -> Range<usize> {
        self.column.update(|column| column.min(count.saturating_sub(1)));
        let column = self.column.get();
        let from = |first: usize| {
            let mut left = room;
            let fits =
                |&it: &usize| left.checked_sub(width(it) + 2).map(|rest| left = rest).is_some();
            first..first + (first..count).take_while(fits).count()
        };
        let mut choices = (self.left.get().min(column)..=column).map(from);
        let shown = choices.find(|it| it.contains(&column)).unwrap_or(column..column + 1);
        self.left.set(shown.start);
        shown
    }

    /// Scrolls a few columns sideways.
    pub fn shift(&self, is_right: bool) {
        let left = if is_right { self.left.get() + 4 } else { self.left.get().saturating_sub(4) };
        self.left.set(left);
        self.column.set(left);
    }
}
