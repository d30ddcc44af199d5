//! The four SGPRs that describe a buffer, in each generation's layout: its addresses and its range.

use super::format::Format;
use crate::state::{Machine, Slot, Wave, low_bits};
use isa::{Feature, Processor};

const STRIDE_SCALES: [u64; 4] = [1, 4, 8, 32];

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
    processor: &'static Processor,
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
    /// The same with the index, and if so the offset against the stride as well.
    Whole {
        checks_stride: bool,
    },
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
    let format_and_check = match machine.processor.has(Feature::UnifiedBufferFormats) {
        false => 0,
        true => 20 << 12 | 1 << 24 | 2 << 28,
    };
    let index_stride = (machine.wave_size / 8).ilog2() << 21;
    let last = IDENTITY | index_stride | 1 << 23 | format_and_check;
    [base as u32, (base >> 32) as u32 | SWIZZLE, u32::MAX, last]
}

impl Descriptor {
    /// The descriptor in the registers from `slot` on.
    #[inline]
    pub fn read(wave: &Wave, slot: Slot, processor: &'static Processor) -> Self {
        let first = wave.sgpr64(slot);
        let last_word = wave.sgpr(slot.plus(3));
        if processor.has(Feature::WideBufferDescriptor) {
            let second = wave.sgpr64(slot.plus(2));
            return Self {
                base: first & low_bits(57),
                stride: (second >> 44 & 0x3fff) * STRIDE_SCALES[last_word as usize >> 26 & 3],
                records: (first >> 57 | second << 7) & low_bits(45),
                element_bytes: (last_word >> 28 & 1 != 0).then_some(16),
                index_stride: 32,
                adds_lane: false,
                processor,
                last_word,
            };
        }
        let element_bytes = match (processor.has(Feature::CompactBufferFormats), first >> 62) {
            (true, 1) | (false, 2 | 3) => Some(4),
            (true, 3) => Some(16),
            _ => None,
        };
        let scale = match processor.has(Feature::BufferStrideScale) {
            true => STRIDE_SCALES[last_word as usize >> 18 & 3],
            false => 1,
        };
        Self {
            base: first & low_bits(48),
            stride: (first >> 48 & 0x3fff) * scale,
            records: wave.sgpr(slot.plus(2)).into(),
            element_bytes,
            index_stride: 8 << (last_word >> 21 & 3),
            adds_lane: last_word >> 23 & 1 != 0,
            processor,
            last_word,
        }
    }

    /// The descriptor as an instruction without a format sees it. When gfx9 adds the lane's number,
    /// the format's bits extend the stride.
    pub fn unformatted(mut self) -> Self {
        if !self.processor.has(Feature::UnifiedBufferFormats) && self.adds_lane {
            self.stride |= u64::from(self.last_word >> 15 & 0xf) << 14;
        }
        self
    }

    /// The format field, as a typed instruction would hold it.
    #[inline]
    pub fn format_code(&self) -> u32 {
        if self.processor.has(Feature::CompactBufferFormats) {
            self.last_word >> 12 & 0x3f
        } else if self.processor.has(Feature::UnifiedBufferFormats) {
            self.last_word >> 12 & 0x7f
        } else {
            // The data format, then the number format.
            self.last_word >> 15 & 0xf | (self.last_word >> 12 & 7) << 4
        }
    }

    /// The format, with the descriptor's choice of channels.
    pub fn format(&self) -> Option<Format> {
        Some(Format::decode(self.processor, self.format_code())?.selecting(self.last_word))
    }

    /// Whether its data format is "invalid", which marks a buffer that is not there.
    fn is_unbound(&self) -> bool {
        let data_format =
            if self.processor.has(Feature::UnifiedBufferFormats) { u32::MAX } else { 0xf };
        self.format_code() & data_format == 0 && !self.adds_lane
    }

    /// Why no access can go through it, although it has records.
    #[inline]
    pub fn flaw(&self) -> Option<Flaw> {
        match self.check(false) {
            _ if self.records == 0 || self.processor.has(Feature::WideBufferDescriptor) => None,
            _ if self.is_unbound() => Some(Flaw::Unbound),
            Check::IndexAndOffset if self.stride == 0 => Some(Flaw::NoStride),
            _ => None,
        }
    }

    /// How many bytes a scalar instruction may reach.
    pub fn scalar_bytes(&self) -> u64 {
        self.stride.max(1).saturating_mul(self.records)
    }

    /// The check that applies. RDNA's descriptor says; gfx9 goes by whether there is an index.
    pub fn check(&self, has_index: bool) -> Check {
        if !self.processor.has(Feature::UnifiedBufferFormats) {
            return match (self.adds_lane, has_index) {
                (true, false) => Check::None,
                (_, true) if self.stride != 0 => Check::Index,
                _ => Check::Bytes,
            };
        }
        if self.processor.has(Feature::WideBufferDescriptor) {
            let whole = Check::Whole { checks_stride: self.last_word >> 29 & 1 != 0 };
            return if self.element_bytes.is_some() { Check::None } else { whole };
        }
        match self.last_word >> 28 & 3 {
            _ if self.processor.has(Feature::CompactBufferFormats) && self.is_unbound() => {
                Check::Empty
            }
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
            Check::Whole { checks_stride } => {
                let offset = u64::from(offset) + u64::from(scalar_offset);
                let in_record =
                    if checks_stride { self.stride.saturating_sub(offset) } else { u64::MAX };
                self.records.saturating_sub(u64::from(index) * self.stride + offset).min(in_record)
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
        if self.processor.has(Feature::LongBufferEncoding) {
            offset = offset.wrapping_add(std::mem::take(&mut scalar_offset));
        }
        // Both sizes are powers of two.
        let index_low = index & (self.index_stride - 1);
        let offset_low = u64::from(offset) & (element - 1);
        let group = (index - index_low) * self.stride
            + (u64::from(offset) - offset_low) * self.index_stride;
        self.base + u64::from(scalar_offset) + group + index_low * element + offset_low
    }
}
