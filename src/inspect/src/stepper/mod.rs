//! Steps one wave of a launch, forwards and backwards.
//!
//! The wave's workgroup runs in the order that a plain launch gives it, so the other waves move
//! whenever the chosen one has to wait. Earlier workgroups have run, and later ones have not.

mod stage;
mod survey;
#[cfg(test)]
mod tests;
mod timeline;
mod types;
mod watch;

use std::ops::Range;
use std::sync::Arc;

use crate::effect::{Area, Effect, LdsUse, Recorder};
use base::Cancel;
use emulator::Workgroup;
use emulator::state::Wave;
use isa::InFlight;
use timeline::State;

pub use stage::Focus;
pub use stage::{Stage, StageError};
pub use survey::{Stretches, Survey};
pub(super) use timeline::Timeline;
pub use types::{Origin, Types};
use watch::contents;
pub use watch::{Watch, WatchError};

/// Instructions between checkpoints, and so the most that a step back has to replay.
const CHECKPOINT_INTERVAL: u64 = 4096;
/// A wave's last instruction is replayed to see what it changed, unless it is further back.
const MAX_LOOK_BACK: u64 = 1 << 18;

/// A workgroup that can be moved through its run.
pub struct Stepper {
    stage: Arc<Stage>,
    timeline: Timeline,
    focus: Focus,
}

/// Where to move.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Move {
    /// Nowhere, but look at this wave and lane.
    Look { wave: usize, lane: usize },
    /// By this many of the wave's instructions.
    By(i64),
    /// To where the wave has finished this many instructions.
    ToStep(u64),
    /// To the wave's `nth` arrival at any of these instructions, counting from 1, or to its last.
    ToArrival { pcs: Vec<usize>, nth: u32 },
    /// Until something stops it.
    Run(Traps),
    /// Backwards until something stops it.
    Reverse(Traps),
}

/// What stops a run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Traps {
    /// Instructions, by index, that the chosen wave stops before.
    pub breakpoints: Vec<usize>,
    /// A run stops just after a change, and a run backwards just before it.
    pub watches: Vec<Watch>,
}

/// Why a move ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Arrived,
    Breakpoint,
    /// The watch with this index has changed, or going backwards is about to.
    Watch(usize),
    /// There is nothing further back.
    Start,
    /// The workgroup has finished.
    End,
    /// The next instruction faults, as this says.
    Fault(String),
    /// The wave never comes to the place asked for.
    Unreached,
    Cancelled,
}

/// Everything there is to see after a move.
pub struct Moment {
    /// Its global memory is this moment's until the next move begins.
    pub stage: Arc<Stage>,
    pub focus: Focus,
    pub stop: Stop,
    pub workgroup: Workgroup,
    /// The wave's last instruction, with the wave as it was before.
    pub last: Option<(Effect, Wave)>,
    /// What all the lanes of that instruction did in LDS.
    pub lds: LdsUse,
    pub types: Types,
    pub lds_type: Origin,
    pub flight: InFlight,
    /// How often the wave has already run the instruction that it stands at.
    pub visits: u32,
}

/// A trap that has reason: when, for which wave, and which.
type Hit = (u64, usize, Stop);

impl Stepper {
    /// Stands at the entry of the workgroup in focus, which `stage` has been run up to.
    pub fn new(stage: Stage, focus: Focus) -> Self {
        Self::with_interval(stage, focus, CHECKPOINT_INTERVAL)
    }

    fn with_interval(stage: Stage, focus: Focus, interval: u64) -> Self {
        let context = stage.context();
        let timeline = Timeline::new(context, context.workgroup_index(focus.workgroup), interval);
        Self { stage: Arc::new(stage), timeline, focus }
    }

    /// Makes a move. A cancelled one ends wherever it has got to.
    pub fn go(&mut self, to: &Move, cancel: &Cancel) -> Moment {
        let steps = self.timeline.now.workgroup.waves[self.focus.wave].steps;
        let stop = match to {
            &Move::Look { wave, lane } => {
                self.focus.wave = wave;
                self.focus.lane = lane;
                Stop::Arrived
            }
            Move::By(..0) if steps == 0 => Stop::Start,
            &Move::By(count) => self.reach_step(steps.saturating_add_signed(count), cancel),
            &Move::ToStep(step) => self.reach_step(step, cancel),
            Move::ToArrival { pcs, nth } => self.reach_arrival(pcs, *nth, cancel),
            Move::Run(traps) => self.run(traps, cancel),
            Move::Reverse(traps) => self.reverse(traps, cancel),
        };
        self.moment(stop)
    }

    /// Runs until `is_there`, which is asked of the present first.
    fn advance(&mut self, cancel: &Cancel, mut is_there: impl FnMut(&State) -> bool) -> Stop {
        let context = self.stage.context();
        while !is_there(&self.timeline.now) {
            if cancel.is_cancelled() {
                return Stop::Cancelled;
            }
            if !self.timeline.tick(context, &mut ()) {
                let Some(fault) = self.timeline.fault() else { return Stop::End };
                self.focus.wave = fault.site.wave as usize;
                return Stop::Fault(fault.diagnostic(context).message);
            }
        }
        Stop::Arrived
    }

    fn reach_step(&mut self, step: u64, cancel: &Cancel) -> Stop {
        let wave = self.focus.wave;
        let steps = move |state: &State| state.workgroup.waves[wave].steps;
        if steps(&self.timeline.now) > step {
            self.timeline.restore(self.stage.context(), |state| steps(state) < step);
        }
        self.advance(cancel, |state| {
            state.workgroup.has_ended(wave) || steps(state) == step && state.is_turn_of(wave)
        })
    }

