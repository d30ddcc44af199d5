//! Expected results that come from another kernel: the launch's reference, or a pinned baseline.

use std::num::NonZero;
use std::sync::Arc;

use tracing::debug;

use super::building::Builder;
use super::codes::BAD_REFERENCE;
use super::running::Runner;
use super::{LaunchReport, Listener, Pipeline, Report, Request, Stage, is_same_file};
use base::Cancel;
use code_object::Program;
use device::Id;
use diagnostic::{Diagnostic, Origin};
use launch::{Basis, Contents, Dispatch, Launch, Prepared, Verdict};

/// What is kept of reference kernels, which are often slow and seldom change.
#[derive(Default)]
pub struct References {
    pub builder: Builder,
    /// The last good run for each launch.
    runs: Vec<Run>,
}

struct Run {
    launch: String,
    program: Arc<Program>,
    dispatch: Dispatch,
    device: Id,
    sample: Option<NonZero<u64>>,
    buffers: Vec<Contents>,
}

impl Pipeline {
    /// Runs the reference kernel of a launch, and makes `prepared` expect its results.
    pub(super) fn expect_reference(
        &mut self,
        launch: &Launch,
        prepared: &mut Prepared,
        device: Id,
        request: &Request,
        report: &mut Report,
        (cancel, listener): (&Cancel, Listener),
    ) {
        let overrides = request.overrides.get(&launch.name).cloned().unwrap_or_default();
        let (Some(reference), Some(theirs)) =
            (&launch.reference, launch.with(&overrides).of_reference())
        else {
            return;
        };
        let is_own_file =
            reference.file.as_ref().is_none_or(|it| is_same_file(it, &request.job.path));
        let mut request =
            Request { stage: Stage::Build, overrides: Default::default(), ..request.clone() };
        request.run.no_sanitize = true;
        request.run.entry = Default::default();
        let mut built =
            Report { program: report.program.clone(), kind: report.kind, ..Report::default() };
        if let Some(file) = &reference.file {
            request.job.path = file.clone();
            request.job.contents = None;
            request.job.target = report.target;
            request.job.kernel = None;
            self.references.builder.run(&request, &self.settings, &mut built, &mut || None, cancel);
            report.files.extend(built.files);
        }
        let span = reference.span.clone();
        // No buffers means that the kernel would be compared with itself.
        let results = built.program.ok_or(built.diagnostics).and_then(|program| {
            let ready =
                self.prepare(&theirs, &request, (&program, &[]), built.kind, (cancel, listener))?;
            let ours = report.program.as_ref().map(|ours| (&**ours, &prepared.dispatch));
            if ours.is_some_and(|ours| is_same_run(ours, (&program, &ready.dispatch))) {
                if is_own_file {
                    return Ok(None);
                }
                let message = "the reference builds to the same code as the kernel";
                let note = Diagnostic::note(&BAD_REFERENCE, Origin::Launch, message);
                report.diagnostics.push(note.at(span.clone()));
            }
            // On another grid, the same sample would not write the same elements.
            let shape = |it: &Dispatch| (it.grid, it.workgroup);
            request.run.sample.take_if(|_| shape(&ready.dispatch) != shape(&prepared.dispatch));
            self.run_reference(program, ready.unchecked(), device, &request, (cancel, listener))
                .map(Some)
        });
        let (problem, causes) = match results {
            Ok(Some(buffers))
                if prepared.expect_like(&buffers, Basis::Reference, Some(span.clone())) =>
            {
                return;
            }
            Ok(None) => ("is that same kernel on the same grid, and cannot disagree", Vec::new()),
            Ok(_) => ("starts from other buffers, since its symbols differ", Vec::new()),
            Err(causes) => ("gave no results", causes),
        };
        let message = format!("the reference kernel of `{}` {problem}", launch.name);
        report
            .diagnostics
            .push(Diagnostic::blocked(&BAD_REFERENCE, Origin::Launch, message).at(span));
        let errors = causes.into_iter().filter(Diagnostic::is_error);
        report.diagnostics.extend(errors.map(|error| Diagnostic { blocking: true, ..error }));
    }

