//! What every family of memory instructions is decoded from.

use crate::state::{Machine, Scalar, Unsupported, row};
use isa::{Action, Instruction, MemoryOp, MemoryOperands, Register, Type};

/// A memory instruction that is being decoded.
pub struct Source<'a> {
    pub machine: Machine,
    pub instruction: &'a Instruction,
    pub op: MemoryOp,
    pub roles: MemoryOperands,
}

impl Source<'_> {
    /// What a unit of the offset register stands for: a byte, or with `scale_offset` the whole access.
    pub fn offset_scale(&self) -> u64 {
        match self.op.action {
            _ if !self.instruction.modifiers.flag("scale_offset") => 1,
            Action::Load(data) | Action::Store(data) => data.bytes.into(),
            Action::Transpose { bytes, .. } => bytes.into(),
            Action::Atomic(_, ty) => (ty.bits().max(32) / 8).into(),
            _ => 1,
        }
    }

    /// The SGPR or constant offset, or zero.
    pub fn scalar_offset(&self) -> Result<Scalar, Unsupported> {
        self.roles.scalar_offset.as_ref().map_or(Ok(Scalar::ZERO), |it| Scalar::of(it, Type::B32))
    }
}

/// The row of a vector register that the instruction must have.
pub fn required_row(register: Option<Register>) -> Result<u16, Unsupported> {
    row(register.ok_or(Unsupported::Operands)?)
}
