//! One wave's registers.
//!
//! Every register an instruction can name exists, whatever the descriptor allocates, so that
//! indexing never fails. A wave32 uses the first 32 lanes of each row and the low half of a mask.

use std::mem::take;
use std::ops::Range;

use super::Mode;
use super::rows::{
    FIRST_TEMPORARY, Lanes, MAX_LANES, RowSet, VECTOR_ROWS, VectorFile, ZERO_ROW, lanes_of,
    low_bits,
};
use super::survey::Survey;
use crate::host::{Host, PASS};

/// What registers, LDS and scratch hold until written. It is finite in every float format, so that
/// a kernel that multiplies leftovers by zero works, as it mostly does on hardware.
pub const UNDEFINED: u32 = dispatch::Pages::PADDING;

/// The state of one wave.
#[derive(Clone, Debug)]
pub struct Wave {
    /// Indexed by [`Slot`], with room for the widest operand that starts at the last one.
    pub sgprs: [u32; 256 + 16],
    /// VGPRs, AGPRs from [`super::FIRST_AGPR`], and temporaries from [`FIRST_TEMPORARY`].
    vgprs: VectorFile,
    /// The latest surveys, each with its row, at that row's number modulo their count.
    surveys: [(u16, Survey); 16],
    surveys_made: u64,
    pub mode: Mode,
    /// One bit for each lane that the wave size gives it.
    pub all_lanes: u64,
    /// Its index in the workgroup.
    pub index: u32,
    /// The next instruction, as an index into the program's code.
    pub pc: usize,
    /// How many instructions it has finished.
    pub steps: u64,
    /// Private memory, a row for each dword. It grows as it is written.
    pub scratch: Vec<Lanes>,
    /// The LDS that hardware has set aside for its workgroup.
    pub lds_bytes: u32,
    /// The calls that have not returned, as indices into the code, the outermost first.
    pub calls: Vec<usize>,
}

/// A place in the scalar register file. Slots are numbered as [`isa::Register`] numbers
/// that file, with a few more after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(pub u8);

impl Slot {
    pub const VCC: Self = Self(106);
    pub const TTMP: Self = Self(108);
    pub const M0: Self = Self(124);
    pub const EXEC: Self = Self(126);
    pub const FLAT_SCRATCH: Self = Self(128);
    /// 0 or 1. This and the next two are each followed by a zero, for 64-bit reads.
    pub const SCC: Self = Self(132);
    /// Brought up to date just before an instruction that names it.
    pub const VCCZ: Self = Self(134);
    /// Brought up to date just before an instruction that names it.
    pub const EXECZ: Self = Self(136);
    /// Sixteen dwords that nothing writes: `null` as a source.
    pub const ZERO: Self = Self(144);
    /// Sixteen dwords that nothing reads: `null` as a destination.
    pub const DISCARD: Self = Self(160);

    /// The hardware register that says which cluster the wave is in.
    pub const CLUSTER: Self = Self(176);

    /// The slot `dwords` further on.
    pub const fn plus(self, dwords: u8) -> Self {
        Self(self.0.wrapping_add(dwords))
    }
}

impl Wave {
    /// A wave of 32 or 64 lanes, all active, whose registers are [`UNDEFINED`].
    pub fn new(lanes: u32) -> Self {
        Self::with_rows(lanes, &RowSet::of(0..FIRST_TEMPORARY))
    }

    /// The same for a program that uses only these rows. The others are zero.
    pub(crate) fn with_rows(lanes: u32, rows: &RowSet) -> Self {
        let mut wave = Self {
            sgprs: [0; _],
            vgprs: VectorFile::new(),
            surveys: Default::default(),
            surveys_made: 0,
            mode: Mode::default(),
            all_lanes: low_bits(lanes),
            index: 0,
            pc: 0,
            steps: 0,
            scratch: Vec::new(),
            lds_bytes: 0,
            calls: Vec::new(),
        };
        wave.files_mut(rows);
        wave.reset_vectors(rows, &RowSet::default());
        wave.reset_scalars();
        wave
    }

    /// One of a workgroup's waves.
    pub(crate) fn in_workgroup(self, index: u32, lds_bytes: u32) -> Self {
        Self { index, lds_bytes, ..self }
    }

    /// Makes the vector registers that a program `uses` undefined, but for those that are `spared`.
    #[inline(always)]
    pub(crate) fn reset_vectors(&mut self, uses: &RowSet, spared: &RowSet) {
        let passes = self.lanes() / PASS;
        let file = &mut self.vgprs;
        for &(word, _) in &uses.0 {
            let rows = take(&mut file.changed[word]) | take(&mut file.surveyed[word]);
            file.changed[word] = rows & spared.word(word);
            file.reset[word] |= rows;
            for row in lanes_of(rows & !file.changed[word]) {
                let row = file[64 * word + row].passes_mut();
                row.iter_mut().take(passes).for_each(|it| *it = [UNDEFINED; _]);
            }
        }
        self.surveys.iter_mut().for_each(|it| it.1.lanes = 0);
    }

    /// Makes the scalar registers undefined and every lane active.
    #[inline(always)]
    pub fn reset_scalars(&mut self) {
        let (named, rest) = self.sgprs.split_at_mut(Slot::SCC.0.into());
        named.fill(UNDEFINED);
        rest.fill(0);
        self.set_sgpr64(Slot::EXEC, self.all_lanes);
    }

