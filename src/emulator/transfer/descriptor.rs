//! The four SGPRs that describe a buffer, in each generation's layout: its addresses and its range.

use super::format::Format;
use crate::emulator::operation::Machine;
use crate::emulator::wave::{Slot, Wave, low_bits};
use crate::isa::Generation;

/// A buffer descriptor, decoded.
#[derive(Clone, Copy, Debug)]
pub struct Descriptor {
    pub base: u64,
    stride: u64,
    records: u64,
    /// The size of the pieces in which records are interleaved, if they are.
    pub element_bytes: Option<u64>,
    /// How many records are interleaved.
    index_stride: u64,
    pub adds_lane: bool,
    generation: Generation,
    last_word: u32,
}

/// What a buffer's range check looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    None,
    /// Nothing is in range.
    Empty,
    Index,
    IndexAndOffset,
    /// The offset, the SGPR offset and the size together.
    Bytes,
}

/// What keeps a descriptor from giving access to anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flaw {
    Unbound,
    /// Offsets are held to a stride of 0.
    NoStride,
}

/// The descriptor through which a kernel without architected scratch reaches it: dwords
/// interleaved across the wave, with no range check.
pub fn scratch_descriptor(machine: Machine, base: u64) -> [u32; 4] {
    const SWIZZLE: u32 = 1 << 31;
    const IDENTITY: u32 = 0xfac;
    let format_and_check = match machine.processor.generation {
        Generation::Gfx9 => 0,
        _ => 20 << 12 | 1 << 24 | 2 << 28,
    };
    let index_stride = (machine.wave_size / 8).ilog2() << 21;
    let last = IDENTITY | index_stride | 1 << 23 | format_and_check;
    [base as u32, (base >> 32) as u32 | SWIZZLE, u32::MAX, last]
}

impl Descriptor {
    /// The descriptor in the registers from `slot` on.
    pub fn read(wave: &Wave, slot: Slot, generation: Generation) -> Self {
        let (first, last_word) = (wave.sgpr64(slot), wave.sgpr(slot.plus(3)));
        let element_bytes = match (generation >= Generation::Gfx11, first >> 62) {
            (true, 1) | (false, 2 | 3) => Some(4),
            (true, 3) => Some(16),
            _ => None,
        };
        let scale = match generation {
            Generation::Gfx12 => [1, 4, 8, 32][last_word as usize >> 18 & 3],
            _ => 1,
        };
        Self {
            base: first & low_bits(48),
            stride: (first >> 48 & 0x3fff) * scale,
            records: wave.sgpr(slot.plus(2)).into(),
            element_bytes,
            index_stride: 8 << (last_word >> 21 & 3),
            adds_lane: last_word >> 23 & 1 != 0,
            generation,
            last_word,
        }
    }

    /// The descriptor as an instruction without a format sees it. When gfx9 adds the lane's number,
    /// the format's bits extend the stride.
    pub fn unformatted(mut self) -> Self {
        if self.generation == Generation::Gfx9 && self.adds_lane {
            self.stride |= u64::from(self.last_word >> 15 & 0xf) << 14;
        }
        self
    }

    /// The format field, as a typed instruction would hold it.
    pub fn format_code(&self) -> u32 {
        match self.generation {
            Generation::Gfx9 => self.last_word >> 15 & 0xf | (self.last_word >> 12 & 7) << 4,
            Generation::Gfx10 | Generation::Gfx10_3 => self.last_word >> 12 & 0x7f,
            _ => self.last_word >> 12 & 0x3f,
        }
    }

    /// The format, with the descriptor's choice of channels.
    pub fn format(&self) -> Option<Format> {
        Some(Format::decode(self.generation, self.format_code())?.selecting(self.last_word))
    }

    /// Whether its data format is "invalid", which marks a buffer that is not there.
    fn is_unbound(&self) -> bool {
        let data_format = if self.generation == Generation::Gfx9 { 0xf } else { u32::MAX };
        self.format_code() & data_format == 0 && !self.adds_lane
    }

    /// Why no access can go through it, although it has records.
    pub fn flaw(&self) -> Option<Flaw> {
        match self.check(false) {
            _ if self.records == 0 => None,
            _ if self.is_unbound() => Some(Flaw::Unbound),
            Check::IndexAndOffset if self.stride == 0 => Some(Flaw::NoStride),
            _ => None,
        }
    }

    /// How many bytes a scalar instruction may reach.
    pub fn scalar_bytes(&self) -> u64 {
        self.stride.max(1) * self.records
    }

    /// The check that applies. RDNA's descriptor says; gfx9 goes by whether there is an index.
    pub fn check(&self, has_index: bool) -> Check {
        if self.generation == Generation::Gfx9 {
            return match (self.adds_lane, has_index) {
                (true, false) => Check::None,
                (_, true) if self.stride != 0 => Check::Index,
                _ => Check::Bytes,
            };
        }
        match self.last_word >> 28 & 3 {
            _ if self.generation >= Generation::Gfx11 && self.is_unbound() => Check::Empty,
            0 => Check::IndexAndOffset,
            1 => Check::Index,
            2 if self.records == 0 => Check::Empty,
            2 => Check::None,
            _ if self.element_bytes.is_some() && self.stride != 0 => Check::IndexAndOffset,
            _ => Check::Bytes,
        }
    }

    /// How many bytes are in range from this place on.
    ///
    /// The gfx9 guides leave the SGPR offset out of the check, but hardware counts it: AMD's
    /// rocjitsu simulator follows gfx950 in this, and Tensile's edge tiles depend on it.
    #[inline(always)]
    pub fn room(&self, check: Check, index: u32, offset: u32, scalar_offset: u32) -> u64 {
        match check {
            Check::Bytes => {
                self.records.saturating_sub(u64::from(offset) + u64::from(scalar_offset))
            }
            Check::None => u64::MAX,
            Check::Empty => 0,
            _ if u64::from(index) >= self.records => 0,
            Check::Index => u64::MAX,
            Check::IndexAndOffset => self.stride.saturating_sub(offset.into()),
        }
    }

    /// The address of a byte of a record.
    #[inline(always)]
    pub fn address(&self, index: u32, mut offset: u32, mut scalar_offset: u32) -> u64 {
        let index = u64::from(index);
        let Some(element) = self.element_bytes else {
            return self.base + u64::from(scalar_offset) + index * self.stride + u64::from(offset);
        };
        if self.generation >= Generation::Gfx12 {
            offset = offset.wrapping_add(std::mem::take(&mut scalar_offset));
        }
        // Both sizes are powers of two.
        let (index_low, offset_low) =
            (index & (self.index_stride - 1), u64::from(offset) & (element - 1));
        let group = (index - index_low) * self.stride
            + (u64::from(offset) - offset_low) * self.index_stride;
        self.base + u64::from(scalar_offset) + group + index_low * element + offset_low
    }
}
