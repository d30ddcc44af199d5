//! The contents of a buffer, which may be too large to hold or too slow to work out whole.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use rustc_hash::FxHashSet;

use super::pages::by_chunk;
use super::{Element, Pages, Source};

/// Bytes that never change. Clones are cheap.
#[derive(Clone)]
pub struct Data(Kind);

#[derive(Clone)]
enum Kind {
    Held(Arc<Vec<u8>>),
    Lazy(Arc<Lazy>),
}

struct Lazy {
    bytes: usize,
    state: Mutex<State>,
}

struct State {
    source: Arc<dyn Source>,
    pages: Option<Arc<Pages>>,
    /// Whether a kernel has stored to the pages, so that the source no longer gives what they hold.
    is_changed: bool,
}

/// A way to [`Data::release`] contents that does not keep them alive.
pub struct WeakData(Weak<Lazy>);

impl Data {
    /// This many bytes of a source.
    pub fn lazy(bytes: usize, source: Arc<dyn Source>) -> Self {
        Self::of(bytes, State { source, pages: None, is_changed: false })
    }

    fn of(bytes: usize, state: State) -> Self {
        Self(Kind::Lazy(Arc::new(Lazy { bytes, state: state.into() })))
    }

    /// The same bytes, kept in a temporary file.
    pub fn on_disk(bytes: &[u8]) -> io::Result<Self> {
        let file = tempfile::tempfile()?;
        file.write_all_at(bytes, 0)?;
        Ok(Self::lazy(
            bytes.len(),
            Arc::new(Spilled { file, others: None, failure: OnceLock::new() }),
        ))
    }

    /// In bytes.
    pub fn len(&self) -> usize {
        match &self.0 {
            Kind::Held(bytes) => bytes.len(),
            Kind::Lazy(lazy) => lazy.bytes,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// All its bytes, if they are in memory as one piece.
    #[inline]
    pub fn held(&self) -> Option<&Arc<Vec<u8>>> {
        match &self.0 {
            Kind::Held(bytes) => Some(bytes),
            Kind::Lazy(_) => None,
        }
    }

    /// All its bytes, however much memory that takes.
    pub fn whole(&self) -> Arc<Vec<u8>> {
        self.held().cloned().unwrap_or_else(|| self.slice(0..self.len()).into_owned().into())
    }

    /// Those of these bytes that it has.
    pub fn slice(&self, bytes: Range<usize>) -> Cow<'_, [u8]> {
        let end = bytes.end.min(self.len());
        let start = bytes.start.min(end);
        let lazy = match &self.0 {
            Kind::Held(held) => return held[start..end].into(),
            Kind::Lazy(lazy) => lazy,
        };
        let state = lazy.state();
        let source = state.source.clone();
        let pages = state.pages.clone();
        drop(state);
        let mut bytes = vec![0; end - start];
        match pages {
            Some(pages) => pages.read(start as u64, &mut bytes),
            None => source.read(start as u64, &mut bytes),
        }
        bytes.into()
    }

    /// The bytes of some elements, of which the first starts at the first bit.
    pub fn elements(&self, element: Element, indices: Range<usize>) -> Cow<'_, [u8]> {
        let skipped = indices.start % element.group();
        let bytes = self.slice(element.bytes_of(indices.start - skipped..indices.end));
        match skipped {
            0 => bytes,
            _ if bytes.is_empty() => bytes,
            _ => element.pack(element.unpack(&bytes).skip(skipped)).into(),
        }
    }

    /// The bits of one element, unless it ends before that.
    pub fn load(&self, element: Element, index: usize) -> Option<u64> {
        element.load(&self.elements(element, index..index.saturating_add(1)), 0)
    }

    /// The same, but for eight bytes at each of these offsets.
    pub fn patched(&self, patches: Vec<(usize, [u8; 8])>) -> Self {
        let whole = self.clone();
        let read = move |start: u64, into: &mut [u8]| {
            let start = start as usize;
            into.copy_from_slice(&whole.slice(start..start + into.len()));
            let bytes = patches.iter().flat_map(|&(offset, bytes)| (offset..).zip(bytes));
            for (offset, byte) in bytes {
                if let Some(slot) = offset.checked_sub(start).and_then(|at| into.get_mut(at)) {
                    *slot = byte;
                }
            }
        };
        let patched = Self::lazy(self.len(), Arc::new(read));
        if self.held().is_some() { patched.whole().into() } else { patched }
    }

    /// A kernel's results, as contents for the next kernel to start from.
    pub fn settled(&self) -> Self {
        let is_changed = self.state().is_some_and(|state| state.is_changed);
        if is_changed { self.patched(Vec::new()) } else { self.clone() }
    }

