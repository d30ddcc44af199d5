//! Runs LLVM's programs as filters, from standard input to standard output.
//!
//! No shell and no temporary file is involved, so there is nothing to clean up however wavebench
//! ends. Every run has a limit of time and of output.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use base::Cancel;
use base::files::read_at_most;
use worker::{Child, Deadline, GaveUp, OnDrop, Pipes, describe_ending};

/// The largest object or listing that a tool may write.
pub const OUTPUT_LIMIT_BYTES: usize = 256 << 20;
const LOG_LIMIT_BYTES: usize = 1 << 20;

/// What one step of a build may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    pub memory_bytes: u64,
}

impl Limits {
    /// The largest published source takes under a second and 100 MiB.
    pub const ASSEMBLE: Self = Self { time: Duration::from_secs(30), memory_bytes: 1 << 30 };
    /// Template libraries compile for minutes.
    pub const COMPILE: Self = Self { time: Duration::from_secs(600), memory_bytes: 16 << 30 };
}

/// What a tool wrote before it ended in good order.
#[derive(Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Output {
    /// Absent if it reported errors.
    #[serde(with = "serde_bytes")]
    pub product: Option<Vec<u8>>,
    pub log: String,
}

/// Why a tool gave no verdict.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, serde::Serialize, serde::Deserialize)]
pub enum Failure {
    /// It is in good order, but too old or built without AMDGPU.
    #[error("does not know {0}")]
    UnknownTarget(String),
    #[error("{0}")]
    Unusable(String),
    #[error("crashed: {0}")]
    Crashed(String),
    #[error("took more than the limit of {0:?}")]
    TimedOut(Duration),
    #[error("went over its memory limit")]
    OutOfMemory,
    #[error("was cancelled")]
    Cancelled,
}

impl Failure {
    /// Tells a crash from the memory limit, by LLVM's last words.
    pub fn of_crash(how: &str, log: &str) -> Self {
        if ["out of memory", "bad_alloc", "memory allocation of"].iter().any(|it| log.contains(it))
        {
            return Self::OutOfMemory;
        }
        let reason = log.lines().find(|line| line.contains("LLVM ERROR") || line.contains("fatal"));
        Self::Crashed(reason.unwrap_or(how).into())
    }
}

/// A running tool that waits for its input. Dropping it ends the process.
pub struct Filter {
    child: Child,
    pipes: Pipes,
}

enum Stream {
    Product(Vec<u8>),
    Log(Vec<u8>),
}

/// Runs a tool to its end, under `limits`.
pub fn run(
    command: &mut Command,
    input: &[u8],
    limits: Limits,
    cancel: &Cancel,
) -> Result<Output, Failure> {
    worker::confine(command, limits.memory_bytes);
    Filter::start(command)?.finish(input, limits.time, cancel)
}

impl From<GaveUp> for Failure {
    fn from(reason: GaveUp) -> Self {
        match reason {
            GaveUp::TimedOut(limit) => Self::TimedOut(limit),
            GaveUp::Cancelled => Self::Cancelled,
        }
    }
}

impl Filter {
    /// Starts a tool. If wavebench dies first, the end of its input ends it.
    pub fn start(command: &mut Command) -> Result<Self, Failure> {
        // In a group of its own, it does not take the terminal's Ctrl-C for a crash.
        command.process_group(0).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let (child, pipes) = Child::spawn(command, OnDrop::Kill).map_err(|error| {
            Failure::Unusable(format!("cannot run {}: {error}", command.get_program().display()))
        })?;
        Ok(Self { child, pipes })
    }

    /// Whether it is still waiting.
    pub fn is_alive(&mut self) -> bool {
        self.child.status().is_none()
    }

    /// Sends the input and collects the output.
    pub fn finish(self, input: &[u8], limit: Duration, cancel: &Cancel) -> Result<Output, Failure> {
        let Self { mut child, pipes: Pipes { input: mut stdin, output, errors } } = self;
        // Each pipe has a thread, since the tool may block on any of them.
        let (sender, streams) = mpsc::channel();
        let log_sender = sender.clone();
        let input = input.to_vec();
        thread::spawn(move || stdin.write_all(&input));
        thread::spawn(move || {
            sender.send(read_at_most(output, OUTPUT_LIMIT_BYTES as u64).map(Stream::Product))
        });
        thread::spawn(move || {
            log_sender.send(read_at_most(errors, LOG_LIMIT_BYTES as u64).map(Stream::Log))
        });

        let lost = |error: std::io::Error| Failure::Crashed(error.to_string());
        let deadline = Deadline::after(limit);
        let mut product = Vec::new();
        let mut log = String::new();
        while let Some(stream) = deadline.receive(&streams, cancel)? {
            match stream.map_err(lost)? {
                Stream::Product(bytes) if bytes.len() == OUTPUT_LIMIT_BYTES => {
                    return Err(Failure::OutOfMemory);
                }
                Stream::Product(bytes) => product = bytes,
                Stream::Log(bytes) => {
                    log = String::from_utf8_lossy(&bytes).into_owned();
                    // So many errors are verdict enough.
                    if bytes.len() == LOG_LIMIT_BYTES {
                        return Ok(Output { product: None, log });
                    }
                }
            }
        }
        let status = child.wait().map_err(lost)?;
        match status.code() {
            Some(0) => Ok(Output { product: Some(product), log }),
            Some(1) if !log.contains("out of memory") => Ok(Output { product: None, log }),
            _ => Err(Failure::of_crash(&format!("it {}", describe_ending(status)), &log)),
        }
    }
}
