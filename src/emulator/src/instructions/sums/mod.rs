//! How matrix cores and dot products add: one step of one sum, by each family's own rule.
//!
//! A step adds a few products to C, and its result is the next step's C. The guides say nothing of
//! this. The rules are those measured by Xie et al. (MMA-Sim, arXiv 2511.10909), by Khattak and
//! Mikaitis, and by the authors of AMD's rocjitsu. All are written without branches, so that a
//! loop over lanes vectorises.

mod cdna;
mod rdna;
#[cfg(test)]
mod tests;

use std::array::from_fn;

use crate::instructions::vector::minifloat;
use isa::{Processor, Summation, Type};

pub use cdna::{Chopped, Exact, Tree};
pub use rdna::{Complemented, Floored};

/// A way to add `N` products to C.
pub trait Rule<const N: usize>: 'static {
    /// The sum of finite terms, ready to be rounded once. C's format has no exponent below `least`.
    fn sum(products: [Product; N], c: f32, least: i32) -> f64;

    /// That sum as an f32.
    #[inline(always)]
    fn round(sum: f64) -> f32 {
        sum as f32
    }

    /// The result, if some term is infinite or NaN. Any finite value says that none is.
    fn exceptional(products: [Product; N], c: f32, result: Type) -> f32;
}

/// An element of A or B.
#[derive(Clone, Copy)]
pub struct Factor {
    pub value: f32,
    /// Signed, in units of 2^(exponent - 12). No format that a rule covers has more bits.
    pub mantissa: i32,
    /// No lower than its format's least normal exponent, unless it is zero.
    pub exponent: i32,
}

/// Two factors, whose product is exact and is not normalised.
#[derive(Clone, Copy)]
pub struct Product(pub Factor, pub Factor);

/// A whole number of units of 2^(exponent - 24).
#[derive(Clone, Copy)]
struct Fixed {
    units: i32,
    exponent: i32,
}

/// The exponent of a zero factor. It keeps its product below every other, so that none is aligned to it.
const NO_EXPONENT: i32 = -2000;
/// The exponent of the smallest normal f32.
const LEAST_F32: i32 = -126;
/// The NaN that hardware makes.
const DEFAULT_NAN: f32 = f32::from_bits(0xffc0_0000);

/// The exponent of the smallest normal value of a float type.
pub fn least_exponent(ty: Type, processor: &Processor) -> i32 {
    match minifloat(ty, processor) {
        Some(format) => format.least_exponent(),
        None if ty == Type::F16 => -14,
        None => LEAST_F32,
    }
}

/// Whether denormal factors of a type count as zero.
pub fn flushes(summation: Summation, ty: Type) -> bool {
    summation == Summation::Tree || summation == Summation::Complemented && ty == Type::Bf16
}

impl Factor {
    /// A value of a format whose smallest normal exponent is `least`.
    #[inline(always)]
    pub fn new(value: f32, least: i32) -> Self {
        let Fixed { units, exponent } = Fixed::of(value, least);
        Self {
            value,
            mantissa: units >> 12,
            exponent: if units == 0 { NO_EXPONENT } else { exponent },
        }
    }

    /// Whether a product with it may be infinite or NaN.
    #[inline(always)]
    pub fn may_be_exceptional(self) -> bool {
        (self.exponent >= 63) | !self.value.is_finite()
    }
}

impl Product {
    #[inline(always)]
    fn fixed(self) -> Fixed {
        let Self(a, b) = self;
        Fixed { units: a.mantissa * b.mantissa, exponent: a.exponent + b.exponent }
    }

    /// With the sign of a zero, infinities and NaNs. A scale is left out.
    #[inline(always)]
    fn value(self) -> f64 {
        f64::from(self.0.value) * f64::from(self.1.value)
    }
}

impl Fixed {
    /// An f32 that holds a value of a format whose smallest normal exponent is `least`.
    #[inline(always)]
    fn of(value: f32, least: i32) -> Self {
        let bits = value.to_bits() as i32;
        let field = bits >> 23 & 0xff;
        let leading_one = if field == 0 { 0 } else { 1 << 23 };
        let magnitude = (bits & 0x7f_ffff | leading_one) << 1;
        let own = Self { units: magnitude, exponent: field.max(1) - 127 };
        let exponent = own.exponent.max(least);
        let magnitude = own.floored(exponent);
        Self { units: if bits < 0 { -magnitude } else { magnitude }, exponent }
    }

    /// In the units of an exponent that is no lower, rounded towards minus infinity.
    #[inline(always)]
    fn floored(self, exponent: i32) -> i32 {
        self.units >> (exponent.wrapping_sub(self.exponent) as u32).min(31)
    }

    /// The same for its magnitude.
    #[inline(always)]
    fn magnitude(self, exponent: i32) -> i32 {
        self.units.unsigned_abs().unbounded_shr(exponent.wrapping_sub(self.exponent) as u32) as i32
    }

    /// The same, rounded towards zero.
    #[inline(always)]
    fn chopped(self, exponent: i32) -> i32 {
        let magnitude = self.magnitude(exponent);
        if self.units < 0 { -magnitude } else { magnitude }
    }

    /// The sum of terms that are each aligned to the largest exponent among them.
    #[inline(always)]
    fn aligned<const N: usize>(terms: [Self; N], align: impl Fn(Self, i32) -> i32) -> Self {
        let mut exponent = terms[0].exponent;
        for term in terms {
            exponent = exponent.max(term.exponent);
        }
        let mut units = 0;
        for term in terms {
            units += align(term, exponent);
        }
        Self { units, exponent }
    }
}

/// `M` of the products, from number `first` on and `stride` apart.
#[inline(always)]
fn pick<const M: usize>(products: &[Product], first: usize, stride: usize) -> [Fixed; M] {
    from_fn(
        #[inline(always)]
        |index| products[first + stride * index].fixed(),
    )
}

/// 2^exponent. Far outside the range of f32 it stops at the ends of that of f64.
#[inline(always)]
fn power(exponent: i32) -> f64 {
    f64::from_bits(((exponent.clamp(-900, 900) + 1023) as u64) << 52)
}

/// The power of two at a value's leading bit, or at 2^least if that is higher.
#[inline(always)]
fn leading_power(value: f64, least: i32) -> f64 {
    let leading = f64::from_bits(value.to_bits() & f64::INFINITY.to_bits());
    if leading > power(least) { leading } else { power(least) }
}

/// A step's sum in a result's own format, held as an f32. An f16 that overflows becomes `beyond`.
#[inline(always)]
pub fn narrowed<const N: usize, R: Rule<N>>(sum: f64, result: Type, beyond: f32) -> f32 {
    match result {
        Type::F16 => {
            // The last place of this number is the f16's, so the host's addition rounds for us.
            let shifter = leading_power(sum, -14) * (1.5 * power(52 - 10));
            let rounded = (sum + shifter - shifter) as f32;
            if rounded.abs() > 65504.0 { beyond.copysign(rounded) } else { rounded }
        }
        Type::Bf16 => f32::from_bits(R::round(sum).to_bits() & !0xffff),
        _ => R::round(sum),
    }
}
