//! The hazards of gfx101x. gfx103x keeps only [`DENORM_MODE`].

use super::{Dependency, Rule, is_lane_memory, is_valu, meet, sgprs, verdict};
use diagnostic::Severity;
use isa::{
    Action, ControlOp, Counter, Instruction, MemoryOp, Op, Register, Space, Unit, VectorFunction,
};

pub const RULES: &[Rule] = &[
    Rule {
        says: "this may overwrite a scalar register before that has read it",
        source: "LLVM's VMEMtoScalarWriteHazard",
        severity: Severity::Warning,
        starts: is_lane_memory,
        step: |first, _, next| {
            let scalar = matches!(next.unit(), Unit::Scalar | Unit::ScalarMemory);
            let written = next.register(0).filter(|it| scalar && next.writes.contains(it));
            let read = |it| meet(&[it], &first.reads) || it.overlaps(Register::EXEC);
            let over = is_valu(next) || Dependency::MemorySource.is_awaited_by(next);
            let drained = next.op == Op::Control(ControlOp::Wait)
                && (next.simm16() == 0 && next.operands.len() != 2 || drains(next, first));
            verdict(written.is_some_and(read), over || drained)
        },
        remedy: |first, _| Dependency::MemorySource.wait(first),
    },
    Rule {
        says: "this may overwrite an SGPR before that has read it",
        source: "LLVM's SMEMtoVectorWriteHazard",
        severity: Severity::Warning,
        starts: |first| first.unit() == Unit::ScalarMemory,
        step: |first, _, next| {
            let salu = next.unit() == Unit::Scalar
                || next.unit() == Unit::Control && !next.writes.is_empty();
            verdict(is_valu(next) && meet(&next.writes, &first.reads), salu || drains(next, first))
        },
        remedy: |_, _| "s_mov_b32 null, 0".into(),
    },
    Rule {
        says: "this may overwrite EXEC before that has read it",
        source: "LLVM's VcmpxExecWARHazard",
        severity: Severity::Warning,
        starts: |first| !is_valu(first) && meet(&first.reads, &[Register::EXEC]),
        step: |_, _, next| {
            // A mask that VALU writes ends it, but LLVM does not trust a lane that VALU reads to.
            let lane = matches!(next.op, Op::Vector(op) if matches!(op.function, isa::VectorFunction::ReadLane | isa::VectorFunction::ReadFirstLane));
            let over = is_valu(next) && !lane && sgprs(&next.writes).next().is_some();
            verdict(valu_writes_exec(next), over || Dependency::SaluSgpr.is_awaited_by(next))
        },
        remedy: |first, _| Dependency::SaluSgpr.wait(first),
    },
    Rule {
        says: "and a branch, this may overtake it, as LDS and vector memory lose their order",
        source: "LLVM's LdsBranchVmemWARHazard",
        severity: Severity::Warning,
        starts: |first| is_lane_memory(first) && !reaches_both(first),
        step: |first, since, next| {
            since.armed |= matches!(next.op, Op::Control(ControlOp::Branch(_)));
            let other = since.armed && next.unit() != first.unit() && !reaches_both(next);
            let over = is_lane_memory(next) || next.waits().contains(&(Counter::Store, 0));
            verdict(is_lane_memory(next) && other, over)
        },
        remedy: |_, _| "s_waitcnt_vscnt null, 0".into(),
    },
    DENORM_MODE,
];

pub const DENORM_MODE: Rule = Rule {
    says: "this may change the denormal mode under it",
    source: "LLVM's FPAtomicToDenormModeHazard",
    severity: Severity::Warning,
    starts: |first| {
        first.unit() == Unit::VectorMemory
            && matches!(first.op, Op::Memory(MemoryOp { action: Action::Atomic(_, ty), .. }) if ty.is_float())
    },
    step: |_, since, next| {
        let nop = next.op == Op::Control(ControlOp::Nop);
        since.count += 1 + if nop { next.simm16() as u8 & 15 } else { 0 };
        let over = since.count >= 3 || is_valu(next) || next.op == Op::Control(ControlOp::Wait);
        verdict(next.op == Op::Control(ControlOp::DenormMode), over)
    },
    remedy: |_, _| "s_nop 2".into(),
};

/// gfx11 and gfx12 have this one too. `v_nop` does not end it, as it never reaches the ALU.
pub const PERMLANE: Rule = Rule {
    says: "this v_permlane may see the old EXEC",
    source: "LLVM's VcmpxPermlaneHazard",
    severity: Severity::Warning,
    starts: |first| matches!(first.op, Op::Vector(op) if op.writes_exec),
    step: |_, _, next| {
        use VectorFunction::{Nop, Permute16, Permute64};
        let function = if let Op::Vector(op) = next.op { Some(op.function) } else { None };
        let permutes = matches!(function, Some(Permute16 { .. } | Permute64));
        verdict(permutes, is_valu(next) && function != Some(Nop))
    },
    remedy: |_, second| {
        let source = second.register(1).unwrap_or(Register::vgprs(0, 1));
        format!("v_mov_b32 {source}, {source}")
    },
};

fn valu_writes_exec(instruction: &Instruction) -> bool {
    is_valu(instruction) && meet(&instruction.writes, &[Register::EXEC])
}

/// Whether it may reach both LDS and vector memory.
fn reaches_both(instruction: &Instruction) -> bool {
    matches!(instruction.op, Op::Memory(MemoryOp { space: Space::Flat, .. }))
        || instruction.memory_operands().is_some_and(|roles| roles.to_lds)
}

/// Whether `wait` waits until `operation` is done.
fn drains(wait: &Instruction, operation: &Instruction) -> bool {
    let waits = wait.waits();
    !waits.is_empty() && operation.counters().iter().all(|&it| waits.contains(&(it, 0)))
}
