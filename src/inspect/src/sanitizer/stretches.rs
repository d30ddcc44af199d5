//! Stretches of straight code, with their waits and their accesses, which are checked as a whole.
//!
//! If a stretch waits for all that it needs, and reads nothing uninitialised from before it, only its
//! accesses have anything to show. What it does to the registers and the counters is worked out once.

use std::ops::Range;
use std::sync::OnceLock;

use super::waits::{Effect, Tally};
use crate::facts::{FactTable, Facts, FlagRead, Interest, Role};
use crate::names::{Names, Use};
use emulator::Context;
use isa::{Feature, Instruction, Logic, Op, Register, ScalarFunction, ScalarOp, Space};

/// The stretch from each instruction on, worked out when it is first needed.
pub struct StretchTable {
    stretches: Vec<OnceLock<Box<Stretch>>>,
    /// Without any, no product needs watching as the size in a descriptor.
    has_buffers: bool,
}

pub struct Stretch {
    pub whole: Passage,
    /// What comes before each of its instructions, for a wave that has to be watched from there.
    before: Box<[OnceLock<Box<Passage>>]>,
}

/// The first instructions of a stretch.
pub struct Passage {
    pub places: Range<usize>,
    pub names: Names,
    pub effect: Effect,
}

/// What a stretch is worked out from.
pub type Code<'a> = (&'a Context<'a>, &'a FactTable);

impl StretchTable {
    pub fn new(context: &Context) -> Self {
        let code = &context.program.code;
        let has_buffers = code
            .iter()
            .any(|it| matches!(it.instruction.op, Op::Memory(op) if op.space == Space::Buffer));
        Self { stretches: code.iter().map(|_| OnceLock::new()).collect(), has_buffers }
    }

    /// It ends with the emulator's stretch at these places, or sooner.
    #[inline(always)]
    pub fn stretch(&self, code: Code, places: Range<usize>) -> &Stretch {
        let known = self.stretches[places.start].get().map(Box::as_ref);
        known.unwrap_or_else(|| self.work_out(code, places))
    }

    #[cold]
    fn work_out(&self, code: Code, places: Range<usize>) -> &Stretch {
        self.stretches[places.start].get_or_init(|| {
            let whole = self.passage(code, places);
            let before = whole.places.clone().map(|_| OnceLock::new()).collect();
            Box::new(Stretch { whole, before })
        })
    }

    /// The part of a stretch that comes before one of its instructions.
    pub fn before<'a>(&self, code: Code, stretch: &'a Stretch, pc: usize) -> &'a Passage {
        let first = stretch.whole.places.start;
        stretch.before[pc - first].get_or_init(|| self.passage(code, first..pc).into())
    }

    /// Whether no check needs the values that an instruction has in its registers.
    pub fn is_plain(&self, context: &Context, facts: &Facts) -> bool {
        match (facts.interest, &facts.role) {
            (Some(Interest::Cache), _) => false,
            (Some(Interest::Matrix), _) => !context.machine.processor.has(Feature::RepeatedWmma),
            (Some(Interest::MayWrap), _) => !self.has_buffers,
            // The counters that a lane of a `flat_` load waits for depend on its address.
            (_, Role::Transfer(it)) => it.flag_read == FlagRead::No && it.op.space != Space::Flat,
            _ => true,
        }
    }

    fn passage(&self, (context, table): Code, mut places: Range<usize>) -> Passage {
        let mut names = Names::default();
        let mut tally = Tally::new();
        for pc in places.clone() {
            let facts = table.facts(context.program, pc);
            let instruction = &context.program.code[pc].instruction;
            if !self.is_plain(context, facts) || tally.is_early(context.program, instruction, facts)
            {
                places.end = pc;
                break;
            }
            tally.add(pc, instruction, facts, &names);
            let is_masked = is_masked(instruction, context.machine.wave_size)
                && !Register::EXEC.slots().any(|it| names.writes(it as u16));
            let is_exec = |slot: u16| Register::EXEC.slots().contains(&slot.into());
            names.add(facts.uses.iter().map(|&(slot, how)| match how {
                Use::Reads if is_masked && !is_exec(slot) => (slot, Use::ReadsMasked),
                _ => (slot, how),
            }));
        }
        Passage { places, names, effect: tally.finish() }
    }
}

/// Whether it sets or clears the active lanes of a mask, which compilers often start from nothing.
fn is_masked(instruction: &Instruction, wave_size: u32) -> bool {
    let Op::Scalar(ScalarOp { function: ScalarFunction::Logic(logic), .. }) = instruction.op else {
        return false;
    };
    let exec = Register::EXEC.take(wave_size as u16 / 32);
    matches!(logic, Logic::Or | Logic::AndNot) && instruction.register(2) == Some(exec)
}