    /// 32 or 64.
    #[inline(always)]
    pub fn lanes(&self) -> usize {
        if self.all_lanes == u64::MAX { 64 } else { 32 }
    }

    #[inline(always)]
    pub fn sgpr(&self, slot: Slot) -> u32 {
        self.sgprs[usize::from(slot.0)]
    }

    #[inline(always)]
    pub fn set_sgpr(&mut self, slot: Slot, value: u32) {
        self.sgprs[usize::from(slot.0)] = value;
    }

    /// The pair that starts at `slot`.
    #[inline(always)]
    pub fn sgpr64(&self, slot: Slot) -> u64 {
        let low = usize::from(slot.0);
        u64::from(self.sgprs[low]) | u64::from(self.sgprs[low + 1]) << 32
    }

    #[inline(always)]
    pub fn set_sgpr64(&mut self, slot: Slot, value: u64) {
        let low = usize::from(slot.0);
        self.sgprs[low..low + 2].copy_from_slice(&[value as u32, (value >> 32) as u32]);
    }

    /// The lane mask at `slot`: one register in wave32, a pair in wave64.
    #[inline(always)]
    pub fn mask(&self, slot: Slot) -> u64 {
        if self.lanes() == 64 { self.sgpr64(slot) } else { self.sgpr(slot).into() }
    }

    /// Writes a lane mask. In wave32 the next register keeps its value.
    #[inline(always)]
    pub fn set_mask(&mut self, slot: Slot, mask: u64) {
        if self.lanes() == 64 {
            self.set_sgpr64(slot, mask);
        } else {
            self.set_sgpr(slot, mask as u32);
        }
    }

    /// The active lanes.
    #[inline(always)]
    pub fn exec(&self) -> u64 {
        self.mask(Slot::EXEC)
    }

    #[inline(always)]
    pub fn vcc(&self) -> u64 {
        self.mask(Slot::VCC)
    }

    #[inline(always)]
    pub fn m0(&self) -> u32 {
        self.sgpr(Slot::M0)
    }

    #[inline(always)]
    pub fn scc(&self) -> bool {
        self.sgpr(Slot::SCC) != 0
    }

    /// A row of the vector file. Clamping the index spares a branch.
    #[inline(always)]
    pub fn vgpr(&self, row: u16) -> &[u32; MAX_LANES] {
        &self.vgprs[usize::from(row.min(ZERO_ROW - 1))].0
    }

    #[inline(always)]
    pub fn vgpr_mut(&mut self, row: u16) -> &mut [u32; MAX_LANES] {
        let row = usize::from(row.min(ZERO_ROW - 1));
        self.note_writes(row / 64, 1 << (row % 64));
        &mut self.vgprs[row].0
    }

    /// The whole vector file.
    #[inline(always)]
    pub fn rows(&self) -> &[Lanes; VECTOR_ROWS] {
        &self.vgprs
    }

    /// Some rows, to change.
    #[inline(always)]
    pub fn rows_mut(&mut self, rows: Range<usize>) -> &mut [Lanes] {
        for row in rows.clone() {
            self.note_writes(row / 64, 1 << (row % 64));
        }
        &mut self.vgprs[rows]
    }

    /// The whole vector file, of which only the `N` rows from `first` on may be changed.
    #[inline(always)]
    pub(crate) fn all_rows_mut<const N: usize>(
        &mut self,
        first: usize,
    ) -> &mut [Lanes; VECTOR_ROWS] {
        self.rows_mut(first..first + N);
        &mut self.vgprs
    }

    /// The vector file, of which only `rows` may be changed, and the scalar file.
    #[inline(always)]
    pub(crate) fn files_mut(&mut self, rows: &RowSet) -> (&mut [u32], &mut [u32]) {
        rows.0.iter().for_each(|&(word, bits)| self.note_writes(word, bits));
        (bytemuck::cast_slice_mut(&mut self.vgprs[..]), &mut self.sgprs)
    }

    #[inline(always)]
    fn note_writes(&mut self, word: usize, rows: u64) {
        self.vgprs.changed[word] |= rows;
    }

    /// How some lanes of a row lie, as addresses. Loops seldom change theirs, so it is remembered.
    #[inline(always)]
    pub(crate) fn survey(&mut self, host: impl Host, row: u16, lanes: u64) -> Survey {
        let index = usize::from(row);
        let word = index / 64;
        let bit = 1 << (index % 64);
        let known = &mut self.surveys[index % 16];
        if self.vgprs.changed[word] & bit == 0 && known.0 == row && known.1.lanes == lanes {
            return known.1;
        }
        self.surveys_made += 1;
        let survey = Survey::of(host, &self.vgprs[index].0, lanes, self.surveys_made);
        *known = (row, survey);
        self.vgprs.changed[word] &= !bit;
        self.vgprs.surveyed[word] |= bit;
        survey
    }
}

/// What an instruction keeps while it runs does not count.
impl PartialEq for Wave {
    fn eq(&self, other: &Self) -> bool {
        let mut rows = self.vgprs.used().chain(other.vgprs.used());
        let slots = ..usize::from(Slot::VCCZ.0);
        let place = |it: &Self| (it.mode, it.all_lanes, it.index, it.pc, it.steps, it.lds_bytes);
        rows.all(|row| row >= FIRST_TEMPORARY.into() || self.vgprs[row] == other.vgprs[row])
            && self.sgprs[slots] == other.sgprs[slots]
            && place(self) == place(other)
            && (&self.scratch, &self.calls) == (&other.scratch, &other.calls)
    }
}
