//! A launch that has been run up to one of its workgroups.

use std::sync::Arc;
use std::time::Instant;

use base::Cancel;
use code_object::Program;
use dispatch::{Dispatch, Options};
use emulator::{Context, Refusal, Workgroup};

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
}

/// Which lane is looked at. It must lie within the launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Focus {
    pub workgroup: [u32; 3],
    pub wave: usize,
    pub lane: usize,
}
