//! The vector loop: one meaning applied to 32 lanes at a time, under EXEC and the denormal mode.

use super::by_lane::ByLane;
use super::float::Float;
use super::half::SMALLEST_NORMAL;
use super::shaping::{Read, Write};
use super::step::Step;
use super::value::{Kind, MAX_SOURCES, Meaning, Signature, Value};
use crate::host::{Group, Host, LANE_BITS, PASS, this_host, vectorised};
use crate::instructions::operation::Compute;
use crate::state::{Mode, Slot, Wave, ZERO_ROW};

/// How many copies of the loop a meaning gets. Each tier adds to the one before.
pub const VECTOR: u8 = 0;
pub const FAST: u8 = 1;
pub const FUSING: u8 = 2;

/// What one copy of the loop allows for.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// Every source is a row. Like the next, it takes no denormal that would have to be flushed.
    Rows,
    FirstIsScalar,
    Any,
    /// It also applies a step's [`Read`] and [`Write`].
    Shaped,
}

type Pass = [u32; PASS];

vectorised! {
    /// The cheapest loop that suits `step`.
    pub fn compile<const TIER: u8, P: 'static, M: Meaning<P> + Copy>(
        step: Step,
        meaning: M,
        by_lane: ByLane,
    ) -> Compute {
        let host = this_host!();
        let by_lane = std::sync::Arc::new(by_lane);
        macro_rules! looped {
            ($shape:expr, $otherwise:expr) => {{
                let by_lane = by_lane.clone();
                let otherwise = $otherwise;
                Box::new(move |wave: &mut Wave| {
                    if !is_usual(&step, $shape, M::SIGNATURE, wave) {
                        std::hint::cold_path();
                        return otherwise(wave);
                    }
                    run::<P, M>(host, &step, $shape, &meaning, &by_lane, wave);
                }) as Compute
            }};
        }
        let slowly = by_lane.clone();
        let slowly = move |wave: &mut Wave| slowly.run_all(wave);
        let shape = shape(&step, M::SIGNATURE);
        if const { TIER == FUSING && M::SIGNATURE.is_narrow() } && shape == Shape::Shaped {
            return looped!(Shape::Shaped, slowly);
        }
        let any = looped!(Shape::Any, slowly);
        match shape {
            _ if const { TIER == VECTOR } || !is_tuned(host) => any,
            Shape::Rows => looped!(Shape::Rows, any),
            Shape::FirstIsScalar => looped!(Shape::FirstIsScalar, any),
            _ => any,
        }
    }
}

#[inline(always)]
fn is_tuned<H: Host>(_: H) -> bool {
    H::IS_TUNED
}

fn shape(step: &Step, signature: Signature) -> Shape {
    let is_scalar = |index: usize| {
        let kind = signature.sources[index];
        step.rows[index] == ZERO_ROW && !matches!(kind, Kind::Absent | Kind::Mode | Kind::Mask)
    };
    match (is_scalar(0), (1..MAX_SOURCES).any(is_scalar)) {
        _ if step.reads != [Read::default(); _] || step.write != Write::default() => Shape::Shaped,
        (false, false) => Shape::Rows,
        (true, false) => Shape::FirstIsScalar,
        (_, true) => Shape::Any,
    }
}

/// Whether a loop of this shape can run under the wave's MODE.
#[inline(always)]
fn is_usual(step: &Step, shape: Shape, signature: Signature, wave: &mut Wave) -> bool {
    if !signature.may_round() && shape != Shape::Shaped {
        return true;
    }
    if (wave.mode.0 ^ Mode::default().0) & step.usual_bits != 0 {
        return false;
    }
    if matches!(shape, Shape::Any | Shape::Shaped) || !wave.mode.single().flush_inputs {
        return true;
    }
    macro_rules! has_no_denormal {
        ($($index:literal)*) => {$(
            match (signature.sources[$index], shape) {
                (Kind::F32, Shape::FirstIsScalar) if $index == 0 => {
                    !f32::from_bits(step.scalars[0].dword(wave)).is_subnormal()
                }
                (Kind::F32, _) => wave.find_flushed(step.rows[$index].into()),
                _ => true,
            }
        )&&*};
    }
    has_no_denormal!(0 1 2 3)
}

