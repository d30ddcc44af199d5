//! Straight arithmetic, compiled for one [`Setting`].

use std::sync::OnceLock;

use smallvec::SmallVec;

use super::operation::Compute;
use crate::state::{Mode, RowSet, Unsupported, Wave};
use formula::Routine;

/// Instructions that follow one another and touch nothing but their wave's registers.
pub struct Block {
    pub(super) parts: SmallVec<[Part; 1]>,
    /// The vector registers that its routines write.
    pub(super) rows: RowSet,
    /// How many instructions it has.
    pub length: usize,
    /// Why the next cannot run, if it was to have more.
    pub failure: Option<Unsupported>,
}

pub(super) enum Part {
    /// Its first area is the vector registers, and its second the scalar ones.
    Routine(Routine),
    Whole(Compute),
}

/// What a block takes for granted of the wave that enters it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Setting {
    /// Only its [`Mode::ARITHMETIC`] bits.
    pub mode: Mode,
    pub is_all_active: bool,
}

/// The blocks that start at one instruction. There is seldom more than one.
#[derive(Default)]
pub struct Blocks(OnceLock<Box<Entry>>);

/// A setting and a length, in one word.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key(u64);

struct Entry {
    key: Key,
    block: Block,
    others: Blocks,
}

impl Block {
    #[inline(always)]
    pub fn run(&self, wave: &mut Wave) {
        for part in &self.parts {
            match part {
                Part::Routine(routine) => {
                    let (rows, sgprs) = wave.files_mut(&self.rows);
                    routine.run(rows, sgprs);
                }
                Part::Whole(compute) => compute(wave),
            }
        }
    }
}

impl Setting {
    #[inline(always)]
    pub fn of(wave: &Wave) -> Self {
        Self {
            mode: Mode(wave.mode.0 & Mode::ARITHMETIC),
            is_all_active: wave.exec() == wave.all_lanes,
        }
    }

    /// One that suits any EXEC.
    pub fn under(mode: Mode) -> Self {
        Self { mode: Mode(mode.0 & Mode::ARITHMETIC), is_all_active: false }
    }
}

impl Key {
    #[inline(always)]
    fn new(setting: Setting, length: usize) -> Self {
        let high = 2 * length as u64 + u64::from(setting.is_all_active);
        Self(high << 32 | u64::from(setting.mode.0))
    }
}

impl Blocks {
    /// The first block to be compiled, if it has `length` instructions in this setting.
    #[inline(always)]
    pub fn usual(&self, setting: Setting, length: usize) -> Option<&Block> {
        self.0.get().filter(|it| it.key == Key::new(setting, length)).map(|it| &it.block)
    }

    /// The block that is to have `length` instructions in a setting. `compile` makes it the first time.
    pub fn get(&self, setting: Setting, length: usize, compile: impl Fn() -> Block) -> &Block {
        let key = Key::new(setting, length);
        let mut blocks = self;
        loop {
            let new = || Box::new(Entry { key, block: compile(), others: Self::default() });
            match &**blocks.0.get_or_init(new) {
                entry if entry.key == key => return &entry.block,
                entry => blocks = &entry.others,
            }
        }
    }
}
