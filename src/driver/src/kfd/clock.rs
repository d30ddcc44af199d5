//! The GPU's timestamps. They follow the host's clock, so a kernel takes as long as its emulation.

use rustix::time::{ClockId, clock_gettime};

use super::wire::GPU_CLOCK_HZ;

pub const SYSTEM_CLOCK_HZ: u64 = 1_000_000_000;

pub fn nanoseconds(clock: ClockId) -> u64 {
    let time = clock_gettime(clock);
    time.tv_sec as u64 * SYSTEM_CLOCK_HZ + time.tv_nsec as u64
}

pub fn gpu_ticks() -> u64 {
    nanoseconds(ClockId::Boottime) / (SYSTEM_CLOCK_HZ / GPU_CLOCK_HZ)
}
