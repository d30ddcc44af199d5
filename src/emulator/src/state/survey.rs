//! How the lanes of a register lie, taken as addresses.

use crate::host::{Host, PASS, is_whole_wave};

/// What one look at some lanes of a row shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Survey {
    /// Those that were looked at.
    pub lanes: u64,
    pub lowest: u32,
    pub highest: u32,
    /// No two of them differ in a bit below its lowest.
    pub varying: u32,
    /// How far the second is from the first.
    pub step: u32,
    /// Those that are one `step` on from the lane just below, which was looked at too.
    pub following: u64,
    /// Unless it [`Self::is_even`], no other survey by its wave has the same. So two accesses that share
    /// it have the same offsets.
    pub number: u64,
}

impl Survey {
    /// Whether it is of a whole wave, in which each lane is one `step` above the lane below.
    #[inline(always)]
    pub fn is_even(&self) -> bool {
        let steps = if self.lanes == u64::MAX { 2 * PASS - 1 } else { PASS - 1 } as u64;
        is_whole_wave(self.lanes)
            && self.following == self.lanes - 1
            && u64::from(self.highest - self.lowest) == u64::from(self.step) * steps
    }

    /// That of a whole wave whose lanes rise by this step, if they do.
    #[inline(always)]
    pub(crate) fn of_even(
        host: impl Host,
        row: &[u32; 2 * PASS],
        lanes: u64,
        step: u32,
    ) -> Option<Self> {
        let last = if lanes == u64::MAX { 2 * PASS - 1 } else { PASS - 1 };
        let (lowest, highest) = (row[0], row[last]);
        let is_even = u64::from(highest) == u64::from(lowest) + u64::from(step) * last as u64
            && is_whole_wave(lanes)
            && host.rises(row, lanes == u64::MAX, step);
        let following = lanes.wrapping_sub(1);
        is_even.then_some(Self {
            lanes,
            lowest,
            highest,
            varying: step,
            step,
            following,
            number: 0,
        })
    }

    /// There must be some `lanes`.
    #[inline(always)]
    pub(super) fn of(host: impl Host, row: &[u32; 2 * PASS], lanes: u64, number: u64) -> Self {
        let lane = lanes.trailing_zeros() as usize % row.len();
        let first = row[lane];
        let step = row[(lane + 1) % row.len()].wrapping_sub(first);
        if let Some(even) = Self::of_even(host, row, lanes, step) {
            return Self { number, ..even };
        }
        let ([lowest, highest, varying], following) = host.spread(row, lanes, first, step);
        Self { lanes, lowest, highest, varying, step, following: following & lanes << 1, number }
    }
}
