//! The driver's files: its device nodes, its folder in `/sys`, and `ioctl`.
//!
//! C declares `open` and `ioctl` as variadic. Linux passes such an argument as it does any other.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_ulong, c_void};
use std::os::unix::ffi::OsStringExt;

use crate::client::{ASKED, Client, shared_file};
use crate::original::{fail, replace};
use crate::wire::{self, ARGUMENT_BYTES, Message};

const EIO: c_int = 5;
const EFAULT: c_int = 14;
const DEVICE: &str = "/dev/kfd";
const TOPOLOGIES: [&str; 2] =
    ["/sys/devices/virtual/kfd/kfd/topology", "/sys/class/kfd/kfd/topology"];

type Path = *const c_char;
type Pointer = *mut c_void;

replace! {
    "libc.so", original;

    fn open(path: Path, flags: c_int, mode: c_uint) -> c_int {
        open_device(path).unwrap_or_else(|| redirected(path, |path| original(path, flags, mode)))
    }
    fn open64(path: Path, flags: c_int, mode: c_uint) -> c_int {
        open_device(path).unwrap_or_else(|| redirected(path, |path| original(path, flags, mode)))
    }
    fn fopen(path: Path, mode: Path) -> Pointer {
        redirected(path, |path| original(path, mode))
    }
    fn fopen64(path: Path, mode: Path) -> Pointer {
        redirected(path, |path| original(path, mode))
    }
    fn opendir(path: Path) -> Pointer {
        redirected(path, original)
    }

    // Programs, wavebench among them, look for the device before they load HIP.
    fn access(path: Path, mode: c_int) -> c_int {
        redirected(path, |path| original(path, mode))
    }
    fn stat(path: Path, status: Pointer) -> c_int {
        redirected(path, |path| original(path, status))
    }
    fn stat64(path: Path, status: Pointer) -> c_int {
        redirected(path, |path| original(path, status))
    }
    fn statx(folder: c_int, path: Path, flags: c_int, mask: c_uint, status: Pointer) -> c_int {
        redirected(path, |path| original(folder, path, flags, mask, status))
    }

    fn ioctl(descriptor: c_int, request: c_ulong, arguments: Pointer) -> c_int {
        let is_kfd = (request >> 8) as u8 == b'K';
        match is_kfd.then(|| Client::of(descriptor)).flatten() {
            Some(client) => forward(client, request as u32, arguments.cast()),
            None => original(descriptor, request, arguments),
        }
    }
}

unsafe fn text<'a>(path: Path) -> Option<&'a str> {
    // SAFETY: a path that is not null ends in a zero.
    (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) })?.to_str().ok()
}

/// What `open` returns, if the path is one of the device's nodes.
unsafe fn open_device(path: Path) -> Option<c_int> {
    // SAFETY: it is a path.
    let path = unsafe { text(path) }?;
    let minor = path.strip_prefix("/dev/dri/renderD").and_then(|minor| minor.parse().ok());
    let is_ours = path == DEVICE || minor == Some(wire::RENDER_MINOR);
    is_ours.then(|| Client::open().unwrap_or_else(|it| fail(it.raw_os_error().unwrap_or(EIO))))
}

/// Calls `with` on the path, or on what stands for it.
unsafe fn redirected<T>(path: Path, with: impl FnOnce(Path) -> T) -> T {
    // SAFETY: it is a path.
    match unsafe { text(path) }.and_then(stand_in) {
        Some(other) => with(other.as_ptr()),
        None => with(path),
    }
}

fn stand_in(path: &str) -> Option<CString> {
    let other = if path == DEVICE {
        shared_file(wire::SOCKET)?
    } else {
        let rest = TOPOLOGIES.iter().find_map(|folder| path.strip_prefix(folder))?;
        shared_file(&format!("{}{rest}", wire::TOPOLOGY))?
    };
    CString::new(other.into_os_string().into_vec()).ok()
}

unsafe fn forward(client: &Client, ioctl: u32, arguments: *mut u8) -> c_int {
    // An ioctl's number holds the size of its arguments, and whether the driver writes to them.
    let size = ((ioctl >> 16 & 0x3fff) as usize).min(ARGUMENT_BYTES);
    let has_results = ioctl >> 31 != 0;
    if arguments.is_null() {
        return fail(EFAULT);
    }
    // SAFETY: the caller's structure has the size that the number states.
    let arguments = unsafe { std::slice::from_raw_parts_mut(arguments, size) };
    let (address, bytes) = ASKED.get();
    let mut message = Message { ioctl, address, bytes, ..Message::new(Message::IOCTL) };
    message.arguments[..size].copy_from_slice(arguments);
    if client.call(&mut message).is_err() {
        return fail(EIO);
    }
    if has_results {
        arguments.copy_from_slice(&message.arguments[..size]);
    }
    if message.kind == 0 { 0 } else { fail(message.kind as c_int) }
}
