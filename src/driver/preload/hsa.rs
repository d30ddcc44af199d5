//! What a driver never learns, taken from calls into ROCr on their way past: the exact size of an
//! allocation, the file that code came from, and the moment at which a queue has work.

use std::ffi::{c_int, c_void};

use crate::client::{ASKED, Client};
use crate::original::replace;
use crate::quarantine;
use crate::wire::Message;

type Pointer = *mut c_void;

/// `HSA_WAIT_STATE_BLOCKED`.
const MAY_SLEEP: c_int = 0;

replace! {
    "hsa-runtime64", original;

    fn hsa_amd_memory_pool_allocate(pool: u64, bytes: usize, flags: u32, result: *mut usize) -> c_int {
        let status = asking(0, bytes, || original(pool, bytes, flags, result));
        if status == 0 {
            quarantine::allocated(*result, bytes);
        }
        status
    }
    fn hsa_amd_memory_pool_free(address: usize) -> c_int {
        let bytes = quarantine::forget(address);
        let status = original(address);
        bytes.into_iter().for_each(|bytes| quarantine::reserve(address, bytes));
        status
    }
    fn hsa_amd_memory_lock_to_pool(
        host: Pointer, bytes: usize, agents: Pointer, count: c_int, pool: u64, flags: u32, result: Pointer
    ) -> c_int {
        asking(host as u64, bytes, || original(host, bytes, agents, count, pool, flags, result))
    }

    fn hsa_code_object_reader_create_from_memory(file: *const u8, bytes: usize, reader: Pointer) -> c_int {
        announce(file, bytes);
        original(file, bytes, reader)
    }
    fn hsa_code_object_reader_create_from_file(file: c_int, reader: Pointer) -> c_int {
        if let Ok(contents) = std::fs::read(format!("/proc/self/fd/{file}")) {
            announce(contents.as_ptr(), contents.len());
        }
        original(file, reader)
    }

    // A doorbell is a plain store, which the server could otherwise find only by polling.
    fn hsa_signal_store_screlease(signal: u64, value: i64) {
        original(signal, value);
        ring();
    }
    fn hsa_signal_store_relaxed(signal: u64, value: i64) {
        original(signal, value);
        ring();
    }
    fn hsa_signal_subtract_relaxed(signal: u64, value: i64) {
        original(signal, value);
        ring();
    }
    /// How to wait is only a hint, and a thread that spins would take a core from the emulator.
    fn hsa_signal_wait_scacquire(signal: u64, condition: c_int, value: i64, ticks: u64, _how: c_int) -> i64 {
        ring();
        original(signal, condition, value, ticks, MAY_SLEEP)
    }
}

fn asking(address: u64, bytes: usize, allocate: impl FnOnce() -> c_int) -> c_int {
    let outer = ASKED.replace((address, bytes as u64));
    let status = allocate();
    ASKED.set(outer);
    status
}

fn announce(file: *const u8, bytes: usize) {
    let address = file as u64;
    tell(Message { address, bytes: bytes as u64, ..Message::new(Message::CODE_OBJECT) });
}

fn ring() {
    tell(Message::new(Message::RING));
}

/// A call fails only if wavebench has gone, and then this process is being killed.
fn tell(mut message: Message) {
    if let Some(client) = Client::current() {
        _ = client.call(&mut message);
    }
}
