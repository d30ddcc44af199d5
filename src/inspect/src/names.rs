//! The registers that some instructions name, as bits, so that a few words stand for all of them.

use smallvec::SmallVec;

use emulator::state::lanes_of;
use isa::Register;

/// A bit for each of [`Register::slots`].
pub type SlotBits = [u64; Register::SLOTS.div_ceil(64)];

/// Of instructions that run one after another, the vector ones under one EXEC.
#[derive(Default)]
pub struct Names(pub SmallVec<[Word; 3]>);

/// Those among the 64 slots of one word of [`SlotBits`].
#[derive(Clone, Copy, Default)]
pub struct Word {
    pub index: usize,
    /// Read before they are written.
    pub inputs: u64,
    /// The same, but they make no difference if every lane is active.
    pub masked: u64,
    /// Vector registers of which inactive lanes may be read.
    pub crossed: u64,
    /// Written in the active lanes at least, and written in all.
    pub outputs: u64,
    pub whole_outputs: u64,
}

impl Names {
    /// Adds an instruction, by its slots and by whether it reads and writes inactive lanes.
    pub fn add(&mut self, [inputs, outputs]: [&[u16]; 2], [reads_all, writes_all]: [bool; 2]) {
        let is_vector = |slot: u16| usize::from(slot) >= Register::SCALARS;
        for &slot in inputs {
            let (word, bit) = self.bit(slot);
            word.inputs |= bit & !word.outputs;
            word.crossed |=
                if reads_all && is_vector(slot) { bit & !word.whole_outputs } else { 0 };
        }
        for &slot in outputs {
            let (word, bit) = self.bit(slot);
            word.outputs |= bit;
            word.whole_outputs |= if writes_all || !is_vector(slot) { bit } else { 0 };
        }
    }

    /// Adds a [`Word::masked`] input of the next instruction.
    pub fn add_masked(&mut self, slot: u16) {
        let (word, bit) = self.bit(slot);
        word.masked |= bit & !word.outputs;
    }

    /// All that are read or written.
    pub fn all(&self) -> SlotBits {
        let mut all = [0; _];
        self.0.iter().for_each(|word| all[word.index] = word.named());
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
        self.word(slot).named() >> (slot % 64) & 1 != 0
    }

    pub fn writes(&self, slot: u16) -> bool {
        self.word(slot).outputs >> (slot % 64) & 1 != 0
    }

    fn word(&self, slot: u16) -> Word {
        self.0.iter().find(|it| it.index == usize::from(slot / 64)).copied().unwrap_or_default()
    }
}

impl Word {
    #[inline(always)]
    pub fn named(&self) -> u64 {
        self.inputs | self.masked | self.outputs
    }

    /// The slots of some of its bits.
    #[inline(always)]
    pub fn slots(&self, bits: u64) -> impl Iterator<Item = usize> + use<> {
        let first = 64 * self.index;
        lanes_of(bits).map(move |bit| first + bit)
    }
}
