//! What the user asks of the pipeline.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::LaunchReport;
use launch::Overrides;
use worker::Place;

/// One file, and every choice that the command line or the workbench makes about it.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The file and how to build it. What is set here wins over the launch file, and
    /// `job.kernel` limits the checks and the launches to one kernel.
    pub job: toolchain::Job,
    pub assembler: toolchain::Choice,
    pub stage: Stage,
    pub checks: analysis::Options,
    /// In place of the one beside the source.
    pub launch_file: Option<PathBuf>,
    /// The name of the one launch to run. With none, they all run.
    pub only: Option<String>,
    /// By the name of the launch that they change.
    pub overrides: BTreeMap<String, Overrides>,
    /// Sends a kernel to a GPU despite static errors or a guessed launch.
    pub force: bool,
    pub run: RunOptions,
    /// Earlier launches, whose results are expected of buffers that have no `expect`.
    pub baseline: Option<Arc<[LaunchReport]>>,
    pub demands: Demands,
}

/// What a report must meet to be `ok`, beyond having no error and no mismatch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Demands {
    /// Every launch passes, and there is at least one.
    pub pass: bool,
    pub no_warnings: bool,
}

/// Where and how launches run.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    pub device: device::Choice,
    /// Where the GPUs are, if not here. A sweep uses them all, and anything else the first.
    pub remotes: Vec<Place>,
    pub entry: Entries,
    pub no_sanitize: bool,
    /// Whether the emulator places each buffer across a multiple of 4 GiB.
    pub straddle: bool,
    /// For the emulator. All cores, if absent.
    pub threads: Option<NonZero<usize>>,
    /// For each launch. Each device has a default.
    pub timeout: Option<Duration>,
    /// Whether a launch that is right on a GPU is then run until its time is known.
    pub timed: bool,
}

/// Which entries of a preloading kernel the emulator takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Entries {
    #[default]
    Preload,
    Fallback,
    Both,
}

/// How far to go. Each stage includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Build,
    Check,
    /// Fills the buffers of each launch, for a caller that runs it in its own way.
    Prepare,
    #[default]
    Launch,
}

impl Request {
    /// Everything for one file, with no flags.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { job: toolchain::Job { path: path.into(), ..Default::default() }, ..Self::default() }
    }

    /// Where the launch file is, or would be.
    pub fn launch_path(&self) -> PathBuf {
        self.launch_file.clone().unwrap_or_else(|| launch::path_beside(&self.job.path))
    }
}
