//! Tells when files have been saved with new contents.
//!
//! It watches folders, because editors save by renaming. Events only say when to look: what counts
//! is whether the contents differ, so our own reads and a `touch` change nothing. A slow poll covers
//! network mounts and containers, where no events arrive.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use crossbeam_channel::Sender;
use notify::event::{AccessKind, AccessMode, ModifyKind, RenameMode};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};

/// The wait after an event that ends a save, for the others of its burst.
const SETTLE_FINISHED: Duration = Duration::from_millis(1);
/// The wait after an event from the middle of a save, whose end some systems never report.
const SETTLE_UNFINISHED: Duration = Duration::from_millis(60);
const POLL: Duration = Duration::from_secs(1);
/// File times come from a clock that lags by up to a scheduler tick.
const FILE_CLOCK_LAG: Duration = Duration::from_millis(10);
/// Larger files are told apart by size and time alone.
const HASH_LIMIT_BYTES: u64 = 32 << 20;

/// A set of files, each with the contents that it last had.
pub struct Watcher {
    /// Absent when the system has no more watches to give. The poll still works.
    backend: Option<RecommendedWatcher>,
    folders: BTreeSet<PathBuf>,
    files: BTreeMap<PathBuf, Watched>,
    next_look: Instant,
}

struct Watched {
    /// The absolute paths that events name: the file itself, and its target if it is a link.
    names: Vec<PathBuf>,
    stamp: Option<Stamp>,
    contents: Option<u64>,
    /// An event named it. Two saves within one tick of the file clock can have equal stamps.
    touched: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Stamp {
    size_bytes: u64,
    modified: Option<SystemTime>,
}

impl Watcher {
    /// A watcher of nothing. Give what arrives on `events` to [`Self::notice`].
    pub fn new(events: Sender<Event>) -> Self {
        let forward = move |event: notify::Result<Event>| {
            if let Some(event) = event.ok().filter(|event| settling_time(event.kind).is_some()) {
                let _ = events.send(event);
            }
        };
        Self {
            backend: notify::recommended_watcher(forward).ok(),
            folders: BTreeSet::new(),
            files: BTreeMap::new(),
            next_look: Instant::now() + POLL,
        }
    }

    /// Watches exactly these files, which need not exist. A new one that was modified after
    /// `read_at` counts as changed, since whoever read it then may have seen older contents.
    pub fn watch(&mut self, paths: impl IntoIterator<Item = PathBuf>, read_at: Option<SystemTime>) {
        let paths: BTreeSet<PathBuf> = paths.into_iter().collect();
        self.files.retain(|path, _| paths.contains(path));
        let new: Vec<_> = paths.into_iter().filter(|path| !self.files.contains_key(path)).collect();
        self.files.extend(new.iter().map(|path| (path.clone(), Watched::unread(path))));
        self.watch_folders();
        for (path, file) in self.files.iter_mut().filter(|(path, _)| new.contains(path)) {
            let modified = Stamp::of(path).and_then(|stamp| stamp.modified);
            if modified.zip(read_at).is_some_and(|(at, read_at)| at + FILE_CLOCK_LAG > read_at) {
                self.next_look = Instant::now();
            } else {
                file.refresh(path);
            }
        }
    }

    /// Takes in one event, which may bring [`Self::next_look`] nearer or put it off.
    pub fn notice(&mut self, event: &Event) {
        for file in self.files.values_mut() {
            if event.paths.iter().any(|path| file.names.contains(path)) {
                file.touched = true;
                self.next_look = Instant::now() + settling_time(event.kind).unwrap_or(POLL);
            }
        }
    }

    /// When to call [`Self::changed`].
    pub fn next_look(&self) -> Instant {
        self.next_look
    }

    /// The files whose contents differ from when they were last seen.
    pub fn changed(&mut self) -> Vec<PathBuf> {
        self.next_look = Instant::now() + POLL;
        let files = self.files.iter_mut();
        let changed: Vec<_> =
            files.filter_map(|(path, file)| file.refresh(path).then(|| path.clone())).collect();
        if !changed.is_empty() {
            self.watch_folders();
        }
        changed
    }

