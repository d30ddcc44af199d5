//! Where a region's bytes are kept.
//!
//! They are always atomics, so that workgroups which race, with each other or with the host, get
//! hardware's vague results and not undefined behaviour.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, Once};

use crate::state::UNDEFINED;

/// Whose bytes a new region has.
#[derive(Clone)]
pub enum Backing {
    /// The emulator's, which are copied from these contents as they are first touched.
    Own(Arc<dyn Contents>),
    /// Someone else's, who may read and write them while a kernel runs.
    Shared(Arc<dyn Mapping>),
}

/// What a region holds until it is stored to.
pub trait Contents: Send + Sync {
    /// Fills `into` with the bytes from `offset` on. They are the same each time.
    fn read(&self, offset: u64, into: &mut [u8]);
}

/// Host memory that the emulator does not own. Both views start at the region's first byte.
pub trait Mapping: Send + Sync {
    fn dwords(&self) -> &[AtomicU32];

    /// The same bytes, for 64-bit atomics.
    fn qwords(&self) -> &[AtomicU64];
}

/// Zeros follow its end.
impl Contents for Vec<u8> {
    fn read(&self, offset: u64, into: &mut [u8]) {
        let rest = self.get(offset as usize..).unwrap_or_default();
        let (given, beyond) = into.split_at_mut(rest.len().min(into.len()));
        given.copy_from_slice(&rest[..given.len()]);
        beyond.fill(0);
    }
}

/// The unit in which contents are copied in: 64 KiB.
pub(super) const CHUNK_DWORDS: usize = 1 << 14;
/// A region of this many chunks or fewer is copied at once, which spares its accesses the check.
const EAGER_CHUNKS: usize = 16;

/// The emulator's own bytes. The host gives pages to a zeroed allocation only when they are
/// written, so a chunk that nothing touches takes no memory.
pub(super) struct Owned {
    pub dwords: Box<[AtomicU32]>,
    /// Held by a 64-bit atomic, which spans two dwords.
    pub wide_atomics: Mutex<()>,
    bytes: u64,
    contents: Arc<dyn Contents>,
    /// Complete for each chunk that has been copied in.
    chunks: Vec<Once>,
    missing_chunks: AtomicUsize,
}

impl Owned {
    /// Gives nothing if the host will not promise that much memory.
    pub fn new(bytes: u64, contents: Arc<dyn Contents>) -> Option<Self> {
        let dwords = bytemuck::try_zeroed_slice_box(bytes.div_ceil(4) as usize).ok()?;
        let count = dwords.len().div_ceil(CHUNK_DWORDS);
        let owned = Self {
            dwords,
            wide_atomics: Mutex::new(()),
            bytes,
            contents,
            chunks: (0..count).map(|_| Once::new()).collect(),
            missing_chunks: count.into(),
        };
        if count <= EAGER_CHUNKS {
            owned.touch(0..owned.dwords.len());
        }
        Some(owned)
    }

    /// Whether every chunk has been copied in.
    #[inline(always)]
    pub fn is_complete(&self) -> bool {
        self.missing_chunks.load(Acquire) == 0
    }

    /// How much has been copied in.
    pub fn resident_bytes(&self) -> u64 {
        let chunks = self.chunks.len() - self.missing_chunks.load(Acquire);
        self.bytes.min(4 * (chunks * CHUNK_DWORDS) as u64)
    }

    /// Copies in the chunks of these dwords, as must be done before any of them is used.
    #[inline]
    pub fn touch(&self, dwords: Range<usize>) {
        let end = dwords.end.div_ceil(CHUNK_DWORDS).min(self.chunks.len());
        for chunk in dwords.start / CHUNK_DWORDS..end {
            self.chunks[chunk].call_once(|| self.copy_in(chunk));
        }
    }

    #[cold]
    fn copy_in(&self, chunk: usize) {
        const PIECE_DWORDS: usize = 1024;
        let first = chunk * CHUNK_DWORDS;
        let pieces = self.dwords[first..].chunks(PIECE_DWORDS).take(CHUNK_DWORDS / PIECE_DWORDS);
        for (piece, offset) in pieces.zip((4 * first as u64..).step_by(4 * PIECE_DWORDS)) {
            // Where the region ends inside a dword, the rest of that dword stays undefined.
            let mut values = [UNDEFINED.to_le_bytes(); PIECE_DWORDS];
            let length = (self.bytes - offset).min(4 * PIECE_DWORDS as u64) as usize;
            self.contents.read(offset, &mut values.as_flattened_mut()[..length]);
            for (dword, value) in piece.iter().zip(values) {
                dword.store(u32::from_le_bytes(value), Relaxed);
            }
        }
        self.missing_chunks.fetch_sub(1, Release);
    }

    /// Reads bytes that lie within the region, without copying any chunk in.
    pub fn read(&self, mut offset: u64, mut into: &mut [u8]) {
        const CHUNK_BYTES: u64 = 4 * CHUNK_DWORDS as u64;
        while !into.is_empty() {
            let length = into.len().min((CHUNK_BYTES - offset % CHUNK_BYTES) as usize);
            let (part, rest) = into.split_at_mut(length);
            match self.chunks[(offset / CHUNK_BYTES) as usize].is_completed() {
                true => read_dwords(&self.dwords, offset, part),
                false => self.contents.read(offset, part),
            }
            offset += length as u64;
            into = rest;
        }
    }
}

/// Fills `into` with the bytes from `offset` on, which `dwords` must hold.
pub(super) fn read_dwords(dwords: &[AtomicU32], offset: u64, into: &mut [u8]) {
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
