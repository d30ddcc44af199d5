//! The targets, their instructions, and what each instruction reads, writes and counts against.
//!
//! LLVM decodes; this module gives its text a meaning. It holds no machine state.
//! One table, split by family, maps a mnemonic to an [`Op`], and analysis, execution and help all
//! start from that. Names that changed between generations map to the same `Op`.

mod cache;
mod class;
mod control;
mod counter;
mod effects;
mod encoding;
mod feature;
mod halves;
mod help;
mod high_bits;
mod in_flight;
mod instruction;
mod layout;
mod matrix;
mod memory;
mod names;
pub mod opcodes;
mod operand;
mod pc;
mod register;
mod scalar;
mod set_register;
mod target;
mod types;
mod vector;

pub use cache::{CacheControl, Scope};
pub use class::Class;
pub use control::{BarrierAction, Branch, ControlOp};
pub use counter::{Counter, Order};
pub use encoding::{Encoding, Field, LONGEST_WORDS, Words};
pub use feature::{Feature, Summation};
pub use halves::Halves;
pub use high_bits::HighBits;
pub use in_flight::{Age, CounterEffect, InFlight, Issued};
pub use instruction::{Form, Instruction, Op, Unit};
pub use layout::{Layout, Place, Side};
pub use matrix::MatrixOp;
pub use memory::{Action, Atomic, Copier, Data, MemoryOp, MemoryOperands, Space};
pub use operand::{Half, Modifiers, Operand, Source, Value};
pub use pc::AddressStep;
pub use register::{File, Register};
pub use scalar::{Logic, ScalarFunction, ScalarOp};
pub use target::{Generation, Matrix, Processor, Target, TargetError};
pub use types::{Condition, Type};
pub use vector::{Extreme, Repack, Shuffle, Transcendental, VectorFunction, VectorOp};
