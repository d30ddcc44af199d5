//! From a launch file to a dispatch, and from what the device returns to a verdict.
//!
//! Nothing here runs a kernel or a command. The same launch file gives the same bytes on every
//! machine and in every release.

mod argument;
mod cache;
mod compare;
mod data;
mod evidence;
mod expectation;
mod expression;
mod file;
mod fill;
mod formula;
mod geometry;
mod guess;
mod headroom;
mod keys;
mod location;
mod matching;
mod patience;
mod prepare;
#[cfg(test)]
mod tests;
mod tolerance;
mod verify;
mod whole_floats;
mod yaml;

use diagnostic::Code;

pub use argument::{OTHER_TYPE_NAMES, Type};
pub use cache::Cache;
pub use compare::Contents;
pub use data::{dump, dump_path};
pub use dispatch::{Buffer, Dispatch, Element, End, Number, Outcome, Written};
pub use expectation::Basis;
pub use expression::{FUNCTIONS, literal};
pub use file::{Launch, LaunchFile, Overrides};
pub use guess::{guess, guessed_text};
pub use keys::Keys;
pub use location::{misnamed_beside, path_beside, paths_beside};
pub use patience::Patience;
pub use prepare::{Context, Prepared, Work, prepare};
pub use tolerance::{Deviation, Tolerance, distance};
pub use verify::{Checked, MISMATCH, Verdict, verify};
pub use yaml::Node;

/// Every kind of finding that this module raises.
pub const CODES: &[Code] = &[
    BAD_LAUNCH_FILE,
    whole_floats::INTEGER_ARITHMETIC,
    matching::ARGUMENT_MISMATCH,
    geometry::LAUNCH_SHAPE,
    verify::MISMATCH,
    verify::UNWRITTEN_OUTPUT,
    evidence::WEAK_CHECK,
    fill::CONVERTED_DATA,
];

pub const BAD_LAUNCH_FILE: Code = Code {
    name: "bad-launch-file",
    summary: "The launch file, or a data file that it names, cannot be used.",
    explanation: "Nothing is launched from an entry with a mistake in it, and an unknown key is \
        a mistake, so that a misspelt `expect` cannot pass for a check. \
        `docs/reference/launch-file.md` lists the keys, the types and the functions.\n\n\
        The file may have 8 MiB, 1,024 launches and 4,096 arguments in each. A launch may have \
        64 KiB of kernargs and 4 GiB of buffers, and needs about four times its buffers in free \
        memory. An expression may have 2,000 tokens, and take 10^10 steps over a whole buffer, \
        which a 2048^3 matrix product fits, or as long as `--timeout`.",
};
