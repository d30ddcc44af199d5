//! What the rules share: factors taken apart, exact products, and the frame of a step.

use crate::instructions::vector::minifloat;
use isa::{Processor, Summation, Type};

/// How many sums are worked out together.
pub const WIDTH: usize = 16;
/// A value for each of them.
pub type Row<T> = [T; WIDTH];

/// The products of one step.
pub trait Products: Copy {
    /// Product number `k` of a lane's sum.
    fn get(self, k: usize, lane: usize) -> Product;
}

/// A way to add `N` products to C.
pub trait Rule<const N: usize>: 'static {
    /// The sums of finite terms, ready to be rounded once. C's format has no exponent below `least`.
    fn sums(products: impl Products, c: &Row<f32>, least: i32) -> Row<f64>;

    /// Such a sum as an f32.
    #[inline(always)]
    fn round(sum: f64) -> f32 {
        sum as f32
    }

    /// A lane's result, if some term is infinite or NaN. Any finite value says that none is.
    fn exceptional(products: [Product; N], c: f32, result: Type) -> f32;
}

/// The elements of A or B in some lanes, field by field as vector code wants them.
#[derive(Clone, Copy, Default)]
pub struct Factors {
    values: Row<f32>,
    mantissas: Row<i32>,
    exponents: Row<i32>,
}

/// How a step's sums are kept.
#[derive(Clone, Copy)]
pub struct Format {
    pub ty: Type,
    /// The exponent of its smallest normal value.
    pub least: i32,
    /// What an f16 becomes when it overflows.
    pub beyond: f32,
}

/// An element of A or B.
#[derive(Clone, Copy)]
pub struct Factor {
    pub value: f32,
    /// Signed, in units of 2^(exponent - 12). No format that a rule covers has more bits.
    mantissa: i32,
    /// No lower than its format's least normal exponent, unless it is zero.
    exponent: i32,
}

/// Two factors, whose product is exact and is not normalised.
#[derive(Clone, Copy)]
pub struct Product(pub Factor, pub Factor);

/// A whole number of units of 2^(exponent - 24).
#[derive(Clone, Copy)]
pub struct Fixed {
    pub units: i32,
    pub exponent: i32,
}

/// The exponent of a zero factor. It keeps its product below every other, so that none is aligned to it.
pub const NO_EXPONENT: i32 = -2000;
/// The exponent of the smallest normal f32.
pub const LEAST_F32: i32 = -126;
/// The NaN that hardware makes.
pub const DEFAULT_NAN: f32 = f32::from_bits(0xffc0_0000);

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

/// One step of some lanes' sums. `has_exceptions` is what [`Factors::load`] said of any factor.
#[inline(always)]
pub fn step<const N: usize, R: Rule<N>>(
    products: impl Products,
    mut has_exceptions: bool,
    c: &Row<f32>,
    format: Format,
) -> Row<f32> {
    let exact = R::sums(products, c, format.least);
    let mut sums = match format.ty {
        Type::F16 => each!(|lane| to_f16(exact[lane], format.beyond)),
        Type::Bf16 => each!(|lane| f32::from_bits(R::round(exact[lane]).to_bits() & !0xffff)),
        _ => each!(|lane| R::round(exact[lane])),
    };
    for value in c {
        has_exceptions |= !value.is_finite();
    }
    if has_exceptions {
        replace_exceptional::<N, R>(products, c, format.ty, &mut sums);
    }
    sums
}

#[cold]
#[inline(never)]
fn replace_exceptional<const N: usize, R: Rule<N>>(
    products: impl Products,
    c: &Row<f32>,
    result: Type,
    sums: &mut Row<f32>,
) {
    for (lane, sum) in sums.iter_mut().enumerate() {
        let exceptional =
            R::exceptional(std::array::from_fn(|k| products.get(k, lane)), c[lane], result);
        *sum = if exceptional.is_finite() { *sum } else { exceptional };
    }
}

