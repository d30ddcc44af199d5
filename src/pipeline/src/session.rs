//! Keeps a report up to date: every save starts a revision, and cancels the one before.
//!
//! One thread watches files and takes commands, and never does slow work. Another runs the
//! pipeline. One revision runs and at most one waits, so a burst of saves ends on the last.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::SystemTime;

use crossbeam_channel::{Receiver, Sender, at, select, unbounded};
use tracing::debug;

use super::watcher::{News, Watcher};
use super::{Pipeline, Progress, Report, Request, Stage, Update};
use base::Cancel;
use launch::paths_beside;

/// A running watch on one request. No method waits, but dropping it waits for its threads.
pub struct Session {
    inbox: Sender<Message>,
    threads: Vec<JoinHandle<()>>,
}

/// What a session tells its view. Events come in order, and none comes from a revision once a later
/// one has started.
#[derive(Clone, Debug)]
pub enum Event {
    /// These watched files have new contents, or are gone.
    Changed(Vec<PathBuf>),
    Started,
    /// The build and the static checks are done, and launches follow.
    Checked(Arc<Report>),
    /// Slow launches have been sampled, and now run whole.
    Sampled(Arc<Report>),
    Progress(Progress),
    Finished(Arc<Report>),
    /// [`Session::cancel`] stopped the revision, and no report follows.
    Cancelled,
}

enum Message {
    Submit(Box<Request>),
    Launch,
    Once(fn(&mut Request)),
    Saved,
    Cancel,
    Pause(bool),
    WatchAlso(Vec<PathBuf>),
    Quit,
    Flush(Sender<()>),
    /// From the pipeline's thread, with the revision that it belongs to.
    Done(u64, Event),
}

struct Revision {
    number: u64,
    request: Request,
    changed: Vec<PathBuf>,
    cancel: Cancel,
}

impl Session {
    /// Runs `request` now and after every save. `notify` is called from another thread.
    pub fn start(request: Request, notify: impl Fn(Event) + Send + 'static) -> Self {
        let (inbox, messages) = unbounded();
        let (revisions, queue) = unbounded();
        let results = inbox.clone();
        let runner = thread::spawn(move || run_revisions(&queue, &results));
        let coordinator = thread::spawn(move || {
            let (events, file_events) = unbounded();
            let coordinator = Coordinator {
                request,
                watcher: Watcher::new(events),
                inputs: Vec::new(),
                also: Vec::new(),
                paused: false,
                number: 0,
                read_from: None,
                read_until: None,
                running: None,
                revisions,
                notify: Box::new(notify),
            };
            coordinator.serve(&messages, file_events);
        });
        Self { inbox, threads: vec![coordinator, runner] }
    }

    /// Replaces the request, and runs it.
    pub fn submit(&self, request: Request) {
        self.send(Message::Submit(Box::new(request)));
    }

    /// Runs the request again, launches included, even while paused.
    pub fn launch(&self) {
        self.send(Message::Launch);
    }

    /// Launches once with a change to the request, such as [`Request::force`].
    pub fn once(&self, change: fn(&mut Request)) {
        self.send(Message::Once(change));
    }

    /// Waits until every earlier call has been acted on.
    pub fn flush(&self) {
        let (done, wait) = unbounded();
        self.send(Message::Flush(done));
        let _ = wait.recv();
    }

    /// Says that a file was just saved, so that the session need not wait to hear of it.
    pub fn saved(&self) {
        self.send(Message::Saved);
    }

    /// Stops the running revision.
    pub fn cancel(&self) {
        self.send(Message::Cancel);
    }

    /// While paused, a save builds and checks but launches nothing.
    pub fn set_paused(&self, paused: bool) {
        self.send(Message::Pause(paused));
    }

    /// Also reports changes to these files, in place of any given before. They start no revision.
    pub fn watch_also(&self, paths: Vec<PathBuf>) {
        self.send(Message::WatchAlso(paths));
    }

    fn send(&self, message: Message) {
        let _ = self.inbox.send(message);
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.send(Message::Quit);
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }
}

struct Coordinator {
    request: Request,
    watcher: Watcher,
    /// The files that the last report came from.
    inputs: Vec<PathBuf>,
    also: Vec<PathBuf>,
    paused: bool,
    number: u64,
    /// When the first revision since the last report started. What a cancelled one built is kept.
    read_from: Option<SystemTime>,
    /// When the last revision ended, unless one is running.
    read_until: Option<SystemTime>,
    running: Option<Cancel>,
    revisions: Sender<Revision>,
    notify: Box<dyn Fn(Event) + Send>,
}

