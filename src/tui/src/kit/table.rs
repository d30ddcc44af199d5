//! A scrolling table with a selected row. Only the rows on screen are ever asked for.

use std::cell::Cell;
use std::ops::Range;

use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use super::canvas::Canvas;
use editor::Motion;

/// A column's heading and alignment.
#[derive(Clone, Copy)]
pub enum Column<'a> {
    Left(&'a str),
    Right(&'a str),
}

/// Which row of a table is selected, and which are on screen.
///
/// Only drawing knows how much room there is. So it scrolls, and keeps the selection among the rows.
#[derive(Clone, Debug, Default)]
pub struct Table {
    selected: Cell<usize>,
    top: Cell<usize>,
    /// The rows and their place when last drawn.
    count: Cell<usize>,
    area: Cell<Rect>,
}

impl Table {
    /// The selected row.
    pub fn selected(&self) -> usize {
        self.selected.get()
    }

    /// Says how many rows there are, for a table that may be used before it is next drawn.
    pub fn set_count(&mut self, count: usize) {
        self.fit_to(count);
    }

    fn fit_to(&self, count: usize) {
        self.count.set(count);
        self.selected.set(self.selected().min(count.saturating_sub(1)));
    }

    /// Moves the selection.
    pub fn move_by(&mut self, motion: Motion) {
        let page_rows = self.area.get().height.into();
        self.select(motion.in_list(self.selected(), self.count.get(), page_rows));
    }

    /// Selects a row. The table scrolls no further than it must.
    pub fn select(&self, row: usize) {
        self.selected.set(row);
    }

    /// Selects a row. One that is far from those on screen comes near the top, to show what follows.
    pub fn jump_to(&mut self, row: usize) {
        let height = usize::from(self.area.get().height);
        let top = self.top.get();
        if row + 1 < top || row > top + height {
            self.top.set(row.saturating_sub(height / 4));
        }
        self.select(row);
    }

    /// Selects the row at a place on the screen. Returns whether there is one.
    pub fn click(&mut self, at: Position) -> bool {
        let area = self.area.get();
        let row = self.top.get() + usize::from(at.y.saturating_sub(area.y));
        let hit = area.contains(at) && row < self.count.get();
        if hit {
            self.select(row);
        }
        hit
    }

    /// Scrolls so that the selection shows among `count` rows in `area`, and says which rows show.
    pub fn window(&self, count: usize, area: Rect) -> Range<usize> {
        let height = usize::from(area.height);
        self.fit_to(count);
        self.area.set(area);
        let selected = self.selected();
        let top = self.top.get().clamp((selected + 1).saturating_sub(height.max(1)), selected);
        let top = top.min(count.saturating_sub(height));
        self.top.set(top);
        top..count.min(top + height)
    }

    /// Draws `count` rows, whose cells come from `row`, under any headings that are not empty.
    pub fn draw(
        &self,
        canvas: &mut Canvas,
        columns: &[Column],
        count: usize,
        row: impl FnMut(usize) -> Vec<Span<'static>>,
    ) {
        let heading = |&(Column::Left(text) | Column::Right(text)): &Column| {
            canvas.theme.span("ui.muted", text)
        };
        let headings: Vec<Span> = columns.iter().map(heading).collect();
        let has_headings = headings.iter().any(|heading| heading.width() > 0);
        let headings_area = canvas.take_top(usize::from(has_headings && canvas.height() > 1)).area;
        let window = self.window(count, canvas.area);
        let rows: Vec<Vec<Span>> = window.clone().map(row).collect();
        let widest = |index| {
            rows.iter().chain([&headings]).filter_map(|r| r.get(index)).map(Span::width).max()
        };
        let widths: Vec<usize> =
            (0..columns.len()).map(|index| widest(index).unwrap_or(0)).collect();

        canvas.part(headings_area).push(aligned(headings, columns, &widths));
        for (index, cells) in window.zip(rows) {
            let area = canvas.take_top(1).area;
            canvas.part(area).push(aligned(cells, columns, &widths));
            if index == self.selected() && canvas.focused {
                canvas.part(area).highlight("ui.selection");
            }
        }
    }
}

fn aligned(cells: Vec<Span<'static>>, columns: &[Column], widths: &[usize]) -> Line<'static> {
    let mut line = Line::default();
    let mut owed = 0;
    for ((cell, column), &width) in cells.into_iter().zip(columns).zip(widths) {
        let slack = width - cell.width();
        let (before, after) =
            if matches!(column, Column::Right(_)) { (slack, 0) } else { (0, slack) };
        // Padding is paid only before text, so that blanks never make a row look cut off.
        if cell.width() > 0 {
            line.extend([Span::raw(" ".repeat(owed + before)), cell]);
            owed = after + 2;
        } else if width > 0 {
            owed += width + 2;
        }
    }
    line
}