/// One source, as it stays for the whole step.
#[derive(Clone, Copy)]
struct Input {
    kind: Kind,
    row: Option<usize>,
    scalar: u64,
    read: Read,
    flush: bool,
}

#[inline(always)]
fn run<P, M: Meaning<P>>(
    host: impl Host,
    step: &Step,
    shape: Shape,
    meaning: &M,
    by_lane: &ByLane,
    wave: &mut Wave,
) {
    let signature = M::SIGNATURE;
    let [a, b, c, d] = [
        Input::new(step, 0, shape, signature, wave),
        Input::new(step, 1, shape, signature, wave),
        Input::new(step, 2, shape, signature, wave),
        Input::new(step, 3, shape, signature, wave),
    ];
    let write = if shape == Shape::Shaped { step.write } else { Write::default() };
    let mode = wave.mode;
    let result = usize::from(step.result);
    let flush = signature.result == Kind::F32 && mode.single().flush_results;
    let is_flushed = flush
        && write == Write::default()
        && (wave.mask(step.enabled) == wave.all_lanes || wave.is_flushed(result));
    let mut flags = 0;
    let mut deferred = 0;
    let mut pass = 0;
    loop {
        let mut lanes = wave.sgpr(step.enabled.plus(pass as u8));
        if lanes != 0 {
            // The top bit is set in a lane whose result this loop cannot give.
            let mut rare = [0; PASS];
            let [a, b, c, d] = [
                a.load(host, wave, pass, &mut rare),
                b.load(host, wave, pass, &mut rare),
                c.load(host, wave, pass, &mut rare),
                d.load(host, wave, pass, &mut rare),
            ];
            let mut low = [0; PASS];
            let mut high = [0; PASS];
            let mut flagged = [0; PASS];
            for lane in 0..PASS {
                let value = |it: &[Pass; 2]| u64::from(it[0][lane]) | u64::from(it[1][lane]) << 32;
                let raw = meaning.call([value(&a), value(&b), value(&c), value(&d)]);
                low[lane] = raw.value as u32;
                high[lane] = (raw.value >> 32) as u32;
                flagged[lane] = u32::from(raw.flag).wrapping_neg();
                rare[lane] |= u32::from(raw.is_rare).wrapping_neg();
            }
            if flush {
                low = flushed(low);
            }
            if write.narrows {
                mark_unlike_f16(&low, mode.half_and_double().flush_results, &mut rare);
                low = host.narrow(low);
            }
            if let Some((field, old)) = write.into {
                let old = &wave.rows()[usize::from(old)].passes()[pass];
                low = each!(|lane| field.insert(low[lane], old[lane]));
            }
            if signature.defers || shape == Shape::Shaped {
                let rare = host.signs(&rare) & lanes;
                deferred |= u64::from(rare) << (PASS * pass);
                lanes &= !rare;
            }
            if signature.result != Kind::Absent {
                store(host, low, lanes, &mut wave.row_mut(result, is_flushed).passes_mut()[pass]);
            }
            if signature.result.is_wide() {
                store(host, high, lanes, &mut wave.row_mut(result + 1, false).passes_mut()[pass]);
            }
            if signature.has_flag && step.flag != Slot::DISCARD {
                flags |=
                    u64::from((host.signs(&flagged) ^ step.flag_flips) & lanes) << (PASS * pass);
            }
        }
        // Counting to a number that the compiler cannot see keeps the loop's body to one copy.
        if pass + 1 >= usize::from(step.passes) {
            break;
        }
        pass = (pass + 1) % 2;
    }
    if deferred != 0 {
        std::hint::cold_path();
        by_lane.finish(wave, deferred, flags);
    } else if signature.has_flag {
        wave.set_mask(step.flag, flags);
    }
}

