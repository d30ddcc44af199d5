//! How a launch is to be run, and how far it has got.

use std::num::NonZero;
use std::time::Duration;

/// How to run a launch. A GPU heeds only the time limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub entry: Entry,
    /// All cores, if absent.
    pub threads: Option<NonZero<usize>>,
    pub sanitize: bool,
    /// For the execution alone.
    pub timeout: Option<Duration>,
    /// Whether that limit starts afresh whenever a workgroup finishes.
    pub is_patient: bool,
    /// The most workgroups that the GPU holds at once, if that is known.
    pub resident: Option<u64>,
    /// Places each buffer across a multiple of 4 GiB, where a dropped carry shows.
    pub straddle: bool,
}

/// Which way into a kernel that preloads arguments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Entry {
    /// As firmware that preloads: the SGPRs are filled, and the first 256 bytes are skipped.
    #[default]
    Preload,
    /// As older firmware: the SGPRs are undefined, and the kernel starts at byte 0.
    Fallback,
}

/// How far a launch has got, in workgroups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
}
