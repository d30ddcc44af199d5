//! What the transcendentals mean: each is worked out in f64, and rounded once.
//!
//! `libm` gives the value, rather than the host, so that every machine gives the same bits. Vector
//! loops use a polynomial instead, and leave to `libm` each lane in which the two could round apart.

use std::f64::consts::{LN_2, LOG2_E, TAU};

use super::float::Float;
use super::kernel::{Kernel, slow, vector};
use super::value::Unless;
use isa::Transcendental;

/// The meaning for f32, and for f16 by way of it.
pub fn single(function: Transcendental) -> Kernel {
    use Transcendental::{Cos, Exp, Log, Rcp, Rsq, Sin, Sqrt, Tanh};
    let exact = exact(function);
    // The unit takes no denormals and gives none, whatever MODE says, but for the sine and cosine.
    let rounded = move |a: f32| match function {
        Sin | Cos if a.is_nan() => a.quieted(),
        Sin | Cos => exact(a.into()) as f32,
        _ => (exact(a.flushed().into()) as f32).flushed(),
    };
    let is_positive = |a: f32| (f32::MIN_POSITIVE..f32::INFINITY).contains(&a);
    let ordinary = match function {
        Rcp => return vector(|a: f32| (1.0 / a.flushed()).flushed()),
        Tanh => return slow(rounded),
        Sqrt => vector(move |a: f32| Unless(!is_positive(a) & (a != 0.0), a.sqrt())),
        Rsq => vector(move |a: f32| Unless(!is_positive(a), f64::from(a).sqrt().recip() as f32)),
        Exp => vector(|a: f32| {
            // All that is lower gives zero, as this does once it is flushed.
            let Unless(is_near_tie, value) = narrowed(exp2(if a < -128.0 { -128.0 } else { a }));
            let is_in_range = a < 128.0;
            Unless(is_near_tie | !is_in_range, value.flushed())
        }),
        Log => vector(move |a: f32| {
            let Unless(is_near_tie, value) = narrowed(log2(a));
            Unless(is_near_tie | !is_positive(a), value)
        }),
        Sin | Cos => vector(move |a: f32| {
            let turns = f64::from(a) - f64::from(a.round_ties_even());
            let turns = if function == Cos { 0.25 - turns.abs() } else { turns };
            let Unless(is_near_tie, value) = narrowed(sine(TAU * quarter_turns(turns)));
            Unless(is_near_tie | !is_positive(value.abs()), value)
        }),
    };
    ordinary.or_else(rounded)
}

/// Rounds a value whose relative error is under 2^-40, unless that leaves the result in doubt.
#[inline(always)]
fn narrowed(value: f64) -> Unless<f32> {
    const ERROR: f64 = 1.0 / (1u64 << 40) as f64;
    let low = (value * (1.0 - ERROR)) as f32;
    let high = (value * (1.0 + ERROR)) as f32;
    Unless(low != high, low)
}

/// The coefficients of the series of e^(x * `factor`).
const fn exponential_series<const N: usize>(factor: f64) -> [f64; N] {
    let mut terms = [1.0; N];
    let mut n = 1;
    while n < N {
        terms[n] = terms[n - 1] * factor / n as f64;
        n += 1;
    }
    terms
}

#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    // The even and the odd terms are two chains, each half as long to wait for.
    let mut sums = [0.0; 2];
    for n in (0..N).rev() {
        let sum: &mut f64 = &mut sums[n % 2];
        *sum = if n + 2 < N { sum.mul_add(x * x, coefficients[n]) } else { coefficients[n] };
    }
    sums[1].mul_add(x, sums[0])
}

/// For -128 up to 128.
#[inline(always)]
fn exp2(a: f32) -> f64 {
    // Adding this rounds to a whole number, which is then in the low bits.
    const SHIFTER: f64 = (3u64 << 51) as f64;
    let shifted = f64::from(a) + SHIFTER;
    let fraction = f64::from(a) - (shifted - SHIFTER);
    let power = polynomial(fraction, const { exponential_series::<11>(LN_2) });
    f64::from_bits(power.to_bits().wrapping_add(shifted.to_bits() << 52))
}

