//! Buffer formats: converting between channels packed in memory and values in registers.

use half::f16;

use crate::state::{lanes_of, low_bits};
use isa::{Feature, Processor};

/// How one record is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// The bits of each channel, lowest first.
    channels: &'static [u32],
    pub number: Number,
    /// Three bits for each register: 0 and 1 are those values, and 4 to 7 name a channel.
    selection: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Float,
}

const NUMBERS: [Number; 7] = {
    use Number::*;
    [Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float]
};

/// gfx9's data formats from 1 on. RDNA numbers each with each of its number types in one sequence;
/// the masks say which of [`NUMBERS`] it has on gfx10, and from gfx11 on.
const LAYOUTS: [(&[u32], u8, u8); 14] = [
    (&[8], 0x3f, 0x3f),
    (&[16], 0x7f, 0x7f),
    (&[8, 8], 0x3f, 0x3f),
    (&[32], 0x70, 0x70),
    (&[16, 16], 0x7f, 0x7f),
    (&[11, 11, 10], 0x7f, 0x40),
    (&[10, 11, 11], 0x7f, 0x40),
    (&[2, 10, 10, 10], 0x3f, 0x33),
    (&[10, 10, 10, 2], 0x3f, 0x3f),
    (&[8, 8, 8, 8], 0x3f, 0x3f),
    (&[32, 32], 0x70, 0x70),
    (&[16, 16, 16, 16], 0x7f, 0x7f),
    (&[32, 32, 32], 0x70, 0x70),
    (&[32, 32, 32, 32], 0x70, 0x70),
];

impl Format {
    /// The format with this number, with each channel in its own register.
    pub fn decode(processor: &'static Processor, code: u32) -> Option<Self> {
        let (channels, number) = if !processor.has(Feature::UnifiedBufferFormats) {
            let number = match code >> 4 {
                6 => return None,
                number => NUMBERS[number.min(6) as usize],
            };
            (LAYOUTS.get((code as usize & 0xf).checked_sub(1)?)?.0, number)
        } else {
            let mut all = LAYOUTS.iter().flat_map(|&(channels, gfx10, gfx11)| {
                let present =
                    if processor.has(Feature::CompactBufferFormats) { gfx11 } else { gfx10 };
                lanes_of(present.into()).map(move |number| (channels, NUMBERS[number]))
            });
            all.nth((code as usize).checked_sub(1)?)?
        };
        let selection =
            (0..channels.len() as u32).map(|channel| (4 + channel) << (3 * channel)).sum();
        Some(Self { channels, number, selection })
    }

    /// The same format with a descriptor's choice of channels.
    pub fn selecting(self, selection: u32) -> Self {
        Self { selection, ..self }
    }

    pub fn bytes(&self) -> u32 {
        self.channels.iter().sum::<u32>() / 8
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.number, Number::Uint | Number::Sint)
    }

    /// The 32-bit value that the `register`th result takes from a record.
    pub fn unpack(&self, record: u128, register: usize) -> u32 {
        let one = if self.is_integer() { 1 } else { 1_f32.to_bits() };
        let channel = match self.selection >> (3 * register) & 7 {
            1 => return one,
            selection @ 4.. => selection as usize - 4,
            _ => return 0,
        };
        let Some(&bits) = self.channels.get(channel) else {
            return if channel == 3 { one } else { 0 };
        };
        let raw =
            (record >> self.channels[..channel].iter().sum::<u32>()) as u32 & low_bits(bits) as u32;
        let signed = (raw << (32 - bits)) as i32 >> (32 - bits);
        let value = match self.number {
            Number::Uint => return raw,
            Number::Sint => return signed as u32,
            Number::Float if bits == 32 => return raw,
            // The 10- and 11-bit floats are f16 with no sign and a shorter fraction.
            Number::Float => f16::from_bits((raw << 15_u32.saturating_sub(bits)) as u16).to_f32(),
            Number::Unorm => raw as f32 / low_bits(bits) as f32,
            Number::Snorm => (signed as f32 / low_bits(bits - 1) as f32).max(-1.0),
            Number::Uscaled => raw as f32,
            Number::Sscaled => signed as f32,
        };
        value.to_bits()
    }

    /// The record that holds these 32-bit values. Those that do not fit are clamped.
    pub fn pack(&self, values: [u32; 4]) -> u128 {
        let channels = self.channels.iter().zip(values).rev();
        channels.fold(0, |record, (&bits, raw)| {
            let value = f32::from_bits(raw);
            let most = low_bits(bits);
            let most_signed = low_bits(bits - 1) as i64;
            let clamp_signed = |value: i64| value.clamp(-most_signed - 1, most_signed) as u64;
            let field = match self.number {
                Number::Uint => u64::from(raw).min(most),
                Number::Sint => clamp_signed((raw as i32).into()),
                Number::Float if bits == 32 => raw.into(),
                Number::Float if bits == 16 => f16::from_f32(value).to_bits().into(),
                Number::Float => {
                    u64::from(f16::from_f32(value.max(0.0)).to_bits())
                        >> 15_u32.saturating_sub(bits)
                }
                Number::Unorm => (value.clamp(0.0, 1.0) * most as f32).round_ties_even() as u64,
                Number::Snorm => {
                    (value.clamp(-1.0, 1.0) * most_signed as f32).round_ties_even() as i64 as u64
                }
                Number::Uscaled => (value as u64).min(most),
                Number::Sscaled => clamp_signed(value as i64),
            };
            record << bits | u128::from(field & most)
        })
    }
}