impl Input {
    #[inline(always)]
    fn new(step: &Step, index: usize, shape: Shape, signature: Signature, wave: &Wave) -> Self {
        let kind = signature.sources[index];
        let is_general = matches!(shape, Shape::Any | Shape::Shaped);
        let is_scalar = shape == Shape::FirstIsScalar && index == 0;
        let row = usize::from(step.rows[index]);
        let is_data = !matches!(kind, Kind::Absent | Kind::Mode | Kind::Mask);
        let read =
            if shape == Shape::Shaped && is_data { step.reads[index] } else { Read::default() };
        let scalar = match kind {
            Kind::Absent => 0,
            Kind::Mode => wave.mode.raw(),
            _ if is_data && !is_general && !is_scalar => 0,
            Kind::Mask | Kind::Qword | Kind::F64 => step.scalars[index].value(wave),
            _ => step.scalars[index].dword(wave).into(),
        };
        let flush = kind == Kind::F32
            && is_general
            && wave.mode.single().flush_inputs
            && !read.widens
            && (read.selection.is_some() || !wave.is_flushed(row));
        Self { kind, row: (is_data && !is_scalar).then_some(row), scalar, read, flush }
    }

    /// Its low dwords, and its high ones.
    #[inline(always)]
    fn load(self, host: impl Host, wave: &Wave, pass: usize, rare: &mut Pass) -> [Pass; 2] {
        let mut low = [self.scalar as u32; PASS];
        let mut high = [(self.scalar >> 32) as u32; PASS];
        if self.kind == Kind::Mask {
            let bits = (self.scalar >> (PASS * pass)) as u32;
            return [each!(|lane| bits & LANE_BITS[lane]), [0; _]];
        }
        if let Some(row) = self.row {
            let from = &wave.rows()[row].passes()[pass];
            low = each!(|lane| low[lane] | from[lane]);
            if self.kind.is_wide() {
                let from = &wave.rows()[row + 1].passes()[pass];
                high = each!(|lane| high[lane] | from[lane]);
            }
        }
        if let Some(selection) = self.read.selection {
            low = each!(|lane| selection.of_dword(low[lane]));
        }
        if self.read.widens {
            low = host.widen(low);
            mark_unlike_f16(&low, wave.mode.half_and_double().flush_inputs, rare);
        }
        if self.flush {
            low = flushed(low);
        }
        [low, high]
    }
}

#[inline(always)]
fn flushed(values: Pass) -> Pass {
    each!(|lane| f32::from_bits(values[lane]).flushed().to_bits())
}

/// Marks the values on which the host's conversions to and from f16 may differ from the GPU's:
/// NaNs, those beyond the range, and denormals if they are flushed.
#[inline(always)]
fn mark_unlike_f16(values: &Pass, flush: bool, rare: &mut Pass) {
    const LARGEST: f32 = 65504.0;
    let magnitudes: Pass = each!(|lane| values[lane] & !(1 << 31));
    *rare = each!(|lane| rare[lane] | LARGEST.to_bits().wrapping_sub(magnitudes[lane]));
    if flush {
        let is_tiny =
            |bits: u32| bits.wrapping_sub(SMALLEST_NORMAL.to_bits()) & bits.wrapping_neg();
        *rare = each!(|lane| rare[lane] | is_tiny(magnitudes[lane]));
    }
}

/// Writes some lanes of a pass.
#[inline(always)]
pub fn store(host: impl Host, mut values: Pass, lanes: u32, to: &mut Pass) {
    // A blend, because masked stores are slow on some hosts.
    if lanes != u32::MAX {
        let [new, old]: [[Group; 4]; 2] = bytemuck::cast([values, *to]);
        let [a, b, c, d] = lanes.to_le_bytes();
        values = bytemuck::cast([
            host.blend(a, new[0], old[0]),
            host.blend(b, new[1], old[1]),
            host.blend(c, new[2], old[2]),
            host.blend(d, new[3], old[3]),
        ]);
    }
    *to = values;
}
