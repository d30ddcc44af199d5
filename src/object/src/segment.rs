//! What a loader needs of a code object: its segments and relocations.

use std::ops::Range;

/// A part of the file that the loader copies to memory.
#[derive(Clone, Debug)]
pub struct Segment {
    pub address: u64,
    /// In memory. Bytes that the file does not supply are zero.
    pub size: u64,
    pub file_range: Range<usize>,
}

/// A word that the loader patches once it knows where the image lies.
#[derive(Clone, Debug)]
pub struct Relocation {
    pub address: u64,
    /// One of ELF's `R_AMDGPU_*` numbers.
    pub kind: u32,
    pub symbol: Option<String>,
    /// Absent when there is no symbol, or the object does not define it.
    pub symbol_address: Option<u64>,
    pub addend: i64,
}

impl Relocation {
    pub const ABS32_LO: u32 = 1;
    pub const ABS32_HI: u32 = 2;
    pub const ABS64: u32 = 3;
    pub const ABS32: u32 = 6;
    pub const RELATIVE64: u32 = 13;
}
