//! From a launch file to a dispatch, and from what the device returns to a verdict.
//!
//! Nothing here runs a kernel or a command. The same launch file gives the same bytes on every
//! machine and in every release.

mod argument;
mod cache;
mod causes;
mod compare;
mod context;
mod data;
mod evidence;
mod expectation;
mod expression;
mod file;
mod fill;
mod formula;
mod geometry;
mod guess;
mod integer_arithmetic;
mod keys;
mod lazy;
mod location;
mod matching;
mod mistake;
mod pointers;
mod prepare;
mod scalars;
mod schema;
mod sequence;
mod signature;
mod step;
#[cfg(test)]
mod tests;
mod tolerance;
mod triton;
mod types;
mod variables;
mod verify;
mod watchdog;

use diagnostic::Code;

pub use cache::Cache;
pub use compare::{Cell, Contents};
pub use context::{Context, StepKernel};
pub use data::{as_npy, dump, dump_path, file_name, reads_as_raw};
pub use dispatch::{Buffer, ByteSet, Data, Dispatch, Element, End, Number, Outcome};
pub use expectation::Basis;
pub use expression::{FUNCTIONS, literal, random_bits};
pub use file::{Launch, LaunchFile, Overrides};
pub use guess::{guess, guessed_text, quoted};
pub use keys::Keys;
pub use location::{misnamed_beside, path_beside, paths_beside};
pub use mistake::BAD_LAUNCH_FILE;
pub use prepare::{Prepared, Work, prepare};
pub use schema::schema;
pub use sequence::run_steps;
pub use signature::{Parameter, parameters};
pub use step::Step;
pub use tolerance::{Deviation, Tolerance, distance};
pub use triton::TritonDump;
pub use types::{OTHER_TYPE_NAMES, Type};
pub use verify::{CANNOT_SAMPLE, Checked, MISMATCH, Sample, Verdict, verify};
pub use watchdog::Watchdog;

/// Every kind of finding that this module raises.
pub const CODES: &[Code] = &[
    BAD_LAUNCH_FILE,
    integer_arithmetic::INTEGER_ARITHMETIC,
    matching::ARGUMENT_MISMATCH,
    geometry::LAUNCH_SHAPE,
    verify::MISMATCH,
    CANNOT_SAMPLE,
    evidence::UNWRITTEN_OUTPUT,
    evidence::WEAK_CHECK,
    fill::CONVERTED_DATA,
];
