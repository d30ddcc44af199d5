//! gfx12's hazard on SGPRs: once VALU has read a pair, later values in it need a wait to be seen.

use super::{Dependency, Rule, is_valu, meet, sgprs, verdict};
use crate::checks::Context;
use crate::dataflow::{self, Flow};
use diagnostic::Severity;
use isa::{Instruction, MemoryOp, Op, Register, ScalarFunction, Space, Unit};

pub const SGPR_READ: Rule = Rule {
    says: "this may read the old value of an SGPR whose pair VALU has read before",
    source: "\"Data Dependency Resolution\" in the RDNA4 ISA guide, and LLVM",
    severity: Severity::Warning,
    starts: |first| is_valu(first) || first.unit() == Unit::Scalar,
    step: |first, _, next| {
        let Some(written) = sgprs(&first.writes).next() else { return verdict(false, true) };
        let is_salu = next.unit() == Unit::Scalar;
        let exposed = is_valu(next) || is_salu && !is_valu(first);
        // SALU waits for VALU before it reads an SGPR, and scalar and buffer accesses wait for both.
        let flushed = match next.op {
            Op::Memory(MemoryOp { space, .. }) => space.is_scalar() || space == Space::Buffer,
            // Setting one bit reads the others.
            Op::Scalar(op) if matches!(op.function, ScalarFunction::SetBit(_)) => is_valu(first),
            _ => is_valu(first) && !is_valu(next) && sgprs(&next.reads).next().is_some(),
        };
        let over =
            flushed || meet(&next.writes, &[written]) || dependency(first).is_awaited_by(next);
        verdict(exposed && meet(&next.reads, &[written]), over)
    },
    remedy: |first, _| dependency(first).wait(first),
};

fn dependency(writer: &Instruction) -> Dependency {
    Dependency::on_write(is_valu(writer), &writer.writes)
}

/// The pairs that VALU has read on some path, one bit each.
struct ReadByValu<'a>(&'a Context<'a>);

fn pairs(registers: &[Register]) -> u64 {
    sgprs(registers).fold(0, |pairs, it| pairs | 1 << (it.index / 2))
}

impl Flow for ReadByValu<'_> {
    type State = u64;

    fn step(&self, read: &mut u64, index: usize) {
        let instruction = self.0.instruction(index);
        if is_valu(instruction) {
            *read |= pairs(&instruction.reads);
        }
    }

    fn join(&self, read: &mut u64, other: &u64) -> bool {
        std::mem::replace(read, *read | other) != *read
    }
}

/// The instructions that write to such a pair.
pub fn exposed_writes(cx: &Context) -> Vec<usize> {
    let flow = ReadByValu(cx);
    let mut writes = Vec::new();
    let solution = dataflow::forward(cx.cfg, &flow, cx.cfg.entries().zip([0; 2]));
    solution.visit(cx.cfg, &flow, |index, &(mut read)| {
        flow.step(&mut read, index);
        writes.extend((read & pairs(&cx.instruction(index).writes) != 0).then_some(index));
    });
    writes
}
