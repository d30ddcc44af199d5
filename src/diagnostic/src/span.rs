//! Places in the user's files.

use std::fmt;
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
