//! Questions that a view asks of a report, answered as plain values.
//!
//! Nothing here keeps state or knows a screen. Lines are [`Span`](diagnostic::Span)s of the text
//! that was built, and instructions are indices into [`Program::code`](code_object::Program::code).

pub mod arguments;
pub mod diff;
pub mod history;
pub mod instruction;
pub mod lines;
pub mod names;
pub mod pressure;
pub mod profile;
pub mod timing;
pub mod trace;
