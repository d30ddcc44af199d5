//! Memory instructions.
//!
//! An instruction is a way of forming addresses, which each family has its own file for, and a
//! [`payload::Payload`] that says what moves. Any payload goes with any way of addressing.

mod buffer;
mod descriptor;
mod flat;
mod format;
mod lds;
mod payload;
mod permute;
mod regular;
mod scalar;
mod transpose;

pub use descriptor::{Descriptor, Flaw, scratch_descriptor};
pub use payload::Placement;
pub use transpose::Transpose;

use super::code::{Decoded, Operation};
use super::context::Context;
use super::fault::Stop;
use super::memory::Bus;
use super::operand::{Scalar, row};
use super::operation::Unsupported;
use super::wave::Wave;
use isa::{Action, Instruction, MemoryOp, MemoryOperands, Register, Space, Type};

/// A decoded instruction that reaches memory.
pub type Transfer = Box<dyn Fn(&mut Wave, &mut Bus) -> Result<(), Stop> + Send + Sync>;

/// A memory instruction that is being decoded.
struct Source<'a> {
    context: &'a Context<'a>,
    instruction: &'a Instruction,
    op: MemoryOp,
    roles: MemoryOperands,
}

/// Decodes a memory instruction.
pub fn decode(
    context: &Context,
    instruction: &Instruction,
    op: MemoryOp,
) -> Result<Decoded, Unsupported> {
    let roles = instruction.memory_operands().ok_or(Unsupported::Operands)?;
    let source = Source { context, instruction, op, roles };
    if instruction.uses_gds() {
        return Err(Unsupported::Feature("the global data share"));
    }
    if instruction.modifiers.flag("tfe") {
        return Err(Unsupported::Feature("partially resident textures"));
    }
    let transfer = match (op.space, op.action) {
        (_, Action::Cache) => return Ok(Decoded::IDLE),
        (_, Action::Permute | Action::BackwardPermute { .. } | Action::Swizzle) => {
            return permute::compile(&source).map(Decoded::Compute);
        }
        (Space::Scalar | Space::ScalarBuffer, _) => scalar::compile(&source)?,
        (Space::Global | Space::Flat | Space::Scratch, _) => flat::compile(&source)?,
        (Space::Buffer, _) => buffer::compile(&source)?,
        (Space::Lds, _) => lds::compile(&source)?,
    };
    Ok(Decoded::Other(Operation::Transfer(transfer)))
}

impl Source<'_> {
    /// The SGPR or constant offset, or zero.
    fn scalar_offset(&self) -> Result<Scalar, Unsupported> {
        self.roles.scalar_offset.as_ref().map_or(Ok(Scalar::ZERO), |it| Scalar::of(it, Type::B32))
    }
}

/// The row of a vector register that the instruction must have.
fn required_row(register: Option<Register>) -> Result<u16, Unsupported> {
    row(register.ok_or(Unsupported::Operands)?)
}
