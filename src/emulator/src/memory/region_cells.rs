//! Loads, stores and atomics in a region, which other threads may be using.

use std::sync::PoisonError;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::Region;
use super::cells::Cells;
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
        Self { region, words: &region.words, marks_at: 0, marks: 0 }
    }

    #[inline(always)]
    fn mark(&mut self, index: usize, mask: u32) {
        if index / 16 != self.marks_at {
            self.flush_marks();
            self.marks_at = index / 16;
        }
        let one_bit_a_byte = (mask & 0x0804_0201).wrapping_mul(0x0101_0101) >> 24;
        self.marks |= u64::from(one_bit_a_byte) << (index % 16 * 4);
    }

    fn flush_marks(&mut self) {
        let marks = std::mem::take(&mut self.marks);
        if let Some(bits) = self.region.written.get(self.marks_at)
            && marks & !bits.load(Relaxed) != 0
        {
            bits.fetch_or(marks, Relaxed);
        }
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
            let region = self.region;
            let _held = region.wide_atomics.lock().unwrap_or_else(PoisonError::into_inner);
            // An atomic that leaves the value as it was has still written it.
            let end = index.saturating_add(2).min(self.words.len());
            (index..end).for_each(|at| self.mark(at, u32::MAX));
            return self.update_alone(lane, index, wide, f);
        }
        let Some(word) = self.words.get(index) else { return UNDEFINED.into() };
        self.mark(index, u32::MAX);
        word.update(Relaxed, Relaxed, |old| f(old.into()) as u32).into()
    }

    fn finish(mut self) {
        if self.marks != 0 {
            self.flush_marks();
        }
    }
}
