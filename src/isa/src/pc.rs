//! How kernels make a code address from the program counter, and move it about.
//!
//! The control-flow graph follows these steps to find where a call goes. The disassembler follows
//! them to find the constants that must change when code moves.

use super::{ControlOp, Instruction, Op, ScalarFunction, VectorFunction};

/// What an instruction does with an address. The numbers are those of its operands, and the result
/// goes to operand 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressStep {
    /// Gives [`Instruction::next_address`].
    ProgramCounter,
    /// Gives one of these operands unchanged.
    Copy(&'static [usize]),
    /// Adds two operands, of which either may be the address.
    Add([usize; 2]),
    /// Adds the high halves, after an [`Self::Add`] of the low ones.
    AddHigh,
    /// Takes operand 2 from operand 1.
    Subtract,
    /// Drops the sign of a distance, which Tensile then subtracts to go back.
    Magnitude,
    /// Keeps operand 1 in the lane of a VGPR that operand 2 names.
    Spill,
    /// Takes it back from there.
    Reload,
}

impl Instruction {
    /// The value of the program counter while it runs, if it is at `address`.
    pub fn next_address(&self, address: u64) -> u64 {
        address.wrapping_add(self.size_bytes())
    }

    /// Its part in making an address, if it can have one.
    pub fn address_step(&self) -> Option<AddressStep> {
        Some(match self.op {
            Op::Control(ControlOp::GetPc) => AddressStep::ProgramCounter,
            Op::Scalar(op) if !op.ty.is_float() => match op.function {
                ScalarFunction::Move => AddressStep::Copy(&[1]),
                ScalarFunction::Select => AddressStep::Copy(&[1, 2]),
                ScalarFunction::Add if op.immediate => AddressStep::Add([0, 1]),
                ScalarFunction::Add => AddressStep::Add([1, 2]),
                ScalarFunction::AddCarry => AddressStep::AddHigh,
                ScalarFunction::Sub => AddressStep::Subtract,
                ScalarFunction::Abs => AddressStep::Magnitude,
                _ => return None,
            },
            Op::Vector(op) if op.function == VectorFunction::WriteLane => AddressStep::Spill,
            Op::Vector(op) if op.function == VectorFunction::ReadLane => AddressStep::Reload,
            _ => return None,
        })
    }
}
