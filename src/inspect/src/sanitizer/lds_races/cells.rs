//! Who last wrote and read each part of LDS.
//!
//! A cell is a dword until the kernel makes a narrower or unaligned access, and then splits, so that
//! neighbouring bytes never race and most kernels pay for a quarter of the cells.

use crate::occurrences::hull;
use crate::sanitizer::reach::Reach;
use emulator::memory::AccessKind;
use emulator::state::{Lanes, lanes_of, low_bits};

/// One for each counter that LDS accesses complete on.
pub const TRACKS_OF_WAVE: usize = 4;
const TRACKS: usize = 1 << TRACK_BITS;
const TRACK_BITS: u32 = 7;
const PC_BITS: u32 = 22;

/// One access: from the top, its wave's step plus one, its instruction and its track. Zero is none.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp(u64);

/// For each track, the greatest stamp that is sure to be in the past.
#[derive(Clone)]
pub struct Clock([u64; TRACKS]);

/// An earlier access that the clock does not cover, and where a new one meets it.
pub struct Race {
    pub stamp: Stamp,
    pub kind: AccessKind,
    pub lanes: u64,
    pub bytes: [i64; 2],
    /// Whether it is only between stores, which matters only once their bytes are read.
    pub is_unread: bool,
}

#[derive(Default)]
pub struct Cells {
    /// A cell has `1 << shift` bytes.
    shift: u32,
    bytes: usize,
    /// These three are empty until they are needed.
    writes: Vec<Write>,
    reads: Vec<Pair>,
    atomics: Vec<Pair>,
    /// The stores that had raced with another, and whose bytes have since been read.
    pub exposed: Vec<usize>,
}

#[derive(Clone, Copy, Default)]
struct Write {
    stamp: Stamp,
    value: u32,
    /// The waves that have stored this value here. When every wave fills in the same table, or
    /// raises the same flag, it does not matter which comes last.
    twins: u32,
    /// Whether it raced with the store before it, so that either may have left its value.
    is_contested: bool,
}

/// What an access meets in one cell: an earlier one, its kind, and [`Race::is_unread`].
type Meeting = Option<(Stamp, AccessKind, bool)>;

/// The latest access, and the latest by any other wave: one of them is not the next wave's own.
#[derive(Clone, Copy, Default)]
struct Pair([Stamp; 2]);

impl Stamp {
    pub fn new(track: usize, pc: usize, step: u64) -> Self {
        Self(((step + 1) << PC_BITS | pc as u64 & low_bits(PC_BITS)) << TRACK_BITS | track as u64)
    }

    #[inline(always)]
    pub fn track(self) -> usize {
        self.0 as usize % TRACKS
    }

    pub fn pc(self) -> usize {
        (self.0 >> TRACK_BITS & low_bits(PC_BITS)) as usize
    }

    pub fn step(self) -> u64 {
        (self.0 >> (PC_BITS + TRACK_BITS)).saturating_sub(1)
    }
}

impl Default for Clock {
    fn default() -> Self {
        Self([0; TRACKS])
    }
}

impl Clock {
    /// One for which everything is in the past.
    pub const END: Self = Self([u64::MAX; TRACKS]);

    /// Puts everything that a track issued before `step` in the past.
    pub fn advance(&mut self, track: usize, step: u64) {
        self.0[track] = self.0[track].max(Stamp::new(0, 0, step).0.wrapping_sub(1));
    }

    pub fn forget(&mut self, track: usize) {
        self.0[track] = 0;
    }

    pub fn copy(&mut self, other: &Self, tracks: usize) {
        self.0[..tracks].copy_from_slice(&other.0[..tracks]);
    }

    pub fn join(&mut self, other: &Self, tracks: usize) {
        self.0[..tracks].iter_mut().zip(&other.0).for_each(|(own, &other)| *own = other.max(*own));
    }

    /// Whether an access may be yet to happen.
    #[inline(always)]
    pub fn misses(&self, stamp: Stamp) -> bool {
        stamp.0 > self.0[stamp.track()]
    }
}

impl Pair {
    #[inline(always)]
    fn add(&mut self, stamp: Stamp) {
        let [latest, other] = self.0;
        self.0 = [stamp, if latest.track() == stamp.track() { other } else { latest }];
    }

    #[inline(always)]
    fn missed_by(&self, clock: &Clock) -> Option<Stamp> {
        self.0.into_iter().find(|&stamp| clock.misses(stamp))
    }
}

impl Cells {
    pub fn reset(&mut self, lds_bytes: u32) {
        self.bytes = lds_bytes.next_multiple_of(4) as usize;
        self.shift = 2;
        self.writes.clear();
        self.reads.clear();
        self.atomics.clear();
    }

    /// Stamps the cells of an access, and gives the first earlier one that it races with.
    pub fn stamp(
        &mut self,
        kind: AccessKind,
        reach: &Reach,
        data: &[Lanes],
        stamp: Stamp,
        clock: &Clock,
    ) -> Option<Race> {
        self.fit(reach);
        let mask = low_bits(8 << self.shift) as u32;
        match kind {
            AccessKind::Load => {
                self.reads.resize(self.writes.len(), Pair::default());
                self.each(reach, |cells, cell, _, _| cells.read(cell, stamp, clock))
            }
            AccessKind::Store => self.each(reach, |cells, cell, lane, byte| {
                cells.write(cell, stamp, clock, data[byte / 4].0[lane] >> (byte % 4 * 8) & mask)
            }),
            AccessKind::Atomic => {
                self.atomics.resize(self.writes.len(), Pair::default());
                self.each(reach, |cells, cell, _, _| cells.update(cell, stamp, clock))
            }
        }
    }

