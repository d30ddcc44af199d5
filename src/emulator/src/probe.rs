//! Runs one arithmetic instruction on a copy of its registers, to see what depends on what.
//!
//! A result that changes when some source bits do depends on those bits. Asking the instruction
//! itself is right for every modifier and lane pattern, with no second table of meanings.

use super::code::{Operation, arithmetic};
use super::context::Context;
use super::operation::Compute;
use super::wave::{MAX_LANES, Wave};
use isa::{Instruction, Register};

/// A dword for each lane.
pub type Row = [u32; MAX_LANES];

/// A spare wave for experiments. Registers are named by their [`Register::slots`].
pub struct Probe<'a> {
    context: &'a Context<'a>,
    spare: Wave,
}

/// One instruction, ready to be run on altered registers any number of times.
pub struct Experiment<'a> {
    original: &'a Wave,
    spare: &'a mut Wave,
    instruction: &'a Instruction,
    decoded: Option<&'a Compute>,
    restated: Option<Compute>,
}

impl<'a> Probe<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self { context, spare: Wave::new(context.machine.wave_size) }
    }

    /// Sets up the instruction that `wave` is about to run, as an observer is shown it.
    pub fn experiment<'b>(
        &'b mut self,
        wave: &'b Wave,
        instruction: &'b Instruction,
    ) -> Experiment<'b> {
        let context = self.context;
        let code = &self.context.code;
        let step = &code.steps[wave.pc];
        let is_plain = context.is_as_written(wave.pc, instruction);
        let decoded = (code.computes.get(step.run.start as usize))
            .filter(|_| is_plain && matches!(step.operation, Operation::Compute));
        let restated = (!is_plain).then(|| arithmetic(instruction, context.machine).ok()).flatten();
        self.spare.sgprs = wave.sgprs;
        self.spare.mode = wave.mode;
        Experiment { original: wave, spare: &mut self.spare, instruction, decoded, restated }
    }
}

impl Experiment<'_> {
    /// Runs the instruction once `alter` has had its way with the registers, and gives the outcome.
    #[inline(always)]
    pub fn run(&mut self, alter: impl FnOnce(&mut Wave)) -> &Wave {
        let Instruction { reads, writes, .. } = self.instruction;
        for slot in reads.iter().chain(writes).flat_map(|run| run.slots()) {
            self.spare.dwords_mut(slot).copy_from_slice(self.original.dwords(slot));
        }
        alter(self.spare);
        if let Some(compute) = self.decoded.or(self.restated.as_ref()) {
            compute(self.spare);
        }
        self.spare
    }
}

impl Context<'_> {
    /// Whether an observer is being shown the program's own instruction, and not an indexed one
    /// restated.
    #[inline(always)]
    pub fn is_as_written(&self, pc: usize, instruction: &Instruction) -> bool {
        self.program.code.get(pc).is_some_and(|it| std::ptr::eq(&*it.instruction, instruction))
    }
}

impl Wave {
    /// The register in one of [`Register::slots`]: a dword for each lane, or one for the wave.
    #[inline(always)]
    pub fn dwords(&self, slot: usize) -> &[u32] {
        match slot.checked_sub(Register::SCALARS) {
            Some(row) => &self.vgpr(row as u16)[..self.lanes()],
            None => &self.sgprs[slot..=slot],
        }
    }

    #[inline(always)]
    pub fn dwords_mut(&mut self, slot: usize) -> &mut [u32] {
        let lanes = self.lanes();
        match slot.checked_sub(Register::SCALARS) {
            Some(row) => &mut self.vgpr_mut(row as u16)[..lanes],
            None => &mut self.sgprs[slot..=slot],
        }
    }
}
