//! Copies of unsaved edits, kept so that a crash or a lost terminal costs nothing.
//!
//! Each process has its own copy of a document, and holds a lock on it while it lives. A copy that
//! nobody holds is offered when the file next opens, and stays until the user has answered.
//!
//! A copy is the plain text. Its name is `FILE-OWNER.BASE-NAME`, of which the first three are hashes:
//! of the file's path, of the process, and of the text that the edits began from. `.BASE` may be absent.

use std::collections::HashMap;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use ropey::Rope;
use rustc_hash::FxBuildHasher;
use tempfile::NamedTempFile;

use super::Document;

/// The folder of copies.
pub struct Recovery {
    folder: PathBuf,
    /// What sets the names of this process's copies apart.
    owner: u64,
    /// What it has put in each, and the open file that holds the lock.
    written: HashMap<PathBuf, (Rope, Option<File>)>,
    /// The copies still being written. A large one would hold up a keystroke.
    writers: Vec<(PathBuf, io::Result<JoinHandle<io::Result<File>>>)>,
    pub last_resort: Arc<LastResort>,
}

/// The edits as of the last action, for a process that is aborting to write with no memory to spare.
pub struct LastResort {
    folder: PathBuf,
    /// Where each is written before it takes the place of its copy.
    draft: PathBuf,
    copies: Mutex<Vec<(PathBuf, Rope)>>,
}

/// Edits that an earlier process left unsaved.
pub struct Orphan {
    pub path: PathBuf,
    text: String,
    /// The fingerprint of the text that they began from, if the copy's name has it.
    base: Option<u64>,
}

impl Recovery {
    /// Keeps copies in `folder`, which is made when first needed.
    pub fn new(folder: PathBuf) -> Self {
        let owner = RandomState::new().hash_one(std::process::id());
        let draft = folder.join(format!(".{owner:016x}"));
        let last_resort =
            LastResort { folder: folder.clone(), draft, copies: Mutex::default() }.into();
        Self { folder, owner, written: HashMap::new(), writers: Vec::new(), last_resort }
    }

    /// The newest edits to a document that an earlier process left, if they differ from the file.
    pub fn find(&self, document: &Document) -> Option<Orphan> {
        let prefix = prefix_of(&document.path);
        let entries = fs::read_dir(&self.folder).ok()?.flatten();
        let orphans = entries.filter_map(|copy| {
            let name = copy.file_name();
            let (hashes, _) = name.to_str()?.strip_prefix(&prefix)?.split_once('-')?;
            let base = hashes.split_once('.').and_then(|(_, it)| u64::from_str_radix(it, 16).ok());
            let file = File::open(copy.path()).ok()?;
            let is_held = matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock));
            let text = io::read_to_string(&file).ok().filter(|_| !is_held)?;
            let date = file.metadata().and_then(|it| it.modified()).ok();
            // A copy that reads as the file does holds nothing to lose.
            (*document.buffer.rope() != text)
                .then(|| (date, Orphan { path: copy.path(), text, base }))
        });
        orphans.max_by_key(|it| it.0).map(|it| it.1)
    }

    /// Tells the [`LastResort`] of the edits as they now stand. It writes nothing.
    pub fn note<'a>(&self, documents: impl Iterator<Item = &'a Document>) {
        let mut copies = self.copies_of(documents);
        let mut noted = self.last_resort.copies.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::swap(&mut *noted, &mut copies);
    }

    /// Starts to bring the copies up to date, and removes those of documents that have been saved.
    /// Call [`Recovery::wait`] between two updates.
    pub fn update<'a>(&mut self, documents: impl Iterator<Item = &'a Document>) {
        let copies = self.copies_of(documents);
        for (copy, _) in self.written.extract_if(|copy, _| copies.iter().all(|it| it.0 != *copy)) {
            fs::remove_file(copy).ok();
        }
        for (copy, rope) in copies {
            if self.written.get(&copy).is_some_and(|(written, _)| *written == rope) {
                continue;
            }
            self.written.entry(copy.clone()).or_default().0 = rope.clone();
            let folder = self.folder.clone();
            let path = copy.clone();
            let write = move || {
                fs::create_dir_all(&folder)?;
                let mut file = NamedTempFile::new_in(&folder)?;
                // Where files take no locks, a copy is still better than none.
                file.as_file().try_lock().ok();
                write_text(&rope, &mut io::BufWriter::new(&mut file))?;
                Ok(file.persist(path)?)
            };
            self.writers.push((copy, thread::Builder::new().spawn(write)));
        }
    }

    /// The path of the copy of each document that has edits, with its text.
    fn copies_of<'a>(&self, documents: impl Iterator<Item = &'a Document>) -> Vec<(PathBuf, Rope)> {
        let copy = |document: &Document| {
            let prefix = prefix_of(&document.path);
            let base = document.base.map(|base| format!(".{base:016x}")).unwrap_or_default();
            let name: String = document.name().chars().take(40).collect();
            let path = self.folder.join(format!("{prefix}{:016x}{base}-{name}", self.owner));
            (path, document.buffer.rope().clone())
        };
        documents.filter(|document| document.is_modified()).map(copy).collect()
    }

    /// Whether [`Recovery::wait`] may have something to tell.
    pub fn is_writing(&self) -> bool {
        !self.writers.is_empty()
    }

    /// Waits for the copies under way, and says why one failed. The next update tries it again.
    pub fn wait(&mut self) -> io::Result<()> {
        let mut result = Ok(());
        for (copy, writer) in self.writers.drain(..) {
            let (text, lock) = self.written.entry(copy).or_default();
            let panicked = |_| Err(io::Error::other("a bug in wavebench"));
            match writer.and_then(|writer| writer.join().unwrap_or_else(panicked)) {
                Ok(file) => *lock = Some(file),
                Err(error) => {
                    *text = Rope::new();
                    result = Err(error);
                }
            }
        }
        result
    }
}

