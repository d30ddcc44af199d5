//! Where and how launches run.

use std::num::NonZero;
use std::time::Duration;

use emulator::{Entry, Options};
use worker::Place;

/// How long a launch may take on the emulator, unless the user says.
pub const EMULATOR_TIMEOUT: Duration = Duration::from_secs(30);

/// Where and how launches run.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    pub device: device::Choice,
    /// Where the GPUs are, if not here. A sweep uses them all, and anything else the first.
    pub remotes: Vec<Place>,
    pub entry: Entries,
    pub no_sanitize: bool,
    /// Whether the emulator places each buffer across a multiple of 4 GiB.
    pub straddle: bool,
    /// For the emulator. All cores, if absent.
    pub threads: Option<NonZero<usize>>,
    /// For each launch. Each device has a default.
    pub timeout: Option<Duration>,
    /// How many workgroups to emulate, if not all.
    pub sample: Option<NonZero<u64>>,
    /// Whether a slow launch is sampled first, and then emulated whole for as long as it gets on.
    pub previews: bool,
    /// Whether a launch that is too much work to emulate whole is sampled, and no more.
    pub samples_large: bool,
    /// The model to estimate for, whatever the launch file says.
    pub gpu: Option<timing::Gpu>,
    /// Whether the report waits for the estimate of each launch that is right.
    pub estimates: bool,
    /// Whether a launch that is right on a GPU is then run until its time is known.
    pub timed: bool,
}

/// Which entries of a preloading kernel the emulator takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Entries {
    #[default]
    Preload,
    Fallback,
    Both,
}

impl RunOptions {
    /// What the emulator is told for a single run. Of both entries, that is the preload entry.
    pub fn for_emulator(&self) -> Options {
        Options {
            entry: if self.entry == Entries::Fallback { Entry::Fallback } else { Entry::Preload },
            threads: self.threads,
            sanitize: !self.no_sanitize,
            timeout: self.timeout.or(Some(EMULATOR_TIMEOUT)),
            is_patient: self.previews && self.timeout.is_none(),
            resident: None,
            straddle: self.straddle,
        }
    }
}
