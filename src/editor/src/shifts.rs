//! How lines have moved since the text was last built.
//!
//! A report speaks of the file on disk. This keeps its marks on their lines while the user types.

/// The lines added and removed since the last report, oldest first. Lines count from 0.
#[derive(Default)]
pub struct LineShifts {
    shifts: Vec<Shift>,
    /// How many of the shifts the file on disk has.
    saved: usize,
}

/// `removed` lines from `first` on became `added` lines.
#[derive(Clone, Copy)]
struct Shift {
    first: usize,
    removed: usize,
    added: usize,
}

impl LineShifts {
    /// Notes that `removed` lines from `first` on became `added` lines.
    pub fn record(&mut self, first: usize, removed: usize, added: usize) {
        if removed != added {
            self.shifts.push(Shift { first, removed, added });
        }
    }

    /// Notes that the text is the same as the file again.
    pub fn matches_disk(&mut self) {
        self.shifts.truncate(self.saved);
    }

    /// Notes that the file now holds the text.
    pub fn saved(&mut self) {
        self.saved = self.shifts.len();
    }

    /// Notes that the file on disk has been built.
    pub fn built(&mut self) {
        self.shifts.drain(..std::mem::take(&mut self.saved));
    }

    /// Where a line of the built text is now, unless it has been deleted.
    pub fn forward(&self, line: usize) -> Option<usize> {
        self.shifts.iter().try_fold(line, |line, shift| shift.apply(line))
    }

    /// Where a line was in the built text, unless it is new.
    pub fn back(&self, line: usize) -> Option<usize> {
        self.shifts.iter().rev().try_fold(line, |line, &Shift { first, removed, added }| {
            Shift { first, removed: added, added: removed }.apply(line)
        })
    }
}

impl Shift {
    fn apply(self, line: usize) -> Option<usize> {
        if line >= self.first + self.removed {
            Some(line - self.removed + self.added)
        } else {
            (line < self.first + self.added).then_some(line)
        }
    }
}
