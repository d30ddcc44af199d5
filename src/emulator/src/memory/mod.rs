//! The three memories (global, LDS and scratch), and the one way that instructions reach them.
//!
//! Memory is sequentially consistent and has no caches: an access is complete when its instruction
//! is. What is still in flight on hardware is for an observer to work out.

mod access;
mod atomic;
mod bus;
mod cells;
mod global;
mod journal;
mod region_cells;
mod regular;
mod strided;

pub use crate::state::AccessKind;
pub use access::{Access, RowLoad, Space};
pub use atomic::{Denormals, Update};
pub use bus::{AccessObserver, Bus, Direction, Motion, Poll, Target, Window};
pub use cells::{Lds, SCRATCH_BASE, scratch_offset_of_wave};
pub use global::{Memory, Region, RegionKind};
pub use journal::Journal;
pub use regular::{Indices, Pattern};
pub use strided::{Strided, counts_up};
