//! Work off the drawing thread. Its results come back as messages.

use std::thread::{self, JoinHandle};
use std::time::Instant;

use crossbeam_channel::Sender;
use tracing::debug;

use super::message::Message;
use base::Cancel;

/// Gives a job about a tenth of a core that others want.
const NICENESS: i32 = 10;

/// The jobs under way. Dropping this cancels them and waits, so that they clean up after themselves.
pub struct Jobs<S> {
    inbox: Sender<Message<S>>,
    running: Vec<Running>,
}

struct Running {
    name: &'static str,
    since: Instant,
    cancel: Cancel,
    thread: JoinHandle<()>,
}

/// What a job has of the workbench.
pub struct Job<S> {
    pub cancel: Cancel,
    inbox: Sender<Message<S>>,
}

impl<S: 'static> Jobs<S> {
    /// Jobs that report to `inbox`.
    pub fn new(inbox: Sender<Message<S>>) -> Self {
        Self { inbox, running: Vec::new() }
    }

    /// Starts `work` on a thread, and cancels any job of the same name. The name shows in the
    /// status bar meanwhile, so it reads like "sweeping".
    pub fn spawn(&mut self, name: &'static str, work: impl FnOnce(&Job<S>) + Send + 'static) {
        self.cancel(name);
        self.running.retain(|job| !job.thread.is_finished());
        let job = Job { cancel: Cancel::default(), inbox: self.inbox.clone() };
        let since = Instant::now();
        let cancel = job.cancel.clone();
        let thread = thread::spawn(move || {
            work(&job);
            debug!(name, cancelled = job.cancel.is_cancelled(), took = ?since.elapsed(), "job ended");
        });
        self.running.push(Running { name, since, cancel, thread });
    }

    /// The same for work that nobody has asked for, which must not hold up a key or a save.
    pub fn spawn_aside(&mut self, name: &'static str, work: impl FnOnce(&Job<S>) + Send + 'static) {
        self.spawn(name, |job| {
            // On Linux this holds for the one thread, and those that it starts.
            if let Err(error) = rustix::process::nice(NICENESS) {
                debug!(%error, "a job keeps its priority");
            }
            work(job);
        });
    }

    /// Cancels the job of this name.
    pub fn cancel(&self, name: &str) {
        self.running.iter().filter(|job| job.name == name).for_each(|job| job.cancel.cancel());
    }

    /// Cancels every job.
    pub fn cancel_all(&self) {
        self.running.iter().for_each(|job| job.cancel.cancel());
    }

    /// The name and the start of each job whose results are still to come.
    pub fn running(&self) -> impl Iterator<Item = (&'static str, Instant)> {
        let live = self
            .running
            .iter()
            .filter(|job| !job.cancel.is_cancelled() && !job.thread.is_finished());
        live.map(|job| (job.name, job.since))
    }
}

impl<S> Drop for Jobs<S> {
    fn drop(&mut self) {
        self.running.iter().for_each(|job| job.cancel.cancel());
        for job in self.running.drain(..) {
            // A job's panic has been shown already.
            job.thread.join().ok();
        }
    }
}

impl<S> Job<S> {
    /// Runs `update` on the drawing thread, unless the job has been cancelled by then.
    pub fn post(&self, update: impl FnOnce(&mut S) + Send + 'static) {
        let cancel = self.cancel.clone();
        self.post_regardless(move |state| {
            if !cancel.is_cancelled() {
                update(state);
            }
        });
    }

    /// Runs `update` on the drawing thread, even after a cancel.
    pub fn post_regardless(&self, update: impl FnOnce(&mut S) + Send + 'static) {
        self.inbox.send(Message::call(update)).ok();
    }
}
