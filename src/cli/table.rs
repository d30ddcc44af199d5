//! Rows of text, aligned under headings.

use std::fmt::Write;

use clap::builder::styling::Style;
use unicode_width::UnicodeWidthStr;

use diagnostic::printable;

pub const HEADING: Style = Style::new().bold();
pub const QUIET: Style = Style::new().dimmed();

/// Text that is safe to print on one line, and its colour.
pub type Cell = (Style, String);

pub fn styled(style: Style, text: impl ToString) -> Cell {
    (style, printable(&text.to_string()).replace(['\t', '\n'], " "))
}

pub fn plain(text: impl ToString) -> Cell {
    styled(Style::new(), text)
}

/// Aligns rows under headings, which are separated by spaces. A column whose heading starts with
/// `>` goes to the right, and one with nothing in it is left out.
pub fn table(headings: &str, rows: Vec<Vec<Cell>>) -> String {
    let to_the_right: Vec<bool> = headings.split(' ').map(|it| it.starts_with('>')).collect();
    let headings = headings.split(' ').map(|it| styled(QUIET, it.trim_start_matches('>')));
    let headings: Vec<Cell> = headings.collect();
    let width_in =
        |row: &Vec<Cell>, column: usize| row.get(column).map_or(0, |cell| cell.1.width());
    let widths: Vec<usize> = (0..=headings.len())
        .map(|column| match rows.iter().map(|row| width_in(row, column)).max() {
            None | Some(0) => 0,
            Some(widest) => widest.max(width_in(&headings, column)),
        })
        .collect();
    let line = |row: &Vec<Cell>| {
        let mut text = String::new();
        // Blanks are written only before text, so that no line ends in them.
        let mut owed = 2;
        for (column, ((style, cell), &width)) in row.iter().zip(&widths).enumerate() {
            let slack = width.saturating_sub(cell.width());
            let before = if to_the_right.get(column) == Some(&true) { slack } else { 0 };
            if width > 0 && !cell.is_empty() {
                let _ = write!(text, "{}{style}{cell}{style:#}", " ".repeat(owed + before));
                owed = slack - before + 2;
            } else if width > 0 {
                owed += width + 2;
            }
        }
        text + "\n"
    };
    let headings = (!rows.is_empty()).then_some(&headings);
    headings.into_iter().chain(&rows).map(line).collect()
}
