//! A code object with its code decoded: what analysis and the emulator take.

use std::ops::Range;
use std::sync::Arc;

use super::{CodeObject, Kernel, SourceMap};
use diagnostic::Span;
use isa::Instruction;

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

    /// The line that holds the instruction with this index.
    pub fn span(&self, index: usize) -> Option<Span> {
        self.source.span(self.code[index].address)
    }

    /// "on line 14", or more if that would not find the instruction from where the other is.
    pub fn place(&self, index: usize, seen_from: usize) -> String {
        match (self.span(index), self.span(seen_from)) {
            (Some(span), Some(from)) if span.file == from.file => format!("on line {}", span.line),
            (Some(span), _) => format!("at {}:{}", span.file.display(), span.line),
            (None, _) => format!("at {:#x}", self.code[index].address),
        }
    }

    /// The whole lines that an instruction comes from: its own, and then each macro call, once.
    pub fn lines_of(&self, index: usize) -> impl Iterator<Item = Span> + use<> {
        let mut lines: Vec<Span> = Vec::new();
        let stretch = self.source.stretch(self.code[index].address);
        for span in stretch.into_iter().flat_map(|it| [&it.span].into_iter().chain(it.calls())) {
            let line = Span::line(span.file.clone(), span.line);
            if line.line > 0 && !lines.contains(&line) {
                lines.push(line);
            }
        }
        lines.into_iter()
    }

    /// The indices of the instructions from a kernel's entry to the next kernel's.
    pub fn range_of(&self, kernel: &Kernel) -> Range<usize> {
        let index = |address| self.code.partition_point(|located| located.address < address);
        index(kernel.entry)..index(kernel.end)
    }
}
