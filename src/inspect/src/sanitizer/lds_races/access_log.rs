//! Spares most reads the work of stamping their cells.
//!
//! A read that is clear of every recent write races with nothing yet, so it is only listed. Usually
//! a barrier then puts it in every wave's past, and it is dropped. It is stamped after all if a
//! write comes near it first.

use std::ops::Range;

use super::cells::{Cells, Clock, Race, Stamp};
use crate::sanitizer::reach::Reach;
use emulator::memory::{AccessKind, RowLoad};
use emulator::state::Lanes;

/// With this many reads listed, they are stamped.
const MOST_DEFERRED: usize = 1024;

#[derive(Default)]
pub struct AccessLog {
    cells: Cells,
    /// For each track with writes or atomics that some wave does not have in its past: the latest,
    /// and the bytes that they span.
    writes: Vec<(Stamp, Range<u32>)>,
    written: Range<u32>,
    deferred: Vec<(Stamp, Read)>,
    read: Range<u32>,
    /// The bytes of stores that have raced unread. A read of them is never only listed.
    contested: Range<u32>,
}

/// Where a listed read goes.
enum Read {
    Rows(RowLoad),
    Lanes(Box<Reach>),
}

impl Read {
    #[inline(always)]
    fn span(&self) -> Range<u32> {
        match self {
            Self::Rows(load) => 4 * load.span().start..4 * load.span().end,
            Self::Lanes(reach) => reach.span.clone(),
        }
    }
}

impl AccessLog {
    pub fn reset(&mut self, lds_bytes: u32) {
        self.cells.reset(lds_bytes);
        self.writes.clear();
        self.deferred.clear();
        self.written = 0..0;
        self.read = 0..0;
        self.contested = 0..0;
    }

    /// Enters a read if it cannot race with anything so far, and says whether it did.
    #[inline(always)]
    pub fn defer_read(&mut self, reach: &Reach, stamp: Stamp) -> bool {
        self.defer(reach.span.clone(), stamp, || Read::Lanes(Box::new(reach.clone())))
    }

    /// [`Self::defer_read`] for the commonest shape.
    #[inline(always)]
    pub fn defer_rows(&mut self, load: &RowLoad, stamp: Stamp) -> bool {
        self.defer(Read::Rows(*load).span(), stamp, || Read::Rows(*load))
    }

    #[inline(always)]
    fn defer(&mut self, span: Range<u32>, stamp: Stamp, read: impl FnOnce() -> Read) -> bool {
        let is_clear = !meet(&self.written, &span)
            && !meet(&self.contested, &span)
            && self.deferred.len() < MOST_DEFERRED;
        if is_clear {
            self.deferred.push((stamp, read()));
            self.read = hull(&self.read, &span);
        }
        is_clear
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
        // A write must find the reads near it stamped, and reads must be stamped in order.
        if kind == AccessKind::Load || meet(&self.read, &reach.span) {
            for (stamp, read) in self.deferred.drain(..) {
                match read {
                    Read::Rows(load) => self.cells.stamp_read(&Reach::of_rows(&load), stamp),
                    Read::Lanes(reach) => self.cells.stamp_read(&reach, stamp),
                }
            }
            self.read = 0..0;
        }
        if kind != AccessKind::Load {
            self.written = hull(&self.written, &reach.span);
            match self.writes.iter_mut().find(|it| it.0.track() == stamp.track()) {
                Some(latest) => *latest = (stamp, hull(&latest.1, &reach.span)),
                None => self.writes.push((stamp, reach.span.clone())),
            }
        }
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
        self.writes.retain(|it| clock.misses(it.0));
        self.deferred.retain(|it| clock.misses(it.0));
        self.written = self.writes.iter().fold(0..0, |all, it| hull(&all, &it.1));
        self.read = self.deferred.iter().fold(0..0, |all, it| hull(&all, &it.1.span()));
    }
}

#[inline(always)]
fn meet(a: &Range<u32>, b: &Range<u32>) -> bool {
    a.start < b.end && b.start < a.end
}

#[inline(always)]
fn hull(all: &Range<u32>, new: &Range<u32>) -> Range<u32> {
    if all.is_empty() { new.clone() } else { all.start.min(new.start)..all.end.max(new.end) }
}
