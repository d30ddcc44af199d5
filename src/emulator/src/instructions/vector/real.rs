//! What the floating-point instructions mean. f16 sources arrive widened to f32.

use super::float::Float;
use super::kernel::{Kernel, formula, slow};
use super::typed::Unless;
use super::value::Unflushed;
use super::{divide, float, half, transcendental};
use crate::state::{Mode, Rounding};
use formula::{Direction, Int, Mask, Real, Relation, Single};
use isa::{Extreme, Type, VectorFunction as F};

/// The meaning of `function` on sources of type `ty`.
pub fn meaning(function: F, ty: Type) -> Option<Kernel> {
    match ty {
        Type::F64 => match function {
            F::Transcendental(function) => Some(transcendental::double(function)),
            _ => any_width::<f64, 2>(function),
        },
        Type::F32 => single(function).or_else(|| any_width::<f32, 1>(function)),
        Type::F16 => widened(function).or_else(|| meaning(function, Type::F32)),
        Type::Bf16 => meaning(function, Type::F32),
        _ => None,
    }
}

fn rounding<T: Float>(mode: Mode) -> Rounding {
    T::mode(mode).rounding
}

/// `T` is a float of `N` dwords.
fn any_width<T: Float, const N: usize>(function: F) -> Option<Kernel> {
    let rounded = |direction| formula(move |a: Real<N>| a.round(direction));
    Some(match function {
        F::Add => formula(|a: Real<N>, b: Real<N>| a + b)
            .or_directed(|a: T, b: T, mode| float::add(a, b, rounding::<T>(mode))),
        F::Sub => formula(|a: Real<N>, b: Real<N>| difference(a, b))
            .or_directed(|a: T, b: T, mode| float::add(a, -b, rounding::<T>(mode))),
        F::Mul => formula(|a: Real<N>, b: Real<N>| a * b)
            .or_directed(|a: T, b: T, mode| float::mul(a, b, rounding::<T>(mode))),
        F::Fma => formula(|a: Real<N>, b: Real<N>, c: Real<N>| a.mul_add(b, c))
            .or_directed(|a: T, b: T, c: T, mode| float::fma(a, b, c, rounding::<T>(mode))),
        F::Median => formula(|a: Real<N>, b: Real<N>, c: Real<N>| {
            // The two zeros compare equal here, which decides the sign of a result of zero.
            let first = (a.at_least(b) & a.at_least(c)).choose(b, a);
            let second = (a.at_least(c) | b.at_least(c)).choose(c, b);
            Unless(a.compare(Relation::Unordered, b) | c.is_nan(), larger(first, second))
        })
        .or_rarely(|a: T, b: T, c: T, mode: Mode| {
            float::median_with_nan(a, b, c, mode.has(Mode::IEEE))
        }),
        F::Floor => rounded(Direction::Down),
        F::Ceil => rounded(Direction::Up),
        F::Trunc => rounded(Direction::TowardZero),
        F::RoundEven => rounded(Direction::NearestEven),
        F::Fract => {
            let below_one = T::from_raw(T::ONE.raw() - 1);
            formula(move |a: Real<N>| {
                Real::from(below_one.into()).if_less(a - a.round(Direction::Down))
            })
            .or_directed(move |a: T, mode| {
                let fraction = float::add(a, -T::nearest(a.into().floor()), rounding::<T>(mode));
                if fraction > below_one { below_one } else { fraction }
            })
        }
        F::Ldexp => {
            let exact = |a: T, b: i32, mode| float::ldexp(a, b, rounding::<T>(mode));
            // A power of two that is a normal number itself can simply be multiplied by.
            let bias = Real::<N>::BIAS;
            formula(move |a: Real<N>, b: Int| {
                Unless(!(b.above(-bias) & b.below(bias)), a * Real::power(b))
            })
            .or_else(exact)
            .or_directed(exact)
        }
        F::Mantissa => formula(|a: Real<N>| {
            let mantissa = (a ^ (a & f64::INFINITY)) | 0.5;
            Unless(!is_plain::<T, N>(a), a.equals(0.0).choose(a, mantissa))
        })
        .or_else(|a: T| if a.is_nan() { a.quieted() } else { T::nearest(libm::frexp(a.into()).0) }),
        F::Exponent => formula(|a: Real<N>| {
            Unless(
                !is_plain::<T, N>(a),
                (a.exponent() - (Real::<N>::BIAS - 1)).only_in(!a.equals(0.0)),
            )
        })
        .or_else(|a: T| if a.into().is_finite() { libm::frexp(a.into()).1 } else { 0 }),
        F::DivScale => formula(|value: Real<N>, denominator: Real<N>, numerator: Real<N>| {
            let is_zero = numerator.equals(0.0);
            let value = is_zero.choose(Real::from(-f64::NAN.abs()), value);
            Unless(!divide::is_ordinary(denominator, numerator), (value, is_zero))
        })
        .or_else(divide::scale::<T>),
        F::DivFmas => formula(
            |a: Unflushed<Real<N>>, b: Unflushed<Real<N>>, c: Unflushed<Real<N>>, scaled: Mask| {
                let value = a.0.mul_add(b.0, c.0);
                Unless(!value.is_nan() & scaled, value)
            },
        )
        .or_else(|a: Unflushed<T>, b: Unflushed<T>, c: Unflushed<T>, scaled| {
            divide::fmas(a.0, b.0, c.0, scaled)
        }),
        F::DivFixup => formula(|quotient: Real<N>, denominator: Real<N>, numerator: Real<N>| {
            let quotient = numerator.equals(0.0).choose(numerator, quotient);
            let is_ordinary = divide::is_ordinary(denominator, numerator) & quotient.is_finite();
            Unless(!is_ordinary, quotient.abs() | (denominator ^ numerator).sign())
        })
        .or_else(|a: T, b, c| divide::fixup(a, b, c, T::INFINITY)),
        F::TrigPreop => slow(divide::two_over_pi),
        _ => return None,
    })
}