impl Orphan {
    /// Puts the edits back in their document, and says whether it took them.
    pub fn restore_to(&self, document: &mut Document) -> bool {
        document.restore(&self.text, self.base)
    }
}

impl LastResort {
    /// Writes every copy without allocating, and says whether all the edits are now safe.
    pub fn write(&self) -> bool {
        // The lock may be held by the very thread that is aborting, so the wait has an end.
        let attempt = |_| {
            self.copies.try_lock().inspect_err(|_| thread::sleep(Duration::from_millis(10))).ok()
        };
        let Some(copies) = (0..200).find_map(attempt) else { return false };
        let write = |(copy, rope): &(PathBuf, Rope)| {
            fs::create_dir_all(&self.folder)?;
            let mut options = File::options();
            options.write(true).create(true).truncate(true).mode(0o600);
            write_text(rope, &mut options.open(&self.draft)?)?;
            fs::rename(&self.draft, copy)
        };
        copies.iter().filter(|copy| write(copy).is_err()).count() == 0
    }
}

/// Goes from chunk to chunk by offset, since a rope's iterator allocates.
fn write_text(rope: &Rope, file: &mut impl Write) -> io::Result<()> {
    let mut offset = 0;
    while offset < rope.len_bytes() {
        let (chunk, ..) = rope.chunk_at_byte(offset);
        file.write_all(chunk.as_bytes())?;
        offset += chunk.len();
    }
    file.flush()
}

/// How the name of every copy of a file starts.
fn prefix_of(path: &Path) -> String {
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).unwrap_or_default();
    format!("{:016x}-", FxBuildHasher.hash_one(&path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_process_keeps_its_own_copy_and_only_a_dead_ones_is_offered() {
        let folder = tempfile::tempdir().unwrap();
        let copies = folder.path().join("copies");
        let path = folder.path().join("k.s");
        let typing = |letter| {
            let mut recovery = Recovery::new(copies.clone());
            let mut document = Document::open(&path);
            document.edit(|buffer| buffer.type_char(letter));
            recovery.update([&document].into_iter());
            recovery.wait().unwrap();
            recovery
        };
        let offered = || Recovery::new(copies.clone()).find(&Document::open(&path));
        let first = typing('a');
        let _second = typing('b');
        assert!(offered().is_none());
        // Closing would not do: a child that another test has just forked may share the file.
        first.written.values().for_each(|(_, file)| file.as_ref().unwrap().unlock().unwrap());
        assert_eq!(offered().unwrap().text, "a");
    }
}
