//! The way back from a code object to the text that it was built from.
//!
//! Every answer is optional: only assembly has an outline, and a name that a macro pieces together
//! may not be found.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use diagnostic::Span;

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

/// What a source declares, found by reading it and not by assembling it.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// One node for each `.amdhsa_kernel` block: its value is the kernel's name, and its
    /// children are the directives.
    pub descriptors: Vec<Node>,
    /// The root of each `.amdgpu_metadata` block.
    pub metadata: Vec<Node>,
    pub labels: FxHashMap<String, Span>,
}

/// A directive, or a part of the metadata, as written. Items of a list have an empty key.
#[derive(Clone, Debug)]
pub struct Node {
    pub key: String,
    pub value: String,
    pub span: Span,
    pub children: Vec<Node>,
    /// Whether it is a list or a mapping, even an empty one.
    pub is_collection: bool,
    /// Whether its value has a YAML tag, such as `!str`.
    pub is_tagged: bool,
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
        self.outline.descriptor(kernel).map(Node::place)
    }

    /// A descriptor directive, such as `.amdhsa_next_free_vgpr`, if it is written out.
    pub fn directive(&self, kernel: &str, name: &str) -> Option<Span> {
        let name = name.trim_start_matches(".amdhsa_");
        let mut directives = self.outline.descriptor(kernel)?.children.iter();
        directives.find(|node| node.key.strip_prefix(".amdhsa_") == Some(name)).map(Node::place)
    }

    /// The start of a kernel's entry in the metadata.
    pub fn metadata(&self, kernel: &str) -> Option<Span> {
        self.outline.kernel_metadata(kernel).map(Node::place)
    }

    /// A key of a kernel's metadata, such as `.vgpr_count`.
    pub fn metadata_key(&self, kernel: &str, key: &str) -> Option<Span> {
        self.outline.kernel_metadata(kernel)?.child(key).map(Node::place)
    }

    /// The start of an entry of a kernel's `.args`.
    pub fn argument(&self, kernel: &str, index: usize) -> Option<Span> {
        self.outline.argument(kernel, index).map(Node::place)
    }

    /// A key, such as `.offset`, of an entry of a kernel's `.args`.
    pub fn argument_key(&self, kernel: &str, index: usize, key: &str) -> Option<Span> {
        self.outline.argument(kernel, index)?.child(key).map(Node::place)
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
    pub fn comes_from(&self, file: &Path, line: u32) -> bool {
        let mut spans = std::iter::once(&self.span).chain(self.calls());
        spans.any(|span| span.line == line && *span.file == *file)
    }
}

impl Outline {
    /// The entries of `amdhsa.kernels`, in every metadata block.
    pub fn metadata_kernels(&self) -> impl Iterator<Item = &Node> + Clone {
        let lists = self.metadata.iter().filter_map(|root| root.child("amdhsa.kernels"));
        lists.flat_map(|list| &list.children)
    }

    fn descriptor(&self, kernel: &str) -> Option<&Node> {
        named(self.descriptors.iter(), kernel, |node| &node.value)
    }

    fn kernel_metadata(&self, kernel: &str) -> Option<&Node> {
        let kernels = self.metadata_kernels();
        named(kernels.clone(), kernel, |node| node.value_of(".name"))
            .or_else(|| named(kernels, &format!("{kernel}.kd"), |node| node.value_of(".symbol")))
    }

    fn argument(&self, kernel: &str, index: usize) -> Option<&Node> {
        self.kernel_metadata(kernel)?.child(".args")?.children.get(index)
    }
}

impl Node {
    /// A node with no key, value or children.
    pub fn at(span: Span) -> Self {
        let (key, value, children) = Default::default();
        Self { key, value, span, children, is_collection: false, is_tagged: false }
    }

    /// The first child with this key.
    pub fn child(&self, key: &str) -> Option<&Node> {
        self.children.iter().find(|child| child.key == key)
    }

    /// The value of a child, or nothing.
    pub fn value_of(&self, key: &str) -> &str {
        self.child(key).map_or("", |child| &child.value)
    }

    fn place(&self) -> Span {
        self.span.clone()
    }
}

/// The node called `name`, or else the first whose name a macro could expand to it.
fn named<'a>(
    mut nodes: impl Iterator<Item = &'a Node> + Clone,
    name: &str,
    name_of: fn(&Node) -> &str,
) -> Option<&'a Node> {
    let could_expand = |node: &&Node| {
        name_of(node).split_once('\\').is_some_and(|(prefix, _)| name.starts_with(prefix))
    };
    nodes.clone().find(|node| name_of(node) == name).or_else(|| nodes.find(could_expand))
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
