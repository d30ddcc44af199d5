//! The machine: it runs a kernel from its descriptor, as hardware would.
//!
//! There are five layers, each using only those before it: `host`, [`state`], [`memory`],
//! [`instructions`] and `run`. A [`Context`] is a launch made ready, with every instruction decoded
//! once. A [`Workgroup`] runs or steps in it, [`run_grid`] runs them all, and an [`Observer`] watches.
//!
//! Every launch runs in a [`memory::Memory`]. [`Context::new`] builds one round named buffers, and
//! [`Context::launch`] takes one that lasts, with a dispatch packet.
//!
//! The emulator never touches a file or the terminal, and knows no observer by name. No address in
//! a kernel reaches anything but the regions that were mapped for it.

#[cfg(test)]
mod coverage;
mod host;
pub mod instructions;
pub mod memory;
mod run;
pub mod state;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;

pub use dispatch::{Entry, Options, Progress};
pub use run::*;
