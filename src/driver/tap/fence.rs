//! A dispatch between two barriers that the host opens, so that memory can be copied on either side.
//!
//! In ROCm 5.2 a handler may write to its queue only once, so all the packets go in together.

use std::ptr::null_mut;

use crate::rocr::{Status, checked, rocr};

const FIRST_DEPENDENCY: std::ops::Range<usize> = 8..16;
const COMPLETION: std::ops::Range<usize> = 56..64;

/// The signals of one fenced dispatch. Drop it only once the GPU has passed all of its packets.
pub struct Fence {
    reached: Signal,
    may_start: Signal,
    finished: Signal,
    may_leave: Signal,
}

/// Starts at 1, and has happened at 0.
struct Signal(u64);

impl Fence {
    pub fn new() -> Result<Self, Status> {
        Ok(Self {
            reached: Signal::new()?,
            may_start: Signal::new()?,
            finished: Signal::new()?,
            may_leave: Signal::new()?,
        })
    }

    /// What goes into the queue in place of `dispatch`. The last of them takes over its signal.
    pub fn packets(&self, mut dispatch: [u8; 64]) -> [[u8; 64]; 5] {
        let own = dispatch.last_chunk().map_or(0, |&signal| u64::from_le_bytes(signal));
        dispatch[COMPLETION].fill(0);
        [
            barrier(0, self.reached.0),
            barrier(self.may_start.0, 0),
            dispatch,
            barrier(0, self.finished.0),
            barrier(self.may_leave.0, own),
        ]
    }

    /// Waits for all that was in the queue before.
    pub fn wait_until_reached(&self) {
        self.reached.wait();
    }

    pub fn run(&self) {
        self.may_start.set();
        self.finished.wait();
    }

    pub fn open(&self) {
        self.may_start.set();
        self.may_leave.set();
    }
}

/// A packet that waits for all before it and for a signal, with system scope for both fences.
fn barrier(awaited: u64, completion: u64) -> [u8; 64] {
    const HEADER: u16 = 3 | 1 << 8 | 2 << 9 | 2 << 11;
    let mut packet = [0; 64];
    packet[..2].copy_from_slice(&HEADER.to_le_bytes());
    packet[FIRST_DEPENDENCY].copy_from_slice(&awaited.to_le_bytes());
    packet[COMPLETION].copy_from_slice(&completion.to_le_bytes());
    packet
}

impl Signal {
    fn new() -> Result<Self, Status> {
        let mut handle = 0;
        // SAFETY: there is no list of consumers, and the handle has its place.
        checked(unsafe { (rocr().signal_create)(1, 0, null_mut(), &raw mut handle) })?;
        Ok(Self(handle))
    }

    fn set(&self) {
        // SAFETY: the signal is live.
        unsafe { (rocr().signal_store)(self.0, 0) };
    }

    fn wait(&self) {
        const EQUAL: i32 = 0;
        const MAY_SLEEP: i32 = 0;
        // SAFETY: the signal is live.
        while unsafe { (rocr().signal_wait)(self.0, EQUAL, 0, u64::MAX, MAY_SLEEP) } != 0 {}
    }
}

impl Drop for Signal {
    fn drop(&mut self) {
        // SAFETY: the signal is live, and no packet names it any more.
        unsafe { (rocr().signal_destroy)(self.0) };
    }
}
