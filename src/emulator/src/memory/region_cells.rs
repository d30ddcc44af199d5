//! Loads, stores and atomics in a region, which other threads may be using.

use std::sync::PoisonError;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::cells::Cells;
use super::region::{Region, Storage};
use crate::state::UNDEFINED;

/// A region for the length of one access. Marks for neighbouring bytes are gathered and set
/// together, because each setting is a locked instruction.
pub(super) struct RegionCells<'a> {
    region: &'a Region,
    words: &'a [AtomicU32],
    marks_at: usize,
    marks: u64,
}

impl<'a> RegionCells<'a> {
    #[inline(always)]
    pub fn new(region: &'a Region) -> Self {
        Self { region, words: region.dwords(), marks_at: 0, marks: 0 }
    }

    #[inline(always)]
    fn mark(&mut self, index: usize, mask: u32) {
        if index / 16 != self.marks_at {
            self.flush_marks();
            self.marks_at = index / 16;
        }
        // Take bit n of byte n, and let the product add all four into its top byte.
        let one_bit_a_byte = (mask & 0x0804_0201).wrapping_mul(0x0101_0101) >> 24;
        self.marks |= u64::from(one_bit_a_byte) << (index % 16 * 4);
    }

    fn flush_marks(&mut self) {
        self.region.mark(self.marks_at, std::mem::take(&mut self.marks));
    }

    fn update_wide(&mut self, lane: usize, index: usize, f: impl Fn(u64) -> u64) -> u64 {
        // An atomic that leaves the value as it was has still written it.
        let end = index.saturating_add(2).min(self.words.len());
        (index..end).for_each(|at| self.mark(at, u32::MAX));
        let region = self.region;
        match &region.storage {
            Storage::Own { wide_atomics, .. } => {
                let _held = wide_atomics.lock().unwrap_or_else(PoisonError::into_inner);
                self.update_alone(lane, index, true, f)
            }
            // The host knows nothing of our locks, so this has to be one of its own atomics.
            Storage::Shared(mapping) if end.checked_sub(index) == Some(2) => {
                mapping.qwords()[index / 2].update(SeqCst, SeqCst, f)
            }
            Storage::Shared(_) => self.update_alone(lane, index, true, f),
        }
    }
}

impl Region {
    /// Changes eight aligned bytes as the host would, while kernels run, and gives what they held.
    pub fn update_qword(&self, offset: u64, change: impl Fn(u64) -> u64) -> u64 {
        let index = offset as usize / 4;
        self.incomplete().inspect(|pages| pages.touch(offset..offset + 8));
        let mut cells = RegionCells::new(self);
        let old = cells.update_wide(0, index, change);
        cells.finish();
        old
    }
}

impl Cells for RegionCells<'_> {
    #[inline(always)]
    fn read(&self, _: usize, index: usize) -> u32 {
        self.words.get(index).map_or(UNDEFINED, |word| word.load(Relaxed))
    }

    #[inline(always)]
    fn write(&mut self, _: usize, index: usize, value: u32, mask: u32) {
        let Some(word) = self.words.get(index) else { return };
        if mask == u32::MAX {
            word.store(value, Relaxed);
        } else {
            // Another workgroup may be writing the word's other bytes.
            word.update(Relaxed, Relaxed, |old| old & !mask | value & mask);
        }
        self.mark(index, mask);
    }

    fn update(&mut self, lane: usize, index: usize, wide: bool, f: impl Fn(u64) -> u64) -> u64 {
        if wide {
            return self.update_wide(lane, index, f);
        }
        let Some(word) = self.words.get(index) else { return UNDEFINED.into() };
        self.mark(index, u32::MAX);
        word.update(SeqCst, SeqCst, |old| f(old.into()) as u32).into()
    }

    fn finish(mut self) {
        if self.marks != 0 {
            self.flush_marks();
        }
    }
}
