//! The targets, their instructions, and what each instruction reads, writes and counts against.
//!
//! LLVM decodes; this module gives its text a meaning. It holds no encodings and no machine state.

mod target;

pub use target::{Generation, Matrix, Processor, Target, TargetError};
