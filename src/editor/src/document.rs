//! A [`Buffer`] tied to a file.

use std::hash::{DefaultHasher, Hasher};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ropey::Rope;
use tracing::debug;

use super::bytes::Encoding;
use super::{Buffer, disk};
use diagnostic::Span;

/// Names a document for as long as it is open, however its path is spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DocumentId(u64);

/// An open file.
pub struct Document {
    /// The path as reports spell it.
    pub path: Arc<Path>,
    pub buffer: Buffer,
    /// Why the file's own bytes are not shown, if they are not.
    pub unreadable: Option<String>,
    /// Whether the file has changed outside while there were unsaved edits.
    pub conflicts: bool,
    id: DocumentId,
    /// The first line changed since [`Document::take_first_changed`].
    first_changed: Option<usize>,
    /// The text as last read or written.
    saved: Rope,
    saved_fingerprint: u64,
    /// The fingerprint of the text that the edits began from, if that is known. Only edits that have
    /// been restored can have begun from another text than `saved`.
    pub(crate) base: Option<u64>,
    encoding: Encoding,
    modified: bool,
}

/// What a file holds.
struct Contents {
    text: String,
    encoding: Encoding,
}

impl Document {
    /// Opens a file. One that does not exist is empty until it is saved.
    pub fn open(path: &Path) -> Self {
        static OPENED: AtomicU64 = AtomicU64::new(0);
        let buffer = Buffer::new("");
        let mut document = Self {
            path: path.into(),
            saved: buffer.rope().clone(),
            saved_fingerprint: fingerprint(buffer.rope()),
            base: Some(fingerprint(buffer.rope())),
            buffer,
            unreadable: None,
            conflicts: false,
            id: DocumentId(OPENED.fetch_add(1, Ordering::Relaxed)),
            first_changed: None,
            encoding: Encoding::default(),
            modified: false,
        };
        match Contents::read(path) {
            Ok(contents) => {
                document.buffer = Buffer::new(&contents.text);
                document.encoding = contents.encoding;
                document.mark_saved();
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => document.unreadable = Some(error.to_string()),
        }
        document
    }

    /// What tells it from every other document.
    pub fn id(&self) -> DocumentId {
        self.id
    }

    /// The first line that has changed since the last call.
    pub fn take_first_changed(&mut self) -> Option<usize> {
        self.first_changed.take()
    }

    /// Notes that spans now name the lines of the file as last saved.
    pub fn mark_built(&mut self) {
        self.buffer.shifts.built();
    }

    /// The file's name without its folder.
    pub fn name(&self) -> String {
        file_name(&self.path)
    }

    /// Whether there are unsaved edits.
    pub fn is_modified(&self) -> bool {
        self.modified
    }

    /// Changes the text. An unreadable file takes no edits.
    pub fn edit<T>(&mut self, change: impl FnOnce(&mut Buffer) -> T) -> Option<T> {
        let result = self.unreadable.is_none().then(|| change(&mut self.buffer))?;
        if let Some(line) = self.buffer.take_first_changed() {
            self.first_changed = Some(self.first_changed.map_or(line, |first| first.min(line)));
            self.modified = *self.buffer.rope() != self.saved;
            if !self.modified {
                self.buffer.shifts.matches_disk();
            }
        }
        Some(result)
    }

    /// Takes in a change made outside, unless there are unsaved edits: that sets `conflicts`.
    pub fn refresh(&mut self) {
        let contents = match Contents::read(&self.path) {
            Ok(contents) => contents,
            // A file that has gone is most likely being replaced, and the text here is all that is left.
            Err(error) if error.kind() == ErrorKind::NotFound => return,
            // It has become something else, such as a binary, which a save would destroy.
            Err(_) => {
                self.conflicts = self.unreadable.is_none();
                return;
            }
        };
        if self.saved == contents.text && self.unreadable.is_none() {
            self.encoding = contents.encoding;
            self.conflicts = self.is_edit_of_other_text();
        } else if self.modified && *self.buffer.rope() != contents.text {
            debug!(path = %self.path.display(), "changed on disk, under unsaved edits");
            self.conflicts = true;
        } else {
            debug!(path = %self.path.display(), "took in a change on disk");
            self.load(&contents);
        }
    }

    /// Takes up edits that began from the text with the fingerprint `base`, and says whether it could.
    pub(crate) fn restore(&mut self, text: &str, base: Option<u64>) -> bool {
        let is_restored = self.edit(|buffer| buffer.set_text(text)).is_some();
        if is_restored {
            self.base = base;
            self.conflicts |= self.is_edit_of_other_text();
        }
        is_restored
    }

    /// Whether it is known what the file held when the edits began.
    pub fn knows_its_base(&self) -> bool {
        self.base.is_some()
    }

    fn is_edit_of_other_text(&self) -> bool {
        self.modified && self.base != Some(self.saved_fingerprint)
    }

    /// Replaces the text with the file's. Undo brings the edits back.
    pub fn reload(&mut self) -> io::Result<()> {
        Contents::read(&self.path).map(|contents| self.load(&contents))
    }

    /// Shows text that stands for a file that is none, such as a binary's listing. It takes no edits.
    pub fn show(&mut self, text: &str) {
        if self.unreadable.is_some() && self.saved != text {
            let line = self.buffer.cursor_line();
            self.buffer = Buffer::new(text);
            self.first_changed = Some(0);
            self.buffer.go_to(line, None);
            self.mark_saved();
        }
    }

    /// Goes back to the text as last read or written.
    pub fn abandon_edits(&mut self) {
        let saved = self.saved.to_string();
        self.edit(|buffer| buffer.set_text(&saved));
    }

    /// Writes the text, whatever the file now holds.
    pub fn save(&mut self) -> io::Result<()> {
        if let Some(reason) = &self.unreadable {
            return Err(io::Error::other(reason.clone()));
        }
        disk::write(&self.path, &self.encoding.write(self.buffer.rope().chunks()))?;
        debug!(path = %self.path.display(), bytes = self.buffer.rope().len_bytes(), "saved");
        self.mark_saved();
        Ok(())
    }

    /// What the last report calls a line of the buffer, unless the line is newer than the report.
    pub fn span_of(&self, line: usize) -> Option<Span> {
        let line = u32::try_from(self.buffer.shifts.back(line)? + 1).ok()?;
        Some(Span::line(self.path.clone(), line))
    }

    /// The line of the buffer that a report's span names, unless it has been deleted since.
    pub fn line_of(&self, span: &Span) -> Option<usize> {
        self.buffer.shifts.forward((span.line as usize).saturating_sub(1))
    }

    fn load(&mut self, contents: &Contents) {
        self.unreadable = None;
        self.encoding = contents.encoding;
        self.edit(|buffer| buffer.set_text(&contents.text));
        self.mark_saved();
    }

    fn mark_saved(&mut self) {
        self.saved = self.buffer.rope().clone();
        self.saved_fingerprint = fingerprint(&self.saved);
        self.base = Some(self.saved_fingerprint);
        self.buffer.shifts.saved();
        self.buffer.close_step();
        self.modified = false;
        self.conflicts = false;
    }
}

impl Contents {
    fn read(path: &Path) -> io::Result<Self> {
        let text = Encoding::read(&disk::read(path)?);
        let (encoding, text) = text.ok_or_else(|| io::Error::other("it is not text"))?;
        Ok(Self { text, encoding })
    }
}

/// Should another build hash differently, the cost is one needless question.
fn fingerprint(text: &Rope) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.chunks().for_each(|chunk| hasher.write(chunk.as_bytes()));
    hasher.finish()
}

