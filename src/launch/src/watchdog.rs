//! Watching over an expression that takes long: it shows progress, and keeps to a time limit.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use base::Cancel;

/// How often the work is looked in on. A save waits at most this long for it to stop.
const TICK: Duration = Duration::from_millis(10);
const TICKS_PER_REPORT: u32 = 10;
/// A limit that is meant for a kernel of microseconds must not refuse an ordinary `expect`.
const SHORTEST_LIMIT: Duration = Duration::from_secs(1);

/// How long one expression may take, and who hears how it is going.
#[derive(Clone, Copy)]
pub struct Watchdog<'a> {
    pub limit: Option<Duration>,
    /// Takes what is being worked out, the elements that are done, and how many there are.
    pub progress: &'a (dyn Fn(&str, u64, u64) + Sync),
}

/// What running work shares with its watcher.
#[derive(Default)]
pub struct Progress {
    pub cancel: Cancel,
    pub elements_done: AtomicU64,
}

/// The work took longer than its limit.
#[derive(Debug, thiserror::Error)]
#[error("it was still being worked out after {0:?}, the limit that `--timeout` sets")]
pub struct TooSlow(Duration);

impl Default for Watchdog<'_> {
    fn default() -> Self {
        Self { limit: None, progress: &|_, _, _| {} }
    }
}

impl Watchdog<'_> {
    /// Runs `work` on this thread, and stops it at the limit or when `cancel` is set.
    pub(super) fn watch<T>(
        &self,
        what: &str,
        elements: u64,
        cancel: &Cancel,
        work: impl FnOnce(&Progress) -> T,
    ) -> Result<T, TooSlow> {
        let progress = &Progress::default();
        let limit = self.limit.map(|limit| limit.max(SHORTEST_LIMIT));
        let started = Instant::now();
        let (running, ended) = mpsc::channel::<()>();
        let monitor = move || {
            for tick in 1u32.. {
                if ended.recv_timeout(TICK) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
                if cancel.is_cancelled() || limit.is_some_and(|limit| started.elapsed() > limit) {
                    return progress.cancel.cancel();
                }
                if tick % TICKS_PER_REPORT == 0 {
                    (self.progress)(what, progress.elements_done.load(Ordering::Relaxed), elements);
                }
            }
        };
        let result = thread::scope(|scope| {
            scope.spawn(monitor);
            let _running = running;
            work(progress)
        });
        match limit {
            Some(limit) if progress.cancel.is_cancelled() => Err(TooSlow(limit)),
            _ => Ok(result),
        }
    }
}