/// Whether it is zero or a normal number.
fn is_plain<T: Float, const N: usize>(a: Real<N>) -> Mask {
    a.equals(0.0) | a.abs().at_least(T::SMALLEST_NORMAL.into()) & a.is_finite()
}

/// Hardware adds the negated source, which shows in the sign of a NaN.
fn difference<const N: usize>(a: Real<N>, b: Real<N>) -> Real<N> {
    a + -b
}

/// Of two numbers. Equal ones differ at most in the sign of zero, and +0 is the larger.
fn larger<const N: usize>(a: Real<N>, b: Real<N>) -> Real<N> {
    a.if_greater(b) & b.if_greater(a)
}

fn single(function: F) -> Option<Kernel> {
    let legacy = |a: f32, b: f32| if a == 0.0 || b == 0.0 { (0.0, 0.0) } else { (a, b) };
    Some(match function {
        F::Mad => formula(|a: Unflushed<Single>, b: Unflushed<Single>, c: Unflushed<Single>| {
            ((a.0.flushed() * b.0.flushed()).flushed() + c.0.flushed()).flushed()
        })
        .or_directed(mad),
        F::MulLegacy => formula(|a: Single, b: Single| {
            (a.equals(0.0) | b.equals(0.0)).choose(0.0.into(), a * b)
        })
        .or_directed(move |a, b, mode| {
            let (a, b) = legacy(a, b);
            float::mul(a, b, rounding::<f32>(mode))
        }),
        F::MadLegacy => slow(move |a: f32, b: f32, c, mode| {
            let (a, b) = legacy(a.flushed(), b.flushed());
            mad(a, b, c, mode)
        }),
        F::FmaLegacy => slow(move |a, b, c, mode| {
            let (a, b) = legacy(a, b);
            float::fma(a, b, c, rounding::<f32>(mode))
        }),
        F::Transcendental(function) => transcendental::single(function),
        F::CubeFace => slow(|x, y, z| cube(x, y, z)[0]),
        F::CubeS => slow(|x, y, z| cube(x, y, z)[1]),
        F::CubeT => slow(|x, y, z| cube(x, y, z)[2]),
        F::CubeMajor => slow(|x, y, z| 2.0 * cube(x, y, z)[3]),
        F::MulLit => slow(move |a: f32, b: f32, c: f32| {
            let (factor, other) = legacy(a, b);
            if b > f32::MIN && c > 0.0 { factor * other } else { f32::MIN }
        }),
        _ => return None,
    })
}