    /// Whether the two are clones, and not merely alike.
    pub fn is(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Kind::Held(ours), Kind::Held(theirs)) => Arc::ptr_eq(ours, theirs),
            (Kind::Lazy(ours), Kind::Lazy(theirs)) => Arc::ptr_eq(ours, theirs),
            _ => false,
        }
    }

    /// As [`Source::failure`].
    pub fn failure(&self) -> Option<String> {
        self.state()?.source.failure()
    }

    /// A copy for a kernel to change. It takes over the one that is kept, unless that is in use.
    pub fn take_pages(&self) -> Option<Pages> {
        let Some(mut state) = self.state() else {
            let pages = Pages::new(self.len() as u64, self.held()?.clone())?;
            pages.touch(0..self.len() as u64);
            return Some(pages);
        };
        if state.is_changed {
            let whole = self.clone();
            let read = move |at: u64, into: &mut [u8]| {
                into.copy_from_slice(&whole.slice(at as usize..at as usize + into.len()));
            };
            return Pages::new(self.len() as u64, Arc::new(read));
        }
        let kept = state.pages.take().and_then(Arc::into_inner);
        kept.or_else(|| Pages::new(self.len() as u64, state.source.clone()))
    }

    /// Takes back that copy, which has not been changed.
    pub fn return_pages(&self, pages: Pages) {
        if let Some(mut state) = self.state() {
            state.pages.get_or_insert(pages.into());
        }
    }

    /// What that copy holds now that it has been changed.
    pub fn changed_to(&self, pages: Pages) -> Self {
        let Some(state) = self.state() else {
            let mut bytes = vec![0; self.len()];
            pages.read(0, &mut bytes);
            return bytes.into();
        };
        Self::of(
            self.len(),
            State { source: state.source.clone(), pages: Some(pages.into()), is_changed: true },
        )
    }

    /// The copy that is kept of lazy contents, if there is one.
    pub fn pages(&self) -> Option<Arc<Pages>> {
        self.state()?.pages.clone()
    }

    /// Starts to keep such a copy, for a reader who will come back to the same bytes.
    pub fn keep_pages(&self) {
        if let Some(mut state) = self.state().filter(|it| it.pages.is_none()) {
            state.pages = Pages::new(self.len() as u64, state.source.clone()).map(Arc::new);
        }
    }

    /// Gives up the memory of that copy. What a kernel has changed goes to a temporary file first,
    /// and stays in memory if that fails.
    pub fn release(&self) {
        let Some(mut state) = self.state() else { return };
        if let Some(pages) = state.pages.as_ref().filter(|_| state.is_changed) {
            match Spilled::of(pages, state.source.clone()) {
                Ok(spilled) => state.source = Arc::new(spilled),
                Err(error) => return tracing::warn!(%error, "results stay in memory"),
            }
        }
        state.pages = None;
        state.is_changed = false;
    }

    /// Nothing, if it has nothing to release.
    pub fn downgrade(&self) -> Option<WeakData> {
        match &self.0 {
            Kind::Held(_) => None,
            Kind::Lazy(lazy) => Some(WeakData(Arc::downgrade(lazy))),
        }
    }

    fn state(&self) -> Option<MutexGuard<'_, State>> {
        match &self.0 {
            Kind::Held(_) => None,
            Kind::Lazy(lazy) => Some(lazy.state()),
        }
    }
}

impl Lazy {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl WeakData {
    pub fn upgrade(&self) -> Option<Data> {
        self.0.upgrade().map(|lazy| Data(Kind::Lazy(lazy)))
    }
}

impl From<Vec<u8>> for Data {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Kind::Held(bytes.into()))
    }
}

impl From<Arc<Vec<u8>>> for Data {
    fn from(bytes: Arc<Vec<u8>>) -> Self {
        Self(Kind::Held(bytes))
    }
}

/// Lazy contents equal only their clones.
impl PartialEq for Data {
    fn eq(&self, other: &Self) -> bool {
        self.is(other) || self.held().is_some_and(|ours| Some(ours) == other.held())
    }
}

impl std::fmt::Debug for Data {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} bytes", self.len())
    }
}

/// Bytes at their own offsets in a file that has no name.
struct Spilled {
    file: File,
    /// If it has only some chunks: where those start, and what gives the others.
    others: Option<(FxHashSet<u64>, Arc<dyn Source>)>,
    failure: OnceLock<String>,
}

impl Spilled {
    fn of(pages: &Pages, others: Arc<dyn Source>) -> io::Result<Self> {
        let file = tempfile::tempfile()?;
        let mut starts = FxHashSet::default();
        let mut bytes = Vec::new();
        for Range { start, end } in pages.resident() {
            bytes.resize((end - start) as usize, 0);
            pages.read(start, &mut bytes);
            file.write_all_at(&bytes, start)?;
            starts.insert(start);
        }
        Ok(Self { file, others: Some((starts, others)), failure: OnceLock::new() })
    }
}

impl Source for Spilled {
    fn read(&self, offset: u64, into: &mut [u8]) {
        by_chunk(offset, into, |offset, part| match &self.others {
            Some((starts, others)) if !starts.contains(&(offset - offset % Pages::CHUNK_BYTES)) => {
                others.read(offset, part);
            }
            _ => {
                if let Err(error) = self.file.read_exact_at(part, offset) {
                    self.failure
                        .get_or_init(|| format!("its temporary file cannot be read: {error}"));
                }
            }
        });
    }

    fn failure(&self) -> Option<String> {
        self.failure.get().cloned()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering::Relaxed;

    use super::*;

    #[test]
    fn changed_contents_survive_their_release_and_leave_the_original_alone() {
        let count =
            |at: u64, into: &mut [u8]| into.iter_mut().zip(at..).for_each(|(it, n)| *it = n as u8);
        let before = Data::lazy(64 << 30, Arc::new(count));
        let pages = before.take_pages().unwrap();
        let far = 40 << 30;
        pages.touch(far..far + 4);
        pages.dwords()[far as usize / 4].store(0x0909_0909, Relaxed);
        assert_eq!(pages.resident_bytes(), Pages::CHUNK_BYTES);
        let after = before.changed_to(pages);
        let around = far as usize - 2..far as usize + 6;
        for _ in 0..2 {
            assert_eq!(*after.slice(around.clone()), [254, 255, 9, 9, 9, 9, 4, 5]);
            after.release();
            assert!(after.pages().is_none());
        }
        assert_eq!(*before.slice(around), [254, 255, 0, 1, 2, 3, 4, 5]);
    }
}
