//! Which bits of registers, LDS and scratch hold nothing, and why.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::origin::{Origin, ReadLane, Source};
use crate::names::{SlotBits, Word};
use crate::sanitizer::reach::Reach;
use emulator::memory::Regular;
use emulator::state::{MAX_LANES, Wave, lanes_of, low_bits};
use isa::Register;

/// The bits of a dword that are uninitialised. With none, the origin means nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Taint {
    pub bits: u32,
    pub origin: Origin,
}

/// One wave's registers, by slot. A scalar register has its taint in lane 0, for all lanes.
pub struct Registers {
    wave: u8,
    all_lanes: u64,
    /// Those that have a taint in any lane. Clean code touches nothing else.
    tainted: SlotBits,
    /// Those of them whose `lanes` say which. The others have it in all.
    partly: SlotBits,
    /// Those whose low half has since been given a value in all lanes, and those whose high half has.
    halves: [SlotBits; 2],
    lanes: [u64; Register::SLOTS],
    /// Whether a register has its row of taints. Until then, its tainted lanes are untouched.
    is_detailed: [bool; Register::SLOTS],
    rows: Vec<Vec<Taint>>,
    /// No lane has a taint in any other bits. Worked out when asked for.
    tainted_bits: [Option<u32>; Register::SLOTS],
    /// Whether that, or `is_detailed`, has any entry.
    has_notes: bool,
    has_halves: bool,
}

/// A memory of dwords. Those past the end of the lists are untouched.
#[derive(Default)]
pub struct Shadow {
    bits: Vec<u32>,
    origins: Vec<Origin>,
    /// How many dwords from the first are known to be clean.
    clean: usize,
    /// Some accesses whose bytes are too. A loop makes the same ones again, often to a padded tile.
    clean_places: FxHashSet<Place>,
}

/// The first byte of an access, its bytes a lane, its wave, and the number of its survey.
type Place = (u32, u32, u32, u64);

/// A loop that goes round more than these gains nothing.
const MOST_PLACES: usize = 1024;

impl Taint {
    const UNTOUCHED: Self = Self {
        bits: u32::MAX,
        origin: Origin { pc: 0, source: Source::Unread, offset: 0, wave: 0, lane: None },
    };

    /// As an instruction reads it, which becomes its origin if it is the first to.
    #[inline(always)]
    pub fn read_as(self, origin: Origin) -> Self {
        if self.origin.source == Source::Unread { Self { origin, ..self } } else { self }
    }

    pub fn map(self, f: impl FnOnce(u32) -> u32) -> Self {
        Self { bits: f(self.bits), ..self }
    }

    /// Both taints, under the origin of the first that has any bits.
    #[inline(always)]
    pub fn or(self, other: Self) -> Self {
        Self { bits: self.bits | other.bits, ..if self.bits != 0 { self } else { other } }
    }
}

impl Registers {
    pub fn new(wave: usize, lanes: u32) -> Self {
        Self {
            wave: wave as u8,
            all_lanes: low_bits(lanes),
            tainted: [u64::MAX; _],
            partly: [0; _],
            halves: [[0; _]; 2],
            lanes: [0; _],
            is_detailed: [false; _],
            rows: Vec::new(),
            tainted_bits: [None; _],
            has_notes: false,
            has_halves: false,
        }
    }

    /// Makes these untouched, and all others clean.
    pub fn reset(&mut self, untouched: &SlotBits) {
        self.tainted = *untouched;
        self.partly = [0; _];
        if std::mem::take(&mut self.has_halves) {
            self.halves = [[0; _]; 2];
        }
        if std::mem::take(&mut self.has_notes) {
            self.is_detailed.fill(false);
            self.tainted_bits.fill(None);
        }
    }

    #[inline(always)]
    pub fn tainted(&self) -> &SlotBits {
        &self.tainted
    }

    /// The lanes of a register that have any taint.
    #[inline(always)]
    pub fn lanes(&self, slot: usize) -> u64 {
        match [&self.tainted, &self.partly].map(|it| it[slot / 64] >> (slot % 64) & 1 != 0) {
            [false, _] => 0,
            [true, false] => self.all_lanes,
            [true, true] => self.lanes[slot],
        }
    }

    #[inline(always)]
    fn set_lanes(&mut self, slot: usize, lanes: u64) {
        let bit = 1 << (slot % 64);
        self.lanes[slot] = lanes;
        self.partly[slot / 64] |= bit;
        self.tainted[slot / 64] = self.tainted[slot / 64] & !bit | if lanes == 0 { 0 } else { bit };
    }

