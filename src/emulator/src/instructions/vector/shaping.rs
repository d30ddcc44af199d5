//! What may be done to a dword on its way into a step, and to the result on its way out.

use super::half;
use crate::state::{Mode, low_bits};

/// Some bits of a dword.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Field {
    pub offset: u32,
    pub bits: u32,
}

/// How a source is taken from its dword: a field is extended, then masked, then has bits flipped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Selection {
    pub field: Field,
    pub keep: u32,
    pub flip: u32,
}

/// The way in.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Read {
    pub selection: Option<Selection>,
    /// Whether what is selected is an f16, which becomes an f32.
    pub widens: bool,
}

/// The way out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Write {
    /// Whether the result is an f32, which becomes an f16.
    pub narrows: bool,
    /// The field that then takes it, and the row that gives the other bits.
    pub into: Option<(Field, u16)>,
}

impl Field {
    pub const DWORD: Self = Self::nth(0, 32);

    /// Field number `index` of those this wide.
    pub const fn nth(index: u32, bits: u32) -> Self {
        Self { offset: index * bits % 32, bits }
    }

    /// `old` with the low bits of `value` in this field.
    #[inline(always)]
    pub fn insert(self, value: u32, old: u32) -> u32 {
        let mask = (low_bits(self.bits) as u32).wrapping_shl(self.offset);
        value.wrapping_shl(self.offset) & mask | old & !mask
    }
}

impl Selection {
    pub fn of(field: Field, signed: bool) -> Self {
        Self { field, keep: if signed { u32::MAX } else { low_bits(field.bits) as u32 }, flip: 0 }
    }

    #[inline(always)]
    pub fn of_dword(self, dword: u32) -> u32 {
        let Field { offset, bits } = self.field;
        let top = dword.wrapping_shl(32 - offset - bits) as i32;
        top.wrapping_shr(32 - bits) as u32 & self.keep ^ self.flip
    }
}

impl Read {
    /// It leaves out a selection that would change nothing.
    pub fn new(selection: Selection, widens: bool) -> Self {
        let plain = Selection::of(Field::nth(0, if widens { 16 } else { 32 }), false);
        Self { selection: Some(selection).filter(|&it| it != plain), widens }
    }

    /// For one lane.
    pub fn apply(self, dword: u32, mode: Mode) -> u32 {
        let bits = self.selection.map_or(dword, |it| it.of_dword(dword));
        let flush = mode.half_and_double().flush_inputs;
        if self.widens { half::widen(half::flushed(bits, flush)).to_bits() } else { bits }
    }
}
