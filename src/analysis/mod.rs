//! What can be known about a kernel without running it: control flow, data flow, resources, and
//! the static checks.
//!
//! Any code object gives an answer in bounded time. What cannot be followed is said, not guessed.

pub mod cfg;
mod checks;
mod constants;
pub mod dataflow;
pub mod kernargs;
mod liveness;
mod occupancy;
mod registers;
mod resources;

use crate::diagnostic::Diagnostic;
use crate::object::{Kernel, Program};

pub use cfg::Cfg;
pub use checks::codes;
pub use kernargs::Kernargs;
pub use liveness::{Live, Liveness, Pressure};
pub use occupancy::{Demand, Limiter, Occupancy};
pub use registers::RegisterSet;
pub use resources::Resources;

/// What to look for beyond the usual.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Also note the waits that are stricter than needed.
    pub strict_waits: bool,
}

/// Everything known about one kernel.
#[derive(Clone, Debug)]
pub struct Analysis {
    pub cfg: Cfg,
    pub kernargs: Kernargs,
    pub resources: Resources,
    pub pressure: Pressure,
    pub diagnostics: Vec<Diagnostic>,
}

/// Analyses one kernel of a program and runs every static check on it.
pub fn analyse(program: &Program, kernel: &Kernel, options: &Options) -> Analysis {
    let cfg = Cfg::of(program, kernel);
    let liveness = Liveness::of(program, &cfg);
    let pressure = Pressure::of(program, kernel, &cfg, &liveness);
    let resources = Resources::of(program, kernel, &cfg, &pressure);
    let kernargs = Kernargs::of(program, kernel, &cfg);
    let context = checks::Context {
        program,
        kernel,
        options,
        cfg: &cfg,
        liveness: &liveness,
        kernargs: &kernargs,
        resources: &resources,
    };
    let diagnostics = checks::run(&context);
    Analysis { cfg, kernargs, resources, pressure, diagnostics }
}
