//! One allocation: its exact bounds, its bytes, and which of them have been stored to.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex};

use super::backing::{Backing, Mapping};
use super::marks::Marks;
use dispatch::{ByteSet, Data, Pages, read_dwords, words_of};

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
    /// The bytes that the earlier steps of its launch have stored to.
    earlier_stores: Option<Arc<ByteSet>>,
    pub(super) storage: Storage,
    /// The bytes that have been stored to, by any launch.
    pub(super) written: Marks,
    has_stores: AtomicBool,
    has_atomics: AtomicBool,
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
    pub earlier_stores: Option<Arc<ByteSet>>,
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
    Own {
        pages: Pages,
        before: Data,
        /// Held by a 64-bit atomic, which spans two dwords.
        wide_atomics: Mutex<()>,
    },
    Shared(Arc<dyn Mapping>),
}

impl NewRegion {
    /// One that starts with a copy of these bytes.
    pub fn holding(kind: RegionKind, name: impl Into<String>, contents: impl Into<Data>) -> Self {
        let contents = contents.into();
        let bytes = contents.len() as u64;
        let backing = Backing::Own(contents);
        Self { kind, name: name.into(), bytes, backing, is_blank: false, earlier_stores: None }
    }
}

impl Region {
    /// How far outside a region an access may stray without a fault. Hardware maps whole pages, so
    /// it lets such an access through: here it reads an undefined value and writes nothing.
    pub const MARGIN_BYTES: u64 = 4096;

    pub(super) fn new(id: usize, base: u64, new: NewRegion) -> Result<Self, MapError> {
        let NewRegion { kind, name, bytes, backing, is_blank, earlier_stores } = new;
        let storage = match backing {
            Backing::Own(before) if before.len() as u64 != bytes => {
                return Err(MapError::ShortMapping);
            }
            Backing::Own(before) => {
                let pages = before.take_pages().ok_or(MapError::OutOfMemory)?;
                Storage::Own { pages, before, wide_atomics: Mutex::new(()) }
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
        let written = Marks::new(bytes).ok_or(MapError::OutOfMemory)?;
        let [has_stores, has_atomics] = Default::default();
        Ok(Self {
            id,
            kind,
            name,
            base,
            bytes,
            is_blank,
            earlier_stores,
            storage,
            written,
            has_stores,
            has_atomics,
        })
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
            Storage::Own { pages, .. } => pages.resident_bytes(),
            Storage::Shared(_) => 0,
        }
    }

    /// Whether the byte at `offset` has been stored to.
    #[inline]
    pub fn is_written(&self, offset: u64) -> bool {
        let bits = self.written.get((offset / 64) as usize);
        bits.is_some_and(|bits| bits >> (offset % 64) & 1 != 0)
    }

    /// Whether all of these have.
    #[inline]
    pub fn is_all_written(&self, offsets: Range<u64>) -> bool {
        let has =
            |word: usize, marks: u64| self.written.get(word).is_some_and(|it| marks & !it == 0);
        words_of(offsets).all(|(word, marks)| has(word, marks))
    }

    /// Whether earlier steps have stored to all of these.
    #[inline]
    pub fn has_earlier_stores(&self, offsets: Range<u64>) -> bool {
        self.earlier_stores.as_ref().is_some_and(|stores| stores.all(offsets))
    }

    /// Whether any byte has ever been stored to.
    pub fn has_stores(&self) -> bool {
        self.has_stores.load(Relaxed)
    }

    /// Counts these bytes as stored to, as when the host has given them values.
    #[inline(always)]
    pub fn mark_written(&self, offsets: Range<u64>) {
        if (offsets.start | offsets.end).is_multiple_of(64)
            && offsets.end <= self.bytes
            && self.has_stores()
        {
            return self.written.fill((offsets.start / 64) as usize..(offsets.end / 64) as usize);
        }
        self.mark_any(offsets);
    }

    #[inline(never)]
    fn mark_any(&self, offsets: Range<u64>) {
        words_of(offsets.start..offsets.end.min(self.bytes))
            .for_each(|(word, marks)| self.mark(word, marks));
    }

    /// Whether an atomic has ever reached it.
    pub fn has_atomics(&self) -> bool {
        self.has_atomics.load(Relaxed)
    }

    #[inline(always)]
    pub(super) fn note_atomic(&self) {
        if !self.has_atomics() {
            self.has_atomics.store(true, Relaxed);
        }
    }

    /// The bytes of the emulator's own that have been stored to.
    pub fn written(&self) -> ByteSet {
        let mut written = ByteSet::default();
        if let Storage::Own { pages, .. } = &self.storage
            && self.has_stores()
        {
            for Range { start, end } in pages.resident() {
                let lines = start as usize / 64..end.div_ceil(64) as usize;
                written.add_bitmap(
                    start,
                    &Vec::from_iter(lines.filter_map(|it| self.written.get(it))),
                );
            }
        }
        written
    }

    /// What it holds in the end, if its bytes are the emulator's own.
    pub fn into_data(self) -> Option<Data> {
        let has_stores = self.has_stores();
        let Storage::Own { pages, before, .. } = self.storage else { return None };
        if has_stores {
            return Some(before.changed_to(pages));
        }
        before.return_pages(pages);
        Some(before)
    }

    fn read(&self, offset: u64, into: &mut [u8]) {
        match &self.storage {
            Storage::Own { pages, .. } => pages.read(offset, into),
            Storage::Shared(mapping) => read_dwords(mapping.dwords(), offset, into),
        }
    }

    /// Sets bits in one word of the written marks.
    #[inline(always)]
    pub(super) fn mark(&self, word: usize, marks: u64) {
        if marks != 0 {
            if !self.has_stores() {
                self.has_stores.store(true, Relaxed);
            }
            self.written.add(word, marks, || self.resident_bytes() == self.bytes);
        }
    }

    /// Its dwords, of which only those that have been touched hold their values.
    #[inline(always)]
    pub(super) fn dwords(&self) -> &[AtomicU32] {
        match &self.storage {
            Storage::Own { pages, .. } => pages.dwords(),
            Storage::Shared(mapping) => &mapping.dwords()[..self.bytes.div_ceil(4) as usize],
        }
    }

    /// Its own bytes, if some of them have yet to be copied in.
    #[inline(always)]
    pub(super) fn incomplete(&self) -> Option<&Pages> {
        match &self.storage {
            Storage::Own { pages, .. } if !pages.is_complete() => Some(pages),
            _ => None,
        }
    }
}
