//! Basic blocks, and the ways out of them.

use smallvec::SmallVec;
use std::ops::Range;

/// An index into [`Cfg::blocks`].
pub type BlockId = usize;

/// Instructions that always run together. There is at least one.
#[derive(Clone, Debug)]
pub struct Block {
    pub instructions: Range<usize>,
    pub exit: Exit,
    pub successors: SmallVec<[BlockId; 2]>,
    pub predecessors: SmallVec<[BlockId; 2]>,
    /// Its place in reverse postorder: only an edge that closes a loop leads to no higher rank.
    pub rank: usize,
}

impl Block {
    /// Its last instruction, which is the one that [`Self::exit`] describes.
    pub fn last(&self) -> usize {
        self.instructions.end - 1
    }
}

/// How a block ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// It runs into a block that is also entered from elsewhere.
    Next,
    /// A direct branch, with or without a condition.
    Branch,
    /// A jump through a register that holds one of a few known addresses.
    Jump,
    /// The successors are the functions that it may call, and they return to the next instruction.
    Call,
    /// A call to an unknown address, or words that do not decode: either may do anything. The
    /// successor is the next instruction.
    UnknownCall,
    /// The successors are the places after each call of this function.
    Return,
    /// A jump to an unknown address.
    Indirect,
    /// The wave ends.
    End,
    /// Execution can run past the last instruction of the kernel.
    OffEnd,
    /// It can branch to this address, where no instruction starts.
    BadTarget(u64),
}
