//! The helpers from which compilers build correctly rounded division and angle reduction.
//!
//! The guides' pseudocode for these does not give right quotients as printed. Where this differs
//! from it, a comment says so; the differential tests divide over the whole range of each type.

use super::float;
use super::float::Float;
use crate::state::Rounding;
use formula::{Mask, Real};

/// The power of two by which a quotient is moved away from the ends of the range.
fn shift<T: Float>() -> i32 {
    if T::WIDE { 128 } else { 64 }
}

/// Whether both lie so far from the ends of the range that nothing is scaled, or the numerator is zero.
pub fn is_ordinary<const N: usize>(denominator: Real<N>, numerator: Real<N>) -> Mask {
    let is_moderate =
        |it: Real<N>| it.abs().at_least(2f64.powi(-47)) & it.abs().below(2f64.powi(48));
    is_moderate(denominator) & (is_moderate(numerator) | numerator.equals(0.0))
}

/// The magnitude of `quotient`, with the sign that it should have.
fn signed<T: Float>(quotient: T, denominator: T, numerator: T) -> T {
    T::from_raw(quotient.abs().raw() | (denominator.raw() ^ numerator.raw()) & T::SIGN)
}

/// `v_div_scale`: `value` is either of the other two. The flag says that only one of them gets
/// scaled, so that the quotient must be scaled back.
pub fn scale<T: Float>(value: T, denominator: T, numerator: T) -> (T, bool) {
    let (huge_gap, tiny_exponent) = if T::WIDE { (768, 53) } else { (96, 23) };
    let is_tiny = |exact: f64| exact.abs() < T::SMALLEST_NORMAL.into();
    let times =
        |direction: i32| float::ldexp(value, direction * shift::<T>(), Rounding::NearestEven);
    let only =
        |chosen: T, direction| (if value == chosen { times(direction) } else { value }, true);
    let gap = numerator.exponent() - denominator.exponent();
    let tiny_quotient =
        is_tiny(numerator.into() / denominator.into()) || gap <= 1 - T::ONE.exponent();
    if numerator == T::ZERO || denominator == T::ZERO {
        // The guides clear the flag here. tinygrad's tests, made on RDNA 3 hardware, have it set.
        (-T::nearest(f64::NAN).abs(), true)
    } else if denominator.is_nan() {
        (value, false)
    } else if gap >= huge_gap {
        only(denominator, 1)
    } else if denominator.exponent() == 0 {
        (times(1), false)
    } else if is_tiny(denominator.into().recip()) {
        // The guides scale the denominator up in the first case, which would overflow.
        if tiny_quotient { only(denominator, -1) } else { (times(-1), false) }
    } else if tiny_quotient {
        only(numerator, 1)
    } else if numerator.exponent() <= tiny_exponent {
        (times(1), false)
    } else {
        (value, false)
    }
}

/// `v_div_fmas`. The guides give one fixed factor, but it has to undo [`scale`] in both directions:
/// the estimate `c` is large if it was scaled down, and small if it was scaled up.
#[inline(always)]
pub fn fmas<T: Float>(a: T, b: T, c: T, scaled: bool) -> T {
    let direction = if c.exponent() > T::ONE.exponent() { 1 } else { -1 };
    if scaled { float::scaled_fma(a, b, c, direction * shift::<T>()) } else { a.mul_add(b, c) }
}

/// `v_div_fixup`. A quotient of finite values that has overflowed becomes `overflow`.
pub fn fixup<T: Float>(quotient: T, denominator: T, numerator: T, overflow: T) -> T {
    let (top, bottom): (f64, f64) = (numerator.into(), denominator.into());
    let vanishing_gap = if T::WIDE { -1075 } else { -150 };
    let magnitude = if numerator.is_nan() {
        return numerator.quieted();
    } else if denominator.is_nan() {
        return denominator.quieted();
    } else if top == 0.0 && bottom == 0.0 || top.is_infinite() && bottom.is_infinite() {
        return -T::nearest(f64::NAN).abs();
    } else if bottom == 0.0 || top.is_infinite() {
        T::nearest(f64::INFINITY)
    } else if top == 0.0
        || bottom.is_infinite()
        || numerator.exponent() - denominator.exponent() < vanishing_gap
    {
        T::ZERO
    } else if !quotient.into().is_finite() {
        // Refinement overflowed. The guides test the denominator here, which is known to be finite.
        overflow
    } else {
        quotient
    };
    signed(magnitude, denominator, numerator)
}

/// The bits of 2 / pi after the point.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
    0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
];

/// `v_trig_preop`: 53 bits of 2 / pi, past those that would only add whole turns to `angle`.
pub fn two_over_pi(angle: f64, piece: u32) -> f64 {
    let skipped = 53 * (piece % 32) as i32 + (angle.exponent() - 1077).max(0);
    let word = |offset| {
        TWO_OVER_PI.get(skipped as usize / 64 + offset).map_or(0, |&word| u128::from(word))
    };
    let bits = (word(0) << 64 | word(1)) << (skipped % 64) >> (128 - 53);
    let exponent = -53 - skipped + if angle.exponent() >= 1968 { 128 } else { 0 };
    float::ldexp(bits as f64, exponent, Rounding::TowardZero)
}
