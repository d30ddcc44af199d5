//! Everything that happens to the entry registers and the arguments, from one entry on.

use super::access::Access;
use super::flow::{Effect, Tracker};
use super::state::{Fact, State, Tag};
use crate::cfg::{BlockId, Cfg, Exit};
use crate::dataflow::{self, Solution};
use code_object::Program;
use isa::Register;

/// The solved flow from one entry, with the loads and uses that it shows.
#[derive(Clone, Debug)]
pub struct Trail {
    solution: Solution<State>,
    /// In order of address.
    pub accesses: Vec<Access>,
    /// In order of address.
    pub uses: Vec<Use>,
    /// Whether the kernarg pointer was followed everywhere, so that `accesses` has them all.
    pub complete: bool,
}

/// A read of a register that has a fact.
#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub index: usize,
    /// The whole operand that the register is part of.
    pub operand: Register,
    pub fact: Fact,
    /// Whether the register holds this on every path.
    pub certain: bool,
    /// Whether the instruction only passes it on.
    pub copied: bool,
}

impl Trail {
    pub(super) fn follow(
        program: &Program,
        cfg: &Cfg,
        entry: Option<BlockId>,
        start: State,
    ) -> Self {
        let tracker = Tracker(program);
        let solution = dataflow::forward(cfg, &tracker, entry.map(|block| (block, start)));
        let mut accesses = Vec::new();
        let mut uses = Vec::new();
        let mut complete = entry.is_some();
        let is_pointer = |fact: &Fact| matches!(fact.tag, Tag::Pointer(_));
        let unfollowed = |exit| matches!(exit, Exit::Indirect | Exit::UnknownCall);
        let exits = cfg.blocks.iter().filter(|block| unfollowed(block.exit));
        let exits: Vec<usize> = exits.map(|block| block.last()).collect();
        solution.visit(cfg, &tracker, |index, state| {
            let escapes =
                exits.binary_search(&index).is_ok() && state.facts().iter().any(is_pointer);
            complete &= !escapes && !state.lost_pointer;
            let instruction = &*program.code[index].instruction;
            if !state.knows_a_source_of(instruction) {
                return;
            }
            let effect = Effect::of(instruction, index, state);
            for &operand in &instruction.reads {
                for &fact in state.about(operand) {
                    let certain = state.only(fact.register()).is_some();
                    let copied = effect.copies;
                    uses.push(Use { index, operand, fact, certain, copied });
                    complete &= effect.follows_pointer || !is_pointer(&fact);
                }
            }
            accesses.extend_from_slice(&effect.accesses);
        });
        Self { solution, accesses, uses, complete }
    }

    /// Whether this entry leads to the instruction at `index`.
    pub fn reaches(&self, cfg: &Cfg, index: usize) -> bool {
        cfg.block_of(index).is_some_and(|block| self.solution.entering(block).is_some())
    }

    /// The state just before an instruction.
    pub fn before(&self, program: &Program, cfg: &Cfg, index: usize) -> Option<State> {
        self.solution.before(cfg, &Tracker(program), index)
    }

    /// Calls `visit` with each instruction reached, in order of address, and the state before it.
    pub fn visit(&self, program: &Program, cfg: &Cfg, visit: impl FnMut(usize, &State)) {
        self.solution.visit(cfg, &Tracker(program), visit);
    }

    /// The uses by one instruction.
    pub fn uses_at(&self, index: usize) -> &[Use] {
        let first = |index| self.uses.partition_point(|it| it.index < index);
        &self.uses[first(index)..first(index + 1)]
    }

    /// Whether an instruction adds to the scratch base. Before a call, clang adds the wave's offset
    /// even where there is no scratch, and so no offset.
    pub fn sets_up_scratch(&self, index: usize) -> bool {
        use code_object::UserSgpr::{FlatScratchInit, PrivateSegmentBuffer};
        let bases = [PrivateSegmentBuffer, FlatScratchInit].map(abi::EntryValue::User);
        let is_base =
            |used: &Use| bases.iter().any(|&it| used.fact.tag == super::Tag::Entry(it, 0));
        self.uses_at(index).iter().any(|used| is_base(used) && used.operand.count == 1)
    }
}
