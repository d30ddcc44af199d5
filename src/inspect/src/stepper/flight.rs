//! The operations that a wave has issued and not yet waited for.

use std::collections::VecDeque;

use isa::{Counter, Instruction, Order};

/// For each counter, what hardware may still be working on, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Flight([VecDeque<Pending>; Counter::ALL.len()]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Pending {
    pc: usize,
    in_order: bool,
}

impl Flight {
    /// The instructions in flight on a counter, by their indices.
    pub fn on(&self, counter: Counter) -> impl ExactSizeIterator<Item = usize> {
        self.0[counter as usize].iter().map(|pending| pending.pc)
    }

    /// Takes in the instruction with index `pc`, which has just run.
    pub fn follow(&mut self, pc: usize, instruction: &Instruction) {
        for counter in instruction.counters() {
            let queue = &mut self.0[counter as usize];
            queue.push_back(Pending { pc, in_order: instruction.order() != Order::Any });
            // A full counter stalls the wave until something completes.
            if queue.len() > counter.max(instruction.processor) as usize {
                queue.pop_front();
            }
        }
        for (counter, allowed) in instruction.waits() {
            let queue = &mut self.0[counter as usize];
            let mut younger = queue.iter().filter(|pending| pending.in_order).count();
            queue.retain(|pending| {
                younger -= usize::from(pending.in_order);
                if pending.in_order { younger < allowed as usize } else { allowed > 0 }
            });
        }
    }
}
