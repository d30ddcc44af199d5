//! Registers that are used while their load is in flight, on the path that a wave takes.
//!
//! The emulator completes every access at once, so this keeps the counters that hardware would. An
//! operation stays in flight until a wait, or a full counter, proves that it is done. Where the
//! order of `flat_` operations is in doubt they are taken to keep it, which the static check covers.

mod effect;
mod loads;

use crate::facts::{Facts, Transfer};
use crate::names::Names;
use crate::occurrences::{Detail, Moment, Occurrences, causes, line};
use analysis::{LONG_AGO_SLOTS, MATRIX_SLOTS, MISSING_WAIT, Needs, Touch};
use diagnostic::{Diagnostic, Severity};
use emulator::Context;
use emulator::memory::{Access, Space};
use emulator::state::Wave;
use isa::{Counter, Instruction, Issued, Order, Register, Unit};
use loads::{Destination, Loads, early_use};

pub use effect::{Effect, Tally};

/// A use of a register that is still loading.
pub struct EarlyUse {
    load: usize,
    register: Register,
    touch: Touch,
    /// The loosest waits that would have served every time.
    needs: Needs,
    /// Whether it was always an LDS read that had had far longer than LDS takes.
    is_long_ago: bool,
}

pub struct Check<'a> {
    context: &'a Context<'a>,
    waves: Vec<Loads>,
    /// The lanes of the running instruction that have reached LDS.
    lds_lanes: u64,
    pub seen: Occurrences<EarlyUse>,
}

impl Detail for EarlyUse {
    type Key = ();

    fn key(&self) {}

    fn absorb(&mut self, later: &Self, _: bool) {
        later.needs.each().for_each(|(counter, count)| self.needs.add(counter, count as u8));
        self.is_long_ago &= later.is_long_ago;
    }
}

