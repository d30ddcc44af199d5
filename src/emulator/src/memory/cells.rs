//! Moving bytes between vector rows and a memory made of dwords, and the two memories that a
//! workgroup keeps to itself.
//!
//! Any alignment is allowed, as under ROCm, which runs kernels in the hardware's unaligned mode.

use super::Access;
use crate::state::{Lanes, UNDEFINED, Wave, lanes_of, low_bits};

/// Where the scratch of a workgroup's first wave appears to lie, for kernels that reach it through
/// a buffer descriptor or set up `FLAT_SCRATCH` themselves. Each workgroup sees its own there.
pub const SCRATCH_BASE: u64 = 0xc_1000_0000;

/// How far past [`SCRATCH_BASE`] a wave's scratch appears to lie.
pub fn scratch_offset_of_wave(wave: &Wave, scratch_bytes: u32) -> u64 {
    u64::from(wave.index) * u64::from(scratch_bytes) * wave.lanes() as u64
}

/// A memory of dwords. Reading outside it gives a fixed value, and writing there does nothing.
pub(super) trait Cells: Sized {
    fn read(&self, lane: usize, index: usize) -> u32;

    /// Replaces the bytes that `mask` covers.
    fn write(&mut self, lane: usize, index: usize, value: u32, mask: u32);

    /// Atomically replaces one dword, or two if `wide`, and gives the old value.
    fn update(&mut self, lane: usize, index: usize, wide: bool, f: impl Fn(u64) -> u64) -> u64 {
        self.update_alone(lane, index, wide, f)
    }

    /// [`Self::update`], for when no other thread is making one.
    fn update_alone(&mut self, lane: usize, at: usize, wide: bool, f: impl Fn(u64) -> u64) -> u64 {
        let next = at.wrapping_add(1);
        let high = if wide { self.read(lane, next) } else { 0 };
        let old = u64::from(self.read(lane, at)) | u64::from(high) << 32;
        let new = f(old);
        // A compare-and-swap that fails must not undo another thread's plain store.
        let mask = if new == old { 0 } else { u32::MAX };
        self.write(lane, at, new as u32, mask);
        if wide {
            self.write(lane, next, (new >> 32) as u32, mask);
        }
        old
    }

    /// Ends the access.
    fn finish(self) {}
}

/// A workgroup's local data share. Past its end, reads give zero.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lds(pub Vec<u32>);

impl Cells for &mut [u32] {
    #[inline(always)]
    fn read(&self, _: usize, index: usize) -> u32 {
        self.get(index).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn write(&mut self, _: usize, index: usize, value: u32, mask: u32) {
        if let Some(word) = self.get_mut(index) {
            *word = *word & !mask | value & mask;
        }
    }
}

/// A wave's scratch, in which each lane has `dwords` of its own.
pub(super) struct Scratch<'a> {
    pub rows: &'a mut Vec<Lanes>,
    pub dwords: usize,
}

impl Cells for Scratch<'_> {
    #[inline(always)]
    fn read(&self, lane: usize, index: usize) -> u32 {
        self.rows.get(index).map_or(UNDEFINED, |row| row.0[lane])
    }

    #[inline(always)]
    fn write(&mut self, lane: usize, index: usize, value: u32, mask: u32) {
        if (self.rows.len()..self.dwords).contains(&index) {
            self.rows.resize(index + 1, Lanes::splat(UNDEFINED));
        }
        if let Some(row) = self.rows.get_mut(index) {
            row.0[lane] = row.0[lane] & !mask | value & mask;
        }
    }
}

/// The dword that holds a byte offset, and the byte's distance into it in bits. A negative offset
/// gives an index past any memory's end.
#[inline(always)]
pub(super) fn split(offset: i64) -> (usize, u32) {
    ((offset >> 2) as usize, (offset & 3) as u32 * 8)
}

/// Fills `rows`, zero-extending a byte or a short.
#[inline(always)]
pub(super) fn load(cells: &impl Cells, access: &Access, rows: &mut [Lanes]) {
    let bits = access.bytes.min(4) * 8;
    for lane in lanes_of(access.lanes) {
        let (first, shift) = split(access.offset(lane));
        if (bits, shift) == (32, 0) {
            for (dword, row) in rows.iter_mut().enumerate() {
                row.0[lane] = cells.read(lane, first.wrapping_add(dword));
            }
            continue;
        }
        for (dword, row) in rows.iter_mut().enumerate() {
            let index = first.wrapping_add(dword);
            // An unaligned or narrow load is cut out of the one or two dwords that hold it.
            let mut pair = u64::from(cells.read(lane, index));
            if shift + bits > 32 {
                pair |= u64::from(cells.read(lane, index.wrapping_add(1))) << 32;
            }
            row.0[lane] = (pair >> shift & low_bits(bits)) as u32;
        }
    }
}

/// Stores `rows`. Where lanes overlap, the highest wins.
#[inline(always)]
pub(super) fn store(cells: &mut impl Cells, access: &Access, rows: &[Lanes]) {
    let whole = low_bits(access.bytes.min(4) * 8);
    for lane in lanes_of(access.lanes) {
        let (first, shift) = split(access.offset(lane));
        let mask = whole << shift;
        for (dword, row) in rows.iter().enumerate() {
            let index = first.wrapping_add(dword);
            let pair = u64::from(row.0[lane]) << shift;
            cells.write(lane, index, pair as u32, mask as u32);
            if mask >> 32 != 0 {
                cells.write(lane, index.wrapping_add(1), (pair >> 32) as u32, (mask >> 32) as u32);
            }
        }
    }
}
