//! Keeps a kernel's time limit in the worker, where a slow link is no part of it.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

/// What the worker prints before it ends for a kernel that will not.
pub const LAST_WORDS: &str = "wavebench worker: the kernel has run out of time";

/// A thread that ends this process when a limit passes, since HIP cannot cancel a kernel.
pub struct Watchdog(Sender<Duration>);

impl Watchdog {
    pub fn start() -> Self {
        let (sender, limits) = mpsc::channel();
        thread::spawn(move || {
            let mut limit = Duration::MAX;
            loop {
                limit = match limits.recv_timeout(limit) {
                    Ok(next) => next,
                    Err(RecvTimeoutError::Disconnected) => return,
                    Err(RecvTimeoutError::Timeout) => {
                        eprintln!("{LAST_WORDS}");
                        worker::exit_at_once(1)
                    }
                };
            }
        });
        Self(sender)
    }

    /// Does `work`, or ends the process.
    pub fn within<T>(&self, limit: Duration, work: impl FnOnce() -> T) -> T {
        _ = self.0.send(limit);
        let result = work();
        _ = self.0.send(Duration::MAX);
        result
    }
}
