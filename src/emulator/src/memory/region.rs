//! One allocation: its exact bounds, its bytes, and which of them have been stored to.

use std::collections::TryReserveError;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use super::backing::{Backing, CHUNK_DWORDS, Mapping, Owned, read_dwords};
use crate::state::low_bits;
use dispatch::Written;

/// One allocation in an address space.
pub struct Region {
    /// Its number in its space, which another may take once it is unmapped.
    pub id: usize,
    pub kind: RegionKind,
    /// As a message names it, such as "`src`" or "the kernarg segment".
    pub name: String,
    pub base: u64,
    pub bytes: u64,
    /// Whether its bytes mean nothing until they are stored to.
    pub is_blank: bool,
    pub(super) storage: Storage,
    /// A bit for each byte that has been stored to, by any launch.
    pub(super) written: Box<[AtomicU64]>,
    has_stores: AtomicBool,
}

/// A region that is yet to be given an address.
#[derive(Clone)]
pub struct NewRegion {
    pub kind: RegionKind,
    pub name: String,
    /// Its exact size. A shared mapping may be longer.
    pub bytes: u64,
    pub backing: Backing,
    pub is_blank: bool,
}

/// What a region is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RegionKind {
    /// The launch's named buffer with this index.
    Buffer(usize),
    /// Memory of which nothing is known but its size.
    Allocation,
    Kernarg,
    /// Code, constants and device variables.
    Image,
    DispatchPacket,
    Queue,
    /// What the runtime keeps for itself, such as signals and the buffer for `printf`.
    Runtime,
}

/// Why a region cannot be mapped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MapError {
    #[error("there is not enough memory for the emulator's copy of the buffers")]
    OutOfMemory,
    #[error("the address space has no room for another region")]
    Full,
    #[error("no region can lie at {0:#x}")]
    BadAddress(u64),
    #[error("the region would overlap {0}")]
    Overlap(String),
    #[error("the mapping is shorter than its region")]
    ShortMapping,
}

pub(super) enum Storage {
    Own(Owned),
    Shared(Arc<dyn Mapping>),
}

impl NewRegion {
    /// One that starts with a copy of these bytes.
    pub fn holding(kind: RegionKind, name: impl Into<String>, contents: Arc<Vec<u8>>) -> Self {
        let bytes = contents.len() as u64;
        Self { kind, name: name.into(), bytes, backing: Backing::Own(contents), is_blank: false }
    }
}

impl Region {
    /// How far outside a region an access may stray without a fault. Hardware maps whole pages, so
    /// it lets such an access through: here it reads an undefined value and writes nothing.
    pub const MARGIN_BYTES: u64 = 4096;

    pub(super) fn new(id: usize, base: u64, new: NewRegion) -> Result<Self, MapError> {
        let NewRegion { kind, name, bytes, backing, is_blank } = new;
        let storage = match backing {
            Backing::Own(contents) => {
                Storage::Own(Owned::new(bytes, contents).ok_or(MapError::OutOfMemory)?)
            }
            Backing::Shared(mapping) => {
                let has_dwords = mapping.dwords().len() as u64 >= bytes.div_ceil(4);
                let has_qwords = mapping.qwords().len() as u64 >= bytes.div_ceil(4) / 2;
                if !has_dwords || !has_qwords {
                    return Err(MapError::ShortMapping);
                }
                Storage::Shared(mapping)
            }
        };
        let written = bytemuck::try_zeroed_slice_box(bytes.div_ceil(64) as usize)
            .or(Err(MapError::OutOfMemory))?;
        let has_stores = false.into();
        Ok(Self { id, kind, name, base, bytes, is_blank, storage, written, has_stores })
    }

