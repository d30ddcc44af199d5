//! The accesses that inner loops are made of: every lane moves whole, aligned dwords that lie inside
//! one memory. One pass of the host's vector instructions shows that an access is such, and the
//! loop that follows has nothing to decide. [`Bus::perform`] gives the same results.

use std::sync::atomic::Ordering::Relaxed;

use super::cells::Cells;
use super::region_cells::RegionCells;
use super::{Access, AccessKind, AccessObserver, Bus, Direction, Motion, Region, Space};
use crate::state::{Lanes, MAX_LANES, Wave, low_bits};

/// Where the lanes of a regular access point. Implementations are `#[inline(always)]`, so that they
/// use the host's vector instructions.
pub trait Pattern: Sized {
    /// The size of the wave.
    const LANES: usize;

    /// The places that `offsets` name, each wrapping when `bias` is added, among the `dwords` from
    /// `first` on, of which there are at most 2^30. There are none if a lane is misaligned or outside.
    fn new(offsets: &[u32; MAX_LANES], bias: u32, first: u32, dwords: u32) -> Option<Self>;

    /// [`Self::new`], given the pattern of the same offsets with another bias.
    #[inline(always)]
    fn again(
        &self,
        offsets: &[u32; MAX_LANES],
        bias: u32,
        first: u32,
        dwords: u32,
    ) -> Option<Self> {
        Self::new(offsets, bias, first, dwords)
    }

    /// Makes the access in a region, or else in LDS.
    fn perform(&self, bus: &mut Bus, wave: &mut Wave, region: Option<&Region>, motion: &Motion);
}

/// For each lane, the index of the first of its `DWORDS` dwords.
pub struct Indices<const LANES: usize, const DWORDS: usize>([u32; LANES]);

impl Bus<'_> {
    /// Makes a load or store at `base` plus each lane's offset in `row`, unless it is irregular or
    /// reaches past the offset `limit`.
    #[inline(always)]
    pub fn try_global<P: Pattern>(
        &mut self,
        wave: &mut Wave,
        (base, row, limit): (u64, u16, u64),
        motion: &Motion,
    ) -> Option<()> {
        let offsets = wave.vgpr(row);
        let region = self.memory.near(base.wrapping_add(offsets[0].into()))?;
        // Either the region starts some way into the offsets, or they start some way into it.
        let distance = base.wrapping_sub(region.base) as i64;
        let below = (-distance).max(0) as u64;
        let above = distance.max(0) as u64;
        let bytes = region.bytes.checked_sub(above)?.min(limit.min(1 << 32).checked_sub(below)?);
        // Indices are 32-bit counts of whole dwords, so they reach only the first 16 GiB.
        if !above.is_multiple_of(4) || region.bytes >> 34 != 0 {
            return None;
        }
        let bias = (below as u32).wrapping_neg();
        let first = (above / 4) as u32;
        let places = P::new(offsets, bias, first, (bytes / 4) as u32)?;
        *self.bytes_moved += u64::from(motion.bytes) * P::LANES as u64;
        places.perform(self, wave, Some(region), motion);
        Some(())
    }
}

impl<const LANES: usize, const DWORDS: usize> Pattern for Indices<LANES, DWORDS> {
    const LANES: usize = LANES;

    #[inline(always)]
    fn new(offsets: &[u32; MAX_LANES], bias: u32, first: u32, dwords: u32) -> Option<Self> {
        let last = dwords.checked_sub(DWORDS as u32)?;
        let mut indices = [0; LANES];
        let mut strays = false;
        for lane in 0..LANES {
            // Rotating puts a misaligned offset far outside, so one comparison checks for both.
            let index = offsets[lane].wrapping_add(bias).rotate_right(2);
            strays |= index > last;
            indices[lane] = index.wrapping_add(first);
        }
        (!strays).then_some(Self(indices))
    }

    #[inline(always)]
    fn perform(&self, bus: &mut Bus, wave: &mut Wave, region: Option<&Region>, motion: &Motion) {
        let is_load = matches!(motion.direction, Direction::Load);
        let dwords = region.map_or(&[][..], |it| it.dwords_for(&self.0, DWORDS as u32));
        if let Some(observer) = &mut bus.observer {
            show(*observer, wave, region, &self.0, motion);
        }
        let Some(rows) = wave.vgprs[motion.row.into()..].first_chunk_mut() else { return };
        match (region, is_load) {
            (None, true) => gather(&bus.lds.0, self, rows, |&word| word),
            (None, false) => scatter(bus.lds.0.as_mut_slice(), self, rows),
            (Some(_), true) => gather(dwords, self, rows, |it| it.load(Relaxed)),
            (Some(region), false) => scatter(RegionCells::new(region), self, rows),
        }
    }
}

/// Shows an observer the regular access whose lanes start at the dwords with these indices.
#[inline(always)]
pub(super) fn show<const LANES: usize>(
    observer: &mut dyn AccessObserver,
    wave: &Wave,
    region: Option<&Region>,
    indices: &[u32; LANES],
    motion: &Motion,
) {
    let base = region.map_or(0, |it| it.base);
    let addresses = &mut [0; LANES];
    for (address, &index) in addresses.iter_mut().zip(indices) {
        *address = base + 4 * u64::from(index);
    }
    let Motion { direction, bytes, register, row } = *motion;
    let space = region.map_or(Space::Lds, Space::Global);
    let kind =
        if matches!(direction, Direction::Load) { AccessKind::Load } else { AccessKind::Store };
    let lanes = low_bits(LANES as u32);
    observer.access(wave, &Access { space, kind, lanes, addresses, bytes, register, row });
}

/// Hosts' gather instructions are no faster than this loop, and on some they are much slower.
#[inline(never)]
fn gather<T, const LANES: usize, const DWORDS: usize>(
    words: &[T],
    indices: &Indices<LANES, DWORDS>,
    rows: &mut [Lanes; DWORDS],
    read: impl Fn(&T) -> u32,
) {
    // An inner loop this short is unrolled.
    for first in (0..LANES).step_by(16) {
        for lane in 0..16 {
            let index = indices.0[first + lane] as usize;
            let Some(run) = words.array_windows::<DWORDS>().nth(index) else { return };
            for dword in 0..DWORDS {
                rows[dword].0[first + lane] = read(&run[dword]);
            }
        }
    }
}

#[inline(never)]
fn scatter<const LANES: usize, const DWORDS: usize>(
    mut cells: impl Cells,
    indices: &Indices<LANES, DWORDS>,
    rows: &[Lanes; DWORDS],
) {
    for first in (0..LANES).step_by(8) {
        for lane in first..first + 8 {
            for (dword, row) in rows.iter().enumerate() {
                cells.write(lane, indices.0[lane] as usize + dword, row.0[lane], u32::MAX);
            }
        }
    }
    cells.finish();
}
