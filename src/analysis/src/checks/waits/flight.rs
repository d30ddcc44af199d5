//! Follows one memory operation along the paths, past waits and younger operations on its counter.

use std::hash::Hash;

use crate::checks::{Context, Table};
use crate::paths::{Hit, Progress, Verdict};
use crate::{is_barrier, lds_access};
use isa::{Age, Counter, CounterEffect, Instruction, Order, Register};

/// What each instruction of a kernel does to the counters, worked out once.
pub struct Traffic<'a> {
    pub cx: &'a Context<'a>,
    effects: Table<Effects>,
    topics: Table<Topics>,
}

/// A digest of what an instruction touches, with which a search passes most by at a glance.
#[derive(Clone, Copy, Default)]
pub struct Topics(u64);

/// For each of [`Counter::ALL`].
type Effects = [CounterEffect; Counter::ALL.len()];

/// An operation, on one of its counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    pub index: usize,
    pub counter: Counter,
    pub order: Order,
}

impl Topics {
    pub const WRITES_EXEC: Self = Self(1 << 6);
    /// A barrier, or what may access LDS.
    pub const LDS: Self = Self(1 << 7);
    /// What [`Traffic::mark`] was given.
    pub const MARKED: Self = Self(1 << 8);
    /// Every instruction.
    pub const ALL: Self = Self(1 << 9);
    const FIRST_REGISTER_BIT: usize = 10;

    /// Raising a counter, or waiting on it.
    pub fn counter(counter: Counter) -> Self {
        Self(1 << counter as usize)
    }

    /// Reading or writing these registers, or others that share their bits.
    pub fn registers(run: Register) -> Self {
        let bit = |pair: usize| {
            1_u64 << (Self::FIRST_REGISTER_BIT + pair % (64 - Self::FIRST_REGISTER_BIT))
        };
        let slots = run.slots();
        Self((slots.start / 2..slots.end.div_ceil(2)).fold(0, |bits, pair| bits | bit(pair)))
    }

    fn of(instruction: &Instruction) -> Self {
        let effects = instruction.counter_effects();
        let registers = instruction.reads.iter().chain(&instruction.writes);
        let mut topics = registers.fold(Self(0), |topics, &it| topics | Self::registers(it));
        let mut add = |holds, topic: Self| topics.0 |= if holds { topic.0 } else { 0 };
        for (counter, effect) in Counter::ALL.into_iter().zip(effects) {
            add(effect != CounterEffect::default(), Self::counter(counter));
        }
        add(instruction.writes.iter().any(|it| it.overlaps(Register::EXEC)), Self::WRITES_EXEC);
        let lds = effects[Counter::Lds as usize].raises.is_some()
            || lds_access(instruction) != (false, false);
        add(lds || is_barrier(instruction), Self::LDS);
        add(true, Self::ALL);
        topics
    }
}

impl std::ops::BitOr for Topics {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl<'a> Traffic<'a> {
    pub fn of(cx: &'a Context<'a>) -> Self {
        let effects = cx.table_by_encoding(Instruction::counter_effects);
        let topics = cx.table_by_encoding(Topics::of);
        Self { cx, effects, topics }
    }

    /// Follows the paths from an operation, showing `step` at least the instructions that touch its
    /// counter or these topics.
    pub fn follow<State: Copy + Eq + Hash>(
        &self,
        operation: Operation,
        topics: Topics,
        state: State,
        progress: Option<Progress<State>>,
        mut step: impl FnMut(&mut State, usize) -> Verdict,
    ) -> Vec<Hit<State>> {
        let topics = topics | Topics::counter(operation.counter);
        self.cx.paths.follow_slowest(operation.index, state, progress, |state, index| {
            if self.topics[index].0 & topics.0 == 0 {
                Verdict::Continue
            } else {
                step(state, index)
            }
        })
    }

    /// Makes an instruction one of [`Topics::MARKED`].
    pub fn mark(&mut self, index: usize) {
        self.topics[index].0 |= Topics::MARKED.0;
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
        self.effects[index][counter as usize].raises
    }

    /// How many operations an instruction lets stay in flight, if it waits on this counter.
    pub fn limit(&self, index: usize, counter: Counter) -> Option<u8> {
        self.effects[index][counter as usize].limit
    }

    /// Carries an operation past an instruction, and stops once it is sure to be done.
    pub fn pass(&self, operation: Operation, age: &mut Age, index: usize) -> Verdict {
        self.pass_with(operation, age, index, self.limit(index, operation.counter))
    }

    /// The same, as if the instruction had this limit.
    pub fn pass_with(
        &self,
        operation: Operation,
        age: &mut Age,
        index: usize,
        limit: Option<u8>,
    ) -> Verdict {
        let effect = CounterEffect { raises: self.raises(index, operation.counter), limit };
        let max = operation.counter.max(self.cx.processor()) as u8;
        if age.pass(operation.order, effect, max) { Verdict::Stop } else { Verdict::Continue }
    }
}
