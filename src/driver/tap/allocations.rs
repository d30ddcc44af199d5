//! The memory that the program has given its GPUs, by exact address and size.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::rocr::{Pointer, Slots, Status, rocr};

struct Allocation {
    bytes: usize,
    /// The address by which it is given up. Pinned memory has another on the GPU.
    handle: u64,
    is_piece: bool,
}

static LIVE: Mutex<BTreeMap<u64, Allocation>> = Mutex::new(BTreeMap::new());

fn live() -> MutexGuard<'static, BTreeMap<u64, Allocation>> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn watch(slots: &Slots) {
    slots.pool_allocate.set(allocate);
    slots.pool_free.set(free);
    slots.memory_lock.set(lock);
    slots.memory_unlock.set(unlock);
    slots.map_reserved.set(map);
    slots.unmap_reserved.set(unmap);
}

/// As [`Frame::ALLOCATIONS`](crate::wire::Frame::ALLOCATIONS) gives them.
pub fn listed() -> Vec<u8> {
    let words =
        |(&address, it): (&u64, &Allocation)| [address, it.bytes as u64, it.is_piece.into()];
    live().iter().flat_map(words).flat_map(u64::to_le_bytes).collect()
}

unsafe extern "C" fn allocate(pool: u64, bytes: usize, flags: u32, result: *mut u64) -> Status {
    // SAFETY: the caller keeps to the original's contract, which fills `result` on success.
    unsafe {
        let status = (rocr().pool_allocate)(pool, bytes, flags, result);
        if status == 0 {
            live().insert(*result, Allocation { bytes, handle: *result, is_piece: false });
        }
        status
    }
}

unsafe extern "C" fn free(address: u64) -> Status {
    live().remove(&address);
    // SAFETY: the caller keeps to the original's contract.
    unsafe { (rocr().pool_free)(address) }
}

unsafe extern "C" fn lock(
    host: u64,
    bytes: usize,
    agents: Pointer,
    count: c_int,
    pool: u64,
    flags: u32,
    result: *mut u64,
) -> Status {
    // SAFETY: the caller keeps to the original's contract, which fills `result` on success.
    unsafe {
        let status = (rocr().memory_lock)(host, bytes, agents, count, pool, flags, result);
        if status == 0 {
            live().insert(*result, Allocation { bytes, handle: host, is_piece: false });
        }
        status
    }
}

unsafe extern "C" fn unlock(host: u64) -> Status {
    live().retain(|_, allocation| allocation.handle != host);
    // SAFETY: the caller keeps to the original's contract.
    unsafe { (rocr().memory_unlock)(host) }
}

unsafe extern "C" fn map(
    address: u64,
    bytes: usize,
    offset: usize,
    memory: u64,
    flags: u64,
) -> Status {
    // SAFETY: the caller keeps to the original's contract.
    let status = unsafe { (rocr().map_reserved)(address, bytes, offset, memory, flags) };
    if status == 0 {
        live().insert(address, Allocation { bytes, handle: address, is_piece: true });
    }
    status
}

unsafe extern "C" fn unmap(address: u64, bytes: usize) -> Status {
    live().extract_if(address..address.saturating_add(bytes as u64), |_, _| true).for_each(drop);
    // SAFETY: the caller keeps to the original's contract.
    unsafe { (rocr().unmap_reserved)(address, bytes) }
}
