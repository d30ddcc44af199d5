//! What the conversions between the ordinary types mean.
//!
//! As elsewhere, 16-bit sources arrive widened and f16 results are narrowed afterwards.

use super::kernel::{Kernel, formula, slow};
use super::typed::Unless;
use super::{float, half, integer};
use crate::state::{Mode, Rounding};
use formula::{Double, Int, Real, Single, Uint};
use isa::{Type, VectorFunction as F};

/// `v_cvt_TO_FROM`, or `None` where widening and narrowing do it all. A conversion to an
/// integer truncates, saturates, and makes zero of NaN, as Rust's casts do.
pub fn plain(to: Type, from: Type) -> Option<Kernel> {
    use Type::{F32, F64, I32, U32};
    let directed = |exact: f64, mode: Mode| float::round::<f32>(exact, mode.single().rounding);
    let widened = |ty: Type| match ty {
        F64 => F64,
        _ if ty.is_float() => F32,
        _ if ty.is_signed() => I32,
        _ => U32,
    };
    Some(match (widened(to), widened(from)) {
        // Bytes and halves are exact as signed integers, which the host converts faster.
        (F32, I32 | U32) if from.bits() < 32 || from == I32 => {
            formula(Single::from_int).or_directed(move |a: i32, mode| directed(a.into(), mode))
        }
        (F32, U32) => {
            formula(of_unsigned::<1>).or_directed(move |a: u32, mode| directed(a.into(), mode))
        }
        (F32, F64) => formula(Double::to_single).or_directed(directed),
        (F64, F32) => formula(Double::from_single),
        (F64, I32) => formula(Double::from_int),
        (F64, U32) => formula(of_unsigned::<2>),
        (U32, F32) if to == U32 => formula(|a: Single| {
            let is_high = a.at_least(TOP_BIT);
            to_i32(is_high.choose(a - TOP_BIT, a)).max(0).unsigned() | is_high.bits() << 31
        }),
        (I32, F32) if to == I32 => formula(to_i32),
        (I32 | U32, F32) => {
            let [lowest, highest] =
                [i128::MIN, i128::MAX].map(|it| integer::saturate(it, to) as i32);
            formula(move |a| to_i32(a).max(lowest).min(highest))
        }
        (I32 | U32, F64) => formula(move |a: Double| {
            let lowest = if to.is_signed() { -TOP_BIT } else { 0.0 };
            Unless(!(a.at_least(lowest) & a.below(TOP_BIT)), a.chop())
        })
        .or_else(move |a: f64| truncated(a, to)),
        _ => return None,
    })
}

/// One half of the result of a conversion that packs two.
pub fn element(function: F, to: Type, from: Type) -> Option<Kernel> {
    Some(match (function, to) {
        (F::ConvertPair, Type::F16) => {
            formula(|a: Single, mode| half::finished_unless(a, a.to_half(), mode))
                .or_else(|a: f32, mode| half::finished(a, half::nearest(a), mode))
        }
        (F::ConvertPair, Type::Bf16) => to_bf16(),
        (F::ConvertPair, _) if from.is_float() => return plain(to, from),
        (F::ConvertPair, _) => {
            formula(move |a| integer::saturated(integer::widened(a, from.is_signed()), to))
        }
        (F::ConvertPairToZero, _) => formula(|a: Single, mode| {
            let nearest = a.to_half();
            let overshot = Single::from_half(nearest, false).abs().above(a.abs());
            half::finished_unless(a, nearest - overshot.one(), mode)
        })
        .or_else(|a: f32, mode| half::finished(a, half::round(a, Rounding::TowardZero), mode)),
        _ => return special(F::Normalize, to),
    })
}

/// The conversions that have a function of their own.
pub fn special(function: F, to: Type) -> Option<Kernel> {
    Some(match function {
        F::ConvertFloor => slow(|a: f32| a.floor() as i32),
        F::ConvertNearest => slow(|a: f32| (f64::from(a) + 0.5).floor() as i32),
        F::ConvertSixteenths => slow(|a: i32| a as f32 / 16.0),
        F::Normalize => slow(move |a: f32| {
            let (lowest, one) = if to.is_signed() { (-1.0, 32767.0) } else { (0.0, 65535.0) };
            (f64::from(a).clamp(lowest, 1.0) * one).round_ties_even() as i32
        }),
        F::ConvertIntoByte => slow(|a: f32, byte: u32, old: u32| {
            let shift = byte % 4 * 8;
            old & !(0xff << shift) | u32::from(a.round_ties_even() as u8) << shift
        }),
        _ => return None,
    })
}

/// An f32 as the nearest bf16.
pub fn to_bf16() -> Kernel {
    formula(half::nearest_bf16_of_number).or_else(half::nearest_bf16)
}

/// The value of a dword's top bit.
const TOP_BIT: f64 = (1_u32 << 31) as f64;

/// Each half is exact, so only their sum is rounded.
fn of_unsigned<const N: usize>(a: Uint) -> Real<N> {
    let [high, low] = [a >> 16, a & 0xffff].map(|half| Real::from_int(half.signed()));
    high.mul_add(65536.0, low)
}

fn to_i32(a: Single) -> Int {
    // The host gives the lowest number for all that is out of range.
    (a.chop() ^ a.at_least(TOP_BIT).bits().signed()).only_in(!a.is_nan())
}

fn truncated(value: f64, to: Type) -> u32 {
    integer::saturate((value as i64).into(), to) as u32
}
