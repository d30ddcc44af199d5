//! Which hits of a search are sure to happen, if each edge of the graph is taken in some run.
//!
//! That needs one edge such that every way to it has come from the start of the search in the same
//! state, and every way on from it ends in a hit. The edges of a computed jump do not count, as they
//! are only the places that it might lead to.

use super::{Hit, Node, predecessors, spread};
use crate::cfg::{Cfg, Exit};

/// The hits among `nodes`, of which the first is the start.
pub fn hits<State: Copy>(cfg: &Cfg, nodes: &[Node<State>]) -> Vec<Hit<State>> {
    let predecessors = predecessors(nodes);
    let successors = |id: usize| nodes[id].successors.as_slice();
    let has_other_way_in = |id: usize| {
        let block = nodes[id].block;
        let came_from = |from| predecessors[id].iter().any(|&it| nodes[it].block == from);
        let covered = cfg.blocks[block].predecessors.iter().all(|&from| came_from(from));
        id > 0 && (!covered || cfg.entries().any(|entry| entry == block))
    };
    let is_loose = |id: usize| {
        let block = &cfg.blocks[nodes[id].block];
        let computed = block.exit == Exit::Jump && block.successors.len() > 1;
        nodes[id].is_inexact || computed && nodes[id].hit.is_none()
    };
    let mixed = spread(nodes.len(), |id| has_other_way_in(id) || is_loose(id), successors);
    let ends_well = |id: usize| nodes[id].hit.is_none() && successors(id).is_empty();
    let may_escape =
        spread(nodes.len(), |id| ends_well(id) || is_loose(id), |id| &predecessors[id]);
    let decisive = |id: usize| !may_escape[id] && predecessors[id].iter().any(|&it| !mixed[it]);
    let certain = spread(nodes.len(), decisive, successors);
    let found = nodes.iter().zip(certain).filter_map(|(node, certain)| Some((node.hit?, certain)));
    found.map(|((index, state), certain)| Hit { index, state, certain }).collect()
}
