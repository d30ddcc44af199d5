//! The link to the pipeline: what is asked of it, what is under way, and the reports that views draw.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;

use super::app::{Action, App};
use super::features::FEATURES;
use super::files;
use super::panes::{diagnostics, source};
use launch::Verdict;
use pipeline::{Event, Progress, Report, Request, Session, Timings};

/// Work that ends sooner than this is never shown as under way, so that a save does not flicker.
pub const NOTICEABLE: Duration = Duration::from_millis(150);

/// The session, and its reports.
pub struct Runs {
    /// Call [`Runs::submit`] after changing it.
    pub request: Request,
    /// The last report. During a slow launch it holds the static findings alone.
    pub report: Option<Arc<Report>>,
    /// The last report that has a program.
    pub built: Option<Arc<Report>>,
    /// The last report in which a launch ran, and the one before that.
    pub launched: Option<Arc<Report>>,
    pub launched_before: Option<Arc<Report>>,
    pub running: Option<Running>,
    /// How long the last revision took to build, check and launch.
    pub took: Option<Duration>,
    /// Whether the user stopped the last revision.
    pub was_cancelled: bool,
    /// Whether a save or a new request awaits the revision that it will start.
    pub is_outdated: bool,
    paused: bool,
    session: Option<Session>,
    /// Tells this session's news from that of a kernel opened before.
    session_number: u32,
    actions: Sender<Action>,
}

/// A revision under way.
pub struct Running {
    pub since: Instant,
    pub progress: Option<Progress>,
    /// Its report so far, once the build and the static checks are done.
    pub checked: Option<Arc<Report>>,
}

impl Runs {
    /// Nothing runs until [`open_kernel`].
    pub fn new(request: Request, actions: Sender<Action>) -> Self {
        Self {
            request,
            report: None,
            built: None,
            launched: None,
            launched_before: None,
            running: None,
            took: None,
            was_cancelled: false,
            is_outdated: false,
            paused: false,
            session: None,
            session_number: 0,
            actions,
        }
    }

    /// The session, unless the start screen is still up.
    pub fn session(&self) -> Option<&Session> {
        self.session.as_ref()
    }

    /// Whether there is a kernel to work on.
    pub fn has_kernel(&self) -> bool {
        self.session.is_some()
    }

    /// Runs the request as it now stands.
    pub fn submit(&mut self) {
        self.is_outdated = self.session.is_some();
        self.session.iter().for_each(|session| session.submit(self.request.clone()));
    }

    /// Whether the last report came from this file.
    pub fn reads(&self, path: &Path) -> bool {
        self.report.iter().flat_map(|report| &report.files).any(|file| file == path)
    }

    /// Says that a file may have changed.
    pub fn saved(&self) {
        self.session.iter().for_each(Session::saved);
    }

    /// Asks to hear of changes to these files too.
    pub fn watch_also(&self, paths: Vec<PathBuf>) {
        self.session.iter().for_each(|session| session.watch_also(paths.clone()));
    }

    /// Whether a save builds and checks but launches nothing.
    pub fn is_paused(&self) -> bool {
        self.paused
    }

    /// Pauses launching on save, or resumes it.
    pub fn set_paused(&mut self, paused: bool) {
        self.paused = paused;
        self.session.iter().for_each(|session| session.set_paused(paused));
    }

    /// Whether [`Runs::report`] is about text that has since changed.
    pub fn is_building(&self) -> bool {
        self.running.as_ref().is_some_and(|running| !same(&running.checked, &self.report))
    }

    /// Whether a later revision has failed to replace `report`, which is `built` or `launched`.
    pub fn is_stale(&self, report: &Option<Arc<Report>>) -> bool {
        report.is_some() && (self.was_cancelled || !same(report, &self.report))
    }
}

/// Starts work on a kernel, in place of any other.
pub fn open_kernel(app: &mut App, path: &Path) {
    let mut request = app.runs.request.clone();
    if app.runs.has_kernel() {
        request.job.kernel = None;
        request.launch_file = None;
        request.only = None;
        request.overrides.clear();
        super::sweep::forget(app, &mut request);
        (app.history, request.baseline, request.run.timed) = Default::default();
    }
    request.job.path = path.to_owned();
    let actions = app.runs.actions.clone();
    let paused = app.runs.paused;
    let number = app.runs.session_number + 1;
    app.runs = Runs { session_number: number, ..Runs::new(request.clone(), actions.clone()) };
    let notify = move |event| drop(actions.send(Action::Session(number, event)));
    app.runs.session = Some(Session::start(request, notify));
    app.runs.set_paused(paused);
    app.layers.clear();
    files::open(app, path);
    files::watch_open_files(app);
    diagnostics::gather(app);
    app.panes.close_all();
}

/// Takes the session's news.
pub fn take(app: &mut App, session_number: u32, event: Event) {
    let runs = &mut app.runs;
    match event {
        _ if session_number != runs.session_number => {}
        Event::Changed(_) => files::refresh(app),
        Event::Started => {
            runs.running = Some(Running { since: Instant::now(), progress: None, checked: None });
            runs.was_cancelled = false;
            runs.is_outdated = false;
        }
        Event::Checked(report) => {
            runs.running.iter_mut().for_each(|run| run.checked = Some(report.clone()))
        }
        Event::Progress(progress) => {
            runs.running.iter_mut().for_each(|run| run.progress = Some(progress.clone()))
        }
        Event::Cancelled => {
            runs.was_cancelled = true;
            let checked = runs.running.take().and_then(|running| running.checked);
            checked.into_iter().for_each(|report| show(app, report));
        }
        Event::Finished(report) => {
            let is_first = runs.took.is_none();
            let Timings { build, checks, launch } = report.timings;
            runs.took = Duration::try_from_secs_f64(build + checks + launch).ok();
            runs.running = None;
            if report.launches.iter().any(|launch| launch.verdict != Verdict::Skipped) {
                runs.launched_before = runs.launched.replace(report.clone());
            }
            show(app, report);
            if is_first {
                source::place_first_cursor(app);
            }
            FEATURES.iter().for_each(|feature| (feature.on_report)(app));
        }
    }
    tick(app);
}

/// Shows the static findings of a revision whose launches are taking a while.
pub fn tick(app: &mut App) {
    let slow = app.runs.running.as_ref().filter(|running| running.since.elapsed() >= NOTICEABLE);
    if let Some(report) =
        slow.and_then(|running| running.checked.clone()).filter(|_| app.runs.is_building())
    {
        show(app, report);
    }
}

fn show(app: &mut App, report: Arc<Report>) {
    super::inputs::adopt(app, &report);
    if report.program.is_some() {
        app.runs.built = Some(report.clone());
    }
    app.runs.report = Some(report);
    app.documents.all_mut().for_each(|document| document.buffer.drift.built());
    diagnostics::gather(app);
}

fn same(a: &Option<Arc<Report>>, b: &Option<Arc<Report>>) -> bool {
    a.as_ref().zip(b.as_ref()).is_some_and(|(a, b)| Arc::ptr_eq(a, b))
}
