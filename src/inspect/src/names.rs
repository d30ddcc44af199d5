//! The registers that some instructions name, as bits, so that a few words stand for all of them.

use smallvec::SmallVec;

use emulator::state::lanes_of;
use isa::{Half, Register};

/// A bit for each of [`Register::slots`].
pub type SlotBits = [u64; Register::SLOTS.div_ceil(64)];

/// Of instructions that run one after another, the vector ones under one EXEC.
#[derive(Default)]
pub struct Names(pub SmallVec<[Word; 3]>);

/// Those among the 64 slots of one word of [`SlotBits`].
#[derive(Clone, Copy, Default)]
pub struct Word {
    pub index: usize,
    /// Read or written in any way.
    pub named: u64,
    /// Those whose earlier values count if some lanes are inactive: all that are read or partly kept.
    pub earlier: u64,
    /// Read before they are written.
    pub inputs: u64,
    /// The same for only the low half, and for only the high.
    pub half_inputs: [u64; 2],
    /// Vector registers of which inactive lanes may be read.
    pub crossed: u64,
    /// Written in the active lanes at least, and written in all.
    pub outputs: u64,
    pub whole_outputs: u64,
    /// Of which the low half is written before the whole is, and of which the high is.
    pub half_outputs: [u64; 2],
}

/// What one instruction does with one register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Reads,
    /// Its inactive lanes too.
    ReadsAcross,
    /// It makes no difference if every lane is active.
    ReadsMasked,
    ReadsHalf(Half),
    /// In the active lanes, and in all.
    Writes,
    WritesAll,
    WritesHalf(Half),
}

impl Names {
    /// Adds an instruction, whose reads must come first.
    pub fn add(&mut self, uses: impl IntoIterator<Item = (u16, Use)>) {
        for (slot, how) in uses {
            let (word, bit) = self.bit(slot);
            let old = bit & !word.outputs;
            let [low, high] = word.half_outputs;
            match how {
                Use::Reads | Use::ReadsAcross => {
                    word.inputs |= old & !(low | high);
                    word.half_inputs[0] |= old & high & !low;
                    word.half_inputs[1] |= old & low & !high;
                    word.crossed |= if how == Use::Reads { 0 } else { bit & !word.whole_outputs };
                }
                Use::ReadsMasked => {}
                Use::ReadsHalf(it) => {
                    word.half_inputs[it as usize] |= old & ![low, high][it as usize]
                }
                Use::Writes | Use::WritesAll => {
                    word.outputs |= bit;
                    word.whole_outputs |= if how == Use::Writes { 0 } else { bit };
                }
                Use::WritesHalf(it) => word.half_outputs[it as usize] |= old,
            }
            word.named |= bit;
            word.earlier |= if matches!(how, Use::Writes | Use::WritesAll) { 0 } else { old };
        }
    }

    /// All that are read or written.
    pub fn all(&self) -> SlotBits {
        let mut all = [0; _];
        self.0.iter().for_each(|word| all[word.index] = word.named);
        all
    }

    fn bit(&mut self, slot: u16) -> (&mut Word, u64) {
        let index = usize::from(slot / 64);
        let place = self.0.iter().position(|it| it.index == index).unwrap_or_else(|| {
            self.0.push(Word { index, ..Word::default() });
            self.0.len() - 1
        });
        (&mut self.0[place], 1 << (slot % 64))
    }

    /// Whether any of the registers that `part` picks is in a set.
    #[inline(always)]
    pub fn meet(&self, set: &SlotBits, part: impl Fn(&Word) -> u64) -> bool {
        self.0.iter().fold(0, |any, word| any | set[word.index] & part(word)) != 0
    }

    /// Whether a register is read or written.
    pub fn has(&self, slot: u16) -> bool {
        self.word(slot).named >> (slot % 64) & 1 != 0
    }

    pub fn writes(&self, slot: u16) -> bool {
        self.word(slot).outputs >> (slot % 64) & 1 != 0
    }

    fn word(&self, slot: u16) -> Word {
        self.0.iter().find(|it| it.index == usize::from(slot / 64)).copied().unwrap_or_default()
    }
}

impl Word {
    /// The slots of some of its bits.
    #[inline(always)]
    pub fn slots(&self, bits: u64) -> impl Iterator<Item = usize> + use<> {
        let first = 64 * self.index;
        lanes_of(bits).map(move |bit| first + bit)
    }
}
