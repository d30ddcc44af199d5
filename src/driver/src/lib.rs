//! Other people's programs: a virtual GPU to run them on, and a tap on their launches.
//!
//! For the first, we stand in for the kernel driver, KFD, under AMD's own HIP runtime. The second
//! is a tool library for ROCr, and so works on a real GPU too. Either way, a small library in the
//! program only forwards, and the work is done in this process. Only the program and its
//! descendants are answered, and none of them outlives [`run`].

mod captured;
mod findings;
mod gpu;
#[cfg(target_os = "linux")]
mod kfd;
#[cfg(target_os = "linux")]
mod linux;
mod record;
mod settings;
#[cfg(target_os = "linux")]
mod tap;

use std::process::{Command, ExitStatus};

pub use captured::{Captured, MOST_CAPTURED_BYTES, Memory, Noticed, Tapped};
pub use findings::{CANNOT_CAPTURE, CANNOT_REPLACE, CODES, GPU_UNUSED};
pub use gpu::{Gpu, GpuError};
pub use record::{Launches, Record, Seen};
pub use settings::{Capture, Error, Replacement, Settings, Tap};

/// Runs a program to its end: on a virtual GPU if there are `settings` for one, and tapped if
/// `tap` asks for anything.
///
/// Call it on the main thread of a process that has no other work: it takes over the signals that
/// end a process, and afterwards kills every descendant.
#[cfg(target_os = "linux")]
pub fn run(
    mut command: Command,
    settings: Option<&Settings>,
    tap: Option<Tap>,
) -> Result<(ExitStatus, Record, Tapped), Error> {
    let gpu = settings.map(|settings| kfd::set_up(&settings.gpu, &mut command));
    let (_gpu_folder, gpu_socket) = gpu.transpose().map_err(Error::SetUp)?.unzip();
    let tool = tap.as_ref().map(|_| tap::set_up(&mut command));
    let (_tap_folder, tap_socket) = tool.transpose().map_err(Error::SetUp)?.unzip();
    let replacements = tap.iter().flat_map(|tap| &tap.replacements);
    let own_code: Vec<_> = replacements.map(|it| it.program.clone()).collect();
    let (ending, (tapped, record)) = linux::supervisor::supervise(command, || {
        let gpu = gpu_socket
            .zip(settings)
            .map(|(socket, it)| kfd::Server::start(socket, it.clone(), own_code));
        let tap = tap_socket.zip(tap).map(|(socket, tap)| tap::Server::start(socket, tap));
        move || (tap.map(|server| server.stop()), gpu.map(|server| server.stop()))
    })?;
    Ok((ending, record.unwrap_or_default(), tapped.unwrap_or_default()))
}

/// ROCm needs Linux.
#[cfg(not(target_os = "linux"))]
pub fn run(
    _: Command,
    _: Option<&Settings>,
    _: Option<Tap>,
) -> Result<(ExitStatus, Record, Tapped), Error> {
    Err(Error::SetUp(std::io::ErrorKind::Unsupported.into()))
}
