//! What can be known about a kernel without running it: control flow, data flow, resources, and
//! the static checks.
//!
//! Any code object gives an answer in bounded time. What cannot be followed is said, not guessed.

pub mod cfg;
mod checks;
mod constants;
pub mod dataflow;
mod dependency;
mod expansions;
mod flags;
pub mod kernargs;
mod liveness;
mod occupancy;
mod options;
mod paths;
mod registers;
mod resources;
mod steering;
#[cfg(test)]
mod tests;

use code_object::{Kernel, Program};
use diagnostic::Diagnostic;

pub use cfg::Cfg;
pub use checks::{LDS_AT_BARRIER, MISSING_LDS_WAIT, MISSING_WAIT, Needs, codes};
pub use dependency::{LONG_AGO_SLOTS, MATRIX_SLOTS, Touch, dependency, is_barrier, lds_access};
pub use expansions::fit_fix;
pub use flags::{is_tested, polling_loop};
pub use kernargs::Kernargs;
pub use liveness::{Live, Liveness, Pressure};
pub use occupancy::Demand;
pub use options::Options;
pub use registers::RegisterSet;
pub use resources::Resources;

/// Everything known about one kernel.
#[derive(Clone, Debug)]
pub struct Analysis {
    pub cfg: Cfg,
    pub kernargs: Kernargs,
    pub resources: Resources,
    pub liveness: Liveness,
    pub pressure: Pressure,
    pub diagnostics: Vec<Diagnostic>,
}

/// Analyses one kernel of a program and runs every static check on it.
pub fn analyse(program: &Program, kernel: &Kernel, options: &Options) -> Analysis {
    analyse_with(program, kernel, options, checks::all)
}

fn analyse_with(
    program: &Program,
    kernel: &Kernel,
    options: &Options,
    check: checks::Check,
) -> Analysis {
    let cfg = Cfg::of(program, kernel);
    let registers = || {
        let liveness = Liveness::of(program, &cfg);
        let pressure = Pressure::of(program, kernel, &cfg, &liveness);
        (Resources::of(program, kernel, &cfg, &pressure), liveness, pressure)
    };
    let ((resources, liveness, pressure), kernargs) =
        rayon::join(registers, || Kernargs::of(program, kernel, &cfg));
    let context = checks::Context {
        program,
        kernel,
        options,
        cfg: &cfg,
        liveness: &liveness,
        kernargs: &kernargs,
        resources: &resources,
        paths: paths::Paths::new(program, &cfg),
        steering: Default::default(),
    };
    let mut findings = checks::Findings::default();
    check(&context, &mut findings);
    let diagnostics = findings.finish(program, kernel);
    Analysis { cfg, kernargs, resources, liveness, pressure, diagnostics }
}
