//! Counts a launch's floating-point operations, which turn a GPU's time into FLOP/s.

use super::profile::flops;
use super::wave::Wave;
use super::{Context, GridObserver, Observer, Options, run_grid};
use crate::cancel::Cancel;
use crate::isa::Instruction;
use crate::launch::{Dispatch, End};
use crate::object::Program;

struct Counter(u64);

/// Those of the active lanes, with a multiply-add as two. A launch that does not finish has none.
pub fn count_flops(
    program: &Program,
    dispatch: &Dispatch,
    options: &Options,
    cancel: &Cancel,
) -> Option<u64> {
    let context = Context::new(program, dispatch, options).ok()?;
    let (outcome, flops) = run_grid(&context, options, cancel, &mut |_| {}, || Counter(0));
    (outcome.end == End::Finished).then_some(flops)
}

impl Observer for Counter {
    fn before(&mut self, wave: &Wave, instruction: &Instruction) {
        self.0 += flops(wave, instruction);
    }
}

impl GridObserver for Counter {
    type Tally = u64;

    fn take_tally(&mut self) -> u64 {
        std::mem::take(&mut self.0)
    }

    fn merge(earlier: &mut u64, later: u64) {
        *earlier += later;
    }
}
