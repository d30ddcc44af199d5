//! A code object with its code decoded: what analysis and the emulator take.

use std::ops::Range;
use std::sync::Arc;

use super::{CodeObject, Kernel, SourceMap};
use crate::isa::Instruction;

/// A code object, its instructions, and the way back to their source.
#[derive(Clone, Debug)]
pub struct Program {
    pub object: CodeObject,
    /// Every instruction of the executable sections, in order of address.
    pub code: Vec<Located>,
    /// For a prebuilt object, the lines of its listing.
    pub source: SourceMap,
}

/// An instruction at its address. Equal encodings share one [`Instruction`].
#[derive(Clone, Debug)]
pub struct Located {
    pub address: u64,
    pub instruction: Arc<Instruction>,
}

impl Program {
    /// The index in [`Self::code`] of the instruction that starts at `address`.
    pub fn index_of(&self, address: u64) -> Option<usize> {
        self.code.binary_search_by_key(&address, |located| located.address).ok()
    }

    /// The indices of the instructions from a kernel's entry to the next kernel's.
    pub fn range_of(&self, kernel: &Kernel) -> Range<usize> {
        let index = |address| self.code.partition_point(|located| located.address < address);
        index(kernel.entry)..index(kernel.end)
    }
}
