//! An access, as an observer is shown it.

use std::ops::Range;

use super::Region;
use crate::state::{AccessKind, MAX_LANES, Survey, Wave, lanes_of};
use dispatch::Pages;
use isa::Register;

/// One access by one wave, as an observer sees it just before it takes effect.
///
/// An instruction makes several when its lanes reach different buffers or spaces, when it has two
/// addresses, when it passes data on to LDS, or when a buffer's range check cuts through it. Lanes
/// that a range check drops make none.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub space: Space<'a>,
    pub kind: AccessKind,
    /// The lanes that take part, never none. A scalar instruction has lane 0 alone.
    pub lanes: u64,
    /// By lane: a virtual address, an LDS address, or an offset in the lane's own scratch. Only the
    /// entries of `lanes` mean anything.
    pub addresses: &'a [u64],
    /// For each lane.
    pub bytes: u32,
    /// The registers that give or take these bytes, a dword each in order. There are none when the
    /// bytes are converted, shuffled between lanes, or on their way to LDS.
    pub register: Option<Register>,
    /// For a store, the first of the vector rows that hold the bytes as they will lie in memory.
    pub row: u16,
}

/// Which memory an access reaches.
#[derive(Clone, Copy)]
pub enum Space<'a> {
    /// The addresses lie in this region or just outside it.
    Global(&'a Region),
    Lds,
    Scratch,
}

impl Access<'_> {
    /// How far a lane's first byte is from the start of its region, LDS or scratch.
    #[inline(always)]
    pub fn offset(&self, lane: usize) -> i64 {
        self.addresses[lane].wrapping_sub(self.base()) as i64
    }

    /// The address from which offsets count.
    #[inline(always)]
    pub fn base(&self) -> u64 {
        match self.space {
            Space::Global(region) => region.base,
            Space::Lds | Space::Scratch => 0,
        }
    }
}

/// An access whose lanes are all aligned, and inside their region or the allocated LDS.
#[derive(Clone, Copy)]
pub struct Regular<'a> {
    pub space: Space<'a>,
    pub kind: AccessKind,
    /// For each lane.
    pub bytes: u32,
    /// How far its lowest byte is from the start of the region or of LDS.
    pub first: u64,
    /// Of `offsets`.
    pub survey: Survey,
    /// For each lane, from some base.
    pub offsets: &'a [u32; MAX_LANES],
    /// As [`Access::row`].
    pub row: u16,
}

impl Regular<'_> {
    /// As [`Access::offset`].
    #[inline(always)]
    pub fn offset(&self, lane: usize) -> u64 {
        self.first + u64::from(self.offsets[lane].wrapping_sub(self.survey.lowest))
    }

    /// From its lowest byte to its highest.
    #[inline(always)]
    pub fn span(&self) -> Range<u64> {
        let Survey { lowest, highest, .. } = self.survey;
        self.first..self.first + u64::from(highest - lowest + self.bytes)
    }

    /// The bytes of each run of lanes that lie end to end, or all in one place, in order of lane.
    #[inline(always)]
    pub fn runs(&self) -> impl Iterator<Item = Range<u64>> {
        let Survey { lanes, following, step, .. } = self.survey;
        let joined = if step == self.bytes || step == 0 { following } else { 0 };
        lanes_of(lanes & !joined).map(move |lane| {
            let more = (joined >> lane >> 1).trailing_ones();
            let start = self.offset(lane);
            start..start + u64::from(more * step + self.bytes)
        })
    }

    /// Makes its bytes ready.
    #[inline(never)]
    pub(super) fn touch(&self, pages: &Pages) {
        match self.span() {
            span if span.end - span.start <= Pages::CHUNK_BYTES => pages.touch(span),
            _ => self.runs().for_each(|run| pages.touch(run)),
        }
    }

    /// Whether a whole wave's lanes lie end to end.
    #[inline(always)]
    pub fn is_dense(&self) -> bool {
        self.survey.step == self.bytes && self.survey.is_even()
    }

    /// Whether each lane's bytes lie beyond those of the lane before, so that no two overlap.
    #[inline(always)]
    pub fn is_ascending(&self) -> bool {
        if self.survey.is_even() {
            return self.survey.step >= self.bytes;
        }
        let mut end = 0;
        let is_next = |run: Range<u64>| std::mem::replace(&mut end, run.end) <= run.start;
        (self.survey.step != 0 || self.survey.following == 0) && self.runs().all(is_next)
    }
}

/// The hooks of an observer that concern memory.
pub trait AccessObserver {
    fn rouse(&mut self, wave: &Wave);
    fn access(&mut self, wave: &Wave, access: &Access);
    fn regular(&mut self, wave: &Wave, access: &Regular) -> bool;
}
