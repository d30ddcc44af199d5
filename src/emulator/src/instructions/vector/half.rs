//! f16 and bf16 to and from f32, written without branches so that lane loops vectorise.
//!
//! f32 holds every f16 exactly and has more than twice its precision, so an f16 instruction is
//! the f32 one between a widening and a narrowing.

use super::float::{correction, two_sum};
use crate::state::{Mode, Rounding};

const SIGN: u32 = 0x8000;
const INFINITY: u32 = 0x7c00;
/// The difference between the two exponent biases, in an f32's exponent field.
const REBIAS: u32 = (127 - 15) << 23;
/// 2^-14.
pub const SMALLEST_NORMAL: f32 = 1.0 / 16384.0;

/// The f16 in the low half. A signaling NaN stays one.
#[inline(always)]
pub fn widen(bits: u32) -> f32 {
    let shifted = (bits & 0x7fff) << 13;
    let magnitude = match bits & INFINITY {
        0 => ((bits & 0x3ff) as i32 as f32 * (SMALLEST_NORMAL / 1024.0)).to_bits(),
        INFINITY => shifted + 2 * REBIAS,
        _ => shifted + REBIAS,
    };
    f32::from_bits(magnitude | (bits & SIGN) << 16)
}

/// The nearest f16, ties to even.
#[inline(always)]
pub fn nearest(value: f32) -> u32 {
    let bits = value.abs().to_bits();
    let magnitude = if value.is_nan() {
        INFINITY | 0x200 | bits >> 13 & 0x3ff
    } else if value.abs() < SMALLEST_NORMAL {
        // The last place of 0.5 is that of an f16 denormal, so the host's addition rounds for us.
        (value.abs() + 0.5).to_bits() - 0.5f32.to_bits()
    } else {
        ((bits - REBIAS + 0xfff + (bits >> 13 & 1)) >> 13).min(INFINITY)
    };
    magnitude | value.to_bits() >> 16 & SIGN
}

/// Rounds in any direction.
pub fn round(value: f32, rounding: Rounding) -> u32 {
    let bits = nearest(value);
    let rounded = f64::from(widen(bits));
    let up = correction(rounded, f64::from(value) - rounded, rounding);
    bits.wrapping_add_signed(if bits & SIGN == 0 { up } else { -up })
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
