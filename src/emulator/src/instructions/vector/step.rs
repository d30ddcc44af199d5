//! The lane loops: one function applied to whole registers, under EXEC and the denormal mode.
//!
//! A [`fast`] kernel gets loops of its own for each wave size and host instruction set. They know
//! only the usual case. When some lanes are off or denormals are flushed, they run on staged rows
//! between the two passes of [`super::staging`]. A [`slow`] kernel shares the loop as well, and
//! costs next to nothing to compile.

use multiversion::multiversion;

use super::staging::{LANE_BITS, Staging, Step};
use super::value::{Kind, MAX_SOURCES, Meaning, Signature, Value};
use crate::instructions::operation::Compute;
use crate::state::{Mode, Scalar, Slot, Wave, ZERO_ROW, lanes_of};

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
    connect: Box<dyn FnOnce(Staging) -> Compute>,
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

/// Which of a step's sources a loop reads from rows, and which from scalars, a bit for each.
type Shape = (u8, u8);

/// A kernel for an operation that inner loops are made of.
pub fn fast<P: 'static, M: Meaning<P> + Copy>(meaning: M) -> Kernel {
    let connect = move |staging: Staging| {
        let lanes = staging.lanes;
        let direct = staging.direct;
        let staged = vectorised(staging.staged, lanes, meaning, None);
        let unusual = staging.around(staged);
        match direct.enabled {
            Slot::EXEC => vectorised(direct, lanes, meaning, Some(unusual)),
            _ => unusual,
        }
    };
    Kernel { signature: M::SIGNATURE, connect: Box::new(connect), directed: None }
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
        let Ports { result, flag, enabled, .. } = *ports;
        let mut step =
            Step { rows: [ZERO_ROW; _], scalars: [Scalar::ZERO; _], result, flag, enabled };
        for (index, source) in ports.sources.iter().enumerate().take(MAX_SOURCES) {
            match *source {
                Source::Row(row) => step.rows[index] = row,
                Source::Scalar(scalar) => step.scalars[index] = scalar,
            }
        }
        let directed = self.directed.map(|kernel| kernel.connect(ports, lanes));
        (self.connect)(Staging::new(step, self.signature, lanes, directed))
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

const ALL_ROWS: Shape = (0b1111, 0b0000);
const FIRST_IS_SCALAR: Shape = (0b1110, 0b0001);
const ANY: Shape = (0b1111, 0b1111);

/// The loop for `step`, which leaves all but the usual case to `unusual` if there is one.
#[multiversion(targets("x86_64+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn vectorised<P: 'static, M: Meaning<P>>(
    step: Step,
    lanes: u32,
    meaning: M,
    unusual: Option<Compute>,
) -> Compute {
    macro_rules! looped {
        ($lanes:literal, $shape:ident) => {
            Box::new(move |wave| {
                if !is_usual::<$lanes>(M::SIGNATURE, wave) {
                    std::hint::cold_path();
                    if let Some(unusual) = &unusual {
                        return unusual(wave);
                    }
                }
                run::<$lanes, P, M>(&step, $shape, &meaning, wave);
            })
        };
    }
    match (lanes, step.shape(M::SIGNATURE)) {
        (64, ALL_ROWS) => looped!(64, ALL_ROWS),
        (64, FIRST_IS_SCALAR) => looped!(64, FIRST_IS_SCALAR),
        (64, _) => looped!(64, ANY),
        (_, ALL_ROWS) => looped!(32, ALL_ROWS),
        (_, FIRST_IS_SCALAR) => looped!(32, FIRST_IS_SCALAR),
        (_, _) => looped!(32, ANY),
    }
}

/// Whether every lane is active, and MODE asks for what the host does anyway.
#[inline(always)]
fn is_usual<const N: usize>(signature: Signature, wave: &Wave) -> bool {
    let keeps_denormals = signature.denormal_bits();
    wave.is_full::<N>() && wave.mode.0 & (Mode::ROUNDING | keeps_denormals) == keeps_denormals
}

