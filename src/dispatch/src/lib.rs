//! What a device is given to run, and what it gives back: the words that launch files, the emulator
//! and HIP have in common. Nothing here runs anything.

mod dispatch;
mod element;
mod minifloat;
mod options;

pub use dispatch::{Buffer, DIMENSIONS, Dispatch, End, Outcome, Written, label};
pub use element::{Element, Number};
pub use minifloat::{Minifloat, Overflow};
pub use options::{Entry, Options, Progress};
