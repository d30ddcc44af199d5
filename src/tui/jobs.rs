//! Work off the drawing thread. Its results come back as actions.

use std::thread::{self, JoinHandle};
use std::time::Instant;

use crossbeam_channel::Sender;

use super::app::{Action, App};
use base::Cancel;

/// The jobs under way. Dropping this cancels them and waits, so that they clean up after themselves.
pub struct Jobs {
    actions: Sender<Action>,
    running: Vec<Running>,
}

struct Running {
    name: &'static str,
    since: Instant,
    cancel: Cancel,
    thread: JoinHandle<()>,
}

/// What a job has of the workbench.
#[derive(Clone)]
pub struct Job {
    pub cancel: Cancel,
    actions: Sender<Action>,
}

impl Jobs {
    /// Jobs that report to `actions`.
    pub fn new(actions: Sender<Action>) -> Self {
        Self { actions, running: Vec::new() }
    }

    /// Starts `work` on a thread, and cancels any job of the same name. The name shows in the
    /// status bar meanwhile, so it reads like "sweeping".
    pub fn spawn(&mut self, name: &'static str, work: impl FnOnce(&Job) + Send + 'static) {
        self.cancel(name);
        self.running.retain(|job| !job.thread.is_finished());
        let job = Job { cancel: Cancel::default(), actions: self.actions.clone() };
        let since = Instant::now();
        let cancel = job.cancel.clone();
        self.running.push(Running {
            name,
            since,
            cancel,
            thread: thread::spawn(move || work(&job)),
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

impl Drop for Jobs {
    fn drop(&mut self) {
        self.cancel_all();
        for job in self.running.drain(..) {
            // A job's panic has been shown already.
            job.thread.join().ok();
        }
    }
}

impl Job {
    /// Runs `update` on the drawing thread, unless the job has been cancelled by then.
    pub fn post(&self, update: impl FnOnce(&mut App) + Send + 'static) {
        let cancel = self.cancel.clone();
        self.post_regardless(move |app| {
            if !cancel.is_cancelled() {
                update(app);
            }
        });
    }

    /// Runs `update` on the drawing thread, even after a cancel.
    pub fn post_regardless(&self, update: impl FnOnce(&mut App) + Send + 'static) {
        self.actions.send(Action::Call(Box::new(update))).ok();
    }
}
