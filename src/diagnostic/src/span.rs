//! Places in the user's files.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A line of a file, and perhaps a column of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Span {
    /// The path as the user would write it: as given, or joined to the file that named it.
    pub file: Arc<Path>,
    /// Counted from 1. Line 0 stands for the file as a whole.
    pub line: u32,
    /// In characters, counted from 1.
    pub column: Option<u32>,
}

impl Span {
    /// A whole line.
    pub fn line(file: impl Into<Arc<Path>>, line: u32) -> Self {
        Self { file: file.into(), line, column: None }
    }

    /// A whole file.
    pub fn file(file: impl Into<Arc<Path>>) -> Self {
        Self::line(file, 0)
    }

    /// Narrows a line to a column.
    pub fn with_column(self, column: u32) -> Self {
        Self { column: Some(column), ..self }
    }

    /// What it means of the text of its line: the word at the column, or else the line less its comment.
    pub fn bytes_in(&self, line: &str) -> Range<usize> {
        let at_column =
            self.column.and_then(|column| line.char_indices().nth(column.checked_sub(1)? as usize));
        if let Some((start, first)) = at_column {
            let in_word = |c: char| c.is_alphanumeric() || "_.$".contains(c);
            let length = line[start..].find(|c| !in_word(c)).unwrap_or(line.len() - start);
            return start..start + length.max(first.len_utf8());
        }
        let start = line.len() - line.trim_start().len();
        let comment = ["//", ";"].into_iter().filter_map(|mark| line.find(mark)).min();
        let code = &line[..comment.filter(|&at| at > start).unwrap_or(line.len())];
        start..code.trim_end().len().max(start)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        if self.line > 0 {
            write!(f, ":{}", self.line)?;
        }
        self.column.map_or(Ok(()), |column| write!(f, ":{column}"))
    }
}

#[test]
fn it_means_the_word_or_the_statement() {
    let meant = |line: &'static str, column| {
        &line[Span { column, ..Span::file(Path::new("")) }.bytes_in(line)]
    };
    let line = "  v_mov_b32 é5, vv5  // why";
    assert_eq!(meant(line, Some(17)), "vv5");
    assert_eq!(meant(line, None), "v_mov_b32 é5, vv5");
    assert_eq!(meant(line, Some(999)), "v_mov_b32 é5, vv5");
    assert_eq!(meant("", Some(0)), "");
}
