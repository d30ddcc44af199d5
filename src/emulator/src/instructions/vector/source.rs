//! Where an instruction gets a value.

use crate::state::{Scalar, Wave};
use formula::Pair;

/// Values, each with the register that it goes to.
pub type Results = Vec<(Source, u16)>;

/// A source of a formula.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    /// A vector register, and the next for 64 bits.
    Row(u16),
    Scalar(Scalar),
    /// The result of an earlier formula of the same instruction.
    Value(Pair),
}

/// A source that is in the wave, for work that is not a formula.
#[derive(Clone, Copy, Debug)]
pub enum Held {
    Row(u16),
    Scalar(Scalar),
}

impl Held {
    /// One lane's value of this source's dword number `dword`.
    #[inline]
    pub fn read(self, wave: &Wave, dword: u32, lane: usize) -> u32 {
        match self {
            Self::Row(row) => wave.rows()[usize::from(row) + dword as usize].0[lane],
            Self::Scalar(scalar) => scalar.value(wave).unbounded_shr(32 * dword) as u32,
        }
    }
}
