//! The supervisor of every child process, be it a worker or a tool that runs once.
//!
//! A child never outlives its handle, and whoever waits for one can always give up.

use std::os::unix::process::ExitStatusExt;
use std::process::{self, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{io, thread};

use base::Cancel;

/// How long a process that is ending anyway gets to finish.
const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(5);

/// A running process. Dropping it ends the process.
pub struct Child {
    /// Taken only when it is dropped.
    process: Option<process::Child>,
    on_drop: OnDrop,
}

/// How a child is ended when it is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnDrop {
    Kill,
    /// It gets a moment to end by itself, as a command prefix does once its input closes. Killed
    /// at once, `srun` would leave its allocation behind.
    Wait,
}

/// A child's standard streams.
pub struct Pipes {
    pub input: ChildStdin,
    pub output: ChildStdout,
    pub errors: ChildStderr,
}

/// Why a wait for a child was given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GaveUp {
    TimedOut(Duration),
    Cancelled,
}

/// A limit on time, which any number of waits share.
pub struct Deadline {
    start: Instant,
    limit: Duration,
}

impl Child {
    /// Starts a command, with all three streams piped.
    pub fn spawn(command: &mut Command, on_drop: OnDrop) -> io::Result<(Self, Pipes)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = command.spawn()?;
        tracing::debug!("started process {}: {command:?}", process.id());
        let streams = (process.stdin.take(), process.stdout.take(), process.stderr.take());
        let child = Self { process: Some(process), on_drop };
        match streams {
            (Some(input), Some(output), Some(errors)) => {
                Ok((child, Pipes { input, output, errors }))
            }
            _ => Err(io::ErrorKind::BrokenPipe.into()),
        }
    }

    /// How it ended, unless it is still running.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.process.as_mut()?.try_wait().ok()?
    }

    /// Waits for one that has closed its output, and so is about to end.
    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        self.process.as_mut().ok_or(io::ErrorKind::NotFound)?.wait()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let is_running = self.status().is_none();
        let Some(mut process) = self.process.take().filter(|_| is_running) else { return };
        if self.on_drop == OnDrop::Kill {
            _ = process.kill();
        }
        // It is reaped on another thread, so that dropping never waits.
        thread::spawn(move || {
            wait_briefly(|| !matches!(process.try_wait(), Ok(None)));
            _ = process.kill();
            process.wait()
        });
    }
}

impl Deadline {
    /// This long from now.
    pub fn after(limit: Duration) -> Self {
        Self { start: Instant::now(), limit }
    }

    /// The next message from the threads that read a child's pipes, or none once they have all ended.
    pub fn receive<T>(&self, channel: &Receiver<T>, cancel: &Cancel) -> Result<Option<T>, GaveUp> {
        loop {
            match channel.recv_timeout(POLL) {
                Ok(message) => return Ok(Some(message)),
                Err(_) if cancel.is_cancelled() => return Err(GaveUp::Cancelled),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(_) if self.start.elapsed() >= self.limit => {
                    return Err(GaveUp::TimedOut(self.limit));
                }
                Err(_) => {}
            }
        }
    }
}

/// How a process ended, such as "was killed by SIGABRT" or "exited with status 1".
pub fn describe_ending(status: ExitStatus) -> String {
    match status.code() {
        Some(code) => format!("exited with status {code}"),
        None => {
            let name = status.signal().and_then(signal_hook::low_level::signal_name);
            format!("was killed by {}", name.unwrap_or("a signal"))
        }
    }
}

/// Waits for something that should be about to happen, but not for long.
pub(super) fn wait_briefly(mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() && start.elapsed() < GRACE {
        thread::sleep(POLL);
    }
}
