//! The control-flow graph of one kernel, with the functions that it calls.
//!
//! Instructions are indexes into [`Program::code`]. The graph holds only code that an entry can
//! reach: a branch whose condition is a constant keeps one edge. A function appears once, and its
//! returns lead to every place that calls it.

mod addresses;
mod block;
mod discover;

use smallvec::SmallVec;

pub use block::{Block, BlockId, Exit};
use code_object::{Kernel, Program};

/// The blocks of a kernel and the ways between them.
#[derive(Clone, Debug, Default)]
pub struct Cfg {
    /// In order of address.
    pub blocks: Vec<Block>,
    /// The block at the kernel's first byte, if an instruction starts there.
    pub entry: Option<BlockId>,
    /// The block at [`Kernel::preload_entry`], if an instruction of this kernel starts there.
    pub preload_entry: Option<BlockId>,
}

impl Cfg {
    /// Follows the code from both entries of a kernel.
    pub fn of(program: &Program, kernel: &Kernel) -> Self {
        let inside = kernel.preload_entry().filter(|&address| address < kernel.end);
        let entries = [Some(kernel.entry), inside].map(|address| program.index_of(address?));
        let found = discover::explore(program, entries.into_iter().flatten());
        let mut cfg = Self::default();
        let mut starts = found.starts.iter().copied().peekable();
        while let Some(start) = starts.next() {
            let limit = starts.peek().copied().unwrap_or(program.code.len());
            let transfer = found.transfers.range(start..limit).next();
            cfg.blocks.push(Block {
                instructions: start..transfer.map_or(limit, |(last, _)| last + 1),
                exit: transfer.map_or(Exit::Next, |(_, transfer)| transfer.exit),
                successors: match transfer {
                    Some((_, transfer)) => transfer.targets.iter().copied().collect(),
                    None => SmallVec::from_slice(&[limit]),
                },
                predecessors: SmallVec::new(),
                rank: usize::MAX,
            });
        }
        [cfg.entry, cfg.preload_entry] = entries.map(|index| cfg.block_of(index?));
        cfg.link();
        cfg.rank();
        cfg
    }

    /// The blocks at which a wave may start.
    pub fn entries(&self) -> impl Iterator<Item = BlockId> + use<> {
        self.entry.into_iter().chain(self.preload_entry)
    }

    /// Every instruction, in order of address.
    pub fn instructions(&self) -> impl Iterator<Item = usize> {
        self.blocks.iter().flat_map(|block| block.instructions.clone())
    }

    /// The block that holds an instruction.
    pub fn block_of(&self, index: usize) -> Option<BlockId> {
        let id = self.blocks.partition_point(|block| block.instructions.end <= index);
        self.blocks.get(id)?.instructions.contains(&index).then_some(id)
    }

    /// Turns successors from instructions into blocks, and fills in the predecessors.
    fn link(&mut self) {
        for id in 0..self.blocks.len() {
            let targets = self.blocks[id].successors.iter();
            let successors: SmallVec<[_; 2]> =
                targets.filter_map(|&it| self.block_of(it)).collect();
            for &next in &successors {
                self.blocks[next].predecessors.push(id);
            }
            self.blocks[id].successors = successors;
        }
    }

    fn rank(&mut self) {
        let mut seen = vec![false; self.blocks.len()];
        let mut rank = self.blocks.len();
        let mut stack: Vec<_> = self.entries().map(|id| (id, false)).collect();
        while let Some((id, finished)) = stack.pop() {
            if finished {
                rank -= 1;
                self.blocks[id].rank = rank;
            } else if !std::mem::replace(&mut seen[id], true) {
                stack.push((id, true));
                stack.extend(self.blocks[id].successors.iter().map(|&next| (next, false)));
            }
        }
    }
}