    fn watch_folders(&mut self) {
        let Some(backend) = &mut self.backend else { return };
        let names = self.files.values().flat_map(|file| &file.names);
        let wanted: BTreeSet<&Path> = names.filter_map(|name| name.parent()).collect();
        self.folders
            .retain(|folder| wanted.contains(folder.as_path()) || backend.unwatch(folder).is_err());
        for folder in wanted {
            if !self.folders.contains(folder)
                && backend.watch(folder, RecursiveMode::NonRecursive).is_ok()
            {
                self.folders.insert(folder.to_owned());
            }
        }
    }
}

/// How long to wait after this kind of event, if it can mean a change at all.
fn settling_time(kind: EventKind) -> Option<Duration> {
    match kind {
        EventKind::Access(AccessKind::Close(AccessMode::Write))
        | EventKind::Modify(ModifyKind::Name(RenameMode::To)) => Some(SETTLE_FINISHED),
        // Each half of a rename is also reported alone, and that tells which way it went.
        EventKind::Access(_)
        | EventKind::Modify(ModifyKind::Name(RenameMode::Both) | ModifyKind::Metadata(_)) => None,
        _ => Some(SETTLE_UNFINISHED),
    }
}

impl Watched {
    fn unread(path: &Path) -> Self {
        Self { names: names(path), stamp: None, contents: None, touched: true }
    }

    /// Looks at the file again, and says whether its contents have changed.
    fn refresh(&mut self, path: &Path) -> bool {
        let stamp = Stamp::of(path);
        if !std::mem::take(&mut self.touched) && stamp == self.stamp {
            return false;
        }
        let contents = stamp.map(|stamp| {
            let mut hasher = DefaultHasher::new();
            match stamp.size_bytes {
                1..=HASH_LIMIT_BYTES => fs::read(path).ok().hash(&mut hasher),
                0 => {}
                _ => stamp.hash(&mut hasher),
            }
            hasher.finish()
        });
        (self.stamp, self.names) = (stamp, names(path));
        std::mem::replace(&mut self.contents, contents) != contents
    }
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        Some(Self { size_bytes: metadata.len(), modified: metadata.modified().ok() })
    }
}

fn names(path: &Path) -> Vec<PathBuf> {
    let in_real_folder = || {
        let absolute = std::path::absolute(path).ok()?;
        Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?))
    };
    in_real_folder().into_iter().chain(path.canonicalize()).collect()
}

#[cfg(test)]
mod tests {
    use crossbeam_channel::Receiver;
    use tempfile::TempDir;

    use super::*;

    fn watching(path: &Path) -> (Watcher, Receiver<Event>) {
        let (sender, events) = crossbeam_channel::unbounded();
        let mut watcher = Watcher::new(sender);
        watcher.watch([path.to_owned()], None);
        (watcher, events)
    }

    #[test]
    fn only_new_contents_count() {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("k.s");
        let (mut watcher, _events) = watching(&path);
        assert!(watcher.changed().is_empty());
        for (contents, changes) in [("a", 1), ("a", 0), ("bc", 1)] {
            fs::write(&path, contents).unwrap();
            assert_eq!(watcher.changed().len(), changes, "{contents}");
        }
        fs::remove_file(&path).unwrap();
        assert_eq!(watcher.changed(), [path]);
    }

    #[test]
    #[cfg(unix)]
    fn a_rename_over_the_target_of_a_link_raises_an_event() {
        let (folder, elsewhere) = (TempDir::new().unwrap(), TempDir::new().unwrap());
        let (link, target) = (folder.path().join("k.s"), elsewhere.path().join("real.s"));
        fs::write(&target, "a").unwrap();
        std::os::unix::fs::symlink(&target, &link).unwrap();
        let (mut watcher, events) = watching(&link);
        fs::write(elsewhere.path().join("new"), "b").unwrap();
        fs::rename(elsewhere.path().join("new"), &target).unwrap();
        while !watcher.files[&link].touched {
            watcher.notice(&events.recv_timeout(Duration::from_secs(30)).unwrap());
        }
        assert_eq!(watcher.changed(), [link]);
    }

    #[test]
    fn a_file_saved_while_it_was_being_read_counts_as_changed() {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("macros.inc");
        let (mut watcher, _events) = watching(&folder.path().join("k.s"));
        let read_at = SystemTime::now();
        fs::write(&path, "a").unwrap();
        watcher.watch([path.clone()], Some(read_at));
        assert_eq!(watcher.changed(), [path]);
    }
}
