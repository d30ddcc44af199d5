//! Sets a program up to find the virtual GPU in place of a real one.

use std::fs;
use std::io;
use std::os::unix::net::UnixListener;
use std::process::Command;

use super::{topology, wire};
use crate::gpu::Gpu;
use crate::linux::folder::Folder;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/preload.so"));

/// The runtime's own switches that the virtual GPU depends on.
const RUNTIME_SETTINGS: [(&str, &str); 7] = [
    // Each `hipMalloc` gets its own pages, and not part of a 2 MiB block.
    ("HSA_DISABLE_FRAGMENT_ALLOCATOR", "1"),
    // Allocations lie 64 MiB apart, so that an overrun does not land in the next.
    ("HSA_SVM_GUARD_PAGES", "16384"),
    // Signals, queues and pinned memory come from the driver, and so are shared with us.
    ("HSA_USERPTR_FOR_PAGED_MEM", "0"),
    ("HSA_USE_SVM", "0"),
    // HIP writes device memory through a queue, where the sanitizer sees it being initialised.
    ("ROC_ENABLE_LARGE_BAR", "0"),
    // `hipMallocAsync` takes plain allocations, in HIP 6 and in HIP 7.
    ("HIP_MEM_POOL_USE_VM", "0"),
    ("DEBUG_HIP_MEM_POOL_VMHEAP", "0"),
];

/// Gives the socket at which the program will ask, and the folder that must outlast it.
pub fn set_up(gpu: &Gpu, command: &mut Command) -> io::Result<(Folder, UnixListener)> {
    let folder = Folder::create(LIBRARY)?;
    let path = folder.path();
    topology::write(gpu, &path.join(wire::TOPOLOGY))?;
    fs::write(path.join(wire::GPU_NAME), &gpu.name)?;
    fs::write(path.join(wire::GPU_FAMILY), topology::family(gpu).to_string())?;
    let listener = UnixListener::bind(path.join(wire::SOCKET))?;
    let mut preloads = folder.library().into_os_string();
    if let Some(others) = std::env::var_os("LD_PRELOAD") {
        preloads.push(":");
        preloads.push(others);
    }
    command.env("LD_PRELOAD", preloads);
    command.env(wire::FOLDER_VARIABLE, path);
    command.envs(RUNTIME_SETTINGS);
    Ok((folder, listener))
}