    fn reach_arrival(&mut self, pcs: &[usize], nth: u32, cancel: &Cancel) -> Stop {
        let wave = self.focus.wave;
        let mut arrivals = 0;
        let mut last = None;
        self.timeline.seek(self.stage.context(), 0);
        let stop = self.advance(cancel, |state| {
            if is_before(state, wave, pcs) {
                arrivals += 1;
                last = Some(state.time);
            }
            arrivals >= nth || state.workgroup.has_ended(wave)
        });
        if stop == Stop::Cancelled {
            return stop;
        }
        self.focus.wave = wave;
        self.timeline.seek(self.stage.context(), last.unwrap_or(0));
        if last.is_some() { Stop::Arrived } else { Stop::Unreached }
    }

    fn run(&mut self, traps: &Traps, cancel: &Cancel) -> Stop {
        let start = self.timeline.now.time;
        let mut first = None;
        let stop = self.find_hits(traps, cancel, u64::MAX, |hit| {
            // The breakpoint that the wave stands at must not stop it again.
            let is_new = hit.0 > start || hit.2 != Stop::Breakpoint;
            first = Some(hit).filter(|_| is_new);
            is_new
        });
        let Some((_, wave, reason)) = first else { return stop };
        self.focus.wave = wave;
        reason
    }

    /// Replays one stretch between checkpoints after another, from the latest, for its last hit.
    fn reverse(&mut self, traps: &Traps, cancel: &Cancel) -> Stop {
        let now = self.timeline.now.time;
        let mut end = now;
        while end > 0 {
            self.timeline.restore(self.stage.context(), |state| state.time < end);
            let start = self.timeline.now.time;
            let mut last = None;
            let stop = self.find_hits(traps, cancel, end, |hit| {
                last = Some(hit).filter(|hit| hit.0 < now).or(last.take());
                false
            });
            if stop == Stop::Cancelled {
                return stop;
            }
            if let Some((time, wave, reason)) = last {
                self.timeline.seek(self.stage.context(), time);
                self.focus.wave = wave;
                return reason;
            }
            end = start;
        }
        self.timeline.seek(self.stage.context(), 0);
        Stop::Start
    }

    /// Runs up to the time `end`, and tells `found` of each hit until it says to stop. A hit's time
    /// is that before the instruction concerned.
    fn find_hits(
        &mut self,
        traps: &Traps,
        cancel: &Cancel,
        end: u64,
        mut found: impl FnMut(Hit) -> bool,
    ) -> Stop {
        let stage = self.stage.clone();
        let wave = self.focus.wave;
        let mut held = vec![Vec::new(); traps.watches.len()];
        let mut holds = Vec::new();
        let mut runner = None;
        self.advance(cancel, |state| {
            for (index, (watch, held)) in traps.watches.iter().zip(&mut held).enumerate() {
                holds.clear();
                watch.read(stage.context(), &state.workgroup, wave, &mut holds);
                std::mem::swap(held, &mut holds);
                if let Some(runner) = runner.filter(|_| *held != holds)
                    && found((state.time - 1, runner, Stop::Watch(index)))
                {
                    return true;
                }
            }
            runner = Some(state.workgroup.current);
            is_before(state, wave, &traps.breakpoints)
                && found((state.time, wave, Stop::Breakpoint))
                || state.time >= end
        })
    }

    fn moment(&mut self, stop: Stop) -> Moment {
        let context = self.stage.context();
        let Focus { wave, lane, .. } = self.focus;
        let now = self.timeline.now.time;
        let timeline = &mut self.timeline;
        let recent = timeline.now.pasts[wave].last_time.filter(|time| now - time <= MAX_LOOK_BACK);
        let mut lds = LdsUse::default();
        let last = recent.map(|time| {
            // Run the last instruction again under a recorder, and return to the present.
            timeline.seek(context, time);
            let before = timeline.now.workgroup.waves[wave].clone();
            let mut recorder = Recorder::new(context, lane);
            recorder.lds = Some(&mut lds);
            timeline.tick(context, &mut recorder);
            timeline.seek(context, now);
            (recorder.effect, before)
        });
        let State { workgroup, pasts, lds_type, .. } = &timeline.now;
        Moment {
            stage: self.stage.clone(),
            focus: self.focus,
            stop,
            workgroup: workgroup.clone(),
            last,
            lds,
            types: pasts[wave].types.clone(),
            lds_type: *lds_type,
            flight: pasts[wave].flight.clone(),
            visits: pasts[wave].visits.get(workgroup.waves[wave].pc).copied().unwrap_or(0),
        }
    }
}

impl Moment {
    /// The wave in focus.
    pub fn wave(&self) -> &Wave {
        &self.workgroup.waves[self.focus.wave]
    }

    /// How many bytes an area has.
    pub fn size_of(&self, area: Area) -> u64 {
        let context = self.stage.context();
        match area {
            Area::Region(id) => context.memory.get(id).map_or(0, |region| region.bytes),
            Area::Lds => context.lds_bytes.into(),
            Area::Scratch => context.scratch_bytes.into(),
        }
    }

    /// The bytes of an area at these offsets.
    pub fn contents(&self, area: Area, offsets: Range<u64>) -> Vec<u8> {
        let Focus { wave, lane, .. } = self.focus;
        let offsets = offsets.start..offsets.end.min(self.size_of(area));
        contents(self.stage.context(), &self.workgroup, (wave, lane), area, offsets)
    }
}

/// Whether the next thing to happen is that `wave` runs one of these instructions.
fn is_before(state: &State, wave: usize, pcs: &[usize]) -> bool {
    state.is_turn_of(wave) && pcs.contains(&state.workgroup.waves[wave].pc)
}
