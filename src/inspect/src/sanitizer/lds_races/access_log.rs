//! Spares most accesses the work of stamping their cells.
//!
//! An access that is clear of every recent one that it could race with is only listed. Usually a
//! barrier then puts it in every wave's past, and it is dropped. It is stamped after all if one that
//! is not clear comes near it first.

use std::ops::Range;

use smallvec::SmallVec;

use super::cells::{Cells, Clock, Race, Stamp};
use super::owners::Owners;
use crate::sanitizer::reach::Reach;
use emulator::memory::{AccessKind, Regular};
use emulator::state::{Lanes, Survey, Wave};

/// With this many listed accesses, they are stamped.
const MOST_LISTED: usize = 1024;

#[derive(Default)]
pub struct AccessLog {
    cells: Cells,
    /// The stamped reads, and the other stamped accesses, that some wave does not have in its past.
    reads: Recent,
    writes: Recent,
    listed: Vec<Listed>,
    /// The offsets of the listed accesses, and the data of the stores.
    rows: Vec<Lanes>,
    /// Some of those offsets, which a run of accesses is likely to use again.
    shared: [Option<Shared>; 4],
    /// What the listed loads, stores and atomics span.
    spans: [Spanned; 3],
    /// Who has made the listed stores, and the loads among the first `marked` of the list.
    writers: Owners,
    readers: Owners,
    marked: usize,
    /// The bytes of stores that have raced unread. An access to them is never only listed.
    contested: Range<u32>,
}

/// The bytes that some accesses span, and their track if they have only one.
#[derive(Default)]
struct Spanned {
    span: Range<u32>,
    track: Option<usize>,
}

/// For each track, its latest access and the bytes that all of its accesses span.
#[derive(Default)]
struct Recent {
    tracks: SmallVec<[(Stamp, Range<u32>); 4]>,
    span: Range<u32>,
}

#[derive(Clone, Copy)]
struct Listed {
    stamp: Stamp,
    kind: AccessKind,
    bytes: u32,
    first: u32,
    survey: Survey,
    /// The places in [`AccessLog::rows`] of its offsets, unless they are even, and of its data.
    offsets: Option<u32>,
    data: u32,
}

/// The wave and the number of a survey, and the place of its offsets.
type Shared = ((u32, u64), u32);

impl AccessLog {
    pub fn reset(&mut self, lds_bytes: u32) {
        self.cells.reset(lds_bytes);
        self.reads = Recent::default();
        self.writes = Recent::default();
        self.contested = 0..0;
        self.writers.reset(lds_bytes as usize);
        self.readers.reset(lds_bytes as usize);
        self.forget_listed();
    }

    /// Lists an access if it cannot race with anything so far, and says whether it did.
    #[inline(always)]
    pub fn defer(&mut self, access: &Regular, wave: &Wave, stamp: Stamp) -> bool {
        let span = span_of(access);
        let meets = |other: &Range<u32>| meet(other, &span);
        // The accesses of one track are in order.
        let crosses = |it: &Spanned| meets(&it.span) && it.track != Some(stamp.track());
        let [read, stored, updated] = &self.spans;
        let (is_read, is_stored) = (crosses(read), crosses(stored));
        let meets_other_kind = match access.kind {
            AccessKind::Load => crosses(updated),
            AccessKind::Store => crosses(updated) | meets(&self.reads.span),
            AccessKind::Atomic => meets(&self.reads.span),
        };
        if meets_other_kind | meets(&self.writes.span) | meets(&self.contested)
            || self.listed.len() > MOST_LISTED
            || is_read && access.kind != AccessKind::Load && !self.readers().are_own(access, stamp)
        {
            return false;
        }
        // If it turns out to meet a store, this makes the list be stamped and its marks go.
        self.spans[slot(access.kind)].add(stamp, &span);
        let is_clear = match access.kind {
            AccessKind::Store => self.writers.add(access, stamp),
            _ => !is_stored || self.writers.are_own(access, stamp),
        };
        if !is_clear {
            return false;
        }
        let Regular { kind, bytes, survey, .. } = *access;
        let key = (wave.index, survey.number);
        let offsets = match &mut self.shared[survey.number as usize % 4] {
            _ if survey.is_even() => None,
            Some((known, place)) if *known == key => Some(*place),
            shared => {
                let place = self.rows.len() as u32;
                self.rows.push(Lanes(*access.offsets));
                Some(shared.insert((key, place)).1)
            }
        };
        let data = self.rows.len() as u32;
        self.listed.push(Listed { stamp, kind, bytes, first: span.start, survey, offsets, data });
        if kind == AccessKind::Store {
            self.rows
                .extend_from_slice(&wave.rows()[access.row.into()..][..bytes.div_ceil(4) as usize]);
        }
        true
    }

    /// Most kernels never store among their recent loads, so these are marked only when one does.
    fn readers(&mut self) -> &mut Owners {
        let unmarked = &self.listed[std::mem::replace(&mut self.marked, self.listed.len())..];
        for listed in unmarked.iter().filter(|it| it.kind == AccessKind::Load) {
            self.readers.add(&listed.access(&listed.offsets(&self.rows)), listed.stamp);
        }
        &mut self.readers
    }

