//! What each scalar register may hold of the entry state and the kernarg segment.
//!
//! A register has a few facts, one for each thing that some path leaves in it, and a mark if some
//! path leaves anything else. Joining only ever adds to these, so solving ends.

use std::ops::Range;

use crate::RegisterSet;
use crate::constants::Constants;
use abi::{EntryState, EntryValue};
use code_object::{Kernel, UserSgpr};
use isa::{Feature, Instruction, Register};

/// The registers at one point of the code.
#[derive(Clone, Debug)]
pub struct State {
    /// Sorted, so a register's facts are together.
    facts: Vec<Fact>,
    /// One bit for each scalar register that has facts and may also hold something else.
    mixed: u128,
    /// Whether a register had more possible pointers than are kept.
    pub(super) lost_pointer: bool,
    pub(super) constants: Constants,
    /// The VGPRs that may hold something other than 0.
    pub(super) nonzero: RegisterSet,
    /// The registers of any file that some instruction on some path has written.
    pub written: RegisterSet,
}

/// One thing that a register may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fact {
    /// The register's index in the scalar file.
    pub slot: u16,
    pub tag: Tag,
    /// The instruction that loaded it or, for [`Tag::Disabled`], first copied it.
    pub source: Option<usize>,
}

/// A value worth following.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tag {
    /// Up to four bytes of the kernarg segment. A wrong load may start before it.
    Bytes {
        offset: i32,
        size: u8,
    },
    /// The low half of the kernarg segment's address, plus this many bytes.
    Pointer(i32),
    PointerHigh,
    /// This dword of something else that the dispatcher gave.
    Entry(EntryValue, u8),
    /// What an SGPR of the preloaded range starts with, under firmware that does not preload.
    NotPreloaded,
    /// What a register starts with that would hold this workgroup id, were it enabled.
    Disabled(usize),
}

pub const KERNARG_PTR: EntryValue = EntryValue::User(UserSgpr::KernargPtr);

/// More than this in one register means a loop or a table, which the map cannot draw anyway.
const FACTS_PER_REGISTER: usize = 6;

impl Fact {
    pub fn register(&self) -> Register {
        Register::sgprs(self.slot, 1)
    }
}

impl Tag {
    /// The bytes of the segment, if that is what it is.
    pub fn bytes(self) -> Option<Range<u32>> {
        let Self::Bytes { offset, size } = self else { return None };
        let start = u32::try_from(offset).ok()?;
        Some(start..start + u32::from(size))
    }
}

fn bit(slot: u16) -> u128 {
    1_u128.unbounded_shl(slot.into())
}

impl State {
    /// The state in which a wave starts.
    pub fn at_entry(kernel: &Kernel, entry: &EntryState, preloads: bool) -> Self {
        let mut state = Self {
            facts: Vec::new(),
            mixed: 0,
            lost_pointer: false,
            constants: Constants::default(),
            nonzero: RegisterSet::ALL,
            written: RegisterSet::default(),
        };
        let mut add = |slot: u32, tag| state.add(Fact { slot: slot as u16, tag, source: None });
        for register in &entry.registers {
            for (dword, sgpr) in register.place.sgprs().unwrap_or_default().enumerate() {
                let tag = match register.value {
                    KERNARG_PTR if dword == 0 => Tag::Pointer(0),
                    KERNARG_PTR => Tag::PointerHigh,
                    EntryValue::Preloaded { .. } if !preloads => Tag::NotPreloaded,
                    EntryValue::Preloaded { offset_bytes } => {
                        Tag::Bytes { offset: offset_bytes as i32 + 4 * dword as i32, size: 4 }
                    }
                    value => Tag::Entry(value, dword as u8),
                };
                add(sgpr, tag);
            }
        }
        for (sgpr, axis) in disabled_ids(kernel, entry) {
            add(sgpr, Tag::Disabled(axis));
        }
        state
    }

    /// Every fact, in order of register.
    pub fn facts(&self) -> &[Fact] {
        &self.facts
    }

