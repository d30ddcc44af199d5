//! An access, as an observer is shown it.

use std::ops::Range;

use super::Region;
use crate::state::{AccessKind, MAX_LANES, Survey, Wave, lanes_of};
use dispatch::{Pages, words_of};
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
        self.joined(self.survey.step == self.bytes || self.survey.step == 0)
    }

    /// The same, but with the gaps in between where lanes are at most so many bytes apart.
    #[inline(always)]
    pub fn spans(&self, apart: u32) -> impl Iterator<Item = Range<u64>> {
        self.joined(self.survey.step <= apart)
    }

    #[inline(always)]
    fn joined(&self, joins: bool) -> impl Iterator<Item = Range<u64>> {
        let Survey { lanes, following, step, .. } = self.survey;
        let joined = if joins { following } else { 0 };
        lanes_of(lanes & !joined).map(move |lane| {
            let more = (joined >> lane >> 1).trailing_ones();
            let start = self.offset(lane);
            start..start + u64::from(more * step + self.bytes)
        })
    }

    /// Counts its bytes as stored to. Each line is marked once, as that takes a locked instruction.
    #[inline(never)]
    pub(super) fn mark(&self, region: &Region) {
        let mut open = (0, 0);
        for run in self.runs() {
            for (line, marks) in words_of(run) {
                if line != open.0 {
                    region.mark(open.0, std::mem::take(&mut open.1));
                }
                open = (line, open.1 | marks);
            }
        }
        region.mark(open.0, open.1);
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

    /// Whether no two lanes overlap.
    #[inline(always)]
    pub fn is_apart(&self) -> bool {
        let Survey { lanes, following, step, .. } = self.survey;
        if following != 0 && step < self.bytes {
            return false;
        } else if self.survey.is_even() {
            return true;
        }
        let mut offsets = [0; MAX_LANES];
        let offsets = &mut offsets[..lanes.count_ones() as usize];
        offsets.iter_mut().zip(lanes_of(lanes)).for_each(|(to, lane)| *to = self.offsets[lane]);
        offsets.sort_unstable();
        offsets.is_sorted_by(|a, b| b - a >= self.bytes)
    }
}

/// The hooks of an observer that concern memory.
pub trait AccessObserver {
    fn rouse(&mut self, wave: &Wave);
    fn access(&mut self, wave: &Wave, access: &Access);
    fn regular(&mut self, wave: &Wave, access: &Regular) -> bool;
}
