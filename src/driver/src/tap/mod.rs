//! The tap: a tool library in the program holds back each dispatch, and we say what becomes of it.
//!
//! `server` follows each process's code and launches, `held` asks things of a process whose dispatch
//! is waiting, `replacing` swaps a kernel, and `recording` copies what a launch reads and writes.

mod held;
mod recording;
mod replacing;
mod server;
mod wire;

use std::io;
use std::os::unix::net::UnixListener;
use std::process::Command;

use crate::linux::folder::Folder;
pub use server::Server;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/tap.so"));

/// Has ROCr load our tool into the program. Gives the folder that must outlast it, and the socket.
pub fn set_up(command: &mut Command) -> io::Result<(Folder, UnixListener)> {
    let folder = Folder::create(LIBRARY)?;
    let socket = folder.path().join("socket");
    let listener = UnixListener::bind(&socket)?;
    let mut tools = folder.library().into_os_string();
    if let Some(others) = std::env::var_os("HSA_TOOLS_LIB") {
        tools.push(" ");
        tools.push(others);
    }
    command.env("HSA_TOOLS_LIB", tools).env(wire::SOCKET_VARIABLE, socket);
    // ROCr otherwise leaves out such tools when a profiler of the newer kind is loaded.
    command.env("HSA_TOOLS_ROCPROFILER_V1_TOOLS", "1");
    Ok((folder, listener))
}
