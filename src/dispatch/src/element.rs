//! The types of scalars and of buffer elements, and their values.

use std::fmt;

use half::{bf16, f16};
use serde::{Serialize, Serializer};

use super::minifloat::{Minifloat, Overflow};

/// The type of a scalar, or of each element of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    Bf16,
    F32,
    F64,
    /// OCP E4M3.
    Fp8,
    /// OCP E5M2.
    Bf8,
    Fp8Fnuz,
    Bf8Fnuz,
}

/// The exact value of an element of any type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl Element {
    /// Every type, with its name in a launch file.
    pub const NAMES: [(&'static str, Self); 16] = [
        ("i8", Self::I8),
        ("i16", Self::I16),
        ("i32", Self::I32),
        ("i64", Self::I64),
        ("u8", Self::U8),
        ("u16", Self::U16),
        ("u32", Self::U32),
        ("u64", Self::U64),
        ("f16", Self::F16),
        ("bf16", Self::Bf16),
        ("f32", Self::F32),
        ("f64", Self::F64),
        ("fp8_ocp", Self::Fp8),
        ("bf8_ocp", Self::Bf8),
        ("fp8_fnuz", Self::Fp8Fnuz),
        ("bf8_fnuz", Self::Bf8Fnuz),
    ];

    /// Its name in a launch file.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }

    /// How many bytes one takes.
    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 | Self::Fp8 | Self::Bf8 | Self::Fp8Fnuz | Self::Bf8Fnuz => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// Whether it is a floating-point type.
    pub fn is_float(self) -> bool {
        self as usize >= Self::F16 as usize
    }

    /// Whether it is a signed integer type.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The bits of element `index`, unless `bytes` ends before it.
    #[inline]
    pub fn load(self, bytes: &[u8], index: usize) -> Option<u64> {
        let rest = bytes.get(index.checked_mul(self.size())?..)?;
        Some(match self.size() {
            1 => (*rest.first()?).into(),
            2 => u16::from_le_bytes(*rest.first_chunk()?).into(),
            4 => u32::from_le_bytes(*rest.first_chunk()?).into(),
            _ => u64::from_le_bytes(*rest.first_chunk()?),
        })
    }

    /// Writes one element at the start of `bytes`, which must have room for it.
    #[inline]
    pub fn store(self, bits: u64, bytes: &mut [u8]) {
        match self.size() {
            4 => bytes[..4].copy_from_slice(&(bits as u32).to_le_bytes()),
            size => bytes[..size].copy_from_slice(&bits.to_le_bytes()[..size]),
        }
    }

    /// The bytes of a buffer with these elements.
    pub fn pack(self, elements: impl IntoIterator<Item = u64>) -> Vec<u8> {
        elements
            .into_iter()
            .flat_map(|bits| bits.to_le_bytes().into_iter().take(self.size()))
            .collect()
    }

    /// The bits of each element of a buffer.
    pub fn unpack(self, bytes: &[u8]) -> impl Iterator<Item = u64> {
        (0..).map_while(move |index| self.load(bytes, index))
    }

    /// Whether a finite `value` would round to more than the largest float of this type.
    pub fn overflows_at(self, value: f64) -> bool {
        let bits = match self.minifloat() {
            Some(format) => format.encode(value, Overflow::NonFinite).into(),
            None => self.encode(Number::Float(value)),
        };
        value.is_finite() && !self.decode(bits).to_f64().is_finite()
    }

    /// The value that these bits stand for.
    #[inline]
    pub fn decode(self, bits: u64) -> Number {
        let unused = 64 - 8 * self.size() as u32;
        Number::Float(match self {
            Self::F16 => f16::from_bits(bits as u16).to_f64(),
            Self::Bf16 => bf16::from_bits(bits as u16).to_f64(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
            _ => match self.minifloat() {
                Some(format) => format.decode(bits as u8).into(),
                None if self.is_signed() => {
                    return Number::Int(((bits << unused) as i64 >> unused).into());
                }
                None => return Number::Int((bits & self.mask()).into()),
            },
        })
    }

    /// The bits nearest to `value`. Floats round to even, and the 8-bit ones saturate. Integer
    /// types drop the fraction and wrap.
    pub fn encode(self, value: Number) -> u64 {
        match self {
            Self::F16 => f16::from_f32(round_to_odd(value.to_f64())).to_bits().into(),
            Self::Bf16 => bf16::from_f32(round_to_odd(value.to_f64())).to_bits().into(),
            Self::F32 => (value.to_f64() as f32).to_bits().into(),
            Self::F64 => value.to_f64().to_bits(),
            _ => match (self.minifloat(), value) {
                (Some(format), _) => {
                    let value = value.to_f64();
                    let overflow =
                        if value.is_finite() { Overflow::Saturate } else { Overflow::NonFinite };
                    format.encode(value, overflow).into()
                }
                (None, Number::Int(value)) => value as u64 & self.mask(),
                (None, Number::Float(value)) => value as i128 as u64 & self.mask(),
            },
        }
    }

    /// What a buffer with no contents holds: a NaN, or an integer that results seldom equal.
    pub fn poison(self) -> u64 {
        match self {
            Self::F16 | Self::Bf16 => 0x7fed,
            Self::F32 => 0x7fed_beef,
            Self::F64 => 0x7fff_dead_7fed_beef,
            Self::Fp8 | Self::Bf8 => 0xff,
            Self::Fp8Fnuz | Self::Bf8Fnuz => 0x80,
            _ => 0xdead_beef_dead_beef & self.mask(),
        }
    }

    /// The shortest text that tells these bits from their neighbours.
    pub fn show(self, bits: u64) -> String {
        let value = match self.decode(bits) {
            Number::Int(value) => return value.to_string(),
            Number::Float(value) => value,
        };
        // Narrow types are shown in full where that is short: 448.0 reads better than 450.0.
        let rounded = (5..17).filter_map(|digits| format!("{value:.digits$e}").parse().ok());
        let mut faithful = rounded.filter(|&near| self.encode(Number::Float(near)) == bits);
        format!("{:?}", faithful.next().unwrap_or(value))
    }

    /// A one in each of its bits.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - 8 * self.size())
    }

    fn minifloat(self) -> Option<Minifloat> {
        match self {
            Self::Fp8 => Some(Minifloat::FP8),
            Self::Bf8 => Some(Minifloat::BF8),
            Self::Fp8Fnuz => Some(Minifloat::FP8_FNUZ),
            Self::Bf8Fnuz => Some(Minifloat::BF8_FNUZ),
            _ => None,
        }
    }
}

