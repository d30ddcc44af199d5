//! A launch that has been run up to one of its workgroups.

use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashMap;

use crate::effect::{Effect, Recorder};
use base::Cancel;
use code_object::Program;
use dispatch::{Dispatch, Options};
use emulator::{Context, Refusal, Workgroup};

/// How many instructions of a workgroup [`Stage::survey`] looks at.
const MAX_SURVEY_STEPS: u64 = 2_000_000;

self_cell::self_cell! {
    /// A [`Context`] that owns what it refers to, so that threads can pass it round.
    pub struct Stage {
        owner: (Arc<Program>, Dispatch),
        #[covariant]
        dependent: Context,
    }
}

/// Why a launch could not be run up to a workgroup.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StageError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("stopped while running the workgroups before this one")]
    Interrupted,
}

/// What one wave did at each instruction that it reached.
pub struct Survey {
    /// By instruction: its first execution, and how many there were.
    pub effects: FxHashMap<usize, (Effect, u64)>,
    /// Whether the wave was followed to its end, or to a fault.
    pub is_complete: bool,
}

impl Stage {
    /// Runs the workgroups before `workgroup` in dispatch order, since it may rely on their stores.
    /// One that faults, or that waits for a later one, is left where it stands.
    pub fn before(
        workgroup: [u32; 3],
        program: Arc<Program>,
        dispatch: Dispatch,
        options: &Options,
        cancel: &Cancel,
    ) -> Result<Self, StageError> {
        let stage = Self::try_new((program, dispatch), |(program, dispatch)| {
            Context::new(program, dispatch, options)
        })?;
        let context = stage.context();
        let started = Instant::now();
        let mut earlier = Workgroup::new(context, 0, &mut ());
        for index in 0..context.workgroup_index(workgroup) {
            earlier.restart(context, index, &mut ());
            while earlier.run_turn(context, &mut ()).is_ok() {
                let is_late = options.timeout.is_some_and(|limit| started.elapsed() > limit);
                if is_late || cancel.is_cancelled() {
                    return Err(StageError::Interrupted);
                }
                if earlier.is_finished() || earlier.take_stalled() {
                    break;
                }
            }
        }
        tracing::debug!(?workgroup, elapsed = ?started.elapsed(), "ran the earlier workgroups");
        Ok(stage)
    }

    /// The launch.
    pub fn context(&self) -> &Context<'_> {
        self.borrow_dependent()
    }

    /// Runs the workgroup in focus, and notes what its wave does.
    pub fn survey(&self, focus: Focus, cancel: &Cancel) -> Survey {
        let context = self.context();
        let mut workgroup =
            Workgroup::new(context, context.workgroup_index(focus.workgroup), &mut ());
        let mut effects: FxHashMap<usize, (Effect, u64)> = FxHashMap::default();
        let is_over = |_| {
            let pc = workgroup.waves[focus.wave].pc;
            let is_chosen = workgroup.current == focus.wave;
            let stepped = if !is_chosen {
                workgroup.step(context, &mut ())
            } else if let Some((_, count)) = effects.get_mut(&pc) {
                *count += 1;
                workgroup.step(context, &mut ())
            } else {
                let mut recorder = Recorder::new(context, focus.lane);
                let stepped = workgroup.step(context, &mut recorder);
                effects.insert(pc, (recorder.effect, 1));
                stepped
            };
            stepped.is_err() || workgroup.has_ended(focus.wave)
        };
        let is_complete = (0..MAX_SURVEY_STEPS).take_while(|_| !cancel.is_cancelled()).any(is_over);
        Survey { effects, is_complete }
    }
}

/// Which lane is looked at. It must lie within the launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Focus {
    pub workgroup: [u32; 3],
    pub wave: usize,
    pub lane: usize,
}
