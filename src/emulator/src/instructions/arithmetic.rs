//! The instructions that touch nothing but their own wave's registers.

use super::operation::Compute;
use super::{matrix, scalar, vector};
use crate::state::{Machine, Slot, Unsupported, is_derived};
use isa::{Instruction, Op};

/// Decodes a scalar, vector or matrix ALU instruction.
pub fn arithmetic(instruction: &Instruction, machine: Machine) -> Result<Compute, Unsupported> {
    let compute = match instruction.op {
        Op::Scalar(op) => scalar::compile(instruction, op)?,
        Op::Matrix(_) => matrix::compile(instruction, machine)?,
        _ => vector::compile(instruction, machine)?,
    };
    if !instruction.operands.iter().any(is_derived) {
        return Ok(compute);
    }
    // Keeping these two flags current would cost every write of VCC or EXEC.
    Ok(Box::new(move |wave| {
        wave.set_sgpr(Slot::VCCZ, (wave.vcc() == 0).into());
        wave.set_sgpr(Slot::EXECZ, (wave.exec() == 0).into());
        compute(wave);
    }))
}
