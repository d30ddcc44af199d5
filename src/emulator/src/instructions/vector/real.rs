//! What the floating-point instructions mean. f16 sources arrive widened to f32.

use std::f64::consts::TAU;

use super::float::Float;
use super::step::{Kernel, fast, slow};
use super::value::Unflushed;
use super::{divide, float, half};
use crate::state::{Mode, Rounding};
use isa::{Condition, Extreme, Transcendental, Type, VectorFunction as F};

/// The meaning of `function` on sources of type `ty`.
pub fn meaning(function: F, ty: Type) -> Option<Kernel> {
    match ty {
        Type::F64 => match function {
            F::Transcendental(function) => Some(slow(move |a| estimate(function, a))),
            _ => any_width::<f64>(function),
        },
        Type::F32 => single(function).or_else(|| any_width::<f32>(function)),
        Type::F16 => widened(function).or_else(|| meaning(function, Type::F32)),
        _ => None,
    }
}

fn rounding<T: Float>(mode: Mode) -> Rounding {
    T::mode(mode).rounding
}

fn any_width<T: Float>(function: F) -> Option<Kernel> {
    let exactly = |function: fn(f64) -> f64| {
        slow(move |a: T| if a.is_nan() { a.quieted() } else { T::nearest(function(a.into())) })
    };
    Some(match function {
        F::Add => fast(|a: T, b: T| a + b)
            .or_directed(slow(|a: T, b: T, mode| float::add(a, b, rounding::<T>(mode)))),
        // Hardware adds the negated source, which shows in the sign of a NaN.
        F::Sub => fast(|a: T, b: T| if b.is_nan() & !a.is_nan() { -b.quieted() } else { a - b })
            .or_directed(slow(|a: T, b: T, mode| float::add(a, -b, rounding::<T>(mode)))),
        F::Mul => fast(|a: T, b: T| a * b)
            .or_directed(slow(|a: T, b: T, mode| float::mul(a, b, rounding::<T>(mode)))),
        F::Fma => fast(|a: T, b: T, c: T| a.mul_add(b, c))
            .or_directed(slow(|a: T, b: T, c: T, mode| float::fma(a, b, c, rounding::<T>(mode)))),
        F::Median => {
            slow(|a: T, b: T, c: T, mode: Mode| float::median(a, b, c, mode.has(Mode::IEEE)))
        }
        F::Floor => exactly(f64::floor),
        F::Ceil => exactly(f64::ceil),
        F::Trunc => exactly(f64::trunc),
        F::RoundEven => exactly(f64::round_ties_even),
        F::Fract => slow(|a: T, mode| {
            let fraction = float::add(a, -T::nearest(a.into().floor()), rounding::<T>(mode));
            if fraction >= T::ONE { -(-T::ONE).next_up() } else { fraction }
        }),
        F::Ldexp => slow(|a: T, b: i32, mode| float::ldexp(a, b, rounding::<T>(mode))),
        F::Mantissa => exactly(|a| libm::frexp(a).0),
        F::Exponent => slow(|a: T| if a.into().is_finite() { libm::frexp(a.into()).1 } else { 0 }),
        F::Transcendental(function) => exactly(transcendental(function)),
        F::DivScale => slow(divide::scale::<T>),
        F::DivFmas => slow(|a: Unflushed<T>, b: Unflushed<T>, c: Unflushed<T>, scaled| {
            divide::fmas(a.0, b.0, c.0, scaled)
        }),
        F::DivFixup => slow(|a: T, b, c| divide::fixup(a, b, c, T::nearest(f64::INFINITY))),
        F::TrigPreop => slow(divide::two_over_pi),
        _ => return None,
    })
}

