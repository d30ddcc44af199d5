//! Straight code, compiled for one [`Setting`].

use std::sync::OnceLock;

use smallvec::SmallVec;

use super::operation::{Compute, Transfer};
use crate::memory::Bus;
use crate::state::{Cause, Mode, RowSet, Stop, Unsupported, Wave};
use formula::Routine;

/// Instructions that follow one another: arithmetic, and perhaps accesses to memory.
#[repr(C)]
pub struct Block {
    /// How many instructions it has.
    pub length: usize,
    pub(super) parts: SmallVec<[Part; 1]>,
    /// Why the next cannot run, if it was to have more.
    pub failure: Option<Unsupported>,
}

pub(super) enum Part {
    /// Its first area is the vector registers, of which it writes these rows, and its second the
    /// scalar ones.
    Routine(Routine, RowSet),
    Whole(Compute),
    /// With how many instructions come before it.
    Transfer(usize, Transfer),
}

/// What a block takes for granted of the wave that enters it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Setting {
    /// Only its [`Mode::ARITHMETIC`] bits.
    pub mode: Mode,
    pub is_all_active: bool,
}

/// The blocks that start at one instruction: for some lanes, and for all.
#[derive(Default)]
pub struct Blocks([List; 2]);

/// It seldom has more than one.
#[derive(Default)]
struct List(OnceLock<Box<Entry>>);

/// A mode and a length, in one word.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key(u64);

/// In this order, what a wave needs first is in one cache line.
#[repr(C)]
struct Entry {
    key: Key,
    block: Block,
    others: List,
}

impl Block {
    /// Runs one that makes no access.
    #[inline(always)]
    pub fn run(&self, wave: &mut Wave) {
        self.parts.iter().for_each(|part| part.compute(wave));
    }

    /// Runs it and moves the wave on. It stops early after an access that has roused the observer.
    #[inline(always)]
    pub(crate) fn run_on(&self, wave: &mut Wave, bus: &mut Bus) -> Result<(), Stop> {
        let first = (wave.pc, wave.steps);
        let go_to = |wave: &mut Wave, number: usize| {
            (wave.pc, wave.steps) = (first.0 + number, first.1 + number as u64);
        };
        for part in &self.parts {
            let &Part::Transfer(number, ref transfer) = part else {
                part.compute(wave);
                continue;
            };
            go_to(wave, number);
            transfer(wave, bus)?;
            if bus.is_shown {
                go_to(wave, number + 1);
                return Ok(());
            }
        }
        go_to(wave, self.length);
        self.failure.map_or(Ok(()), |why| Err(Cause::Unsupported(why).in_lanes(0)))
    }
}

impl Part {
    #[inline(always)]
    fn compute(&self, wave: &mut Wave) {
        match self {
            Self::Routine(routine, written) => {
                let (rows, sgprs) = wave.files_mut(written);
                routine.run(rows, sgprs);
            }
            Self::Whole(compute) => compute(wave),
            Self::Transfer(..) => unreachable!("a transfer needs a bus"),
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
        Self((length as u64) << 32 | u64::from(setting.mode.0))
    }
}

impl Blocks {
    /// The first block to be compiled, if it has `length` instructions in this setting.
    #[inline(always)]
    pub fn usual(&self, setting: Setting, length: usize) -> Option<&Block> {
        let first = self.0[usize::from(setting.is_all_active)].0.get();
        first.filter(|it| it.key == Key::new(setting, length)).map(|it| &it.block)
    }

    /// The block that is to have `length` instructions in a setting. `compile` makes it the first time.
    pub fn get(&self, setting: Setting, length: usize, compile: impl Fn() -> Block) -> &Block {
        let key = Key::new(setting, length);
        let mut blocks = &self.0[usize::from(setting.is_all_active)];
        loop {
            let new = || Box::new(Entry { key, block: compile(), others: List::default() });
            match &**blocks.0.get_or_init(new) {
                entry if entry.key == key => return &entry.block,
                entry => blocks = &entry.others,
            }
        }
    }
}
