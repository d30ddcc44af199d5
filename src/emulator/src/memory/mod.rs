//! The three memories (global, LDS and scratch), and the one way that instructions reach them.
//!
//! Memory is sequentially consistent and has no caches: an access is complete when its instruction
//! is. What is still in flight on hardware is for an observer to work out.

mod access;
mod atomic;
mod backing;
mod bus;
mod cells;
mod dense;
mod journal;
mod marks;
mod moves;
mod region;
mod region_cells;
mod regular;
mod space;

pub use crate::state::AccessKind;
pub use access::{Access, AccessObserver, Regular, Space};
pub use atomic::{Denormals, Update};
pub use backing::{Backing, Mapping};
pub use bus::{Bus, Direction, Motion, Offsets, Poll, Target, Window};
pub use cells::{Lds, SCRATCH_BASE, scratch_offset_of_wave};
pub use journal::Journal;
pub use region::{MapError, NewRegion, Region, RegionKind};
pub use regular::{Attempt, attempt, try_plain};
pub use space::Memory;
