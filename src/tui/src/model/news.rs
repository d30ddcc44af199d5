//! Starting work on a kernel, and taking in what its session reports.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};

use super::runs::{NOTICEABLE, Running};
use super::{Action, Model, Posted};
use crate::kit::message::Message;
use editor::Document;
use launch::Verdict;
use pipeline::{Event, Report, Timings};

/// Says why a path cannot be opened as a kernel, if it cannot.
pub fn check_openable(path: &Path) -> anyhow::Result<()> {
    let file =
        std::fs::metadata(path).with_context(|| format!("cannot open {}", path.display()))?;
    ensure!(file.is_file(), "{} is not a file", path.display());
    let is_yaml = path.extension().is_some_and(|it| it == "yaml" || it == "yml");
    ensure!(!is_yaml, "{} is a launch file; open its kernel instead", path.display());
    Ok(())
}

impl Model {
    /// Starts work on a kernel, in place of any other.
    pub fn open_kernel(&mut self, path: &Path) {
        tracing::debug!(path = %path.display(), "opening a kernel");
        // The flags of the command line are meant for the first kernel.
        if self.runs.has_kernel() {
            let request = &mut self.runs.request;
            request.job.kernel = None;
            request.launch_file = None;
            request.only = None;
            request.known = None;
            request.overrides.clear();
            self.post(Action::KernelClosed);
        }
        self.runs.close();
        self.runs.request.job.path = path.to_owned();
        self.popups.clear();
        self.open_file(path);
        self.gather_findings();
        self.panes.close_all();
        // The features must first take back what they have put in the request.
        self.posted.push_back(Posted::Later(Self::start_session));
    }

    fn start_session(&mut self) {
        let inbox = self.inbox.clone();
        self.runs.start(move |session, event| {
            inbox.send(Message::call(move |model: &mut Self| model.take_news(session, event))).ok();
        });
        self.watch_open_files();
    }

    fn take_news(&mut self, session_number: u32, event: Event) {
        let runs = &mut self.runs;
        match event {
            _ if session_number != runs.session_number => {}
            Event::Changed(paths) => {
                self.refresh_files();
                self.post(Action::FilesChanged(paths));
            }
            Event::Started => {
                runs.running = Some(Running {
                    since: Instant::now(),
                    progress: None,
                    checked: None,
                    is_sampled: false,
                });
                runs.was_cancelled = false;
                runs.is_outdated = false;
            }
            Event::Checked(report) => {
                runs.running.iter_mut().for_each(|run| run.checked = Some(report.clone()));
            }
            Event::Sampled(report) => {
                if let Some(running) = &mut runs.running {
                    running.checked = Some(report.clone());
                    running.is_sampled = true;
                }
                runs.launched_before = runs.launched.replace(report.clone());
                self.show_report(report);
            }
            Event::Progress(progress) => {
                runs.running.iter_mut().for_each(|run| run.progress = Some(progress.clone()));
            }
            Event::Cancelled => {
                runs.was_cancelled = true;
                let checked = runs.running.take().and_then(|running| running.checked);
                checked.into_iter().for_each(|report| self.show_report(report));
            }
            Event::Finished(report) => {
                let is_first = runs.took.is_none();
                let Timings { build, checks, launch } = report.timings;
                runs.took = Duration::try_from_secs_f64(build + checks + launch).ok();
                // The whole launch takes the place of its sample.
                if runs.running.take().is_some_and(|running| running.is_sampled) {
                    runs.launched = runs.launched_before.take();
                }
                if report.launches.iter().any(|launch| launch.verdict != Verdict::Skipped) {
                    runs.launched_before = runs.launched.replace(report.clone());
                }
                self.show_report(report);
                self.post(Action::Finished { is_first });
            }
        }
        self.show_slow_revision();
    }

    /// Shows the static findings of a revision whose launches are taking a while.
    pub fn show_slow_revision(&mut self) {
        let slow = self.runs.running.as_ref().filter(|it| it.since.elapsed() >= NOTICEABLE);
        let checked = slow.and_then(|running| running.checked.clone());
        if let Some(report) = checked.filter(|_| self.runs.is_building()) {
            self.show_report(report);
        }
    }

    fn show_report(&mut self, report: Arc<Report>) {
        // A binary has no text of its own, so its document shows its listing.
        let source = report.program.as_ref().map(|program| &program.source);
        if let Some(file) = source.filter(|it| it.is_listing).and_then(|it| it.files.first()) {
            let document = self.documents.all_mut().find(|it| it.path == file.path);
            document.into_iter().for_each(|it| it.show(file.text()));
        }
        let is_first = self.runs.report.is_none();
        self.post(Action::Reported { is_first, built_before: self.runs.built.clone() });
        if report.program.is_some() {
            self.runs.built = Some(report.clone());
        }
        self.runs.report = Some(report);
        self.documents.all_mut().for_each(Document::mark_built);
        self.gather_findings();
    }

    pub(super) fn gather_findings(&mut self) {
        let reported = self.runs.report.iter().flat_map(|it| &it.diagnostics);
        let findings: Vec<_> = self.settings.mistake.iter().chain(reported).cloned().collect();
        if findings != self.findings {
            self.findings = findings;
            self.post(Action::FindingsChanged);
        }
    }
}
