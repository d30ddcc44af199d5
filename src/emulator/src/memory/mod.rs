//! The three memories (global, LDS and scratch), and the one way that instructions reach them.
//!
//! Memory is sequentially consistent and has no caches: an access is complete when its instruction
//! is. What is still in flight on hardware is for an observer to work out.

mod atomic;
mod bus;
mod cells;
mod global;
mod journal;
mod regular;
mod strided;

pub use atomic::{Denormals, Update};
pub use bus::{AccessObserver, Bus, Direction, Motion, Poll, Target, Window};
pub use cells::{Lds, SCRATCH_BASE, scratch_offset_of_wave};
pub use global::{Memory, Region, RegionKind};
pub use journal::Journal;
pub use regular::{Indices, Pattern};
pub use strided::{RowLoad, Strided, counts_up};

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

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessKind {
    Load,
    Store,
    Atomic,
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

impl AccessKind {
    /// What a message says that it does.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Load => "reads",
            Self::Store => "writes",
            Self::Atomic => "updates",
        }
    }
}
