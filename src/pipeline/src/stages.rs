//! The stages in their order: the launch file, the build, the checks and the launches.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use tracing::debug;

use super::building::Builder;
use super::findings::{self, Silences};
use super::reference::References;
use super::{Known, Listener, Report, Request, Stage, Update, codes, defines, foreign};
use base::Cancel;
use device::Devices;
use diagnostic::{Diagnostic, Origin};
use launch::LaunchFile;
use toolchain::Kind;

/// The stages, with what they keep from one revision to the next.
#[derive(Default)]
pub struct Pipeline {
    pub(crate) builder: Builder,
    pub(crate) references: References,
    pub(crate) foreign: foreign::Builders,
    pub(crate) buffers: launch::Cache,
    /// By its name and grid, whether each launch was slow the last time.
    pub(crate) slow: HashMap<(String, [u32; 3]), bool>,
    pub(crate) devices: Devices,
    /// The last launch file that could be read. Its settings stay in force while it is broken.
    pub(crate) settings: LaunchFile,
    /// The last run of a Python launch file.
    pub(crate) script: Option<python::Ran>,
    pub(crate) known: Option<Arc<Known>>,
    /// Builds and runs the file that they come from.
    pub(crate) of_baseline: Option<Box<Pipeline>>,
}

/// Runs one request to its end.
pub fn run(request: &Request) -> Report {
    Pipeline::default().run(request, &Cancel::default(), &|_| {})
}

impl Pipeline {
    /// Takes a request as far as its stage. A cancelled run gives a report that lacks the rest.
    pub fn run(&mut self, request: &Request, cancel: &Cancel, listener: Listener) -> Report {
        let mut report = Report {
            files: vec![request.job.path.clone(), request.launch_path()],
            demands: request.demands,
            ..Report::default()
        };
        debug!(path = %request.job.path.display(), stage = ?request.stage, "run started");
        let stages = AssertUnwindSafe(|| self.run_stages(request, &mut report, cancel, listener));
        if let Err(panic) = catch_unwind(stages) {
            // What the stages kept may be half changed.
            *self = Self::default();
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
            let message = format!("wavebench itself failed: {text}");
            report.diagnostics.push(Diagnostic::blocked(&codes::INTERNAL, Origin::Static, message));
        }
        // A build that is kept must stay watched, even through revisions that do not get that far.
        report.files.extend_from_slice(self.references.builder.files());
        report.files.extend(self.foreign.values().flat_map(Builder::files).cloned());
        let report = self.with_findings_for_display(report);
        debug!(
            status = ?report.status(),
            findings = report.diagnostics.len(),
            cancelled = cancel.is_cancelled(),
            seconds = ?report.timings,
            "run ended"
        );
        report
    }

    /// Drops whatever was worked out from these files.
    pub fn forget(&mut self, changed: &[PathBuf]) {
        self.builder.forget(changed);
        self.references.builder.forget(changed);
        self.script.take_if(|ran| changed.iter().any(|path| ran.files.contains(path)));
        self.foreign.values_mut().for_each(|builder| builder.forget(changed));
        self.of_baseline.iter_mut().for_each(|it| it.forget(changed));
    }

    /// Starts the processes that the next run will need. Call it when there is nothing else to do.
    pub fn warm_up(&mut self) {
        self.builder.warm_up();
    }

    fn run_stages(
        &mut self,
        request: &Request,
        report: &mut Report,
        cancel: &Cancel,
        listener: Listener,
    ) {
        let can_launch = self.read_launch_file(request, report, cancel);
        let place = request.run.remotes.first().cloned().unwrap_or_default();
        if *self.devices.place() != place {
            self.devices = Devices::new(place);
        }
        self.devices.try_again();
        let launches = request.stage == Stage::Launch;
        let version = launches.then(|| self.devices.older_version(request.run.device, cancel));
        self.builder.default_version = version.flatten();
        self.references.builder.default_version = version.flatten();
        let mut local_gpu = || self.devices.local_target(cancel);
        self.builder.run(request, &self.settings, report, &mut local_gpu, cancel);
        if can_launch {
            report.diagnostics.extend(defines::unused(
                request,
                self.names_in_launch_file(),
                report,
            ));
        }
        if request.stage >= Stage::Check && report.program.is_some() {
            self.find_known(request, report, cancel);
        }
        if request.stage >= Stage::Prepare && can_launch && report.program.is_some() {
            listener(Update::Checked(&self.with_findings_for_display(report.clone())));
            let started = Instant::now();
            self.launch_all(request, report, cancel, listener);
            report.timings.launch = started.elapsed().as_secs_f64();
            if report.diagnostics.iter().any(|it| it.origin == Origin::Emulator) {
                self.find_known(request, report, cancel);
            }
        }
    }

    /// Drops the findings that are silenced, joins repeats and sorts the rest.
    pub(crate) fn with_findings_for_display(&self, report: Report) -> Report {
        let no_source = Default::default();
        let source = report.program.as_ref().map_or(&no_source, |program| &program.source);
        let mut silences = Silences::in_comments(source);
        for silenced in &self.settings.silence {
            silences.add_everywhere(&silenced.code, silenced.span.clone());
        }
        let (mut diagnostics, silenced) =
            findings::for_display(report.diagnostics, &silences, source);
        if report.kind != Kind::Assembly {
            diagnostics.iter_mut().for_each(findings::withdraw_assembly_fix);
        }
        if let Some((known, program)) = self.known.as_ref().zip(report.program.as_ref()) {
            diagnostics = known.mark(program, diagnostics);
        }
        Report { diagnostics, silenced, ..report }
    }
}
