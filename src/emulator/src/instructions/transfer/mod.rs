//! Memory instructions.
//!
//! An instruction is a way of forming addresses, which each family has its own file for, and a
//! [`payload::Payload`] that says what moves. Any payload goes with any way of addressing.

mod buffer;
mod conversion;
mod copy;
mod descriptor;
mod flat;
mod format;
mod lds;
mod payload;
mod plain;
mod scalar;
mod source;
mod tensor;
mod transpose;

pub use descriptor::{Descriptor, Flaw, scratch_descriptor};
pub use payload::Placement;
pub use transpose::Transpose;

use crate::instructions::operation::{Decoded, Operation};
use crate::state::{Machine, Unsupported};
use isa::{Action, Copier, Instruction, MemoryOp, Space};
use source::Source;

/// Decodes a memory instruction.
pub fn decode(
    machine: Machine,
    instruction: &Instruction,
    op: MemoryOp,
) -> Result<Decoded, Unsupported> {
    let roles = instruction.memory_operands().ok_or(Unsupported::Operands)?;
    let source = Source { machine, instruction, op, roles };
    if instruction.uses_gds() {
        return Err(Unsupported::Feature("the global data share"));
    }
    if instruction.modifiers.flag("tfe") {
        return Err(Unsupported::Feature("partially resident textures"));
    }
    let transfer = match (op.space, op.action) {
        (_, Action::Cache) => return Ok(Decoded::IDLE),
        (_, Action::Permute | Action::BackwardPermute { .. } | Action::Swizzle) => {
            return Ok(Decoded::Arithmetic);
        }
        _ if source.roles.copier == Some(Copier::Tensor) => tensor::compile(&source)?,
        (_, Action::Load(data) | Action::Store(data)) if data.copier.is_some() => {
            copy::compile(&source, data)?
        }
        (Space::Scalar | Space::ScalarBuffer, _) => scalar::compile(&source)?,
        (Space::Global | Space::Flat | Space::Scratch, _) => flat::compile(&source)?,
        (Space::Buffer, _) => buffer::compile(&source)?,
        (Space::Lds, _) => lds::compile(&source)?,
    };
    Ok(Decoded::Other(Operation::Transfer(transfer)))
}
