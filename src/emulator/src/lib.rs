//! Runs a linked code object from its descriptor, as hardware would.
//!
//! The emulator never touches a file or the terminal, and no address in a kernel reaches host
//! memory. A [`Context`] is a launch made ready, with every instruction decoded once. A
//! [`Workgroup`] runs or steps in it, [`run_grid`] runs them all, and an [`Observer`] watches.

mod approximation;
mod code;
mod context;
mod control;
#[cfg(test)]
mod coverage;
mod divergence;
pub mod effect;
mod entry;
mod facts;
mod fault;
mod grid;
mod hardware_register;
mod indexing;
mod matrix;
mod memory;
mod mode;
mod notation;
mod observer;
mod operand;
mod operation;
mod probe;
mod profile;
mod read_only;
mod sanitizer;
mod scalar;
mod sightings;
pub mod stepper;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
pub mod trace;
mod transfer;
mod vector;
mod wave;
mod workgroup;

use std::num::NonZero;
use std::time::Duration;

pub use context::Context;
pub use fault::BAD_INSTRUCTION_FETCH;
pub use grid::run_grid;
pub use notation::Notation;
pub use observer::{GridObserver, Observer};
pub use profile::{Counts, Profile};
pub use wave::Wave;
pub use workgroup::Workgroup;

use base::Cancel;
use code_object::Program;
use diagnostic::Code;
use launch::{Dispatch, End, Outcome};

/// The kinds of finding that the emulator makes.
pub const CODES: &[Code] = &[
    fault::WILD_ADDRESS,
    fault::MISALIGNED_ATOMIC,
    fault::BAD_INSTRUCTION_FETCH,
    fault::TRAP,
    fault::DEADLOCK,
    fault::EMULATOR_TIMEOUT,
    fault::CANNOT_EMULATE,
    sanitizer::OUT_OF_BOUNDS,
    read_only::READ_ONLY_STORE,
    sanitizer::BAD_BUFFER_DESCRIPTOR,
    sanitizer::UNINITIALISED,
    sanitizer::LDS_RACE,
    sanitizer::WORKGROUP_RACE,
    sanitizer::DIVERGENT_BARRIER,
    approximation::APPROXIMATE,
];

/// How to emulate a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub entry: Entry,
    /// All cores, if absent.
    pub threads: Option<NonZero<usize>>,
    pub sanitize: bool,
    /// For the execution alone.
    pub timeout: Option<Duration>,
    /// Places each buffer across a multiple of 4 GiB, where a dropped carry shows.
    pub straddle: bool,
}

/// Which way into a kernel that preloads arguments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Entry {
    /// As firmware that preloads: the SGPRs are filled, and the first 256 bytes are skipped.
    #[default]
    Preload,
    /// As older firmware: the SGPRs are undefined, and the kernel starts at byte 0.
    Fallback,
}

/// How far a launch has got, in workgroups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
}

/// Runs a launch. `progress` is called on this thread, about a hundred times a second.
pub fn run(
    program: &Program,
    dispatch: &Dispatch,
    options: &Options,
    cancel: &Cancel,
    progress: &mut dyn FnMut(Progress),
) -> Outcome {
    let context = match Context::new(program, dispatch, options) {
        Ok(context) => context,
        Err(refusal) => return Outcome::stopped(End::Unsupported, *refusal),
    };
    let outcome = match options.sanitize {
        true => sanitizer::run(&context, options, cancel, progress),
        false => run_grid(&context, options, cancel, progress, || ()).0,
    };
    let overwritten = read_only::overwritten(&context);
    let mut outcome = context.finish(outcome);
    if !overwritten.is_empty() && outcome.end != End::Cancelled {
        // A launch that has ended will end again, though more slowly now that it is watched.
        let timeout = options.timeout.filter(|_| outcome.end != End::Finished);
        let options = Options { timeout, ..*options };
        outcome.diagnostics.extend(read_only::findings(
            program,
            dispatch,
            &options,
            cancel,
            &overwritten,
        ));
    }
    outcome
}
