//! What a device is given to run, and what it gives back: the words that launch files, the emulator
//! and HIP have in common. Nothing here runs anything.

mod byte_set;
mod data;
mod dispatch;
mod element;
mod free_memory;
mod minifloat;
mod options;
mod pages;
mod source;
mod zeroed;

pub use byte_set::{ByteSet, words_of};
pub use data::{Data, WeakData};
pub use dispatch::{Buffer, DIMENSIONS, Dispatch, End, Outcome, Pointer, StepRun, Variable, label};
pub use element::{Element, Number};
pub use free_memory::has_room_for;
pub use minifloat::{Minifloat, Overflow};
pub use options::{Entry, Options, Progress};
pub use pages::{Pages, read_dwords};
pub use source::Source;
pub use zeroed::Zeroed;
