//! The static checks: one file each, and one row each in [`CHECKS`].
//!
//! An error is something that happens in some run, given only that each way out of each branch is
//! taken in some run. What needs more than that to happen, or rests on a disputed rule, is a warning.

mod allocation;
mod arguments;
mod carry;
mod context;
mod declarations;
mod ending;
mod entry_registers;
mod fallback;
mod findings;
mod kernarg_reads;
mod prologue;
mod rdna;
mod replay;
mod scalar_stores;
mod scc;
mod segments;
mod symbols;
#[cfg(test)]
mod test_edits;
#[cfg(test)]
pub mod test_llc;
#[cfg(test)]
mod testing;
mod translation;
mod truncated;
mod unchecked;
mod unwritten;
mod wait_states;
mod waits;
mod wave_size;

use rayon::prelude::*;

use super::paths::Paths;
use diagnostic::Code;

pub use context::{Context, Table};
pub use findings::Findings;
pub use waits::{LDS_AT_BARRIER, MISSING_LDS_WAIT, MISSING_WAIT, Needs};

pub type Check = fn(&Context, &mut Findings);

/// Checks, each with the kinds of finding that it raises.
type Checks = &'static [(Check, &'static [Code])];

/// Every check. The groups run side by side, and a check sees only its own group's findings.
const CHECKS: [Checks; 4] = [DECLARATIONS, WAITS, HAZARDS, VALUES];

/// The checks of what a kernel declares and is given.
const DECLARATIONS: Checks = &[
    (allocation::check, allocation::CODES),
    (arguments::check, arguments::CODES),
    (ending::check, ending::CODES),
    (entry_registers::check, entry_registers::CODES),
    (kernarg_reads::check, kernarg_reads::CODES),
    (prologue::check, prologue::CODES),
    (scc::check, scc::CODES),
    (segments::check, segments::CODES),
    (symbols::check, symbols::CODES),
    (wave_size::check, wave_size::CODES),
    (unwritten::check, unwritten::CODES),
];

const WAITS: Checks = &[(waits::check, waits::CODES)];

/// The checks of what must lie between two instructions.
const HAZARDS: Checks = &[
    (wait_states::check, wait_states::CODES),
    (rdna::check, rdna::CODES),
    (replay::check, replay::CODES),
    (translation::check, &[]),
];

/// The checks of values that are lost, and of what cannot be checked.
const VALUES: Checks = &[
    (carry::check, carry::CODES),
    (scalar_stores::check, scalar_stores::CODES),
    (truncated::check, truncated::CODES),
    (unchecked::check, unchecked::CODES),
];

/// Every kind of finding that a static check raises.
pub fn codes() -> impl Iterator<Item = &'static Code> {
    CHECKS.into_iter().flatten().flat_map(|(_, codes)| *codes)
}

/// Runs every check.
pub fn all(cx: &Context, findings: &mut Findings) {
    let &Context { program, kernel, options, cfg, liveness, kernargs, resources, .. } = cx;
    let run = |checks: Checks| {
        let paths = Paths::new(program, cfg);
        let steering = Default::default();
        let cx = Context {
            program,
            kernel,
            options,
            cfg,
            liveness,
            kernargs,
            resources,
            paths,
            steering,
        };
        let mut findings = Findings::default();
        checks.iter().for_each(|(check, _)| check(&cx, &mut findings));
        (findings, cx.paths.gave_up())
    };
    let groups: Vec<_> = CHECKS.into_par_iter().map(run).collect();
    let mut gave_up = false;
    for (own, ran_out) in groups {
        findings.append(own);
        gave_up |= ran_out;
    }
    if gave_up {
        unchecked::too_many_paths(cx, findings);
    }
}
