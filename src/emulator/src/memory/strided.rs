//! The commonest regular loads: each row of 16 lanes reads either one place or consecutive ones.
//! Only the first address of each row then needs a range check.

use std::hint::black_box;
use std::sync::atomic::Ordering::Relaxed;

use super::access::{MAX_ROWS, ROW_LANES, RowLoad};
use super::regular::{Pattern, show};
use super::{Bus, Motion, Region, Space};
use crate::state::{Lanes, MAX_LANES, Wave};

/// The places of such a load, with its sizes known to the compiler.
pub struct Strided<const LANES: usize, const DWORDS: usize> {
    /// The index of each row's first dword.
    firsts: [u32; MAX_ROWS],
    is_consecutive: bool,
}

impl<const LANES: usize, const DWORDS: usize> Pattern for Strided<LANES, DWORDS> {
    const LANES: usize = LANES;

    #[inline(always)]
    fn new(offsets: &[u32; MAX_LANES], bias: u32, first: u32, dwords: u32) -> Option<Self> {
        let is_consecutive = offsets[1] != offsets[0];
        let unplaced = Self { firsts: firsts_of(offsets), is_consecutive };
        if !counts_up(offsets, LANES, unplaced.firsts, 4 * unplaced.stride()) {
            return None;
        }
        unplaced.again(offsets, bias, first, dwords)
    }

    #[inline(always)]
    fn again(
        &self,
        offsets: &[u32; MAX_LANES],
        bias: u32,
        first: u32,
        dwords: u32,
    ) -> Option<Self> {
        let mut firsts = firsts_of(offsets);
        let last = dwords.checked_sub(15 * self.stride() + DWORDS as u32)?;
        for offset in &mut firsts[..LANES / ROW_LANES] {
            let index = offset.wrapping_add(bias).rotate_right(2);
            *offset = (index <= last).then_some(index.wrapping_add(first))?;
        }
        Some(Self { firsts, ..*self })
    }

    #[inline(always)]
    fn perform(&self, bus: &mut Bus, wave: &mut Wave, region: Option<&Region>, motion: &Motion) {
        if let Some(observer) = &mut bus.observer {
            let lanes = LANES as u8;
            let dwords = DWORDS as u8;
            let stride = self.stride() as u8;
            let load = RowLoad { firsts: self.firsts, lanes, dwords, stride };
            if !observer.access_rows(wave, region.map_or(Space::Lds, Space::Global), &load) {
                let indices: [u32; LANES] = std::array::from_fn(|lane| load.index(lane));
                show(*observer, wave, region, &indices, motion);
            }
        }
        let Some(rows) = wave.vgprs[motion.row.into()..].first_chunk_mut() else { return };
        let length = 15 * self.stride() + DWORDS as u32;
        let dwords = region.map(|it| it.dwords_for(&self.firsts[..LANES / ROW_LANES], length));
        match (dwords, self.is_consecutive) {
            (None, false) => self.load::<_, 0>(&bus.lds.0, rows, |&word| word),
            (None, true) => self.load::<_, DWORDS>(&bus.lds.0, rows, |&word| word),
            (Some(dwords), false) => self.load::<_, 0>(dwords, rows, |it| it.load(Relaxed)),
            (Some(dwords), true) => self.load::<_, DWORDS>(dwords, rows, |it| it.load(Relaxed)),
        }
    }
}

impl<const LANES: usize, const DWORDS: usize> Strided<LANES, DWORDS> {
    /// In dwords, from one lane to the next.
    #[inline(always)]
    fn stride(&self) -> u32 {
        if self.is_consecutive { DWORDS as u32 } else { 0 }
    }

    #[inline(always)]
    fn load<T, const STRIDE: usize>(
        &self,
        words: &[T],
        rows: &mut [Lanes; DWORDS],
        read: impl Fn(&T) -> u32,
    ) {
        for at in 0..LANES / ROW_LANES {
            let first = self.firsts[at] as usize;
            let Some(run) = words.get(first..first + 15 * STRIDE + DWORDS) else { return };
            for dword in 0..DWORDS {
                let mut values = [read(&run[dword]); ROW_LANES];
                for lane in (1..ROW_LANES).filter(|_| STRIDE != 0) {
                    values[lane] = read(&run[STRIDE * lane + dword]);
                }
                rows[dword].0[ROW_LANES * at..][..ROW_LANES].copy_from_slice(&values);
            }
        }
    }
}

#[inline(always)]
fn firsts_of(offsets: &[u32; MAX_LANES]) -> [u32; MAX_ROWS] {
    [offsets[0], offsets[ROW_LANES], offsets[2 * ROW_LANES], offsets[3 * ROW_LANES]]
}

/// Whether each row among the first `lanes` values starts from its entry of `firsts` and goes up by
/// `stride`.
#[inline(always)]
pub fn counts_up(
    values: &[u32; MAX_LANES],
    lanes: usize,
    firsts: [u32; MAX_ROWS],
    stride: u32,
) -> bool {
    const STEPS: [u32; ROW_LANES] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
    // If the compiler sees that a row's first lane always agrees, it vectorises the other 15 badly.
    let (values, steps) = black_box((values, &STEPS));
    let mut differs = false;
    for lane in 0..ROW_LANES {
        let step = steps[lane].wrapping_mul(stride);
        let mut differences = 0;
        for row in 0..lanes / ROW_LANES {
            differences |= values[ROW_LANES * row + lane].wrapping_sub(firsts[row]) ^ step;
        }
        differs |= differences != 0;
    }
    !differs
}
