//! Loads and stores that convert through a buffer format.

use super::descriptor::Descriptor;
use super::format::{Format, Number};
use super::payload::{Payload, Placement};
use super::source::{Source, required_row};
use crate::memory::{Direction, Motion};
use crate::state::{FIRST_TEMPORARY, Stop, Unsupported, Wave, lanes_of};
use half::f16;
use isa::{Action, Class, Data, Feature, Half};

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
            lone_half: Placement::new(source.machine, data.half),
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