#[inline(always)]
fn run<const N: usize, P, M: Meaning<P>>(step: &Step, shape: Shape, meaning: &M, wave: &mut Wave) {
    let signature = M::SIGNATURE;
    // The result may overwrite a source, so it is whole before any of it is stored.
    let mut low = [0; N];
    let mut high = [0; N];
    let mut flags = [0; N];
    for lane in 0..N {
        let (value, flag) = meaning.call(step.load(signature, shape, wave, lane));
        low[lane] = value as u32;
        high[lane] = (value >> 32) as u32;
        flags[lane] = if flag { LANE_BITS[lane] } else { 0 };
    }
    let result = usize::from(step.result);
    if !matches!(signature.result, Kind::Absent) {
        wave.vgprs[result].0[..N].copy_from_slice(&low);
    }
    if signature.result.is_wide() {
        wave.vgprs[result + 1].0[..N].copy_from_slice(&high);
    }
    if signature.has_flag && step.flag != Slot::DISCARD {
        let mut mask = 0;
        for half in 0..N / 32 {
            let mut bits = 0;
            for flag in &flags[32 * half..][..32] {
                bits |= flag;
            }
            mask |= u64::from(bits) << (32 * half);
        }
        if N == 64 {
            wave.set_sgpr64(step.flag, mask & wave.sgpr64(step.enabled));
        } else {
            wave.set_sgpr(step.flag, mask as u32 & wave.sgpr(step.enabled));
        }
    }
}

type PerLane = Box<dyn Fn([u64; MAX_SOURCES]) -> (u64, bool) + Send + Sync>;

fn shared(signature: Signature, meaning: PerLane) -> Kernel {
    let connect = move |staging: Staging| -> Compute {
        let step = staging.staged;
        let result = usize::from(staging.staged.result);
        staging.around(Box::new(move |wave| {
            let mut mask = 0;
            for lane in lanes_of(wave.mask(step.enabled)) {
                let (value, flag) = meaning(step.load(signature, ANY, wave, lane));
                wave.vgprs[result].0[lane] = value as u32;
                wave.vgprs[result + 1].0[lane] = (value >> 32) as u32;
                mask |= u64::from(flag) << lane;
            }
            if signature.has_flag {
                wave.set_mask(step.flag, mask);
            }
        }))
    };
    Kernel { signature, connect: Box::new(connect), directed: None }
}

impl Step {
    /// The cheapest shape of loop that reads all that it has.
    fn shape(&self, signature: Signature) -> Shape {
        let is_scalar = |index: usize| {
            let kind = signature.sources[index];
            self.rows[index] == ZERO_ROW && !matches!(kind, Kind::Absent | Kind::Mode | Kind::Mask)
        };
        match (is_scalar(0), (1..MAX_SOURCES).any(is_scalar)) {
            (false, false) => ALL_ROWS,
            (true, false) => FIRST_IS_SCALAR,
            (_, true) => ANY,
        }
    }

    #[inline(always)]
    fn load(&self, signature: Signature, shape: Shape, wave: &Wave, lane: usize) -> [u64; 4] {
        let [a, b, c, d] = signature.sources;
        [
            self.source(0, a, shape, wave, lane),
            self.source(1, b, shape, wave, lane),
            self.source(2, c, shape, wave, lane),
            self.source(3, d, shape, wave, lane),
        ]
    }

    #[inline(always)]
    fn source(&self, index: usize, kind: Kind, shape: Shape, wave: &Wave, lane: usize) -> u64 {
        let row = usize::from(self.rows[index]);
        let scalar = self.scalars[index];
        let has_row = shape.0 >> index & 1 != 0;
        let has_scalar = shape.1 >> index & 1 != 0;
        let mut low = 0;
        let mut high = 0;
        match kind {
            Kind::Absent => return 0,
            Kind::Mode => return wave.mode.raw(),
            Kind::Mask => {
                let half = (scalar.value(wave) >> (lane & 32)) as u32;
                return (half & LANE_BITS[lane]).into();
            }
            _ => {}
        }
        if has_row {
            low = wave.vgprs[row].0[lane];
            high = if kind.is_wide() { wave.vgprs[row + 1].0[lane] } else { 0 };
        }
        if has_scalar {
            low |= scalar.dword(wave);
            high |= if kind.is_wide() { (scalar.value(wave) >> 32) as u32 } else { 0 };
        }
        u64::from(low) | u64::from(high) << 32
    }
}