    /// Gives `visit` each cell, with its lane and its first byte's place in that lane's access.
    #[inline(always)]
    fn each(
        &mut self,
        reach: &Reach,
        visit: impl Fn(&mut Self, usize, usize, usize) -> Meeting,
    ) -> Option<Race> {
        let shift = self.shift;
        let mut race = None::<Race>;
        for byte in (0..reach.bytes as usize).step_by(1 << shift) {
            for lane in lanes_of(reach.lanes) {
                let first = reach.offsets[lane] as usize + byte;
                if let Some(earlier) = visit(self, first >> shift, lane, byte) {
                    widen(&mut race, earlier, [first, first + (1 << shift) - 1], lane);
                }
            }
        }
        race
    }

    #[inline(always)]
    fn read(&mut self, cell: usize, stamp: Stamp, clock: &Clock) -> Meeting {
        self.reads[cell].add(stamp);
        self.expose(cell);
        self.unordered_write(cell, stamp, clock).or_else(|| self.unordered_atomic(cell, clock))
    }

    #[inline(always)]
    fn update(&mut self, cell: usize, stamp: Stamp, clock: &Clock) -> Meeting {
        self.atomics[cell].add(stamp);
        self.expose(cell);
        self.writes[cell].twins = 0;
        self.unordered_write(cell, stamp, clock).or_else(|| self.unordered_read(cell, clock))
    }

    #[inline(always)]
    fn write(&mut self, cell: usize, stamp: Stamp, clock: &Clock, value: u32) -> Meeting {
        let old = self.writes[cell];
        let own = 1 << (stamp.track() / TRACKS_OF_WAVE);
        let is_unordered = clock.misses(old.stamp);
        // Storing the value that is already there changes nothing, in either order.
        if is_unordered && old.twins != 0 && old.value == value {
            self.writes[cell].twins |= own;
            return None;
        }
        let use_of_it =
            self.unordered_read(cell, clock).or_else(|| self.unordered_atomic(cell, clock));
        let is_contested = is_unordered && use_of_it.is_none();
        // A wave that runs the same store again has not outlasted the other wave's.
        let stays_contested = old.is_contested && old.stamp.pc() == stamp.pc();
        self.writes[cell] =
            Write { stamp, value, twins: own, is_contested: is_contested || stays_contested };
        is_unordered.then_some((old.stamp, AccessKind::Store, is_contested)).or(use_of_it)
    }

    #[inline(always)]
    fn expose(&mut self, cell: usize) {
        let write = &mut self.writes[cell];
        if std::mem::take(&mut write.is_contested) {
            self.exposed.push(write.stamp.pc());
        }
    }

    #[inline(always)]
    fn unordered_write(&self, cell: usize, by: Stamp, clock: &Clock) -> Meeting {
        let Write { stamp, twins, .. } = self.writes[cell];
        let is_twin = || {
            twins >> (by.track() / TRACKS_OF_WAVE) & 1 != 0
                && stamp.track() / TRACKS_OF_WAVE != by.track() / TRACKS_OF_WAVE
        };
        (clock.misses(stamp) && !is_twin()).then_some((stamp, AccessKind::Store, false))
    }

    #[inline(always)]
    fn unordered_read(&self, cell: usize, clock: &Clock) -> Meeting {
        Some((self.reads.get(cell)?.missed_by(clock)?, AccessKind::Load, false))
    }

    #[inline(always)]
    fn unordered_atomic(&self, cell: usize, clock: &Clock) -> Meeting {
        Some((self.atomics.get(cell)?.missed_by(clock)?, AccessKind::Atomic, false))
    }

    /// Splits the cells until the access covers whole ones.
    #[inline(always)]
    fn fit(&mut self, reach: &Reach) {
        self.writes.resize(self.bytes >> self.shift, Write::default());
        while self.shift > reach.alignment.trailing_zeros() {
            self.halve();
        }
    }

    #[cold]
    fn halve(&mut self) {
        self.shift -= 1;
        let bits = 8 << self.shift;
        let halves = |write: &Write| {
            [write.value & low_bits(bits) as u32, write.value >> bits]
                .map(|value| Write { value, ..*write })
        };
        self.writes = self.writes.iter().flat_map(halves).collect();
        for pairs in [&mut self.reads, &mut self.atomics] {
            *pairs = pairs.iter().flat_map(|&pair| [pair; 2]).collect();
        }
    }
}

/// Adds a lane's bytes to the race, if they meet the same earlier access.
#[cold]
fn widen(
    race: &mut Option<Race>,
    (stamp, kind, is_unread): (Stamp, AccessKind, bool),
    bytes: [usize; 2],
    lane: usize,
) {
    let bytes = bytes.map(|it| it as i64);
    race.take_if(|it| it.is_unread && !is_unread);
    let race = race.get_or_insert(Race { stamp, kind, lanes: 0, bytes, is_unread });
    if race.stamp == stamp {
        race.lanes |= 1 << lane;
        race.bytes = hull(race.bytes, bytes);
    }
}
