//! Copies of unsaved edits, kept so that a crash or a lost terminal costs nothing.
//!
//! Each process has its own copy of a document, and holds a lock on it while it lives. A copy that
//! nobody holds is offered when the file next opens, and stays until the user has answered.

use std::collections::HashMap;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};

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
    writers: Vec<(PathBuf, JoinHandle<io::Result<File>>)>,
}

/// Edits that an earlier process left unsaved.
pub struct Orphan {
    pub path: PathBuf,
    pub text: String,
}

impl Recovery {
    /// Keeps copies in `folder`, which is made when first needed.
    pub fn new(folder: PathBuf) -> Self {
        let owner = RandomState::new().hash_one(std::process::id());
        Self { folder, owner, written: HashMap::new(), writers: Vec::new() }
    }

    /// The newest edits to a document that an earlier process left, if they differ from the file.
    pub fn find(&self, document: &Document) -> Option<Orphan> {
        let prefix = prefix_of(&document.path);
        let entries = fs::read_dir(&self.folder).ok()?.flatten();
        let copies = entries.filter(|it| it.file_name().to_string_lossy().starts_with(&prefix));
        let orphans = copies.filter_map(|copy| {
            let file = File::open(copy.path()).ok()?;
            let is_held = matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock));
            let text = io::read_to_string(&file).ok().filter(|_| !is_held)?;
            let date = file.metadata().and_then(|it| it.modified()).ok();
            (*document.buffer.rope() != text).then(|| (date, Orphan { path: copy.path(), text }))
        });
        orphans.max_by_key(|it| it.0).map(|it| it.1)
    }

    /// Starts to bring a document's copy up to date, or removes it if all is saved.
    /// Call [`Recovery::wait`] between two updates of one document.
    pub fn update(&mut self, document: &Document) {
        let name: String = document.name().chars().take(40).collect();
        let copy =
            self.folder.join(format!("{}{:016x}-{name}", prefix_of(&document.path), self.owner));
        let rope = document.buffer.rope();
        if !document.is_modified() {
            if self.written.contains_key(&copy) {
                fs::remove_file(&copy).ok();
                self.written.remove(&copy);
            }
        } else if self.written.get(&copy).is_none_or(|(written, _)| written != rope) {
            self.written.entry(copy.clone()).or_default().0 = rope.clone();
            let (folder, path, rope) = (self.folder.clone(), copy.clone(), rope.clone());
            let write = move || {
                fs::create_dir_all(&folder)?;
                let mut file = NamedTempFile::new_in(&folder)?;
                // Where files take no locks, a copy is still better than none.
                file.as_file().try_lock().ok();
                file.write_all(rope.to_string().as_bytes())?;
                Ok(file.persist(path)?)
            };
            self.writers.push((copy, thread::spawn(write)));
        }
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
            match writer.join() {
                Ok(Ok(file)) => *lock = Some(file),
                Ok(Err(error)) => (*text, result) = (Rope::new(), Err(error)),
                Err(_) => {}
            }
        }
        result
    }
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
        let (copies, path) = (folder.path().join("copies"), folder.path().join("k.s"));
        let typing = |letter| {
            let (mut recovery, mut document) =
                (Recovery::new(copies.clone()), Document::open(&path));
            document.edit(|buffer| buffer.type_char(letter));
            recovery.update(&document);
            recovery.wait().unwrap();
            recovery
        };
        let offered = || Recovery::new(copies.clone()).find(&Document::open(&path));
        let (first, _second) = (typing('a'), typing('b'));
        assert!(offered().is_none());
        // Closing would not do: a child that another test has just forked may share the file.
        first.written.values().for_each(|(_, file)| file.as_ref().unwrap().unlock().unwrap());
        assert_eq!(offered().unwrap().text, "a");
    }
}
