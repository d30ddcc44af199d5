//! What a run is asked for, and why one may not start.

use std::io;

use crate::gpu::Gpu;

/// How to run a program.
#[derive(Clone, Debug)]
pub struct Settings {
    pub gpu: Gpu,
    /// For each of the program's launches.
    pub emulator: dispatch::Options,
}

/// Why a program was not run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot set up the virtual GPU: {0}")]
    SetUp(io::Error),
    #[error("cannot run `{program}`: {reason}")]
    Start { program: String, reason: io::Error },
}
