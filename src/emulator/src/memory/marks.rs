//! A bit for each byte of a region, which any thread may set.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use dispatch::Zeroed;

/// For each line of 64 bytes. Most stores fill whole ones, and then need only an eighth of the room.
pub struct Marks {
    is_whole: Zeroed<AtomicBool>,
    parts: Zeroed<AtomicU64>,
    has_parts: AtomicBool,
}

impl Marks {
    /// Gives nothing if the system will not give the addresses.
    pub fn new(bytes: u64) -> Option<Self> {
        let lines = bytes.div_ceil(64) as usize;
        Some(Self {
            is_whole: Zeroed::new(lines)?,
            parts: Zeroed::new(lines)?,
            has_parts: false.into(),
        })
    }

    /// Those of a line, if there is such a line.
    #[inline(always)]
    pub fn get(&self, line: usize) -> Option<u64> {
        match self.is_whole.get(line)?.load(Relaxed) {
            true => Some(u64::MAX),
            false => Some(self.parts[line].load(Relaxed)),
        }
    }

    /// Replaces those of a line, while no other thread is using it.
    pub fn set(&self, line: usize, marks: u64) {
        self.is_whole[line].store(false, Relaxed);
        self.parts[line].store(marks, Relaxed);
    }

    /// Marks all of some lines.
    #[inline(always)]
    pub fn fill(&self, lines: Range<usize>) {
        self.is_whole[lines].iter().for_each(|it| it.store(true, Relaxed));
    }

    /// Adds some to a line. `is_resident` says whether all the region is in memory.
    #[inline(always)]
    pub fn add(&self, line: usize, marks: u64, is_resident: impl FnOnce() -> bool) {
        let Some(parts) = self.parts.get(line) else { return };
        if marks == u64::MAX {
            return self.fill(line..line + 1);
        }
        // A page that is read before it is written faults twice, and the second time it interrupts
        // every other thread. Those of a region that is all in memory can be made at once.
        if !self.has_parts.load(Relaxed) && !self.has_parts.swap(true, Relaxed) && is_resident() {
            self.parts.make_resident();
        }
        // Looking first has often spared this locked instruction.
        if marks & !parts.load(Relaxed) != 0 {
            parts.fetch_or(marks, Relaxed);
        }
    }
}
