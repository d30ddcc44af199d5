//! One source with all that it includes: its last check, and its last launch.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

use crossbeam_channel::{Sender, unbounded};

use base::Cancel;
use base::files::{Snapshot, real_path};
use diagnostic::Span;
use pipeline::{Estimated, Pipeline, Report, Request, Stage};
use timing::LineTime;

/// What came of a launch, with the estimate of each entry that has one.
pub struct Launched {
    pub report: Arc<Report>,
    pub estimates: Vec<Option<Estimated>>,
}

/// Takes a launch's results on its own thread, with the number of the text that they are about.
pub type Deliver = Arc<dyn Fn(PathBuf, u64, Launched) + Send + Sync>;

pub struct Kernel {
    path: PathBuf,
    pipeline: Pipeline,
    /// Of the text as it stands.
    pub report: Arc<Report>,
    /// The last that has a program.
    pub built: Option<Arc<Report>>,
    /// Dropped at the next edit.
    pub launched: Option<Launched>,
    /// The real paths of the files that it was made from.
    files: Vec<PathBuf>,
    /// Counts its texts.
    pub revision: u64,
    pub is_outdated: bool,
    /// Whether the next check is followed by a launch.
    pub wants_launch: bool,
    launcher: Sender<(u64, Request, Cancel)>,
    running: Cancel,
}

impl Kernel {
    pub fn new(path: PathBuf, deliver: Deliver) -> Self {
        let (launcher, orders) = unbounded::<(u64, Request, Cancel)>();
        let own = path.clone();
        thread::spawn(move || {
            let mut pipeline = Pipeline::default();
            for (revision, request, cancel) in orders.iter().filter(|order| !order.2.is_cancelled())
            {
                let report = Arc::new(pipeline.run(&request, &cancel, &|_| {}));
                let estimate =
                    |launch| pipeline::estimate(&report, launch, &request.run, &cancel)?.ok();
                let estimates = report.launches.iter().map(estimate).collect();
                if !cancel.is_cancelled() {
                    deliver(own.clone(), revision, Launched { report, estimates });
                }
            }
        });
        Self {
            files: vec![real_path(&path)],
            path,
            pipeline: Pipeline::default(),
            report: Arc::default(),
            built: None,
            launched: None,
            revision: 0,
            is_outdated: true,
            wants_launch: true,
            launcher,
            running: Cancel::default(),
        }
    }

    /// Whether a file, by its real path, is part of it.
    pub fn reads(&self, file: &Path) -> bool {
        self.files.iter().any(|it| it == file)
    }

    /// Notes that one of its files has changed.
    pub fn outdate(&mut self) {
        self.is_outdated = true;
        self.revision += 1;
        self.launched = None;
        self.running.cancel();
    }

    /// What it asks of the pipeline. No launch file is named, so none is ever run as a program.
    pub fn request(&self, texts: Snapshot, stage: Stage) -> Request {
        let mut request = Request { stage, ..Request::new(&self.path) };
        request.job.snapshot = texts;
        request.run.device = device::Choice::Emu;
        request.run.samples_large = true;
        request
    }

    pub fn check(&mut self, texts: Snapshot, cancel: &Cancel) {
        self.is_outdated = false;
        let mut request = self.request(texts.clone(), Stage::Check);
        // A launch builds afresh, so no verdict rests on a draft.
        request.job.is_draft = true;
        self.report = self.pipeline.run(&request, cancel, &|_| {}).into();
        // A build that stops early has not read all that the last whole one did.
        self.files.retain(|_| self.report.program.is_none());
        let files = self.report.files.iter().map(|file| real_path(file));
        self.files.extend(files.filter(|file| !self.files.contains(file)).collect::<Vec<_>>());
        if self.report.program.is_some() {
            self.built = Some(self.report.clone());
        }
        if std::mem::take(&mut self.wants_launch) && self.report.program.is_some() {
            self.running = Cancel::default();
            _ = self.launcher.send((
                self.revision,
                self.request(texts, Stage::Launch),
                self.running.clone(),
            ));
        }
    }

    /// Starts the processes that the next check will need.
    pub fn warm_up(&mut self) {
        self.pipeline.warm_up();
    }

    /// A line's cycles, in the first launch that ran it.
    pub fn time_of(&self, line: &Span) -> Option<&LineTime> {
        let estimates = self.launched.as_ref()?.estimates.iter().flatten();
        estimates.flat_map(|estimated| &estimated.parts).find_map(|part| part.lines.get(line))
    }

    /// The report with the most to say of the text as it stands.
    pub fn latest(&self) -> &Report {
        self.launched.as_ref().map_or(&self.report, |launched| &launched.report)
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        self.running.cancel();
    }
}
