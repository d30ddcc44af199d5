//! One running worker, seen from its parent.
//!
//! Each pipe has a thread, so the caller only ever waits on a channel and can always give up.

use std::io::{self, BufReader, Read, Write};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::child::{Child, Deadline, GaveUp, OnDrop, Pipes, describe_ending, wait_briefly};
use super::place::TASK_VARIABLE;
use super::wire::{self, Opening};
use super::{Place, WorkerError};
use base::Cancel;

/// Long enough for a login or a free Slurm node.
const START_LIMIT: Duration = Duration::from_secs(120);
const STDERR_TAIL_BYTES: usize = 4096;

pub struct Connection {
    child: Child,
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
        // We may be one of many tasks ourselves, which must not stop our own worker from serving.
        command.env_remove(TASK_VARIABLE);
        let on_drop = if place.is_local() { OnDrop::Kill } else { OnDrop::Wait };
        let (child, Pipes { mut input, output, errors }) = Child::spawn(&mut command, on_drop)?;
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
            child,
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
        self.child.status().is_none()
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

    /// Waits for the process and its last words, and says how it ended.
    fn ending(&mut self) -> String {
        wait_briefly(|| self.child.status().is_some() && self.stderr_reader.is_finished());
        self.child.status().map_or("stopped answering".into(), describe_ending)
    }

    fn take_stderr(&self) -> String {
        let bytes = self.stderr.lock().map(|mut tail| std::mem::take(&mut *tail));
        String::from_utf8_lossy(&bytes.unwrap_or_default()).trim().into()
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
    match Deadline::after(limit).receive(channel, cancel) {
        Ok(Some(message)) => Ok(message),
        Err(GaveUp::Cancelled) => Err(WorkerError::Cancelled),
        // The reader always sends a last message before it ends.
        Ok(None) | Err(GaveUp::TimedOut(_)) => Err(WorkerError::TimedOut(limit)),
    }
}