fn single(function: F) -> Option<Kernel> {
    let legacy = |a: f32, b: f32| if a == 0.0 || b == 0.0 { (0.0, 0.0) } else { (a, b) };
    Some(match function {
        F::Mad => fast(|a: Unflushed<f32>, b: Unflushed<f32>, c: Unflushed<f32>| {
            ((a.0.flushed() * b.0.flushed()).flushed() + c.0.flushed()).flushed()
        })
        .or_directed(slow(mad)),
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
        // The transcendental unit takes no f32 denormals and gives none, whatever MODE says.
        F::Transcendental(Transcendental::Rcp) => fast(|a: f32| (1.0 / a.flushed()).flushed()),
        F::Transcendental(Transcendental::Sin | Transcendental::Cos) => return None,
        F::Transcendental(function) => {
            let function = transcendental(function);
            slow(move |a: f32| (function(a.flushed().into()) as f32).flushed())
        }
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
        F::Add => fast(|a: Half, b: Half, mode| Unflushed(half::fma(a.0, 1.0, b.0, mode))),
        F::Sub => fast(|a: Half, b: Half, mode| {
            let is_nan = b.0.is_nan() & !a.0.is_nan();
            Unflushed(if is_nan { -b.0 } else { half::fma(b.0, -1.0, a.0, mode) })
        }),
        F::Fma => fast(|a: Half, b: Half, c: Half, mode| Unflushed(half::fma(a.0, b.0, c.0, mode))),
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

pub fn compare(condition: Condition, ty: Type) -> Kernel {
    match ty {
        Type::F64 => fast(move |a: f64, b: f64| condition.holds(a, b)),
        _ => fast(move |a: f32, b: f32| condition.holds(a, b)),
    }
}

/// `v_cmp_class`, which looks at its source's own bits.
pub fn class(ty: Type) -> Kernel {
    let listed = |class: u32, mask: u32| mask >> class & 1 != 0;
    match ty {
        Type::F64 => slow(move |a: u64, mask| listed(float::class(a, 11, 52), mask)),
        Type::F32 => slow(move |a: u32, mask| listed(float::class(a.into(), 8, 23), mask)),
        _ => slow(move |a: u32, mask| listed(float::class(a.into(), 5, 10), mask)),
    }
}

pub fn extreme(extreme: Extreme, ty: Type) -> Kernel {
    fn of<T: Float>(extreme: Extreme) -> Kernel {
        match extreme {
            Extreme::Min => fast(|a: T, b: T, mode: Mode| float::min(a, b, mode.has(Mode::IEEE))),
            Extreme::Max => fast(|a: T, b: T, mode: Mode| float::max(a, b, mode.has(Mode::IEEE))),
            Extreme::Minimum => slow(float::minimum::<T>),
            Extreme::Maximum => slow(float::maximum::<T>),
        }
    }
    if ty == Type::F64 { of::<f64>(extreme) } else { of::<f32>(extreme) }
}

/// The f64 forms give only an estimate for Newton's method to refine: 24 bits, and here a 26th, as
/// in the captures of `v_sqrt_f64(1.0)` and `v_rcp_f64(3.0)`.
fn estimate(function: Transcendental, a: f64) -> f64 {
    let exact = if a.is_nan() { a.quieted() } else { transcendental(function)(a) };
    let is_power_of_two = exact.to_bits() << 12 == 0;
    if !exact.is_normal() || is_power_of_two && function != Transcendental::Sqrt {
        return exact;
    }
    f64::from_bits(exact.to_bits() >> 28 << 28 | 1 << 26)
}

fn mad(a: f32, b: f32, c: f32, mode: Mode) -> f32 {
    let product = float::mul(a.flushed(), b.flushed(), rounding::<f32>(mode));
    float::add(product.flushed(), c.flushed(), rounding::<f32>(mode)).flushed()
}

/// These come from `libm` rather than the host, so that every machine gives the same bits.
pub fn transcendental(function: Transcendental) -> fn(f64) -> f64 {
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

/// For half a turn either way. Folding it to a quarter makes the zeros exact.
fn sine_of_turns(turns: f64) -> f64 {
    libm::sin(TAU * if turns.abs() > 0.25 { 0.5f64.copysign(turns) - turns } else { turns })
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