/// Where f32's answer, once narrowed, would not be f16's.
fn widened(function: F) -> Option<Kernel> {
    type Half = Unflushed<Single>;
    type OneHalf = Unflushed<f32>;
    let fma = |a: OneHalf, b: OneHalf, c: OneHalf, mode| Unflushed(half::fma(a.0, b.0, c.0, mode));
    Some(match function {
        // With over twice the digits, a sum that is rounded to nearest may be rounded again.
        F::Add => formula(|a: Half, b: Half| Unflushed(a.0 + b.0))
            .or_directed(move |a, b, mode| fma(a, Unflushed(1.0), b, mode)),
        F::Sub => formula(|a: Half, b: Half| Unflushed(difference(a.0, b.0)))
            .or_directed(move |a, b: OneHalf, mode| fma(a, Unflushed(1.0), Unflushed(-b.0), mode)),
        F::Mul => formula(|a: Half, b: Half| Unflushed(a.0 * b.0)),
        F::Fma => formula(|a: Half, b: Half, c: Half| Unflushed(half::fma_to_odd(a.0, b.0, c.0)))
            .or_else(fma)
            .or_directed(fma),
        F::Mad => slow(|a: f32, b: f32, c: f32, mode| {
            let rounded = |value| half::widen(half::flushed(half::narrow(value, mode), true));
            rounded(half::fma(rounded(rounded(a) * rounded(b)), 1.0, rounded(c), mode))
        }),
        F::Fract => slow(|a: f32| {
            let fraction = a - a.floor();
            let largest = half::widen(0x3bff);
            if fraction > largest { largest } else { fraction }
        }),
        // A value beyond f16 leaves it to the narrowing to say what an overflow becomes.
        F::DivFixup => slow(|a: f32, b, c| divide::fixup(a, b, c, f32::MAX)),
        F::Ldexp => slow(|a: f32, b: i32| libm::scalbnf(a, b.clamp(-64, 64))),
        _ => return None,
    })
}

pub fn extreme(extreme: Extreme, ty: Type) -> Kernel {
    fn of<T: Float, const N: usize>(extreme: Extreme) -> Kernel {
        let numbers = formula(move |a: Real<N>, b: Real<N>| {
            let value = match extreme {
                Extreme::Min | Extreme::Minimum => a.if_less(b) | b.if_less(a),
                _ => larger(a, b),
            };
            Unless(a.compare(Relation::Unordered, b), value)
        });
        numbers.or_else(move |a: T, b: T, mode: Mode| match extreme {
            Extreme::Min => float::min(a, b, mode.has(Mode::IEEE)),
            Extreme::Max => float::max(a, b, mode.has(Mode::IEEE)),
            Extreme::Minimum => float::minimum(a, b),
            Extreme::Maximum => float::maximum(a, b),
        })
    }
    if ty == Type::F64 { of::<f64, 2>(extreme) } else { of::<f32, 1>(extreme) }
}

fn mad(a: f32, b: f32, c: f32, mode: Mode) -> f32 {
    let product = float::mul(a.flushed(), b.flushed(), rounding::<f32>(mode));
    float::add(product.flushed(), c.flushed(), rounding::<f32>(mode)).flushed()
}

/// The face, the S and T coordinates, and the major axis of a direction.
fn cube(x: f32, y: f32, z: f32) -> [f32; 4] {
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        if z < 0.0 { [5.0, -x, -y, z] } else { [4.0, x, -y, z] }
    } else if y.abs() >= x.abs() {
        if y < 0.0 { [3.0, x, -z, y] } else { [2.0, x, z, y] }
    } else if x < 0.0 {
        [1.0, z, -y, x]
    } else {
        [0.0, -z, -y, x]
    }
}
