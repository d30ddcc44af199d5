//! The sums of MFMA.

use std::array::from_fn;

use super::terms::{Aligned, Exponent, Product};
use formula::{Direction, Double, Mask, Pair, Real, Single, Uint};

/// gfx908 adds the products and C with no error, and rounds once.
pub fn exact<const N: usize>(products: &[Product<N>], c: Single) -> Real<N> {
    let value = |it: &Product<N>| Double::from_single(it.0.value) * Double::from_single(it.1.value);
    let [high, low] = match products {
        // Two products of bf16 take a part each.
        [first, second] => [value(first) + 0.0, value(second) + 0.0],
        // Products of f16 lie between 2^-48 and 2^32. Cut at 2^-8, each part adds exactly.
        _ => {
            products.iter().map(value).fold([0.0.into(); 2], |[high, low]: [Double; 2], product| {
                let shifter = 1.5 * 2f64.powi(52 - 8);
                let top = product + shifter - shifter;
                [high + top, low + (product - top)]
            })
        }
    };
    // Rounding this to f32 rounds the exact sum (Boldo and Melquiond).
    let (inner, inner_error) = two_sum(low, Double::from_single(c));
    let (outer, outer_error) = two_sum(high, inner);
    let sum = add_to_odd(outer, add_to_odd(outer_error, inner_error));
    Real::from_bits(if N == 2 { sum.to_bits() } else { sum.to_single().to_bits() })
}

/// gfx90a rounds each product and each sum of a tree, and flushes every denormal.
pub fn tree<const N: usize>(products: &[Product<N>], c: Single) -> Single {
    let add = |a: Single, b: Single| (a + b).flushed();
    let value = |it: Product<N>| (it.0.value * it.1.value).flushed();
    let pairs =
        products.as_chunks().0.iter().map(|&[first, second]| add(value(first), value(second)));
    pairs.reduce(add).map_or(c, |all| add(c.flushed(), all))
}

/// gfx942 cuts the products off 24 bits below the largest. A step of 16 is one of 8-bit factors,
/// whose even and odd products are aligned apart.
pub fn chopped<const N: usize>(products: &[Product<N>], c: Single, least: i32) -> Real<N> {
    let has_bytes = products.len() == 16;
    let sum = if has_bytes {
        let every_other =
            |first: usize| products[first..].iter().copied().step_by(2).collect::<Vec<_>>();
        let [even, odd] = [0, 1].map(|first| Aligned::of(&every_other(first), false));
        let exponent = even.exponent.max(odd.exponent);
        Aligned { units: even.floored(exponent) + odd.floored(exponent), exponent }
    } else {
        Aligned::of(products, false)
    };
    let own = Exponent::of(c, least);
    let top = sum.exponent.max(own);
    let addend = (Real::from_single(c) * top.units_in_one()).round(Direction::Down).chop();
    let is_dropped = Mask::from(has_bytes) & own.0.below((top + -25).0);
    let whole = addend.only_in(!is_dropped) + sum.floored(top);
    // The products keep eight bits more than C does. From 32 places below it, they are too small
    // to move it either way.
    let shift = top.places_above(sum.exponent).min(32);
    let below = sum.units.unsigned() << (Uint::from(32) - shift) >> 24;
    // Only 32 bits of the total reach the rounding, so each bit that `whole` has beyond 24 takes one
    // from `below`. A denormal counts from the least exponent.
    let size = (whole ^ whole >> 31).unsigned();
    let beyond = size >> 24 | (Mask::from(N == 2) & top.is(least)).one();
    let filled_from =
        |first: usize| from_fn(|it| (((it << first) + 1).next_power_of_two() - 1) as u8);
    let lost = Uint::look_up_bytes(filled_from(0), beyond)
        | Uint::look_up_bytes(filled_from(4), size >> 28);
    // Either part is exact even in f32.
    let low = Real::from_int((whole << 8 & 0xff00) | below.without(lost).signed());
    low.mul_add(1.0 / 256.0, Real::from_int(whole & !0xff)) * top.unit()
}

/// The rounded sum, and what rounding lost (Knuth).
fn two_sum(a: Double, b: Double) -> (Double, Double) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

/// An inexact sum gets an odd mantissa, which no later rounding takes for a tie.
fn add_to_odd(a: Double, b: Double) -> Double {
    let (sum, error) = two_sum(a, b);
    let overshot = (error ^ sum).is_negative().one();
    error
        .equals(0.0)
        .choose(sum, Double::from_bits((sum.to_bits() - overshot.into()) | Pair::from(1)))
}