/// The text that a document would hold if the file were opened now.
pub fn read_text(path: &Path) -> io::Result<String> {
    Contents::read(path).map(|contents| contents.text)
}

/// A path's last part, for titles and messages.
pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::NamedTempFile;

    use super::*;

    fn open(bytes: &[u8]) -> (NamedTempFile, Document) {
        let file = NamedTempFile::new().unwrap();
        fs::write(&file, bytes).unwrap();
        let document = Document::open(file.path());
        (file, document)
    }

    #[test]
    fn a_save_changes_only_what_was_typed() {
        let (file, mut document) = open(b"\xef\xbb\xbfa ; caf\xe9\r\n\tb\rc\nno end");
        document.edit(|buffer| buffer.type_char('x'));
        document.save().unwrap();
        assert_eq!(fs::read(&file).unwrap(), b"\xef\xbb\xbfxa ; caf\xe9\r\n\tb\rc\nno end");
    }

    #[test]
    fn outside_changes_load_unless_there_are_edits() {
        let (file, mut document) = open(b"one");
        fs::write(&file, "two").unwrap();
        document.refresh();
        assert_eq!((document.buffer.line(0), document.is_modified()), ("two".into(), false));

        document.edit(|buffer| buffer.type_char('x'));
        fs::write(&file, "three").unwrap();
        document.refresh();
        assert_eq!((document.buffer.line(0), document.conflicts), ("xtwo".into(), true));

        document.reload().unwrap();
        assert_eq!((document.buffer.line(0), document.conflicts), ("three".into(), false));
        document.edit(Buffer::undo);
        assert_eq!((document.buffer.line(0), document.is_modified()), ("xtwo".into(), true));
    }

    #[test]
    fn a_file_that_has_become_a_binary_is_a_conflict() {
        let (file, mut document) = open(b"one");
        fs::write(&file, b"\x7fELF\0").unwrap();
        document.refresh();
        assert!(document.conflicts);
    }

    #[test]
    fn a_binary_is_never_written_over() {
        let (file, mut document) = open(b"\x7fELF\x02\x01\x01\0");
        assert_eq!(document.edit(|buffer| buffer.type_char('x')), None);
        assert!(document.save().is_err());
        assert_eq!(fs::read(&file).unwrap().len(), 8);
    }
}
