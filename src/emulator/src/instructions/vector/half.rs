//! f16 and bf16 under MODE.
//!
//! f32 holds every f16 exactly and has more than twice its precision, so an f16 instruction is
//! the f32 one between a widening and a narrowing.

use super::float::{correction, two_sum};
use super::typed::Unless;
use crate::state::{Mode, Rounding};
use formula::{Mask, Single, Uint};

pub use crate::host::half::{INFINITY, SIGN, SMALLEST_NORMAL, nearest, widen};

/// Rounds in any direction.
pub fn round(value: f32, rounding: Rounding) -> u32 {
    let bits = nearest(value);
    let rounded = f64::from(widen(bits));
    let up = correction(rounded, f64::from(value) - rounded, rounding);
    bits.wrapping_add_signed(if bits & SIGN == 0 { up } else { -up })
}

/// A widened f16, or zero of the same sign in place of a denormal.
pub fn without_denormal(value: Single) -> Single {
    is_tiny(value).choose(value.sign(), value)
}

fn is_tiny(value: Single) -> Mask {
    value.abs().below(f64::from(SMALLEST_NORMAL))
}

/// Zero of the same sign in place of a denormal, if asked.
#[inline(always)]
pub fn flushed(bits: u32, flush: bool) -> u32 {
    if flush & (bits & INFINITY == 0) { bits & SIGN } else { bits }
}

/// What MODE makes of `value` once it is rounded to `bits`.
#[inline(always)]
pub fn finished(value: f32, bits: u32, mode: Mode) -> u32 {
    let saturates = mode.has(Mode::FP16_OVERFLOW) & value.is_finite() & (bits & !SIGN == INFINITY);
    flushed(bits - u32::from(saturates), mode.half_and_double().flush_results)
}

/// The same as a formula, which leaves out the values that MODE may change.
pub fn finished_unless(value: Single, bits: Uint, mode: Mode) -> Unless<Uint> {
    let may_saturate = Mask::from(mode.has(Mode::FP16_OVERFLOW)) & value.abs().above(65504.0);
    let may_flush =
        Mask::from(mode.half_and_double().flush_results) & is_tiny(value) & !value.equals(0.0);
    Unless(may_saturate | may_flush, bits)
}

/// An f16 result, as MODE asks for it.
pub fn narrow(value: f32, mode: Mode) -> u32 {
    finished(value, round(value, mode.half_and_double().rounding), mode)
}

/// `a * b + c` for widened f16 sources. An inexact sum gets an odd mantissa, so that narrowing it
/// in any direction gives what a single rounding would.
#[inline(always)]
pub fn fma(a: f32, b: f32, c: f32, mode: Mode) -> f32 {
    let product = a * b;
    let (sum, error) = two_sum(product, c);
    if error.abs() > 0.0 {
        let overshot = (error < 0.0) != (sum < 0.0);
        f32::from_bits((sum.to_bits() - u32::from(overshot)) | 1)
    } else if mode.half_and_double().rounding == Rounding::Down {
        -(-product - c)
    } else {
        sum
    }
}

/// The same as a formula, for rounding to nearest.
pub fn fma_to_odd(a: Single, b: Single, c: Single) -> Single {
    let sum = a.mul_add(b, c);
    let from_c = sum - a * b;
    let error = (a * b - (sum - from_c)) + (c - from_c);
    let is_inexact = error.abs().above(0.0);
    let overshot = ((error ^ sum).dword() >> 31).only_in(is_inexact);
    Single::of_dword((sum.dword() - overshot) | is_inexact.one())
}

/// The bf16 in the low half.
#[inline(always)]
pub fn widen_bf16(bits: u32) -> f32 {
    f32::from_bits(bits << 16)
}

/// The nearest bf16, ties to even.
#[inline(always)]
pub fn nearest_bf16(value: f32) -> u32 {
    let bits = value.to_bits();
    if value.is_nan() { bits >> 16 | 0x40 } else { (bits + 0x7fff + (bits >> 16 & 1)) >> 16 }
}

/// The same as a formula.
pub fn nearest_bf16_of_number(value: Single) -> Unless<Uint> {
    let bits = value.dword();
    Unless(value.is_nan(), (bits + 0x7fff + (bits >> 16 & 1)) >> 16)
}

#[cfg(test)]
mod tests {
    use half::{bf16, f16};

    use super::*;

    #[test]
    fn conversions_agree_with_the_half_crate_at_every_value_and_every_tie() {
        for bits in (0..=u16::MAX).filter(|&bits| !f16::from_bits(bits).is_nan()) {
            let value = widen(bits.into());
            assert_eq!(value.to_bits(), f16::from_bits(bits).to_f32().to_bits());
            let tie = (value + widen(u32::from(bits) + 1).clamp(-65536.0, 65536.0)) / 2.0;
            for x in
                [value, tie.next_down(), tie, tie.next_up()].into_iter().filter(|x| !x.is_nan())
            {
                assert_eq!(nearest(x), u32::from(f16::from_f32(x).to_bits()), "{x}");
                assert_eq!(nearest_bf16(x), u32::from(bf16::from_f32(x).to_bits()), "{x}");
                assert!(widen(round(x, Rounding::Down)) <= x && x <= widen(round(x, Rounding::Up)));
            }
        }
    }
}
