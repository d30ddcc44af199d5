//! What the floating-point instructions mean. f16 sources arrive widened to f32.

use super::float::Float;
use super::kernel::{Kernel, fusing, slow, vector};
use super::value::{Unflushed, Unless};
use super::{divide, float, half, transcendental};
use crate::state::{Mode, Rounding};
use isa::{Extreme, Type, VectorFunction as F};

/// The meaning of `function` on sources of type `ty`.
pub fn meaning(function: F, ty: Type) -> Option<Kernel> {
    match ty {
        Type::F64 => match function {
            F::Transcendental(function) => {
                Some(slow(move |a| transcendental::estimate(function, a)))
            }
            _ => any_width::<f64>(function),
        },
        Type::F32 => single(function).or_else(|| any_width::<f32>(function)),
        Type::F16 => widened(function).or_else(|| meaning(function, Type::F32)),
        Type::Bf16 => meaning(function, Type::F32),
        _ => None,
    }
}

fn rounding<T: Float>(mode: Mode) -> Rounding {
    T::mode(mode).rounding
}

/// A function whose result is always exact.
fn exactly<T: Float>(function: impl Fn(f64) -> f64 + Copy + Send + Sync + 'static) -> Kernel {
    vector(move |a: T| if a.is_nan() { a.quieted() } else { T::nearest(function(a.into())) })
}

fn any_width<T: Float>(function: F) -> Option<Kernel> {
    Some(match function {
        F::Add => fusing(|a: T, b: T| a + b)
            .or_directed(|a: T, b: T, mode| float::add(a, b, rounding::<T>(mode))),
        // Hardware adds the negated source, which shows in the sign of a NaN.
        F::Sub => fusing(|a: T, b: T| Unless(b.is_nan(), a - b))
            .or_else(|a: T, b: T| if b.is_nan() & !a.is_nan() { -b.quieted() } else { a - b })
            .or_directed(|a: T, b: T, mode| float::add(a, -b, rounding::<T>(mode))),
        F::Mul => fusing(|a: T, b: T| a * b)
            .or_directed(|a: T, b: T, mode| float::mul(a, b, rounding::<T>(mode))),
        F::Fma => fusing(|a: T, b: T, c: T| a.mul_add(b, c))
            .or_directed(|a: T, b: T, c: T, mode| float::fma(a, b, c, rounding::<T>(mode))),
        F::Median => vector(|a: T, b: T, c: T| {
            Unless(a.is_nan() | b.is_nan() | c.is_nan(), float::middle(a, b, c))
        })
        .or_else(|a: T, b: T, c: T, mode: Mode| float::median(a, b, c, mode.has(Mode::IEEE))),
        F::Floor => exactly::<T>(f64::floor),
        F::Ceil => exactly::<T>(f64::ceil),
        F::Trunc => exactly::<T>(f64::trunc),
        F::RoundEven => exactly::<T>(f64::round_ties_even),
        F::Fract => {
            let floor = |a: T| T::nearest(a.into().floor());
            let below_one = |it: T| if it >= T::ONE { T::from_raw(T::ONE.raw() - 1) } else { it };
            vector(move |a: T| below_one(a - floor(a))).or_directed(move |a: T, mode| {
                below_one(float::add(a, -floor(a), rounding::<T>(mode)))
            })
        }
        F::Ldexp => {
            let exact = |a: T, b: i32, mode| float::ldexp(a, b, rounding::<T>(mode));
            vector(|a: T, b: i32| {
                // A power of two that is a normal number itself can simply be multiplied by.
                let bias = T::ONE.exponent();
                let power = T::from_raw(u64::from(b.wrapping_add(bias) as u32) << T::MANTISSA_BITS);
                Unless(b.unsigned_abs() >= bias as u32, a * power)
            })
            .or_else(exact)
            .or_directed(exact)
        }
        F::Mantissa => {
            slow(|a: T| if a.is_nan() { a.quieted() } else { T::nearest(libm::frexp(a.into()).0) })
        }
        F::Exponent => slow(|a: T| if a.into().is_finite() { libm::frexp(a.into()).1 } else { 0 }),
        F::DivScale => vector(|value: T, denominator: T, numerator: T| {
            Unless(!divide::is_ordinary(denominator, numerator), (value, false))
        })
        .or_else(divide::scale::<T>),
        F::DivFmas => vector(|a: Unflushed<T>, b: Unflushed<T>, c: Unflushed<T>, scaled| {
            Unless(scaled, divide::fmas(a.0, b.0, c.0, false))
        })
        .or_else(|a: Unflushed<T>, b: Unflushed<T>, c: Unflushed<T>, scaled| {
            divide::fmas(a.0, b.0, c.0, scaled)
        }),
        F::DivFixup => vector(|quotient: T, denominator: T, numerator: T| {
            let is_ordinary = divide::is_ordinary(denominator, numerator);
            let is_finite = quotient.abs() < T::INFINITY;
            Unless(!(is_ordinary & is_finite), divide::signed(quotient, denominator, numerator))
        })
        .or_else(|a: T, b, c| divide::fixup(a, b, c, T::INFINITY)),
        F::TrigPreop => slow(divide::two_over_pi),
        _ => return None,
    })
}

fn single(function: F) -> Option<Kernel> {
    let legacy = |a: f32, b: f32| if a == 0.0 || b == 0.0 { (0.0, 0.0) } else { (a, b) };
    Some(match function {
        F::Mad => fusing(|a: Unflushed<f32>, b: Unflushed<f32>, c: Unflushed<f32>| {
            ((a.0.flushed() * b.0.flushed()).flushed() + c.0.flushed()).flushed()
        })
        .or_directed(mad),
        F::MulLegacy => slow(move |a, b, mode| {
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
    type Half = Unflushed<f32>;
    Some(match function {
        // With over twice the digits, a sum that is rounded to nearest may be rounded again.
        F::Add => fusing(|a: Half, b: Half, _: Mode| Unflushed(a.0 + b.0))
            .or_directed(|a: Half, b: Half, mode| Unflushed(half::fma(a.0, 1.0, b.0, mode))),
        F::Sub => fusing(|a: Half, b: Half, mode| {
            let is_nan = b.0.is_nan() & !a.0.is_nan();
            Unflushed(if is_nan { -b.0 } else { half::fma(b.0, -1.0, a.0, mode) })
        }),
        F::Fma => {
            fusing(|a: Half, b: Half, c: Half, mode| Unflushed(half::fma(a.0, b.0, c.0, mode)))
        }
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
    fn of<T: Float>(extreme: Extreme) -> Kernel {
        let numbers = match extreme {
            Extreme::Min | Extreme::Minimum => {
                fusing(|a: T, b: T| Unless(a.is_nan() | b.is_nan(), float::smaller(a, b)))
            }
            _ => fusing(|a: T, b: T| Unless(a.is_nan() | b.is_nan(), float::larger(a, b))),
        };
        numbers.or_else(move |a: T, b: T, mode: Mode| match extreme {
            Extreme::Min => float::min(a, b, mode.has(Mode::IEEE)),
            Extreme::Max => float::max(a, b, mode.has(Mode::IEEE)),
            Extreme::Minimum => float::minimum(a, b),
            Extreme::Maximum => float::maximum(a, b),
        })
    }
    if ty == Type::F64 { of::<f64>(extreme) } else { of::<f32>(extreme) }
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
