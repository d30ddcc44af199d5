//! Undoing a stretch of execution's stores to global memory, for going backwards.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::{Access, AccessKind, Memory, Space};
use crate::state::lanes_of;

/// As many bytes as one word of written marks covers.
const LINE_BYTES: usize = 64;
const LINE_WORDS: usize = LINE_BYTES / 4;

/// What each line of memory held before its first change. It grows with the lines touched, however
/// often they are touched.
#[derive(Clone, Debug, Default)]
pub struct Journal(FxHashMap<(usize, usize), Line>);

#[derive(Clone, Debug)]
struct Line {
    words: [u32; LINE_WORDS],
    written: u64,
}

impl Journal {
    /// Saves whatever `access` is about to change.
    pub fn record(&mut self, access: &Access) {
        let (Space::Global(region), AccessKind::Store | AccessKind::Atomic) =
            (access.space, access.kind)
        else {
            return;
        };
        for first in lanes_of(access.lanes).map(|lane| access.offset(lane)) {
            for byte in [first, first + i64::from(access.bytes) - 1] {
                let line = byte as usize / LINE_BYTES;
                let Some(written) = region.written.get(line) else { continue };
                let word = |at| region.dwords().get(line * LINE_WORDS + at);
                self.0.entry((region.id, line)).or_insert_with(|| Line {
                    words: std::array::from_fn(|at| word(at).map_or(0, |it| it.load(Relaxed))),
                    written,
                });
            }
        }
    }

    /// About how much memory it takes.
    pub fn size_bytes(&self) -> usize {
        self.0.capacity() * size_of::<((usize, usize), Line)>()
    }

    /// Takes in the journal of the stretch that followed, so that one undoing covers both.
    pub fn extend(&mut self, later: Self) {
        for (place, line) in later.0 {
            self.0.entry(place).or_insert(line);
        }
    }

    /// Puts `memory` back as it was when recording began, and starts afresh. Later journals must
    /// have been undone first.
    pub fn undo(&mut self, memory: &Memory) {
        for ((region, at), line) in self.0.drain() {
            let region = &memory[region];
            region.written.set(at, line.written);
            for (word, old) in region.dwords()[at * LINE_WORDS..].iter().zip(line.words) {
                word.store(old, Relaxed);
            }
        }
    }
}
