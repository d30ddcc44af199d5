//! Buffer formats: converting between channels packed in memory and values in registers.

use half::f16;

use super::descriptor::Descriptor;
use super::payload::{Payload, Placement};
use super::{Source, required_row};
use crate::fault::Stop;
use crate::memory::{Direction, Motion};
use crate::operation::Unsupported;
use crate::wave::{FIRST_TEMPORARY, Wave, lanes_of, low_bits};
use isa::{Action, Class, Data, Feature, Half, Processor};

/// How one record is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// The bits of each channel, lowest first.
    channels: &'static [u32],
    number: Number,
    /// Three bits for each register: 0 and 1 are those values, and 4 to 7 name a channel.
    selection: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Number {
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

    fn bytes(&self) -> u32 {
        self.channels.iter().sum::<u32>() / 8
    }

    fn is_integer(&self) -> bool {
        matches!(self.number, Number::Uint | Number::Sint)
    }

    /// The 32-bit value that the `register`th result takes from a record.
    fn unpack(&self, record: u128, register: usize) -> u32 {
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
    fn pack(&self, values: [u32; 4]) -> u128 {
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

/// A `format` load or store.
#[derive(Clone, Copy)]
pub struct Conversion {
    is_load: bool,
    row: u16,
    channels: usize,
    /// Which half the first of a `d16` form's channels takes. The rest follow it.
    half: Option<Half>,
    /// For a `d16` load whose last channel has a register to itself.
    lone_half: Placement,
    /// A typed instruction's own format, which may be invalid.
    typed: Option<Option<Format>>,
}

impl Conversion {
    pub fn of(source: &Source, data: Data) -> Result<Self, Unsupported> {
        let Source { instruction, roles, .. } = source;
        if roles.to_lds {
            return Err(Unsupported::Feature("formatted loads into LDS"));
        }
        let processor = instruction.processor;
        let (word, shift) =
            if processor.has(Feature::LongBufferEncoding) { (1, 23) } else { (0, 19) };
        let code = instruction.words.get(word).map_or(0, |word| word >> shift & 0x7f);
        let is_typed = instruction.is(Class::TypedBuffer);
        Ok(Self {
            is_load: matches!(source.op.action, Action::Load(_)),
            row: required_row(roles.destination.or(roles.data[0]))?,
            channels: data.channels.into(),
            half: data.half,
            lone_half: Placement::new(source.context, data.half),
            typed: is_typed.then(|| Format::decode(processor, code)),
        })
    }

    /// Converts on one side of `access`, which moves whole records to or from the temporary rows.
    pub fn run(
        &self,
        wave: &mut Wave,
        descriptor: &Descriptor,
        access: impl FnOnce(&mut Wave, Payload) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let Some(format) = self.typed.unwrap_or_else(|| descriptor.format()) else {
            // Without a format the buffer is unbound: loads give zero, and stores do nothing.
            if self.is_load {
                lanes_of(wave.exec()).for_each(|lane| self.write(wave, lane, [0; 4], true));
            }
            return Ok(());
        };
        let direction = if self.is_load { Direction::Load } else { Direction::Store };
        let motion =
            Motion { direction, bytes: format.bytes(), row: FIRST_TEMPORARY, register: None };
        let rows = || (FIRST_TEMPORARY..).zip([0, 32, 64, 96]);
        if !self.is_load {
            for lane in lanes_of(wave.exec()) {
                let record = format.pack(self.read(wave, lane, &format));
                rows().for_each(|(row, shift)| wave.vgpr_mut(row)[lane] = (record >> shift) as u32);
            }
        }
        access(wave, Payload::plain(motion))?;
        if self.is_load {
            for lane in lanes_of(wave.exec()) {
                let record =
                    rows().map(|(row, shift)| u128::from(wave.vgpr(row)[lane]) << shift).sum();
                let values = std::array::from_fn(|register| format.unpack(record, register));
                self.write(wave, lane, values, format.is_integer());
            }
        }
        Ok(())
    }

    /// A lane's channels, widened to 32 bits. Those that the instruction lacks are zero.
    fn read(&self, wave: &Wave, lane: usize, format: &Format) -> [u32; 4] {
        std::array::from_fn(|channel| match self.half {
            _ if channel >= self.channels => 0,
            None => wave.vgpr(self.row + channel as u16)[lane],
            Some(first) => {
                let half = channel as u16 + u16::from(first == Half::High);
                let bits = (wave.vgpr(self.row + half / 2)[lane] >> (16 * (half % 2))) as u16;
                match format.number {
                    Number::Uint => bits.into(),
                    Number::Sint => bits as i16 as u32,
                    _ => f16::from_bits(bits).to_f32().to_bits(),
                }
            }
        })
    }

    fn write(&self, wave: &mut Wave, lane: usize, values: [u32; 4], is_integer: bool) {
        let narrow = |value: u32| match is_integer {
            true => value & 0xffff,
            false => f16::from_f32(f32::from_bits(value)).to_bits().into(),
        };
        let per_register = if self.half.is_some() { 2 } else { 1 };
        for (values, row) in values[..self.channels].chunks(per_register).zip(self.row..) {
            let register = &mut wave.vgpr_mut(row)[lane];
            match *values {
                [low, high] => *register = narrow(low) | narrow(high) << 16,
                [value] if self.half.is_some() => self.lone_half.put(register, narrow(value)),
                _ => *register = values[0],
            }
        }
    }
}
