//! The last stage: choose the launches, prepare each, run it and compare.

use std::borrow::Cow;
use std::num::NonZero;
use std::sync::Arc;
use std::time::Instant;

use tracing::debug;

use super::estimating;
use super::reference::expect_baseline;
use super::running::{Runner, SLOW};
use super::sampling::{self, USUAL_SAMPLE};
use super::{
    Foreign, LaunchReport, Listener, Pipeline, Progress, Report, Request, Stage, Update, building,
    choosing,
};
use base::Cancel;
use code_object::Program;
use device::Id;
use diagnostic::Diagnostic;
use launch::{Launch, Prepared, StepKernel, Watchdog};
use toolchain::Kind;

impl Pipeline {
    /// Where the request asks for previews, slow launches are first sampled and shown.
    pub(super) fn launch_all(
        &mut self,
        request: &Request,
        report: &mut Report,
        cancel: &Cancel,
        listener: Listener,
    ) {
        let previews = request.run.previews && request.run.sample.is_none();
        let checked = previews.then(|| report.clone());
        let has_previews = self.launch_each(request, previews, report, (cancel, listener));
        // A sample that is wrong has settled the matter.
        let is_open =
            |launch: &LaunchReport| launch.sample.is_some() && !launch.verdict.is_failure();
        if let Some(checked) =
            checked.filter(|_| has_previews && report.launches.iter().any(is_open))
        {
            let mut sampled = std::mem::replace(report, checked);
            sampled.diagnostics.retain(|it| it.code != launch::CANNOT_SAMPLE.name);
            listener(Update::Sampled(&self.with_findings_for_display(sampled)));
            self.launch_each(request, false, report, (cancel, listener));
        }
    }

