//! The sums of MFMA.

use super::terms::{
    Aligned, DEFAULT_NAN, Product, Products, Row, Rule, Term, WIDTH, exponent_of, keep_loop,
};
use crate::host::Host;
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
    fn sums<T: Term>(_: impl Host, products: impl Products<T>, c: &Row<f32>, _: i32) -> Row<T> {
        let mut high = [0.0; WIDTH];
        let mut low = [0.0; WIDTH];
        // Products of f16 lie between 2^-48 and 2^32. Cut at 2^-8, each part adds exactly in f64.
        let shifter = 1.5 * f64::power(52 - 8);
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
        each!(|lane| T::nearest(sum_of_three(high[lane], low[lane], c[lane].into())))
    }

    fn exceptional(products: [Product<f64>; N], c: f32, _: Type) -> f32 {
        infinities(products, c, |product| product.value().is_finite())
    }
}

impl<const N: usize> Rule<N> for Tree {
    #[inline(always)]
    fn sums<T: Term>(_: impl Host, products: impl Products<T>, c: &Row<f32>, _: i32) -> Row<T> {
        each!(|lane| {
            let first = pair(products.get(0, lane), products.get(1, lane));
            let last = pair(products.get(N - 2, lane), products.get(N - 1, lane));
            T::nearest(tree::<N>(first, last, c[lane]).into())
        })
    }

    fn exceptional(products: [Product<f64>; N], c: f32, _: Type) -> f32 {
        let sum =
            tree::<N>(pair(products[0], products[1]), pair(products[N - 2], products[N - 1]), c);
        if sum.is_nan() { DEFAULT_NAN } else { sum }
    }
}

#[inline(always)]
fn pair<T>(Product(a, b): Product<T>, Product(c, d): Product<T>) -> f32 {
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
    fn sums<T: Term>(
        host: impl Host,
        products: impl Products<T>,
        c: &Row<f32>,
        least: i32,
    ) -> Row<T> {
        let sum = if N == 16 {
            let even = Aligned::of::<8, true, T>(host, products, 0, 2);
            let odd = Aligned::of::<8, true, T>(host, products, 1, 2);
            let exponents: Row<i32> = each!(|lane| even.exponents[lane].max(odd.exponents[lane]));
            let units = each!(
                |lane| even.floored(lane, exponents[lane]) + odd.floored(lane, exponents[lane])
            );
            Aligned { units, exponents }
        } else {
            Aligned::of::<N, true, T>(host, products, 0, 1)
        };
        let own: Row<i32> = each!(|lane| exponent_of(c[lane], least));
        let tops: Row<i32> = each!(|lane| sum.exponents[lane].max(own[lane]));
        let scaled = |lane: usize| T::nearest(c[lane].into()) * T::power(24 - tops[lane]);
        let addends = T::chop(host, each!(|lane| scaled(lane).floor()));
        each!(|lane| {
            let top = tops[lane];
            let is_dropped = (N == 16) & (own[lane] < top - 25);
            let whole = sum.floored(lane, top) + if is_dropped { 0 } else { addends[lane] };
            // The products keep eight bits more than C does.
            let shift = (top - sum.exponents[lane]) as u32;
            let kept = shift.min(8);
            let below = (sum.units[lane] >> (shift - kept).min(31)).wrapping_shl(8 - kept);
            // Only 32 bits of the total reach the rounding, so each bit that `whole` has beyond 24
            // takes one from `below`. A denormal counts from the least exponent.
            let beyond = (whole ^ whole >> 31) >> 24 | i32::from(T::WIDE & (top == least));
            // The exponent of a float is the quickest way to count its bits.
            let lost = ((beyond as f32 + 0.5).to_bits() >> 23).wrapping_sub(126);
            let below = below & 0xff & (-1_i32).wrapping_shl(lost);
            // Either part is exact even in f32.
            let low = T::of_integer((whole & 0xff) << 8 | below);
            low.mul_add(T::power(-8), T::of_integer(whole & !0xff)) * T::power(top - 24)
        })
    }

    /// A product of 2^128 or more is infinite.
    fn exceptional(products: [Product<f64>; N], c: f32, _: Type) -> f32 {
        infinities(products, c, |it| it.value().is_finite() & (it.term().abs() < f64::power(128)))
    }
}

/// The sum of C and the products that are not finite.
fn infinities<const N: usize>(
    products: [Product<f64>; N],
    c: f32,
    is_finite: impl Fn(Product<f64>) -> bool,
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
