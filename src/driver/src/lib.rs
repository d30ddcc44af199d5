//! A virtual GPU: runs an unmodified program on AMD's own HIP runtime, with its kernels emulated.
//!
//! We stand in for the kernel driver, KFD. A small library, loaded into the program, forwards the
//! runtime's calls to this process, where the queues are served and the emulator runs. Only the
//! program and its descendants are answered, and none of them outlives [`run`].

mod findings;
mod gpu;
#[cfg(target_os = "linux")]
mod kfd;
mod record;
mod settings;

pub use findings::{CODES, GPU_UNUSED};
pub use gpu::{Gpu, GpuError};
#[cfg(target_os = "linux")]
pub use kfd::run;
pub use record::{Launches, Record, Seen};
pub use settings::{Error, Settings};

/// Runs a program on a virtual GPU, which needs Linux as ROCm does.
#[cfg(not(target_os = "linux"))]
pub fn run(
    _: std::process::Command,
    _: &Settings,
) -> Result<(std::process::ExitStatus, Record), Error> {
    Err(Error::SetUp(std::io::ErrorKind::Unsupported.into()))
}
