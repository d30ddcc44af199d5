//! Where an uninitialised value comes from, and where it comes to matter.

use crate::effect::Area;
use crate::occurrences::{Detail, Moment};

/// An uninitialised value that has come to matter.
pub struct Use {
    pub(super) origin: Origin,
    pub(super) sink: Sink,
}

impl Use {
    /// An atomic has combined with a buffer's element that had no value.
    pub fn by_atomic(now: &Moment, area: Area, offset: i64) -> Self {
        Self { origin: Origin::at(now, Source::Memory(area), offset as u32), sink: Sink::Updated }
    }
}

impl Detail for Use {
    type Key = (u32, Option<Area>, u16);

    fn key(&self) -> Self::Key {
        match self.origin.source {
            Source::Memory(area) | Source::Overrun(area) => (self.origin.pc, Some(area), 0),
            Source::Register(slot) => (self.origin.pc, None, slot),
            Source::Unread => (self.origin.pc, None, 0),
        }
    }
}

/// Where an uninitialised value was first read, and from what.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Origin {
    pub(super) pc: u32,
    pub(super) source: Source,
    /// For memory, the first byte concerned.
    pub(super) offset: u32,
    /// The wave that read it, which need not be the one in which it comes to matter.
    pub(super) wave: u8,
    /// For `v_readlane` and `v_readfirstlane`, the lane that was read.
    pub(super) lane: Option<ReadLane>,
}

impl Origin {
    /// A read of memory by the running instruction.
    #[inline(always)]
    pub(super) fn at(now: &Moment, source: Source, offset: u32) -> Self {
        Self { pc: now.pc as u32, source, offset, wave: now.site.wave as u8, lane: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ReadLane {
    pub(super) index: u8,
    pub(super) is_active: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Source {
    /// It still lies where nothing has written, and takes its origin from whatever reads it.
    #[default]
    Unread,
    /// By its slot.
    Register(u16),
    Memory(Area),
    /// The part of a wide load that lies past the end, or what a parked lane reads.
    Overrun(Area),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sink {
    Stored(Area),
    Address,
    Branch,
    Exec,
    /// An atomic combines with it where it lies.
    Updated,
}
