//! The vector ALU.
//!
//! An instruction becomes a few formulas in a [`Plan`]. Modifiers, packing and 16-bit formats are
//! formulas around the operation (`operands`), so each meaning (`integer`, `real`, `convert`) is
//! written once, for 32 and 64 bits.

pub mod compare;
mod compound;
mod convert;
mod crossbar;
mod divide;
mod dot;
pub mod float;
mod gather;
pub mod half;
mod integer;
pub mod kernel;
mod lanes;
mod operands;
mod plan;
mod real;
mod repack;
mod shaping;
mod shuffles;
mod small_floats;
mod source;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod transcendental;
mod typed;
mod value;

use crate::instructions::builder::Builder;
use crate::state::{Scalar, Slot, Unsupported};
use isa::{Feature, Form, Half, Instruction, Op, Register, Type, Unit, VectorFunction as F};

use operands::{Lowering, Pass};
use plan::{Plan, constant};
use shaping::Field;
use source::{Results, Source};

pub use small_floats::{decoded, e5m3, has_one_zero, minifloat, scale_factor};

/// Adds a `v_` instruction, a dual-issue pair or an exchange through the crossbar to a block.
pub fn lower(builder: &mut Builder, instruction: &Instruction) -> Result<(), Unsupported> {
    let halves = || std::iter::once(instruction).chain(instruction.dual.as_deref());
    builder.vector_instruction(halves().flat_map(numbers));
    let mut plan = Plan::new(builder);
    let mut results = Vec::new();
    let mut wide = Vec::new();
    for instruction in halves() {
        let op = match instruction.op {
            Op::Vector(op) => op,
            Op::Memory(op) => return crossbar::lower(&mut plan, instruction, op.action),
            _ if instruction.unit() == Unit::Graphics => return Err(Unsupported::Graphics),
            _ => return Err(Unsupported::Instruction),
        };
        results.extend(Lowering { plan: &mut plan, instruction, op, gathered: None }.lower()?);
        wide.resize(results.len(), op.result.bits() == 64 && op.function != F::MovePair);
    }
    plan.store(&results, &wide);
    Ok(())
}

/// The registers that an instruction reads other than as masks.
fn numbers(instruction: &Instruction) -> impl Iterator<Item = Register> {
    let op = if let Op::Vector(op) = instruction.op { Some(op) } else { None };
    let is_number = move |position: usize| {
        let index = op.and_then(|op| position.checked_sub(op.destinations()));
        op.zip(index).is_some_and(|(op, index)| op.sources().get(index) != Some(&Type::Mask))
    };
    let operands = instruction.operands.iter().enumerate().filter(move |it| is_number(it.0));
    operands.filter_map(|it| it.1.register())
}

impl Lowering<'_, '_> {
    fn lower(&mut self) -> Result<Results, Unsupported> {
        let op = self.op;
        // This comes first, since it may close the stage.
        if let (Form::Dpp, Some(&ty)) = (self.instruction.form, op.sources().first()) {
            let source = self.whole(0, ty)?;
            let modifiers = &self.instruction.modifiers;
            self.gathered = Some(lanes::dpp(self.plan, modifiers, source, ty.bits() == 64)?);
        }
        if op.carries_out {
            self.plan.flag = self.scalar_destination(1)?;
        }
        let value = match op.function {
            F::Nop => return Ok(Vec::new()),
            F::ReadLane | F::ReadFirstLane | F::WriteLane => {
                return self.single_lane().map(|()| Vec::new());
            }
            F::SwapRows(run) => return self.swap_rows(run.into()).map(|()| Vec::new()),
            F::Repack(repack) => return self.repack(repack),
            F::Compare(_) | F::Class => return self.comparison().map(|()| Vec::new()),
            F::Transcendental(_) if self.destination().is_err() => {
                return self.scalar_result().map(|()| Vec::new());
            }
            F::Swap => return self.swap(),
            F::MovePair => return self.move_pair(),
            F::QuadDifferences { masked } => return self.quad_differences(masked),
            F::Permute16 { across } => self.permute16(across)?,
            F::LookUp(bits) => return self.look_up(bits.into()),
            F::Shuffle(shuffle) => self.shuffle(shuffle)?,
            F::LaneAddress => self.lane_address()?,
            F::DitherPair => self.dithered_pair()?,
            F::Permute64 => self.permute64()?,
            F::Pack | F::ConvertPair | F::ConvertPairToZero | F::NormalizePair => self.pair()?,
            _ if op.packed => return self.packed(),
            _ => {
                let value = self.result(None)?;
                self.placed(value)?
            }
        };
        Ok(vec![(value, self.destination()?)])
    }

