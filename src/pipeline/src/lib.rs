//! Revision in, report out: build, check, launch and compare, with caching and cancellation.
//!
//! A broken kernel is everyday input. Every request gives a report, which holds whatever could be
//! worked out beside the findings. Nothing here writes to the terminal.

mod building;
mod choosing;
pub mod codes;
mod defines;
mod findings;
mod launching;
pub mod new_kernel;
mod poison;
mod profiling;
mod reference;
mod report;
mod request;
mod running;
pub mod self_test;
mod session;
pub mod sweep;
mod watcher;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::time::Instant;

use base::Cancel;
use building::Builder;
use device::Devices;
use diagnostic::{Diagnostic, Origin};
use findings::Silences;
use launch::LaunchFile;
use toolchain::Kind;

pub use building::{chosen_kernels, job};
pub use profiling::profile;
pub use report::{KernelReport, LaunchReport, Progress, Report, Status, Timings};
pub use request::{Demands, Entries, Request, RunOptions, Stage};
pub use session::{Event, Session};
pub use watcher::is_same_file;

/// The stages, with what they keep from one revision to the next.
#[derive(Default)]
pub struct Pipeline {
    builder: Builder,
    references: reference::References,
    buffers: launch::Cache,
    devices: Devices,
    /// The last launch file that could be read. Its settings stay in force while it is broken.
    settings: LaunchFile,
}

/// News from a run that has not finished.
pub enum Update<'a> {
    /// The report so far, before the first launch.
    Checked(&'a Report),
    Progress(Progress),
}

/// Where a run sends its news. Any thread may call it.
pub type Listener<'a> = &'a (dyn Fn(Update) + Sync);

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
        let stages = AssertUnwindSafe(|| self.run_stages(request, &mut report, cancel, listener));
        if let Err(panic) = catch_unwind(stages) {
            *self = Self::default();
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
            let message = format!("wavebench itself failed: {text}");
            report.diagnostics.push(Diagnostic::blocked(&codes::INTERNAL, Origin::Static, message));
        }
        // A build that is kept must stay watched, even through revisions that do not get that far.
        report.files.extend_from_slice(self.references.builder.files());
        self.tidied(report)
    }

    /// Drops whatever was worked out from these files.
    pub fn forget(&mut self, changed: &[PathBuf]) {
        self.builder.forget(changed);
        self.references.builder.forget(changed);
    }

    /// Starts the processes that the next run will need. Call it when there is nothing else to do.
    pub fn get_ready(&mut self) {
        self.builder.warm_up();
    }

    fn run_stages(
        &mut self,
        request: &Request,
        report: &mut Report,
        cancel: &Cancel,
        listener: Listener,
    ) {
        let can_launch = self.read_launch_file(request, report);
        let place = request.run.remotes.first().cloned().unwrap_or_default();
        if *self.devices.place() != place {
            self.devices = Devices::new(place);
        }
        self.devices.try_again();
        let mut local_gpu = || self.devices.local_target(cancel);
        self.builder.run(request, &self.settings, report, &mut local_gpu, cancel);
        if can_launch {
            report.diagnostics.extend(defines::unused(request, &self.settings, report));
        }
        if request.stage >= Stage::Prepare && can_launch && report.program.is_some() {
            listener(Update::Checked(&self.tidied(report.clone())));
            let started = Instant::now();
            self.launch_all(request, report, cancel, listener);
            report.timings.launch = started.elapsed().as_secs_f64();
        }
    }

    /// Says whether the launch file, or its absence, allows launching.
    fn read_launch_file(&mut self, request: &Request, report: &mut Report) -> bool {
        let path = request.launch_path();
        if request.launch_file.is_none()
            && !request.job.snapshot.exists(&path)
            && !path.is_symlink()
        {
            self.settings = LaunchFile::default();
            return true;
        }
        let loaded =
            LaunchFile::load(&path, &request.job.snapshot).map(|file| self.settings = file);
        report.launch_file = Some(path);
        report.launch_names = self.settings.launches.iter().map(|it| it.name.clone()).collect();
        report.files.extend(self.settings.data_files());
        report.unsettled = loaded.is_err();
        loaded.map_err(|mistakes| report.diagnostics.extend(mistakes)).is_ok()
    }

    fn tidied(&self, report: Report) -> Report {
        let no_source = Default::default();
        let source = report.program.as_ref().map_or(&no_source, |program| &program.source);
        let mut silences = Silences::in_comments(source);
        for silenced in &self.settings.silence {
            silences.add_everywhere(&silenced.code, silenced.span.clone());
        }
        let (mut diagnostics, silenced) = findings::tidy(report.diagnostics, &silences, source);
        if report.kind != Kind::Assembly {
            diagnostics.iter_mut().for_each(findings::withdraw_assembly_fix);
        }
        Report { diagnostics, silenced, ..report }
    }
}
