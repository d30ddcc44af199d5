//! The sums of MFMA.

use super::{DEFAULT_NAN, Fixed, LEAST_F32, Product, Rule, leading_power, pick, power};
use crate::instructions::vector::float::{Float, two_sum};
use isa::Type;

/// gfx908 adds the products and C with no error, and rounds once.
pub struct Exact;
/// gfx90a rounds each product and each sum of a tree, and flushes every denormal.
pub struct Tree;
/// gfx942 cuts the products off 24 bits below the largest.
pub struct Chopped;

impl<const N: usize> Rule<N> for Exact {
    #[inline(always)]
    fn sum(products: [Product; N], c: f32, _: i32) -> f64 {
        if N == 2 {
            return sum_of_three(products[0].value(), products[1].value(), c.into());
        }
        // Products of f16 lie between 2^-48 and 2^32. Cut at 2^-8, each part adds exactly in f64.
        let shifter = 1.5 * power(52 - 8);
        let mut high = 0.0;
        let mut low = 0.0;
        for product in products {
            let top = product.value() + shifter - shifter;
            high += top;
            low += product.value() - top;
        }
        sum_of_three(high, low, c.into())
    }

    #[inline(always)]
    fn exceptional(products: [Product; N], c: f32, _: Type) -> f32 {
        infinities(products, c, |product| product.value().is_finite())
    }
}

impl<const N: usize> Rule<N> for Tree {
    #[inline(always)]
    fn sum(products: [Product; N], c: f32, _: i32) -> f64 {
        let product = |index: usize| (products[index].0.value * products[index].1.value).flushed();
        let pair = |first: usize| (product(first) + product(first + 1)).flushed();
        let all = if N == 2 { pair(0) } else { (pair(0) + pair(2)).flushed() };
        (c.flushed() + all).flushed().into()
    }

    /// The host's arithmetic has seen to infinities.
    #[inline(always)]
    fn exceptional(products: [Product; N], c: f32, _: Type) -> f32 {
        if Self::sum(products, c, LEAST_F32).is_nan() { DEFAULT_NAN } else { 0.0 }
    }
}

impl<const N: usize> Rule<N> for Chopped {
    /// A step of 16 is one of 8-bit factors.
    #[inline(always)]
    fn sum(products: [Product; N], c: f32, least: i32) -> f64 {
        let sum = if N == 16 {
            let even = Fixed::aligned::<8>(pick(&products, 0, 2), Fixed::chopped);
            let odd = Fixed::aligned::<8>(pick(&products, 1, 2), Fixed::chopped);
            Fixed::aligned([even, odd], Fixed::floored)
        } else {
            Fixed::aligned::<N>(pick(&products, 0, 1), Fixed::chopped)
        };
        let c = Fixed::of(c, least);
        let top = sum.exponent.max(c.exponent);
        let is_dropped = N == 16 && c.exponent < top - 25;
        let whole = sum.floored(top) + if is_dropped { 0 } else { c.floored(top) };
        // The products keep eight bits more than C does.
        let shift = top - sum.exponent;
        let below = sum.units << (8 - shift).max(0) >> (shift - 8).clamp(0, 31) & 0xff;
        let total = (f64::from(whole) * 256.0 + f64::from(below)) * power(top - 32);
        // Only 32 bits of the total reach the rounding.
        let unit = leading_power(total, least) * power(-31);
        (total * reciprocal(unit)).floor() * unit
    }

    /// A product of 2^128 or more is infinite.
    #[inline(always)]
    fn exceptional(products: [Product; N], c: f32, _: Type) -> f32 {
        infinities(products, c, |product| {
            let Fixed { units, exponent } = product.fixed();
            product.value().is_finite() & (exponent + (units.abs() >> 25) < 128)
        })
    }
}

/// The sum of C and the products that are not finite.
#[inline(always)]
fn infinities<const N: usize>(
    products: [Product; N],
    c: f32,
    is_finite: impl Fn(Product) -> bool,
) -> f32 {
    let mut sum = f64::from(c);
    for product in products {
        sum += if is_finite(product) { 0.0 } else { product.value() * f64::INFINITY };
    }
    if sum.is_nan() { DEFAULT_NAN } else { sum as f32 }
}

/// Of a power of two.
#[inline(always)]
fn reciprocal(value: f64) -> f64 {
    f64::from_bits(2 * 1f64.to_bits() - value.to_bits())
}

/// `a + b + c`, such that rounding it to f32 rounds the exact sum (Boldo and Melquiond).
#[inline(always)]
fn sum_of_three(a: f64, b: f64, c: f64) -> f64 {
    let (inner, inner_error) = two_sum(b, c);
    let (outer, outer_error) = two_sum(a, inner);
    add_to_odd(outer, add_to_odd(outer_error, inner_error))
}

/// An inexact sum gets an odd mantissa, which no later rounding takes for a tie.
#[inline(always)]
fn add_to_odd(a: f64, b: f64) -> f64 {
    let (sum, error) = two_sum(a, b);
    let overshot = (error < 0.0) != (sum < 0.0);
    let odd = f64::from_bits(sum.to_bits().wrapping_sub(overshot.into()) | 1);
    if error == 0.0 { sum } else { odd }
}
