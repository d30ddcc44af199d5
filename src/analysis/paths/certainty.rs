//! Which hits of a search are sure to happen, if each edge of the graph is taken in some run.
//!
//! That needs one edge such that every way to it has come from the start of the search in the same
//! state, and every way on from it ends in a hit.

use std::hash::Hash;

use super::{Hit, Node};
use crate::analysis::Cfg;

/// The hits among `nodes`, of which the first is the start.
pub fn hits<State: Copy + Eq + Hash>(cfg: &Cfg, nodes: &[Node<State>]) -> Vec<Hit<State>> {
    if nodes.iter().all(|node| node.hit.is_none()) {
        return Vec::new();
    }
    let mut predecessors = vec![Vec::new(); nodes.len()];
    for (id, node) in nodes.iter().enumerate() {
        node.successors.iter().for_each(|&next| predecessors[next].push(id));
    }
    let successors = |id: usize| nodes[id].successors.as_slice();
    let has_other_way_in = |id: usize| {
        let block = nodes[id].block;
        let came_from = |from| predecessors[id].iter().any(|&it| nodes[it].block == from);
        let covered = cfg.blocks[block].predecessors.iter().all(|&from| came_from(from));
        id > 0 && (!covered || cfg.entries().any(|entry| entry == block))
    };
    let mixed = spread(nodes.len(), has_other_way_in, successors);
    let ends_well = |id: usize| nodes[id].hit.is_none() && successors(id).is_empty();
    let may_escape = spread(nodes.len(), ends_well, |id| &predecessors[id]);
    let decisive = |id: usize| !may_escape[id] && predecessors[id].iter().any(|&it| !mixed[it]);
    let certain = spread(nodes.len(), decisive, successors);
    let found = nodes.iter().zip(certain).filter_map(|(node, certain)| Some((node.hit?, certain)));
    found.map(|((index, state), certain)| Hit { index, state, certain }).collect()
}

/// Marks the seeds, and whatever can be reached from one.
fn spread<'a>(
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
