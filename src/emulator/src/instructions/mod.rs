//! What each instruction means. An access to memory is decoded into a closure, and straight
//! arithmetic is compiled into a [`Block`] when a wave first reaches it. Nothing here knows of other waves, or of a launch.

mod approximation;
mod arithmetic;
mod block;
mod builder;
mod code;
mod control;
mod divergence;
mod hardware_register;
mod indexing;
mod matrix;
mod operation;
mod overlap;
mod scalar;
mod sums;
mod transfer;
mod used_rows;
pub(crate) mod vector;

pub use arithmetic::arithmetic;
pub use block::Block;
pub use control::is_skipped;
pub use operation::Compute;
pub use transfer::{Descriptor, Flaw, Placement, Transpose};

pub(crate) use block::Setting;
pub(crate) use code::Code;
pub(crate) use control::is_taken;
pub(crate) use indexing::is_indexed;
pub(crate) use operation::{Control, Operation};
pub(crate) use transfer::scratch_descriptor;
