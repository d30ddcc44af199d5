//! The three memories (global, LDS and scratch), and the one way that instructions reach them.
//!
//! Memory is sequentially consistent and has no caches: an access is complete when its instruction
//! is. What is still in flight on hardware is for an observer to work out.

mod access;
mod atomic;
mod backing;
mod bus;
mod cells;
mod journal;
mod region;
mod region_cells;
mod regular;
mod space;
mod strided;

pub use crate::state::AccessKind;
pub use access::{Access, RowLoad, Space};
pub use atomic::{Denormals, Update};
pub use backing::{Backing, Contents, Mapping};
pub use bus::{AccessObserver, Bus, Direction, Motion, Poll, Target, Window};
pub use cells::{Lds, SCRATCH_BASE, scratch_offset_of_wave};
pub use journal::Journal;
pub use region::{MapError, NewRegion, Region, RegionKind};
pub use regular::{Indices, Pattern};
pub use space::Memory;
pub use strided::{Strided, counts_up};
