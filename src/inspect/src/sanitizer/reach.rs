//! Where an access goes, measured once with the host's vector instructions, so that the checks can
//! clear nearly every access without looking at its lanes.

use std::ops::Range;

use multiversion::multiversion;

use crate::probe::Row;
use emulator::memory::{Access, Regular};
use emulator::state::{MAX_LANES, lanes_of, low_bits};

/// The bytes that some lanes of an access touch.
#[derive(Clone)]
pub struct Reach {
    /// For each of `lanes`.
    pub offsets: Row,
    pub lanes: u64,
    /// For each lane.
    pub bytes: u32,
    /// From the lowest byte to the highest.
    pub span: Range<u32>,
    /// Every bit that is set in an offset or the size.
    pub alignment: u32,
}

impl Default for Reach {
    fn default() -> Self {
        Self { offsets: [0; _], lanes: 0, bytes: 0, span: 0..0, alignment: 0 }
    }
}

impl Reach {
    /// That of a regular access to LDS.
    #[inline(always)]
    pub fn of(access: &Regular) -> Self {
        let span = access.span();
        let Regular { bytes, survey, .. } = *access;
        let first = span.start as u32;
        Self {
            offsets: access.offsets.map(|it| it.wrapping_sub(survey.lowest).wrapping_add(first)),
            lanes: survey.lanes,
            bytes,
            span: first..span.end as u32,
            alignment: first | survey.varying | bytes,
        }
    }

    /// Takes the measure of an access, and says whether it lies within the first `size` bytes and
    /// the first 4 GiB. If not, the measure means nothing.
    #[inline(always)]
    pub fn measure(&mut self, access: &Access, size: i64) -> bool {
        let addresses = access.addresses;
        let base = access.base();
        let (all, lowest, highest) = match access.lanes {
            u64::MAX => whole_wave::<MAX_LANES>(addresses, base, &mut self.offsets),
            lanes if lanes == low_bits(32) => whole_wave::<32>(addresses, base, &mut self.offsets),
            lanes => extremes(lanes_of(lanes), addresses, base, &mut self.offsets),
        };
        self.lanes = access.lanes;
        self.bytes = access.bytes;
        self.span = lowest..highest.saturating_add(access.bytes);
        self.alignment = all as u32 | access.bytes;
        all >> 32 == 0 && i64::from(highest) + i64::from(access.bytes) <= size
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn whole_wave<const LANES: usize>(
    addresses: &[u64],
    base: u64,
    offsets: &mut Row,
) -> (u64, u32, u32) {
    extremes(0..LANES, &addresses[..LANES], base, offsets)
}

/// Fills in the offsets, and gives all their bits together, the lowest and the highest.
#[inline(always)]
fn extremes(
    lanes: impl Iterator<Item = usize>,
    addresses: &[u64],
    base: u64,
    offsets: &mut Row,
) -> (u64, u32, u32) {
    let mut all = 0;
    let mut lowest = u32::MAX;
    let mut highest = 0;
    for lane in lanes {
        let offset = addresses[lane].wrapping_sub(base);
        offsets[lane] = offset as u32;
        all |= offset;
        lowest = lowest.min(offset as u32);
        highest = highest.max(offset as u32);
    }
    (all, lowest, highest)
}
