//! What has happened before an instruction, on the paths that lead to it.

use std::collections::BTreeSet;

use super::arguments::held_by;
use abi::{EntryValue, Place};
use analysis::{Analysis, Cfg};
use code_object::Program;
use isa::{Counter, File, InFlight, Register};

/// A wait is looked back from along this many paths, each of this many instructions at most.
const MOST_PATHS: usize = 32;
const LONGEST_PATH: usize = 4096;

/// What a register holds just before an instruction.
#[derive(Debug, Default)]
pub struct Contents {
    /// The argument or the entry value that each of its SGPRs holds on every path.
    pub known: Vec<String>,
    /// The instructions that may have written it last.
    pub writers: BTreeSet<usize>,
    /// If some path has not written it: what the wave started with in it, which may be nothing.
    pub at_entry: Option<Vec<EntryValue>>,
}

/// What a wait does to the operations that may be in flight when it is reached, by their indices.
#[derive(Debug, Default)]
pub struct Coverage {
    pub awaited: BTreeSet<usize>,
    pub left: BTreeSet<usize>,
}

/// The blocks' instructions are looked through once each, so this is quick.
pub fn contents(
    program: &Program,
    analysis: &Analysis,
    index: usize,
    register: Register,
) -> Contents {
    let Analysis { cfg, kernargs, .. } = analysis;
    let mut contents = Contents::default();
    if register.file == File::Scalar {
        let holdings = kernargs.holdings(program, cfg, index).unwrap_or_default();
        let sgprs = (register.index..register.index + register.count).map(u32::from);
        contents.known =
            sgprs.filter_map(|sgpr| held_by(sgpr, &holdings, &kernargs.layout)).collect();
        contents.known.dedup();
        if let [low, high] = &contents.known[..]
            && let Some(whole) =
                low.strip_prefix("the low half of ").filter(|it| high.ends_with(it))
        {
            contents.known = vec![whole.into()];
        }
    }
    for part in register.slots().map(Register::from_slot) {
        let writes =
            |&at: &usize| program.code[at].instruction.writes.iter().any(|it| it.overlaps(part));
        let mut seen = BTreeSet::new();
        let mut open = Vec::from_iter(cfg.block_of(index).map(|block| (block, index)));
        while let Some((id, end)) = open.pop() {
            let block = &cfg.blocks[id];
            if let Some(writer) = (block.instructions.start..end).rev().find(writes) {
                contents.writers.insert(writer);
                continue;
            }
            if cfg.entries().any(|entry| entry == id) {
                let values =
                    kernargs.layout.entry.registers.iter().filter(|it| is_in(&it.place, part));
                let at_entry = contents.at_entry.get_or_insert_default();
                at_entry.extend(values.map(|it| it.value));
                at_entry.dedup();
            }
            let earlier = block.predecessors.iter().filter(|&&it| seen.insert(it));
            open.extend(earlier.map(|&it| (it, cfg.blocks[it].instructions.end)));
        }
    }
    contents
}

fn is_in(place: &Place, register: Register) -> bool {
    let index = u32::from(register.index);
    match place {
        Place::Sgprs(sgprs) => register.file == File::Scalar && sgprs.contains(&index),
        Place::Vgpr { index: own, .. } => register.file == File::Vgpr && *own == index,
        Place::Ttmp { index, .. } => Register::parse(&format!("ttmp{index}")) == Some(register),
    }
}

/// What the wait at `index` covers on the counters that it names.
pub fn coverage(program: &Program, cfg: &Cfg, index: usize) -> Coverage {
    let counters: Vec<Counter> =
        program.code[index].instruction.waits().into_iter().map(|it| it.0).collect();
    let in_flight =
        |of: &InFlight| BTreeSet::from_iter(counters.iter().flat_map(|&counter| of.on(counter)));
    let mut coverage = Coverage::default();
    for path in paths_to(cfg, index) {
        let mut state = InFlight::default();
        (0..)
            .zip(path.into_iter().rev())
            .for_each(|(step, at)| state.follow(at, step, &program.code[at].instruction));
        let before = in_flight(&state);
        state.follow(index, u64::MAX, &program.code[index].instruction);
        let after = in_flight(&state);
        coverage.awaited.extend(&before - &after);
        coverage.left.extend(after);
    }
    coverage
}

/// The instructions before one, the nearest first, on some paths. Each goes round a loop once at most.
fn paths_to(cfg: &Cfg, index: usize) -> Vec<Vec<usize>> {
    let Some(first) = cfg.block_of(index) else { return Vec::new() };
    let mut paths = Vec::new();
    let mut open =
        vec![(Vec::from_iter((cfg.blocks[first].instructions.start..index).rev()), vec![], first)];
    while let Some((path, passed, id)) = open.pop() {
        let has_room = path.len() < LONGEST_PATH && paths.len() + open.len() < MOST_PATHS;
        let earlier =
            cfg.blocks[id].predecessors.iter().filter(|it| has_room && !passed.contains(*it));
        let before = open.len();
        for &block in earlier {
            let longer =
                path.iter().copied().chain(cfg.blocks[block].instructions.clone().rev()).collect();
            open.push((longer, [&passed[..], &[block]].concat(), block));
        }
        if open.len() == before || cfg.entries().any(|entry| entry == id) {
            paths.push(path);
        }
    }
    paths
}
