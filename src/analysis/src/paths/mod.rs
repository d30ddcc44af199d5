//! Follows every path from one instruction until something has happened, and says how sure that is.
//!
//! Paths are kept apart, so a count along one is exact, and a function returns to its own caller.
//! The paths to whatever is found are then walked with the branch conditions in mind, and it is
//! dropped if each contradicts itself. The searches of one group of checks share a budget of steps.

mod certainty;
mod feasibility;
mod graph;
mod knowledge;
mod numbers;

use std::cell::{Cell, OnceCell};
use std::collections::VecDeque;
use std::hash::Hash;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cfg::{BlockId, Cfg, Exit};
use super::dataflow::{self, Solution};
use code_object::Program;
pub use graph::Hit;
use graph::{Node, predecessors, spread};
use knowledge::{Knowledge, Reasoning};

/// Searches of one kernel's paths.
pub struct Paths<'a> {
    program: &'a Program,
    cfg: &'a Cfg,
    /// What holds on every path to each block. Kernels with no findings never need it.
    known: OnceCell<Solution<Knowledge>>,
    steps_left: Cell<usize>,
    /// Kept apart, so that failing to drop a finding never keeps another from being found.
    reasoned_edges_left: Cell<usize>,
    gave_up: Cell<bool>,
}

/// What an instruction means for the path being followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Continue,
    /// Nothing further on matters.
    Stop,
    /// This is what was looked for. The path ends here.
    Found,
}

/// How far on a state is. Whatever can be found from a block in one state can be found in any that
/// is less far on.
pub type Progress<State> = fn(&State) -> u8;

/// What a path carries into a block.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Arrival<State> {
    block: BlockId,
    state: State,
    /// The instructions that the calls in progress return to.
    returns: SmallVec<[usize; 2]>,
}

/// Published kernels take under 50 steps for each instruction.
const STEPS_PER_INSTRUCTION: usize = 300;
const STEPS_FOR_ANY_KERNEL: usize = 5_000_000;
/// Entering a block costs about as much as this many instructions.
const STEPS_PER_BLOCK: usize = 8;
/// Past this, a search that can measure its progress follows only the slowest path to each block.
const MOST_EXACT_NODES: usize = 128;
const MOST_NODES: usize = 200_000;
const MOST_REASONED_EDGES: usize = 200_000;
/// Deeper calls forget their outermost callers, and then return to any.
const MOST_CALLS: usize = 4;

impl<'a> Paths<'a> {
    pub fn new(program: &'a Program, cfg: &'a Cfg) -> Self {
        let instructions: usize = cfg.blocks.iter().map(|block| block.instructions.len()).sum();
        Self {
            program,
            cfg,
            known: OnceCell::new(),
            steps_left: Cell::new(STEPS_FOR_ANY_KERNEL + instructions * STEPS_PER_INSTRUCTION),
            reasoned_edges_left: Cell::new(MOST_REASONED_EDGES),
            gave_up: Cell::new(false),
        }
    }

    /// Whether some search was cut short.
    pub fn gave_up(&self) -> bool {
        self.gave_up.get()
    }

    /// Shows `step` the instructions after `start` on every path, perhaps more than once. Paths
    /// end where the wave does, and at jumps and calls that the graph does not follow.
    pub fn follow<State: Copy + Eq + Hash>(
        &self,
        start: usize,
        state: State,
        step: impl FnMut(&mut State, usize) -> Verdict,
    ) -> Vec<Hit<State>> {
        self.follow_slowest(start, state, None, step)
    }

    /// The same, but where paths multiply, those that have made more progress may be left out.
    pub fn follow_slowest<State: Copy + Eq + Hash>(
        &self,
        start: usize,
        mut state: State,
        progress: Option<Progress<State>>,
        mut step: impl FnMut(&mut State, usize) -> Verdict,
    ) -> Vec<Hit<State>> {
        let Some(block) = self.cfg.block_of(start) else { return Vec::new() };
        let rest = start + 1..self.cfg.blocks[block].instructions.end;
        let Some((index, verdict)) = run(rest, &mut state, &mut step, &self.steps_left) else {
            self.gave_up.set(true);
            return Vec::new();
        };
        match verdict {
            Verdict::Stop => return Vec::new(),
            Verdict::Found => return vec![Hit { index, state, certain: true }],
            Verdict::Continue => {}
        }
        let mut nodes =
            self.explore(Arrival { block, state, returns: SmallVec::new() }, progress, &mut step);
        if nodes.iter().all(|node| node.hit.is_none()) {
            return Vec::new();
        }
        if nodes.iter().any(|node| node.successors.len() > 1) {
            let known = self.known_at_end(block);
            let budget = &self.reasoned_edges_left;
            feasibility::prune(self.program, self.cfg, &mut nodes, known, budget);
        }
        certainty::hits(self.cfg, &nodes)
    }