impl Factors {
    /// Takes apart values of a format whose smallest normal exponent is `least`, each scaled by a
    /// power of two. Says whether a product with any may be infinite or NaN.
    #[inline(always)]
    pub fn load(&mut self, values: &Row<f32>, scales: &Row<i32>, least: i32) -> bool {
        let mut has_exceptions = false;
        self.values = *values;
        for lane in 0..WIDTH {
            let Fixed { units, exponent } = Fixed::of(values[lane], least);
            let exponent = if units == 0 { NO_EXPONENT } else { exponent + scales[lane] };
            self.mantissas[lane] = units >> 12;
            self.exponents[lane] = exponent;
            has_exceptions |= (exponent >= 63) | !values[lane].is_finite();
        }
        has_exceptions
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> Factor {
        Factor {
            value: self.values[lane],
            mantissa: self.mantissas[lane],
            exponent: self.exponents[lane],
        }
    }
}

impl Product {
    #[inline(always)]
    pub fn fixed(self) -> Fixed {
        let Self(a, b) = self;
        Fixed { units: a.mantissa * b.mantissa, exponent: a.exponent + b.exponent }
    }

    /// With the sign of a zero, infinities and NaNs. A scale is left out.
    #[inline(always)]
    pub fn value(self) -> f64 {
        f64::from(self.0.value) * f64::from(self.1.value)
    }
}

impl Fixed {
    /// An f32 that holds a value of a format whose smallest normal exponent is `least`.
    #[inline(always)]
    pub fn of(value: f32, least: i32) -> Self {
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
    pub fn floored(self, exponent: i32) -> i32 {
        self.units >> (exponent.wrapping_sub(self.exponent) as u32).min(31)
    }

    /// The same for its magnitude.
    #[inline(always)]
    pub fn magnitude(self, exponent: i32) -> i32 {
        self.units.unsigned_abs().unbounded_shr(exponent.wrapping_sub(self.exponent) as u32) as i32
    }

    /// The same, rounded towards zero.
    #[inline(always)]
    fn chopped(self, exponent: i32) -> i32 {
        let magnitude = self.magnitude(exponent);
        if self.units < 0 { -magnitude } else { magnitude }
    }
}

/// A sum of products in each lane.
pub struct Aligned {
    pub units: Row<i32>,
    pub exponents: Row<i32>,
}

impl Aligned {
    /// `COUNT` of the products, from number `first` on and `stride` apart, each aligned to the
    /// largest exponent among them.
    #[inline(always)]
    pub fn of<const COUNT: usize, const CHOPS: bool>(
        products: impl Products,
        first: usize,
        stride: usize,
    ) -> Self {
        let mut sum = Self { units: [0; _], exponents: [i32::MIN; _] };
        for k in 0..COUNT {
            keep_loop();
            for lane in 0..WIDTH {
                let term = products.get(first + stride * k, lane).fixed();
                sum.exponents[lane] = sum.exponents[lane].max(term.exponent);
            }
        }
        for k in 0..COUNT {
            keep_loop();
            for lane in 0..WIDTH {
                let term = products.get(first + stride * k, lane).fixed();
                let top = sum.exponents[lane];
                sum.units[lane] += if CHOPS { term.chopped(top) } else { term.floored(top) };
            }
        }
        sum
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> Fixed {
        Fixed { units: self.units[lane], exponent: self.exponents[lane] }
    }
}

/// Keeps the compiler from vectorising a loop over `k`, which would take a transpose of the lanes.
#[inline(always)]
pub fn keep_loop() {
    std::hint::black_box(());
}

/// 2^exponent. Far outside the range of f32 it stops at the ends of that of f64.
#[inline(always)]
pub fn power(exponent: i32) -> f64 {
    f64::from_bits(((exponent.clamp(-900, 900) + 1023) as u64) << 52)
}

/// Rounds a sum to f16 directly. One that overflows becomes `beyond`.
#[inline(always)]
pub fn to_f16(sum: f64, beyond: f32) -> f32 {
    // The last place of this number is the f16's, so the host's addition rounds for us.
    let leading_bit = f64::from_bits(sum.to_bits() & f64::INFINITY.to_bits());
    let shifter = leading_bit.max(power(-14)) * (1.5 * power(52 - 10));
    let rounded = (sum + shifter - shifter) as f32;
    if rounded.abs() > 65504.0 { beyond.copysign(rounded) } else { rounded }
}
