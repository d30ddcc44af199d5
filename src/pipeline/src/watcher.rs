//! Tells when files have been saved with new contents.
//!
//! It watches folders, because editors save by renaming. Events only say when to look: what counts
//! is whether the contents differ, so our own reads and a `touch` change nothing. A slow poll covers
//! network mounts and containers, where no events arrive.
//!
//! Equal contents do not prove that a reader saw them: the file may have been saved twice meanwhile.
//! So a file that was written at all while it was being read counts as outdated.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use crossbeam_channel::Sender;
use notify::event::{AccessKind, AccessMode, ModifyKind, RenameMode};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};
use tracing::debug;

use base::files::read_file;

/// The wait after an event that ends a save, for the others of its burst.
const SETTLE_FINISHED: Duration = Duration::from_millis(1);
/// The wait after an event from the middle of a save, whose end some systems never report.
const SETTLE_UNFINISHED: Duration = Duration::from_millis(60);
const POLL: Duration = Duration::from_secs(1);
/// File times come from a clock that lags by up to a scheduler tick.
pub const FILE_CLOCK_LAG: Duration = Duration::from_millis(10);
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

/// What a look at the files found.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct News {
    /// The files with new contents, or gone.
    pub changed: Vec<PathBuf>,
    /// Those, and the files that may have held something else when they were read.
    pub outdated: Vec<PathBuf>,
}

struct Watched {
    /// The absolute paths that events name: the file itself, and its target if it is a link.
    names: Vec<PathBuf>,
    stamp: Option<Stamp>,
    contents: Option<u64>,
    /// An event named it since the last look.
    touched: bool,
    /// The saves that events have told of since then. Two within one tick of the file clock can
    /// have equal stamps. It starts at -1 if the look came before the event of the save that it saw.
    saves: i32,
    /// It may have been written since it was read, whatever the next look finds.
    is_suspect: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Stamp {
    size_bytes: u64,
    inode: u64,
    modified: Option<SystemTime>,
    /// The inode's own time, which no program can set back.
    written: SystemTime,
}

impl Watcher {
    /// A watcher of nothing. Give what arrives on `events` to [`Self::notice`].
    pub fn new(events: Sender<Event>) -> Self {
        let forward = move |event: notify::Result<Event>| {
            if let Some(event) = event.ok().filter(|event| settling_time(event.kind).is_some()) {
                let _ = events.send(event);
            }
        };
        let backend = notify::recommended_watcher(forward).inspect_err(
            |error| debug!(%error, "there are no file events, so saves are polled for"),
        );
        Self {
            backend: backend.ok(),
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
            // A file that is gone has left its mark on its folder.
            let stamp = Stamp::of(path).or_else(|| Stamp::of(&path.parent()?.join(".")));
            file.refresh(path);
            file.saves = 0;
            file.is_suspect = stamp.zip(read_at).is_some_and(|(stamp, at)| stamp.is_after(at));
            if file.is_suspect {
                self.next_look = Instant::now();
            }
        }
    }

    /// Takes in one event, which may bring [`Self::next_look`] nearer or put it off.
    pub fn notice(&mut self, event: &Event) {
        for file in self.files.values_mut() {
            if event.paths.iter().any(|path| file.names.contains(path)) {
                let wait = settling_time(event.kind).unwrap_or(POLL);
                file.touched = true;
                file.saves += i32::from(wait == SETTLE_FINISHED);
                self.next_look = Instant::now() + wait;
            }
        }
    }

    /// When to call [`Self::look`].
    pub fn next_look(&self) -> Instant {
        self.next_look
    }

    /// Whether any of these files has been written since the last look. If so, a look is due soon.
    pub fn is_any_written(&mut self, paths: &[PathBuf]) -> bool {
        let mut is_written = false;
        for path in paths {
            let Some(file) = self.files.get_mut(path) else { continue };
            file.is_suspect = file.is_written(Stamp::of(path));
            is_written |= file.is_suspect;
        }
        if is_written {
            self.next_look = self.next_look.min(Instant::now() + SETTLE_UNFINISHED);
        }
        is_written
    }

