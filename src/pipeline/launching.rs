//! The last stage: choose the launches, prepare each, run it and compare.

use std::sync::Arc;

use super::building::{self, not_found};
use super::codes::GUESSED_LAUNCH;
use super::reference::expect_baseline;
use super::running::Runner;
use super::{LaunchReport, Listener, Pipeline, Report, Request, Stage};
use crate::cancel::Cancel;
use crate::diagnostic::{Diagnostic, Origin, Span};
use crate::launch::{self, Launch, Prepared};
use crate::object::{NameMatch, Program};
use crate::toolchain::Kind;

impl Pipeline {
    pub(super) fn launch_all(
        &mut self,
        request: &Request,
        report: &mut Report,
        cancel: &Cancel,
        listener: Listener,
    ) {
        let Some(program) = report.program.clone() else { return };
        let findings = self.tidied(report.clone()).diagnostics;
        for launch in self.chosen_launches(request, &program, report) {
            let prepared = self.prepare(&launch, request, &program, report.kind, cancel);
            if cancel.is_cancelled() {
                return;
            }
            let Ok(mut prepared) = prepared.map_err(|mistakes| report.diagnostics.extend(mistakes))
            else {
                report.launches.push(LaunchReport::skipped(&launch.name, "emu", None));
                continue;
            };
            report.diagnostics.extend(prepared.diagnostics.clone());
            let is_unsound = findings.iter().any(|it| {
                it.is_error() && it.kernel.as_ref().is_none_or(|of| *of == prepared.dispatch.kernel)
            });
            let devices = match request.stage {
                Stage::Launch => Runner {
                    devices: &mut self.devices,
                    request,
                    program: &program,
                    cancel,
                    listener,
                }
                .choose(&prepared, is_unsound, report),
                _ => Vec::new(),
            };
            let Some(&device) = devices.first() else {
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

    /// The launches that the request asks for, or a guess if the launch file has none for it.
    fn chosen_launches(
        &self,
        request: &Request,
        program: &Program,
        report: &mut Report,
    ) -> Vec<Launch> {
        let Some(first) = report.kernels.first().map(|it| &it.kernel) else { return Vec::new() };
        let mut launches = self.settings.launches.clone();
        if request.job.kernel.is_some() {
            for launch in &mut launches {
                launch.kernel.get_or_insert_with(|| first.name.clone());
            }
            let is_offered = |name: &String| {
                let mut symbols = report.offers.iter().flat_map(|offer| &offer.kernels);
                symbols.any(|symbol| NameMatch::of(symbol, name) == NameMatch::Whole)
            };
            let is_for_another = |launch: &Launch| match launch.kernel_in(&program.object) {
                Ok(kernel) => kernel.name != first.name,
                Err(_) => launch.kernel.as_ref().is_some_and(is_offered),
            };
            launches.retain(|launch| !is_for_another(launch));
        }
        if launches.is_empty() {
            let message =
                format!("no launch is given for `{}`, so this one is guessed", first.name);
            let note = Diagnostic::note(&GUESSED_LAUNCH, Origin::Launch, message)
                .at(Span::file(request.job.path.as_path()))
                .with_help(format!(
                    "say what to run and expect in {}",
                    request.launch_path().display()
                ));
            let guess = launch::guess(first);
            report.diagnostics.push(guess.as_ref().map_or_else(Diagnostic::clone, |_| note));
            return guess.into_iter().collect();
        }
        if let Some(name) = &request.only {
            if !launches.iter().any(|launch| launch.name == *name) {
                report.diagnostics.push(not_found(
                    "launch",
                    name,
                    launches.iter().map(|it| it.name.as_str()),
                ));
            }
            launches.retain(|launch| launch.name == *name);
        }
        launches
    }

    pub(super) fn prepare(
        &self,
        launch: &Launch,
        request: &Request,
        program: &Program,
        kind: Kind,
        cancel: &Cancel,
    ) -> Result<Prepared, Vec<Diagnostic>> {
        let object = &program.object;
        let kernel = launch.kernel_in(object).map_err(|mistake| vec![mistake])?;
        let defines = building::job(request, &self.settings).defines;
        let is_compiled = matches!(kind, Kind::Compiled(_));
        let (defines, cache) = (&defines, &self.buffers);
        let context = launch::Context { object, kernel, defines, is_compiled, cache, cancel };
        let overrides = request.overrides.get(&launch.name).cloned().unwrap_or_default();
        launch::prepare(&launch.with_defines(&request.job.defines).with(&overrides), &context)
    }
}
