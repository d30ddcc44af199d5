//! The files that are open in the editor, and the kernels that they are part of.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lsp_types::{Location, TextDocumentPositionParams, Uri};

use super::kernel::{Deliver, Kernel};
use super::text::{Encoding, path_of, uri_of};
use base::Cancel;
use base::files::{Snapshot, read_file, real_path};
use code_object::SourceFile;
use diagnostic::Span;
use pipeline::neighbours::source_for;

const MOST_TEXT_BYTES: u64 = 64 << 20;

/// A file as the editor has it.
pub struct Document {
    pub uri: Uri,
    pub version: i32,
    pub text: String,
}

pub struct Workspace {
    pub encoding: Encoding,
    /// Both by real path.
    pub documents: BTreeMap<PathBuf, Document>,
    pub kernels: BTreeMap<PathBuf, Kernel>,
    /// Set once the editor has gone.
    pub cancel: Cancel,
    deliver: Deliver,
}

/// The cursor, in a kernel.
pub struct Cursor<'a> {
    pub kernel: &'a Kernel,
    /// Its file as the editor has it, under the name that the kernel's reports give it.
    pub file: Arc<SourceFile>,
    pub line: Span,
    /// In that line.
    pub byte: usize,
}

/// Reads each file once, to turn any number of spans into places.
pub struct Places<'a> {
    workspace: &'a Workspace,
    files: BTreeMap<Arc<Path>, Option<(Uri, Arc<SourceFile>)>>,
}

impl Workspace {
    pub fn new(deliver: Deliver, cancel: Cancel) -> Self {
        Self {
            encoding: Encoding::default(),
            documents: BTreeMap::new(),
            kernels: BTreeMap::new(),
            cancel,
            deliver,
        }
    }

    /// The way to every file, with the editor's texts in place of those that are open.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot::with_unsaved(
            self.documents.iter().map(|(path, it)| (path.as_path(), it.text.as_str())),
        )
    }

    /// Notes that a file has other text, or has been opened, saved or closed.
    pub fn touch(&mut self, file: &Path, launches: bool) {
        for kernel in self.kernels.values_mut().filter(|kernel| kernel.reads(file)) {
            kernel.outdate();
            kernel.wants_launch = launches;
        }
    }

    /// Finds the kernel that a newly opened file is part of, or is.
    pub fn adopt(&mut self, file: &Path, named: &Path) {
        self.check();
        if self.kernels.values().any(|kernel| kernel.reads(file)) {
            return self.touch(file, true);
        }
        if let Some(main) = source_for(named, &self.snapshot()) {
            let new = || Kernel::new(main.clone(), self.deliver.clone());
            self.kernels.entry(real_path(&main)).or_insert_with(new);
        }
    }

    /// Drops the kernels of which no file is open.
    pub fn prune(&mut self) {
        self.kernels.retain(|_, kernel| self.documents.keys().any(|file| kernel.reads(file)));
    }

    /// Checks each kernel that has changed, and says whether any had.
    pub fn check(&mut self) -> bool {
        if !self.kernels.values().any(|kernel| kernel.is_outdated) {
            return false;
        }
        let outdated: Vec<PathBuf> =
            self.kernels.iter().filter(|it| it.1.is_outdated).map(|it| it.0.clone()).collect();
        for path in outdated {
            let texts = self.snapshot();
            self.kernels.entry(path).and_modify(|kernel| kernel.check(texts, &self.cancel));
        }
        // A file that was opened before the source that includes it is no kernel of its own.
        let is_included = |path: &PathBuf| {
            let own = self.kernels.get(path).is_some_and(|it| !it.report.kernels.is_empty());
            let includes = |(other, kernel): (&PathBuf, &Kernel)| {
                other != path && kernel.reads(path) && !self.kernels[path].reads(other)
            };
            !own && self.kernels.iter().any(includes)
        };
        for path in Vec::from_iter(self.kernels.keys().filter(|it| is_included(it)).cloned()) {
            self.kernels.remove(&path);
        }
        true
    }

    /// The kernel that a document is part of, and the document under that kernel's name for it.
    pub fn find(&self, uri: &Uri) -> Option<(&Kernel, Arc<SourceFile>)> {
        let path = real_path(&path_of(uri)?);
        let kernel =
            self.kernels.get(&path).or_else(|| self.kernels.values().find(|it| it.reads(&path)))?;
        let reports = [&kernel.report].into_iter().chain(&kernel.built);
        let name = reports.flat_map(|report| &report.files).find(|file| real_path(file) == path)?;
        let text = &self.documents.get(&path)?.text;
        Some((kernel, SourceFile::new(name.as_path(), text.as_bytes()).into()))
    }

    pub fn cursor(&self, at: &TextDocumentPositionParams) -> Option<Cursor<'_>> {
        let (kernel, file) = self.find(&at.text_document.uri)?;
        let line = Span::line(file.path.clone(), at.position.line.checked_add(1)?);
        let byte =
            self.encoding.byte_in(file.line(line.line).unwrap_or_default(), at.position.character);
        Some(Cursor { kernel, file, line, byte })
    }

    pub fn places(&self) -> Places<'_> {
        Places { workspace: self, files: BTreeMap::new() }
    }
}

impl Cursor<'_> {
    /// The text of its line.
    pub fn text(&self) -> &str {
        self.file.line(self.line.line).unwrap_or_default()
    }
}

impl Places<'_> {
    /// A file's address, and its text as the editor has it or would open it.
    pub fn file(&mut self, path: &Arc<Path>) -> Option<(Uri, Arc<SourceFile>)> {
        let read = || {
            let real = real_path(path);
            Some(match self.workspace.documents.get(&real) {
                Some(open) => {
                    (open.uri.clone(), SourceFile::new(path.clone(), open.text.as_bytes()).into())
                }
                None => (
                    uri_of(&real)?,
                    SourceFile::new(path.clone(), &read_file(path, MOST_TEXT_BYTES).ok()?).into(),
                ),
            })
        };
        self.files.entry(path.clone()).or_insert_with(read).clone()
    }

    /// What a span means of its line. One that is about a whole file is put on the first.
    pub fn of(&mut self, span: &Span) -> Option<Location> {
        self.part_of(span, |line| span.bytes_in(line))
    }

    /// Some bytes of a span's line.
    pub fn part_of(
        &mut self,
        span: &Span,
        bytes: impl Fn(&str) -> std::ops::Range<usize>,
    ) -> Option<Location> {
        let (uri, file) = self.file(&span.file)?;
        let number = span.line.max(1);
        let line = file.line(number).unwrap_or_default();
        Some(Location::new(uri, self.workspace.encoding.range(number - 1, line, bytes(line))))
    }
}
