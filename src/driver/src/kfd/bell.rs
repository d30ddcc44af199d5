//! How a queue with nothing to do sleeps.

use std::sync::{Condvar, Mutex};
use std::time::Duration;

use crate::linux::lock::lock;

/// Rung whenever any queue of a process may be able to go on.
#[derive(Default)]
pub struct Bell {
    rings: Mutex<u64>,
    sleepers: Condvar,
}

impl Bell {
    pub fn ring(&self) {
        *lock(&self.rings) += 1;
        self.sleepers.notify_all();
    }

    /// Take this before looking for work, so that no ring is lost before [`Self::sleep`].
    pub fn rings(&self) -> u64 {
        *lock(&self.rings)
    }

    pub fn sleep(&self, rings: u64, limit: Duration) {
        drop(self.sleepers.wait_timeout_while(lock(&self.rings), limit, |now| *now == rings));
    }
}
