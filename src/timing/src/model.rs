//! From one compute unit to the whole launch.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::cost::Cost;
use super::replay::{self, Setup, Tally};
use super::rules::Rules;
use super::{Gpu, Relief, Timeline, share};
use analysis::Demand;
use base::Cancel;
use code_object::Program;
use dispatch::{Dispatch, Options, Outcome};
use emulator::Context;
use inspect::recording::{RecordedWave, Recording, Unrecorded};

/// A replay takes in more rounds of workgroups while it stays under this many instructions.
const CHEAP_STEPS: usize = 100_000;
const MOST_ROUNDS: usize = 6;
/// The dispatcher of each shader engine starts a wave this often, and a die has this many.
const WAVE_START_CYCLES: f64 = 4.0;
const ENGINES: f64 = 4.0;

/// Why a launch has no estimate.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum NoEstimate {
    #[error("the emulator cannot run it")]
    Refused,
    #[error("{gpu} is a {of}, and the kernel is for {kernel}")]
    OtherTarget { gpu: &'static str, of: &'static str, kernel: &'static str },
    #[error("{0} has no published timings and no near kin; `profile` gives its counts")]
    NoFigures(&'static str),
    #[error(transparent)]
    Unrecorded(#[from] Unrecorded),
}

/// A recorded launch on a GPU model.
pub struct Model {
    pub gpu: Gpu,
    pub rules: Rules,
    pub(crate) program: Arc<Program>,
    pub(crate) recording: Recording,
    /// For each region, the bytes of the different lines that a workgroup reaches.
    pub(crate) touched: BTreeMap<u16, f64>,
    /// Of the whole grid.
    pub(crate) workgroups: u64,
    /// How many fit in the replayed unit.
    pub(crate) resident: usize,
}

/// A replay, scaled to the launch.
pub struct Run {
    pub(crate) tally: Tally,
    /// How many workgroups the tally has.
    pub(crate) groups: usize,
    pub(crate) cycles: f64,
    /// The clock that is likely, and the one that the replay assumed.
    pub(crate) mhz: f64,
    pub(crate) replayed_mhz: f64,
}

/// How many workgroups of a launch a whole GPU holds at once.
pub fn resident_workgroups(gpu: &Gpu, demand: &Demand) -> u64 {
    let units = gpu.compute_units / Rules::of(demand.processor).compute_units;
    u64::from(units * demand.workgroups())
}

impl Model {
    /// Records a launch. `demand` is its kernel's, for this launch. The GPU follows the target by default.
    pub fn new(
        program: &Arc<Program>,
        dispatch: &Dispatch,
        demand: &Demand,
        gpu: Option<Gpu>,
        options: &Options,
        cancel: &Cancel,
    ) -> Result<Self, NoEstimate> {
        let kernel = demand.processor;
        if let Some(gpu) = gpu.filter(|gpu| gpu.processor != kernel.name && !kernel.is_generic()) {
            return Err(NoEstimate::OtherTarget {
                gpu: gpu.name,
                of: gpu.processor,
                kernel: kernel.name,
            });
        }
        let gpu = gpu.or_else(|| Gpu::nearest(kernel)).ok_or(NoEstimate::NoFigures(kernel.name))?;
        let context = Context::new(program, dispatch, options).or(Err(NoEstimate::Refused))?;
        let rules = Rules::of(demand.processor);
        let workgroups = dispatch.workgroups();
        let resident = demand.workgroups();
        let at_once = resident_workgroups(&gpu, demand);
        let neighbours: Vec<u64> =
            (0..at_once.min(workgroups)).step_by(gpu.dies as usize).collect();
        let recording = Recording::of(&context, &neighbours, cancel);
        context.finish(Outcome::default());
        let recording = recording?;
        Ok(Self {
            gpu,
            rules,
            program: program.clone(),
            touched: share::touched_bytes(&recording, kernel),
            recording,
            workgroups,
            resident: resident as usize,
        })
    }

    /// Replays it at the clock that its power allows.
    pub fn run(&self) -> Run {
        let at_peak = self.replay(self.gpu.peak_mhz, None, None);
        let mhz = self.likely_mhz(&at_peak);
        // Memory keeps its speed when the clock drops, and so needs fewer cycles.
        if mhz > 0.95 * self.gpu.peak_mhz {
            return Run { mhz, ..at_peak };
        }
        let slower = self.replay(mhz, None, None);
        Run { mhz: self.likely_mhz(&slower), ..slower }
    }

    /// The same replay, drawn.
    pub fn timeline(&self, run: &Run) -> Timeline {
        let mut timeline = Timeline::default();
        self.replay(run.replayed_mhz, None, Some(&mut timeline));
        timeline.tracks.retain(|track| !track.slices.is_empty());
        timeline
    }

    pub(crate) fn units(&self) -> f64 {
        f64::from(self.gpu.compute_units / self.rules.compute_units)
    }

    /// How many workgroups the busiest unit gets.
    pub(crate) fn groups_per_unit(&self) -> u64 {
        self.workgroups.div_ceil(self.units() as u64)
    }

    /// How many units are at work, on average.
    pub(crate) fn active_units(&self) -> f64 {
        self.workgroups as f64 / self.groups_per_unit() as f64
    }

    /// Scales a figure of a replay to all that such a unit does.
    pub(crate) fn per_unit(&self, run: &Run, figure: f64) -> f64 {
        figure * self.groups_per_unit() as f64 / run.groups as f64
    }

    /// Power goes with the work of the matrix units, and the clock drops with it.
    fn likely_mhz(&self, run: &Run) -> f64 {
        let Gpu { peak_mhz, capped_mhz, launch_seconds, .. } = self.gpu;
        let cycles = run.cycles + launch_seconds * peak_mhz * 1e6;
        let busy = self.per_unit(run, run.tally.matrix.max(run.tally.valu)) / cycles;
        peak_mhz - (peak_mhz - capped_mhz) * busy.min(1.0) * self.active_units() / self.units()
    }

    /// Replays a few rounds of workgroups, and takes later rounds to be like the last of them.
    pub(crate) fn replay(
        &self,
        mhz: f64,
        relief: Option<Relief>,
        timeline: Option<&mut Timeline>,
    ) -> Run {
        let resident = self.resident + usize::from(relief == Some(Relief::Occupancy));
        let steps =
            |waves: &Vec<RecordedWave>| waves.iter().map(|it| it.steps.len()).sum::<usize>();
        let all = self.groups_per_unit();
        let mut recorded = &self.recording.workgroups[..];
        if all == 1 {
            // The launch lasts as long as its longest workgroup.
            let longest = recorded.iter().max_by_key(|waves| steps(waves));
            recorded = longest.map_or(recorded, std::slice::from_ref);
        }
        let round = resident * recorded.iter().map(steps).max().unwrap_or(0);
        let rounds = (CHEAP_STEPS / round.max(1)).clamp(2, MOST_ROUNDS);
        let groups = all.min((rounds * resident) as u64) as usize;
        let mut costs = vec![None; self.program.code.len()];
        for step in recorded.iter().flatten().flat_map(|wave| &wave.steps) {
            let instruction = &self.program.code[step.pc as usize].instruction;
            costs[step.pc as usize].get_or_insert_with(|| Cost::of(instruction, &self.rules));
        }
        let per_engine = self.active_units() / (f64::from(self.gpu.dies) * ENGINES);
        let setup = Setup {
            program: &self.program,
            costs: &costs,
            rules: &self.rules,
            share: &self.share(mhz),
            recorded,
            groups,
            resident,
            wave_interval: (WAVE_START_CYCLES * per_engine) as u64,
            relief,
        };
        let tally = replay::run(setup, timeline);
        let end = tally.ends.last().copied().unwrap_or(0) as f64;
        let first_round = tally.ends.get(resident - 1).copied().unwrap_or(0) as f64;
        // Work that is still queued at the end, or was done early, does not make a unit faster.
        let busiest = [tally.matrix, tally.valu, tally.lds, tally.caches, tally.memory];
        let least = busiest.into_iter().fold(0.0, f64::max) / groups as f64;
        let each_later =
            least.max((end - first_round) / groups.saturating_sub(resident).max(1) as f64);
        let cycles =
            (end + (all - groups as u64) as f64 * each_later).max(least * all as f64).max(1.0);
        Run { tally, groups, cycles, mhz, replayed_mhz: mhz }
    }
}
