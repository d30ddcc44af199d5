//! A step run one lane at a time. It covers every meaning, value and mode.

use super::float::Float;
use super::half;
use super::step::Step;
use super::value::{Kind, MAX_SOURCES, Meaning, Raw, Signature, Value};
use crate::state::{Mode, Wave, lanes_of};

/// A meaning whose types are known only as it runs.
pub struct PerLane {
    signature: Signature,
    call: Box<dyn Fn([u64; MAX_SOURCES]) -> Raw + Send + Sync>,
}

/// One step.
pub struct ByLane {
    pub step: Step,
    pub exact: PerLane,
    /// What to run instead if MODE has any of these rounding bits.
    pub directed: Option<(u32, PerLane)>,
}

impl PerLane {
    pub fn new<P: 'static, M: Meaning<P>>(meaning: M) -> Self {
        Self { signature: M::SIGNATURE, call: Box::new(move |sources| meaning.call(sources)) }
    }
}

impl ByLane {
    /// Runs the whole step.
    #[inline(never)]
    pub fn run_all(&self, wave: &mut Wave) {
        self.finish(wave, wave.mask(self.step.enabled), 0);
    }

    /// Runs the `lanes` that are left, given the flags of those that are done.
    #[inline(never)]
    pub fn finish(&self, wave: &mut Wave, lanes: u64, mut flags: u64) {
        let mode = wave.mode;
        let directed = self.directed.as_ref().filter(|it| mode.has(it.0));
        let PerLane { signature, call } = directed.map_or(&self.exact, |it| &it.1);
        let Step { write, result, flag, flag_flips, .. } = self.step;
        for lane in lanes_of(lanes) {
            let raw = call(std::array::from_fn(|it| self.source(it, signature, wave, lane)));
            flags |= u64::from(raw.flag ^ (flag_flips != 0)) << lane;
            let value = flushed(raw.value, signature.result, mode, false);
            let mut low = value as u32;
            if write.narrows {
                low = half::narrow(f32::from_bits(low), mode);
            }
            if let Some((field, old)) = write.into {
                low = field.insert(low, wave.rows()[usize::from(old)].0[lane]);
            }
            if signature.result != Kind::Absent {
                wave.vgpr_mut(result)[lane] = low;
            }
            if signature.result.is_wide() {
                wave.vgpr_mut(result + 1)[lane] = (value >> 32) as u32;
            }
        }
        if signature.has_flag {
            wave.set_mask(flag, flags);
        }
    }

    fn source(&self, index: usize, signature: &Signature, wave: &Wave, lane: usize) -> u64 {
        let kind = signature.sources[index];
        let scalar = self.step.scalars[index].value(wave);
        let dword = |at: u16| wave.rows()[usize::from(self.step.rows[index] + at)].0[lane];
        let bits = match kind {
            Kind::Absent => 0,
            Kind::Mode => wave.mode.raw(),
            Kind::Mask => scalar >> lane & 1,
            Kind::Qword | Kind::F64 => u64::from(dword(0)) | u64::from(dword(1)) << 32 | scalar,
            _ => self.step.reads[index].apply(dword(0) | scalar as u32, wave.mode).into(),
        };
        flushed(bits, kind, wave.mode, true)
    }
}

/// A source or a result, without a denormal if MODE says so.
fn flushed(bits: u64, kind: Kind, mode: Mode, is_source: bool) -> u64 {
    fn of<F: Float>(bits: u64, mode: Mode, is_source: bool) -> u64 {
        let mode = F::mode(mode);
        let flush = if is_source { mode.flush_inputs } else { mode.flush_results };
        if flush { F::from_raw(bits).flushed().raw() } else { bits }
    }
    match kind {
        Kind::F32 => of::<f32>(bits, mode, is_source),
        Kind::F64 => of::<f64>(bits, mode, is_source),
        _ => bits,
    }
}
