//! The lane loops: one function applied to whole registers, under EXEC and the denormal mode.
//!
//! A [`fast`] kernel gets a loop of its own for each wave size and host instruction set. That loop
//! knows only the usual case. When some lanes are off or denormals are flushed, it runs on staged
//! rows between two shared passes. A [`slow`] kernel shares the loop as well, and costs next to
//! nothing to compile.

use multiversion::multiversion;

use crate::emulator::mode::Mode;
use crate::emulator::operand::Scalar;
use crate::emulator::operation::Compute;
use crate::emulator::wave::{FIRST_TEMPORARY, Slot, Wave, lanes_of, low_bits};

use super::float::Float;
use super::value::{Kind, MAX_SOURCES, Meaning, Signature, Value};

/// A pair of rows for each source that has to be broadcast or flushed.
const STAGED_SOURCES: usize = FIRST_TEMPORARY as usize;
const STAGED_RESULT: usize = STAGED_SOURCES + 2 * MAX_SOURCES;
/// The first row that steps leave free, for the values that pass between them.
pub const FIRST_FREE_ROW: u16 = STAGED_RESULT as u16 + 2;

/// Where a step gets a value.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    /// A vector register, and the next for 64 bits.
    Row(u16),
    Scalar(Scalar),
}

/// A meaning, ready to be connected to registers.
pub struct Kernel {
    pub signature: Signature,
    connect: Box<dyn FnOnce(Step) -> Compute>,
    directed: Option<Box<Kernel>>,
}

/// The registers of one step.
#[derive(Clone, Debug)]
pub struct Ports {
    pub sources: Vec<Source>,
    pub result: u16,
    /// Where a comparison or a carry goes.
    pub flag: Slot,
    /// The mask of the lanes that count.
    pub enabled: Slot,
}

struct Step {
    signature: Signature,
    rows: [usize; MAX_SOURCES],
    scalars: [Option<Scalar>; MAX_SOURCES],
    result: usize,
    flag: Slot,
    enabled: Slot,
    lanes: usize,
    /// Lanes that may be written even when they are off.
    free_lanes: u64,
    /// The bits of MODE that must have their default values for the usual case.
    mode_bits: u32,
    /// The bits of MODE that ask for directed rounding, and what to run then.
    directed: Option<(u32, Compute)>,
}

/// A kernel for an operation that inner loops are made of.
pub fn fast<P: 'static, M: Meaning<P>>(meaning: M) -> Kernel {
    let connect = Box::new(|step| vectorised(step, meaning));
    Kernel { signature: M::SIGNATURE, connect, directed: None }
}

/// A kernel for any other operation.
pub fn slow<P: 'static, M: Meaning<P>>(meaning: M) -> Kernel {
    shared(M::SIGNATURE, Box::new(move |sources| meaning.call(sources)))
}

impl Kernel {
    /// Leaves this kernel to round to nearest, and `directed` to round in the other modes.
    pub fn or_directed(self, directed: Kernel) -> Self {
        Self { directed: Some(Box::new(directed)), ..self }
    }

    pub fn connect(self, ports: &Ports, lanes: u32) -> Compute {
        let Self { signature, connect, directed } = self;
        let rounding_bits = if signature.result == Kind::F32 { 0x3 } else { 0xc };
        let directed = directed.map(|kernel| (rounding_bits, kernel.connect(ports, lanes)));
        let denormal_bits = |kind: &Kind| match kind {
            Kind::F32 => 0x30,
            Kind::F64 => 0xc0,
            _ => 0,
        };
        let kinds = signature.sources.iter().chain([&signature.result]);
        let mode_bits = kinds.fold(0, |bits, kind| bits | denormal_bits(kind));
        let mut step = Step {
            signature,
            rows: std::array::from_fn(|index| STAGED_SOURCES + 2 * index),
            scalars: [None; _],
            result: ports.result.into(),
            flag: ports.flag,
            enabled: ports.enabled,
            lanes: lanes as usize,
            free_lanes: if ports.result < FIRST_FREE_ROW { !low_bits(lanes) } else { u64::MAX },
            mode_bits: mode_bits | directed.as_ref().map_or(0, |(bits, _)| *bits),
            directed,
        };
        for (index, source) in ports.sources.iter().enumerate().take(MAX_SOURCES) {
            match *source {
                Source::Row(row) => step.rows[index] = row.into(),
                Source::Scalar(scalar) => step.scalars[index] = Some(scalar),
            }
        }
        connect(step)
    }
}

