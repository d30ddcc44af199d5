//! The tool library that ROCr loads into a program for `capture` and `--replace`.
//!
//! It decides nothing. It holds back each dispatch, tells wavebench, and does what it is asked
//! through ROCr's own functions, so it is the same on a real GPU and on the virtual one. It has no
//! dependencies, so that a build script can compile it.

#![cfg(target_os = "linux")]
#![allow(unsafe_code)]

mod allocations;
mod fence;
mod link;
mod queue;
mod rocr;
#[path = "../src/tap/wire.rs"]
mod wire;

use wire::Frame;

/// ROCr calls this as it starts, with the table through which all calls to it go.
///
/// # Safety
/// `table` must be ROCr's `HsaApiTable`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn OnLoad(table: *const rocr::ApiTable) -> bool {
    // SAFETY: it is that table, and no other thread uses ROCr yet.
    match unsafe { rocr::take_over(&*table) } {
        Ok(slots) => {
            allocations::watch(&slots);
            queue::watch(&slots);
            true
        }
        Err(reason) => {
            link::report(Frame::new(Frame::REFUSED, 0, reason), |_| None);
            false
        }
    }
}
