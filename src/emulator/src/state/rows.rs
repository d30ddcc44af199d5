//! A wave's vector registers: rows of lanes.

use std::alloc::{Layout, handle_alloc_error};
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use smallvec::SmallVec;

use crate::host::{GROUP, Group, PASS};
use dispatch::Zeroed;

/// The most lanes a wave has.
pub const MAX_LANES: usize = 64;
/// The row of `a0`. Rows below it are the VGPRs.
pub const FIRST_AGPR: u16 = isa::Register::VGPRS;
/// The first of the rows in which an instruction keeps values while it runs. No value in them
/// outlives the instruction.
pub const FIRST_TEMPORARY: u16 = FIRST_AGPR + 256;
/// The first of two rows, after the temporaries, that are always zero.
pub const ZERO_ROW: u16 = FIRST_TEMPORARY + 40;
/// Rows in the vector register file.
pub const VECTOR_ROWS: usize = ZERO_ROW as usize + 2;

/// The words of a set that has a bit for each row.
const ROW_WORDS: usize = VECTOR_ROWS.div_ceil(64);

/// Some rows, as the words of such a set that have any bit.
#[derive(Default)]
pub struct RowSet(pub(super) SmallVec<[(usize, u64); 2]>);

/// One vector register: a dword for each lane, aligned for the host's widest vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [u32; MAX_LANES]);

/// The rows of a wave. Those that nothing touches take no memory.
pub(super) struct VectorFile {
    rows: Rows,
    /// Those that have been written since they were last surveyed, or since the wave started.
    pub changed: [u64; ROW_WORDS],
    /// Those that have been surveyed since it started.
    pub surveyed: [u64; ROW_WORDS],
    /// Those that were made undefined at a start.
    pub reset: [u64; ROW_WORDS],
}

type Rows = Zeroed<[Lanes; VECTOR_ROWS]>;

/// As many as the largest workgroup has waves.
const MOST_SPARE: usize = 32;

/// The rows of waves that have gone, all zero again. Mapping new ones costs more than a short run.
fn spare() -> MutexGuard<'static, Vec<Rows>> {
    static SPARE: Mutex<Vec<Rows>> = Mutex::new(Vec::new());
    SPARE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn zeroed(files: usize) -> Rows {
    Zeroed::new(files).unwrap_or_else(|| handle_alloc_error(Layout::new::<[Lanes; VECTOR_ROWS]>()))
}

impl VectorFile {
    pub fn new() -> Self {
        let used_before = spare().pop();
        let rows = used_before.unwrap_or_else(|| zeroed(1));
        Self { rows, changed: [0; _], surveyed: [0; _], reset: [0; _] }
    }

    /// The rows that may not be zero.
    pub fn used(&self) -> impl Iterator<Item = usize> + use<> {
        let words: [u64; ROW_WORDS] =
            std::array::from_fn(|word| self.changed[word] | self.surveyed[word] | self.reset[word]);
        (0..ROW_WORDS).flat_map(move |word| lanes_of(words[word]).map(move |row| 64 * word + row))
    }
}

impl Deref for VectorFile {
    type Target = [Lanes; VECTOR_ROWS];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.rows[0]
    }
}

impl DerefMut for VectorFile {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.rows[0]
    }
}

impl Clone for VectorFile {
    fn clone(&self) -> Self {
        let mut copy = Self::new();
        [copy.changed, copy.surveyed, copy.reset] = [self.changed, self.surveyed, self.reset];
        self.used().for_each(|row| copy[row] = self[row]);
        copy
    }
}

impl Drop for VectorFile {
    fn drop(&mut self) {
        let mut spare = spare();
        if spare.len() < MOST_SPARE {
            self.used().for_each(|row| self[row] = Lanes::splat(0));
            spare.push(std::mem::replace(&mut self.rows, zeroed(0)));
        }
    }
}

impl std::fmt::Debug for VectorFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(f)
    }
}

impl RowSet {
    pub fn of(rows: impl IntoIterator<Item = u16>) -> Self {
        let mut set = Self::default();
        rows.into_iter().for_each(|row| set.add(row));
        set
    }

    /// The bits of 64 rows.
    #[inline(always)]
    pub(super) fn word(&self, word: usize) -> u64 {
        self.0.iter().find(|it| it.0 == word).map_or(0, |it| it.1)
    }

    pub fn add(&mut self, row: u16) {
        let word = usize::from(row / 64);
        match self.0.iter_mut().find(|it| it.0 == word) {
            Some(known) => known.1 |= 1 << (row % 64),
            None => self.0.push((word, 1 << (row % 64))),
        }
    }
}

impl Lanes {
    /// The same value in every lane.
    pub const fn splat(value: u32) -> Self {
        Self([value; MAX_LANES])
    }

    #[inline(always)]
    pub(crate) fn groups(&self) -> &[Group; MAX_LANES / GROUP] {
        bytemuck::cast_ref(&self.0)
    }

    #[inline(always)]
    pub(crate) fn groups_mut(&mut self) -> &mut [Group; MAX_LANES / GROUP] {
        bytemuck::cast_mut(&mut self.0)
    }

    /// Its two halves.
    #[inline(always)]
    pub(crate) fn passes(&self) -> &[[u32; PASS]; 2] {
        bytemuck::cast_ref(&self.0)
    }

    #[inline(always)]
    pub(crate) fn passes_mut(&mut self) -> &mut [[u32; PASS]; 2] {
        bytemuck::cast_mut(&mut self.0)
    }
}

/// A mask of the lowest `count` bits, or of all 64.
#[inline(always)]
pub fn low_bits(count: u32) -> u64 {
    1u64.unbounded_shl(count).wrapping_sub(1)
}

/// The lanes of a mask, lowest first.
#[inline(always)]
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % MAX_LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_file_holds_nothing_of_one_that_has_gone() {
        for row in [0, 70, usize::from(FIRST_TEMPORARY)].repeat(2) {
            let mut file = VectorFile::new();
            assert!(file.iter().all(|lanes| *lanes == Lanes::splat(0)));
            file.changed[row / 64] |= 1 << (row % 64);
            file[row] = Lanes::splat(7);
        }
    }
}
