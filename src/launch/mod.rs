//! From a launch file to a dispatch, and from what the device returns to a verdict.
//!
//! Nothing here runs a kernel or a command.

mod dispatch;
mod element;
mod minifloat;

pub use dispatch::{Buffer, Dispatch, End, Outcome, Written};
pub use element::{Element, Number};
pub use minifloat::{Minifloat, Overflow};
