//! How a plain Rust function comes to stand for an instruction.
//!
//! The types of its parameters say how sources are read: `u64` is a register pair, `bool` is a
//! lane's bit of a mask, and `f32` obeys the denormal mode. Its result is written likewise.

use crate::state::Mode;

/// The most parameters that a meaning has.
pub const MAX_SOURCES: usize = 4;

/// How a parameter or a result is held.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Absent,
    Dword,
    Qword,
    F32,
    F64,
    Mask,
    /// The MODE register, which takes no operand and so comes last.
    Mode,
}

/// What one lane reads or writes.
pub trait Value: Copy + Send + Sync + 'static {
    const KIND: Kind;
    const WIDE: bool = Self::KIND.is_wide();

    fn from_raw(bits: u64) -> Self;
    fn raw(self) -> u64;
}

/// What a meaning returns: a value, a bit for a mask, or a value and a carry.
pub trait Outcome {
    const KIND: Kind;
    const HAS_FLAG: bool;
    const DEFERS: bool = false;

    fn split(self) -> Raw;
}

/// An outcome that is right unless the lane is a rare one, which a fuller meaning then takes.
pub struct Unless<T>(pub bool, pub T);

/// Any outcome.
pub struct Raw {
    pub value: u64,
    pub flag: bool,
    pub is_rare: bool,
}

/// A function of one lane's values.
pub trait Meaning<Parameters>: Send + Sync + 'static {
    const SIGNATURE: Signature;

    fn call(&self, sources: [u64; MAX_SOURCES]) -> Raw;
}

/// What a meaning takes and gives.
#[derive(Clone, Copy)]
pub struct Signature {
    pub sources: [Kind; MAX_SOURCES],
    pub result: Kind,
    pub has_flag: bool,
    /// Whether its outcome is an [`Unless`].
    pub defers: bool,
}

impl Kind {
    #[inline(always)]
    pub const fn is_wide(self) -> bool {
        matches!(self, Self::Qword | Self::F64)
    }
}

impl Signature {
    /// Whether a source or the result is of this kind.
    #[inline(always)]
    pub const fn has(self, kind: Kind) -> bool {
        let [a, b, c, d] = self.sources;
        let kinds = 1 << a as u8 | 1 << b as u8 | 1 << c as u8 | 1 << d as u8;
        (kinds | 1 << self.result as u8) >> kind as u8 & 1 != 0_u32
    }

    /// Whether MODE may have a say in its result.
    #[inline(always)]
    pub const fn may_round(self) -> bool {
        self.has(Kind::F32) || self.has(Kind::F64) || self.has(Kind::Mode)
    }

    /// Whether it takes no register pair and gives one register.
    pub const fn is_narrow(self) -> bool {
        !self.has(Kind::Qword) && !self.has(Kind::F64) && !self.has_flag
    }
}

/// The low and the high dword of a register pair. Arithmetic on the two needs no shuffling of lanes.
#[derive(Clone, Copy)]
pub struct Pair(pub u32, pub u32);

macro_rules! values {
    ($($type:ty: $kind:ident, $from:expr, $to:expr;)*) => {$(
        impl Value for $type {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            fn from_raw(bits: u64) -> Self {
                $from(bits)
            }

            #[inline(always)]
            fn raw(self) -> u64 {
                $to(self)
            }
        }
    )*};
}

values! {
    u32: Dword, |bits| bits as u32, u64::from;
    i32: Dword, |bits| bits as i32, |value| u64::from(value as u32);
    u64: Qword, u64::from, u64::from;
    i64: Qword, u64::cast_signed, i64::cast_unsigned;
    f32: F32, |bits| f32::from_bits(bits as u32), |value: f32| u64::from(value.to_bits());
    f64: F64, f64::from_bits, f64::to_bits;
    Pair: Qword, |bits| Pair(bits as u32, (bits >> 32) as u32),
        |pair: Pair| u64::from(pair.0) | u64::from(pair.1) << 32;
    bool: Mask, |bits| bits != 0, u64::from;
    Mode: Mode, |bits| Mode(bits as u32), |mode: Mode| u64::from(mode.0);
}

impl<T: Value> Outcome for T {
    const KIND: Kind = if Self::HAS_FLAG { Kind::Absent } else { <T as Value>::KIND };
    const HAS_FLAG: bool = matches!(<T as Value>::KIND, Kind::Mask);

    #[inline(always)]
    fn split(self) -> Raw {
        Raw { value: self.raw(), flag: Self::HAS_FLAG & (self.raw() != 0), is_rare: false }
    }
}

impl<T: Value> Outcome for (T, bool) {
    const KIND: Kind = <T as Value>::KIND;
    const HAS_FLAG: bool = true;

    #[inline(always)]
    fn split(self) -> Raw {
        Raw { value: self.0.raw(), flag: self.1, is_rare: false }
    }
}

impl<T: Outcome> Outcome for Unless<T> {
    const KIND: Kind = T::KIND;
    const HAS_FLAG: bool = T::HAS_FLAG;
    const DEFERS: bool = true;

    #[inline(always)]
    fn split(self) -> Raw {
        Raw { is_rare: self.0, ..self.1.split() }
    }
}

macro_rules! meaning {
    ($($parameter:ident $index:literal),*) => {
        impl<F, R: Outcome, $($parameter: Value),*> Meaning<($($parameter,)*)> for F
        where
            F: Fn($($parameter),*) -> R + Send + Sync + 'static,
        {
            const SIGNATURE: Signature = {
                let mut sources = [Kind::Absent; MAX_SOURCES];
                $(sources[$index] = <$parameter as Value>::KIND;)*
                Signature { sources, result: R::KIND, has_flag: R::HAS_FLAG, defers: R::DEFERS }
            };

            #[inline(always)]
            fn call(&self, sources: [u64; MAX_SOURCES]) -> Raw {
                self($($parameter::from_raw(sources[$index])),*).split()
            }
        }
    };
}
meaning!(A 0);
meaning!(A 0, B 1);
meaning!(A 0, B 1, C 2);
meaning!(A 0, B 1, C 2, D 3);

/// A float that the denormal mode leaves alone.
#[derive(Clone, Copy)]
pub struct Unflushed<F>(pub F);

impl<F: Value> Value for Unflushed<F> {
    const KIND: Kind = if F::WIDE { Kind::Qword } else { Kind::Dword };

    #[inline(always)]
    fn from_raw(bits: u64) -> Self {
        Self(F::from_raw(bits))
    }

    #[inline(always)]
    fn raw(self) -> u64 {
        self.0.raw()
    }
}
