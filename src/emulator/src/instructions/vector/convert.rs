//! What the conversions between the ordinary types mean.
//!
//! As elsewhere, 16-bit sources arrive widened and f16 results are narrowed afterwards.

use super::float::Float;
use super::kernel::{Kernel, fusing, slow, vector};
use super::value::Unflushed;
use super::{float, half, integer};
use crate::state::Mode;
use isa::{Type, VectorFunction as F};

/// `v_cvt_TO_FROM`, or `None` where widening and narrowing do it all. Like the GPU, Rust's casts
/// to integers truncate, saturate, and make zero of NaN.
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
            fusing(|a: i32| a as f32).or_directed(move |a: i32, mode| directed(a.into(), mode))
        }
        (F32, U32) => {
            vector(|a: u32| a as f32).or_directed(move |a: u32, mode| directed(a.into(), mode))
        }
        (F32, F64) => vector(|a: f64| a as f32).or_directed(directed),
        (F32, F32) if to == F32 && from == Type::F16 => fusing(|Unflushed(a): Unflushed<f32>| {
            Unflushed(if a.is_nan() { a.quieted() } else { a })
        }),
        (F64, F32) => vector(|a: f32| f64::from(a)),
        (F64, I32) => vector(|a: i32| f64::from(a)),
        (F64, U32) => slow(|a: u32| f64::from(a)),
        (I32, F32) if to == I32 => fusing(float::to_i32),
        (U32, F32) if to == U32 => vector(float::to_u32),
        (I32 | U32, F32) => {
            let [lowest, highest] =
                [i128::MIN, i128::MAX].map(|it| integer::saturate(it, to) as i32);
            vector(move |a: f32| float::to_i32(a).max(lowest).min(highest))
        }
        (I32 | U32, F64) => slow(move |a: f64| truncated(a, to)),
        _ => return None,
    })
}

/// One half of the result of a conversion that packs two.
pub fn element(function: F, to: Type, from: Type) -> Option<Kernel> {
    Some(match (function, to) {
        (F::ConvertPair, Type::F16) => {
            vector(|a: f32, mode| half::finished(a, half::nearest(a), mode))
        }
        (F::ConvertPair, Type::Bf16) => vector(half::nearest_bf16),
        (F::ConvertPair, _) if from.is_float() => return plain(to, from),
        (F::ConvertPair, _) => {
            slow(move |a: u32| integer::saturate(integer::extended(a, from), to) as u32)
        }
        (F::ConvertPairToZero, _) => {
            vector(|a: f32, mode| half::finished(a, half::toward_zero(a), mode))
        }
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

fn truncated(value: f64, to: Type) -> u32 {
    integer::saturate((value as i64).into(), to) as u32
}
