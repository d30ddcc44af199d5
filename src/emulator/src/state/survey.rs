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
    /// No other survey by its wave has the same, so two accesses that share it have the same offsets.
    pub number: u64,
}

impl Survey {
    /// There must be some `lanes`.
    #[inline(always)]
    pub(super) fn of(host: impl Host, row: &[u32; 2 * PASS], lanes: u64, number: u64) -> Self {
        let lane = lanes.trailing_zeros() as usize % row.len();
        let first = row[lane];
        let step = row[(lane + 1) % row.len()].wrapping_sub(first);
        let last = if lanes == u64::MAX { 2 * PASS - 1 } else { PASS - 1 };
        let highest = row[last];
        if u64::from(highest) == u64::from(first) + u64::from(step) * last as u64
            && is_whole_wave(lanes)
            && is_even(row, lanes, step)
        {
            return Self {
                lanes,
                lowest: first,
                highest,
                varying: step,
                step,
                following: lanes - 1,
                number,
            };
        }
        let ([lowest, highest, varying], following) = host.spread(row, lanes, first, step);
        Self { lanes, lowest, highest, varying, step, following: following & lanes << 1, number }
    }
}

/// Whether every lane of a whole wave is one `step` on from the lane below.
#[inline(always)]
fn is_even(row: &[u32; 2 * PASS], lanes: u64, step: u32) -> bool {
    let mut differences = 0;
    for lane in 0..PASS {
        differences |= row[lane].wrapping_sub(row[0]) ^ step.wrapping_mul(lane as u32);
    }
    if lanes == u64::MAX {
        for lane in 0..PASS {
            differences |=
                row[PASS + lane].wrapping_sub(row[lane]) ^ step.wrapping_mul(PASS as u32);
        }
    }
    differences == 0
}