    /// Gives some lanes of a vector register a value, or the whole of a scalar one.
    #[inline(always)]
    pub fn define(&mut self, slot: usize, lanes: u64) {
        match slot < Register::SCALARS || self.all_lanes & !lanes == 0 {
            true => self.tainted[slot / 64] &= !(1 << (slot % 64)),
            false => self.set_lanes(slot, self.lanes(slot) & !lanes),
        }
    }

    /// The same for the outputs of some instructions.
    #[inline(always)]
    pub fn define_outputs(&mut self, word: &Word, exec: u64) {
        let whole = if exec == self.all_lanes { word.outputs } else { word.whole_outputs };
        self.tainted[word.index] &= !whole;
        let [low, high] = word.half_outputs;
        if self.tainted[word.index] & (low | high) != 0 && exec == self.all_lanes {
            self.has_halves = true;
            self.halves[0][word.index] |= low;
            self.halves[1][word.index] |= high;
            self.tainted[word.index] &= !(self.halves[0][word.index] & self.halves[1][word.index]);
        }
        for slot in word.slots(self.tainted[word.index] & word.outputs) {
            self.define(slot, exec);
        }
    }

    /// Those of which some instructions read a half that has not been given a value by itself.
    #[inline(always)]
    pub fn lacking_halves(&self, word: &Word) -> u64 {
        let [low, high] = word.half_inputs;
        low & !self.halves[0][word.index] | high & !self.halves[1][word.index]
    }

    /// The bits of a register's other halves.
    #[inline(always)]
    fn open_bits(&self, slot: usize) -> u32 {
        let [low, high] =
            self.halves.each_ref().map(|it| (it[slot / 64] >> (slot % 64) & 1) as u32);
        !(low * 0xffff + high * 0xffff_0000)
    }

    #[inline(always)]
    pub fn get(&self, slot: usize, lane: usize) -> Taint {
        let taint = match (self.lanes(slot) >> lane & 1 != 0, self.is_detailed[slot]) {
            (false, _) => return Taint::default(),
            (true, false) => Taint::UNTOUCHED,
            (true, true) => self.rows[slot][if slot < Register::SCALARS { 0 } else { lane }],
        };
        taint.map(|bits| bits & self.open_bits(slot))
    }

    /// The taint that the instruction with index `pc` reads.
    #[inline(always)]
    pub fn read(&self, slot: usize, lane: usize, pc: usize) -> Taint {
        self.get(slot, lane).read_as(self.origin(slot, pc))
    }

    /// The taint that `wave` reads by picking one lane, whatever EXEC holds.
    pub fn read_lane(&self, slot: usize, lane: usize, wave: &Wave) -> Taint {
        let picked = ReadLane { index: lane as u8, is_active: wave.exec() >> lane & 1 != 0 };
        self.get(slot, lane).read_as(Origin { lane: Some(picked), ..self.origin(slot, wave.pc) })
    }

    #[inline(always)]
    fn origin(&self, slot: usize, pc: usize) -> Origin {
        let source = Source::Register(slot as u16);
        Origin { pc: pc as u32, source, offset: 0, wave: self.wave, lane: None }
    }

    /// Whether these bits are clean in every lane of a wave.
    pub fn is_clean(&mut self, slot: usize, bits: u32, wave: &Wave) -> bool {
        if self.lanes(slot) == 0 {
            return true;
        }
        let gather = || self.bits(slot)[..wave.lanes()].iter().fold(0, |all, bits| all | bits);
        let tainted = self.tainted_bits[slot].unwrap_or_else(gather);
        self.tainted_bits[slot] = Some(tainted);
        self.has_notes = true;
        tainted & bits == 0
    }

    /// Each lane's tainted bits.
    pub fn bits(&self, slot: usize) -> [u32; MAX_LANES] {
        let mut bits = [0; MAX_LANES];
        let lanes = if slot < Register::SCALARS { 1 } else { self.lanes(slot) };
        lanes_of(lanes).for_each(|lane| bits[lane] = self.get(slot, lane).bits);
        bits
    }

    #[inline(always)]
    pub fn set(&mut self, slot: usize, lane: usize, taint: Taint) {
        if taint.bits == 0 {
            return self.define(slot, 1 << lane);
        }
        if !self.is_detailed[slot] {
            self.detail(slot);
        }
        let open = self.open_bits(slot);
        if open != u32::MAX {
            self.rows[slot].iter_mut().for_each(|it| it.bits &= open);
            self.halves.iter_mut().for_each(|it| it[slot / 64] &= !(1 << (slot % 64)));
        }
        let (lane, lanes) =
            if slot < Register::SCALARS { (0, self.all_lanes) } else { (lane, 1 << lane) };
        self.rows[slot][lane] = taint;
        self.tainted_bits[slot] = None;
        self.set_lanes(slot, self.lanes(slot) | lanes);
    }