    /// The operation's result in its own format, output modifiers included.
    fn result(&mut self, pass: Pass) -> Result<Source, Unsupported> {
        let value = match self.op.function {
            F::Mix { fused, .. } => self.mix(fused)?,
            F::Dot(count) => self.dot(count.into())?,
            F::ConvertByte(byte) => self.convert_byte(byte.into())?,
            F::Differences { masked, shift } => self.differences(masked, shift)?,
            F::ShiftLeft | F::ShiftRight if self.op.result.bits() == 16 => {
                let sources =
                    vec![self.source(0, Type::U4, pass)?, self.source(1, self.op.result, pass)?];
                self.operate(sources)?
            }
            F::FmaLegacy | F::CubeFace | F::CubeS | F::CubeT | F::CubeMajor
                if self.plan.machine.processor.has(Feature::LegacyOpsFlush) =>
            {
                self.without_denormals()?
            }
            _ => {
                let sources = self.sources(pass)?;
                self.operate(sources)?
            }
        };
        Ok(self.finished(value))
    }

    /// Applies the operation itself.
    fn operate(&mut self, mut sources: Vec<Source>) -> Result<Source, Unsupported> {
        let to = self.op.result;
        let from = self.op.sources().first().copied().unwrap_or(Type::B32);
        let mut function = self.op.function;
        if function == F::SubReverse {
            sources.swap(0, 1);
            function = F::Sub;
        }
        // Against the guides' general rule, `v_pk_mul_lo_u16` was seen to wrap (amdgpu-sim, gfx1200).
        let clamps = self.clamps() && !from.is_float() && !(self.op.packed && function == F::Mul);
        let saturating = integer::saturating(function, to).filter(|_| clamps);
        let kernel = match function {
            _ if saturating.is_some() => {
                sources.resize(3, constant(0));
                saturating
            }
            F::Move => return Ok(sources[0]),
            F::Convert => match convert::plain(to, from) {
                None => return Ok(sources[0]),
                kernel => kernel,
            },
            F::Extremes(first, second) => {
                let kernel = if from.is_float() { real::extreme } else { integer::extreme };
                let steps = [first, second].into_iter().zip(&sources[1..]);
                return Ok(steps.fold(sources[0], |a, (extreme, &b)| {
                    self.plan.apply(kernel(extreme, from), &[a, b])
                }));
            }
            F::AddExtreme(extreme) => {
                let sum = self.apply(
                    integer::saturating(F::Add, to),
                    &[sources[0], sources[1], constant(0)],
                )?;
                return Ok(self.plan.apply(integer::extreme(extreme, to), &[sum, sources[2]]));
            }
            F::CountLowerLanes(high) => {
                let masked = [sources[0], self.lower_lanes(high)];
                sources[0] = self.apply(integer::meaning(F::And, to), &masked)?;
                integer::meaning(F::CountBits, to)
            }
            F::CountLeading => Some(integer::count_leading(from)),
            F::TruthTable => {
                sources.resize(3, constant(0));
                Some(integer::truth_table(
                    self.instruction.modifiers.integer("bitop3").unwrap_or(0) as u32,
                ))
            }
            _ if from.is_float() => {
                real::meaning(function, from).or_else(|| convert::special(function, to))
            }
            _ if self.op.carries_out => integer::with_carry(function, to, sources.len() == 3),
            _ => integer::meaning(function, to).or_else(|| convert::special(function, to)),
        };
        self.apply(kernel, &sources)
    }

    fn apply(
        &mut self,
        kernel: Option<kernel::Kernel>,
        sources: &[Source],
    ) -> Result<Source, Unsupported> {
        Ok(self.plan.apply(kernel.ok_or(Unsupported::Instruction)?, sources))
    }

    fn packed(&mut self) -> Result<Results, Unsupported> {
        let low = self.result(Some(Half::Low))?;
        let high = self.result(Some(Half::High))?;
        let row = self.destination()?;
        if self.op.result.bits() == 32 {
            return Ok(vec![(low, row), (high, row + 1)]);
        }
        Ok(vec![(self.plan.insert(high, low, Field::nth(1, 16)), row)])
    }

    fn comparison(&mut self) -> Result<(), Unsupported> {
        let ty = self.op.sources()[0];
        let flag =
            if self.op.destinations() == 0 { Slot::EXEC } else { self.scalar_destination(0)? };
        let (kernel, sources) = match self.op.function {
            F::Compare(condition) => (compare::kernel(condition, ty), self.sources(None)?),
            _ => (
                compare::class(ty),
                vec![self.bits(0, ty, None)?, self.bits(1, self.op.sources()[1], None)?],
            ),
        };
        self.plan.flag = flag;
        self.plan.apply(kernel, &sources);
        if self.op.writes_exec && flag != Slot::EXEC {
            let mask = self.plan.builder.mask(Scalar::at(flag, true));
            self.plan.builder.set_mask(Slot::EXEC, mask);
        }
        Ok(())
    }

    /// gfx12's `v_s_` instructions compute in one lane, whatever EXEC holds, and write an SGPR.
    fn scalar_result(&mut self) -> Result<(), Unsupported> {
        let slot = self.scalar_destination(0)?;
        self.plan.enabled = Some(self.plan.builder.lanes_where(|lane| lane == 0));
        let value = self.result(None)?;
        let value = self.plan.hold(value, false);
        self.plan.then(Box::new(move |wave| wave.set_sgpr(slot, value.read(wave, 0, 0))));
        Ok(())
    }
}
