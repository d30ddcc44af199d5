//! Long arrays of zeros that take memory only where they are written.

#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut, RangeInclusive};
use std::ptr::NonNull;

use bytemuck::Zeroable;

/// Below this the allocator is quicker than the system.
const SMALL_BYTES: usize = 256 << 10;
/// An array of such a size is filled by huge pages, which is several times quicker. Smaller ones would
/// share a page and clear all of it. In a larger one they could turn a sparse access into more memory
/// than there is.
const HUGE_PAGES_BYTES: RangeInclusive<usize> = 2 << 20..=1 << 30;

/// A slice, which may be larger than the machine's memory.
pub struct Zeroed<T> {
    items: NonNull<[T]>,
    /// What owns the items, unless they are mapped.
    small: Option<Vec<T>>,
}

// SAFETY: it owns its items, as a `Box` does.
unsafe impl<T: Send> Send for Zeroed<T> {}
// SAFETY: it lends its items as a `Box` does.
unsafe impl<T: Sync> Sync for Zeroed<T> {}

impl<T: Zeroable> Zeroed<T> {
    /// Gives nothing if the system will not give that many addresses.
    pub fn new(count: usize) -> Option<Self> {
        let bytes = count.checked_mul(size_of::<T>())?;
        if bytes < SMALL_BYTES {
            let mut small: Vec<T> = bytemuck::try_zeroed_vec(count).ok()?;
            let items = NonNull::slice_from_raw_parts(NonNull::new(small.as_mut_ptr())?, count);
            return Some(Self { items, small: Some(small) });
        }
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new mapping at an address of the system's choice disturbs nothing.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), bytes, access, kind, -1, 0) };
        let start = NonNull::new(start).filter(|it| it.as_ptr() != libc::MAP_FAILED)?;
        let advice = if HUGE_PAGES_BYTES.contains(&bytes) {
            libc::MADV_HUGEPAGE
        } else {
            libc::MADV_NOHUGEPAGE
        };
        // SAFETY: this advice changes no contents.
        unsafe { libc::madvise(start.as_ptr(), bytes, advice) };
        Some(Self { items: NonNull::slice_from_raw_parts(start.cast(), count), small: None })
    }
}

impl<T> Zeroed<T> {
    /// Asks the system for all of its memory now, which is quicker than a page at a time.
    pub fn make_resident(&self) {
        if self.small.is_none() {
            let start = self.items.as_ptr().cast();
            // SAFETY: `new` mapped just this, and the advice changes no contents.
            unsafe { libc::madvise(start, size_of_val(&**self), libc::MADV_POPULATE_WRITE) };
        }
    }
}

impl<T> Deref for Zeroed<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the items were made as zeros, which are valid, and last until it is dropped.
        unsafe { self.items.as_ref() }
    }
}

impl<T> DerefMut for Zeroed<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above, and the borrow keeps every other access away.
        unsafe { self.items.as_mut() }
    }
}

impl<T> Drop for Zeroed<T> {
    fn drop(&mut self) {
        if self.small.is_none() {
            // SAFETY: `new` mapped just this, and nothing borrows it any more.
            unsafe { libc::munmap(self.items.as_ptr().cast(), size_of_val(&**self)) };
        }
    }
}
