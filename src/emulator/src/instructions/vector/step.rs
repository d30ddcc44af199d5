//! A step: the registers that one meaning is connected to.

use super::shaping::{Read, Write};
use super::value::MAX_SOURCES;
use crate::host::PASS;
use crate::state::{Scalar, Slot, Wave};

/// Where a step gets a value.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    /// A vector register, and the next for 64 bits.
    Row(u16),
    Scalar(Scalar),
}

/// The registers of one step.
#[derive(Clone, Debug)]
pub struct Ports {
    pub sources: Vec<Source>,
    pub reads: [Read; MAX_SOURCES],
    pub write: Write,
    pub result: u16,
    /// Where a comparison or a carry goes.
    pub flag: Slot,
    /// The mask of the lanes that count.
    pub enabled: Slot,
}

/// The same as a loop takes them. Each source is a row and a scalar, of which one is always zero,
/// so that reading it takes no branch.
#[derive(Clone, Copy)]
pub struct Step {
    pub rows: [u16; MAX_SOURCES],
    pub result: u16,
    pub flag: Slot,
    pub enabled: Slot,
    /// 1 in wave32, and 2 in wave64.
    pub passes: u8,
    /// The bits of MODE that the loops need to be as in [`Mode::default`].
    pub usual_bits: u32,
    /// All ones if the flag is the opposite of what the meaning gives.
    pub flag_flips: u32,
    pub scalars: [Scalar; MAX_SOURCES],
    pub reads: [Read; MAX_SOURCES],
    pub write: Write,
}

impl Source {
    /// One lane's value of this source's dword number `dword`.
    #[inline]
    pub fn read(self, wave: &Wave, dword: u32, lane: usize) -> u32 {
        match self {
            Self::Row(row) => wave.rows()[usize::from(row) + dword as usize].0[lane],
            Self::Scalar(scalar) => scalar.value(wave).unbounded_shr(32 * dword) as u32,
        }
    }

    /// The same for the lanes of one pass.
    #[inline(always)]
    pub fn read_pass(self, wave: &Wave, dword: u32, pass: usize) -> [u32; PASS] {
        match self {
            Self::Row(row) => wave.rows()[usize::from(row) + dword as usize].passes()[pass],
            Self::Scalar(_) => [self.read(wave, dword, 0); _],
        }
    }

    /// The same for every lane.
    #[inline(always)]
    pub fn read_all(self, wave: &Wave, dword: u32) -> [u32; 2 * PASS] {
        match self {
            Self::Row(row) => wave.rows()[usize::from(row) + dword as usize].0,
            Self::Scalar(_) => [self.read(wave, dword, 0); _],
        }
    }
}