impl Source {
    /// One lane's value of this source's dword number `dword`.
    pub fn read(self, wave: &Wave, dword: u32, lane: usize) -> u32 {
        match self {
            Self::Row(row) => wave.vgprs[usize::from(row) + dword as usize].0[lane],
            Self::Scalar(scalar) => scalar.value(wave).unbounded_shr(32 * dword) as u32,
        }
    }
}

#[multiversion(targets("x86_64+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn vectorised<P: 'static, M: Meaning<P>>(step: Step, meaning: M) -> Compute {
    if step.lanes == 64 {
        Box::new(move |wave| run::<64, P, M>(&step, &meaning, wave))
    } else {
        Box::new(move |wave| run::<32, P, M>(&step, &meaning, wave))
    }
}

#[inline(always)]
fn run<const N: usize, P, M: Meaning<P>>(step: &Step, meaning: &M, wave: &mut Wave) {
    let signature = M::SIGNATURE;
    step.broadcast::<N>(signature, wave);
    let enabled = wave.sgpr64(step.enabled);
    let usual = enabled | step.free_lanes == u64::MAX
        && (wave.mode.0 ^ Mode::default().0) & step.mode_bits == 0;
    let (rows, result) = match usual {
        true => (step.rows, step.result),
        false => match stage(step, wave) {
            Some(rows) => (rows, STAGED_RESULT),
            None => return,
        },
    };
    // The result may overwrite a source, so it is whole before any of it is stored.
    let (mut low, mut high, mut flags) = ([0; N], [0; N], [0; N]);
    for lane in 0..N {
        let (value, flag) = meaning.call(load(signature, &rows, wave, lane));
        (low[lane], high[lane]) = (value as u32, (value >> 32) as u32);
        flags[lane] = if flag { LANE_BITS[lane] } else { 0 };
    }
    if signature.result != Kind::Absent {
        wave.vgprs[result].0[..N].copy_from_slice(&low);
    }
    if signature.result.is_wide() {
        wave.vgprs[result + 1].0[..N].copy_from_slice(&high);
    }
    if !usual {
        commit(step, wave);
    }
    if signature.has_flag {
        let mut mask = 0;
        for half in 0..N / 32 {
            let mut bits = 0;
            for flag in &flags[32 * half..][..32] {
                bits |= flag;
            }
            mask |= u64::from(bits) << (32 * half);
        }
        wave.set_mask(step.flag, mask & enabled);
    }
}

type PerLane = Box<dyn Fn([u64; MAX_SOURCES]) -> (u64, bool) + Send + Sync>;

fn shared(signature: Signature, meaning: PerLane) -> Kernel {
    let connect = move |step: Step| -> Compute {
        Box::new(move |wave| {
            step.broadcast::<64>(signature, wave);
            let Some(rows) = stage(&step, wave) else { return };
            let mut mask = 0;
            for lane in lanes_of(wave.mask(step.enabled)) {
                let (value, flag) = meaning(load(signature, &rows, wave, lane));
                wave.vgprs[STAGED_RESULT].0[lane] = value as u32;
                wave.vgprs[STAGED_RESULT + 1].0[lane] = (value >> 32) as u32;
                mask |= u64::from(flag) << lane;
            }
            commit(&step, wave);
            if signature.has_flag {
                wave.set_mask(step.flag, mask);
            }
        })
    };
    Kernel { signature, connect: Box::new(connect), directed: None }
}

/// Each lane's bit within its half of a mask. A table vectorises better than a shift.
const LANE_BITS: [u32; 64] = {
    let (mut bits, mut lane) = ([0; 64], 0);
    while lane < 64 {
        bits[lane] = 1 << (lane % 32);
        lane += 1;
    }
    bits
};

/// Sets each lane to its own bit of `mask`, or to zero.
#[inline(always)]
fn spread(row: &mut [u32], mask: u64) {
    for (half, lanes) in row.as_chunks_mut::<32>().0.iter_mut().enumerate() {
        for lane in 0..32 {
            lanes[lane] = (mask >> (32 * half)) as u32 & LANE_BITS[lane];
        }
    }
}

