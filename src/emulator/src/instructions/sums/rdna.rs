//! The sums of WMMA, and of the dot products that are one step of it.

use super::terms::{
    Aligned, DEFAULT_NAN, Fixed, LEAST_F32, NO_EXPONENT, Product, Products, Row, Rule, WIDTH, power,
};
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
    fn sums(products: impl Products, c: &Row<f32>, least: i32) -> Row<f64> {
        let mut sum = Aligned { units: [0; _], exponents: [0; _] };
        for (lane, &c) in c.iter().enumerate() {
            let first = products.get(0, lane);
            let second = products.get(1, lane);
            let is_negative = c.is_sign_negative();
            let c = addend(c.flushed(), least);
            let has_exponent = (c.units != 0) | (least != LEAST_F32);
            let top = first.fixed().exponent.max(second.fixed().exponent);
            let top = top.max(if has_exponent { c.exponent } else { NO_EXPONENT });
            let units = c.magnitude(top)
                + against(first, is_negative, top)
                + against(second, is_negative, top);
            let is_zero = c.units | first.fixed().units | second.fixed().units == 0;
            let units = if is_negative { -units } else { units };
            sum.units[lane] = if is_zero { 0 } else { units };
            sum.exponents[lane] = top;
        }
        sum.values()
    }

    /// It rounds to 24 bits whatever the exponent, and only then flushes.
    #[inline(always)]
    fn round(sum: f64) -> f32 {
        let is_flushed = sum.abs() < power(LEAST_F32) * (1.0 - power(-25));
        if is_flushed { 0.0 } else { sum as f32 }
    }

    fn exceptional(products: [Product; 2], c: f32, result: Type) -> f32 {
        exceptional(products, c, result)
    }
}

impl<const N: usize> Rule<N> for Floored {
    /// A step of 8 is one of 8-bit factors.
    #[inline(always)]
    fn sums(products: impl Products, c: &Row<f32>, least: i32) -> Row<f64> {
        let (first, second) = match N {
            2 => (
                Aligned::of::<2, false>(products, 0, 1),
                Aligned { units: [0; _], exponents: [NO_EXPONENT; _] },
            ),
            4 => (Aligned::of::<2, false>(products, 0, 1), Aligned::of::<2, false>(products, 2, 1)),
            _ => (Aligned::of::<4, false>(products, 0, 1), Aligned::of::<4, false>(products, 4, 1)),
        };
        let mut sum = Aligned { units: [0; _], exponents: [0; _] };
        for (lane, &c) in c.iter().enumerate() {
            let c = addend(c, least);
            let top = first.exponents[lane].max(second.exponents[lane]).max(c.exponent);
            // A C that is wholly shifted out adds nothing, even if it is negative.
            let is_dropped = (c.magnitude(top) == 0) & (top - 24 > least);
            let c = if is_dropped { 0 } else { c.floored(top) };
            sum.units[lane] = first.get(lane).floored(top) + second.get(lane).floored(top) + c;
            sum.exponents[lane] = top;
        }
        sum.values()
    }

    /// Adding zero makes every zero positive.
    #[inline(always)]
    fn round(sum: f64) -> f32 {
        sum as f32 + 0.0
    }

    fn exceptional(products: [Product; N], c: f32, result: Type) -> f32 {
        exceptional(products, c, result)
    }
}

impl Aligned {
    #[inline(always)]
    fn values(&self) -> Row<f64> {
        each!(|lane| f64::from(self.units[lane]) * power(self.exponents[lane] - 24))
    }
}

/// What a product adds to the magnitude of a C with this sign.
#[inline(always)]
fn against(product: Product, is_negative: bool, exponent: i32) -> i32 {
    let magnitude = product.fixed().magnitude(exponent);
    let is_opposed =
        product.0.value.is_sign_negative() ^ product.1.value.is_sign_negative() ^ is_negative;
    if is_opposed { !magnitude } else { magnitude }
}

#[inline(always)]
fn addend(c: f32, least: i32) -> Fixed {
    let Fixed { units, exponent } = Fixed::of(c, least);
    Fixed { units: units << EXTRA_BITS, exponent: exponent - EXTRA_BITS }
}

/// A NaN factor comes first, then products that make a NaN between them, and then a NaN C.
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
