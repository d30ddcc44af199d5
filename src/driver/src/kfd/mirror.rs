//! The program's ordinary memory, once it is registered for the GPU to use.
//!
//! Such pages cannot be mapped into this process. A kernel therefore works on a copy, which is made
//! when the kernel first touches it. Whatever either side then changes is carried to the other.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex};

use super::pages::Pages;
use crate::linux::lock::lock;
use emulator::memory::Mapping;

const CHUNK_QWORDS: usize = 8192;

pub struct Mirror {
    /// The program's address space.
    host: Arc<File>,
    address: u64,
    copy: Pages,
    /// What both sides held when they last agreed.
    agreed: Mutex<Pages>,
    is_in_use: AtomicBool,
}

impl Mirror {
    /// Of the `bytes` at `address`, which is a multiple of 8.
    pub fn new(host: Arc<File>, address: u64, bytes: u64) -> io::Result<Self> {
        let agreed = Mutex::new(Pages::zeroed(bytes)?);
        Ok(Self { host, address, copy: Pages::zeroed(bytes)?, agreed, is_in_use: false.into() })
    }

    /// Brings both sides up to date, if a kernel has touched it.
    pub fn refresh(&self) {
        if self.is_in_use.load(Acquire) {
            self.exchange(&lock(&self.agreed));
        }
    }

    /// Leaves it be until it is touched again. No kernel may be running.
    pub fn retire(&self) {
        self.is_in_use.store(false, Release);
    }

    #[inline]
    fn touch(&self) -> &Pages {
        if !self.is_in_use.load(Acquire) {
            let agreed = lock(&self.agreed);
            if !self.is_in_use.load(Acquire) {
                self.exchange(&agreed);
                self.is_in_use.store(true, Release);
            }
        }
        &self.copy
    }

    fn exchange(&self, agreed: &Pages) {
        let chunks =
            self.copy.qwords().chunks(CHUNK_QWORDS).zip(agreed.qwords().chunks(CHUNK_QWORDS));
        for (address, (copy, agreed)) in (self.address..).step_by(8 * CHUNK_QWORDS).zip(chunks) {
            // The program has unmapped the memory without deregistering it, or has ended.
            if let Err(error) = self.exchange_chunk(address, copy, agreed) {
                tracing::debug!(address, %error, "registered memory is gone");
            }
        }
    }

    fn exchange_chunk(
        &self,
        address: u64,
        copy: &[AtomicU64],
        agreed: &[AtomicU64],
    ) -> io::Result<()> {
        let mut merged = vec![0_u64; copy.len()];
        self.host.read_exact_at(bytemuck::cast_slice_mut(&mut merged), address)?;
        let mut stored = vec![0_u64; copy.len()];
        for (index, host) in merged.iter_mut().enumerate() {
            let old = agreed[index].load(Relaxed);
            let merge = |gpu: u64| {
                let by_gpu = nonzero_bytes(gpu ^ old);
                gpu & by_gpu | *host & !by_gpu
            };
            // A kernel may be storing to it this very moment.
            let gpu = match *host == old {
                true => copy[index].load(Relaxed),
                false => copy[index].update(Relaxed, Relaxed, merge),
            };
            *host = merge(gpu);
            stored[index] = gpu ^ old;
            agreed[index].store(*host, Relaxed);
        }
        // Only what kernels changed goes back, since the program may be writing right beside it.
        let bytes: &[u8] = bytemuck::cast_slice(&merged);
        let mut end = 0;
        for run in stored.chunk_by(|a, b| (*a == 0) == (*b == 0)) {
            let start = end;
            end += 8 * run.len();
            if run[0] != 0 {
                let first = start + run[0].trailing_zeros() as usize / 8;
                let last = end - run[run.len() - 1].leading_zeros() as usize / 8;
                self.host.write_all_at(&bytes[first..last], address + first as u64)?;
            }
        }
        Ok(())
    }
}

/// A mask of the bytes that are not zero.
fn nonzero_bytes(value: u64) -> u64 {
    u64::from_le_bytes(value.to_le_bytes().map(|byte| if byte == 0 { 0 } else { 0xff }))
}

impl Mapping for Mirror {
    fn dwords(&self) -> &[AtomicU32] {
        self.touch().dwords()
    }

    fn qwords(&self) -> &[AtomicU64] {
        self.touch().qwords()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_side_keeps_the_bytes_that_it_changed() {
        let host = Arc::new(tempfile::tempfile().unwrap());
        host.write_all_at(b"--------abcdefghijklmnop", 0).unwrap();
        let mirror = Mirror::new(host.clone(), 8, 16).unwrap();
        mirror.dwords()[1].store(u32::from_le_bytes(*b"EFGH"), Relaxed);
        host.write_all_at(b"A", 8).unwrap();
        host.write_all_at(b"P", 23).unwrap();
        mirror.refresh();
        let mut theirs = [0; 16];
        host.read_exact_at(&mut theirs, 8).unwrap();
        let ours: Vec<u8> =
            mirror.qwords().iter().flat_map(|it| it.load(Relaxed).to_le_bytes()).collect();
        assert_eq!((&theirs, &ours[..]), (b"AbcdEFGHijklmnoP", &theirs[..]));
    }
}
