//! Straight runs of arithmetic, which are checked as a whole.
//!
//! If no register that a run names is loading, and none that it reads from before is uninitialised,
//! its instructions have nothing to show one by one.

use std::sync::OnceLock;

use crate::facts::{FactTable, Facts, Interest, Role};
use emulator::Context;
use isa::{Counter, Feature, Register};

/// A run that fails its check is watched to its end, so runs are kept short.
const LONGEST: usize = 48;

/// The run from each instruction on, worked out when it is first needed.
pub struct RunTable(Vec<OnceLock<Run>>);

/// Perhaps a wait, and then instructions that all run under one EXEC. Registers are by their slots.
#[derive(Default)]
pub struct Run {
    pub waits: Vec<(Counter, u32)>,
    /// The index after the wait, and that after the last instruction.
    pub start: usize,
    pub end: usize,
    /// Whether the next run can be checked before this one has run.
    pub leads_on: bool,
    /// Those that it reads before it writes them.
    pub inputs: Vec<u16>,
    /// Vector registers of which it may read inactive lanes.
    pub crossed: Vec<u16>,
    /// Those that it writes in the active lanes, and those that it writes in all.
    pub outputs: Vec<u16>,
    pub whole_outputs: Vec<u16>,
    pub matrices: u32,
}

impl RunTable {
    pub fn new(context: &Context) -> Self {
        Self(context.program.code.iter().map(|_| OnceLock::new()).collect())
    }

    /// The instructions from `pc` up to `limit` are all arithmetic or idle.
    #[inline(always)]
    pub fn run(&self, context: &Context, facts: &FactTable, pc: usize, limit: usize) -> &Run {
        self.0[pc].get_or_init(|| Run::new(context, facts, pc, limit))
    }
}

impl Run {
    #[cold]
    fn new(context: &Context, table: &FactTable, pc: usize, limit: usize) -> Self {
        let facts = |pc| table.facts(context.program, pc);
        let mut run = Self { start: pc, leads_on: true, ..Self::default() };
        if let Role::Waits(waits) = &facts(pc).role {
            run.waits = waits.to_vec();
            run.start += 1;
        }
        run.end = run.start;
        let looks_at_matrices = context.machine.processor.has(Feature::RepeatedWmma);
        while run.leads_on && run.end < limit.min(pc + LONGEST) {
            let next = facts(run.end);
            match (&next.role, next.interest) {
                (Role::Waits(_), _) => break,
                _ if !next.counters.is_empty() => run.leads_on = false,
                (Role::Computes | Role::Other, None) => run.add(next),
                (_, Some(Interest::Matrix)) if !looks_at_matrices => {
                    run.matrices += 1;
                    run.add(next);
                }
                _ => run.leads_on = false,
            }
        }
        run
    }

    fn add(&mut self, facts: &Facts) {
        let add = |list: &mut Vec<u16>, slot| list.extend((!list.contains(&slot)).then_some(slot));
        for &slot in &facts.inputs {
            let is_whole = self.whole_outputs.contains(&slot);
            if !is_whole && !self.outputs.contains(&slot) {
                add(&mut self.inputs, slot);
            }
            if !is_whole && facts.reads_all_lanes && usize::from(slot) >= Register::SCALARS {
                add(&mut self.crossed, slot);
            }
        }
        for &slot in &facts.outputs {
            let is_whole = facts.writes_all_lanes || usize::from(slot) < Register::SCALARS;
            add(if is_whole { &mut self.whole_outputs } else { &mut self.outputs }, slot);
            self.leads_on &= !Register::EXEC.slots().contains(&slot.into());
        }
        self.end += 1;
    }
}