    /// The facts about a run of registers.
    pub fn about(&self, run: Register) -> &[Fact] {
        &self.facts[self.range(run)]
    }

    /// Whether there is a fact about any register that an instruction reads.
    pub(super) fn knows_a_source_of(&self, instruction: &Instruction) -> bool {
        instruction.reads.iter().any(|&read| !self.about(read).is_empty())
    }

    fn range(&self, run: Register) -> Range<usize> {
        if run.is_vector() {
            return 0..0;
        }
        let first = |slot| self.facts.partition_point(|fact| fact.slot < slot);
        first(run.index)..first(run.end())
    }

    /// What a single register holds, if every path agrees.
    pub fn only(&self, register: Register) -> Option<Tag> {
        let (first, rest) = self.about(register).split_first()?;
        let agreed =
            self.mixed & bit(register.index) == 0 && rest.iter().all(|it| it.tag == first.tag);
        agreed.then_some(first.tag)
    }

    /// Whether some path leaves in a single register something that its facts do not tell.
    pub(super) fn is_open(&self, register: Register) -> bool {
        self.mixed & bit(register.index) != 0 || self.about(register).is_empty()
    }

    /// Forgets what a run of registers held.
    pub(super) fn clear(&mut self, run: Register) {
        if !run.is_vector() {
            self.facts.drain(self.range(run));
            run.each().for_each(|register| self.mixed &= !bit(register.index));
        }
    }

    /// Allows that a run of registers holds something unknown.
    pub(super) fn open(&mut self, run: Register) {
        self.mixed |= self.about(run).iter().fold(0, |bits, fact| bits | bit(fact.slot));
    }

    /// Adds one possibility.
    pub(super) fn add(&mut self, fact: Fact) {
        let Err(place) = self.facts.binary_search(&fact) else { return };
        if self.about(fact.register()).len() < FACTS_PER_REGISTER {
            self.facts.insert(place, fact);
        } else {
            self.mixed |= bit(fact.slot);
            self.lost_pointer |= matches!(fact.tag, Tag::Pointer(_));
        }
    }

    /// Merges another path's state, and says whether that changed this one.
    pub(super) fn join(&mut self, other: &Self) -> bool {
        let before = (self.facts.len(), self.mixed, self.lost_pointer);
        if self.facts != other.facts {
            let tagged = |state: &Self| state.facts.iter().fold(0, |bits, it| bits | bit(it.slot));
            self.mixed |= tagged(self) ^ tagged(other);
            other.facts.iter().for_each(|&fact| self.add(fact));
        }
        self.mixed |= other.mixed;
        self.lost_pointer |= other.lost_pointer;
        (before != (self.facts.len(), self.mixed, self.lost_pointer))
            | self.constants.join(&other.constants)
            | self.nonzero.unite(&other.nonzero)
            | self.written.unite(&other.written)
    }
}

/// The empty scalar registers where someone would look for a workgroup id, each with its axis.
fn disabled_ids(kernel: &Kernel, entry: &EntryState) -> Vec<(u32, usize)> {
    let descriptor = &kernel.descriptor;
    let enabled = descriptor.workgroup_ids();
    let free = entry.sgpr_count().max(descriptor.user_sgpr_count());
    if !descriptor.processor().has(Feature::WorkgroupIdsInTtmps) {
        // A count that is stated too high leaves a gap where x would otherwise be.
        let wanted = entry.user_sgprs_wanted;
        let gap = (enabled[0] && wanted < descriptor.user_sgpr_count()).then_some((wanted, 0));
        return (free..).zip((0..3).filter(|&axis| !enabled[axis])).chain(gap).collect();
    }
    let ttmp = |number| u32::from(Register::ttmp(number).index);
    let in_sgprs = (free..).zip((0..3).filter(|&axis| enabled[axis]));
    let in_ttmps = [(!enabled[0], ttmp(9), 0), (!enabled[1] && !enabled[2], ttmp(7), 1)];
    let in_ttmps = in_ttmps.into_iter().filter(|it| it.0).map(|(_, slot, axis)| (slot, axis));
    in_sgprs.chain(in_ttmps).collect()
}
