//! Tests of everything but the vector ALU. Values are worked out from the ISA guides.

mod buffer;
mod control;
mod dispatch;
mod faults;
mod gfx1250;
mod global;
mod lds;
mod regular;
mod scalar;
mod space;
mod stepping;

use crate::testing::{Case, check};

/// One target of each way of doing things.
const TARGETS: [&str; 8] = [
    "gfx900",
    "gfx90a",
    "gfx942",
    "gfx1012",
    "gfx1030 wave64",
    "gfx1100",
    "gfx1201",
    "gfx1201 wave64",
];

/// The dwords of a launch's first buffer.
fn dwords(outcome: &::dispatch::Outcome) -> Vec<u32> {
    outcome.buffers[0]
        .whole()
        .as_chunks()
        .0
        .iter()
        .map(|&dword| u32::from_le_bytes(dword))
        .collect()
}