impl Coordinator {
    fn serve(mut self, messages: &Receiver<Message>, mut file_events: Receiver<notify::Event>) {
        self.submit(self.request.clone());
        loop {
            select! {
                recv(messages) -> message => match message {
                    Ok(Message::Quit) | Err(_) => break,
                    Ok(message) => self.handle(message),
                },
                recv(file_events) -> event => match event {
                    Ok(event) => self.watcher.notice(&event),
                    Err(_) => file_events = crossbeam_channel::never(),
                },
                recv(at(self.watcher.next_look())) -> _ => self.revise(false, self.paused),
            }
        }
        self.stop();
    }

    fn handle(&mut self, message: Message) {
        match message {
            Message::Submit(request) => self.submit(*request),
            Message::Launch => self.revise(true, false),
            Message::Once(change) => {
                let unchanged = self.request.clone();
                change(&mut self.request);
                self.revise(true, false);
                self.request = unchanged;
            }
            Message::Flush(done) => drop(done),
            Message::Saved => self.revise(false, self.paused),
            Message::Cancel if self.stop() => (self.notify)(Event::Cancelled),
            Message::Pause(paused) => self.paused = paused,
            Message::WatchAlso(paths) => {
                self.also = paths;
                self.watch(None);
            }
            Message::Done(number, event) => self.finish(number, event),
            Message::Cancel | Message::Quit => {}
        }
    }

    fn submit(&mut self, request: Request) {
        self.inputs.extend([request.job.path.clone(), request.launch_path()]);
        self.request = request;
        self.watch(None);
        self.revise(true, false);
    }

    /// Starts a revision if `always`, or if an input has changed.
    fn revise(&mut self, always: bool, without_launches: bool) {
        let News { changed, outdated } = self.watcher.look(self.read_until);
        let needed = always || outdated.iter().any(|path| self.inputs().any(|it| it == *path));
        if needed {
            self.stop();
            let mut request = self.request.clone();
            if without_launches {
                request.stage = request.stage.min(Stage::Check);
            }
            self.number += 1;
            debug!(number = self.number, ?outdated, without_launches, "revision started");
            self.read_from.get_or_insert_with(SystemTime::now);
            self.read_until = None;
            let cancel = self.running.insert(Cancel::default()).clone();
            let revision = Revision { number: self.number, request, changed: outdated, cancel };
            let _ = self.revisions.send(revision);
        }
        if !changed.is_empty() {
            (self.notify)(Event::Changed(changed));
        }
        if needed {
            (self.notify)(Event::Started);
        }
    }

    fn finish(&mut self, number: u64, event: Event) {
        if number != self.number || self.running.is_none() {
            return;
        }
        if let Event::Checked(report) | Event::Sampled(report) | Event::Finished(report) = &event {
            // Only a finished report names the files that its launches read.
            let is_partial = !matches!(event, Event::Finished(_));
            self.inputs.retain(|path| is_partial && !report.files.contains(path));
            self.inputs.extend_from_slice(&report.files);
            self.watch(self.read_from);
            // The next look starts afresh, and this report is of text that may be gone.
            if self.watcher.is_any_written(&self.inputs) {
                debug!(number, "dropped a report, since an input was written meanwhile");
                return;
            }
        }
        if matches!(event, Event::Finished(_)) {
            self.running = None;
            self.read_from = None;
            self.read_until = Some(SystemTime::now());
        }
        (self.notify)(event);
    }

    /// Cancels the running revision, and says whether there was one.
    fn stop(&mut self) -> bool {
        self.running.take().inspect(Cancel::cancel).is_some()
    }

    fn watch(&mut self, read_at: Option<SystemTime>) {
        let paths: Vec<_> = self.inputs().chain(self.also.iter().cloned()).collect();
        self.watcher.watch(paths, read_at);
    }

    /// The files whose change starts a revision. A launch file may yet appear under either name.
    fn inputs(&self) -> impl Iterator<Item = PathBuf> {
        let beside =
            self.request.launch_file.is_none().then(|| paths_beside(&self.request.job.path));
        self.inputs.iter().cloned().chain(beside.into_iter().flatten())
    }
}

fn run_revisions(queue: &Receiver<Revision>, results: &Sender<Message>) {
    let mut pipeline = Pipeline::default();
    for Revision { number, request, changed, cancel } in queue {
        pipeline.forget(&changed);
        if cancel.is_cancelled() {
            continue;
        }
        let send = |event| drop(results.send(Message::Done(number, event)));
        let report = pipeline.run(&request, &cancel, &|update| match update {
            Update::Checked(report) => send(Event::Checked(Arc::new(report.clone()))),
            Update::Sampled(report) => send(Event::Sampled(Arc::new(report.clone()))),
            Update::Progress(progress) => send(Event::Progress(progress)),
        });
        send(Event::Finished(Arc::new(report)));
        pipeline.warm_up();
    }
}
