//! Running a launch under the observers that its options ask for.

use super::{read_only, sanitizer};
use base::Cancel;
use code_object::Program;
use dispatch::{Dispatch, End, Options, Outcome, Progress};
use emulator::{Context, GridRun, run_grid};

/// Runs a launch in whatever address space it has, under the sanitizer if the options say so.
pub fn run_launch(
    context: &Context,
    options: &Options,
    cancel: &Cancel,
    progress: &mut dyn FnMut(Progress),
) -> GridRun {
    match options.sanitize {
        true => sanitizer::run(context, options, cancel, progress),
        false => run_grid(context, options, cancel, progress, || ()).0,
    }
}

/// Runs a launch with named buffers, and holds it to its arguments' promises too.
/// `progress` is called on this thread, about a hundred times a second.
pub fn run(
    program: &Program,
    dispatch: &Dispatch,
    options: &Options,
    cancel: &Cancel,
    progress: &mut dyn FnMut(Progress),
) -> Outcome {
    let start = || Context::new(program, dispatch, options);
    let run = start().and_then(|context| {
        let run = match options.sanitize {
            true => sanitizer::try_run(&context, options, cancel, progress),
            false => Some(run_launch(&context, options, cancel, progress)),
        };
        if let Some(run) = run {
            return Ok((context, run));
        }
        tracing::debug!("running again with a log, since waves meet in global memory");
        context.finish(Outcome::default());
        let context = start()?;
        let run = run_launch(&context, options, cancel, progress);
        Ok((context, run))
    });
    let (context, GridRun { outcome, .. }) = match run {
        Ok(run) => run,
        Err(refusal) => {
            return Outcome::stopped(End::Unsupported, refusal.finding(&dispatch.kernel));
        }
    };
    let overwritten = read_only::overwritten(&context, dispatch);
    let mut outcome = context.finish(outcome);
    if !overwritten.is_empty() && outcome.end != End::Cancelled {
        tracing::debug!(?overwritten, "running again, to find the stores to read-only buffers");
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
