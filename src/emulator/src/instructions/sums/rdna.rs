//! The sums of WMMA, and of the dot products that are one step of it.

use super::terms::{
    Aligned, DEFAULT_NAN, LEAST_F32, Product, Products, Row, Rule, Term, WIDTH, exponent_of,
    largest_exponents,
};
use crate::host::Host;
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
    fn sums<T: Term>(
        host: impl Host,
        products: impl Products<T>,
        c: &Row<f32>,
        least: i32,
    ) -> Row<T> {
        let c: Row<f32> = each!(|lane| if T::WIDE { c[lane].flushed() } else { c[lane] });
        let largest = largest_exponents::<2, T>(products, 0, 1);
        let tops: Row<i32> = each!(|lane| {
            // In f32 the exponent that a zero would have is below every product's anyway.
            let has_exponent = !T::WIDE | (c[lane] != 0.0) | (least != LEAST_F32);
            let own = exponent_of(c[lane], least) - EXTRA_BITS;
            largest[lane].max(if has_exponent { own } else { T::LEAST })
        });
        let power_like_c = |exponent: i32, lane: usize| {
            T::from_raw(T::power(exponent).raw() | T::nearest(c[lane].into()).raw() & T::SIGN)
        };
        let scales: Row<T> = each!(|lane| power_like_c(24 - tops[lane], lane));
        let mut units = T::chop(host, each!(|lane| T::nearest(c[lane].into()) * scales[lane]));
        for k in 0..2 {
            let scaled: Row<T> = each!(|lane| products.get(k, lane).term() * scales[lane]);
            let chopped = T::chop(host, scaled);
            let is_opposed = |lane: usize| scaled[lane].raw() & T::SIGN != 0;
            units = each!(|lane| units[lane] + chopped[lane] - i32::from(is_opposed(lane)));
        }
        each!(|lane| {
            let is_zero = match T::WIDE {
                true => (largest[lane] == T::LEAST) & (c[lane] == 0.0),
                false => tops[lane] == T::LEAST,
            };
            let units = T::of_integer(if is_zero { 0 } else { units[lane] });
            units.mul_add(power_like_c(tops[lane] - 24, lane), T::ZERO)
        })
    }

    /// It rounds to 24 bits whatever the exponent, and only then flushes.
    #[inline(always)]
    fn round<T: Term>(sum: T) -> f32 {
        let sum: f64 = sum.into();
        let is_flushed = T::WIDE && sum.abs() < f64::power(LEAST_F32) * (1.0 - f64::power(-25));
        if is_flushed { 0.0 } else { sum as f32 }
    }

    fn exceptional(products: [Product<f64>; 2], c: f32, result: Type) -> f32 {
        exceptional(products, c, result)
    }
}

impl<const N: usize> Rule<N> for Floored {
    /// A step of 8 is one of 8-bit factors.
    #[inline(always)]
    fn sums<T: Term>(
        host: impl Host,
        products: impl Products<T>,
        c: &Row<f32>,
        least: i32,
    ) -> Row<T> {
        let first = match N {
            8 => Aligned::of::<4, false, T>(host, products, 0, 1),
            _ => Aligned::of::<2, false, T>(host, products, 0, 1),
        };
        let second = match N {
            2 => Aligned { units: [0; _], exponents: [T::LEAST; _] },
            4 => Aligned::of::<2, false, T>(host, products, 2, 1),
            _ => Aligned::of::<4, false, T>(host, products, 4, 1),
        };
        let tops: Row<i32> = each!(|lane| {
            let own = exponent_of(c[lane], least) - EXTRA_BITS;
            first.exponents[lane].max(second.exponents[lane]).max(own)
        });
        let addends = T::chop(
            host,
            each!(|lane| {
                let scaled = T::nearest(c[lane].into()) * T::power(24 - tops[lane]);
                // A C that is wholly shifted out adds nothing, even if it is negative.
                let is_dropped = (scaled.abs() < T::ONE) & (!T::WIDE | (tops[lane] - 24 > least));
                if is_dropped { T::ZERO } else { scaled.floor() }
            }),
        );
        each!(|lane| {
            let top = tops[lane];
            let units = first.floored(lane, top) + second.floored(lane, top) + addends[lane];
            T::of_integer(units) * T::power(top - 24)
        })
    }

    /// Adding zero makes every zero positive.
    #[inline(always)]
    fn round<T: Term>(sum: T) -> f32 {
        let rounded = sum.into() as f32;
        if T::WIDE { rounded + 0.0 } else { rounded }
    }

    fn exceptional(products: [Product<f64>; N], c: f32, result: Type) -> f32 {
        exceptional(products, c, result)
    }
}

/// A NaN factor comes first, then products that make a NaN between them, and then a NaN C.
fn exceptional<const N: usize>(products: [Product<f64>; N], c: f32, result: Type) -> f32 {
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
