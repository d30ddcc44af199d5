//! Which registers hold a value that is still to be used, and how many at each instruction.
//!
//! A write to all of a register ends its old value, whatever EXEC is. A function is followed once
//! for all its callers, so around calls the answer may be too high.

use std::cell::LazyCell;

use multiversion::multiversion;
use serde::Serialize;

use super::cfg::{Block, Cfg, Exit};
use super::dataflow::{self, Flow, Solution};
use super::registers::{RegisterSet, whole};
use abi::EntryState;
use code_object::{Kernel, Program};
use isa::{File, Op, Register};

/// The registers that some path reads before it writes them.
#[derive(Clone, Debug)]
pub struct Liveness(Solution<RegisterSet>);

/// How many registers of each file hold a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Live {
    pub vgprs: u16,
    pub agprs: u16,
    pub sgprs: u16,
}

/// The live registers at each reachable instruction, by address.
#[derive(Clone, Debug, Default)]
pub struct Pressure(Vec<(u64, Live)>);

struct Needed<'a>(&'a Program);

impl Flow for Needed<'_> {
    type State = RegisterSet;

    fn step(&self, live: &mut RegisterSet, index: usize) {
        let instruction = &self.0.code[index].instruction;
        let whole_writes = instruction.writes.iter().skip(instruction.partial_write.into());
        whole_writes.for_each(|&written| live.remove(written));
        instruction.reads.iter().for_each(|&read| live.insert(read));
    }

    fn join(&self, live: &mut RegisterSet, other: &RegisterSet) -> bool {
        live.unite(other)
    }
}

/// Like [`Needed`], but arithmetic needs its sources only if its own result is needed.
struct Wanted<'a>(&'a Program);

impl Wanted<'_> {
    fn matters(&self, live: &RegisterSet, index: usize) -> bool {
        let instruction = &self.0.code[index].instruction;
        // EXEC and M0 act on instructions that do not name them.
        let is_wanted = |&run: &Register| {
            live.intersects(run) || run.overlaps(Register::EXEC) || run == Register::M0
        };
        !matches!(instruction.op, Op::Scalar(_) | Op::Vector(_))
            || instruction.writes.iter().any(is_wanted)
    }
}

impl Flow for Wanted<'_> {
    type State = RegisterSet;

    fn step(&self, live: &mut RegisterSet, index: usize) {
        if self.matters(live, index) {
            Needed(self.0).step(live, index);
        }
    }

    fn join(&self, live: &mut RegisterSet, other: &RegisterSet) -> bool {
        live.unite(other)
    }
}

/// Says of an instruction whether its result can reach memory, a branch or a lane mask.
pub fn matters<'a>(program: &'a Program, cfg: &'a Cfg) -> impl Fn(usize) -> bool + 'a {
    let solution = LazyCell::new(move || dataflow::backward(cfg, &Wanted(program), live_at_exit));
    move |index| {
        let live = solution.before(cfg, &Wanted(program), index).unwrap_or_default();
        Wanted(program).matters(&live, index)
    }
}

/// Anything may be read after a jump that is not followed.
fn live_at_exit(block: &Block) -> RegisterSet {
    if block.exit == Exit::Indirect { RegisterSet::ALL } else { RegisterSet::default() }
}

/// The registers that some path has written.
struct Written<'a>(&'a Program);

impl Flow for Written<'_> {
    type State = RegisterSet;

    fn step(&self, written: &mut RegisterSet, index: usize) {
        self.0.code[index].instruction.writes.iter().for_each(|&it| written.insert(it));
    }

    fn join(&self, written: &mut RegisterSet, other: &RegisterSet) -> bool {
        written.unite(other)
    }
}

impl Liveness {
    /// Solves liveness for a kernel.
    pub fn of(program: &Program, cfg: &Cfg) -> Self {
        Self(dataflow::backward(cfg, &Needed(program), live_at_exit))
    }

    /// The registers that are live once the instruction at `index` has run.
    pub fn after(&self, program: &Program, cfg: &Cfg, index: usize) -> RegisterSet {
        self.0.before(cfg, &Needed(program), index).unwrap_or_default()
    }
}

impl Pressure {
    /// Counts, at each instruction, the larger of what it is given and what it leaves. A register
    /// that nothing has written yet holds no value, though a later write may keep half of it.
    pub fn of(program: &Program, kernel: &Kernel, cfg: &Cfg, liveness: &Liveness) -> Self {
        let at_entry = entry_registers(kernel);
        let written = dataflow::forward(cfg, &Written(program), cfg.entries().zip([at_entry; 2]));
        let mut counts = Vec::new();
        let mut held = Vec::new();
        for (id, block) in cfg.blocks.iter().enumerate() {
            let mut so_far = written.entering(id).copied().unwrap_or_default();
            held.clear();
            for index in block.instructions.clone() {
                held.push(so_far);
                Written(program).step(&mut so_far, index);
            }
            let live = liveness.0.entering(id).copied().unwrap_or_default();
            count_block(program, block, &held, live, &mut counts);
        }
        Self(counts)
    }

    /// Each reachable instruction's address and count, in order of address.
    pub fn each(&self) -> &[(u64, Live)] {
        &self.0
    }

    /// The most of each file that is ever live.
    pub fn peak(&self) -> Live {
        self.0.iter().fold(Live::default(), |peak, &(_, live)| peak.max(live))
    }
}

/// Adds a block's counts, given what is `held` before each instruction and `live` after the last.
#[multiversion(targets("x86_64+avx2+popcnt"))]
fn count_block(
    program: &Program,
    block: &Block,
    held: &[RegisterSet],
    mut live: RegisterSet,
    counts: &mut Vec<(u64, Live)>,
) {
    let start = counts.len();
    for (index, held) in block.instructions.clone().zip(held).rev() {
        let mut after = live.within(held);
        Written(program).step(&mut after, index);
        Needed(program).step(&mut live, index);
        let count = Live::of(&live.within(held)).max(Live::of(&after));
        counts.push((program.code[index].address, count));
    }
    counts[start..].reverse();
}

impl Live {
    #[inline(always)]
    fn of(set: &RegisterSet) -> Self {
        // With each file a constant, its words are too.
        Self {
            vgprs: set.count(whole(File::Vgpr)) as u16,
            agprs: set.count(whole(File::Agpr)) as u16,
            sgprs: set.count(whole(File::Scalar)) as u16,
        }
    }

    /// The larger count for each file.
    pub fn max(self, other: Self) -> Self {
        Self {
            vgprs: self.vgprs.max(other.vgprs),
            agprs: self.agprs.max(other.agprs),
            sgprs: self.sgprs.max(other.sgprs),
        }
    }
}

/// The registers that the dispatcher fills.
pub fn entry_registers(kernel: &Kernel) -> RegisterSet {
    let mut set = RegisterSet::default();
    set.insert(Register::EXEC);
    for register in EntryState::of(kernel).registers {
        set.insert(register.place.register());
    }
    set
}
