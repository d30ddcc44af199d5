//! What a program is handed to reach us by: a library of ours, and a private folder with a socket.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::net::sockopt::socket_peercred;
use rustix::process::Pid;
use tempfile::TempDir;

use super::family::is_descendant;

/// Removed when dropped.
pub struct Folder {
    /// In memory, because the temporary folder may forbid running code.
    library: File,
    folder: File,
    _owner: TempDir,
}

impl Folder {
    pub fn create(library_bytes: &[u8]) -> io::Result<Self> {
        let private = Permissions::from_mode(0o700);
        let owner = tempfile::Builder::new().prefix("wavebench-").permissions(private).tempdir()?;
        let mut library = File::from(memfd_create("wavebench-library", MemfdFlags::CLOEXEC)?);
        library.write_all(library_bytes)?;
        Ok(Self { library, folder: File::open(owner.path())?, _owner: owner })
    }

    pub fn path(&self) -> PathBuf {
        path_of(&self.folder)
    }

    pub fn library(&self) -> PathBuf {
        path_of(&self.library)
    }
}

/// A path that is short enough for a socket and has no space for `LD_PRELOAD` to split at.
fn path_of(file: &File) -> PathBuf {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()).into()
}

/// Gives each connection from a descendant a thread, and turns all others away.
pub fn accept(
    listener: UnixListener,
    serve: impl Fn(Pid, UnixStream) -> io::Result<()> + Send + Sync + 'static,
) {
    let serve = Arc::new(move |connection: UnixStream| match socket_peercred(&connection)?.pid {
        peer if is_descendant(peer) => serve(peer, connection),
        _ => Err(io::ErrorKind::PermissionDenied.into()),
    });
    thread::spawn(move || {
        for connection in listener.incoming().map_while(Result::ok) {
            let serve = serve.clone();
            _ = thread::Builder::new().spawn(move || {
                let ended = serve(connection);
                tracing::trace!(?ended, "a connection has closed");
            });
        }
    });
}
