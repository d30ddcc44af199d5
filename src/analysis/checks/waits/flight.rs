//! One memory operation in flight, as it passes waits and younger operations on its counter.

use crate::analysis::checks::{Context, Table};
use crate::analysis::paths::Verdict;
use crate::isa::{Counter, Order};

/// What each instruction of a kernel does to the counters, worked out once.
pub struct Traffic<'a> {
    pub cx: &'a Context<'a>,
    effects: Table<Effect>,
}

#[derive(Clone, Copy, Default)]
struct Effect {
    raises: [Option<Order>; 4],
    limits: [Option<u8>; 4],
}

/// An operation, on one of its counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    pub index: usize,
    pub counter: Counter,
    pub order: Order,
}

/// How far an operation has got on one path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flight {
    /// The younger operations that cannot complete before it: the loosest wait that covers it.
    pub behind: u8,
    /// The same, if `flat_` operations keep their order.
    likely_behind: u8,
    /// Whether it is done if they do.
    pub likely_done: bool,
}

impl<'a> Traffic<'a> {
    pub fn of(cx: &'a Context<'a>) -> Self {
        let effects = cx.table(|instruction| {
            let mut effect = Effect::default();
            for counter in instruction.counters() {
                effect.raises[counter as usize] = Some(instruction.order());
            }
            for (counter, limit) in instruction.waits() {
                effect.limits[counter as usize] = Some(limit as u8);
            }
            effect
        });
        Self { cx, effects }
    }

    /// Every operation of the kernel, in order of address.
    pub fn operations(&self) -> impl Iterator<Item = Operation> {
        self.cx.cfg.instructions().flat_map(move |index| {
            let on = move |counter| {
                Some(Operation { index, counter, order: self.raises(index, counter)? })
            };
            Counter::ALL.into_iter().filter_map(on)
        })
    }

    /// The order in which an instruction completes, if it raises this counter.
    pub fn raises(&self, index: usize, counter: Counter) -> Option<Order> {
        self.effects[index].raises[counter as usize]
    }

    /// How many operations an instruction lets stay in flight, if it waits on this counter.
    pub fn limit(&self, index: usize, counter: Counter) -> Option<u8> {
        self.effects[index].limits[counter as usize]
    }

    /// Carries an operation past an instruction, and stops once it is sure to be done.
    pub fn pass(&self, operation: Operation, flight: &mut Flight, index: usize) -> Verdict {
        self.pass_with(operation, flight, index, self.limit(index, operation.counter))
    }

    /// The same, as if the instruction had this limit.
    pub fn pass_with(
        &self,
        operation: Operation,
        flight: &mut Flight,
        index: usize,
        limit: Option<u8>,
    ) -> Verdict {
        let full = || operation.counter.max(self.cx.processor().generation) as u8;
        let limit = match (self.raises(index, operation.counter), operation.order) {
            (None | Some(Order::Any), _) | (_, Order::Any) => limit,
            (Some(younger), older) => {
                flight.behind += u8::from(younger == Order::Issue && older == Order::Issue);
                flight.likely_behind = full().min(flight.likely_behind + 1);
                Some(full())
            }
        };
        let Some(limit) = limit else { return Verdict::Continue };
        flight.likely_done |= flight.likely_behind >= limit;
        if flight.behind >= limit { Verdict::Stop } else { Verdict::Continue }
    }
}
