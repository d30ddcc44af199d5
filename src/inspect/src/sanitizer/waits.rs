//! Registers that are used while their load is in flight, on the path that a wave takes.
//!
//! The emulator completes every access at once, so this keeps the counters that hardware would. An
//! operation stays in flight until a wait, or a full counter, proves that it is done. Where the
//! order of `flat_` operations is in doubt they are taken to keep it, which the static check covers.

use std::collections::VecDeque;
use std::ops::Range;

use crate::facts::{Facts, Role, Transfer};
use crate::occurrences::{Detail, Moment, Occurrences, causes, line};
use analysis::{MISSING_WAIT, Needs, Touch, clash};
use diagnostic::{Diagnostic, Severity};
use emulator::Context;
use emulator::memory::{Access, Space};
use emulator::state::Wave;
use isa::{Counter, Instruction, Order, Processor, Register};

/// A use of a register that is still loading.
pub struct EarlyUse {
    load: usize,
    register: Register,
    touch: Touch,
    /// The loosest waits that would have served every time.
    needs: Needs,
}

pub struct Check<'a> {
    context: &'a Context<'a>,
    waves: Vec<Flights>,
    /// The lanes of the running instruction that have reached LDS.
    lds_lanes: u64,
    pub seen: Occurrences<EarlyUse>,
}

/// What one wave has in flight.
struct Flights {
    /// For each counter, oldest first, the operations that complete in order.
    ordered: [VecDeque<Flight>; 4],
    /// For each counter, those that only a wait for 0 completes, once for each instruction.
    unordered: [Vec<Flight>; 4],
    /// For each register, how many of them it is waiting for.
    loading: [u16; Register::SLOTS],
}

#[derive(Clone)]
struct Flight {
    pc: usize,
    step: u64,
    lanes: u64,
    slots: Range<usize>,
}

impl Detail for EarlyUse {
    type Key = ();

    fn key(&self) {}

    fn absorb(&mut self, later: &Self, _: bool) {
        later.needs.each().for_each(|(counter, count)| self.needs.add(counter, count as u8));
    }
}

impl Flights {
    /// Completes all but the youngest `count` operations on a counter.
    #[inline(always)]
    fn wait(&mut self, counter: Counter, count: usize) {
        let mut land = |flight: Flight| self.loading[flight.slots].iter_mut().for_each(|n| *n -= 1);
        let ordered = &mut self.ordered[counter as usize];
        while ordered.len() > count {
            ordered.pop_front().into_iter().for_each(&mut land);
        }
        if count == 0 {
            self.unordered[counter as usize].drain(..).for_each(land);
        }
    }

    #[inline(always)]
    fn issue(
        &mut self,
        counter: Counter,
        order: Order,
        flight: Flight,
        processor: &'static Processor,
    ) {
        let unordered = &mut self.unordered[counter as usize];
        if order == Order::Any && unordered.iter().any(|it| it.pc == flight.pc) {
            return;
        }
        self.loading[flight.slots.clone()].iter_mut().for_each(|n| *n += 1);
        if order == Order::Any {
            return unordered.push(flight);
        }
        self.ordered[counter as usize].push_back(flight);
        self.wait(counter, counter.max(processor) as usize);
    }
}

