//! What the walk back asks about, and on whose behalf.

use crate::effect::Area;

/// A step's place in the order in which they were found.
pub type Node = u32;

/// Who wants to know where some bits came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Consumer {
    /// Whether it is the very run and lane that its step shows. Those are answered first, so that
    /// the values of neighbouring steps agree.
    pub is_shown: bool,
    /// None for the element that is being traced.
    pub node: Option<Node>,
}

/// A byte of memory. Scratch has a lane of a wave as its owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Byte {
    pub area: Area,
    pub owner: (u32, u8),
    pub offset: i64,
}

/// One byte that an instruction moved, and that is wanted.
#[derive(Clone, Copy)]
pub struct Moved {
    /// Among the event's visits.
    pub visit: usize,
    pub lane: usize,
    /// Its place in the lane's part of the visit.
    pub index: u32,
    /// The lane that asks, which only a transposing load makes another.
    pub for_lane: usize,
}
