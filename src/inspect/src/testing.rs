//! Runs the emulator's test kernels as a user's launch is run.

use base::Cancel;
use dispatch::Outcome;
use emulator::testing::Case;

/// Runs a case under the observers that its options ask for.
pub fn run(case: &Case) -> Outcome {
    crate::run(&case.program, &case.dispatch, &case.options, &Cancel::default(), &mut |_| {})
}