    fn detail(&mut self, slot: usize) {
        self.is_detailed[slot] = true;
        self.has_notes = true;
        self.rows.resize(Register::SLOTS, Vec::new());
        self.rows[slot].clear();
        self.rows[slot]
            .resize(if slot < Register::SCALARS { 1 } else { MAX_LANES }, Taint::UNTOUCHED);
    }
}

impl Shadow {
    pub fn reset(&mut self) {
        self.bits.clear();
        self.origins.clear();
        self.clean = 0;
        self.clean_places.clear();
    }

    /// Whether every dword that an LDS access touches is clean, as it nearly always is.
    #[inline(always)]
    pub fn is_clean(&mut self, reach: &Reach) -> bool {
        if self.is_clean_below(reach.span.end.div_ceil(4) as usize) {
            return true;
        }
        let is_clean = |lane: usize| {
            let first = reach.offsets[lane] as usize;
            (first / 4..(first + reach.bytes as usize).div_ceil(4)).all(|it| self.bits(it) == 0)
        };
        lanes_of(reach.lanes).all(is_clean)
    }

    /// The same for a regular access.
    #[inline(always)]
    pub fn is_all_clean(&mut self, wave: &Wave, access: &Regular) -> bool {
        let dwords = |bytes: Range<u64>| bytes.start as usize / 4..bytes.end.div_ceil(4) as usize;
        let end = dwords(access.span()).end;
        if self.is_clean_below(end) {
            return true;
        }
        let Regular { first, bytes, survey, .. } = *access;
        let place = (!survey.is_even()).then_some((first as u32, bytes, wave.index, survey.number));
        if place.is_some_and(|it| self.clean_places.contains(&it)) {
            return true;
        }
        let Some(bits) = self.bits.get(..end) else { return false };
        let mut tainted = 0;
        if access.bytes <= 4 && access.survey.step > access.bytes {
            // A column of a tile, in which each lane is a run of its own.
            for lane in lanes_of(access.survey.lanes) {
                tainted |= bits[access.offset(lane) as usize / 4];
            }
        } else {
            for run in access.runs() {
                tainted |= bits[dwords(run)].iter().fold(0, |all, bits| all | bits);
            }
        }
        self.clean_places
            .extend(place.filter(|_| tainted == 0 && self.clean_places.len() < MOST_PLACES));
        tainted == 0
    }

    /// Gives the bytes of a store their values.
    #[inline(always)]
    pub fn define(&mut self, access: &Regular) {
        let end = access.span().end.div_ceil(4) as usize;
        if end <= self.clean {
            return;
        } else if end > self.bits.len() {
            self.bits.resize(end.next_multiple_of(256), u32::MAX);
        }
        let bits = bytemuck::cast_slice_mut::<u32, u8>(&mut self.bits);
        for run in access.runs() {
            match &mut bits[run.start as usize..run.end as usize] {
                // With its length known, a short one needs no call.
                byte @ [_] => byte.fill(0),
                short @ [_, _] => short.fill(0),
                dword @ [_, _, _, _] => dword.fill(0),
                bytes => bytes.fill(0),
            }
        }
    }

    #[inline(always)]
    fn is_clean_below(&mut self, end: usize) -> bool {
        while self.clean < end && self.bits.get(self.clean) == Some(&0) {
            self.clean += 1;
        }
        self.clean >= end
    }

    #[inline(always)]
    pub fn bits(&self, index: usize) -> u32 {
        self.bits.get(index).copied().unwrap_or(u32::MAX)
    }

    pub fn get(&self, index: usize) -> Taint {
        Taint {
            bits: self.bits(index),
            origin: self.origins.get(index).copied().unwrap_or_default(),
        }
    }

    /// Replaces the bits that `mask` covers.
    #[inline(always)]
    pub fn put(&mut self, index: usize, mask: u32, taint: Taint) {
        if index >= self.bits.len() {
            self.bits.resize((index + 1).next_multiple_of(256), u32::MAX);
        }
        self.bits[index] = self.bits[index] & !mask | taint.bits & mask;
        if taint.bits & mask != 0 {
            self.origins.resize(self.bits.len(), Origin::default());
            self.origins[index] = taint.origin;
            self.clean = self.clean.min(index);
            self.clean_places.clear();
        }
    }
}
