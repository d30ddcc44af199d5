//! Runs LLVM's programs as filters, from standard input to standard output.
//!
//! No shell and no temporary file is involved, so there is nothing to clean up however wavebench
//! ends. Every run has a limit of time and of output.

#![allow(unsafe_code)]

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use base::Cancel;

/// The largest object or listing that a tool may write.
pub const OUTPUT_LIMIT_BYTES: usize = 256 << 20;
const LOG_LIMIT_BYTES: usize = 1 << 20;
const POLL: Duration = Duration::from_millis(5);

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
pub struct Filter(Option<Child>);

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
    let confine = move || {
        limit_memory(limits.memory_bytes);
        // SAFETY: this request takes one integer and touches no memory. It ties the child to the
        // calling thread, which waits below.
        #[cfg(target_os = "linux")]
        unsafe {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL)
        };
        Ok(())
    };
    // SAFETY: `confine` makes only system calls, which are safe between `fork` and `exec`.
    unsafe { command.pre_exec(confine) };
    Filter::start(command)?.finish(input, limits.time, cancel)
}

/// Caps this process's memory, and keeps a crash from leaving a core file behind.
pub fn limit_memory(bytes: u64) {
    for (resource, limit) in [(libc::RLIMIT_DATA, bytes), (libc::RLIMIT_CORE, 0)] {
        let limit = libc::rlimit { rlim_cur: limit as _, rlim_max: limit as _ };
        // SAFETY: `limit` outlives the call. It fails only if a lower limit is already in force.
        unsafe { libc::setrlimit(resource, &limit) };
    }
}

impl Filter {
    /// Starts a tool. If wavebench dies first, the end of its input ends it.
    pub fn start(command: &mut Command) -> Result<Self, Failure> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // In a group of its own, it does not take the terminal's Ctrl-C for a crash.
        let child = command.process_group(0).env("LLVM_DISABLE_SYMBOLIZATION", "1").spawn();
        let program = command.get_program().display();
        let unusable = |error| Failure::Unusable(format!("cannot run {program}: {error}"));
        Ok(Self(Some(child.map_err(unusable)?)))
    }

    /// Whether it is still waiting.
    pub fn is_alive(&mut self) -> bool {
        self.0.as_mut().is_some_and(|child| matches!(child.try_wait(), Ok(None)))
    }

    /// Sends the input and collects the output.
    pub fn finish(
        mut self,
        input: &[u8],
        limit: Duration,
        cancel: &Cancel,
    ) -> Result<Output, Failure> {
        let lost = |error: io::Error| Failure::Crashed(error.to_string());
        let child = self.0.as_mut().ok_or_else(|| lost(io::ErrorKind::BrokenPipe.into()))?;
        let (sender, streams) = mpsc::channel();
        let stdin = child.stdin.take();
        let stdout = child.stdout.take();
        let stderr = child.stderr.take();
        let input = input.to_vec();
        let log_sender = sender.clone();
        thread::spawn(move || stdin.map(|mut pipe| pipe.write_all(&input)));
        thread::spawn(move || sender.send(Stream::Product(drain(stdout, OUTPUT_LIMIT_BYTES))));
        thread::spawn(move || log_sender.send(Stream::Log(drain(stderr, LOG_LIMIT_BYTES))));

        let started = Instant::now();
        let mut product = Vec::new();
        let mut log = String::new();
        loop {
            match streams.recv_timeout(POLL) {
                Ok(Stream::Product(bytes)) if bytes.len() == OUTPUT_LIMIT_BYTES => {
                    return Err(Failure::OutOfMemory);
                }
                Ok(Stream::Product(bytes)) => product = bytes,
                Ok(Stream::Log(bytes)) => {
                    log = String::from_utf8_lossy(&bytes).into_owned();
                    if bytes.len() == LOG_LIMIT_BYTES {
                        return Ok(Output { product: None, log });
                    }
                }
                Err(RecvTimeoutError::Disconnected) => break,
                Err(_) if cancel.is_cancelled() => return Err(Failure::Cancelled),
                Err(_) if started.elapsed() > limit => return Err(Failure::TimedOut(limit)),
                Err(_) => {}
            }
        }
        let status = child.wait().map_err(lost)?;
        match status.code() {
            Some(0) => Ok(Output { product: Some(product), log }),
            Some(1) if !log.contains("out of memory") => Ok(Output { product: None, log }),
            _ => Err(Failure::of_crash(&status.to_string(), &log)),
        }
    }
}

impl Drop for Filter {
    fn drop(&mut self) {
        let running = self.is_alive();
        if let Some(mut child) = self.0.take().filter(|_| running) {
            _ = child.kill();
            thread::spawn(move || child.wait());
        }
    }
}

fn drain(pipe: Option<impl Read>, limit: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    _ = pipe.map(|pipe| pipe.take(limit as u64).read_to_end(&mut bytes));
    bytes
}
