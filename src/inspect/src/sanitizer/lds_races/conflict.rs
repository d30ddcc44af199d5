//! Two LDS accesses that nothing puts in order, and what would.

use crate::occurrences::{Detail, hull};
use emulator::memory::AccessKind;
use isa::Counter;

/// Two accesses to the same bytes.
pub struct Conflict {
    /// The one that the program means to come first, and then the other.
    pub(super) sides: [Side; 2],
    pub(super) bytes: [i64; 2],
    pub(super) missing: Missing,
}

impl Detail for Conflict {
    type Key = (usize, usize, bool);

    fn key(&self) -> Self::Key {
        (self.sides[0].pc, self.sides[1].pc, matches!(self.missing, Missing::Barrier { .. }))
    }

    fn absorb(&mut self, later: &Self, is_same_moment: bool) {
        if is_same_moment && self.sides.map(|it| it.wave) == later.sides.map(|it| it.wave) {
            self.bytes = hull(self.bytes, later.bytes);
        }
        if let (Missing::Wait { count, .. }, Missing::Wait { count: other, .. }) =
            (&mut self.missing, later.missing)
        {
            *count = other.min(*count);
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Side {
    pub(super) pc: usize,
    pub(super) wave: u32,
    pub(super) kind: AccessKind,
}

/// What would have put two accesses in order.
#[derive(Clone, Copy)]
pub(super) enum Missing {
    /// Another barrier after the one with this index, or after the entry.
    Barrier { after: Option<usize> },
    /// A wait for this count, before the barrier between them or else before the second access.
    Wait { counter: Counter, count: u8, at_barrier: bool },
}
