//! The last stage: choose the launches, prepare each, run it and compare.

use std::sync::Arc;
use std::time::Instant;

use tracing::debug;

use super::reference::expect_baseline;
use super::running::Runner;
use super::{
    LaunchReport, Listener, Pipeline, Progress, Report, Request, Stage, Update, building, choosing,
};
use base::Cancel;
use code_object::Program;
use diagnostic::Diagnostic;
use launch::{Launch, Prepared, Watchdog};
use toolchain::Kind;

impl Pipeline {
    pub(super) fn launch_all(
        &mut self,
        request: &Request,
        report: &mut Report,
        cancel: &Cancel,
        listener: Listener,
    ) {
        let Some(program) = report.program.clone() else { return };
        // An error that the user has silenced does not keep a kernel off the GPU.
        let findings = self.with_findings_for_display(report.clone()).diagnostics;
        for launch in choosing::launches(&self.settings, request, &program, report) {
            let started = Instant::now();
            let prepared =
                self.prepare(&launch, request, &program, report.kind, (cancel, listener));
            debug!(
                launch = launch.name,
                guessed = launch.guessed,
                fits = prepared.is_ok(),
                took = ?started.elapsed(),
                "prepared"
            );
            if cancel.is_cancelled() {
                return;
            }
            let Ok(mut prepared) = prepared.map_err(|mistakes| report.diagnostics.extend(mistakes))
            else {
                report.launches.push(LaunchReport::skipped(&launch.name, "emu", None));
                continue;
            };
            report.diagnostics.extend(prepared.diagnostics.clone());
            let has_static_errors = findings.iter().any(|it| {
                it.endangers_gpu()
                    && it.kernel.as_ref().is_none_or(|of| *of == prepared.dispatch.kernel)
            });
            let devices = match request.stage {
                Stage::Launch => Runner {
                    devices: &mut self.devices,
                    request,
                    program: &program,
                    cancel,
                    listener,
                }
                .choose(&prepared, has_static_errors, report),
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
            Runner { devices: &mut self.devices, request, program: &program, cancel, listener }
                .run_all(&devices, &Arc::new(prepared), report);
        }
    }

    pub(super) fn prepare(
        &self,
        launch: &Launch,
        request: &Request,
        program: &Program,
        kind: Kind,
        (cancel, listener): (&Cancel, Listener),
    ) -> Result<Prepared, Vec<Diagnostic>> {
        let object = &program.object;
        let kernel = launch.kernel_in(object).map_err(|mistake| vec![mistake])?;
        let defines = building::job(request, &self.settings).defines;
        let progress = |what: &str, done, total| {
            listener(Update::Progress(Progress {
                launch: launch.name.clone(),
                working_out: Some(what.into()),
                done,
                total,
            }));
        };
        let context = launch::Context {
            object,
            kernel,
            defines: &defines,
            is_compiled: matches!(kind, Kind::Compiled(_)),
            cache: &self.buffers,
            files: &request.job.snapshot,
            cancel,
            watchdog: Watchdog { limit: request.run.timeout, progress: &progress },
        };
        let overrides = request.overrides.get(&launch.name).cloned().unwrap_or_default();
        launch::prepare(&launch.with_defines(&request.job.defines).with(&overrides), &context)
    }
}