    /// What runs the launches of one program.
    fn runner<'a>(
        &'a mut self,
        request: &'a Request,
        (program, foreign): (&'a Program, &'a [Option<Foreign>]),
        (cancel, listener): (&'a Cancel, Listener<'a>),
    ) -> Runner<'a> {
        let Self { devices, buffers, .. } = self;
        Runner { devices, cache: buffers, request, program, foreign, cancel, listener }
    }

    /// Says whether any launch was sampled for being slow.
    fn launch_each(
        &mut self,
        request: &Request,
        previews: bool,
        report: &mut Report,
        (cancel, listener): (&Cancel, Listener),
    ) -> bool {
        let Some(program) = report.program.clone() else { return false };
        let mut has_previews = false;
        let mut launches = Vec::new();
        for mut launch in choosing::launches(&self.settings, request, &program, report) {
            let foreign = self.foreign_kernels(&mut launch, request, report, cancel);
            launches.push((launch, foreign));
        }
        // An error that the user has silenced does not keep a kernel off the GPU.
        let findings = self.with_findings_for_display(report.clone()).diagnostics;
        for (launch, foreign) in launches {
            let Some(foreign) = foreign else {
                report.launches.push(LaunchReport::skipped(&launch.name, "emu", None));
                continue;
            };
            let code = (&*program, &foreign[..]);
            let started = Instant::now();
            let prepared = self.prepare(&launch, request, code, report.kind, (cancel, listener));
            debug!(
                launch = launch.name,
                guessed = launch.guessed,
                fits = prepared.is_ok(),
                took = ?started.elapsed(),
                "prepared"
            );
            if cancel.is_cancelled() {
                return false;
            }
            let Ok(mut prepared) = prepared.map_err(|mistakes| report.diagnostics.extend(mistakes))
            else {
                report.launches.push(LaunchReport::skipped(&launch.name, "emu", None));
                continue;
            };
            report.diagnostics.extend(prepared.diagnostics.clone());
            note_residency(&mut prepared, &foreign, report, request);
            let is_launched =
                |name: &String| prepared.parts().iter().any(|it| it.dispatch.kernel == *name);
            let has_static_errors = findings
                .iter()
                .any(|it| it.endangers_gpu() && it.kernel.as_ref().is_none_or(is_launched));
            let devices = match request.stage {
                Stage::Launch => self.runner(request, code, (cancel, listener)).choose(
                    &prepared,
                    has_static_errors,
                    report,
                ),
                _ => Vec::new(),
            };
            debug!(launch = launch.name, ?devices, has_static_errors, "chose the devices");
            let Some(&device) = devices.first() else {
                // Only a GPU can be missing. Before the launch stage, nothing was asked for.
                let device = if request.stage == Stage::Launch { "hip" } else { "emu" };
                report.launches.push(LaunchReport::skipped(
                    &launch.name,
                    device,
                    Some(prepared.into()),
                ));
                continue;
            };
            let size = (launch.name.clone(), prepared.dispatch.grid);
            let may_preview = previews
                && devices == [Id::Emu]
                && !prepared.guessed
                && !launch.has_steps
                && prepared.dispatch.workgroups() > 2 * USUAL_SAMPLE;
            let is_slow = may_preview
                && self.slow.get(&size).copied().unwrap_or_else(|| {
                    self.runner(request, code, (cancel, listener)).is_slow(&prepared)
                });
            has_previews |= is_slow;
            let mut request = Cow::Borrowed(request);
            if is_slow {
                request.to_mut().run.sample = NonZero::new(USUAL_SAMPLE);
            }
            let may_sample = request.run.samples_large && !launch.has_steps;
            if may_sample && request.run.sample.is_none() && devices == [Id::Emu] {
                let options = request.run.for_emulator();
                request.to_mut().run.sample =
                    sampling::if_large(&program, &prepared.dispatch, &options);
            }
            let request = &*request;
            let started = Instant::now();
            self.expect_reference(
                &launch,
                &mut prepared,
                device,
                request,
                report,
                (cancel, listener),
            );
            if let Some(baseline) = &request.baseline {
                expect_baseline(&mut prepared, device, baseline);
            }
            self.runner(request, code, (cancel, listener)).run_all(
                &devices,
                &Arc::new(prepared),
                report,
            );
            // One that was cancelled early has not shown that it is quick.
            let was_slow = is_slow || started.elapsed() > SLOW;
            if request.run.previews && (was_slow || !cancel.is_cancelled()) {
                self.slow.retain(|(name, _), _| *name != launch.name);
                self.slow.insert(size, was_slow);
            }
        }
        has_previews
    }

    pub(super) fn prepare(
        &self,
        launch: &Launch,
        request: &Request,
        (program, foreign): (&Program, &[Option<Foreign>]),
        kind: Kind,
        (cancel, listener): (&Cancel, Listener),
    ) -> Result<Prepared, Vec<Diagnostic>> {
        let object = &program.object;
        let mut kernels = Vec::new();
        for (index, step) in launch.steps.iter().enumerate() {
            let foreign = foreign.get(index).and_then(Option::as_ref);
            let object = foreign.map_or(object, |it| &it.program.object);
            kernels.push(StepKernel {
                kernel: step.kernel_in(object, &launch.name).map_err(|mistake| vec![mistake])?,
                is_compiled: foreign.map_or(matches!(kind, Kind::Compiled(_)), |it| it.is_compiled),
            });
        }
        let defines = building::job(request, &self.settings).defines;
        let progress = Progress::of_expressions(&launch.name, listener);
        let unheld = Default::default();
        let context = launch::Context {
            object,
            kernels: &kernels,
            defines: &defines,
            cache: &self.buffers,
            files: if self.settings.is_generated { &unheld } else { &request.job.snapshot },
            cancel,
            watchdog: Watchdog { limit: request.run.timeout, progress: &progress },
        };
        let overrides = request.overrides.get(&launch.name).cloned().unwrap_or_default();
        let flags = if self.settings.is_generated { &[][..] } else { &request.job.defines };
        launch::prepare(&launch.with_defines(flags).with(&overrides), &context)
    }
}

/// Tells each kernel's run how many of its workgroups the GPU holds at once.
fn note_residency(
    prepared: &mut Prepared,
    foreign: &[Option<Foreign>],
    report: &Report,
    request: &Request,
) {
    let parts = if prepared.steps.is_empty() {
        std::slice::from_mut(prepared)
    } else {
        &mut prepared.steps
    };
    for (part, foreign) in parts.iter_mut().zip(foreign) {
        let own = || report.kernel(&part.dispatch.kernel).map(|it| &it.analysis);
        let analysis = foreign.as_ref().map(|it| &it.analysis).or_else(own);
        part.resident = analysis.and_then(|it| estimating::resident(it, part, &request.run));
    }
}
