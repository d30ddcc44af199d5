//! Conversions to and from the floats of eight bits or fewer, with scales and stochastic rounding.
//!
//! They differ only in their types and counts, so one meaning converts an element for all.

use super::float::Float;
use super::gather::{Gaps, Routing, gather};
use super::kernel::{Kernel, formula, slow};
use super::operands::Lowering;
use super::plan::constant;
use super::shaping::Field;
use super::small_floats::{decoded, e5m3, encoded, minifloat, scale_factor};
use super::source::{Results, Source};
use super::typed::Unless;
use super::{half, integer};
use crate::state::{Mode, Rounding, Unsupported};
use dispatch::{Minifloat, Overflow};
use formula::{Mask, Single, Uint};
use isa::{Feature, Half, Repack, Type};

/// One side of a conversion.
#[derive(Clone, Copy)]
struct Elements {
    ty: Type,
    small: Option<Minifloat>,
    first_bit: u32,
}

/// What becomes of each element, which arrives in the low bits of a dword.
#[derive(Clone, Copy)]
struct Conversion {
    from: Elements,
    to: Elements,
    /// Whether a small source is read as E5M3.
    is_e5m3: bool,
    is_stochastic: bool,
}

impl Conversion {
    /// Its sources are the element, an f32 whose exponent is the scale, and a random number.
    fn kernel(self) -> Kernel {
        let whole = move |code, scale, random, mode| self.of_lane(code, scale, random, mode);
        match self.is_e5m3 || self.is_stochastic {
            true => slow(whole),
            false => formula(move |code, scale, _: Uint, mode| self.of_number(code, scale, mode))
                .or_else(whole),
        }
    }

    fn narrows(self) -> bool {
        self.to.ty.bits() < self.from.ty.bits()
    }

    fn of_lane(self, code: u32, scale: u32, random: u32, mode: Mode) -> u32 {
        let value = match (self.from.small, self.from.ty) {
            (Some(_), _) if self.is_e5m3 => e5m3(code as u8) as f32,
            (Some(format), _) => format.decode(code as u8),
            (_, Type::F16) => half::widen(code),
            (_, Type::Bf16) => half::widen_bf16(code),
            _ if mode.single().flush_inputs => f32::from_bits(code).flushed(),
            _ => f32::from_bits(code),
        };
        let factor = scale_factor((scale >> 23) as u8);
        let value = f64::from(value) * if self.narrows() { factor.recip() } else { factor };
        match (self.to.small, self.to.ty) {
            _ if self.is_stochastic => self.to.dither(value, random, mode),
            (Some(format), _) => format.encode(value, overflow(mode)).into(),
            (_, Type::F16) => nearest_f16(value as f32, mode),
            (_, Type::Bf16) => half::nearest_bf16(value as f32),
            _ => (value as f32).to_bits(),
        }
    }

    fn of_number(self, code: Uint, scale: Uint, mode: Mode) -> Unless<Uint> {
        let Unless(is_special, value) = match (self.from.small, self.from.ty) {
            (Some(format), _) => decoded(format, code),
            (_, Type::F16) => Unless(false.into(), Single::from_half(code, false)),
            (_, Type::Bf16) => Unless(false.into(), Single::of_dword(code << 16)),
            _ if mode.single().flush_inputs => {
                Unless(false.into(), Single::of_dword(code).flushed())
            }
            _ => Unless(false.into(), Single::of_dword(code)),
        };
        // A scale and its reciprocal are both normal numbers, but at the ends of the range.
        let exponent = (scale >> 23 & 0xff).signed() - Single::BIAS;
        let is_extreme: Mask = exponent.below(-126) | exponent.above(126);
        let value = value * Single::power(if self.narrows() { !exponent + 1 } else { exponent });
        let Unless(is_beyond, bits) = match (self.to.small, self.to.ty) {
            (Some(format), _) => encoded(format, value, overflow(mode)),
            (_, Type::F16) => half::finished_unless(value, value.to_half(), mode),
            (_, Type::Bf16) => half::nearest_bf16_of_number(value),
            _ => Unless(false.into(), value.dword()),
        };
        Unless(is_special | is_extreme | is_beyond | value.is_nan(), bits)
    }
}

impl Elements {
    /// Stochastic rounding adds `random`, as a fraction of the last place, and truncates.
    fn dither(self, value: f64, random: u32, mode: Mode) -> u32 {
        let single = value as f32;
        let dithered =
            |kept_bits: u32| f32::from_bits(single.to_bits() + (random >> (9 + kept_bits)));
        match (self.small, self.ty, single.is_finite()) {
            (Some(format), _, false) => format.encode(value, overflow(mode)).into(),
            (Some(format), ..) => {
                let noise = f64::from(random) / (1u64 << 32) as f64;
                format
                    .encode_rounding(value, overflow(mode), |steps| (steps + noise).floor())
                    .into()
            }
            (_, Type::F16, false) => nearest_f16(single, mode),
            (_, Type::F16, _) => half::round(dithered(10), Rounding::TowardZero),
            (.., false) => half::nearest_bf16(single),
            _ => dithered(7).to_bits() >> 16,
        }
    }
}

