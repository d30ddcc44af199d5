//! One running worker, seen from its parent.
//!
//! Each pipe has a thread, so the caller only ever waits on a channel and can always give up.

use std::io::{self, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::wire::{self, Opening};
use super::{Place, WorkerError};
use base::Cancel;

/// Long enough for a login or a free Slurm node.
const START_LIMIT: Duration = Duration::from_secs(120);
/// How long a process that is ending anyway gets to finish.
const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(5);
const STDERR_TAIL_BYTES: usize = 4096;

pub struct Connection {
    /// Taken only when the connection is dropped.
    child: Option<Child>,
    place: Place,
    requests: Sender<Vec<u8>>,
    opening: Option<Receiver<Opening>>,
    answers: Receiver<io::Result<Vec<u8>>>,
    stderr: Arc<Mutex<Vec<u8>>>,
    stderr_reader: JoinHandle<()>,
    banner: Option<String>,
}

impl Connection {
    pub fn open(role: &str, place: &Place) -> Result<Self, WorkerError> {
        Self::spawn(role, place).map_err(|error| {
            let program = place.prefix.first().map_or("wavebench", String::as_str);
            let reason = format!("cannot run `{program}`: {error}");
            WorkerError::NotStarted { reason, output: String::new() }
        })
    }

    fn spawn(role: &str, place: &Place) -> io::Result<Self> {
        let (mut command, script) = place.command(role)?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        let (Some(mut input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let (requests, outbox) = mpsc::channel::<Vec<u8>>();
        thread::spawn(move || {
            input.write_all(script.as_bytes())?;
            outbox.iter().try_for_each(|body| wire::write_frame(&mut input, &body))
        });
        let (greeter, opening) = mpsc::channel();
        let (inbox, answers) = mpsc::channel();
        thread::spawn(move || read_answers(output, &greeter, &inbox));
        let stderr = Arc::new(Mutex::new(Vec::new()));
        let tail = Arc::clone(&stderr);
        Ok(Self {
            child: Some(child),
            place: place.clone(),
            requests,
            opening: Some(opening),
            answers,
            stderr,
            stderr_reader: thread::spawn(move || keep_tail(errors, &tail)),
            banner: None,
        })
    }

    pub fn is_alive(&mut self) -> bool {
        self.status().is_none()
    }

    pub fn take_banner(&mut self) -> Option<String> {
        self.banner.take()
    }

    pub fn exchange(
        &mut self,
        request: Vec<u8>,
        limit: Duration,
        cancel: &Cancel,
    ) -> Result<Vec<u8>, WorkerError> {
        if let Some(opening) = self.opening.take() {
            self.accept_greeting(&opening, cancel)?;
        }
        // A crash should quote only what this call printed.
        self.take_stderr();
        // If the pipe is broken, the reader is about to say so.
        _ = self.requests.send(request);
        match receive(&self.answers, limit, cancel)? {
            Ok(body) => Ok(body),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                Err(WorkerError::Garbled(error.to_string()))
            }
            Err(_) => Err(WorkerError::Crashed { how: self.ending(), stderr: self.take_stderr() }),
        }
    }

    fn accept_greeting(
        &mut self,
        opening: &Receiver<Opening>,
        cancel: &Cancel,
    ) -> Result<(), WorkerError> {
        let (how, banner) = match receive(opening, START_LIMIT, cancel) {
            Ok(Opening { version: Some(version), banner }) => {
                self.banner = Some(banner).filter(|text| !text.is_empty());
                return check_version(version);
            }
            Ok(Opening { version: None, banner }) => (self.ending(), banner),
            Err(WorkerError::TimedOut(limit)) => (format!("took {limit:?}"), String::new()),
            Err(other) => return Err(other),
        };
        let program = self.place.prefix.first().map_or("wavebench", String::as_str);
        let reason = format!("`{program}` {how} without starting a worker");
        let output = Some(self.take_stderr()).filter(|text| !text.is_empty()).unwrap_or(banner);
        Err(WorkerError::NotStarted { reason, output })
    }

    fn status(&mut self) -> Option<ExitStatus> {
        self.child.as_mut()?.try_wait().ok()?
    }

    /// Waits for the process and its last words, and says how it ended.
    fn ending(&mut self) -> String {
        wait_until(|| self.status().is_some() && self.stderr_reader.is_finished());
        match self.status().map(|status| (status.code(), status.signal())) {
            Some((Some(code), _)) => format!("exited with status {code}"),
            Some((_, Some(signal))) => {
                let name = signal_hook::low_level::signal_name(signal).unwrap_or("a signal");
                format!("was killed by {name}")
            }
            _ => "stopped answering".into(),
        }
    }

    fn take_stderr(&self) -> String {
        let bytes = self.stderr.lock().map(|mut tail| std::mem::take(&mut *tail));
        String::from_utf8_lossy(&bytes.unwrap_or_default()).trim().into()
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let Some(mut child) = self.child.take() else { return };
        if self.place.is_local() {
            _ = child.kill();
        }
        // A prefix ends by itself once the worker has seen its input close. Killed at once, `srun`
        // would leave its allocation behind.
        thread::spawn(move || {
            wait_until(|| !matches!(child.try_wait(), Ok(None)));
            _ = child.kill();
            child.wait()
        });
    }
}

fn check_version(theirs: String) -> Result<(), WorkerError> {
    match theirs.strip_suffix('\r') {
        Some(_) => Err(WorkerError::Garbled(
            "it comes through a terminal; drop `-t`, `--pty` or `--unbuffered` from the prefix"
                .into(),
        )),
        None if theirs == wire::VERSION => Ok(()),
        None => Err(WorkerError::OtherVersion { theirs }),
    }
}

fn read_answers(output: impl Read, greeter: &Sender<Opening>, inbox: &Sender<io::Result<Vec<u8>>>) {
    let mut output = BufReader::with_capacity(1 << 16, output);
    _ = greeter.send(wire::read_opening(&mut output));
    loop {
        let frame = wire::read_frame(&mut output);
        let ended = frame.is_err();
        if inbox.send(frame).is_err() || ended {
            return;
        }
    }
}

fn keep_tail(mut stream: impl Read, tail: &Mutex<Vec<u8>>) {
    let mut chunk = [0; STDERR_TAIL_BYTES];
    while let (Ok(length @ 1..), Ok(mut tail)) = (stream.read(&mut chunk), tail.lock()) {
        tail.extend(&chunk[..length]);
        let excess = tail.len().saturating_sub(STDERR_TAIL_BYTES);
        tail.drain(..excess);
    }
}

fn receive<T>(channel: &Receiver<T>, limit: Duration, cancel: &Cancel) -> Result<T, WorkerError> {
    let start = Instant::now();
    loop {
        match channel.recv_timeout(POLL) {
            Ok(message) => return Ok(message),
            Err(_) if cancel.is_cancelled() => return Err(WorkerError::Cancelled),
            Err(RecvTimeoutError::Timeout) if start.elapsed() < limit => {}
            Err(_) => return Err(WorkerError::TimedOut(limit)),
        }
    }
}

fn wait_until(mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() && start.elapsed() < GRACE {
        thread::sleep(POLL);
    }
}
