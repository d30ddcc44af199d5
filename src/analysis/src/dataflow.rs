//! The fixed point of a data-flow problem over a [`Cfg`], forward or backward.
//!
//! Only the state at each block's boundary is kept; states inside a block are replayed on demand.
//! Solving ends as long as [`Flow::join`] can change a state only a bounded number of times.

use std::collections::BTreeSet;

use super::cfg::{Block, BlockId, Cfg};

/// A data-flow problem.
pub trait Flow {
    type State: Clone;

    /// Carries `state` across the instruction at `index`, in the direction of the problem.
    fn step(&self, state: &mut Self::State, index: usize);

    /// Merges another path's state into `state`, and says whether that changed it.
    fn join(&self, state: &mut Self::State, other: &Self::State) -> bool;

    /// The state on the edge between two blocks, if taking that edge says more than `state` does.
    fn along(&self, _state: &Self::State, _from: &Block, _to: &Block) -> Option<Self::State> {
        None
    }
}

/// The solved problem.
#[derive(Clone, Debug)]
pub struct Solution<State> {
    /// The state where the flow enters each block, if it does.
    states: Vec<Option<State>>,
    forward: bool,
}

/// Solves from the given entries, in the direction of execution.
pub fn forward<F: Flow>(
    cfg: &Cfg,
    flow: &F,
    entries: impl IntoIterator<Item = (BlockId, F::State)>,
) -> Solution<F::State> {
    Solution::solve(cfg, flow, entries, true)
}

/// Solves against the direction of execution, starting from `at_end` of every block, so that a
/// loop with no way out is covered too.
pub fn backward<F: Flow>(
    cfg: &Cfg,
    flow: &F,
    at_end: impl Fn(&Block) -> F::State,
) -> Solution<F::State> {
    Solution::solve(cfg, flow, cfg.blocks.iter().map(at_end).enumerate(), false)
}

impl<State: Clone> Solution<State> {
    fn solve<F: Flow<State = State>>(
        cfg: &Cfg,
        flow: &F,
        seeds: impl IntoIterator<Item = (BlockId, State)>,
        forward: bool,
    ) -> Self {
        let mut solution = Self { states: vec![None; cfg.blocks.len()], forward };
        let turn = |id: BlockId| {
            let rank = cfg.blocks[id].rank;
            (if forward { rank } else { usize::MAX - rank }, id)
        };
        let mut pending = BTreeSet::new();
        for (id, state) in seeds {
            solution.merge(flow, id, &state);
            pending.insert(turn(id));
        }
        while let Some((_, id)) = pending.pop_first() {
            let Some(mut state) = solution.states[id].clone() else { continue };
            let block = &cfg.blocks[id];
            solution.in_order(block).for_each(|index| flow.step(&mut state, index));
            for &next in if forward { &block.successors } else { &block.predecessors } {
                let narrowed = flow.along(&state, block, &cfg.blocks[next]);
                if solution.merge(flow, next, narrowed.as_ref().unwrap_or(&state)) {
                    pending.insert(turn(next));
                }
            }
        }
        solution
    }

    fn merge<F: Flow<State = State>>(&mut self, flow: &F, id: BlockId, state: &State) -> bool {
        match &mut self.states[id] {
            Some(known) => flow.join(known, state),
            empty => empty.replace(state.clone()).is_none(),
        }
    }

    fn in_order(&self, block: &Block) -> impl Iterator<Item = usize> + use<State> {
        let range = block.instructions.clone();
        let forward = self.forward;
        range.clone().map(move |i| if forward { i } else { range.end - 1 - (i - range.start) })
    }

    /// The state where the flow enters a block: its start going forward, its end going backward.
    pub fn entering(&self, id: BlockId) -> Option<&State> {
        self.states.get(id)?.as_ref()
    }

    /// The state that the flow brings to one instruction. Going backward, that is the state after
    /// the instruction has run.
    pub fn before<F: Flow<State = State>>(
        &self,
        cfg: &Cfg,
        flow: &F,
        index: usize,
    ) -> Option<State> {
        let id = cfg.block_of(index)?;
        let mut state = self.entering(id)?.clone();
        let earlier = self.in_order(&cfg.blocks[id]).take_while(|&other| other != index);
        earlier.for_each(|other| flow.step(&mut state, other));
        Some(state)
    }

    /// Calls `visit` with each instruction that the flow reaches and the state that it brings.
    pub fn visit<F: Flow<State = State>>(
        &self,
        cfg: &Cfg,
        flow: &F,
        mut visit: impl FnMut(usize, &State),
    ) {
        for (block, state) in cfg.blocks.iter().zip(&self.states) {
            let Some(mut state) = state.clone() else { continue };
            for index in self.in_order(block) {
                visit(index, &state);
                flow.step(&mut state, index);
            }
        }
    }
}
