//! Keeps a sweep to one revision of its files.
//!
//! The job's snapshot holds what wavebench reads itself. clang and LLVM read the rest from the
//! disk, so those are looked at after each combination, and a change ends the sweep.

use std::collections::HashMap;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hasher};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, SystemTime};

use crate::codes::INPUT_CHANGED;
use crate::watcher::FILE_CLOCK_LAG;
use base::files::Snapshot;
use diagnostic::{Diagnostic, Origin, Span};

/// The files of a sweep, as they were when it began.
pub struct Revision {
    pub snapshot: Snapshot,
    began: SystemTime,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    /// Each file's stamp and the hash of its contents, unless it was missing.
    files: HashMap<PathBuf, Option<(Stamp, u64)>>,
    changed: Option<PathBuf>,
}

/// Any write changes this, even one that puts the modification time back.
#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    inode: u64,
    size_bytes: u64,
    changed: SystemTime,
}

impl Revision {
    /// Begins now. `files` are those that are known so far.
    pub fn begin(files: &[PathBuf]) -> Self {
        let began = SystemTime::now();
        // After this, no write can be dated before `began`.
        thread::sleep(FILE_CLOCK_LAG);
        let files = files.iter().map(|path| (path.clone(), state(path))).collect();
        Self { snapshot: Snapshot::holding(), began, seen: Seen { files, changed: None }.into() }
    }

    /// Whether a combination that has just read `files` belongs to this revision.
    pub fn covers(&self, files: &[PathBuf]) -> bool {
        let mut seen = self.seen();
        for path in files.iter().filter(|path| !self.snapshot.holds(path)) {
            let stamp = Stamp::of(path);
            let is_same = match seen.files.get(path) {
                Some(known) if known.map(|(stamp, _)| stamp) == stamp => continue,
                Some(&known) => known.map(|it| it.1) == state(path).map(|it| it.1),
                // A date in the future is another machine's clock, and says nothing.
                None => {
                    stamp.is_none_or(|it| !(self.began..SystemTime::now()).contains(&it.changed))
                }
            };
            if is_same {
                seen.files.insert(path.clone(), state(path));
            } else {
                seen.changed.get_or_insert_with(|| path.clone());
            }
        }
        seen.changed.is_none()
    }

    /// The finding that ends the sweep, once a file has changed.
    pub fn change(&self) -> Option<Diagnostic> {
        let path = self.seen().changed.clone()?;
        let message = format!("`{}` changed during the sweep, which stopped there", path.display());
        let finding = Diagnostic::blocked(&INPUT_CHANGED, Origin::Launch, message);
        Some(
            finding
                .at(Span::file(path))
                .with_help("the rows are from before the change; sweep again"),
        )
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        let age = Duration::new(
            metadata.ctime().try_into().ok()?,
            metadata.ctime_nsec().try_into().ok()?,
        );
        let changed = SystemTime::UNIX_EPOCH.checked_add(age)?;
        Some(Self { inode: metadata.ino(), size_bytes: metadata.len(), changed })
    }
}

fn state(path: &Path) -> Option<(Stamp, u64)> {
    let stamp = Stamp::of(path)?;
    let mut hasher = DefaultHasher::new();
    let mut reader = BufReader::new(File::open(path).ok()?);
    while let bytes @ [_, ..] = reader.fill_buf().ok()? {
        hasher.write(bytes);
        let length = bytes.len();
        reader.consume(length);
    }
    Some((stamp, hasher.finish()))
}
