//! Buffers that were worked out before, so that saving the kernel does not work them out again.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

const MAX_BYTES: usize = 1 << 30;
const MAX_ENTRIES: usize = 1024;

type Bytes = Arc<Vec<u8>>;

/// Contents by the hash of all that went into them. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Cache {
    entries: Arc<Mutex<Vec<(u64, Bytes)>>>,
    /// Making a buffer takes every core, and the others in a sweep mostly want the same one.
    turn: Arc<Mutex<()>>,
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
        make: impl FnOnce() -> Result<Vec<u8>, E>,
    ) -> Result<Bytes, E> {
        let _turn = self.turn.lock();
        let bytes = match self.get(key) {
            Some(bytes) => bytes,
            None => Arc::new(make()?),
        };
        if let Ok(mut entries) = self.entries.lock() {
            // The most recently used come first.
            entries.retain(|&(known, _)| known != key);
            entries.insert(0, (key, Arc::clone(&bytes)));
            entries.truncate(MAX_ENTRIES);
            let mut total = 0;
            entries.retain(|(_, bytes)| {
                total += bytes.len();
                total <= MAX_BYTES
            });
        }
        Ok(bytes)
    }

    fn get(&self, key: u64) -> Option<Bytes> {
        let entries = self.entries.lock().ok()?;
        entries.iter().find(|&&(known, _)| known == key).map(|(_, bytes)| Arc::clone(bytes))
    }
}
