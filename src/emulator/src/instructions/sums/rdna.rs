//! The sums of WMMA, and of the dot products that are one step of it.

use super::{DEFAULT_NAN, Fixed, LEAST_F32, NO_EXPONENT, Product, Rule, pick, power};
use crate::instructions::vector::float::Float;
use isa::Type;

/// gfx11 adds a term whose sign is not C's as a ones' complement, even a zero. So -1 + 24 + 32 is
/// not 55.
pub struct Complemented;
/// gfx12 aligns each half of the products, and then both sums with C, always rounding down.
pub struct Floored;

/// C keeps this many bits more than a product of the same exponent.
const EXTRA_BITS: i32 = 2;

impl Rule<2> for Complemented {
    #[inline(always)]
    fn sum(products: [Product; 2], c: f32, least: i32) -> f64 {
        let is_negative = c.is_sign_negative();
        let mut c = addend(c.flushed(), least);
        if c.units == 0 && least == LEAST_F32 {
            c.exponent = NO_EXPONENT;
        }
        let [first, second] = pick(&products, 0, 1);
        let top = first.exponent.max(second.exponent).max(c.exponent);
        let mut units = c.magnitude(top);
        for Product(a, b) in products {
            let magnitude = Product(a, b).fixed().magnitude(top);
            let is_opposed = a.value.is_sign_negative() ^ b.value.is_sign_negative() ^ is_negative;
            units += if is_opposed { !magnitude } else { magnitude };
        }
        let is_zero = c.units | first.units | second.units == 0;
        let units = if is_negative { -units } else { units };
        if is_zero { 0.0 } else { f64::from(units) * power(top - 24) }
    }

    /// It rounds to 24 bits whatever the exponent, and only then flushes.
    #[inline(always)]
    fn round(sum: f64) -> f32 {
        let is_flushed = sum.abs() < power(LEAST_F32) * (1.0 - power(-25));
        if is_flushed { 0.0 } else { sum as f32 }
    }

    #[inline(always)]
    fn exceptional(products: [Product; 2], c: f32, result: Type) -> f32 {
        exceptional(products, c, result)
    }
}

impl<const N: usize> Rule<N> for Floored {
    /// A step of 8 is one of 8-bit factors.
    #[inline(always)]
    fn sum(products: [Product; N], c: f32, least: i32) -> f64 {
        let group = |first| match N {
            8 => Fixed::aligned::<4>(pick(&products, first, 1), Fixed::floored),
            _ => Fixed::aligned::<2>(pick(&products, first, 1), Fixed::floored),
        };
        let first = group(0);
        let second = if N == 2 { Fixed { units: 0, ..first } } else { group(N / 2) };
        let c = addend(c, least);
        let top = first.exponent.max(second.exponent).max(c.exponent);
        // A C that is wholly shifted out adds nothing, even if it is negative.
        let is_dropped = (c.magnitude(top) == 0) & (top - 24 > least);
        let c = if is_dropped { 0 } else { c.floored(top) };
        f64::from(first.floored(top) + second.floored(top) + c) * power(top - 24)
    }

    /// Adding zero makes every zero positive.
    #[inline(always)]
    fn round(sum: f64) -> f32 {
        sum as f32 + 0.0
    }

    #[inline(always)]
    fn exceptional(products: [Product; N], c: f32, result: Type) -> f32 {
        exceptional(products, c, result)
    }
}

#[inline(always)]
fn addend(c: f32, least: i32) -> Fixed {
    let Fixed { units, exponent } = Fixed::of(c, least);
    Fixed { units: units << EXTRA_BITS, exponent: exponent - EXTRA_BITS }
}

/// A NaN factor comes first, then products that make a NaN between them, and then a NaN C.
#[inline(always)]
fn exceptional<const N: usize>(products: [Product; N], c: f32, result: Type) -> f32 {
    // The payload is 0xa3d, or as much of its low end as the result's format holds.
    let factor_nan = f32::from_bits(match result {
        Type::F16 => 0xffc7_a000,
        Type::Bf16 => 0xfffd_0000,
        _ => 0xffc0_0a3d,
    });
    let mut has_nan_factor = false;
    let mut sum = 0.0;
    for product in products {
        has_nan_factor |= product.0.value.is_nan() | product.1.value.is_nan();
        sum += if product.value().is_finite() { 0.0 } else { product.value() as f32 };
    }
    if has_nan_factor {
        factor_nan
    } else if sum.is_nan() {
        // 8-bit factors have only the one NaN.
        if N == 8 { factor_nan } else { DEFAULT_NAN }
    } else if c.is_nan() {
        c.quieted()
    } else if (sum + c).is_nan() {
        DEFAULT_NAN
    } else {
        sum + c
    }
}
