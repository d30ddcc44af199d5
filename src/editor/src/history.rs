//! Undo and redo. A step holds only the text that it changed, and old steps make way for new.

use std::collections::VecDeque;

const MAX_STEPS: usize = 10_000;
const MAX_BYTES: usize = 32 << 20;

/// One replacement of text.
#[derive(Clone, Debug)]
pub struct Change {
    /// A byte offset, as is `cursor_before`.
    pub at: usize,
    pub removed: String,
    pub inserted: String,
    pub cursor_before: usize,
}

/// The changes made, and those undone since.
#[derive(Default)]
pub struct History {
    done: VecDeque<Change>,
    undone: Vec<Change>,
    bytes: usize,
    /// Whether the last step is typing that the next key may extend.
    open: bool,
}

impl History {
    /// Notes a change. Typed ones that touch are undone together, a word at a time.
    pub fn record(&mut self, change: Change, typed: bool) {
        self.bytes += change.bytes();
        self.bytes -= self.undone.drain(..).map(|undone| undone.bytes()).sum::<usize>();
        let joins = self.open && typed;
        if !(joins && self.done.back_mut().is_some_and(|last| last.absorb(&change))) {
            self.done.push_back(change);
        }
        self.open = typed;
        while self.done.len() > MAX_STEPS || (self.bytes > MAX_BYTES && self.done.len() > 1) {
            self.bytes -= self.done.pop_front().map_or(0, |oldest| oldest.bytes());
        }
    }

    /// Ends the current step.
    pub fn close_step(&mut self) {
        self.open = false;
    }

    /// The change to take back.
    pub fn undo(&mut self) -> Option<Change> {
        self.close_step();
        self.done.pop_back().inspect(|change| self.undone.push(change.clone()))
    }

    /// The change to make again.
    pub fn redo(&mut self) -> Option<Change> {
        self.undone.pop().inspect(|change| self.done.push_back(change.clone()))
    }
}

impl Change {
    fn bytes(&self) -> usize {
        self.removed.len() + self.inserted.len()
    }

    fn absorb(&mut self, next: &Change) -> bool {
        let erases = self.inserted.is_empty() && next.inserted.is_empty();
        let starts_word = self.inserted.ends_with(' ') && !next.inserted.starts_with(' ');
        if next.removed.is_empty() && next.at == self.at + self.inserted.len() && !starts_word {
            self.inserted.push_str(&next.inserted);
        } else if erases && next.at + next.removed.len() == self.at {
            self.removed.insert_str(0, &next.removed);
            self.at = next.at;
        } else if erases && next.at == self.at {
            self.removed.push_str(&next.removed);
        } else {
            return false;
        }
        true
    }
}
