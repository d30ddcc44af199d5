//! Short runs of arithmetic, which are checked as a whole where their stretch cannot be.
//!
//! If no register that a run names is loading, and none that it reads from before is uninitialised,
//! its instructions have nothing to show one by one.

use std::sync::OnceLock;

use smallvec::SmallVec;

use super::stretches::StretchTable;
use crate::facts::{FactTable, Interest, Role};
use crate::names::Names;
use emulator::Context;
use isa::{Counter, Register, Unit};

/// A run that fails its check is watched to its end, so runs are kept short.
const LONGEST: usize = 48;

/// The run from each instruction on, worked out when it is first needed.
pub struct RunTable<'a> {
    runs: Vec<OnceLock<Box<Run>>>,
    stretches: &'a StretchTable,
}

/// Perhaps a wait, and then instructions of which the vector ones all run under one EXEC.
#[derive(Default)]
pub struct Run {
    pub waits: SmallVec<[(Counter, u32); 2]>,
    /// The index after the wait, and that after the last instruction.
    pub start: usize,
    pub end: usize,
    /// Whether the next run can be checked before this one has run.
    pub leads_on: bool,
    pub names: Names,
    pub matrices: u32,
}

impl<'a> RunTable<'a> {
    pub fn new(context: &Context, stretches: &'a StretchTable) -> Self {
        Self { runs: context.program.code.iter().map(|_| OnceLock::new()).collect(), stretches }
    }

    /// The instructions from `pc` up to `limit` are all arithmetic or idle.
    #[inline(always)]
    pub fn run(&self, context: &Context, facts: &FactTable, pc: usize, limit: usize) -> &Run {
        self.runs[pc]
            .get()
            .map(Box::as_ref)
            .unwrap_or_else(|| self.work_out(context, facts, pc, limit))
    }

    #[cold]
    fn work_out(&self, context: &Context, facts: &FactTable, pc: usize, limit: usize) -> &Run {
        self.runs[pc].get_or_init(|| self.new_run(context, facts, pc, limit).into())
    }

    fn new_run(&self, context: &Context, table: &FactTable, pc: usize, limit: usize) -> Run {
        let facts = |pc| table.facts(context.program, pc);
        let mut run = Run { start: pc, leads_on: true, ..Run::default() };
        if let Role::Waits(waits) = &facts(pc).role {
            run.waits = waits.clone();
            run.start += 1;
        }
        run.end = run.start;
        while run.end < limit.min(pc + LONGEST) {
            let next = facts(run.end);
            let unit = context.program.code[run.end].instruction.unit();
            if matches!(next.role, Role::Waits(_))
                || !run.leads_on && !matches!(unit, Unit::Scalar | Unit::Control)
            {
                break;
            }
            if !next.counters.is_empty() || !self.stretches.is_plain(context, next) {
                run.leads_on = false;
                break;
            }
            run.matrices += u32::from(matches!(next.interest, Some(Interest::Matrix)));
            run.names.add(next.uses.iter().copied());
            run.leads_on &=
                !next.outputs.iter().any(|&slot| Register::EXEC.slots().contains(&slot.into()));
            run.end += 1;
        }
        run
    }
}