/// Narrows so that a second, coarser rounding gives what one rounding of `value` would.
fn round_to_odd(value: f64) -> f32 {
    let near = value as f32;
    if f64::from(near) == value || !near.is_finite() {
        return near;
    }
    let toward_zero = near.to_bits() - u32::from(f64::from(near).abs() > value.abs());
    f32::from_bits(toward_zero | 1)
}

impl Number {
    /// The nearest double.
    pub fn to_f64(self) -> f64 {
        match self {
            // The host converts 64 bits in one instruction, and 128 in a library call.
            Self::Int(value) => i64::try_from(value).map_or_else(|_| value as f64, |it| it as f64),
            Self::Float(value) => value,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => fmt::Debug::fmt(value, f),
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for Element {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn poison_is_nan_in_every_float_type() {
        for (name, element) in Element::NAMES {
            assert_eq!(element.name(), name);
            assert_eq!(element.decode(element.poison()).to_f64().is_nan(), element.is_float());
        }
    }

    #[test]
    fn values_are_stored_and_shown() {
        let check = |element: Element, value, text| {
            assert_eq!(element.show(element.encode(value)), text);
        };
        check(Element::I8, Number::Int(200), "-56");
        check(Element::U64, Number::Int(-1), "18446744073709551615");
        check(Element::I32, Number::Float(-2.9), "-2");
        check(Element::F32, Number::Float(0.1), "0.1");
        check(Element::F32, Number::Float(-0.0), "-0.0");
        check(Element::Fp8, Number::Int(1000), "448.0");
        // Just above a tie, by less than an f32 can hold.
        check(Element::F16, Number::Float(2_049.000_000_1), "2050.0");
        check(Element::Bf16, Number::Float(257.000_000_1), "258.0");
    }
}
