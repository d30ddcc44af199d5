//! Reads files, either afresh each time or once for a whole series of builds.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};

/// The way to a job's files. The default reads the disk every time. Clones share what is held.
#[derive(Clone, Debug, Default)]
pub struct Snapshot(Option<Arc<Mutex<Held>>>);

#[derive(Debug, Default)]
struct Held {
    contents: FxHashMap<PathBuf, Arc<Vec<u8>>>,
    absent: FxHashSet<PathBuf>,
    /// Texts that stand in for files, by their real paths.
    unsaved: FxHashMap<PathBuf, Arc<Vec<u8>>>,
    /// Files that another program reads for itself, so that holding them settles nothing.
    bypassed: FxHashSet<PathBuf>,
}

impl Snapshot {
    /// One that keeps each file as it was when first read.
    pub fn holding() -> Self {
        Self(Some(Arc::default()))
    }

    /// The same, but with these texts in place of their files, by whatever path those are reached.
    pub fn with_unsaved<'a>(texts: impl IntoIterator<Item = (&'a Path, &'a str)>) -> Self {
        let entry = |(path, text): (&Path, &str)| (real_path(path), Arc::new(text.into()));
        let unsaved = texts.into_iter().map(entry).collect();
        Self(Some(Arc::new(Held { unsaved, ..Held::default() }.into())))
    }

    /// Reads a regular file of at most `limit_bytes`.
    pub fn read(&self, path: &Path, limit_bytes: u64) -> io::Result<Arc<Vec<u8>>> {
        let Some(mut held) = self.held() else { return Ok(read_file(path, limit_bytes)?.into()) };
        if let Some(bytes) = held.contents.get(path) {
            return Ok(bytes.clone());
        }
        let bytes =
            held.unsaved(path).map_or_else(|| read_file(path, limit_bytes).map(Arc::new), Ok)?;
        held.contents.insert(path.into(), bytes.clone());
        Ok(bytes)
    }

    /// Whether there is a file. One that appears later must not shadow the one that was found.
    pub fn exists(&self, path: &Path) -> bool {
        let Some(mut held) = self.held() else { return path.exists() };
        let exists = held.contents.contains_key(path)
            || held.unsaved(path).is_some()
            || !held.absent.contains(path) && path.exists();
        if !exists {
            held.absent.insert(path.into());
        }
        exists
    }

    /// Notes that a file is read from the disk, whatever is held of it.
    pub fn bypass(&self, path: &Path) {
        if let Some(mut held) = self.held() {
            held.bypassed.insert(path.into());
        }
    }

    /// Whether builds are safe from a change to this file.
    pub fn holds(&self, path: &Path) -> bool {
        self.held().is_some_and(|held| {
            let is_known = held.contents.contains_key(path) || held.absent.contains(path);
            is_known && !held.bypassed.contains(path)
        })
    }

    fn held(&self) -> Option<MutexGuard<'_, Held>> {
        Some(self.0.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Held {
    fn unsaved(&self, path: &Path) -> Option<Arc<Vec<u8>>> {
        (!self.unsaved.is_empty()).then(|| self.unsaved.get(&real_path(path)).cloned())?
    }
}

/// The one name of a file, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    let beside = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(beside).unwrap_or_else(|| path.into())
}

impl PartialEq for Snapshot {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }
}

/// Reads a regular file of at most `limit` bytes. A pipe or a device might never end.
pub fn read_file(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        let kind = if metadata.is_dir() { "it is a folder" } else { "it is not a regular file" };
        return Err(io::Error::other(kind));
    }
    if metadata.len() > limit {
        let excess = format!("it is over the limit of {} MiB", limit >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, excess));
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(metadata.len() as usize)?;
    File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads a stream until it ends or has given `limit` bytes.
pub fn read_at_most(stream: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}