impl<'a> Check<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        let flights = |_| Flights {
            ordered: Default::default(),
            unordered: Default::default(),
            loading: [0; _],
        };
        let waves = (0..context.waves()).map(flights).collect();
        Self { context, waves, lds_lanes: 0, seen: Occurrences::default() }
    }

    pub fn start(&mut self) {
        for flights in &mut self.waves {
            Counter::ALL.into_iter().for_each(|counter| flights.wait(counter, 0));
        }
    }

    /// When each operation that a wave has in flight on a counter was issued, oldest first.
    pub fn steps_in_flight(&self, wave: usize, counter: Counter) -> impl Iterator<Item = u64> {
        self.waves[wave].ordered[counter as usize].iter().map(|flight| flight.step)
    }

    /// Whether any of these registers is waiting for a load.
    #[inline(always)]
    pub fn is_loading(&self, wave: &Wave, slots: &[u16]) -> bool {
        let loading = &self.waves[wave.index as usize].loading;
        slots.iter().fold(0, |any, &slot| any | loading[usize::from(slot)]) != 0
    }

    /// Checks the registers of an instruction that is about to run.
    pub fn before(&mut self, now: &Moment, wave: &Wave, instruction: &Instruction, facts: &Facts) {
        if self.is_loading(wave, &facts.inputs) || self.is_loading(wave, &facts.outputs) {
            self.find_clash(now, wave, instruction, facts);
        }
    }

    /// Moves the counters for an instruction that is about to run.
    #[inline(always)]
    pub fn count(&mut self, wave: &Wave, instruction: &Instruction, facts: &Facts) {
        match &facts.role {
            Role::Waits(limits) => {
                let flights = &mut self.waves[wave.index as usize];
                limits.iter().for_each(|&(counter, count)| flights.wait(counter, count as usize));
            }
            _ if !facts.counters.is_empty() => self.issue(wave, instruction, facts),
            _ => {}
        }
    }

    fn issue(&mut self, wave: &Wave, instruction: &Instruction, facts: &Facts) {
        let slots = instruction.writes.first().map_or(0..0, |run| run.slots());
        let lanes = if facts.writes_all_lanes { u64::MAX } else { wave.exec() };
        let processor = self.context.machine.processor;
        for &counter in &facts.counters {
            let flight = Flight { pc: wave.pc, step: wave.steps, lanes, slots: slots.clone() };
            self.waves[wave.index as usize].issue(counter, facts.order, flight, processor);
        }
        self.lds_lanes = 0;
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
            let ordered = &mut self.waves[wave.index as usize].ordered;
            for (counter, lanes) in
                [(Counter::Lds, self.lds_lanes), (Counter::Load, !self.lds_lanes)]
            {
                ordered[counter as usize].back_mut().into_iter().for_each(|it| it.lanes &= lanes);
            }
        }
    }

    fn find_clash(&mut self, now: &Moment, wave: &Wave, instruction: &Instruction, facts: &Facts) {
        let flights = &mut self.waves[now.wave()];
        let is_named = |flight: &Flight| {
            facts.inputs.iter().chain(&facts.outputs).any(|&it| flight.slots.contains(&it.into()))
        };
        let active = if facts.reads_all_lanes { wave.all_lanes } else { wave.exec() };
        let mut needs = Needs::default();
        let mut first = None;
        for counter in Counter::ALL {
            let ordered = flights.ordered[counter as usize].iter().rev().zip(0..);
            let unordered = flights.unordered[counter as usize].iter().map(|flight| (flight, 0));
            for (flight, behind) in ordered.chain(unordered).filter(|it| is_named(it.0)) {
                let load = &self.context.program.code[flight.pc].instruction;
                let Some((touch, register)) = clash(load, counter, instruction) else { continue };
                let lanes = flight.lanes & active;
                if lanes != 0 && touch != Touch::Reloads {
                    needs.add(counter, behind);
                    let lanes = if register.is_vector() { lanes } else { 0 };
                    first.get_or_insert((flight.pc, register, touch, lanes));
                }
            }
        }
        let Some((load, register, touch, lanes)) = first else { return };
        self.seen.add(now.in_lanes(lanes), EarlyUse { load, register, touch, needs });
        // The uses that follow lack the same wait, so go on as if it had been there.
        needs.each().for_each(|(counter, _)| flights.wait(counter, 0));
    }
}

pub fn findings(context: &Context, seen: &Occurrences<EarlyUse>) -> Vec<Diagnostic> {
    let program = context.program;
    let processor = context.machine.processor;
    let causes = causes(seen.iter(), |it| [line(context, it.at.pc)]);
    let findings = causes.iter().map(|cause| {
        let user = cause.first().at.pc;
        let &EarlyUse { load, register, touch, mut needs } = &cause.first().detail;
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
        let finding = cause.finding(context, (Severity::Error, &MISSING_WAIT), &message, &related);
        cause.with_wait(context, finding, needs)
    });
    findings.collect()
}
