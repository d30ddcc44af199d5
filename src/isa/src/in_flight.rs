//! The one model of the wait counters: when a memory operation is sure to be done.
//!
//! An operation is done at a wait for N once N younger ones that keep their order with it have been
//! issued, and a full counter acts as a wait for [`Counter::max`]. [`Age`] applies that to one
//! operation along a path, for the static checks. [`InFlight`] applies it to all of a running
//! wave's operations. A test holds the two to the same answers.

use std::collections::VecDeque;

use super::{Counter, Instruction, Op, Order, Processor};

impl Order {
    /// Whether an operation of this order is sure to complete after an `older` one.
    fn surely_follows(self, older: Self) -> bool {
        self == Self::Issue && older == Self::Issue
    }

    /// Whether it completes in order, if `flat_` operations do.
    #[inline(always)]
    pub fn is_likely_in_order(self) -> bool {
        self != Self::Any
    }
}

/// Whether a wait for `limit` covers an operation that has so many `behind` it.
#[inline(always)]
fn covers(limit: u32, behind: u32) -> bool {
    behind >= limit
}

/// What an instruction does to one counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CounterEffect {
    /// The order in which it completes, if it raises the counter.
    pub raises: Option<Order>,
    /// How many operations it lets stay in flight, if it waits on the counter.
    pub limit: Option<u8>,
}

impl Instruction {
    /// Its effect on each of [`Counter::ALL`].
    pub fn counter_effects(&self) -> [CounterEffect; Counter::ALL.len()] {
        let mut effects = [CounterEffect::default(); _];
        for counter in self.counters() {
            effects[counter as usize].raises = Some(self.order());
        }
        for (counter, limit) in self.waits() {
            effects[counter as usize].limit = Some(limit as u8);
        }
        effects
    }
}

/// How far one operation has got on one path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Age {
    /// The younger operations that cannot complete before it: the loosest wait that covers it.
    pub behind: u8,
    /// The same, if `flat_` operations keep their order.
    likely_behind: u8,
    /// Whether it is done if they do.
    pub likely_done: bool,
}

impl Age {
    /// Carries an operation of this `order` past an instruction's effect on its counter, which
    /// holds at most `max`. Says whether the operation is now sure to be done.
    #[inline]
    pub fn pass(&mut self, order: Order, effect: CounterEffect, max: u8) -> bool {
        let limit = match effect.raises {
            Some(younger) if younger.is_likely_in_order() && order.is_likely_in_order() => {
                self.behind += u8::from(younger.surely_follows(order));
                self.likely_behind = max.min(self.likely_behind + 1);
                max
            }
            _ => match effect.limit {
                Some(limit) => limit,
                None => return false,
            },
        };
        self.likely_done |= covers(limit.into(), self.likely_behind.into());
        covers(limit.into(), self.behind.into())
    }
}

/// An operation that has been issued.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Issued<T> {
    /// Its instruction's index.
    pub pc: usize,
    /// How many instructions its wave had finished.
    pub step: u64,
    pub data: T,
}

/// What a running wave has in flight, taking `flat_` operations to keep their order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InFlight<T = ()> {
    /// For each counter, oldest first, the operations that complete in order.
    ordered: [VecDeque<Issued<T>>; Counter::ALL.len()],
    /// For each counter, the others. A loop could issue any number, so each instruction has one.
    unordered: [Vec<Issued<T>>; Counter::ALL.len()],
}

impl<T> InFlight<T> {
    /// Adds an operation, and says whether it is a new entry. `done` gets any older one that had
    /// to complete to make room for it.
    #[inline(always)]
    pub fn issue(
        &mut self,
        counter: Counter,
        order: Order,
        operation: Issued<T>,
        processor: &Processor,
        done: impl FnMut(Issued<T>),
    ) -> bool {
        if order.is_likely_in_order() {
            self.ordered[counter as usize].push_back(operation);
            self.wait_in_order(counter, counter.max(processor), done);
            return true;
        }
        let unordered = &mut self.unordered[counter as usize];
        let is_new = unordered.iter().all(|it| it.pc != operation.pc);
        unordered.extend(is_new.then_some(operation));
        is_new
    }

    /// Waits for `limit` on a counter, and gives `done` each operation that this covers.
    #[inline(always)]
    pub fn wait(&mut self, counter: Counter, limit: u32, mut done: impl FnMut(Issued<T>)) {
        self.wait_in_order(counter, limit, &mut done);
        if covers(limit, 0) && !self.unordered[counter as usize].is_empty() {
            self.unordered[counter as usize].drain(..).for_each(done);
        }
    }

