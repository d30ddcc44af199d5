//! Conversions to and from the floats of eight bits or fewer, with scales and stochastic rounding.
//!
//! They differ only in their types and counts, so one routine unpacks, scales and packs for all.

use super::float::Float;
use super::operands::Lowering;
use super::step::Source;
use super::{half, integer};
use crate::state::{Mode, Rounding, Unsupported, lanes_of, low_bits};
use dispatch::{Minifloat, Overflow};
use isa::{Feature, Half, Processor, Repack, Type};

/// The most dwords in an operand.
const MAX_DWORDS: usize = 32;

/// The encoding that a processor means by a small float type.
pub fn minifloat(ty: Type, processor: &Processor) -> Option<Minifloat> {
    let fnuz = processor.has(Feature::FnuzFloats);
    Some(match ty {
        Type::Fp8 if fnuz => Minifloat::FP8_FNUZ,
        Type::Bf8 if fnuz => Minifloat::BF8_FNUZ,
        Type::Fp8 => Minifloat::FP8,
        Type::Bf8 => Minifloat::BF8,
        Type::Fp6 => Minifloat::FP6,
        Type::Bf6 => Minifloat::BF6,
        Type::Fp4 => Minifloat::FP4,
        _ => return None,
    })
}

/// The power of two that an E8M0 scale stands for.
#[inline(always)]
fn scale_factor(exponent: u8) -> f64 {
    if exponent == 0xff {
        f64::NAN
    } else {
        f64::from_bits((u64::from(exponent) + 1023 - 127) << 52)
    }
}

/// One side of a conversion.
#[derive(Clone, Copy)]
struct Elements {
    ty: Type,
    small: Option<Minifloat>,
    first_bit: u32,
}

impl Elements {
    fn read(self, index: u32, dword: impl Fn(u32) -> u32, mode: Mode) -> f64 {
        let bit = self.first_bit + index * self.ty.bits();
        let bits = self.ty.bits();
        let next = if bit % 32 + bits > 32 { dword(bit / 32 + 1) } else { 0 };
        let pair = u64::from(next) << 32 | u64::from(dword(bit / 32));
        let code = (pair >> (bit % 32) & low_bits(bits)) as u32;
        f64::from(match (self.small, self.ty) {
            (Some(format), _) => format.decode(code as u8),
            (_, Type::F16) => half::widen(code),
            (_, Type::Bf16) => half::widen_bf16(code),
            _ if mode.single().flush_inputs => f32::from_bits(code).flushed(),
            _ => f32::from_bits(code),
        })
    }

    /// Stochastic rounding adds `random`, as a fraction of the last place, and truncates.
    fn encode(self, value: f64, random: Option<u32>, mode: Mode) -> u32 {
        let overflow =
            if mode.has(Mode::FP16_OVERFLOW) { Overflow::Saturate } else { Overflow::NonFinite };
        let single = value as f32;
        let dithered = |random: u32, kept_bits: u32| {
            f32::from_bits(single.to_bits() + (random >> (9 + kept_bits)))
        };
        match (self.small, self.ty, random.filter(|_| single.is_finite())) {
            (Some(format), _, None) => format.encode(value, overflow).into(),
            (Some(format), _, Some(random)) => {
                let noise = f64::from(random) / (1u64 << 32) as f64;
                format.encode_rounding(value, overflow, |steps| (steps + noise).floor()).into()
            }
            (_, Type::F16, None) => half::finished(single, half::nearest(single), mode),
            (_, Type::F16, Some(random)) => half::round(dithered(random, 10), Rounding::TowardZero),
            (_, Type::Bf16, None) => half::nearest_bf16(single),
            (_, Type::Bf16, Some(random)) => dithered(random, 7).to_bits() >> 16,
            _ => single.to_bits(),
        }
    }

    fn write(self, index: u32, code: u32, dwords: &mut [u32; MAX_DWORDS + 1]) {
        let bit = self.first_bit + index * self.ty.bits();
        let mask = low_bits(self.ty.bits()) << (bit % 32);
        let code = u64::from(code) << (bit % 32);
        for (dword, shift) in dwords[bit as usize / 32..].iter_mut().zip([0, 32]) {
            *dword = *dword & !(mask >> shift) as u32 | (code >> shift) as u32;
        }
    }
}

impl Lowering<'_> {
    pub fn repack(
        &mut self,
        Repack { count, scaled, stochastic }: Repack,
    ) -> Result<(), Unsupported> {
        let op = self.op;
        let count = u32::from(count);
        let (from, to) = self.elements(count);
        let mut data = Vec::new();
        for (index, &ty) in op.sources().iter().enumerate() {
            data.push(if ty == Type::F32 {
                self.bits(index, ty, None)?
            } else {
                self.whole(index, ty)?
            });
        }
        let scale = data.pop_if(|_| scaled);
        let seed = data.pop_if(|_| stochastic);
        let row = self.destination()?;
        let enabled = self.plan.enabled;
        let rows = row..row + (count * to.ty.bits()).div_ceil(32) as u16;
        self.plan.then(Box::new(move |wave| {
            for lane in lanes_of(wave.mask(enabled)) {
                let read = |source: Source| source.read(wave, 0, lane);
                let factor = scale.map_or(1.0, |scale| scale_factor((read(scale) >> 23) as u8));
                let factor = if to.ty.bits() < from.ty.bits() { factor.recip() } else { factor };
                let mut random = seed.map(read);
                let mut result = [wave.vgpr(row)[lane]; MAX_DWORDS + 1];
                for index in 0..count {
                    // Two data sources take turns.
                    let source = data[index as usize % data.len()];
                    let turn = index / data.len() as u32;
                    let value = from.read(turn, |dword| source.read(wave, dword, lane), wave.mode);
                    to.write(index, to.encode(value * factor, random, wave.mode), &mut result);
                    random = random.map(integer::next_random);
                }
                rows.clone().zip(result).for_each(|(row, dword)| wave.vgpr_mut(row)[lane] = dword);
            }
        }));
        Ok(())
    }

    /// The source's and the result's elements. Those that fill less than a dword are selected by
    /// `op_sel`, by SDWA on gfx942, or by `byte_sel` on gfx12.
    fn elements(&self, count: u32) -> (Elements, Elements) {
        let modifiers = &self.instruction.modifiers;
        let op_sel = modifiers.bits("op_sel").unwrap_or(0);
        let byte_sel = modifiers.integer("byte_sel");
        let byte = |op_sel: u32| byte_sel.map_or(op_sel, |byte| byte as u32) % 4 * 8;
        let from = self.op.sources()[0];
        let to = self.op.result;
        let names_high = self.operand(0).is_ok_and(|operand| operand.half == Some(Half::High));
        let from_bit = match (self.sdwa("src0_sel"), count * from.bits()) {
            (Some(field), 8 | 16) => field.offset,
            (_, 8) => byte(op_sel),
            (_, 16) => 16 * (op_sel & 1 | u32::from(names_high)),
            _ => 0,
        };
        let to_bit = match count * to.bits() {
            8 => byte(op_sel >> 2),
            16 => 16 * u32::from(self.writes_high_half()),
            _ => 0,
        };
        let side = |ty, first_bit| Elements {
            ty,
            small: minifloat(ty, self.plan.machine.processor),
            first_bit,
        };
        (side(from, from_bit), side(to, to_bit))
    }
}
