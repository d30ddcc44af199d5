//! What straight code does to the counters, whatever is in flight when it starts.

use super::loads::{Destination, Loads, early_use};
use crate::facts::{Facts, Interest, Role};
use crate::names::{Names, SlotBits};
use code_object::Program;
use isa::{Counter, Instruction, Issued, Order, Processor};

/// The effect of code that uses nothing of its own too early.
#[derive(Default)]
pub struct Effect {
    /// One for each counter that it waits on or raises.
    queues: Vec<Queue>,
    /// Its own operations that are in flight at its end, oldest first. Their steps count from 1, and
    /// their lanes lack those of EXEC.
    left: Vec<(Counter, Order, Issued<Destination>)>,
    /// Like those steps, or else 0.
    landed: u64,
    matrices: u32,
}

/// An effect in the making.
pub struct Tally {
    own: Loads,
    queues: Vec<Queue>,
    orders: Vec<Order>,
}

struct Queue {
    counter: Counter,
    /// How many operations it issues that complete in order.
    issued: u32,
    /// Each wait that covers more of what came before the code than the last did.
    waits: Vec<Wait>,
}

struct Wait {
    /// How many of the earlier operations that complete in order it leaves. One that also covers the
    /// other operations has none.
    leaves: Option<u32>,
    /// The registers that the code names before it.
    named: SlotBits,
}

impl Tally {
    pub fn new() -> Self {
        Self { own: Loads::new(), queues: Vec::new(), orders: Vec::new() }
    }

    /// Whether the next instruction uses a register that the code so far may still be loading.
    pub fn is_early(&self, program: &Program, instruction: &Instruction, facts: &Facts) -> bool {
        let is_used = |counter: Counter| {
            let mut loads = self.own.in_flight.with_limits(counter);
            loads.any(|(load, _)| {
                early_use(&program.code[load.pc].instruction, counter, instruction).is_some()
            })
        };
        facts.names.meet(self.own.loading(), |it| it.named) && Counter::ALL.into_iter().any(is_used)
    }

    /// Adds the next instruction. `earlier` are the names of those before it.
    pub fn add(&mut self, pc: usize, instruction: &Instruction, facts: &Facts, earlier: &Names) {
        self.orders.push(facts.order);
        self.own.follow(Issued { pc, step: self.orders.len() as u64, data: 0 }, instruction, facts);
        self.own.matrices += u32::from(matches!(facts.interest, Some(Interest::Matrix)));
        if let Role::Waits(limits) = &facts.role {
            for &(counter, limit) in limits {
                let Queue { issued, waits, .. } = self.queue(counter);
                let leaves = (limit > 0).then(|| limit.saturating_sub(*issued));
                if waits.last().is_none_or(|last| leaves < last.leaves) {
                    waits.push(Wait { leaves, named: earlier.all() });
                }
            }
        } else if facts.order.is_likely_in_order() {
            facts.counters.iter().for_each(|&counter| self.queue(counter).issued += 1);
        }
    }

    fn queue(&mut self, counter: Counter) -> &mut Queue {
        match self.queues.iter().position(|it| it.counter == counter) {
            Some(place) => &mut self.queues[place],
            None => self.queues.push_mut(Queue { counter, issued: 0, waits: Vec::new() }),
        }
    }

    pub fn finish(self) -> Effect {
        let Self { own, queues, orders } = self;
        let mut left = Vec::new();
        for counter in Counter::ALL {
            for it in own.in_flight.ordered(counter).chain(own.in_flight.unordered(counter)) {
                left.push((counter, orders[it.step as usize - 1], it.clone()));
            }
        }
        Effect { queues, left, landed: own.landed, matrices: own.matrices }
    }
}

impl Effect {
    /// Whether the code, which has these `names`, waits for all that is in flight before naming it.
    pub(super) fn awaits(&self, loads: &Loads, names: &Names) -> bool {
        let is_busy = |&counter: &Counter| loads.in_flight.with_limits(counter).next().is_some();
        Counter::ALL.into_iter().filter(is_busy).all(|counter| {
            let queue = self.queues.iter().find(|it| it.counter == counter);
            let waits = queue.map_or(&[][..], |it| &it.waits);
            let is_awaited = |(operation, behind): (&Issued<Destination>, Option<u32>)| {
                let mut slots = operation.data.slots.clone();
                match waits.iter().find(|it| it.leaves <= behind) {
                    Some(wait) => slots.all(|it| wait.named[it / 64] >> (it % 64) & 1 == 0),
                    None => slots.all(|it| !names.has(it as u16)),
                }
            };
            loads.in_flight.ordered(counter).rev().zip((0..).map(Some)).all(is_awaited)
                && loads.in_flight.unordered(counter).iter().all(|it| is_awaited((it, None)))
        })
    }

    /// Moves the counters as the code did, having started at this `step` under this `exec`.
    #[inline(always)]
    pub(super) fn apply(&self, loads: &mut Loads, step: u64, exec: u64, processor: &Processor) {
        for &Queue { counter, issued, ref waits } in &self.queues {
            match waits.last().map(|it| it.leaves) {
                Some(None) => loads.wait(counter, 0),
                Some(Some(leaves)) => loads.wait_in_order(counter, leaves),
                None => {}
            }
            loads.make_room(counter, issued, processor);
        }
        if self.landed > 0 {
            loads.landed = step + self.landed - 1;
        }
        for &(counter, order, Issued { pc, step: own, ref data }) in &self.left {
            let matrices = loads.matrices.wrapping_add(data.matrices);
            let data =
                Destination { lanes: data.lanes | exec, matrices, slots: data.slots.clone() };
            loads.issue(counter, order, Issued { pc, step: step + own - 1, data }, processor);
        }
        loads.matrices = loads.matrices.wrapping_add(self.matrices);
    }
}
