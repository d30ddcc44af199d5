//! On gfx11, a WMMA whose inputs are not the same in every 16 lanes.

use crate::occurrences::{Detail, Moment, Occurrences, causes};
use diagnostic::{Code, Diagnostic, Severity};
use emulator::Context;
use emulator::state::Wave;
use isa::{Instruction, Register};

pub const WMMA_HALVES_DIFFER: Code = Code {
    name: "wmma-halves-differ",
    summary: "A gfx11 WMMA's A or B is not repeated in every 16 lanes.",
    explanation: "On gfx11, lanes 16 to 31 of A and B must repeat lanes 0 to 15, and in wave64 so \
        must the upper lanes. Each group of lanes multiplies its own copy, so some rows of the \
        result come from other data. Index the loads by the lane modulo 16. gfx12 has no such \
        copies.\n\nSource: \"Wave Matrix Multiply Accumulate\" in the RDNA3 ISA guide.",
};

const GROUP: usize = 16;

/// A register of input A or B that differs between two groups of lanes.
pub struct Difference {
    input: &'static str,
    register: Register,
    lane: usize,
}

impl Detail for Difference {
    type Key = ();

    fn key(&self) {}
}

/// Looks at the inputs of a WMMA that is about to run.
pub fn check(
    now: &Moment,
    wave: &Wave,
    instruction: &Instruction,
    seen: &mut Occurrences<Difference>,
) {
    for (position, input) in [(1, "A"), (2, "B")] {
        let Some(run) = instruction.register(position) else { continue };
        if is_repeated(wave, run) {
            continue;
        }
        for register in run.each() {
            let dwords = wave.dwords(register.slots().start);
            let differ = (GROUP..dwords.len()).filter(|&it| dwords[it] != dwords[it % GROUP]);
            let lanes = differ.fold(0_u64, |lanes, lane| lanes | 1 << lane);
            if lanes != 0 {
                let lane = lanes.trailing_zeros() as usize;
                return seen.add(now.in_lanes(lanes), Difference { input, register, lane });
            }
        }
    }
}

/// Whether every 16 lanes of some registers are the same.
fn is_repeated(wave: &Wave, run: Register) -> bool {
    run.slots().all(|slot| {
        let dwords = wave.dwords(slot);
        dwords.iter().zip(&dwords[GROUP.min(dwords.len())..]).fold(0, |all, (a, b)| all | a ^ b)
            == 0
    })
}

/// One finding for A and one for B, since an unrolled loop loads each the same way.
pub fn findings(context: &Context, seen: &Occurrences<Difference>) -> Vec<Diagnostic> {
    let findings = causes(seen.iter(), |it| [it.detail.input]).into_iter().map(|cause| {
        let Difference { input, register, lane } = cause.first().detail;
        let message = format!(
            "{input} must repeat lanes 0 to 15 in every 16 lanes, but {register} differs between lanes {} and {lane}",
            lane % GROUP
        );
        cause.finding(context, (Severity::Error, &WMMA_HALVES_DIFFER), &message, &[])
    });
    findings.collect()
}