    fn run_reference(
        &mut self,
        program: Arc<Program>,
        ready: Prepared,
        device: Id,
        request: &Request,
        (cancel, listener): (&Cancel, Listener),
    ) -> Result<Vec<Contents>, Vec<Diagnostic>> {
        let runs = &mut self.references.runs;
        let sample = request.run.sample;
        let is_it = |run: &&Run| {
            (run.device, &run.dispatch) == (device, &ready.dispatch)
                && run.sample.is_none_or(|it| Some(it) == sample)
                && run.program.object.bytes == program.object.bytes
        };
        if let Some(run) = runs.iter().find(is_it) {
            debug!(launch = ready.name, "kept the reference's results");
            return Ok(run.buffers.clone());
        }
        let has_static_errors = |kernel| {
            let analysis = analysis::analyse(&program, kernel, &request.checks);
            analysis.diagnostics.iter().any(Diagnostic::endangers_gpu)
        };
        let kernel = program.object.kernel(&ready.dispatch.kernel);
        let stays_off = device.is_gpu() && !request.force && kernel.is_some_and(has_static_errors);
        let devices = &mut self.devices;
        let checked = Runner {
            devices,
            cache: &self.buffers,
            request,
            program: &program,
            foreign: &[],
            cancel,
            listener,
        }
        .run(if stays_off { Id::Emu } else { device }, &ready);
        debug!(launch = ready.name, verdict = checked.verdict.name(), "ran the reference");
        let ended_well = if sample.is_some() { Verdict::Partial } else { Verdict::Unchecked };
        if checked.verdict != ended_well {
            return Err(checked.diagnostics);
        }
        let is_listed = |name: &String| self.settings.launches.iter().any(|it| it.name == *name);
        runs.retain(|run| run.launch != ready.name && is_listed(&run.launch));
        let launch = ready.name;
        let dispatch = ready.dispatch;
        runs.push(Run {
            launch,
            program,
            dispatch,
            device,
            sample,
            buffers: checked.buffers.clone(),
        });
        Ok(checked.buffers)
    }
}

/// Whether two launches run the same instructions in the same shape.
fn is_same_run(ours: (&Program, &Dispatch), theirs: (&Program, &Dispatch)) -> bool {
    let run = |(program, dispatch): (&Program, &Dispatch)| {
        let entry = program.object.kernel(&dispatch.kernel).map(|kernel| kernel.entry);
        (entry, dispatch.grid, dispatch.workgroup)
    };
    run(ours) == run(theirs) && ours.0.object.code().eq(theirs.0.object.code())
}

/// Makes `prepared` expect what the baseline's launch of the same name left, on the same device if
/// it ran there.
pub fn expect_baseline(prepared: &mut Prepared, device: Id, baseline: &[LaunchReport]) {
    let finished = baseline.iter().filter(|launch| {
        launch.sample.is_none()
            && matches!(launch.verdict, Verdict::Pass | Verdict::Unchecked | Verdict::Mismatch)
    });
    // Other scalars rightly give other results. The grid may change, since tuning does that.
    let scalars = |of: &Prepared| -> Vec<_> {
        of.values
            .iter()
            .filter(|it| it.is_scalar)
            .map(|it| (it.name.clone(), it.text.clone()))
            .collect()
    };
    let same_inputs = |old: &Prepared| {
        old.name == prepared.name
            && old.dispatch.kernel == prepared.dispatch.kernel
            && scalars(old) == scalars(prepared)
    };
    let comparable = finished.filter(|launch| launch.prepared.as_deref().is_some_and(same_inputs));
    if let Some(launch) = comparable.max_by_key(|launch| launch.device == device.name()) {
        prepared.expect_like(&launch.buffers, Basis::Baseline, None);
    }
}
