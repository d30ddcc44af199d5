//! The types of scalars and of buffer elements, and their values.

use std::convert::Infallible;
use std::fmt;
use std::ops::Range;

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
    /// E2M1. It and the 6-bit floats are packed, the first element in the lowest bits.
    Fp4,
    /// E2M3.
    Fp6,
    /// E3M2.
    Bf6,
    /// A scale: a power of two, with no sign and no zero.
    E8m0,
}

/// The bits of an [`Element::E8m0`] that stand for 1, and for NaN.
const SCALE_ONE: i32 = 127;
const SCALE_NAN: u64 = 0xff;

/// The exact value of an element of any type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl Element {
    /// Every type, with its name in a launch file.
    pub const NAMES: [(&'static str, Self); 20] = [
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
        ("fp4", Self::Fp4),
        ("fp6", Self::Fp6),
        ("bf6", Self::Bf6),
        ("e8m0", Self::E8m0),
    ];

    /// Its name in a launch file.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }

    /// How many bits one takes.
    #[inline]
    pub fn bits(self) -> usize {
        match self {
            Self::Fp4 => 4,
            Self::Fp6 | Self::Bf6 => 6,
            Self::I8 | Self::U8 | Self::E8m0 => 8,
            Self::Fp8 | Self::Bf8 | Self::Fp8Fnuz | Self::Bf8Fnuz => 8,
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => 16,
            Self::I32 | Self::U32 | Self::F32 => 32,
            Self::I64 | Self::U64 | Self::F64 => 64,
        }
    }

    /// How many bytes one takes by itself.
    #[inline]
    pub fn size(self) -> usize {
        self.bits().div_ceil(8)
    }

    /// Whether elements share bytes.
    #[inline]
    pub fn is_packed(self) -> bool {
        self.bits() < 8
    }

    /// The fewest elements that fill whole bytes. A buffer holds a multiple of them.
    pub fn group(self) -> usize {
        8 >> self.bits().trailing_zeros().min(3)
    }

    /// How many bytes this many take.
    pub fn bytes_for(self, count: usize) -> usize {
        count.saturating_mul(self.bits()).div_ceil(8)
    }

    /// How many whole elements this many bytes hold, and so which one the byte at that offset starts in.
    pub fn count_in(self, bytes: usize) -> usize {
        bytes.saturating_mul(8) / self.bits()
    }

    /// The bytes that hold any part of these elements.
    #[inline]
    pub fn bytes_of(self, indices: Range<usize>) -> Range<usize> {
        indices.start.saturating_mul(self.bits()) / 8..self.bytes_for(indices.end)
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
        if self.is_packed() {
            let both = bytes.get(self.bytes_of(index..index.checked_add(1)?))?;
            let word = both.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
            return Some(word >> (index.checked_mul(self.bits())? % 8) & self.mask());
        }
        let rest = bytes.get(index.checked_mul(self.size())?..)?;
        Some(match self.size() {
            1 => (*rest.first()?).into(),
            2 => u16::from_le_bytes(*rest.first_chunk()?).into(),
            4 => u32::from_le_bytes(*rest.first_chunk()?).into(),
            _ => u64::from_le_bytes(*rest.first_chunk()?),
        })
    }

    /// Fills `bytes` with the elements that `bits_at` gives for 0, 1 and so on.
    #[inline(always)]
    pub fn fill<E>(
        self,
        bytes: &mut [u8],
        mut bits_at: impl FnMut(usize) -> Result<u64, E>,
    ) -> Result<(), E> {
        let group = self.group();
        let size = self.bytes_for(group);
        for (number, slot) in bytes.chunks_exact_mut(size).enumerate() {
            let mut word = 0;
            for place in 0..group {
                word |= (bits_at(number * group + place)? & self.mask()) << (place * self.bits());
            }
            match size {
                4 => slot.copy_from_slice(&(word as u32).to_le_bytes()),
                _ => slot.copy_from_slice(&word.to_le_bytes()[..size]),
            }
        }
        Ok(())
    }

    /// The bytes of a buffer with these elements. Zeros complete the last [group](Self::group).
    pub fn pack(self, elements: impl IntoIterator<Item = u64>) -> Vec<u8> {
        let elements = Vec::from_iter(elements);
        let mut bytes = vec![0; self.bytes_for(elements.len().next_multiple_of(self.group()))];
        let bits_at = |index| Ok::<_, Infallible>(elements.get(index).copied().unwrap_or(0));
        let Ok(()) = self.fill(&mut bytes, bits_at);
        bytes
    }

    /// The bits of each element of a buffer.
    pub fn unpack(self, bytes: &[u8]) -> impl Iterator<Item = u64> {
        (0..).map_while(move |index| self.load(bytes, index))
    }

    /// Whether a finite `value` would round to more than the largest float of this type.
    pub fn overflows_at(self, value: f64) -> bool {
        let bits = match self.minifloat() {
            // These have no infinity, and quantising to them saturates.
            Some(_) if self.is_packed() => return false,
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
            Self::E8m0 if bits & 0xff == SCALE_NAN => f64::NAN,
            Self::E8m0 => 2f64.powi(i32::from(bits as u8) - SCALE_ONE),
            _ => match self.minifloat() {
                Some(format) => format.decode(bits as u8).into(),
                None if self.is_signed() => {
                    return Number::Int(((bits << unused) as i64 >> unused).into());
                }
                None => return Number::Int((bits & self.mask()).into()),
            },
        })
    }

    /// The bits nearest to `value`. Floats round to even, and those of 8 bits or fewer
    /// saturate. Integer types drop the fraction and wrap.
    pub fn encode(self, value: Number) -> u64 {
        match self {
            Self::F16 => f16::from_f32(round_to_odd(value.to_f64())).to_bits().into(),
            Self::Bf16 => bf16::from_f32(round_to_odd(value.to_f64())).to_bits().into(),
            Self::F32 => (value.to_f64() as f32).to_bits().into(),
            Self::F64 => value.to_f64().to_bits(),
            Self::E8m0 => scale_near(value.to_f64()),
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
            Self::Fp8 | Self::Bf8 | Self::E8m0 => 0xff,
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
        u64::MAX >> (64 - self.bits())
    }

    fn minifloat(self) -> Option<Minifloat> {
        match self {
            Self::Fp8 => Some(Minifloat::FP8),
            Self::Bf8 => Some(Minifloat::BF8),
            Self::Fp8Fnuz => Some(Minifloat::FP8_FNUZ),
            Self::Bf8Fnuz => Some(Minifloat::BF8_FNUZ),
            Self::Fp4 => Some(Minifloat::FP4),
            Self::Fp6 => Some(Minifloat::FP6),
            Self::Bf6 => Some(Minifloat::BF6),
            _ => None,
        }
    }
}

/// The bits of the nearest power of two, a tie going up. What is negative has none.
fn scale_near(value: f64) -> u64 {
    if value < 0.0 || !value.is_finite() {
        return SCALE_NAN;
    }
    // Half of the mantissa's range carries into the exponent from 1.5 on.
    let exponent = ((value.abs().to_bits() + (1 << 51)) >> 52) as i32 - 1023;
    (exponent + SCALE_ONE).clamp(0, SCALE_NAN as i32 - 1) as u64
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
    fn poison_is_nan_in_every_float_type_that_has_one() {
        for (name, element) in Element::NAMES {
            assert_eq!(element.name(), name);
            assert_eq!(
                element.decode(element.poison()).to_f64().is_nan(),
                element.is_float() && !element.is_packed()
            );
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
