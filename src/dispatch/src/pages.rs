//! A copy of some bytes that exists only as far as it is touched.
//!
//! They are kept as atomics, so that workgroups which race, with each other or with the host, get
//! hardware's vague results and not undefined behaviour.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Arc, Once};

use super::{Source, Zeroed};

/// Dwords that are copied in from a source, a chunk at a time.
pub struct Pages {
    dwords: Zeroed<AtomicU32>,
    bytes: u64,
    source: Arc<dyn Source>,
    /// Complete for each chunk that has been copied in.
    chunks: Vec<Once>,
    missing_chunks: AtomicUsize,
}

impl Pages {
    /// The unit in which they are copied in.
    pub const CHUNK_BYTES: u64 = 64 << 10;
    /// What fills up the last dword, where the bytes end inside one.
    pub const PADDING: u32 = 0xdead_beef;

    /// Gives nothing if the system will not give that many addresses.
    pub(super) fn new(bytes: u64, source: Arc<dyn Source>) -> Option<Self> {
        let dwords = Zeroed::new(bytes.div_ceil(4) as usize)?;
        let count = bytes.div_ceil(Self::CHUNK_BYTES) as usize;
        let chunks = (0..count).map(|_| Once::new()).collect();
        Some(Self { dwords, bytes, source, chunks, missing_chunks: count.into() })
    }

    /// Only those that have been touched hold their values.
    #[inline(always)]
    pub fn dwords(&self) -> &[AtomicU32] {
        &self.dwords
    }

    /// Whether every chunk has been copied in.
    #[inline(always)]
    pub fn is_complete(&self) -> bool {
        self.missing_chunks.load(Acquire) == 0
    }

    /// How much has been copied in.
    pub fn resident_bytes(&self) -> u64 {
        let chunks = self.chunks.len() - self.missing_chunks.load(Acquire);
        self.bytes.min(chunks as u64 * Self::CHUNK_BYTES)
    }

    /// The bytes of each chunk that has been.
    pub fn resident(&self) -> impl Iterator<Item = Range<u64>> {
        let chunks = (0..self.chunks.len()).filter(|&it| self.chunks[it].is_completed());
        chunks.map(|chunk| self.bytes_of(chunk))
    }

    /// Copies in the chunks of these bytes, as must be done before any of them is used.
    #[inline(always)]
    pub fn touch(&self, bytes: Range<u64>) {
        let end = (bytes.end.div_ceil(Self::CHUNK_BYTES) as usize).min(self.chunks.len());
        for chunk in (bytes.start / Self::CHUNK_BYTES) as usize..end {
            self.chunks[chunk].call_once(|| self.copy_in(chunk));
        }
    }

    fn bytes_of(&self, chunk: usize) -> Range<u64> {
        let start = chunk as u64 * Self::CHUNK_BYTES;
        start..self.bytes.min(start + Self::CHUNK_BYTES)
    }

    #[cold]
    fn copy_in(&self, chunk: usize) {
        let Range { start, end } = self.bytes_of(chunk);
        let length = (end - start) as usize;
        let mut values = vec![Self::PADDING.to_le_bytes(); length.div_ceil(4)];
        self.source.read(start, &mut values.as_flattened_mut()[..length]);
        for (dword, value) in self.dwords[start as usize / 4..].iter().zip(values) {
            dword.store(u32::from_le_bytes(value), Relaxed);
        }
        self.missing_chunks.fetch_sub(1, Release);
    }

    /// Reads bytes that lie within it, without copying any chunk in.
    pub fn read(&self, offset: u64, into: &mut [u8]) {
        by_chunk(offset, into, |offset, part| {
            match self.chunks[(offset / Self::CHUNK_BYTES) as usize].is_completed() {
                true => read_dwords(&self.dwords, offset, part),
                false => self.source.read(offset, part),
            }
        });
    }
}

/// Cuts a read where chunks end, and gives `read` each part with its offset.
pub(super) fn by_chunk(mut offset: u64, mut into: &mut [u8], mut read: impl FnMut(u64, &mut [u8])) {
    while !into.is_empty() {
        let length = into.len().min((Pages::CHUNK_BYTES - offset % Pages::CHUNK_BYTES) as usize);
        let (part, rest) = into.split_at_mut(length);
        read(offset, part);
        offset += length as u64;
        into = rest;
    }
}

/// Fills `into` with the bytes from `offset` on, which `dwords` must hold.
pub fn read_dwords(dwords: &[AtomicU32], offset: u64, into: &mut [u8]) {
    let offset = offset as usize;
    let byte = |at: usize| dwords[at / 4].load(Relaxed).to_le_bytes()[at % 4];
    let (head, rest) = into.split_at_mut((offset.next_multiple_of(4) - offset).min(into.len()));
    let (whole, tail) = rest.as_chunks_mut::<4>();
    for (to, dword) in whole.iter_mut().zip(&dwords[offset.div_ceil(4)..]) {
        *to = dword.load(Relaxed).to_le_bytes();
    }
    let tail_offset = offset + head.len() + 4 * whole.len();
    for (to, at) in head.iter_mut().zip(offset..).chain(tail.iter_mut().zip(tail_offset..)) {
        *to = byte(at);
    }
}