    /// Enters an access, and gives the first earlier one that it races with. A store's bytes are in
    /// the first rows of `data`.
    pub fn enter(
        &mut self,
        kind: AccessKind,
        reach: &Reach,
        data: &[Lanes],
        stamp: Stamp,
        clock: &Clock,
    ) -> Option<Race> {
        // It must find those near it stamped, and they must be stamped in order.
        if self.spans.iter().any(|it| meet(&it.span, &reach.span))
            || self.listed.len() > MOST_LISTED
        {
            for index in 0..self.listed.len() {
                let listed @ Listed { stamp, kind, data, .. } = self.listed[index];
                let reach = Reach::of(&listed.access(&listed.offsets(&self.rows)));
                self.cells.stamp(kind, &reach, &self.rows[data as usize..], stamp, &Clock::END);
                self.recent(kind).add(stamp, &reach.span);
            }
            self.forget_listed();
        }
        self.recent(kind).add(stamp, &reach.span);
        let race = self.cells.stamp(kind, reach, data, stamp, clock);
        if race.is_some() && kind == AccessKind::Store {
            self.contested = hull(&self.contested, &reach.span);
        }
        race
    }

    /// The stores that had raced with another, and whose bytes have been read since the last call.
    pub fn take_exposed(&mut self) -> Vec<usize> {
        std::mem::take(&mut self.cells.exposed)
    }

    /// Forgets the accesses that `clock` covers, which every wave must have in its past.
    pub fn settle(&mut self, clock: &Clock) {
        self.reads.settle(clock);
        self.writes.settle(clock);
        self.forget_places();
        self.listed.retain(|it| clock.misses(it.stamp));
        let all_rows = self.rows.len();
        for listed in &mut self.listed {
            // Its rows are copied past the others, which then go.
            let count = if listed.kind == AccessKind::Store { listed.bytes.div_ceil(4) } else { 0 };
            let place = (self.rows.len() - all_rows) as u32;
            let offsets = listed.offsets(&self.rows);
            self.rows.push(offsets);
            self.rows.extend_from_within(listed.data as usize..(listed.data + count) as usize);
            let access = listed.access(&offsets);
            self.spans[slot(access.kind)].add(listed.stamp, &span_of(&access));
            if access.kind == AccessKind::Store {
                self.writers.add(&access, listed.stamp);
            }
            listed.offsets = Some(place);
            listed.data = place + 1;
        }
        self.rows.drain(..all_rows);
    }

    fn recent(&mut self, kind: AccessKind) -> &mut Recent {
        if kind == AccessKind::Load { &mut self.reads } else { &mut self.writes }
    }

    fn forget_listed(&mut self) {
        self.listed.clear();
        self.rows.clear();
        self.forget_places();
    }

    fn forget_places(&mut self) {
        self.shared = [None; _];
        self.spans = Default::default();
        self.writers.clear();
        self.readers.clear();
        self.marked = 0;
    }
}

impl Listed {
    fn offsets(&self, rows: &[Lanes]) -> Lanes {
        let Survey { lowest, step, .. } = self.survey;
        let even = |lane: usize| lowest.wrapping_add(step.wrapping_mul(lane as u32));
        self.offsets.map_or_else(|| Lanes(std::array::from_fn(even)), |it| rows[it as usize])
    }

    fn access<'a>(&self, Lanes(offsets): &'a Lanes) -> Regular<'a> {
        let Self { kind, bytes, first, survey, .. } = *self;
        let space = emulator::memory::Space::Lds;
        Regular { space, kind, bytes, first: first.into(), survey, offsets, row: 0 }
    }
}

impl Spanned {
    #[inline(always)]
    fn add(&mut self, stamp: Stamp, span: &Range<u32>) {
        let track = Some(stamp.track());
        self.track = track.filter(|_| self.span.is_empty() || self.track == track);
        self.span = hull(&self.span, span);
    }
}

impl Recent {
    fn add(&mut self, stamp: Stamp, span: &Range<u32>) {
        self.span = hull(&self.span, span);
        match self.tracks.iter_mut().find(|it| it.0.track() == stamp.track()) {
            Some(latest) => *latest = (stamp.max(latest.0), hull(&latest.1, span)),
            None => self.tracks.push((stamp, span.clone())),
        }
    }

    fn settle(&mut self, clock: &Clock) {
        self.tracks.retain(|it| clock.misses(it.0));
        self.span = self.tracks.iter().fold(0..0, |all, it| hull(&all, &it.1));
    }
}

/// A kind's place in [`AccessLog::spans`].
#[inline(always)]
fn slot(kind: AccessKind) -> usize {
    match kind {
        AccessKind::Load => 0,
        AccessKind::Store => 1,
        AccessKind::Atomic => 2,
    }
}

#[inline(always)]
fn span_of(access: &Regular) -> Range<u32> {
    let span = access.span();
    span.start as u32..span.end as u32
}

#[inline(always)]
fn meet(a: &Range<u32>, b: &Range<u32>) -> bool {
    (a.start < b.end) & (b.start < a.end)
}

#[inline(always)]
fn hull(all: &Range<u32>, new: &Range<u32>) -> Range<u32> {
    if all.is_empty() { new.clone() } else { all.start.min(new.start)..all.end.max(new.end) }
}
