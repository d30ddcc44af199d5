//! The open files. Each is open once, however its path is spelled.

use std::fs;
use std::path::Path;

use super::Document;

/// The document in the source pane, and those opened before it.
pub struct Documents {
    pub current: Document,
    others: Vec<Document>,
}

/// None yet. The current document has no name, and goes when the first file opens.
impl Default for Documents {
    fn default() -> Self {
        Self { current: Document::open(Path::new("")), others: Vec::new() }
    }
}

impl Documents {
    /// Makes a file the current document. Returns whether it had to be opened.
    pub fn switch_to(&mut self, path: &Path) -> bool {
        let real = fs::canonicalize(path).ok();
        let is_it = |document: &Document| {
            *document.path == *path
                || (real.is_some() && fs::canonicalize(&document.path).ok() == real)
        };
        let is_new = !self.all().any(is_it);
        if !is_it(&self.current) {
            let known = self.others.iter().position(is_it);
            let next =
                known.map_or_else(|| Document::open(path), |index| self.others.remove(index));
            let last = std::mem::replace(&mut self.current, next);
            self.others.extend((!last.path.as_os_str().is_empty()).then_some(last));
        }
        self.current.path = path.into();
        is_new
    }

    /// The open document that reports spell this way.
    pub fn find(&self, path: &Path) -> Option<&Document> {
        self.all().find(|document| *document.path == *path)
    }

    /// The current document, then the others, the most recent first.
    pub fn all(&self) -> impl Iterator<Item = &Document> {
        [&self.current].into_iter().chain(self.others.iter().rev())
    }

    /// The same, to change.
    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Document> {
        [&mut self.current].into_iter().chain(self.others.iter_mut().rev())
    }
}
