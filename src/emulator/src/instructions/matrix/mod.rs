//! Matrix instructions: MFMA, WMMA and their sparse forms, in every shape and type.
//!
//! The inputs are first widened into one float for each element, still in their lanes. In every
//! layout a column of A, a row of B and a row of D lie along consecutive lanes, so the product is
//! then worked out in tiles of 16 lanes, at offsets that [`Layout`] gives once, when decoding.
//! EXEC is ignored.

mod byte_scales;
mod elements;
mod fused;
mod stepped;
#[cfg(test)]
mod tests;
mod tiles;

use super::operation::Compute;
use super::sums::{Chopped, Complemented, Exact, Floored, Tree};
use crate::state::{Machine, Unsupported};
use isa::{Instruction, Layout, Summation, Type};

use elements::Operands;
use tiles::Tiling;

/// Decodes a matrix instruction.
pub fn compile(instruction: &Instruction, machine: Machine) -> Result<Compute, Unsupported> {
    let layout = Layout::of(instruction).ok_or(Unsupported::Instruction)?;
    let op = layout.op;
    let operands = Operands::new(instruction, &layout, machine)?;
    let tiling = Tiling::new(&layout, machine.wave_size);
    // The older bf16 instructions hold two values in a lane, and take two in a step.
    let takes_pairs = layout.items(isa::Side::A) == 2;
    let has_bytes = op.a.bits() <= 8;
    let compile = match op.summation(machine.processor) {
        // f64 holds every integer sum exactly, and any scaled value.
        None if op.result == Type::F32 && !op.scaled => fused::compile::<f32>,
        None => fused::compile::<f64>,
        Some(Summation::Exact) if takes_pairs => stepped::compile::<2, Exact>,
        Some(Summation::Exact) => stepped::compile::<4, Exact>,
        Some(Summation::Tree) if takes_pairs => stepped::compile::<2, Tree>,
        Some(Summation::Tree) => stepped::compile::<4, Tree>,
        Some(Summation::Chopped) if has_bytes => stepped::compile::<16, Chopped>,
        Some(Summation::Chopped) if op.a == Type::Xf32 || op.k == 4 => {
            stepped::compile::<4, Chopped>
        }
        Some(Summation::Chopped) => stepped::compile::<8, Chopped>,
        Some(Summation::Complemented) => stepped::compile::<2, Complemented>,
        Some(Summation::Floored) if has_bytes => stepped::compile::<8, Floored>,
        Some(Summation::Floored) => stepped::compile::<4, Floored>,
    };
    Ok(compile(operands, tiling))
}