impl<'a> Check<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        let waves = (0..context.waves()).map(|_| Loads::new()).collect();
        Self { context, waves, lds_lanes: 0, seen: Occurrences::default() }
    }

    pub fn start(&mut self) {
        for loads in &mut self.waves {
            Counter::ALL.into_iter().for_each(|counter| loads.wait(counter, 0));
            loads.landed = 0;
        }
    }

    /// When each operation that a wave has in flight on a counter was issued, oldest first.
    pub fn steps_in_flight(&self, wave: usize, counter: Counter) -> impl Iterator<Item = u64> {
        self.waves[wave].in_flight.ordered(counter).map(|operation| operation.step)
    }

    /// Whether an operation that a wave issued at `step` may still be in flight on a counter.
    pub fn is_in_flight(&self, wave: usize, (counter, order): (Counter, Order), step: u64) -> bool {
        let oldest = self.waves[wave].in_flight.oldest(counter, order);
        oldest.is_some_and(|oldest| oldest.step <= step)
    }

    /// Notes that a wave runs some matrix instructions.
    #[inline(always)]
    pub fn count_matrices(&mut self, wave: &Wave, count: u32) {
        let matrices = &mut self.waves[wave.index as usize].matrices;
        *matrices = matrices.wrapping_add(count);
    }

    /// Whether any of these registers is waiting for a load.
    #[inline(always)]
    pub fn is_loading(&self, wave: &Wave, names: &Names) -> bool {
        names.meet(self.waves[wave.index as usize].loading(), |it| it.named)
    }

    /// Whether some code with these names and this effect waits for all that it needs.
    #[inline(always)]
    pub fn is_awaited(&self, wave: &Wave, names: &Names, effect: &Effect) -> bool {
        !self.is_loading(wave, names) || effect.awaits(&self.waves[wave.index as usize], names)
    }

    /// Moves the counters for such code, which started at this `step` under this `exec`.
    #[inline(always)]
    pub fn apply(&mut self, wave: &Wave, effect: &Effect, step: u64, exec: u64) {
        let loads = &mut self.waves[wave.index as usize];
        effect.apply(loads, step, exec, self.context.machine.processor);
    }

    /// Moves the counters for an instruction that is about to run.
    #[inline(always)]
    pub fn count(&mut self, wave: &Wave, instruction: &Instruction, facts: &Facts) {
        let at = Issued { pc: wave.pc, step: wave.steps, data: wave.exec() };
        self.waves[wave.index as usize].follow(at, instruction, facts);
        self.lds_lanes = 0;
    }

    /// Lets each counter fall to its limit.
    #[inline(always)]
    pub fn wait(&mut self, wave: &Wave, limits: &[(Counter, u32)]) {
        let loads = &mut self.waves[wave.index as usize];
        for &(counter, count) in limits {
            loads.wait(counter, count);
        }
    }

    #[inline(always)]
    pub fn access(&mut self, access: &Access) {
        if matches!(access.space, Space::Lds) {
            self.lds_lanes |= access.lanes;
        }
    }

    /// Each lane of a `flat_` load depends on only one of its two counters.
    #[inline(always)]
    pub fn after_transfer(&mut self, wave: &Wave, transfer: &Transfer) {
        if transfer.op.space == isa::Space::Flat && transfer.roles.destination.is_some() {
            let in_flight = &mut self.waves[wave.index as usize].in_flight;
            for (counter, lanes) in
                [(Counter::Lds, self.lds_lanes), (Counter::Load, !self.lds_lanes)]
            {
                if let Some(load) = in_flight.youngest_mut(counter) {
                    load.data.lanes &= lanes;
                }
            }
        }
    }

    /// Checks an instruction that is about to run, and names a register that is loading.
    pub fn find_early_use(
        &mut self,
        now: &Moment,
        wave: &Wave,
        instruction: &Instruction,
        facts: &Facts,
    ) {
        let loads = &mut self.waves[now.wave()];
        let is_named = |operation: &Issued<Destination>| {
            facts
                .inputs
                .iter()
                .chain(&facts.outputs)
                .any(|&it| operation.data.slots.contains(&it.into()))
        };
        let active = if facts.reads_all_lanes { wave.all_lanes } else { wave.exec() };
        let mut needs = Needs::default();
        let mut first = None;
        let mut is_long_ago = true;
        for counter in Counter::ALL {
            for (operation, behind) in
                loads.in_flight.with_limits(counter).filter(|it| is_named(it.0))
            {
                let load = &self.context.program.code[operation.pc].instruction;
                let Some((touch, register)) = early_use(load, counter, instruction) else {
                    continue;
                };
                let lanes = operation.data.lanes & active;
                if lanes != 0 {
                    needs.add(counter, behind);
                    let matrices = loads.matrices.wrapping_sub(operation.data.matrices);
                    let slots = wave.steps - operation.step - 1
                        + u64::from(matrices) * u64::from(MATRIX_SLOTS - 1);
                    is_long_ago &= load.unit() == Unit::Lds
                        && (loads.landed > operation.step || slots >= LONG_AGO_SLOTS.into());
                    let lanes = if register.is_vector() { lanes } else { 0 };
                    first.get_or_insert((operation.pc, register, touch, lanes));
                }
            }
        }
        let Some((load, register, touch, lanes)) = first else { return };
        self.seen.add(now.in_lanes(lanes), EarlyUse { load, register, touch, needs, is_long_ago });
        // The uses that follow lack the same wait, so go on as if it had been there.
        needs.each().for_each(|(counter, _)| loads.wait(counter, 0));
    }
}

/// The loads that were used too early.
pub fn loads(seen: &Occurrences<EarlyUse>) -> impl Iterator<Item = usize> {
    seen.iter().map(|it| it.detail.load)
}

pub fn findings(context: &Context, seen: &Occurrences<EarlyUse>) -> Vec<Diagnostic> {
    let program = context.program;
    let processor = context.machine.processor;
    let causes = causes(seen.iter(), |it| [line(context, it.at.pc)]);
    let findings = causes.iter().map(|cause| {
        let user = cause.first().at.pc;
        let &EarlyUse { load, register, touch, mut needs, .. } = &cause.first().detail;
        for (counter, count) in cause.0.iter().flat_map(|it| it.detail.needs.each()) {
            needs.add(counter, count as u8);
        }
        let wait = needs.quoted(processor);
        let message = format!(
            "{register} is {} while the {} {} may still be loading it; it needs {wait}",
            if touch == Touch::Reads { "read" } else { "overwritten" },
            program.code[load].instruction.mnemonic,
            program.place(load, user),
        );
        let related = [(load, format!("{register} is loaded here"))];
        let is_long_ago = cause.0.iter().all(|it| it.detail.is_long_ago);
        let severity = if is_long_ago { Severity::Warning } else { Severity::Error };
        let finding = cause.finding(context, (severity, &MISSING_WAIT), &message, &related);
        cause.with_lines(context, finding, &needs.instructions(processor))
    });
    findings.collect()
}
