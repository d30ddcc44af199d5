//! Buffers that were worked out before, so that saving the kernel does not work them out again.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use dispatch::{Buffer, Data, WeakData};

/// For the contents that are held whole.
const MAX_BYTES: usize = 128 << 20;
const MAX_ENTRIES: usize = 256;

/// Contents by the hash of all that went into them. Clones share it.
#[derive(Clone, Default)]
pub struct Cache {
    entries: Arc<Mutex<Vec<(u64, Data)>>>,
    /// Making a buffer takes every core, and the others in a sweep mostly want the same one.
    turn: Arc<Mutex<()>>,
    /// The large buffers of the last launch, before it and after.
    latest: Arc<Mutex<Vec<WeakData>>>,
}

pub fn key(recipe: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    recipe.hash(&mut hasher);
    hasher.finish()
}

impl Cache {
    pub(super) fn get_or_make<E>(
        &self,
        key: u64,
        make: impl FnOnce() -> Result<Data, E>,
    ) -> Result<Data, E> {
        let _turn = self.turn.lock();
        let data = match self.get(key) {
            Some(data) => data,
            None => make()?,
        };
        if let Ok(mut entries) = self.entries.lock() {
            // The most recently used come first.
            entries.retain(|&(known, _)| known != key);
            entries.insert(0, (key, data.clone()));
            entries.truncate(MAX_ENTRIES);
            let mut total = 0;
            entries.retain(|(_, data)| {
                total += data.held().map_or(0, |bytes| bytes.len());
                total <= MAX_BYTES
            });
        }
        Ok(data)
    }

    fn get(&self, key: u64) -> Option<Data> {
        let entries = self.entries.lock().ok()?;
        entries.iter().find(|&&(known, _)| known == key).map(|(_, data)| data.clone())
    }

    /// Frees the memory of every large buffer but those of the launch that is about to run.
    pub fn make_room_for(&self, buffers: &[Buffer]) {
        let Ok(mut latest) = self.latest.lock() else { return };
        let earlier = latest.drain(..).filter_map(|it| it.upgrade());
        earlier
            .filter(|old| !buffers.iter().any(|it| it.bytes.is(old)))
            .for_each(|it| it.release());
        latest.extend(buffers.iter().filter_map(|it| it.bytes.downgrade()));
    }

    /// Notes a launch's results, which the next makes room for likewise.
    pub fn note_results(&self, results: &[Data]) {
        if let Ok(mut latest) = self.latest.lock() {
            latest.extend(results.iter().filter_map(Data::downgrade));
        }
    }
}
