//! Estimates how long a launch of a report would take on a GPU.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::codes::NO_ESTIMATE;
use super::{LaunchReport, Report, RunOptions};
use analysis::{Analysis, Demand};
use base::Cancel;
use diagnostic::{Diagnostic, Origin, Severity, Span};
use launch::{Dispatch, Prepared, Verdict};
use timing::{Estimate, Gain, Gpu, LineTime, Model, NoEstimate, Run, Timeline};

/// One launch, replayed.
pub struct Estimated {
    /// Of all its steps together.
    pub estimate: Arc<Estimate>,
    /// One for each of [`LaunchReport::parts`].
    pub parts: Vec<Arc<Replayed>>,
}

/// One kernel's run, replayed.
pub struct Replayed {
    pub estimate: Arc<Estimate>,
    /// Each line that ran, and each that calls a macro.
    pub lines: BTreeMap<Span, LineTime>,
    model: Model,
    run: Run,
}

impl Estimated {
    /// Gives the launch, and each of its steps, its figures.
    pub fn add_to(&self, launch: &mut LaunchReport) {
        launch.estimate = Some(self.estimate.clone());
        for (step, part) in launch.steps.iter_mut().zip(&self.parts) {
            step.estimate = Some(part.estimate.clone());
        }
    }
}

impl Replayed {
    /// The changes that could gain most. Each takes another replay.
    pub fn gains(&self, cancel: &Cancel) -> Vec<Gain> {
        self.model.gains(&self.run, cancel)
    }

    /// What the waves and units did over time. It takes another replay.
    pub fn timeline(&self) -> Timeline {
        self.model.timeline(&self.run)
    }
}

/// The estimate of a launch that has run to its end, or a finding that says why there is none.
pub fn estimate(
    report: &Report,
    launch: &LaunchReport,
    run: &RunOptions,
    cancel: &Cancel,
) -> Option<Result<Estimated, Box<Diagnostic>>> {
    if matches!(launch.verdict, Verdict::Skipped | Verdict::Fault | Verdict::Timeout) {
        return None;
    }
    let mut parts = Vec::new();
    for part in launch.parts() {
        match replay(report, part, run, cancel)? {
            Ok(replayed) => parts.push(Arc::new(replayed)),
            Err(why) => return Some(Err(Box::new(refusal(why, launch)))),
        }
    }
    let estimate = parts.iter().map(|it| Estimate::clone(&it.estimate)).reduce(Estimate::then)?;
    Some(Ok(Estimated { estimate: estimate.into(), parts }))
}

fn replay(
    report: &Report,
    part: &LaunchReport,
    run: &RunOptions,
    cancel: &Cancel,
) -> Option<Result<Replayed, NoEstimate>> {
    let prepared = part.prepared.as_ref()?;
    let dispatch = &prepared.dispatch;
    let demand = demand(report.analysis_of(part)?, dispatch);
    let gpu = run.gpu.or(prepared.gpu);
    let model =
        Model::new(report.program_of(part)?, dispatch, &demand, gpu, &run.for_emulator(), cancel);
    let replay = |model: Model| {
        let run = model.run();
        Replayed { estimate: model.estimate(&run).into(), lines: model.lines(&run), model, run }
    };
    (!cancel.is_cancelled()).then(|| model.map(replay))
}

fn refusal(why: NoEstimate, launch: &LaunchReport) -> Diagnostic {
    let message = format!("there is no estimate, because {why}");
    let finding = match why {
        NoEstimate::OtherTarget { .. } => {
            Diagnostic::blocked(&NO_ESTIMATE, Origin::Launch, message)
        }
        _ => Diagnostic::new(Severity::Note, &NO_ESTIMATE, Origin::Launch, message),
    };
    Diagnostic { launch: Some(launch.name.clone()), ..finding }
}

/// How many workgroups of a launch the chosen GPU, or the target's usual one, holds at once.
pub fn resident(analysis: &Analysis, prepared: &Prepared, run: &RunOptions) -> Option<u64> {
    let demand = demand(analysis, &prepared.dispatch);
    let gpu = run.gpu.or(prepared.gpu).or(Gpu::with(demand.processor).copied())?;
    Some(timing::resident_workgroups(&gpu, &demand))
}

fn demand(analysis: &Analysis, dispatch: &Dispatch) -> Demand {
    analysis.resources.demand.launched(dispatch.workgroup, dispatch.lds_bytes)
}
