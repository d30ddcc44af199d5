//! Runs a launch of a report once more, on the emulator, to count what each line does.

use std::time::Duration;

use super::{LaunchReport, RunOptions, sampling};
use base::Cancel;
use code_object::Program;
use diagnostic::Diagnostic;
use emulator::Options;
use inspect::Profile;
use launch::Verdict;

/// Counting is several times slower than running.
const SLOWDOWN: u32 = 10;
/// A launch that is known not to end shows where it spins at once.
const GLANCE: Duration = Duration::from_secs(1);

/// The profile of a launch that has no steps, of a step, or of the sample that ran, unless it did not fit its kernel.
pub fn profile(
    program: &Program,
    launch: &LaunchReport,
    run: &RunOptions,
    cancel: &Cancel,
) -> Option<Result<Profile, Box<Diagnostic>>> {
    let was_given_up = launch.is_guessed() && launch.verdict == Verdict::Skipped;
    let is_endless = was_given_up || launch.verdict == Verdict::Timeout;
    let options = run.for_emulator();
    let timeout = if is_endless { Some(GLANCE) } else { options.timeout.map(|it| it * SLOWDOWN) };
    let options = Options { timeout, ..options };
    let dispatch = &launch.prepared.as_ref()?.dispatch;
    let sampled = launch.sample.map(|sample| sampling::dispatch_of(dispatch, sample));
    Some(Profile::of(program, sampled.as_ref().unwrap_or(dispatch), &options, cancel))
}
