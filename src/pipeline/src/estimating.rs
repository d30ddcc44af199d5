//! Estimates how long a launch of a report would take on a GPU.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::codes::NO_ESTIMATE;
use super::{LaunchReport, Report, RunOptions};
use analysis::Demand;
use base::Cancel;
use diagnostic::{Diagnostic, Origin, Severity, Span};
use launch::{Dispatch, Prepared, Verdict};
use timing::{Estimate, Gain, Gpu, LineTime, Model, NoEstimate, Run, Timeline};

/// One launch, replayed.
pub struct Estimated {
    pub estimate: Arc<Estimate>,
    /// Each line that ran, and each that calls a macro.
    pub lines: BTreeMap<Span, LineTime>,
    model: Model,
    run: Run,
}

impl Estimated {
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
    let prepared = launch.prepared.as_ref()?;
    let dispatch = &prepared.dispatch;
    let demand = demand(report, dispatch)?;
    let gpu = run.gpu.or(prepared.gpu);
    let model =
        Model::new(report.program.as_ref()?, dispatch, &demand, gpu, &run.for_emulator(), cancel);
    let replay = |model: Model| {
        let run = model.run();
        Estimated { estimate: model.estimate(&run).into(), lines: model.lines(&run), model, run }
    };
    let finding = |why: NoEstimate| {
        let message = format!("there is no estimate, because {why}");
        let finding = match why {
            NoEstimate::OtherTarget { .. } => {
                Diagnostic::blocked(&NO_ESTIMATE, Origin::Launch, message)
            }
            _ => Diagnostic::new(Severity::Note, &NO_ESTIMATE, Origin::Launch, message),
        };
        Box::new(Diagnostic { launch: Some(launch.name.clone()), ..finding })
    };
    (!cancel.is_cancelled()).then(|| model.map(replay).map_err(finding))
}

/// How many workgroups of a launch the chosen GPU, or the target's usual one, holds at once.
pub fn resident(report: &Report, prepared: &Prepared, run: &RunOptions) -> Option<u64> {
    let demand = demand(report, &prepared.dispatch)?;
    let gpu = run.gpu.or(prepared.gpu).or(Gpu::with(demand.processor).copied())?;
    Some(timing::resident_workgroups(&gpu, &demand))
}

fn demand(report: &Report, dispatch: &Dispatch) -> Option<Demand> {
    let demand = &report.kernel(&dispatch.kernel)?.analysis.resources.demand;
    Some(demand.launched(dispatch.workgroup, dispatch.lds_bytes))
}
