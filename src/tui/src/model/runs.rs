//! The link to the pipeline: what is asked of it, what is under way, and the reports that views draw.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use pipeline::sweep::Change;
use pipeline::{Estimated, Event, Progress, Report, Request, Session};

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
    /// The number of the last save, for whoever counts them to fill in.
    pub save_number: Option<usize>,
    /// The launch on show against an earlier save, with that save's number, for the same to fill in.
    pub change: Option<(Change, usize)>,
    /// The estimates of a report's launches, by their names, as far as they have come.
    estimates: (Weak<Report>, Vec<(String, Arc<Estimated>)>),
    /// Whether the user stopped the last revision.
    pub was_cancelled: bool,
    /// Whether a save or a new request awaits the revision that it will start.
    pub is_outdated: bool,
    paused: bool,
    session: Option<Session>,
    /// Tells this session's news from that of a kernel opened before.
    pub(super) session_number: u32,
}

/// A revision under way.
pub struct Running {
    pub since: Instant,
    pub progress: Option<Progress>,
    /// Its report so far, once the build and the static checks are done.
    pub checked: Option<Arc<Report>>,
    /// Whether that has a sample of each slow launch.
    pub is_sampled: bool,
}

impl Runs {
    /// Nothing runs until [`Runs::start`].
    pub fn new(request: Request) -> Self {
        Self {
            request,
            report: None,
            built: None,
            launched: None,
            launched_before: None,
            running: None,
            took: None,
            save_number: None,
            change: None,
            estimates: Default::default(),
            was_cancelled: false,
            is_outdated: false,
            paused: false,
            session: None,
            session_number: 0,
        }
    }

    /// Keeps the estimate of one of a report's launches, and drops those of any other report.
    pub fn add_estimate(&mut self, report: &Arc<Report>, launch: String, estimated: Estimated) {
        if !self.estimates.0.ptr_eq(&Arc::downgrade(report)) {
            self.estimates = (Arc::downgrade(report), Vec::new());
        }
        self.estimates.1.push((launch, estimated.into()));
    }

    /// The estimate of a launch of [`Self::launched`], once it has come.
    pub fn estimate(&self, launch: &str) -> Option<&Arc<Estimated>> {
        let (of, estimates) = &self.estimates;
        self.launched.as_ref().filter(|report| of.as_ptr() == Arc::as_ptr(report))?;
        estimates.iter().find(|it| it.0 == launch).map(|it| &it.1)
    }

    /// Ends the session and drops its reports. The request and the pause stay.
    pub(super) fn close(&mut self) {
        let fresh = Self::new(std::mem::take(&mut self.request));
        *self = Self { paused: self.paused, session_number: self.session_number, ..fresh };
    }

    /// Starts a session on the request. `notify` gets its news, with its number, on another thread.
    pub(super) fn start(&mut self, notify: impl Fn(u32, Event) + Send + 'static) {
        self.session_number += 1;
        let number = self.session_number;
        let session = Session::start(self.with_previews(), move |event| notify(number, event));
        session.set_paused(self.paused);
        self.session = Some(session);
    }

    /// Changes the request, and runs it.
    pub fn change(&mut self, change: impl FnOnce(&mut Request)) {
        change(&mut self.request);
        self.submit();
    }

    /// Whether the lines of [`Runs::built`] are still those of the saved text.
    pub fn last_build_worked(&self) -> bool {
        self.report.as_ref().is_some_and(|report| report.program.is_some())
    }

    /// Whether there has been a report, but never a program.
    pub fn has_never_built(&self) -> bool {
        self.report.is_some() && self.built.is_none()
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
        self.session.iter().for_each(|session| session.submit(self.with_previews()));
    }

    fn with_previews(&self) -> Request {
        let mut request = self.request.clone();
        request.run.previews = true;
        request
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

fn same(a: &Option<Arc<Report>>, b: &Option<Arc<Report>>) -> bool {
    a.as_ref().zip(b.as_ref()).is_some_and(|(a, b)| Arc::ptr_eq(a, b))
}
