//! Copies of unsaved edits, kept so that a crash or a lost terminal costs nothing.
//!
//! A copy exists only while its document has unsaved edits. It is offered when the file next opens.

use std::collections::HashMap;
use std::fs;
use std::hash::BuildHasher;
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
    /// What this process has put in each copy. It removes no others, which may be another's.
    written: HashMap<PathBuf, Rope>,
    /// The copies still being written. A large one would hold up a keystroke.
    writers: Vec<(PathBuf, JoinHandle<io::Result<()>>)>,
}

impl Recovery {
    /// Keeps copies in `folder`, which is made when first needed.
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, written: HashMap::new(), writers: Vec::new() }
    }

    /// The edits that an earlier process left unsaved, if they differ from the file.
    pub fn find(&self, document: &Document) -> Option<String> {
        let text = fs::read_to_string(self.copy_of(&document.path)).ok()?;
        (*document.buffer.rope() != text).then_some(text)
    }

    /// Starts to bring a document's copy up to date, or removes it if all is saved.
    /// Call [`Recovery::wait`] between two updates of one document.
    pub fn update(&mut self, document: &Document) {
        let (copy, rope) = (self.copy_of(&document.path), document.buffer.rope());
        if !document.is_modified() {
            if self.written.contains_key(&copy) {
                self.discard(&document.path);
            }
        } else if self.written.get(&copy) != Some(rope) {
            self.written.insert(copy.clone(), rope.clone());
            let (folder, path, rope) = (self.folder.clone(), copy.clone(), rope.clone());
            let write = move || {
                fs::create_dir_all(&folder)?;
                let mut file = NamedTempFile::new_in(&folder)?;
                file.write_all(rope.to_string().as_bytes())?;
                file.persist(path)?;
                Ok(())
            };
            self.writers.push((copy, thread::spawn(write)));
        }
    }

    /// Waits for the copies under way, and says why one failed. The next update tries it again.
    pub fn wait(&mut self) -> io::Result<()> {
        let mut result = Ok(());
        for (copy, writer) in self.writers.drain(..) {
            if let Ok(Err(error)) = writer.join() {
                self.written.insert(copy, Rope::new());
                result = Err(error);
            }
        }
        result
    }

    /// Removes a file's copy, if it has one.
    pub fn discard(&mut self, path: &Path) {
        let copy = self.copy_of(path);
        fs::remove_file(&copy).ok();
        self.written.remove(&copy);
    }

    fn copy_of(&self, path: &Path) -> PathBuf {
        let path =
            fs::canonicalize(path).or_else(|_| std::path::absolute(path)).unwrap_or_default();
        let name: String = super::file_name(&path).chars().take(40).collect();
        self.folder.join(format!("{:016x}-{name}", FxBuildHasher.hash_one(&path)))
    }
}
