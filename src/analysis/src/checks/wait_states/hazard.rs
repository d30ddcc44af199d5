//! A need for wait states, and the gap that meets it or does not.

use super::table::Basis;
use isa::{ControlOp, Instruction, Op, Register};

/// What one instruction needs after another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Hazard {
    pub(super) states: u8,
    pub(super) register: Register,
    pub(super) says: &'static str,
    pub(super) basis: Basis,
}

impl Hazard {
    pub(super) fn is_disputed(&self) -> bool {
        matches!(self.basis, Basis::Disputed(_) | Basis::Habit(_))
    }
}

/// The distance from the first instruction, on one path.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Gap {
    pub(super) states: u8,
    /// The same, were each MFMA and each packed f32 instruction to wait for the passes of the one before it.
    pub(super) stalled: u8,
    /// When the matrix unit is free again, on that second count.
    pub(super) busy_until: u8,
    pub(super) follows_f64: bool,
    /// Whether some of an MFMA's result has been used already, in the order that it lands.
    pub(super) is_draining: bool,
    /// One bit for each of its results that SALU has since replaced, and so waited for.
    pub(super) replaced: u8,
    pub(super) hazard: Option<Hazard>,
}

/// The wait states that an instruction counts for.
pub(super) fn states_of(instruction: &Instruction) -> u8 {
    match instruction.op {
        Op::Control(ControlOp::Nop) => (instruction.simm16() & 15) as u8 + 1,
        _ => 1,
    }
}
