//! Running a launch under the observers that its options ask for.

use super::{read_only, sanitizer};
use base::Cancel;
use code_object::Program;
use dispatch::{Dispatch, End, Options, Outcome, Progress};
use emulator::{Context, run_grid};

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
