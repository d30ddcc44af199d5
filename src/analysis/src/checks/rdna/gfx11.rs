//! The hazards of gfx11.

use super::{Dependency, Rule, Since, is_lane_memory, is_valu, meet, sgprs, verdict};
use crate::paths::Verdict;
use diagnostic::Severity;
use isa::{Instruction, Op, Operand, Register, Type, Unit};

/// gfx12 has this one too.
pub const WMMA: Rule = Rule {
    says: "this reads its result as A, B or the indexes with no VALU instruction in between",
    source: "the RDNA3 and RDNA4 ISA guides, and LLVM",
    severity: Severity::Error,
    starts: |first| first.unit() == Unit::Matrix,
    step: |first, _, next| {
        let operands = match next.op {
            Op::Matrix(op) => 1..3 + usize::from(op.sparse),
            _ => 0..0,
        };
        let mut factors = operands.filter_map(|index| next.register(index));
        verdict(factors.any(|it| meet(&[it], &first.writes)), is_valu(next))
    },
    remedy: |_, _| "v_nop".into(),
};

/// gfx115x fixed this one.
pub const TRANS_USE: Rule = Rule {
    says: "this may read its result before it is written",
    source: "LLVM's VALUTransUseHazard",
    severity: Severity::Warning,
    starts: is_transcendental,
    step: |first, since, next| {
        since.count += u8::from(is_valu(next));
        since.transcendentals += u8::from(is_transcendental(next));
        let over = since.count > 5 || since.transcendentals > 1 || awaits_results(next);
        let reads = meet(&next.reads, &first.writes) && !reads_only_other_half(first, next);
        verdict(is_valu(next) && reads, over)
    },
    remedy: |first, _| Dependency::ValuResult.wait(first),
};

pub const WAVE64: &[Rule] = &[
    Rule {
        says: "and a change of EXEC, this may be forwarded a stale half of one of its two sources",
        source: "LLVM's VALUPartialForwardingHazard",
        severity: Severity::Warning,
        starts: |first| is_valu(first) && whole_result(first).is_some_and(|it| it.is_vector()),
        step: partial_forwarding,
        remedy: |first, _| Dependency::ValuResult.wait(first),
    },
    Rule {
        says: "which reads a mask that SALU then overwrites, this may read the old mask",
        source: "LLVM's VALUMaskWriteHazard",
        severity: Severity::Warning,
        starts: |first| mask_of(first).is_some(),
        step: |first, since, next| mask_write(first, since, next, false),
        remedy: |first, _| Dependency::SaluSgpr.wait(first),
    },
    Rule {
        says: "which reads a mask that VALU then overwrites, this may read the old mask",
        source: "LLVM's VALUMaskWriteHazard, from LLVM 22 on",
        severity: Severity::Warning,
        starts: |first| mask_of(first).is_some(),
        step: |first, since, next| mask_write(first, since, next, true),
        remedy: |first, _| Dependency::on_write(true, mask_of(first).as_slice()).wait(first),
    },
];

/// Whether `first` writes half a register, and `next` names that register by its other half alone.
fn reads_only_other_half(first: &Instruction, next: &Instruction) -> bool {
    let Some(written) = first.operands.first().and_then(|it| it.half) else { return false };
    let names_it = |it: &&Operand| it.register().is_some_and(|it| meet(&[it], &first.writes));
    let accumulates = matches!(next.op, Op::Vector(op) if op.accumulates || op.destinations() == 0);
    let operands = next.operands.iter().chain(next.dual.iter().flat_map(|it| &it.operands));
    let mut sources = operands.skip(usize::from(!accumulates)).filter(names_it);
    sources.all(|it| it.half.is_some_and(|half| half != written))
}

fn is_transcendental(instruction: &Instruction) -> bool {
    matches!(instruction.op, Op::Vector(op) if op.is_transcendental())
}

/// Whether every earlier VALU result is written before this runs.
fn awaits_results(instruction: &Instruction) -> bool {
    is_lane_memory(instruction) || Dependency::ValuResult.is_awaited_by(instruction)
}

/// One source is written before SALU changes EXEC and another after, with at most two VALU
/// instructions between the two writes and four between the second and the use.
fn partial_forwarding(first: &Instruction, since: &mut Since, next: &Instruction) -> Verdict {
    if !is_valu(next) {
        let changes_exec = meet(&next.writes, &[Register::EXEC]);
        since.exec_at = since.exec_at.or(changes_exec.then_some(since.count));
        return verdict(false, awaits_results(next));
    }
    let reads =
        |it: &Option<Register>| it.is_some_and(|it| it.is_vector() && meet(&[it], &next.reads));
    let latest = since.written.iter().rposition(reads);
    let count = usize::from(since.count);
    let rewritten = |it: &Register| since.written.iter().flatten().any(|new| new.overlaps(*it));
    let found = next.reads.iter().any(|it| it.overlaps(first.writes[0]) && !rewritten(it))
        && latest.is_some_and(|at| at <= 2 && count - at <= 5);
    since.written[count] = whole_result(next).filter(|_| since.exec_at.is_some());
    since.count += 1;
    let last = if since.exec_at.is_some() { since.written.len() } else { 3 };
    verdict(found, count + 1 == last || meet(&next.writes, &first.writes[..1]))
}

/// What an instruction writes first, unless that is half a register. LLVM tells the halves apart.
fn whole_result(instruction: &Instruction) -> Option<Register> {
    let is_half = instruction.operands.first().is_some_and(|it| it.half.is_some());
    instruction.writes.first().copied().filter(|_| !is_half)
}

/// The lane mask that an instruction selects or carries by.
fn mask_of(instruction: &Instruction) -> Option<Register> {
    let Op::Vector(op) = instruction.op else { return None };
    sgprs(&instruction.reads)
        .last()
        .filter(|it| it.count == 2 && op.sources().last() == Some(&Type::Mask))
}

/// VALU reads a mask, one of the ALUs overwrites it, and then it is read. SALU waits by itself for
/// what VALU writes.
fn mask_write(
    first: &Instruction,
    since: &mut Since,
    next: &Instruction,
    by_valu: bool,
) -> Verdict {
    let Some(mask) = mask_of(first) else { return Verdict::Stop };
    let is_salu = next.unit() == Unit::Scalar;
    if let Some(written) = since.written[0] {
        let exposed = is_valu(next) || is_salu && !by_valu;
        let awaited = Dependency::on_write(by_valu, &[mask]).is_awaited_by(next);
        return verdict(
            exposed && meet(&next.reads, &[written]),
            awaited || meet(&next.writes, &[written]),
        );
    }
    since.written[0] = next.writes.iter().find_map(|it| it.shared(mask));
    let over = match since.written[0] {
        Some(_) => !(if by_valu { is_valu(next) } else { is_salu }),
        // A later reader of the same mask takes over.
        None => mask_of(next) == Some(mask),
    };
    verdict(false, over)
}
