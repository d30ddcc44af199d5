//! A launch: its state at entry, its workgroups, the threads that run them, and its faults.

mod approximation;
mod barriers;
mod context;
mod dispatch;
mod entry;
mod execute;
mod faults;
mod grid;
mod module;
mod observer;
mod overwritten;
mod packet;
mod printf;
mod services;
mod turns;
mod words;
mod workgroup;

pub use approximation::APPROXIMATE;
pub use barriers::Round;
pub use context::{Context, Host};
pub use faults::{BAD_INSTRUCTION_FETCH, FAULTS, WILD_ADDRESS};
pub use grid::{GridRun, run_grid};
pub use module::Module;
pub use observer::{Barrier, GridObserver, Observer};
pub use packet::{Packet, Refusal};
pub use words::{describe_lanes, describe_set};
pub use workgroup::Workgroup;
