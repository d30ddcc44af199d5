//! Some bytes of LDS or of a region, as vector moves take them.

#![allow(unsafe_code)]

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// Whole dwords, of which other threads may be using some. There are fewer than 2^30.
#[derive(Clone, Copy)]
pub struct Bytes<'a>(&'a [AtomicU32]);

impl<'a> Bytes<'a> {
    /// The most dwords that it covers, so that an offset fits in 32 bits.
    pub const MOST_DWORDS: usize = (1 << 30) - 1;

    /// The start of these dwords.
    #[inline(always)]
    pub fn shared(dwords: &'a [AtomicU32]) -> Self {
        Self(&dwords[..dwords.len().min(Self::MOST_DWORDS)])
    }

    /// The same for dwords that only this thread has.
    #[inline(always)]
    pub fn own(dwords: &'a mut [u32]) -> Self {
        // SAFETY: the two types have one layout, and the borrow keeps every other access away.
        Self::shared(unsafe { &*(std::ptr::from_mut(dwords) as *const [AtomicU32]) })
    }

    /// All of them.
    #[inline(always)]
    pub fn dwords(self) -> &'a [AtomicU32] {
        self.0
    }

    /// The last offset at which it has this many bytes. Callers have made sure that there is one.
    #[inline(always)]
    pub(super) fn last(self, bytes: usize) -> u32 {
        let last = size_of_val(self.0).checked_sub(bytes);
        last.unwrap_or_else(|| unreachable!("an access lies within its span")) as u32
    }

    /// The dword that holds this byte.
    #[inline(always)]
    pub fn dword(self, offset: u32) -> u32 {
        self.0[offset as usize / 4].load(Relaxed)
    }

    #[inline(always)]
    pub fn set_dword(self, offset: u32, value: u32) {
        self.0[offset as usize / 4].store(value, Relaxed);
    }

    /// Replaces that dword in one atomic step, and gives what it was.
    #[inline(always)]
    pub fn update(self, offset: u32, new: impl Fn(u32) -> u32) -> u32 {
        self.0[offset as usize / 4].update(SeqCst, SeqCst, new)
    }

    /// Adds to that dword, and gives what it was. If it `is_shared`, that is one atomic step.
    #[inline(always)]
    pub fn add(self, offset: u32, value: u32, is_shared: bool) -> u32 {
        let dword = &self.0[offset as usize / 4];
        if is_shared {
            return dword.fetch_add(value, SeqCst);
        }
        let old = dword.load(Relaxed);
        dword.store(old.wrapping_add(value), Relaxed);
        old
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub(super) fn start(self) -> *const AtomicU32 {
        self.0.as_ptr()
    }
}
