//! Wait counters: what is used while its memory operation may still be in flight.
//!
//! The rules are those of LLVM's `SIInsertWaitcnts` and of "Data Dependency Resolution" in the ISA
//! guides. Each operation is followed on its own, counting the younger ones behind it.

mod flight;
mod lds;
mod registers;
mod remedy;
mod strict;

use super::{Context, Findings};
use diagnostic::Code;
use flight::Traffic;

pub use lds::{LDS_AT_BARRIER, MISSING_LDS_WAIT};
pub use registers::MISSING_WAIT;
pub use remedy::Needs;

pub const CODES: &[Code] = &[MISSING_WAIT, LDS_AT_BARRIER, MISSING_LDS_WAIT, strict::STRICT_WAIT];

pub fn check(cx: &Context, findings: &mut Findings) {
    let mut traffic = Traffic::of(cx);
    lds::check(&traffic, findings);
    if cx.names_registers_plainly() {
        registers::check(&mut traffic, findings);
        if cx.options.strict_waits {
            strict::check(&traffic, findings);
        }
    }
}

#[cfg(test)]
mod tests;
