//! What the user asks of the pipeline.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Demands, KnownFrom, LaunchReport, RunOptions};
use code_object::Kernel;
use launch::{LaunchFile, Overrides, TritonDump};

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
    /// In place of any file.
    pub launches: Option<Arc<LaunchFile>>,
    /// The name of the one launch to run. With none, they all run.
    pub only: Option<String>,
    /// By the name of the launch that they change.
    pub overrides: BTreeMap<String, Overrides>,
    /// Sends a kernel to a GPU despite static errors or a guessed launch.
    pub force: bool,
    pub run: RunOptions,
    /// Earlier launches, whose results are expected of buffers that have no `expect`.
    pub baseline: Option<Arc<[LaunchReport]>>,
    /// Findings that are not new, and do not count towards the status.
    pub known: Option<KnownFrom>,
    pub demands: Demands,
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

    /// What Triton's cache says of a kernel, if the file is in it.
    pub fn triton_dump(&self, kernel: &Kernel) -> Option<TritonDump> {
        TritonDump::beside(&self.job.path, &kernel.name, &self.job.snapshot)
    }

    /// Where the launch file is, or would be.
    pub fn launch_path(&self) -> PathBuf {
        self.launch_file.clone().unwrap_or_else(|| launch::path_beside(&self.job.path))
    }
}