    /// The graph of all paths out of a block, which is its first node.
    fn explore<State: Copy + Eq + Hash>(
        &self,
        leaving: Arrival<State>,
        progress: Option<Progress<State>>,
        step: &mut impl FnMut(&mut State, usize) -> Verdict,
    ) -> Vec<Node<State>> {
        let budget = &self.steps_left;
        let node =
            |block| Node { block, successors: SmallVec::new(), hit: None, is_inexact: false };
        let mut nodes = vec![node(leaving.block)];
        let mut seen = FxHashMap::with_capacity_and_hasher(16, Default::default());
        let mut slowest = FxHashMap::default();
        let mut pending = VecDeque::from([(0, leaving)]);
        while let Some((from, leaving)) = pending.pop_front() {
            for mut arrival in self.successors(&leaving) {
                let id = match progress.filter(|_| nodes.len() > MOST_EXACT_NODES) {
                    None => *seen.entry(arrival.clone()).or_insert(nodes.len()),
                    Some(progress) => {
                        let new = (progress(&arrival.state), nodes.len());
                        let key = (arrival.block, arrival.returns.clone());
                        let known = slowest.entry(key).or_insert(new);
                        *known = new.min(*known);
                        nodes[from].is_inexact |= known.1 != new.1;
                        known.1
                    }
                };
                nodes[from].successors.push(id);
                if id < nodes.len() {
                    continue;
                }
                nodes.push(node(arrival.block));
                budget.set(budget.get().saturating_sub(STEPS_PER_BLOCK));
                let instructions = self.cfg.blocks[arrival.block].instructions.clone();
                match run(instructions, &mut arrival.state, step, budget) {
                    Some((index, Verdict::Found)) => nodes[id].hit = Some((index, arrival.state)),
                    Some((_, Verdict::Stop)) => {}
                    Some((_, Verdict::Continue)) if id < MOST_NODES => {
                        pending.push_back((id, arrival))
                    }
                    _ => {
                        self.gave_up.set(true);
                        return nodes;
                    }
                }
            }
        }
        nodes
    }

    fn successors<State: Copy>(
        &self,
        leaving: &Arrival<State>,
    ) -> impl Iterator<Item = Arrival<State>> {
        let block = &self.cfg.blocks[leaving.block];
        let followed = block.successors.iter().filter(|_| block.exit != Exit::UnknownCall);
        followed.filter_map(|&id| {
            let next = &self.cfg.blocks[id];
            let mut arrival = Arrival {
                block: id,
                state: leaving.state,
                returns: SmallVec::from_slice(&leaving.returns),
            };
            let returns = &mut arrival.returns;
            match block.exit {
                Exit::Call => {
                    returns.drain(..returns.len().saturating_sub(MOST_CALLS - 1));
                    returns.push(block.instructions.end);
                }
                Exit::Return if returns.pop().is_some_and(|it| it != next.instructions.start) => {
                    return None;
                }
                _ => {}
            }
            Some(arrival)
        })
    }

    fn known_at_end(&self, block: BlockId) -> Knowledge {
        let solve = || {
            let entries = self.cfg.entries().map(|entry| (entry, Knowledge::default()));
            dataflow::forward(self.cfg, &Reasoning(self.program), entries)
        };
        let mut known = self.known.get_or_init(solve).entering(block).cloned().unwrap_or_default();
        self.cfg.blocks[block].instructions.clone().for_each(|it| known.step(self.program, it));
        known
    }
}

/// Steps through instructions until one decides, unless the budget is spent.
fn run<State>(
    instructions: Range<usize>,
    state: &mut State,
    step: &mut impl FnMut(&mut State, usize) -> Verdict,
    budget: &Cell<usize>,
) -> Option<(usize, Verdict)> {
    if budget.get() == 0 {
        return None;
    }
    let mut index = instructions.start;
    let mut verdict = Verdict::Continue;
    while index < instructions.end {
        verdict = step(state, index);
        if verdict != Verdict::Continue {
            break;
        }
        index += 1;
    }
    budget.set(budget.get().saturating_sub(index - instructions.start));
    Some((index, verdict))
}
