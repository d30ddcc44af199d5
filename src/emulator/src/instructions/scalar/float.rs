//! Scalar floating point, from gfx1150 on. It rounds and flushes as the vector ALU does.

use super::operands::Operands;
use crate::instructions::operation::Compute;
use crate::instructions::vector::float::Float;
use crate::instructions::vector::{float, half};
use crate::state::{Mode, Rounding};
use isa::{Feature, Processor, ScalarFunction as F, ScalarOp, Type};

/// Decodes an operation that reads or gives a float.
pub fn compile(o: Operands, op: ScalarOp, processor: &Processor) -> Option<Compute> {
    let ty = op.ty;
    let is_half = ty == Type::F16;
    let has_ieee_mode = processor.has(Feature::IeeeMode);
    let quiets = move |mode: Mode| has_ieee_mode && mode.has(Mode::IEEE);
    let sum = move |a, b, mode: Mode| match is_half {
        true => half::fma(a, 1.0, b, mode),
        false => float::add(a, b, mode.single().rounding),
    };
    Some(match op.function {
        F::Add => real(o, ty, move |[a, b, _], mode| sum(a, b, mode)),
        F::Sub => real(o, ty, move |[a, b, _], mode| sum(a, -b, mode)),
        F::Mul => real(o, ty, |[a, b, _], mode| float::mul(a, b, mode.single().rounding)),
        F::Fma | F::FmaAccumulate => real(o, ty, move |[a, b, c], mode| match is_half {
            true => half::fma(a, b, c, mode),
            false => float::fma(a, b, c, mode.single().rounding),
        }),
        F::Min => real(o, ty, move |[a, b, _], mode| float::min(a, b, quiets(mode))),
        F::Max => real(o, ty, move |[a, b, _], mode| float::max(a, b, quiets(mode))),
        F::Minimum => real(o, ty, |[a, b, _], _| float::minimum(a, b)),
        F::Maximum => real(o, ty, |[a, b, _], _| float::maximum(a, b)),
        F::Ceil => real(o, ty, |[a, ..], _| a.ceil()),
        F::Floor => real(o, ty, |[a, ..], _| a.floor()),
        F::Trunc => real(o, ty, |[a, ..], _| a.trunc()),
        F::RoundEven => real(o, ty, |[a, ..], _| a.round_ties_even()),
        F::Compare(condition) => on_bits(o, move |[a, b, _], mode| {
            condition.holds(read(ty, a, mode), read(ty, b, mode)).into()
        }),
        F::Convert(to) => on_bits(o, move |[a, ..], mode| convert(to, ty, a, mode)),
        F::ConvertHigh => on_bits(o, move |[a, ..], mode| convert(Type::F32, ty, a >> 16, mode)),
        F::ConvertPackToZero => on_bits(o, move |[a, b, _], mode| {
            let [low, high] = [a, b].map(|bits| {
                let rounded = half::round(read(ty, bits, mode), Rounding::TowardZero);
                half::flushed(rounded, mode.half_and_double().flush_results)
            });
            low | high << 16
        }),
        _ => return None,
    })
}

/// Like the GPU, Rust's casts to integers truncate, saturate, and make zero of NaN.
fn convert(to: Type, from: Type, bits: u32, mode: Mode) -> u32 {
    let value = match from {
        Type::I32 => float::round((bits as i32).into(), mode.single().rounding),
        Type::U32 => float::round(bits.into(), mode.single().rounding),
        _ => read(from, bits, mode),
    };
    match to {
        Type::I32 => value as i32 as u32,
        Type::U32 => value as u32,
        _ => result(to, value, mode),
    }
}

fn read(ty: Type, bits: u32, mode: Mode) -> f32 {
    match ty {
        Type::F16 => half::widen(half::flushed(bits & 0xffff, mode.half_and_double().flush_inputs)),
        _ => flushed(f32::from_bits(bits), mode.single().flush_inputs),
    }
}

/// An f16 result clears the register's high half.
fn result(ty: Type, value: f32, mode: Mode) -> u32 {
    match ty {
        Type::F16 => half::narrow(value, mode),
        _ => flushed(value, mode.single().flush_results).to_bits(),
    }
}

fn real(
    o: Operands,
    ty: Type,
    f: impl Fn([f32; 3], Mode) -> f32 + Send + Sync + 'static,
) -> Compute {
    on_bits(o, move |bits, mode| result(ty, f(bits.map(|it| read(ty, it, mode)), mode), mode))
}

fn on_bits(o: Operands, f: impl Fn([u32; 3], Mode) -> u32 + Send + Sync + 'static) -> Compute {
    Box::new(move |wave| {
        let result = f(o.sources.map(|source| source.dword(wave)), wave.mode);
        o.write(wave, result.into(), result != 0);
    })
}

fn flushed(value: f32, wanted: bool) -> f32 {
    if wanted { value.flushed() } else { value }
}
