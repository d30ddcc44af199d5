//! What the transcendentals mean: each is the f64 result, rounded once.
//!
//! `libm` gives the value, rather than the host, so that every machine gives the same bits. The
//! formulas use a polynomial instead, and leave to `libm` each lane in which the two could round apart.

use std::f64::consts::{LN_2, LOG2_E, TAU};

use super::float::Float;
use super::kernel::{Kernel, formula, slow};
use super::typed::Unless;
use super::value::Unflushed;
use formula::{Direction, Double, Mask, Pair, Single, Uint};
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
    let is_positive = |a: Single| a.at_least(f64::from(f32::MIN_POSITIVE)) & a.below(f64::INFINITY);
    let ordinary = match function {
        Rcp => {
            return formula(|Unflushed(a): Unflushed<Single>| {
                Unflushed((Single::from(1.0) / a.flushed()).flushed())
            });
        }
        Tanh => return slow(rounded),
        Sqrt => formula(move |a: Single| Unless(!is_positive(a) & !a.equals(0.0), a.sqrt())),
        Rsq => formula(move |a: Single| {
            Unless(!is_positive(a), (Double::from(1.0) / Double::from_single(a).sqrt()).to_single())
        }),
        Exp => formula(|Unflushed(a): Unflushed<Single>| {
            let Unless(is_near_tie, value) = exp2(a);
            let flushed = Single::of_dword(value.dword().only_in(a.at_least(-126.0)));
            Unless(is_near_tie | !a.below(128.0), Unflushed(flushed))
        }),
        Log => formula(move |a: Single| {
            let Unless(is_near_tie, value) = narrowed(log2(a));
            Unless(is_near_tie | !is_positive(a), value)
        }),
        Sin | Cos => formula(move |a: Single| {
            let turns = Double::from_single(a - a.round(Direction::NearestEven));
            let turns = if function == Cos { Double::from(0.25) - turns.abs() } else { turns };
            let folded = turns.abs().above(0.25).choose((turns.sign() | 0.5) - turns, turns);
            let Unless(is_near_tie, value) = narrowed(sine(folded * TAU));
            Unless(is_near_tie | !is_positive(value.abs()), value)
        }),
    };
    ordinary.or_else(rounded)
}