    /// Whether it has a byte at this address.
    #[inline(always)]
    pub fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.base) < self.bytes
    }

    /// The bytes at these offsets that lie in the region.
    pub fn contents(&self, offsets: Range<u64>) -> Vec<u8> {
        let end = offsets.end.min(self.bytes);
        let start = offsets.start.min(end);
        let mut bytes = vec![0; (end - start) as usize];
        self.read(start, &mut bytes);
        bytes
    }

    /// How much of it the emulator holds a copy of.
    pub fn resident_bytes(&self) -> u64 {
        match &self.storage {
            Storage::Own(owned) => owned.resident_bytes(),
            Storage::Shared(_) => 0,
        }
    }

    /// Whether the byte at `offset` has been stored to.
    #[inline]
    pub fn is_written(&self, offset: u64) -> bool {
        let bits = self.written.get((offset / 64) as usize);
        bits.is_some_and(|bits| bits.load(Relaxed) >> (offset % 64) & 1 != 0)
    }

    /// Whether any byte has ever been stored to.
    pub fn has_stores(&self) -> bool {
        self.has_stores.load(Relaxed)
    }

    /// Counts these bytes as stored to, as when the host has given them values.
    pub fn mark_written(&self, offsets: Range<u64>) {
        let end = offsets.end.min(self.bytes);
        for word in offsets.start / 64..end.div_ceil(64) {
            let below = |offset: u64| low_bits(offset.saturating_sub(64 * word).min(64) as u32);
            self.mark(word as usize, below(end) & !below(offsets.start));
        }
    }

    /// All of its bytes, and which of them have been stored to.
    pub fn copy_out(&self) -> Result<(Vec<u8>, Written), TryReserveError> {
        // Without reserving first, running out of memory would abort.
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(self.bytes as usize)?;
        bytes.resize(self.bytes as usize, 0);
        self.read(0, &mut bytes);
        let mut marks = Vec::new();
        marks.try_reserve_exact(self.written.len())?;
        marks.extend(self.written.iter().map(|bits| bits.load(Relaxed)));
        Ok((bytes, Written(marks)))
    }

    fn read(&self, offset: u64, into: &mut [u8]) {
        match &self.storage {
            Storage::Own(owned) => owned.read(offset, into),
            Storage::Shared(mapping) => read_dwords(mapping.dwords(), offset, into),
        }
    }

    /// Sets bits in one word of the written marks.
    #[inline]
    pub(super) fn mark(&self, word: usize, marks: u64) {
        // Looking first spares a locked instruction, and keeps threads off each other's lines.
        if let Some(bits) = self.written.get(word)
            && marks & !bits.load(Relaxed) != 0
        {
            bits.fetch_or(marks, Relaxed);
            if !self.has_stores() {
                self.has_stores.store(true, Relaxed);
            }
        }
    }

    /// Its dwords, of which only those that have been touched hold their values.
    #[inline(always)]
    pub(super) fn dwords(&self) -> &[AtomicU32] {
        match &self.storage {
            Storage::Own(owned) => &owned.dwords,
            Storage::Shared(mapping) => &mapping.dwords()[..self.bytes.div_ceil(4) as usize],
        }
    }

    /// Its own bytes, if some of them have yet to be copied in.
    #[inline(always)]
    pub(super) fn incomplete(&self) -> Option<&Owned> {
        match &self.storage {
            Storage::Own(owned) if !owned.is_complete() => Some(owned),
            _ => None,
        }
    }

    /// Its dwords, with a run of `length` made ready at each of `starts`.
    #[inline(always)]
    pub(super) fn dwords_for(&self, starts: &[u32], length: u32) -> &[AtomicU32] {
        if let Some(owned) = self.incomplete() {
            touch_runs(owned, starts, length);
        }
        self.dwords()
    }
}

#[inline(never)]
fn touch_runs(owned: &Owned, starts: &[u32], length: u32) {
    let Some(&first) = starts.first() else { return };
    // Indices lie in one chunk, as nearly all do, if they differ only in their low bits.
    let differences =
        |all, &start: &u32| all | start ^ first | start.wrapping_add(length - 1) ^ first;
    let is_one_chunk = (starts.iter().fold(0, differences) as usize) < CHUNK_DWORDS;
    for &start in if is_one_chunk { &starts[..1] } else { starts } {
        owned.touch(start as usize..start as usize + length as usize);
    }
}