#[inline(always)]
fn load(
    signature: Signature,
    rows: &[usize; MAX_SOURCES],
    wave: &Wave,
    lane: usize,
) -> [u64; MAX_SOURCES] {
    #[inline(always)]
    fn one(kind: Kind, row: usize, wave: &Wave, lane: usize) -> u64 {
        match kind {
            Kind::Absent => 0,
            Kind::Mode => wave.mode.raw(),
            Kind::Qword | Kind::F64 => {
                u64::from(wave.vgprs[row].0[lane]) | u64::from(wave.vgprs[row + 1].0[lane]) << 32
            }
            _ => wave.vgprs[row].0[lane].into(),
        }
    }
    let [a, b, c, d] = signature.sources;
    [
        one(a, rows[0], wave, lane),
        one(b, rows[1], wave, lane),
        one(c, rows[2], wave, lane),
        one(d, rows[3], wave, lane),
    ]
}

impl Step {
    /// Gives each scalar source a row.
    #[inline(always)]
    fn broadcast<const N: usize>(&self, signature: Signature, wave: &mut Wave) {
        for index in 0..MAX_SOURCES {
            let (kind, row) = (signature.sources[index], STAGED_SOURCES + 2 * index);
            if matches!(kind, Kind::Absent | Kind::Mode) {
                break;
            }
            let Some(scalar) = self.scalars[index] else { continue };
            let value = scalar.value(wave);
            if matches!(kind, Kind::Mask) {
                spread(&mut wave.vgprs[row].0[..N], value);
            } else {
                wave.vgprs[row].0[..N].fill(value as u32);
            }
            if kind.is_wide() {
                wave.vgprs[row + 1].0[..N].fill((value >> 32) as u32);
            }
        }
    }
}

/// The rows to read, once sources are flushed as MODE asks. `None` if MODE asks for directed
/// rounding, in which case the step is done.
#[inline(never)]
#[multiversion(targets("x86_64+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn stage(step: &Step, wave: &mut Wave) -> Option<[usize; MAX_SOURCES]> {
    if let Some((_, directed)) = step.directed.as_ref().filter(|(bits, _)| wave.mode.has(*bits)) {
        directed(wave);
        return None;
    }
    let mut rows = step.rows;
    for (index, row) in rows.iter_mut().enumerate() {
        let kind = step.signature.sources[index];
        if flushes(kind, wave.mode).0 {
            flush(kind, *row, STAGED_SOURCES + 2 * index, wave);
            *row = STAGED_SOURCES + 2 * index;
        }
    }
    Some(rows)
}

/// Moves the staged result to the lanes that take it, flushed as MODE asks.
#[inline(never)]
#[multiversion(targets("x86_64+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn commit(step: &Step, wave: &mut Wave) {
    let kind = step.signature.result;
    if flushes(kind, wave.mode).1 {
        flush(kind, STAGED_RESULT, STAGED_RESULT, wave);
    }
    let mut taken = [0; 64];
    spread(&mut taken, wave.mask(step.enabled));
    for dword in 0..usize::from(kind != Kind::Absent) + usize::from(kind.is_wide()) {
        let new = wave.vgprs[STAGED_RESULT + dword].0;
        let old = &mut wave.vgprs[step.result + dword].0;
        for lane in 0..64 {
            old[lane] = if taken[lane] != 0 { new[lane] } else { old[lane] };
        }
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

#[inline(always)]
fn flush(kind: Kind, from: usize, to: usize, wave: &mut Wave) {
    let mut low = wave.vgprs[from].0;
    if kind == Kind::F32 {
        for bits in &mut low {
            *bits = f32::from_bits(*bits).flushed().to_bits();
        }
    } else {
        let mut high = wave.vgprs[from + 1].0;
        for (low, high) in low.iter_mut().zip(&mut high) {
            let bits = f64::from_bits(u64::from(*low) | u64::from(*high) << 32).flushed().to_bits();
            (*low, *high) = (bits as u32, (bits >> 32) as u32);
        }
        wave.vgprs[to + 1].0 = high;
    }
    wave.vgprs[to].0 = low;
}
