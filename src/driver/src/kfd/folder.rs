//! What the program is handed: the library, a private folder, and the variables that name them.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::process::Command;

use rustix::fs::{MemfdFlags, memfd_create};
use tempfile::TempDir;

use super::{topology, wire};
use crate::gpu::Gpu;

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

/// Removed when dropped.
pub struct Folder {
    /// In memory, because the temporary folder may forbid running code.
    library: File,
    folder: File,
    _owner: TempDir,
}

impl Folder {
    pub fn create(gpu: &Gpu) -> io::Result<Self> {
        let private = Permissions::from_mode(0o700);
        let owner = tempfile::Builder::new().prefix("wavebench-").permissions(private).tempdir()?;
        let path = owner.path();
        topology::write(gpu, &path.join(wire::TOPOLOGY))?;
        fs::write(path.join(wire::GPU_NAME), &gpu.name)?;
        fs::write(path.join(wire::GPU_FAMILY), topology::family(gpu).to_string())?;
        let mut library = File::from(memfd_create("wavebench-preload", MemfdFlags::CLOEXEC)?);
        library.write_all(LIBRARY)?;
        Ok(Self { library, folder: File::open(path)?, _owner: owner })
    }

    pub fn listen(&self) -> io::Result<UnixListener> {
        UnixListener::bind(path_of(&self.folder).join(wire::SOCKET))
    }

    pub fn hand_to(&self, command: &mut Command) {
        let mut preloads = path_of(&self.library).into_os_string();
        if let Some(others) = std::env::var_os("LD_PRELOAD") {
            preloads.push(":");
            preloads.push(others);
        }
        command.env("LD_PRELOAD", preloads);
        command.env(wire::FOLDER_VARIABLE, path_of(&self.folder));
        command.envs(RUNTIME_SETTINGS);
    }
}

/// A path that is short enough for a socket and has no space for `LD_PRELOAD` to split at.
fn path_of(file: &File) -> PathBuf {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()).into()
}