fn overflow(mode: Mode) -> Overflow {
    if mode.has(Mode::FP16_OVERFLOW) { Overflow::Saturate } else { Overflow::NonFinite }
}

fn nearest_f16(value: f32, mode: Mode) -> u32 {
    half::finished(value, half::nearest(value), mode)
}

impl Lowering<'_, '_> {
    pub fn repack(
        &mut self,
        Repack { count, scaled, stochastic, picks_scale }: Repack,
    ) -> Result<Results, Unsupported> {
        let op = self.op;
        let count = u32::from(count);
        let (from, to) = self.elements(count);
        let is_e5m3 = self.clamps() && self.plan.machine.processor.has(Feature::E5m3Conversions);
        // The guide does not say what becomes of a negative value.
        if is_e5m3 && to.small.is_some() {
            return Err(Unsupported::Feature("conversions to E5M3"));
        }
        // This comes first, since it closes the stage.
        let picked = picks_scale.then(|| self.picked_scale(from.ty)).transpose()?;
        let mut data = Vec::new();
        for (index, &ty) in op.sources().iter().enumerate() {
            data.push(if ty == Type::F32 {
                self.bits(index, ty, None)?
            } else {
                self.whole(index, ty)?
            });
        }
        let scale = data.pop_if(|_| scaled).unwrap_or(constant(1_f32.to_bits()));
        let scale = picked.unwrap_or(scale);
        let mut random = data.pop_if(|_| stochastic).unwrap_or(constant(0));
        let row = self.destination()?;
        let rows = row..row + (count * to.ty.bits()).div_ceil(32) as u16;
        let mut dwords: Vec<_> = rows.clone().map(|it| self.plan.builder.row(it)).collect();
        let conversion = Conversion { from, to, is_e5m3, is_stochastic: stochastic };
        for index in 0..count {
            // Two sources take turns.
            let bit = from.first_bit + index / data.len() as u32 * from.ty.bits();
            let code = self.bits_from(data[index as usize % data.len()], bit, from.ty.bits());
            let code = self.plan.apply(conversion.kernel(), &[code, scale, random]);
            let mask = Field { offset: 0, bits: to.ty.bits() }.mask();
            let code = self.plan.dword(code) & mask;
            let bit = to.first_bit + index * to.ty.bits();
            let (dword, offset) = (bit as usize / 32, bit % 32);
            dwords[dword] = dwords[dword] & !(mask << offset) | code << offset;
            if offset + to.ty.bits() > 32 {
                dwords[dword + 1] =
                    dwords[dword + 1] & !(mask >> (32 - offset)) | code >> (32 - offset);
            }
            random = self.plan.apply(formula(integer::next_random), &[random]);
        }
        Ok(dwords.into_iter().map(|it| Source::Value(it.into())).zip(rows).collect())
    }

    /// A dword that starts with so many bits of a source, from the `first` on.
    fn bits_from(&mut self, source: Source, first: u32, count: u32) -> Source {
        let mut dword = |number: u32| match (source, number) {
            (Source::Row(row), _) => self.plan.builder.row(row + number as u16),
            (_, 0) => self.plan.dword(source),
            (_, 1) => self.plan.pair(source).1,
            _ => 0.into(),
        };
        let low = dword(first / 32) >> (first % 32);
        let is_cut = first % 32 + count > 32;
        Source::Value(
            if is_cut { low | dword(first / 32 + 1) << (32 - first % 32) } else { low }.into(),
        )
    }

    /// The scale that is a byte of the last source, in 16 of its lanes.
    fn picked_scale(&mut self, from: Type) -> Result<Source, Unsupported> {
        let (first, bytes) = self.scale_place(from)?;
        let scales = self.whole(self.op.sources().len() - 1, Type::B32)?;
        let gaps = Gaps { fetch_inactive: true, read_zero: true, writable: u64::MAX };
        let scales =
            gather(self.plan, scales, false, gaps, Routing::fixed(|lane| first + lane % 16));
        let shifts = self.plan.builder.by_lane(|lane| 8 * bytes[lane / 16 % 2]);
        Ok(Source::Value((self.plan.dword(scales) >> shifts << 23).into()))
    }

    /// What `scale_sel` picks for a source of this type: the first of the lanes, and the byte for each half
    /// of the wave.
    fn scale_place(&self, from: Type) -> Result<(usize, [u32; 2]), Unsupported> {
        let select = self.instruction.modifiers.integer("scale_sel").unwrap_or(0) as u32;
        let [upper_lanes, second, third, fourth] = [0, 1, 2, 3].map(|bit| select >> bit & 1);
        let bytes = match (from.bits(), third, fourth) {
            (8, _, 0) => [2 * second + third; 2],
            (8, ..) => {
                return Err(Unsupported::Feature("scales for blocks of 16 bytes in conversions"));
            }
            (_, 0, _) => [2 * second, 2 * second + 1],
            _ => [second, second + 2],
        };
        Ok((16 * upper_lanes as usize, bytes))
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
