//! What a lane loop leaves out: lanes that are off, flushed denormals and directed rounding.
//!
//! Float sources are copied to staged rows, flushed as MODE asks. The loop then runs in every lane,
//! and its result is flushed and merged into the lanes that are on.

use multiversion::multiversion;

use super::float::Float;
use super::value::{Kind, MAX_SOURCES, Signature};
use crate::instructions::operation::Compute;
use crate::state::{FIRST_TEMPORARY, MAX_LANES, Mode, Scalar, Slot, Wave};

/// A pair of rows for each source.
const STAGED_SOURCES: u16 = FIRST_TEMPORARY;
const STAGED_RESULT: u16 = STAGED_SOURCES + 2 * MAX_SOURCES as u16;
/// The first row that steps leave free, for the values that pass between them.
pub const FIRST_FREE_ROW: u16 = STAGED_RESULT + 2;

/// Each lane's bit within its half of a mask. A table vectorises better than a shift.
pub const LANE_BITS: [u32; MAX_LANES] = {
    let mut bits = [0; MAX_LANES];
    let mut lane = 0;
    while lane < MAX_LANES {
        bits[lane] = 1 << (lane % 32);
        lane += 1;
    }
    bits
};

/// A step's registers as a lane loop takes them. Each source is a row and a scalar, of which one is always
/// zero, so that reading it takes no branch.
#[derive(Clone, Copy)]
pub struct Step {
    pub rows: [u16; MAX_SOURCES],
    pub scalars: [Scalar; MAX_SOURCES],
    pub result: u16,
    pub flag: Slot,
    pub enabled: Slot,
}

/// One step, as it is and as it runs between the passes.
pub struct Staging {
    pub direct: Step,
    pub staged: Step,
    pub lanes: u32,
    signature: Signature,
    /// What to run instead, unless MODE rounds to nearest.
    directed: Option<Compute>,
}

impl Staging {
    pub fn new(direct: Step, signature: Signature, lanes: u32, directed: Option<Compute>) -> Self {
        let mut staged = Step { result: STAGED_RESULT, ..direct };
        for (index, _) in signature.sources.iter().enumerate().filter(|(_, kind)| kind.is_float()) {
            staged.rows[index] = STAGED_SOURCES + 2 * index as u16;
            staged.scalars[index] = Scalar::ZERO;
        }
        Self { direct, staged, lanes, signature, directed }
    }

    /// The whole step, given the loop for [`Self::staged`].
    pub fn around(self, lane_loop: Compute) -> Compute {
        vectorised(self, lane_loop)
    }

    #[inline(always)]
    fn run<const N: usize>(&self, lane_loop: &Compute, wave: &mut Wave) {
        let Self { direct, staged, signature, .. } = self;
        let rounding_bits = if signature.result == Kind::F32 { 0x3 } else { 0xc };
        if let Some(directed) = self.directed.as_ref().filter(|_| wave.mode.has(rounding_bits)) {
            return directed(wave);
        }
        let enabled = wave.mask(direct.enabled);
        for (index, &kind) in signature.sources.iter().enumerate() {
            if kind.is_float() {
                let from = (direct.rows[index], direct.scalars[index].value(wave));
                let flush = flushes(kind, wave.mode).0;
                merge::<N>(wave, kind, from, flush, staged.rows[index], None);
            }
        }
        lane_loop(wave);
        if signature.result != Kind::Absent {
            let flush = flushes(signature.result, wave.mode).1;
            merge::<N>(
                wave,
                signature.result,
                (STAGED_RESULT, 0),
                flush,
                direct.result,
                Some(enabled),
            );
        }
    }
}

#[multiversion(targets("x86_64+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn vectorised(staging: Staging, lane_loop: Compute) -> Compute {
    if staging.lanes == 64 {
        Box::new(move |wave| staging.run::<64>(&lane_loop, wave))
    } else {
        Box::new(move |wave| staging.run::<32>(&lane_loop, wave))
    }
}

/// Whether MODE flushes such values on the way in, and on the way out.
#[inline(always)]
fn flushes(kind: Kind, mode: Mode) -> (bool, bool) {
    let mode = match kind {
        Kind::F32 => mode.single(),
        Kind::F64 => mode.half_and_double(),
        _ => return (false, false),
    };
    (mode.flush_inputs, mode.flush_results)
}

/// Copies a source, which is a row and a scalar, to these `lanes` of row `to`, or to all of them.
#[inline(always)]
fn merge<const N: usize>(
    wave: &mut Wave,
    kind: Kind,
    (row, scalar): (u16, u64),
    flush: bool,
    to: u16,
    lanes: Option<u64>,
) {
    let mut low = read::<N>(wave, row, scalar as u32);
    if !kind.is_wide() {
        for bits in &mut low {
            *bits = if flush { f32::from_bits(*bits).flushed().to_bits() } else { *bits };
        }
        return write(wave, to, low, lanes);
    }
    let mut high = read::<N>(wave, row + 1, (scalar >> 32) as u32);
    for (low, high) in low.iter_mut().zip(&mut high) {
        const EXPONENT: u32 = 0x7ff << 20;
        if flush & (*high & EXPONENT == 0) {
            *low = 0;
            *high &= 1 << 31;
        }
    }
    write(wave, to, low, lanes);
    write(wave, to + 1, high, lanes);
}

#[inline(always)]
fn read<const N: usize>(wave: &Wave, row: u16, scalar: u32) -> [u32; N] {
    let mut values = [scalar; N];
    for (value, from) in values.iter_mut().zip(&wave.vgprs[usize::from(row)].0) {
        *value |= from;
    }
    values
}

#[inline(always)]
fn write<const N: usize>(wave: &mut Wave, row: u16, values: [u32; N], lanes: Option<u64>) {
    let row = &mut wave.vgprs[usize::from(row)].0;
    let Some(lanes) = lanes else { return row[..N].copy_from_slice(&values) };
    for half in 0..N / 32 {
        let bits = (lanes >> (32 * half)) as u32;
        for lane in 32 * half..32 * half + 32 {
            // A blend by arithmetic, because masked stores are slow on some hosts.
            let taken = if bits & LANE_BITS[lane] != 0 { u32::MAX } else { 0 };
            row[lane] = values[lane] & taken | row[lane] & !taken;
        }
    }
}
