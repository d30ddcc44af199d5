//! What one wave has in flight, and the registers that wait for it.

use std::ops::Range;

use crate::facts::{Facts, Role};
use crate::names::SlotBits;
use analysis::{Touch, dependency};
use isa::{Counter, InFlight, Instruction, Issued, Order, Processor, Register};

pub struct Loads {
    pub in_flight: InFlight<Destination>,
    loading: Loading,
    /// How many matrix instructions it has run.
    pub matrices: u32,
    /// When the youngest vector operation that it has waited for was issued.
    pub landed: u64,
}

/// For each register, how many operations it is waiting for.
struct Loading {
    counts: [u16; Register::SLOTS],
    /// Those whose count is not zero.
    any: SlotBits,
}

/// What an operation will write when it completes.
#[derive(Clone, Default)]
pub struct Destination {
    pub lanes: u64,
    pub slots: Range<usize>,
    /// Its wave's count of matrix instructions.
    pub matrices: u32,
}

impl Loads {
    pub fn new() -> Self {
        let loading = Loading { counts: [0; _], any: [0; _] };
        Self { in_flight: InFlight::default(), loading, matrices: 0, landed: 0 }
    }

    /// The registers that are waiting.
    #[inline(always)]
    pub fn loading(&self) -> &SlotBits {
        &self.loading.any
    }

    /// Moves the counters for an instruction that is about to run. `at` has its EXEC as data.
    #[inline(always)]
    pub fn follow(&mut self, at: Issued<u64>, instruction: &Instruction, facts: &Facts) {
        if let Role::Waits(limits) = &facts.role {
            return limits.iter().for_each(|&(counter, limit)| self.wait(counter, limit));
        }
        for &counter in &facts.counters {
            let slots = instruction.writes.first().map_or(0..0, |run| run.slots());
            let lanes = if facts.writes_all_lanes { u64::MAX } else { at.data };
            let data = Destination { lanes, slots, matrices: self.matrices };
            let operation = Issued { pc: at.pc, step: at.step, data };
            self.issue(counter, facts.order, operation, instruction.processor);
        }
    }

    #[inline(always)]
    pub fn wait(&mut self, counter: Counter, limit: u32) {
        self.in_flight.wait(counter, limit, |done| {
            self.landed = if counter == Counter::Load { done.step } else { self.landed };
            self.loading.release(done);
        });
    }

    /// The same for only the operations that complete in order.
    #[inline(always)]
    pub fn wait_in_order(&mut self, counter: Counter, limit: u32) {
        self.in_flight.wait_in_order(counter, limit, |done| {
            self.landed = if counter == Counter::Load { done.step } else { self.landed };
            self.loading.release(done);
        });
    }

    /// Completes what has to, for so many more operations to be issued in order.
    #[inline(always)]
    pub fn make_room(&mut self, counter: Counter, more: u32, processor: &Processor) {
        let limit = counter.max(processor).saturating_sub(more);
        self.in_flight.wait_in_order(counter, limit, |done| self.loading.release(done));
    }

    #[inline(always)]
    pub fn issue(
        &mut self,
        counter: Counter,
        order: Order,
        operation: Issued<Destination>,
        processor: &Processor,
    ) {
        let slots = operation.data.slots.clone();
        let done = |done| self.loading.release(done);
        if self.in_flight.issue(counter, order, operation, processor, done) {
            for slot in slots {
                self.loading.counts[slot] += 1;
                self.loading.any[slot / 64] |= 1 << (slot % 64);
            }
        }
    }
}

impl Loading {
    #[inline(always)]
    fn release(&mut self, done: Issued<Destination>) {
        for slot in done.data.slots {
            self.counts[slot] -= 1;
            self.any[slot / 64] ^= u64::from(self.counts[slot] == 0) << (slot % 64);
        }
    }
}

/// How an instruction uses the result of a `load` that is in flight on a counter. Whether two loads
/// into one register matter depends on what reads it later, which is for the static check.
pub fn early_use(
    load: &Instruction,
    counter: Counter,
    user: &Instruction,
) -> Option<(Touch, Register)> {
    dependency(load, counter, user).filter(|it| it.0 != Touch::Reloads)
}
