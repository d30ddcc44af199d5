//! Memory that is mapped into this process, and that another may be using at the same time.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::ptr::{NonNull, null_mut};
use std::slice;
use std::sync::atomic::{AtomicU32, AtomicU64};

use rustix::mm::{MapFlags, ProtFlags, mmap, mmap_anonymous, munmap};

use emulator::memory::Mapping;

pub const PAGE_BYTES: u64 = 4096;
const READ_WRITE: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);

/// Takes memory only where it is touched. It is never lent out as plain bytes.
pub struct Pages {
    start: NonNull<u8>,
    /// A multiple of 8.
    bytes: usize,
}

// SAFETY: a mapping belongs to no thread.
unsafe impl Send for Pages {}
// SAFETY: it is reached only as atomics, or by copying bytes, of which any value is valid.
unsafe impl Sync for Pages {}

impl Pages {
    /// Part of a file, which must never shrink.
    pub fn of(file: &File, offset: u64, bytes: u64) -> io::Result<Self> {
        // SAFETY: the kernel chooses a place at which nothing is.
        Self::new(bytes, |bytes| unsafe {
            mmap(null_mut(), bytes, READ_WRITE, MapFlags::SHARED, file, offset)
        })
    }

    pub fn zeroed(bytes: u64) -> io::Result<Self> {
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
        // SAFETY: the kernel chooses a place at which nothing is.
        Self::new(bytes, |bytes| unsafe { mmap_anonymous(null_mut(), bytes, READ_WRITE, flags) })
    }

    fn new<T>(
        bytes: u64,
        map: impl FnOnce(usize) -> rustix::io::Result<*mut T>,
    ) -> io::Result<Self> {
        let bytes = usize::try_from(bytes).ok().and_then(|it| it.checked_next_multiple_of(8));
        let bytes = bytes.ok_or(io::ErrorKind::OutOfMemory)?;
        let start = NonNull::new(map(bytes)?.cast()).ok_or(io::ErrorKind::OutOfMemory)?;
        Ok(Self { start, bytes })
    }

    /// Where these bytes start, if they are all inside.
    fn at(&self, offset: u64, bytes: usize) -> Option<*mut u8> {
        let offset = usize::try_from(offset).ok()?;
        (offset.checked_add(bytes)? <= self.bytes).then(|| self.start.as_ptr().wrapping_add(offset))
    }

    pub fn read(&self, offset: u64, into: &mut [u8]) -> Option<()> {
        // SAFETY: the range is mapped, and no slice of bytes can be part of it.
        self.at(offset, into.len())
            .map(|from| unsafe { from.copy_to(into.as_mut_ptr(), into.len()) })
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) -> Option<()> {
        // SAFETY: the range is mapped, and no slice of bytes can be part of it.
        self.at(offset, bytes.len()).map(|to| unsafe { to.copy_from(bytes.as_ptr(), bytes.len()) })
    }
}

impl Mapping for Pages {
    fn dwords(&self) -> &[AtomicU32] {
        // SAFETY: it starts on a page, and stays mapped for as long as `self` lives.
        unsafe { slice::from_raw_parts(self.start.as_ptr().cast(), self.bytes / 4) }
    }

    fn qwords(&self) -> &[AtomicU64] {
        // SAFETY: it starts on a page, and stays mapped for as long as `self` lives.
        unsafe { slice::from_raw_parts(self.start.as_ptr().cast(), self.bytes / 8) }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: it is our own mapping, and nothing borrows it any more.
        _ = unsafe { munmap(self.start.as_ptr().cast(), self.bytes) };
    }
}
