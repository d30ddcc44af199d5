//! The ways to move, shared by the editor, lists and tables.

/// A move of the cursor or of the selected row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Up,
    Down,
    Left,
    Right,
    WordLeft,
    WordRight,
    Home,
    End,
    PageUp,
    PageDown,
    First,
    Last,
}

impl Motion {
    /// How many rows down a vertical move goes, when a page has `page_rows`.
    pub fn rows(self, page_rows: usize) -> Option<isize> {
        let page = page_rows.max(1).cast_signed();
        match self {
            Self::Up => Some(-1),
            Self::Down => Some(1),
            Self::PageUp => Some(-page),
            Self::PageDown => Some(page),
            _ => None,
        }
    }

    /// Where the move leads from `index` in a list of `count` rows.
    pub fn in_list(self, index: usize, count: usize, page_rows: usize) -> usize {
        let moved = match self {
            Self::Home | Self::First => 0,
            Self::End | Self::Last => count,
            _ => index.saturating_add_signed(self.rows(page_rows).unwrap_or(0)),
        };
        moved.min(count.saturating_sub(1))
    }
}
