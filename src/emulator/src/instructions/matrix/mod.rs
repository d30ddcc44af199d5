//! Matrix instructions: MFMA, WMMA and their sparse forms, in every shape and type.
//!
//! The inputs are first widened into one float for each element, still in their lanes. In every
//! layout a column of A, a row of B and a row of D lie along consecutive lanes, so the product is
//! then worked out in tiles of 16 lanes, at offsets that [`Layout`] gives once, when decoding.
//! EXEC is ignored.

mod byte_scales;
mod elements;
mod fused;
mod in_place;
mod routines;
mod stepped;
#[cfg(test)]
mod tests;
mod tiles;

use super::operation::Compute;
use crate::state::{Machine, Mode, Unsupported};
use isa::{Instruction, Layout, Summation, Type};

use elements::Operands;
use routines::Recipe;
use tiles::Tiling;

/// Decodes a matrix instruction.
pub fn compile(
    instruction: &Instruction,
    machine: Machine,
    mode: Mode,
) -> Result<Compute, Unsupported> {
    let layout = Layout::of(instruction).ok_or(Unsupported::Instruction)?;
    let op = layout.op;
    let operands = Operands::new(instruction, &layout, machine)?;
    let tiling = Tiling::new(&layout, machine.wave_size);
    let Some(rule) = op.summation(machine.processor) else {
        // f64 holds every integer sum exactly, and any scaled value.
        let is_single = op.result == Type::F32 && !op.scaled;
        return Ok(if is_single { fused::compile::<f32> } else { fused::compile::<f64> }(
            operands, tiling,
        ));
    };
    let has_bytes = op.a.bits() <= 8;
    let step = match rule {
        // The older bf16 instructions hold two values in a lane, and take two in a step.
        Summation::Exact | Summation::Tree if layout.items(isa::Side::A) == 2 => 2,
        Summation::Chopped if has_bytes => 16,
        Summation::Chopped if op.a != Type::Xf32 && op.k != 4 => 8,
        Summation::Complemented => 2,
        Summation::Floored if has_bytes => 8,
        _ => 4,
    };
    let [a, b, _] = operands.least_exponents;
    let recipe = Recipe {
        tiling,
        rule,
        step,
        format: operands.format(mode),
        least: [a, b],
        is_scaled: op.scaled,
        wave_size: machine.wave_size,
        in_rows: operands.in_place().map(|it| it.types),
    };
    Ok(stepped::compile(operands, recipe))
}
