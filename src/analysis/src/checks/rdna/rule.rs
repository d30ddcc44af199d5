//! How a hazard of RDNA is described, and the words that the rules share.

use crate::paths::Verdict;
use diagnostic::Severity;
use isa::{ControlOp, Feature, Instruction, Op, Register, Unit};

/// One hazard.
pub(super) struct Rule {
    pub(super) says: &'static str,
    /// LLVM's name for it, or the section of the guide.
    pub(super) source: &'static str,
    pub(super) severity: Severity,
    pub(super) starts: fn(&Instruction) -> bool,
    /// What a later instruction means, given the one that started it.
    pub(super) step: fn(&Instruction, &mut Since, &Instruction) -> Verdict,
    /// The instruction that ends it.
    pub(super) remedy: fn(&Instruction, &Instruction) -> String,
}

/// What has run since the first instruction, as far as each rule cares.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Since {
    pub(super) count: u8,
    pub(super) transcendentals: u8,
    /// The middle one of three instructions has run.
    pub(super) armed: bool,
    /// How many VALU instructions had run when EXEC was first written.
    pub(super) exec_at: Option<u8>,
    /// The destinations that matter, of the instructions so far.
    pub(super) written: [Option<Register>; 8],
}

/// `Found` if `found`, else `Stop` if `over`.
pub(super) fn verdict(found: bool, over: bool) -> Verdict {
    match (found, over) {
        (true, _) => Verdict::Found,
        (_, true) => Verdict::Stop,
        _ => Verdict::Continue,
    }
}

pub(super) fn is_valu(instruction: &Instruction) -> bool {
    matches!(instruction.unit(), Unit::Vector | Unit::Matrix)
}

/// Vector memory or LDS.
pub(super) fn is_lane_memory(instruction: &Instruction) -> bool {
    matches!(instruction.unit(), Unit::VectorMemory | Unit::Lds)
}

pub(super) fn meet(some: &[Register], others: &[Register]) -> bool {
    some.iter().any(|one| others.iter().any(|other| one.overlaps(*other)))
}

/// The numbered SGPRs, VCC and TTMPs among some registers.
pub(super) fn sgprs(registers: &[Register]) -> impl Iterator<Item = Register> {
    registers.iter().copied().filter(|it| !it.is_vector() && it.index < Register::M0.index)
}

/// A field of `s_waitcnt_depctr` and `s_wait_alu`, as its bits. Clearing them asks for the wait.
#[derive(Clone, Copy)]
pub(super) enum Dependency {
    ValuResult = 0xf000,
    ValuSgpr = 0x0e00,
    MemorySource = 0x001c,
    ValuVcc = 0x0002,
    SaluSgpr = 0x0001,
}

impl Dependency {
    /// What stands for a write of scalar registers by VALU, or else by SALU.
    pub(super) fn on_write(by_valu: bool, written: &[Register]) -> Self {
        match by_valu {
            true if meet(written, &[Register::VCC]) => Self::ValuVcc,
            true => Self::ValuSgpr,
            false => Self::SaluSgpr,
        }
    }

    pub(super) fn is_awaited_by(self, instruction: &Instruction) -> bool {
        instruction.op == Op::Control(ControlOp::WaitAlu) && instruction.simm16() & self as u16 == 0
    }

    /// Whether an operation with so many `younger` ones behind it is over by this instruction.
    /// The count never passes its field's largest value.
    pub(super) fn is_over_at(self, instruction: &Instruction, younger: u8) -> bool {
        let is_wait = instruction.op == Op::Control(ControlOp::WaitAlu);
        let bits = if is_wait { instruction.simm16() } else { u16::MAX };
        (bits & self as u16) >> (self as u16).trailing_zeros() <= younger.into()
    }

    pub(super) fn wait(self, near: &Instruction) -> String {
        let name =
            if near.processor.has(Feature::SplitWaits) { "s_wait_alu" } else { "s_waitcnt_depctr" };
        format!("{name} {:#06x}", !(self as u16))
    }
}
