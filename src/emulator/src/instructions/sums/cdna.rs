//! The sums of MFMA.

use super::terms::{
    Aligned, DEFAULT_NAN, Fixed, Product, Products, Row, Rule, WIDTH, keep_loop, power,
};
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
    fn sums(products: impl Products, c: &Row<f32>, _: i32) -> Row<f64> {
        let mut high = [0.0; WIDTH];
        let mut low = [0.0; WIDTH];
        // Products of f16 lie between 2^-48 and 2^32. Cut at 2^-8, each part adds exactly in f64.
        let shifter = 1.5 * power(52 - 8);
        for k in 0..N {
            keep_loop();
            for lane in 0..WIDTH {
                let product = products.get(k, lane).value();
                // Two products of bf16 need no cutting, and take a part each.
                let top = match (N, k) {
                    (2, 0) => product,
                    (2, _) => 0.0,
                    _ => product + shifter - shifter,
                };
                high[lane] += top;
                low[lane] += product - top;
            }
        }
        each!(|lane| sum_of_three(high[lane], low[lane], c[lane].into()))
    }

    fn exceptional(products: [Product; N], c: f32, _: Type) -> f32 {
        infinities(products, c, |product| product.value().is_finite())
    }
}

impl<const N: usize> Rule<N> for Tree {
    #[inline(always)]
    fn sums(products: impl Products, c: &Row<f32>, _: i32) -> Row<f64> {
        each!(|lane| {
            let first = pair(products.get(0, lane), products.get(1, lane));
            let last = pair(products.get(N - 2, lane), products.get(N - 1, lane));
            tree::<N>(first, last, c[lane]).into()
        })
    }

    /// The host's arithmetic has seen to infinities.
    fn exceptional(products: [Product; N], c: f32, _: Type) -> f32 {
        let sum =
            tree::<N>(pair(products[0], products[1]), pair(products[N - 2], products[N - 1]), c);
        if sum.is_nan() { DEFAULT_NAN } else { 0.0 }
    }
}

#[inline(always)]
fn pair(Product(a, b): Product, Product(c, d): Product) -> f32 {
    ((a.value * b.value).flushed() + (c.value * d.value).flushed()).flushed()
}

#[inline(always)]
fn tree<const N: usize>(first_pair: f32, last_pair: f32, c: f32) -> f32 {
    let all = if N == 2 { first_pair } else { (first_pair + last_pair).flushed() };
    (c.flushed() + all).flushed()
}

impl<const N: usize> Rule<N> for Chopped {
    /// A step of 16 is one of 8-bit factors, whose even and odd products are aligned apart.
    #[inline(always)]
    fn sums(products: impl Products, c: &Row<f32>, least: i32) -> Row<f64> {
        let sum = if N == 16 {
            let even = Aligned::of::<8, true>(products, 0, 2);
            let odd = Aligned::of::<8, true>(products, 1, 2);
            let exponents: Row<i32> = each!(|lane| even.exponents[lane].max(odd.exponents[lane]));
            let units = each!(|lane| even.get(lane).floored(exponents[lane])
                + odd.get(lane).floored(exponents[lane]));
            Aligned { units, exponents }
        } else {
            Aligned::of::<N, true>(products, 0, 1)
        };
        let mut tops = [0; WIDTH];
        let mut wholes = [0; WIDTH];
        let mut belows = [0; WIDTH];
        for lane in 0..WIDTH {
            let sum = sum.get(lane);
            let c = Fixed::of(c[lane], least);
            let top = sum.exponent.max(c.exponent);
            let is_dropped = (N == 16) & (c.exponent < top - 25);
            let whole = sum.floored(top) + if is_dropped { 0 } else { c.floored(top) };
            // The products keep eight bits more than C does.
            let shift = top - sum.exponent;
            let below = sum.units << (8 - shift).max(0) >> (shift - 8).clamp(0, 31) & 0xff;
            // Only 32 bits of the total reach the rounding, so each bit that `whole` has beyond 24
            // takes one from `below`. A denormal counts from the least exponent.
            let mut lost = (whole ^ whole >> 31) >> 24 | i32::from(top == least);
            for shift in [1, 2, 4] {
                lost |= lost >> shift;
            }
            tops[lane] = top;
            wholes[lane] = whole;
            belows[lane] = below & !lost;
        }
        each!(|lane| (f64::from(wholes[lane]) * 256.0 + f64::from(belows[lane]))
            * power(tops[lane] - 32))
    }

    /// A product of 2^128 or more is infinite.
    fn exceptional(products: [Product; N], c: f32, _: Type) -> f32 {
        infinities(products, c, |product| {
            let Fixed { units, exponent } = product.fixed();
            product.value().is_finite() & (exponent + (units.abs() >> 25) < 128)
        })
    }
}

/// The sum of C and the products that are not finite.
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