/// Rounds a value whose relative error is under 2^-40, unless that leaves the result in doubt.
fn narrowed(value: Double) -> Unless<Single> {
    /// That error in units of the last place, and the bits that rounding drops.
    const ERROR: u32 = 1 << (53 - 40);
    const DROPPED: u32 = 1 << (53 - 24);
    let from_tie = (value.to_bits().0 + (DROPPED / 2 + ERROR)) & (DROPPED - 1);
    Unless(from_tie.signed().below(2 * ERROR as i32), value.to_single())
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

fn polynomial(x: Double, coefficients: &[f64]) -> Double {
    // The even and the odd terms are two chains, each half as long to wait for.
    let chain = |first: usize| {
        let terms = coefficients[first..].iter().step_by(2).rev().map(|&it| Double::from(it));
        terms.reduce(|sum, coefficient| sum.mul_add(x * x, coefficient)).unwrap_or(0.0.into())
    };
    chain(1).mul_add(x, chain(0))
}

/// For -126 up to 128. It takes half the work in singles, where each value that needs more digits
/// is a rounded part and the rest.
fn exp2(a: Single) -> Unless<Single> {
    // Adding this rounds to eighths, which are then in the low bits.
    const SHIFTER: f64 = (3 << 19) as f64;
    const SERIES: [f64; 6] = exponential_series(LN_2);
    // The least multiple of 2^-23 with which every input that is not in doubt is right.
    const DOUBT: f64 = 2.0 / (1 << 23) as f64;
    let shifted = a + SHIFTER;
    let (eighths, x) = (shifted.dword(), a - (shifted - SHIFTER));
    let rounded = |value: f64| f64::from(value as f32);
    let look_up = |part: &dyn Fn(f64) -> f64| {
        let entry = |eighth: usize| (part(libm::exp2(eighth as f64 / 8.0)) as f32).to_bits();
        Single::of_dword(Uint::group(std::array::from_fn(entry)).permuted(eighths))
    };
    // The result is `power` times 1 + `first` + `others`.
    let (power, error) = (look_up(&|it| it), look_up(&|it| it / rounded(it) - 1.0));
    let first = x * LN_2;
    let tail = x.mul_add(SERIES[5], SERIES[4]).mul_add(x, SERIES[3]).mul_add(x, SERIES[2]);
    let slope = x.mul_add(tail, error.mul_add(LN_2, LN_2 - rounded(LN_2)));
    let others = x.mul_add(slope, error - x.mul_add(-LN_2, first));
    let most = power.mul_add(first, power);
    let rest = power.mul_add(others, power.mul_add(first, power - most));
    let [one, other] = [1.0 + DOUBT, 1.0 - DOUBT].map(|it| rest.mul_add(it, most).dword());
    Unless(!one.equals(other), Single::of_dword(one + (eighths << 20 & 0xff80_0000)))
}

/// For a normal number above zero.
fn log2(a: Single) -> Double {
    // The mantissa is taken to lie round 1, from the root of a half to the root of 2.
    let exponent = (a.dword() - std::f32::consts::FRAC_1_SQRT_2.to_bits()).signed() >> 23;
    let mantissa = Double::from_single(Single::of_dword(a.dword() - (exponent << 23).unsigned()));
    // The logarithm is twice the inverse hyperbolic tangent of this.
    let x = (mantissa - 1.0) / (mantissa + 1.0);
    let series = [1.0, 3.0, 5.0, 7.0, 9.0, 11.0, 13.0, 15.0].map(f64::recip);
    (x * (2.0 * LOG2_E)).mul_add(polynomial(x * x, &series), Double::from_int(exponent))
}

/// For a quarter of a turn either way.
fn sine(x: Double) -> Double {
    const E: [f64; 18] = exponential_series(1.0);
    x * polynomial(-x * x, &[E[1], E[3], E[5], E[7], E[9], E[11], E[13], E[15], E[17]])
}

/// The meaning for f64.
pub fn double(function: Transcendental) -> Kernel {
    let ordinary = formula(move |a: Double| {
        let value = match function {
            Transcendental::Sqrt => a.sqrt(),
            Transcendental::Rsq => Double::from(1.0) / a.sqrt(),
            _ => Double::from(1.0) / a,
        };
        let Pair(low, high) = value.to_bits();
        let is_exact = Mask::from(function != Transcendental::Sqrt) & (low | high << 12).equals(0);
        let low = (low >> 28 << 28 | 1 << 26).only_in(!is_exact);
        Unless(
            !(value.abs().at_least(f64::MIN_POSITIVE) & value.is_finite()),
            Double::from_bits(Pair(low, high)),
        )
    });
    ordinary.or_else(move |a| estimate(function, a))
}

/// The f64 forms give only an estimate for Newton's method to refine: 24 bits, and here a 26th, as
/// in the captures of `v_sqrt_f64(1.0)` and `v_rcp_f64(3.0)`.
fn estimate(function: Transcendental, a: f64) -> f64 {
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
    // Half a turn either way is folded to a quarter with the same sine, which makes the zeros exact.
    libm::sin(TAU * if turns.abs() > 0.25 { 0.5f64.copysign(turns) - turns } else { turns })
}

#[cfg(test)]
mod tests {
    use super::super::testing::evaluator;
    use super::*;

    /// Some of the few inputs that half the margin would get wrong.
    const HARD: [u32; 4] = [0x3e2a_d15c, 0x3eac_eb4a, 0xbdbd_5d67, 0xbf37_2416];

    #[test]
    fn a_power_of_two_is_rounded_right_or_else_in_doubt() {
        let evaluate = evaluator(|[a]| {
            let Unless(is_in_doubt, value) = exp2(Single::of_dword(a));
            Pair(value.dword(), is_in_doubt.one())
        });
        let sizes = (1e-9_f32.to_bits()..126_f32.to_bits()).step_by(997);
        let inputs = sizes.flat_map(|it| [it, it | 1 << 31]).chain(HARD);
        let mut doubts = 0;
        for bits in inputs {
            let exact = libm::exp2(f32::from_bits(bits).into()) as f32;
            let found = evaluate([bits]);
            doubts += found >> 32;
            assert!(found >> 32 != 0 || found as u32 == exact.to_bits(), "{bits:#x}");
        }
        assert!((1..2000).contains(&doubts), "{doubts}");
    }

    #[test]
    fn each_polynomial_is_as_close_as_its_rounding_assumes() {
        let compiled = |function: fn(Single) -> Double| {
            let evaluate = evaluator(move |[a]| function(Single::of_dword(a)).to_bits());
            move |a: f32| f64::from_bits(evaluate([a.to_bits()]))
        };
        let [log2, sine] = [log2, |a| sine(Double::from_single(a))].map(compiled);
        let is_close =
            |found: f64, exact: f64| (found - exact).abs() <= exact.abs() / 2f64.powi(41);
        for step in -20_000..=20_000 {
            let x = step as f32 / 20_000.0;
            let turn = x * std::f32::consts::FRAC_PI_2;
            assert!(is_close(sine(turn), libm::sin(turn.into())), "{x}");
            for a in [1.0 + x / 2.0, (100.0 * x).exp2()] {
                assert!(is_close(log2(a), libm::log2(a.into())), "{a}");
            }
        }
    }
}