    /// Looks at every file. `read_until` is when their reader ended, if it has.
    pub fn look(&mut self, read_until: Option<SystemTime>) -> News {
        self.next_look = Instant::now() + POLL;
        let mut news = News::default();
        for (path, file) in &mut self.files {
            let stamp = Stamp::of(path);
            let is_later = |until| stamp.is_some_and(|it| it.written > until);
            let raced = file.is_written(stamp) && !read_until.is_some_and(is_later);
            let is_changed = file.refresh(path);
            if is_changed {
                news.changed.push(path.clone());
            }
            if is_changed || raced {
                news.outdated.push(path.clone());
            }
        }
        if !news.outdated.is_empty() {
            self.watch_folders();
        }
        news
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
        let names = names(path);
        Self { names, stamp: None, contents: None, touched: true, saves: 0, is_suspect: false }
    }

    /// Whether it has been written since the last look, even with the same contents.
    fn is_written(&self, stamp: Option<Stamp>) -> bool {
        self.is_suspect || self.saves > 0 || stamp != self.stamp
    }

    /// Looks at the file again, and says whether its contents have changed.
    fn refresh(&mut self, path: &Path) -> bool {
        let stamp = Stamp::of(path);
        let was_touched = std::mem::take(&mut self.touched);
        self.is_suspect = false;
        if !was_touched && stamp == self.stamp {
            return false;
        }
        self.saves = if was_touched { 0 } else { -1 };
        let contents = stamp.map(|stamp| {
            let mut hasher = DefaultHasher::new();
            match stamp.size_bytes {
                1..=HASH_LIMIT_BYTES => read_file(path, HASH_LIMIT_BYTES).ok().hash(&mut hasher),
                0 => {}
                _ => stamp.hash(&mut hasher),
            }
            hasher.finish()
        });
        self.stamp = stamp;
        self.names = names(path);
        std::mem::replace(&mut self.contents, contents) != contents
    }
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        let age = Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
        Some(Self {
            size_bytes: metadata.len(),
            inode: metadata.ino(),
            modified: metadata.modified().ok(),
            written: SystemTime::UNIX_EPOCH.checked_add(age)?,
        })
    }

    /// Whether the file may have been written after `moment`.
    fn is_after(self, moment: SystemTime) -> bool {
        self.written > moment - FILE_CLOCK_LAG
    }
}

/// Whether two paths lead to one file that exists.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let identity = |path| fs::metadata(path).ok().map(|about| (about.dev(), about.ino()));
    identity(a).is_some_and(|a| Some(a) == identity(b))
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
        assert!(watcher.look(None).changed.is_empty());
        for (contents, changes) in [("a", 1), ("a", 0), ("bc", 1)] {
            fs::write(&path, contents).unwrap();
            assert_eq!(watcher.look(None).changed.len(), changes, "{contents}");
        }
        fs::remove_file(&path).unwrap();
        assert_eq!(watcher.look(None).changed, [path]);
    }

    #[test]
    #[cfg(unix)]
    fn a_rename_over_the_target_of_a_link_raises_an_event() {
        let folder = TempDir::new().unwrap();
        let elsewhere = TempDir::new().unwrap();
        let link = folder.path().join("k.s");
        let target = elsewhere.path().join("real.s");
        fs::write(&target, "a").unwrap();
        std::os::unix::fs::symlink(&target, &link).unwrap();
        let (mut watcher, events) = watching(&link);
        fs::write(elsewhere.path().join("new"), "b").unwrap();
        fs::rename(elsewhere.path().join("new"), &target).unwrap();
        while !watcher.files[&link].touched {
            watcher.notice(&events.recv_timeout(Duration::from_secs(30)).unwrap());
        }
        assert_eq!(watcher.look(None).changed, [link]);
    }

    #[test]
    fn a_file_saved_while_it_was_being_read_counts_as_outdated() {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("macros.inc");
        let (mut watcher, _events) = watching(&folder.path().join("k.s"));
        let read_at = SystemTime::now();
        fs::write(&path, "a").unwrap();
        watcher.watch([path.clone()], Some(read_at));
        assert_eq!(watcher.look(None).outdated, [path]);
    }

    #[test]
    fn a_file_that_changes_and_changes_back_outdates_only_a_reader_that_was_at_work() {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("k.s");
        fs::write(&path, "a").unwrap();
        let (mut watcher, events) = watching(&path);
        for (read_until, outdated) in [(None, 1), (Some(SystemTime::UNIX_EPOCH), 0)] {
            fs::write(&path, "b").unwrap();
            fs::write(&path, "a").unwrap();
            while watcher.files[&path].saves < 2 {
                watcher.notice(&events.recv_timeout(Duration::from_secs(30)).unwrap());
            }
            let news = watcher.look(read_until);
            assert_eq!((news.changed.len(), news.outdated.len()), (0, outdated));
        }
    }
}