    /// The same for only the operations that complete in order.
    #[inline(always)]
    pub fn wait_in_order(&mut self, counter: Counter, limit: u32, mut done: impl FnMut(Issued<T>)) {
        let ordered = &mut self.ordered[counter as usize];
        while let Some(behind) = ordered.len().checked_sub(1)
            && covers(limit, behind as u32)
            && let Some(oldest) = ordered.pop_front()
        {
            done(oldest);
        }
    }

    /// The operations on a counter that complete in order, oldest first.
    pub fn ordered(&self, counter: Counter) -> impl DoubleEndedIterator<Item = &Issued<T>> {
        self.ordered[counter as usize].iter()
    }

    /// The others.
    pub fn unordered(&self, counter: Counter) -> &[Issued<T>] {
        &self.unordered[counter as usize]
    }

    /// The first operation on a counter among those that complete as this `order` says.
    pub fn oldest(&self, counter: Counter, order: Order) -> Option<&Issued<T>> {
        match order.is_likely_in_order() {
            true => self.ordered[counter as usize].front(),
            false => self.unordered[counter as usize].first(),
        }
    }

    /// The last of those that complete in order.
    pub fn youngest_mut(&mut self, counter: Counter) -> Option<&mut Issued<T>> {
        self.ordered[counter as usize].back_mut()
    }

    /// Every operation on a counter, with the loosest wait that covers it. Those that complete in
    /// order come first, from the youngest back.
    pub fn with_limits(&self, counter: Counter) -> impl Iterator<Item = (&Issued<T>, u8)> {
        let ordered = self.ordered[counter as usize].iter().rev().zip(0..);
        ordered.chain(self.unordered[counter as usize].iter().map(|operation| (operation, 0)))
    }

    /// The instructions in flight on a counter, by their indices, oldest first.
    pub fn on(&self, counter: Counter) -> impl ExactSizeIterator<Item = usize> {
        let mut all: Vec<_> = self.with_limits(counter).map(|(operation, _)| operation).collect();
        all.sort_by_key(|operation| operation.step);
        all.into_iter().map(|operation| operation.pc)
    }
}

impl InFlight {
    /// Takes in an instruction that has run.
    #[inline]
    pub fn follow(&mut self, pc: usize, step: u64, instruction: &Instruction) {
        if !matches!(instruction.op, Op::Scalar(_) | Op::Vector(_) | Op::Matrix(_)) {
            self.count(pc, step, instruction);
        }
    }

    fn count(&mut self, pc: usize, step: u64, instruction: &Instruction) {
        for counter in instruction.counters() {
            let operation = Issued { pc, step, data: () };
            self.issue(counter, instruction.order(), operation, instruction.processor, drop);
        }
        for (counter, limit) in instruction.waits() {
            self.wait(counter, limit, drop);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::Target;

    /// gfx9's `lgkmcnt` has all three orders, and fills at 15.
    fn instruction() -> impl Strategy<Value = Instruction> {
        let processor = "gfx942".parse::<Target>().unwrap().processor;
        let parse = move |text, word| Instruction::parse(text, &[word], processor, 64);
        prop_oneof![
            20 => Just(parse("ds_read_b32 v0, v1", 0)),
            4 => Just(parse("flat_load_dword v0, v[0:1]", 0)),
            4 => Just(parse("s_load_dword s0, s[0:1], 0x0", 0)),
            1 => (0..15_u32).prop_map(move |limit| parse("s_waitcnt", 0xbf8c_c07f | limit << 8)),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::with_cases(64)
        })]

        #[test]
        fn a_path_and_a_running_wave_agree(path in prop::collection::vec(instruction(), 60)) {
            let counter = Counter::Lds;
            let mut wave = InFlight::default();
            let mut followed: Vec<(usize, Order, Age)> = Vec::new();
            for (pc, instruction) in path.iter().enumerate() {
                let effect = instruction.counter_effects()[counter as usize];
                let max = counter.max(instruction.processor) as u8;
                followed.retain_mut(|(_, order, age)| !age.pass(*order, effect, max));
                followed.extend(effect.raises.map(|order| (pc, order, Age::default())));
                wave.follow(pc, pc as u64, instruction);

                let likely = followed.iter().filter(|it| !it.2.likely_done);
                let expected: Vec<_> = likely.map(|it| (it.0, it.2.likely_behind)).collect();
                let mut found: Vec<_> = wave.with_limits(counter).map(|it| (it.0.pc, it.1)).collect();
                found.sort_unstable();
                prop_assert_eq!(found, expected);
            }
        }
    }
}
