//! The virtual address space.
//!
//! Each region lies alone in the middle of a 32 GiB slot. An address therefore names its region by
//! a shift, and one that has strayed by any 32-bit offset still names the region that it came from.
//! Contents are relaxed atomics, so workgroups that race get hardware's vague results, not
//! undefined behaviour.

use std::collections::TryReserveError;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::state::UNDEFINED;
use dispatch::Written;

const SLOT_SHIFT: u32 = 35;
/// Slot 0 stays empty for null and truncated pointers, and slot 1 is scratch.
const FIRST_SLOT: u64 = 2;

/// Everything that a launch can address through a pointer.
#[derive(Default)]
pub struct Memory {
    regions: Vec<Region>,
}

/// One allocation.
pub struct Region {
    /// Its place in [`Memory::regions`].
    pub id: usize,
    pub kind: RegionKind,
    /// As a message names it, such as "`src`" or "the kernarg segment".
    pub name: String,
    pub base: u64,
    pub bytes: u64,
    pub(super) words: Vec<AtomicU32>,
    /// A bit for each byte that has been stored to.
    pub(super) written: Vec<AtomicU64>,
    /// Held by a 64-bit atomic, which spans two words.
    pub(super) wide_atomics: Mutex<()>,
}

/// What a region is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RegionKind {
    /// The dispatch's buffer with this index.
    Buffer(usize),
    Kernarg,
    /// Code, constants and device variables.
    Image,
    DispatchPacket,
    Queue,
}

impl Memory {
    /// As many regions as fit below 2^47, so that every address suits a buffer descriptor.
    pub const MAX_REGIONS: usize = (1 << (47 - SLOT_SHIFT)) - FIRST_SLOT as usize;

    /// Where the next region will lie, unless it straddles. Low halves differ too, so that a pointer
    /// put together from halves of two others points at neither.
    pub fn next_base(&self) -> u64 {
        let slot = FIRST_SLOT + self.regions.len() as u64;
        slot << SLOT_SHIFT | 1 << (SLOT_SHIFT - 1) | (1 + slot % 64) << 24
    }

    /// Adds a region and gives its address. One that is to `straddle` has a multiple of 4 GiB a few
    /// lanes in, so that an address whose carry was dropped goes wild.
    pub fn map(
        &mut self,
        kind: RegionKind,
        name: String,
        contents: &[u8],
        straddle: bool,
    ) -> Result<u64, TryReserveError> {
        let bytes = contents.len() as u64;
        let below_boundary = (bytes / 2).min(128) & !15;
        let base = self.next_base();
        let base = if straddle { base.next_multiple_of(1 << 32) - below_boundary } else { base };
        let (whole, rest) = contents.as_chunks();
        let mut last = UNDEFINED.to_le_bytes();
        last[..rest.len()].copy_from_slice(rest);
        let words = whole.iter().chain((!rest.is_empty()).then_some(&last));
        self.regions.push(Region {
            id: self.regions.len(),
            kind,
            name,
            base,
            bytes,
            words: try_collect(words.map(|&word| u32::from_le_bytes(word).into()))?,
            written: try_collect((0..bytes.div_ceil(64)).map(|_| 0.into()))?,
            wide_atomics: Mutex::new(()),
        });
        Ok(base)
    }

    /// Every region. The dispatch's buffers come first, in its order.
    pub fn regions(&self) -> &[Region] {
        &self.regions
    }

    /// Gives up the regions, so that each can be freed once it is copied out.
    pub fn into_regions(self) -> Vec<Region> {
        self.regions
    }

    /// The region within 16 GiB of `address`, if there is one.
    #[inline(always)]
    pub fn near(&self, address: u64) -> Option<&Region> {
        self.regions.get((address >> SLOT_SHIFT).wrapping_sub(FIRST_SLOT) as usize)
    }
}

impl Region {
    /// How far outside a region an access may stray without a fault. Hardware maps whole pages, so
    /// it lets such an access through: here it reads [`UNDEFINED`] and writes nothing.
    pub const MARGIN_BYTES: u64 = 4096;

    /// The bytes at these offsets that lie in the region.
    pub fn contents(&self, offsets: Range<u64>) -> Vec<u8> {
        let end = offsets.end.min(self.bytes) as usize;
        let start = (offsets.start as usize).min(end);
        let words = &self.words[start / 4..end.div_ceil(4)];
        let mut bytes: Vec<u8> =
            words.iter().flat_map(|it| it.load(Relaxed).to_le_bytes()).collect();
        bytes.drain(..start % 4);
        bytes.truncate(end - start);
        bytes
    }

    /// Whether the byte at `offset` has been stored to.
    #[inline]
    pub fn is_written(&self, offset: u64) -> bool {
        let bits = self.written.get((offset / 64) as usize);
        bits.is_some_and(|bits| bits.load(Relaxed) >> (offset % 64) & 1 != 0)
    }

    /// Whether any byte has been stored to.
    pub fn has_stores(&self) -> bool {
        self.written.iter().any(|bits| bits.load(Relaxed) != 0)
    }

    /// All of its bytes, and which of them have been stored to.
    pub fn copy_out(&self) -> Result<(Vec<u8>, Written), TryReserveError> {
        let mut bytes =
            try_collect(self.words.iter().flat_map(|it| it.load(Relaxed).to_le_bytes()))?;
        bytes.truncate(self.bytes as usize);
        let marks = try_collect(self.written.iter().map(|bits| bits.load(Relaxed)))?;
        Ok((bytes, Written(marks)))
    }
}

/// Collects an iterator that knows its length. A plain `collect` aborts when memory runs out.
fn try_collect<T>(items: impl Iterator<Item = T>) -> Result<Vec<T>, TryReserveError> {
    let mut all = Vec::new();
    all.try_reserve_exact(items.size_hint().0)?;
    all.extend(items);
    Ok(all)
}
