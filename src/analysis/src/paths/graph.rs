//! The graph of the states that a search for paths goes through.

use super::super::cfg::BlockId;
use smallvec::SmallVec;

/// A block, as entered in one state.
pub(super) struct Node<State> {
    pub(super) block: BlockId,
    pub(super) successors: SmallVec<[usize; 2]>,
    pub(super) hit: Option<(usize, State)>,
    /// Whether one of its successors stands in for a state that is further on.
    pub(super) is_inexact: bool,
}

/// Where a path found what was looked for.
#[derive(Clone, Copy, Debug)]
pub struct Hit<State> {
    pub index: usize,
    pub state: State,
    /// Whether one way out of one branch is enough to get here. If not, it takes two branches to
    /// go a certain way together, and they may be related in ways that we cannot see.
    pub certain: bool,
}

pub(super) fn predecessors<State>(nodes: &[Node<State>]) -> Vec<SmallVec<[usize; 2]>> {
    let mut predecessors = vec![SmallVec::new(); nodes.len()];
    for (id, node) in nodes.iter().enumerate() {
        node.successors.iter().for_each(|&next| predecessors[next].push(id));
    }
    predecessors
}

/// Marks the seeds, and whatever can be reached from one.
pub(super) fn spread<'a>(
    count: usize,
    is_seed: impl Fn(usize) -> bool,
    neighbours: impl Fn(usize) -> &'a [usize],
) -> Vec<bool> {
    let mut marked = vec![false; count];
    let mut pending: Vec<_> = (0..count).filter(|&id| is_seed(id)).collect();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut marked[id], true) {
            pending.extend(neighbours(id));
        }
    }
    marked
}
