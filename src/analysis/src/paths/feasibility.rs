//! Cuts the edges of a search that no run can take, given the branches before them.

use std::cell::Cell;
use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::knowledge::Knowledge;
use super::{Node, predecessors, spread};
use crate::Cfg;
use code_object::Program;

/// Further paths to a node keep only what they share with the last of these.
const MOST_PATHS_APART: usize = 4;

/// Drops those edges, and the hits behind them. `leaving` holds at the end of the first node. If
/// the budget of edges runs out, everything stays.
pub fn prune<State>(
    program: &Program,
    cfg: &Cfg,
    nodes: &mut [Node<State>],
    leaving: Knowledge,
    budget: &Cell<usize>,
) {
    let before = predecessors(nodes);
    let leads_to_hit = spread(nodes.len(), |id| nodes[id].hit.is_some(), |id| &before[id]);
    let mut arrivals = vec![Vec::new(); nodes.len()];
    let mut taken = FxHashSet::default();
    let mut pending = VecDeque::from([(0, leaving)]);
    while let Some((from, leaving)) = pending.pop_front() {
        for &to in &nodes[from].successors {
            let Some(left) = budget.get().checked_sub(1) else { return };
            budget.set(left);
            let mut known = leaving.clone();
            let block = &cfg.blocks[nodes[to].block];
            if !known.take(program, &cfg.blocks[nodes[from].block], block) {
                continue;
            }
            taken.insert((from, to));
            if leads_to_hit[to]
                && nodes[to].hit.is_none()
                && let Some(mut known) = admit(&mut arrivals[to], known)
            {
                block.instructions.clone().for_each(|index| known.step(program, index));
                pending.push_back((to, known));
            }
        }
    }
    for (id, node) in nodes.iter_mut().enumerate().filter(|(id, _)| leads_to_hit[*id]) {
        node.successors.retain(|&mut to| taken.contains(&(id, to)));
        node.hit.take_if(|_| !before[id].iter().any(|&from| taken.contains(&(from, id))));
    }
}

/// Adds one more way to arrive at a node, and gives what must be followed on from there.
fn admit(arrivals: &mut Vec<Knowledge>, known: Knowledge) -> Option<Knowledge> {
    if arrivals.contains(&known) {
        return None;
    }
    let mut alike = arrivals.iter_mut().filter(|it| it.last_get_pc == known.last_get_pc);
    match alike.nth(MOST_PATHS_APART - 1) {
        Some(last) => last.join(&known).then(|| last.clone()),
        None => {
            arrivals.push(known.clone());
            Some(known)
        }
    }
}
