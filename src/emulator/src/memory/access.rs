//! An access, as an observer is shown it.

use std::ops::Range;

use super::Region;
use crate::state::{AccessKind, MAX_LANES};
use isa::Register;

/// One access by one wave, as an observer sees it just before it takes effect.
///
/// An instruction makes several when its lanes reach different buffers or spaces, when it has two
/// addresses, when it passes data on to LDS, or when a buffer's range check cuts through it. Lanes
/// that a range check drops make none.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub space: Space<'a>,
    pub kind: AccessKind,
    /// The lanes that take part, never none. A scalar instruction has lane 0 alone.
    pub lanes: u64,
    /// By lane: a virtual address, an LDS address, or an offset in the lane's own scratch. Only the
    /// entries of `lanes` mean anything.
    pub addresses: &'a [u64],
    /// For each lane.
    pub bytes: u32,
    /// The registers that give or take these bytes, a dword each in order. There are none when the
    /// bytes are converted, shuffled between lanes, or on their way to LDS.
    pub register: Option<Register>,
    /// For a store, the first of the vector rows that hold the bytes as they will lie in memory.
    pub row: u16,
}

/// Which memory an access reaches.
#[derive(Clone, Copy)]
pub enum Space<'a> {
    /// The addresses lie in this region or just outside it.
    Global(&'a Region),
    Lds,
    Scratch,
}

impl Access<'_> {
    /// How far a lane's first byte is from the start of its region, LDS or scratch.
    #[inline(always)]
    pub fn offset(&self, lane: usize) -> i64 {
        self.addresses[lane].wrapping_sub(self.base()) as i64
    }

    /// The address from which offsets count.
    #[inline(always)]
    pub fn base(&self) -> u64 {
        match self.space {
            Space::Global(region) => region.base,
            Space::Lds | Space::Scratch => 0,
        }
    }
}

pub(super) const ROW_LANES: usize = 16;
pub(super) const MAX_ROWS: usize = MAX_LANES / ROW_LANES;

/// The places of a load in which each row of 16 lanes reads one place or consecutive ones, in a
/// form that an observer can keep.
#[derive(Clone, Copy)]
pub struct RowLoad {
    pub(super) firsts: [u32; MAX_ROWS],
    /// The size of the wave.
    pub lanes: u8,
    /// For each lane.
    pub dwords: u8,
    /// In dwords, from one lane to the next.
    pub(super) stride: u8,
}

impl RowLoad {
    /// The index of a lane's first dword.
    #[inline(always)]
    pub fn index(&self, lane: usize) -> u32 {
        self.firsts[lane / ROW_LANES] + (lane % ROW_LANES) as u32 * u32::from(self.stride)
    }

    /// The indices from its lowest dword to its highest.
    #[inline(always)]
    pub fn span(&self) -> Range<u32> {
        let [a, b, c, d] = self.firsts;
        let [c, d] = if usize::from(self.lanes) == MAX_LANES { [c, d] } else { [a, b] };
        let row = 15 * u32::from(self.stride) + u32::from(self.dwords);
        a.min(b).min(c.min(d))..a.max(b).max(c.max(d)) + row
    }
}
