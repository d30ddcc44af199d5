//! What the rules share: factors, exact products, and the frame of a step.

use crate::host::Host;
use crate::instructions::vector::float::Float;
use crate::instructions::vector::minifloat;
use isa::{Processor, Summation, Type};

/// How many sums are worked out together.
pub const WIDTH: usize = 16;
/// A value for each of them.
pub type Row<T> = [T; WIDTH];

/// What a rule computes in. A product of two factors must be exact in it, and stay so when it is
/// aligned to another. f64 always serves, and f32 serves where all values are [`is_moderate`].
pub trait Term: Float + Default {
    /// Lower than the exponent of any term but zero, and high enough to be scaled from.
    const LEAST: i32;

    /// 2^exponent, which must be a normal number.
    #[inline(always)]
    fn power(exponent: i32) -> Self {
        let field = (exponent + Self::ONE.exponent()) as u32;
        Self::from_raw(u64::from(field) << Self::MANTISSA_BITS)
    }

    fn of_integer(value: i32) -> Self;
    fn floor(self) -> Self;
    fn chop(host: impl Host, values: Row<Self>) -> Row<i32>;
}

/// The products of one step.
pub trait Products<T>: Copy {
    /// Product number `k` of a lane's sum.
    fn get(self, k: usize, lane: usize) -> Product<T>;
}

/// A way to add `N` products to C.
pub trait Rule<const N: usize>: 'static {
    /// The sums of finite terms: exact in f64, and rounded once in f32. C's format has no exponent
    /// below `least`.
    fn sums<T: Term>(
        host: impl Host,
        products: impl Products<T>,
        c: &Row<f32>,
        least: i32,
    ) -> Row<T>;

    /// Such a sum as an f32.
    #[inline(always)]
    fn round<T: Term>(sum: T) -> f32 {
        sum.into() as f32
    }

    /// A lane's result, if some term is infinite or NaN. Any finite value says that none is.
    fn exceptional(products: [Product<f64>; N], c: f32, result: Type) -> f32;
}

/// The elements of A or B in some lanes, field by field as vector code wants them.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct Factors<T> {
    terms: Row<T>,
    exponents: Row<i16>,
    values: Row<f32>,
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
pub struct Factor<T> {
    pub value: f32,
    /// With its scale applied. It is zero in place of an infinity or a NaN.
    term: T,
    /// No lower than its format's least normal exponent, unless it is zero.
    exponent: i16,
}

/// Two factors, whose product is exact and is not normalised.
#[derive(Clone, Copy)]
pub struct Product<T>(pub Factor<T>, pub Factor<T>);

/// The exponent of a zero factor. It keeps its product below every other, so that none is aligned to it.
const NO_EXPONENT: i32 = -2000;
/// In f32, factors lie within this many powers of two of 1, scales included.
pub const MODERATE_FACTORS: i32 = 32;
/// And C within this many, when an instruction starts. No step then takes it out of f32's range.
pub const MODERATE_SUMS: i32 = 64;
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

macro_rules! terms {
    ($($float:ident: $least:literal, $chop:ident;)*) => {$(
        impl Term for $float {
            const LEAST: i32 = $least;

            #[inline(always)]
            fn of_integer(value: i32) -> Self {
                value as Self
            }

            #[inline(always)]
            fn floor(self) -> Self {
                self.floor()
            }

            #[inline(always)]
            fn chop(host: impl Host, values: Row<Self>) -> Row<i32> {
                host.$chop(values)
            }
        }
    )*};
}

terms! {
    f32: -100, chop;
    f64: -900, chop_doubles;
}

/// Whether each value is zero, or lies within `limit` powers of two of 1.
#[inline(always)]
pub fn is_moderate(values: &[f32], limit: i32) -> bool {
    let [least, end] = [-limit, limit].map(|it| f32::power(it.clamp(-126, 127)).to_bits() << 1);
    let mut lowest = u32::MAX;
    let mut highest = 0;
    for value in values {
        // Doubling drops the sign, and taking one away turns zero into the largest number.
        let doubled = value.to_bits() << 1;
        lowest = lowest.min(doubled.wrapping_sub(1));
        highest = highest.max(doubled);
    }
    lowest >= least - 1 && highest < end
}

/// One step of some lanes' sums, whose terms are all moderate and whose format is not f16.
#[inline(always)]
pub fn moderate_step<const N: usize, R: Rule<N>>(
    host: impl Host,
    products: impl Products<f32>,
    c: &Row<f32>,
    format: Format,
) -> Row<f32> {
    let sums = R::sums(host, products, c, format.least);
    let kept = if format.ty == Type::Bf16 { !0xffff } else { u32::MAX };
    each!(|lane| f32::from_bits(R::round(sums[lane]).to_bits() & kept))
}