/// For a normal number above zero.
#[inline(always)]
fn log2(a: f32) -> f64 {
    // The mantissa is taken to lie round 1, from the root of a half to the root of 2.
    let exponent = a.to_bits().wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
    let mantissa = f64::from(f32::from_bits(a.to_bits().wrapping_sub((exponent << 23) as u32)));
    // The logarithm is twice the inverse hyperbolic tangent of this.
    let x = (mantissa - 1.0) / (mantissa + 1.0);
    let series =
        [1.0, 1.0 / 3.0, 1.0 / 5.0, 1.0 / 7.0, 1.0 / 9.0, 1.0 / 11.0, 1.0 / 13.0, 1.0 / 15.0];
    (x * (2.0 * LOG2_E)).mul_add(polynomial(x * x, series), exponent.into())
}

/// For a quarter of a turn either way.
#[inline(always)]
fn sine(x: f64) -> f64 {
    const E: [f64; 18] = exponential_series(1.0);
    x * polynomial(-x * x, [E[1], E[3], E[5], E[7], E[9], E[11], E[13], E[15], E[17]])
}

/// The f64 forms give only an estimate for Newton's method to refine: 24 bits, and here a 26th, as
/// in the captures of `v_sqrt_f64(1.0)` and `v_rcp_f64(3.0)`.
pub fn estimate(function: Transcendental, a: f64) -> f64 {
    let value = if a.is_nan() { a.quieted() } else { exact(function)(a) };
    let is_power_of_two = value.to_bits() << 12 == 0;
    if !value.is_normal() || is_power_of_two && function != Transcendental::Sqrt {
        return value;
    }
    f64::from_bits(value.to_bits() >> 28 << 28 | 1 << 26)
}

pub fn exact(function: Transcendental) -> fn(f64) -> f64 {
    match function {
        Transcendental::Exp => libm::exp2,
        Transcendental::Log => |a| if a < 0.0 { -f64::NAN } else { libm::log2(a) },
        Transcendental::Rcp => f64::recip,
        Transcendental::Rsq => |a| if a < 0.0 { -f64::NAN } else { a.sqrt().recip() },
        Transcendental::Sqrt => |a| if a < 0.0 { -f64::NAN } else { a.sqrt() },
        Transcendental::Sin => |a| {
            if a.is_infinite() {
                -f64::NAN
            } else if a == 0.0 {
                a
            } else {
                sine_of_turns(a - a.round())
            }
        },
        Transcendental::Cos => |a| {
            if a.is_infinite() { -f64::NAN } else { sine_of_turns(0.25 - (a - a.round()).abs()) }
        },
        Transcendental::Tanh => libm::tanh,
    }
}

fn sine_of_turns(turns: f64) -> f64 {
    libm::sin(TAU * quarter_turns(turns))
}

/// Folds half a turn either way to a quarter with the same sine, which makes the zeros exact.
#[inline(always)]
fn quarter_turns(turns: f64) -> f64 {
    if turns.abs() > 0.25 { 0.5f64.copysign(turns) - turns } else { turns }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_polynomial_is_as_close_as_its_rounding_assumes() {
        let is_close =
            |found: f64, exact: f64| (found - exact).abs() <= exact.abs() / 2f64.powi(41);
        for step in -20_000..=20_000 {
            let x = step as f32 / 20_000.0;
            assert!(is_close(exp2(127.5 * x), libm::exp2((127.5 * x).into())), "{x}");
            let turn = TAU * f64::from(x) / 4.0;
            assert!(is_close(sine(turn), libm::sin(turn)), "{x}");
            for a in [1.0 + x / 2.0, (100.0 * x).exp2()] {
                assert!(is_close(log2(a), libm::log2(a.into())), "{a}");
            }
        }
    }
}
