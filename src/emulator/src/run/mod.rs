//! A launch: its state at entry, its workgroups, the threads that run them, and its faults.

mod approximation;
mod context;
mod entry;
mod execute;
mod faults;
mod grid;
mod observer;
mod words;
mod workgroup;

pub use approximation::APPROXIMATE;
pub use context::Context;
pub use faults::{BAD_INSTRUCTION_FETCH, FAULTS};
pub use grid::run_grid;
pub use observer::{Barrier, GridObserver, Observer};
pub use words::{describe_lanes, describe_set};
pub use workgroup::Workgroup;
