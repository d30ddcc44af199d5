//! Keeps the addresses of freed memory out of use for a while, so that a stale pointer faults.
//!
//! The runtime takes its addresses from `mmap`, which would hand the same ones out again at once.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::c_int;
use std::sync::{Mutex, PoisonError};

use crate::wire::REMEMBERED_FREES;

/// The size of each allocation, by its address.
static LIVE: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());
/// The latest last.
static RESERVED: Mutex<VecDeque<(usize, usize)>> = Mutex::new(VecDeque::new());

unsafe extern "C" {
    fn mmap(
        at: usize,
        bytes: usize,
        access: c_int,
        flags: c_int,
        file: c_int,
        offset: i64,
    ) -> usize;
    fn munmap(at: usize, bytes: usize) -> c_int;
}

pub fn allocated(address: usize, bytes: usize) {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner).insert(address, bytes);
}

/// Gives the size of an allocation that is about to be freed.
pub fn forget(address: usize) -> Option<usize> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner).remove(&address)
}

/// Takes up addresses that have just been freed, unless something else has already.
pub fn reserve(address: usize, bytes: usize) {
    const PRIVATE_ANONYMOUS_NOREPLACE: c_int = 0x2 | 0x20 | 0x10_0000;
    // SAFETY: this flag makes it fail where anything is mapped, and the pages can never be used.
    if unsafe { mmap(address, bytes, 0, PRIVATE_ANONYMOUS_NOREPLACE, -1, 0) } != address {
        return;
    }
    let mut reserved = RESERVED.lock().unwrap_or_else(PoisonError::into_inner);
    reserved.push_back((address, bytes));
    if reserved.len() > REMEMBERED_FREES
        && let Some((address, bytes)) = reserved.pop_front()
    {
        // SAFETY: it is a mapping made above, to which nothing refers.
        unsafe { munmap(address, bytes) };
    }
}
