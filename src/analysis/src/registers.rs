//! A set of registers, one bit each.

use std::fmt;

use diagnostic::listed;
use isa::{File, Register};

const WORDS: usize = Register::SLOTS.div_ceil(64);

/// Any single registers of any file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegisterSet([u64; WORDS]);

impl RegisterSet {
    /// Every register there is.
    pub const ALL: Self = Self([u64::MAX; WORDS]);

    /// Adds each register of a run.
    #[inline]
    pub fn insert(&mut self, run: Register) {
        change(&mut self.0, run, |word, bits| word | bits);
    }

    /// Takes out each register of a run.
    #[inline]
    pub fn remove(&mut self, run: Register) {
        change(&mut self.0, run, |word, bits| word & !bits);
    }

    /// Whether it holds any register of a run.
    pub fn intersects(&self, run: Register) -> bool {
        match only_part(run) {
            Some((word, bits)) => self.0[word] & bits != 0,
            None => parts(run).any(|(word, bits)| self.0[word] & bits != 0),
        }
    }

    /// Whether it holds every register of a run.
    #[inline]
    pub fn contains(&self, run: Register) -> bool {
        match only_part(run) {
            Some((word, bits)) => self.0[word] & bits == bits,
            None => parts(run).all(|(word, bits)| self.0[word] & bits == bits),
        }
    }

    /// How many registers of a run it holds.
    #[inline(always)]
    pub fn count(&self, run: Register) -> u32 {
        let held = parts(run).filter(|&(word, _)| self.0[word] != 0);
        held.map(|(word, bits)| (self.0[word] & bits).count_ones()).sum()
    }

    /// Adds another set, and says whether that added anything.
    pub fn unite(&mut self, other: &Self) -> bool {
        let before = *self;
        self.0.iter_mut().zip(other.0).for_each(|(word, bits)| *word |= bits);
        *self != before
    }

    /// The registers that are in both sets.
    pub fn within(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }

    /// Its lowest register.
    pub fn first(&self) -> Option<Register> {
        let (word, bits) = self.0.iter().enumerate().find(|(_, bits)| **bits != 0)?;
        Some(Register::from_slot(word * 64 + bits.trailing_zeros() as usize))
    }

    /// Each register of a file that it holds, numbered or not.
    pub fn each_in(&self, file: File) -> Vec<Register> {
        let slots = (0..Register::SLOTS).filter(|slot| self.0[slot / 64] >> (slot % 64) & 1 == 1);
        slots.map(Register::from_slot).filter(|it| it.file == file).collect()
    }

    /// The numbered registers of a file that it holds, as the longest runs.
    pub fn runs_in(&self, file: File) -> Vec<Register> {
        self.runs(whole(file))
    }

    /// The registers that it holds within `whole`, as the longest runs.
    pub fn runs(&self, whole: Register) -> Vec<Register> {
        let mut runs: Vec<Register> = Vec::new();
        for register in whole.each().filter(|&it| self.contains(it)) {
            match runs.last_mut() {
                Some(run) if run.end() == register.index => run.count += 1,
                _ => runs.push(register),
            }
        }
        runs
    }
}

impl fmt::Display for RegisterSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = [Register::VCC, Register::M0, Register::EXEC, Register::SCC];
        let files = [File::Vgpr, File::Agpr, File::Scalar].map(whole).into_iter().chain(named);
        f.pad(&listed(files.flat_map(|file| self.runs(file))))
    }
}

/// All the numbered registers of a file.
pub const fn whole(file: File) -> Register {
    let count = match file {
        File::Scalar => Register::SGPRS,
        File::Vgpr => Register::VGPRS,
        File::Agpr => Register::AGPRS,
    };
    Register { file, index: 0, count }
}

/// Replaces each word that a run has bits in.
#[inline(always)]
fn change(words: &mut [u64; WORDS], run: Register, new: impl Fn(u64, u64) -> u64) {
    match only_part(run) {
        Some((word, bits)) => words[word] = new(words[word], bits),
        None => parts(run).for_each(|(word, bits)| words[word] = new(words[word], bits)),
    }
}

/// The one part that nearly every run has.
#[inline(always)]
fn only_part(run: Register) -> Option<(usize, u64)> {
    let slots = run.slots();
    let shift = slots.start % 64;
    (shift + slots.len() < 64 && slots.start < 64 * WORDS)
        .then(|| (slots.start / 64, ((1 << slots.len()) - 1) << shift))
}

/// The words that a run touches, each with its bits there.
fn parts(run: Register) -> impl Iterator<Item = (usize, u64)> {
    let slots = run.slots();
    (slots.start / 64..slots.end.div_ceil(64).min(WORDS)).map(move |word| {
        let from = |slot: usize| u64::MAX.unbounded_shl(slot.saturating_sub(word * 64) as u32);
        (word, from(slots.start) & !from(slots.end))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_may_cross_words() {
        let mut set = RegisterSet::default();
        set.insert(Register::vgprs(50, 80));
        set.remove(Register::vgprs(55, 2));
        assert_eq!(set.runs(whole(File::Vgpr)), [Register::vgprs(50, 5), Register::vgprs(57, 73)]);
        assert_eq!((set.count(whole(File::Vgpr)), set.count(whole(File::Agpr))), (78, 0));
        assert!(set.intersects(Register::vgprs(56, 2)) && !set.contains(Register::vgprs(56, 2)));
    }
}
