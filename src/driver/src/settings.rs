//! What a run is asked for, and why one may not start.

use std::io;
use std::sync::Arc;

use crate::captured::Captured;
use crate::gpu::Gpu;
use code_object::Program;

/// How to run a program on the virtual GPU.
#[derive(Clone, Debug)]
pub struct Settings {
    pub gpu: Gpu,
    /// For each of the program's launches.
    pub emulator: dispatch::Options,
}

/// What to do with a program's launches on their way to the GPU.
pub struct Tap {
    pub replacements: Vec<Replacement>,
    pub capture: Option<Capture>,
}

/// A kernel that runs in place of one of the program's.
pub struct Replacement {
    /// The program's kernel, by its symbol or as [`Noticed`](crate::Noticed) names it.
    pub name: String,
    pub program: Arc<Program>,
    /// The symbol of ours.
    pub kernel: String,
}

/// Which launches to record.
pub struct Capture {
    /// Part of the name of each kernel that is wanted, unless all are.
    pub kernel: Option<String>,
    /// Which of each kernel's launches, counted from 1.
    pub number: u64,
    /// Takes each, while the program waits.
    pub keep: Box<dyn Fn(Captured) + Send + Sync>,
}

/// Why a program was not run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot set things up for the program: {0}")]
    SetUp(io::Error),
    #[error("cannot run `{program}`: {reason}")]
    Start { program: String, reason: io::Error },
}
