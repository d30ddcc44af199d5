//! Revision in, report out: build, check, launch and compare, with caching and cancellation.
//!
//! A broken kernel is everyday input. Every request gives a report, which holds whatever could be
//! worked out beside the findings. Nothing here writes to the terminal.
//!
//! Whatever two views would both need is here too: the [`config`], and each [`query`] of a report.

mod baseline;
mod building;
pub mod capture;
mod choosing;
pub mod codes;
pub mod config;
mod defines;
mod estimating;
pub mod exec;
mod findings;
pub mod fixing;
mod foreign;
mod known;
mod launch_file;
mod launch_report;
mod launching;
pub mod neighbours;
pub mod new_kernel;
mod one_launch;
mod poison;
mod profiling;
mod progress;
pub mod query;
mod reference;
mod report;
mod request;
mod run_options;
mod running;
mod sampling;
pub mod self_test;
mod session;
mod stages;
pub mod stepping;
pub mod sweep;
mod tracing_back;
mod watcher;

pub use building::chosen_kernels;
pub use estimating::{Estimated, Replayed, estimate};
pub use known::{Known, KnownFrom};
pub use launch_report::{Foreign, LaunchReport};
pub use one_launch::emulate_one_launch;
pub use profiling::profile;
pub use progress::{Listener, Progress, Update};
pub use report::{Demands, KernelReport, Report, Status, Timings};
pub use request::{Request, Stage};
pub use run_options::{Entries, RunOptions};
pub use session::{Event, Session};
pub use stages::{Pipeline, run};
pub use tracing_back::{Traced, trace};
pub use watcher::is_same_file;
