//! Takes two rounds of a stage side by side.
//!
//! The host looks only a few dozen operations ahead. In a long chain of them it waits for each in
//! turn, and cannot start on the next round meanwhile.

use crate::graph::{Action, Index, Node, Place, Value};
use crate::stage::{Stage, Walk};

/// A walk no longer than this gains less than its longer code costs.
const FEW_ROUNDS: usize = 8;

/// A stage that gives the same in half the rounds, if there is one that is worth having.
pub fn in_pairs(stage: &Stage) -> Option<Stage> {
    let Walk { rounds, independent } = &stage.walk;
    let (pairs, []) = rounds.as_chunks::<2>() else { return None };
    if rounds.len() <= FEW_ROUNDS || !independent.is_multiple_of(2) {
        return None;
    }
    let steps = [0, 1, 2].map(|index| step_of(pairs, index));
    let step = |index: Option<Index>| index.map_or(Some(0), |it| steps[it as usize]);
    let mut nodes = Vec::with_capacity(2 * stage.nodes.len());
    // What stands for each node in either round. It is one value if the rounds cannot differ in it.
    let mut copies: Vec<[Value; 2]> = Vec::with_capacity(stage.nodes.len());
    for Node { action, operands } in &stage.nodes {
        let step = match *action {
            Action::Load(_, place) => step(place.index)?,
            Action::Store(_, place) => step(place.index).filter(|&it| it > 0)?,
            Action::Table(_) => step(Some(Index::First))?,
            Action::StoreSigns(_) => return None,
            Action::Constant(_) | Action::Apply(_) | Action::Repair(_) => 0,
        };
        let [first, second] = [(0, 0), (1, step)].map(|(round, dwords)| Node {
            action: moved(action, dwords),
            operands: operands.iter().map(|it| copies[it.index()][round]).collect(),
        });
        let second = Some(second).filter(|it| *it != first);
        let number = nodes.len() as u32;
        copies.push([Value(number), Value(number + u32::from(second.is_some()))]);
        nodes.push(first);
        nodes.extend(second);
    }
    let rounds = pairs.iter().map(|pair| pair[0]).collect();
    Some(Stage { nodes, walk: Walk { rounds, independent: independent / 2 } })
}

/// What an index gains from the first round of a pair to the second, if that is the same in all.
fn step_of(pairs: &[[[u32; 3]; 2]], index: usize) -> Option<u32> {
    let mut steps = pairs.iter().map(|[first, second]| second[index].checked_sub(first[index]));
    let step = steps.next()?;
    step.filter(|_| steps.all(|it| it == step))
}

/// The same action so many dwords further on.
fn moved(action: &Action, dwords: u32) -> Action {
    let further = |place: Place| Place { offset: place.offset + dwords, ..place };
    match *action {
        Action::Load(shape, place) => Action::Load(shape, further(place)),
        Action::Store(shape, place) => Action::Store(shape, further(place)),
        Action::Table(ref table) => Action::Table(table[dwords as usize..].into()),
        _ => action.clone(),
    }
}
