//! The way back from a code object to the text that it was built from.
//!
//! Every answer is optional: only assembly has an outline, and a name that a macro pieces together
//! may not be found.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use diagnostic::Span;

use super::Outline;

/// Where each instruction, descriptor directive, metadata key and label was written.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    /// The main file first.
    pub files: Vec<Arc<SourceFile>>,
    /// Sorted by address, and never overlapping.
    pub stretches: Vec<Stretch>,
    pub outline: Outline,
    /// Whether the one file is a binary's listing, which stands in for the source that it lacks.
    pub is_listing: bool,
}

/// The text of one file as it was when built.
#[derive(Debug)]
pub struct SourceFile {
    pub path: Arc<Path>,
    text: String,
    lines: Vec<Range<usize>>,
}

/// The bytes that one statement produced, once.
#[derive(Clone, Debug)]
pub struct Stretch {
    pub addresses: Range<u64>,
    pub span: Span,
    /// The innermost macro call that led here.
    pub call: Option<Arc<MacroCall>>,
    /// The line that the source's own `.loc` names, as in a compiler's dump.
    pub origin: Option<Span>,
}

/// One expansion of a macro.
#[derive(Debug)]
pub struct MacroCall {
    pub span: Span,
    pub caller: Option<Arc<MacroCall>>,
}

impl SourceMap {
    /// The line that holds the text of the instruction at `address`.
    pub fn span(&self, address: u64) -> Option<Span> {
        self.stretch(address).map(|stretch| stretch.span.clone())
    }

    /// The macro calls that led to the instruction at `address`, innermost first.
    pub fn macro_calls(&self, address: u64) -> Vec<Span> {
        self.stretch(address).into_iter().flat_map(Stretch::calls).cloned().collect()
    }

    /// The statement that produced the byte at `address`.
    pub fn stretch(&self, address: u64) -> Option<&Stretch> {
        let index = self.stretches.partition_point(|stretch| stretch.addresses.end <= address);
        self.stretches.get(index).filter(|stretch| stretch.addresses.contains(&address))
    }

    /// Where each statement that comes from a line starts, in order. A line in a macro has one
    /// address for each expansion, and a line that calls a macro has those of all that it expands to.
    pub fn addresses(&self, file: &Path, line: u32) -> Vec<u64> {
        let stretches = self.stretches.iter().filter(|stretch| stretch.comes_from(file, line));
        stretches.map(|stretch| stretch.addresses.start).collect()
    }

    /// The text of a line, without its line end.
    pub fn text(&self, span: &Span) -> Option<&str> {
        self.file(&span.file)?.line(span.line)
    }

    /// A file that took part in the build.
    pub fn file(&self, path: &Path) -> Option<&Arc<SourceFile>> {
        self.files.iter().find(|file| *file.path == *path)
    }

    /// The `.amdhsa_kernel` line of a kernel.
    pub fn descriptor(&self, kernel: &str) -> Option<Span> {
        Some(self.outline.descriptor(kernel)?.span.clone())
    }

    /// A descriptor directive, such as `.amdhsa_next_free_vgpr`, if it is written out.
    pub fn directive(&self, kernel: &str, name: &str) -> Option<Span> {
        Some(self.outline.descriptor(kernel)?.directive(name)?.span.clone())
    }

    /// The start of a kernel's entry in the metadata.
    pub fn metadata(&self, kernel: &str) -> Option<Span> {
        Some(self.outline.kernel_metadata(kernel)?.span.clone())
    }

    /// A key of a kernel's metadata, such as `.vgpr_count`.
    pub fn metadata_key(&self, kernel: &str, key: &str) -> Option<Span> {
        self.outline.kernel_metadata(kernel)?.pair(key).map(|[key, _]| key.span.clone())
    }

    /// The start of an entry of a kernel's `.args`.
    pub fn argument(&self, kernel: &str, index: usize) -> Option<Span> {
        Some(self.outline.argument(kernel, index)?.span.clone())
    }

    /// A key, such as `.offset`, of an entry of a kernel's `.args`.
    pub fn argument_key(&self, kernel: &str, index: usize, key: &str) -> Option<Span> {
        self.outline.argument(kernel, index)?.pair(key).map(|[key, _]| key.span.clone())
    }

    /// Where a label is defined.
    pub fn label(&self, name: &str) -> Option<Span> {
        self.outline.labels.get(name).cloned()
    }
}

impl SourceFile {
    /// Reads UTF-8 with any kind of line end. Other bytes become U+FFFD.
    pub fn new(path: impl Into<Arc<Path>>, bytes: &[u8]) -> Self {
        let text = encoding_rs::UTF_8.decode(bytes).0.into_owned();
        let mut lines = Vec::new();
        let mut start = 0;
        for piece in text.split_inclusive('\n') {
            let content = piece.strip_suffix('\n').unwrap_or(piece);
            let mut from = start;
            for line in content.strip_suffix('\r').unwrap_or(content).split('\r') {
                lines.push(from..from + line.len());
                from += line.len() + 1;
            }
            start += piece.len();
        }
        Self { path: path.into(), text, lines }
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// A line, counted from 1, without its line end.
    pub fn line(&self, number: u32) -> Option<&str> {
        let range = self.lines.get(number.checked_sub(1)? as usize)?;
        self.text.get(range.clone())
    }

    /// Every line, without its line end.
    pub fn lines(&self) -> impl ExactSizeIterator<Item = &str> {
        self.lines.iter().map(|range| &self.text[range.clone()])
    }
}

impl Stretch {
    /// The macro calls that led here, innermost first.
    pub fn calls(&self) -> impl Iterator<Item = &Span> {
        std::iter::successors(self.call.as_deref(), |call| call.caller.as_deref())
            .map(|call| &call.span)
    }

    /// Whether the line holds this statement or one of the calls that led to it.
    #[inline]
    pub fn comes_from(&self, file: &Path, line: u32) -> bool {
        let is_it = |span: &Span| span.line == line && *span.file == *file;
        is_it(&self.span) || self.call.is_some() && self.calls().any(is_it)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_line_end_counts_once() {
        let file = SourceFile::new(Path::new("k.s"), b"\xef\xbb\xbfa\r\nb\rc ; \xe9\n\nd");
        assert_eq!(file.lines().collect::<Vec<_>>(), ["a", "b", "c ; \u{fffd}", "", "d"]);
        assert_eq!([file.line(0), file.line(2), file.line(6)], [None, Some("b"), None]);
    }
}