/// One step of any sums. `has_exceptions` is what [`Factors::load`] said of any factor.
#[inline(always)]
pub fn step<const N: usize, R: Rule<N>>(
    host: impl Host,
    products: impl Products<f64>,
    mut has_exceptions: bool,
    c: &Row<f32>,
    format: Format,
) -> Row<f32> {
    let finite = each!(|lane| if c[lane].is_finite() { c[lane] } else { 0.0 });
    let exact = R::sums(host, products, &finite, format.least);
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
    products: impl Products<f64>,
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

impl<T: Term> Factors<T> {
    /// Takes values of a format whose smallest normal exponent is `least`, each scaled by a power of
    /// two. Says whether a product with any may be infinite or NaN.
    #[inline(always)]
    pub fn load(&mut self, values: &Row<f32>, scales: Option<&Row<i32>>, least: i32) -> bool {
        let mut exponents: Row<i32> = each!(|lane| exponent_of(values[lane], least));
        let is_usable = |value: f32| !T::WIDE | value.is_finite();
        let mut terms: Row<T> = each!(|lane| T::nearest(
            if is_usable(values[lane]) { values[lane] } else { 0.0 }.into()
        ));
        if let Some(scales) = scales {
            exponents = each!(|lane| exponents[lane] + scales[lane]);
            terms = each!(|lane| terms[lane] * T::power(scales[lane]));
        }
        let mut has_exceptions = false;
        for lane in 0..WIDTH {
            self.exponents[lane] =
                if values[lane] == 0.0 { NO_EXPONENT } else { exponents[lane] } as i16;
            has_exceptions |= (exponents[lane] >= 63) | !values[lane].is_finite();
        }
        self.terms = terms;
        if T::WIDE {
            self.values = *values;
        }
        has_exceptions
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> Factor<T> {
        let term = self.terms[lane];
        // In f32 every value is finite, and no rule that asks for one has scales.
        let value = if T::WIDE { self.values[lane] } else { term.into() as f32 };
        Factor { value, term, exponent: self.exponents[lane] }
    }
}

impl<T: Term> Product<T> {
    #[inline(always)]
    pub fn exponent(self) -> i16 {
        self.0.exponent + self.1.exponent
    }

    /// With its scales, and zero in place of an infinity or a NaN.
    #[inline(always)]
    pub fn term(self) -> T {
        self.0.term * self.1.term
    }

    /// With the sign of a zero, infinities and NaNs. A scale is left out.
    #[inline(always)]
    pub fn value(self) -> f64 {
        f64::from(self.0.value) * f64::from(self.1.value)
    }
}

/// The exponent of an f32 that holds a value of a format whose smallest normal exponent is `least`.
#[inline(always)]
pub fn exponent_of(value: f32, least: i32) -> i32 {
    (value.exponent() - 127).max(least)
}

/// In each lane, a whole number of units of 2^(exponent - 24).
pub struct Aligned {
    pub units: Row<i32>,
    pub exponents: Row<i32>,
}

impl Aligned {
    /// `COUNT` of the products, from number `first` on and `stride` apart, each aligned to the
    /// largest exponent among them. What falls below a unit is chopped, or else rounded down.
    #[inline(always)]
    pub fn of<const COUNT: usize, const CHOPS: bool, T: Term>(
        host: impl Host,
        products: impl Products<T>,
        first: usize,
        stride: usize,
    ) -> Self {
        let exponents = largest_exponents::<COUNT, T>(products, first, stride);
        let scales: Row<T> = each!(|lane| T::power(24 - exponents[lane]));
        let mut units = [0; WIDTH];
        for k in 0..COUNT {
            keep_loop();
            let scaled = |lane| products.get(first + stride * k, lane).term() * scales[lane];
            let terms = T::chop(
                host,
                each!(|lane| if CHOPS { scaled(lane) } else { scaled(lane).floor() }),
            );
            units = each!(|lane| units[lane] + terms[lane]);
        }
        Self { units, exponents }
    }

    /// A lane's sum in the units of an exponent that is no lower, rounded towards minus infinity.
    #[inline(always)]
    pub fn floored(&self, lane: usize, exponent: i32) -> i32 {
        self.units[lane] >> (exponent.wrapping_sub(self.exponents[lane]) as u32).min(31)
    }
}

/// Among the same products. It is [`Term::LEAST`] where all are zero.
#[inline(always)]
pub fn largest_exponents<const COUNT: usize, T: Term>(
    products: impl Products<T>,
    first: usize,
    stride: usize,
) -> Row<i32> {
    let mut largest = [T::LEAST as i16; WIDTH];
    for k in 0..COUNT {
        keep_loop();
        largest =
            each!(|lane| largest[lane].max(products.get(first + stride * k, lane).exponent()));
    }
    each!(|lane| largest[lane].into())
}

/// Keeps the compiler from vectorising a loop over `k`, which would take a transpose of the lanes.
#[inline(always)]
pub fn keep_loop() {
    std::hint::black_box(());
}

/// Rounds a sum to f16 directly. One that overflows becomes `beyond`.
#[inline(always)]
pub fn to_f16(sum: f64, beyond: f32) -> f32 {
    // The last place of this number is the f16's, so the host's addition rounds for us.
    let leading_bit = f64::from_bits(sum.to_bits() & f64::INFINITY.to_bits());
    let shifter = leading_bit.max(f64::power(-14)) * (1.5 * f64::power(52 - 10));
    let rounded = (sum + shifter - shifter) as f32;
    if rounded.abs() > 65504.0 { beyond.copysign(rounded) } else { rounded }
}
