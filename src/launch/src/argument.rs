//! One entry of a launch's `args`, `buffers` or `variables`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::expression::literal;
use super::formula::Formula;
use super::keys;
use super::location::path_in;
use super::types::Type;
use super::{Element, Number, Tolerance};
use base::yaml::{Fields, Node};
use diagnostic::{Diagnostic, Span};

/// The keys that describe a buffer.
const BUFFER_KEYS: [&str; 9] =
    ["count", "shape", "fill", "values", "file", "key", "pointers", "expect", "tolerance"];

#[derive(Clone, Debug)]
pub struct Argument {
    pub name: String,
    pub span: Option<Span>,
    pub element: Type,
    pub offset: Option<Formula>,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Scalar(Formula),
    Buffer(Box<BufferEntry>),
    /// The address of a buffer that another entry describes.
    Pointer(Address),
}

/// A place in a buffer.
#[derive(Clone, Debug)]
pub struct Address {
    pub buffer: String,
    /// The index of an element, if not the first.
    pub at: Option<Formula>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct BufferEntry {
    /// From `shape` or `count`. Empty when the data gives the size.
    pub shape: Vec<Formula>,
    /// A `count` that is given as well as a `shape`.
    pub count: Option<Formula>,
    pub contents: Option<Source>,
    pub expect: Option<Source>,
    pub tolerance: Tolerance,
    /// The addresses that it holds, each with the offset of its first byte.
    pub pointers: Vec<(usize, Address)>,
}

/// Where elements come from.
#[derive(Clone, Debug)]
pub enum Source {
    Formula(Formula),
    /// Written out. Nested lists give a shape.
    List {
        items: Arc<[Item]>,
        shape: Vec<usize>,
        span: Span,
    },
    File {
        path: PathBuf,
        /// Which array, in a file that holds several.
        key: Option<String>,
        span: Span,
    },
}

/// A number in a list.
#[derive(Clone, Debug)]
pub struct Item {
    pub value: Number,
    pub text: String,
    pub span: Span,
}

impl Argument {
    pub fn read(node: &Node, index: usize) -> Result<Self, Diagnostic> {
        let fields = keys::ARGUMENT.of(node)?;
        fields.exclude("value", &BUFFER_KEYS).map_err(|error| {
            error.with_help("`value` makes a scalar; a buffer takes `fill` or `values`")
        })?;
        fields.exclude("value", &["buffer"])?;
        fields.exclude("buffer", &BUFFER_KEYS).map_err(|error| {
            error.with_help("`buffer` only points at a buffer; describe it where it is declared")
        })?;
        if let Some(at) = fields.get("at").filter(|_| fields.get("buffer").is_none()) {
            let help = "declare the buffer under `buffers`, and name it here with `buffer`";
            return Err(at.error("`at` needs a `buffer` to point into").with_help(help));
        }
        let name = fields.optional("name", Node::text)?.map_or(format!("arg{index}"), Into::into);
        let element = Self::type_in(&fields)?;
        let kind = match fields.optional("value", Formula::read)? {
            Some(value) => Kind::Scalar(value),
            None if fields.get("buffer").is_some() => Kind::Pointer(Address::of(&fields)?),
            None => Kind::Buffer(BufferEntry::read(&fields)?.sized(node, &name)?.into()),
        };
        let offset = fields.optional("offset", Formula::read)?;
        Ok(Self { name, span: Some(node.span.clone()), element, offset, kind })
    }

    /// Reads `buffers` or `variables`: a list of entries, or a mapping from their names.
    pub fn read_shared(list: &Node, key: &str) -> Result<Vec<Self>, Diagnostic> {
        let is_by_name = list.is_map() && list.pair("name").is_none_or(|[_, it]| it.is_map());
        let entries = match is_by_name {
            true => list.entries(key)?.into_iter().map(|(name, it)| (Some(name), it)).collect(),
            false => Vec::from_iter(list.items().iter().map(|entry| (None, entry))),
        };
        let read = |(name, node): (Option<&Node>, &Node)| {
            let fields = keys::ARGUMENT.of(node)?;
            let name = name.map_or_else(|| fields.require("name"), Ok)?.text("name")?;
            let is_variable = key == "variables";
            let refused =
                ["offset", "buffer", "at"].into_iter().chain((!is_variable).then_some("value"));
            if let Some(refused) = refused.filter_map(|it| fields.key(it)).next() {
                let word = refused.text(key)?;
                return Err(
                    refused.error(format!("`{word}` is for an entry of `args`, not of `{key}`"))
                );
            }
            fields.exclude("value", &["fill", "values", "file"])?;
            let mut entry = BufferEntry::read(&fields)?;
            let value = fields.optional("value", Formula::read)?.map(Source::Formula);
            entry.contents = value.or(entry.contents);
            // A variable's symbol gives its size.
            let entry = if is_variable { entry } else { entry.sized(node, name)? };
            let element = Self::type_in(&fields)?;
            let kind = Kind::Buffer(entry.into());
            Ok(Self {
                name: name.into(),
                span: Some(node.span.clone()),
                element,
                offset: None,
                kind,
            })
        };
        entries.into_iter().map(read).collect()
    }

    /// Addresses need no type.
    fn type_in(fields: &Fields) -> Result<Type, Diagnostic> {
        let has_addresses = fields.get("buffer").or(fields.get("pointers")).is_some();
        match fields.get("type") {
            None if has_addresses => Ok(Element::U64.into()),
            _ => Type::read(fields.require("type")?),
        }
    }

    /// Replaces the value of a scalar.
    pub fn set_value(&mut self, text: &str) {
        if let Kind::Scalar(value) = &mut self.kind {
            *value = Formula::typed(text, &self.name);
        }
    }

    /// Whether it is a scalar whose value is made from the symbol of its own name.
    pub fn is_its_own_symbol(&self) -> bool {
        let Kind::Scalar(value) = &self.kind else { return false };
        value.expression().is_ok_and(|it| it.names().contains(&&*self.name))
    }

    pub fn buffer(&self) -> Option<&BufferEntry> {
        match &self.kind {
            Kind::Buffer(entry) => Some(entry),
            Kind::Scalar(_) | Kind::Pointer(_) => None,
        }
    }

    /// Every expression in it.
    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let (scalar, entry) = match &self.kind {
            Kind::Scalar(value) => (Some(value), None),
            Kind::Pointer(address) => (address.at.as_ref(), None),
            Kind::Buffer(entry) => (None, Some(&**entry)),
        };
        let places = entry.into_iter().flat_map(|it| &it.pointers).flat_map(|it| &it.1.at);
        let sizes = entry.into_iter().flat_map(|entry| entry.shape.iter().chain(&entry.count));
        let sources = entry.into_iter().flat_map(BufferEntry::sources);
        let elements = sources.filter_map(|source| match source {
            Source::Formula(formula) => Some(formula),
            _ => None,
        });
        self.offset.iter().chain(scalar).chain(sizes).chain(elements).chain(places)
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.buffer().into_iter().flat_map(BufferEntry::sources).filter_map(|source| match source {
            Source::File { path, .. } => Some(path.as_path()),
            _ => None,
        })
    }
}

impl Address {
    fn of(fields: &Fields) -> Result<Self, Diagnostic> {
        let name = fields.require("buffer")?;
        let at = fields.optional("at", Formula::read)?;
        Ok(Self { buffer: name.text("buffer")?.into(), at, span: name.span.clone() })
    }

    /// Reads an entry of `pointers`, unless it is null.
    fn read(node: &Node) -> Result<Option<Self>, Diagnostic> {
        if node.is_map() {
            return Self::of(&keys::POINTER.of(node)?).map(Some);
        } else if matches!(node.scalar(), Some("0" | "null" | "~")) {
            return Ok(None);
        }
        Ok(Some(Self { buffer: node.text("pointers")?.into(), at: None, span: node.span.clone() }))
    }

    /// Reads a list of addresses that lie side by side, or a mapping from their byte offsets.
    fn read_all(node: &Node, key: &str) -> Result<Vec<(usize, Self)>, Diagnostic> {
        let mut placed: Vec<(usize, &Node)> = (0..).step_by(8).zip(node.items()).collect();
        if node.is_map() {
            placed.clear();
            for (offset, entry) in node.entries("`pointers`")? {
                let Some(Number::Int(bytes @ 0..0x100_0000_0000)) = literal(offset.text(key)?)
                else {
                    let help = "write a list, as in `[a, b]`, or byte offsets, as in `{16: a}`";
                    return Err(offset.error("this is not the offset of a byte").with_help(help));
                };
                placed.push((bytes as usize, entry));
            }
        }
        let read = |(offset, entry)| Ok(Self::read(entry)?.map(|address| (offset, address)));
        placed.into_iter().map(read).filter_map(Result::transpose).collect()
    }
}

impl BufferEntry {
    fn read(fields: &Fields) -> Result<Self, Diagnostic> {
        fields.exclude("values", &["file", "fill"])?;
        fields.exclude("file", &["fill"])?;
        if let Some(key) = fields.get("key").filter(|_| fields.get("file").is_none()) {
            let help = "for an expectation, write `expect: {file: PATH, key: NAME}`";
            return Err(key.error("`key` needs a `file` to pick from").with_help(help));
        }
        let mut count = fields.optional("count", Formula::read)?;
        let shape = fields.optional("shape", Formula::read_list)?;
        let fill = fields.optional("fill", Formula::read)?.map(Source::Formula);
        let mut entry = Self {
            shape: shape.unwrap_or_else(|| count.take().into_iter().collect()),
            count,
            contents: fill
                .or(fields.optional("values", Source::list)?)
                .or(fields.optional("file", |node, _| Source::in_file(node, fields))?),
            expect: fields.optional("expect", Source::expected)?,
            tolerance: fields.optional("tolerance", Tolerance::read)?.unwrap_or_default(),
            pointers: fields.optional("pointers", Address::read_all)?.unwrap_or_default(),
        };
        if let Some(table) = fields.get("pointers").filter(|_| entry.contents.is_none()) {
            entry.contents = Some(Source::Formula(Formula::typed("zero", "pointers")));
            if entry.shape.is_empty() && !table.is_map() {
                // The type is that of the table, and people will write that of what it points at.
                let stated = fields.optional("type", |node, _| Ok((Type::read(node)?, node)))?;
                if let Some((_, node)) = stated.filter(|(it, _)| it.elsewhere != Element::U64) {
                    return Err(
                        node.error("a table of `pointers` is of `u64`, and needs no `type`")
                    );
                }
                entry.shape.push(Formula::typed(&table.items().len().to_string(), "pointers"));
            }
        }
        Ok(entry)
    }

    /// Refuses an entry that does not say how large it is.
    fn sized(self, node: &Node, name: &str) -> Result<Self, Diagnostic> {
        if self.lacks_size() {
            let help =
                "a scalar needs `value`; a buffer needs `count`, `shape`, `values` or `file`";
            return Err(node.error(format!("`{name}` has no size")).with_help(help));
        }
        Ok(self)
    }

    /// Whether it has no shape, and no list or file that brings one.
    pub fn lacks_size(&self) -> bool {
        self.shape.is_empty() && self.sources().all(|it| matches!(it, Source::Formula(_)))
    }

    fn sources(&self) -> impl Iterator<Item = &Source> {
        self.contents.iter().chain(&self.expect)
    }
}

impl Source {
    pub fn span(&self) -> Option<Span> {
        match self {
            Self::Formula(formula) => formula.span.clone(),
            Self::List { span, .. } | Self::File { span, .. } => Some(span.clone()),
        }
    }

    fn expected(node: &Node, key: &str) -> Result<Self, Diagnostic> {
        if node.is_map() {
            Self::file(node)
        } else if node.is_list() {
            Self::list(node, key)
        } else {
            Formula::read(node, key).map(Self::Formula)
        }
    }

    /// Reads `{file: PATH, key: NAME}`.
    fn file(node: &Node) -> Result<Self, Diagnostic> {
        let fields = keys::EXPECT.of(node)?;
        Self::at_path(fields.require("file")?, &fields)
    }

    /// Reads a buffer's `file`: a path with the `key` beside it, or such a mapping.
    fn in_file(node: &Node, beside: &Fields) -> Result<Self, Diagnostic> {
        if node.is_map() { Self::file(node) } else { Self::at_path(node, beside) }
    }

    fn at_path(node: &Node, beside: &Fields) -> Result<Self, Diagnostic> {
        let key = beside.optional("key", Node::text)?.map(String::from);
        Ok(Self::File { path: path_in(node, "file")?, key, span: node.span.clone() })
    }

    fn list(node: &Node, key: &str) -> Result<Self, Diagnostic> {
        let mut shape = vec![node.items().len()];
        let mut level: Vec<&Node> = node.items().iter().collect();
        while let Some(length) = level.first().filter(|it| it.is_list()).map(|it| it.items().len())
        {
            if let Some(odd) = level.iter().find(|row| row.items().len() != length) {
                return Err(odd.error(format!("the rows of `{key}` differ in length")));
            }
            shape.push(length);
            level = level.into_iter().flat_map(Node::items).collect();
        }
        let item = |node: &Node| {
            let text = node.text(key)?;
            let value =
                literal(text).ok_or_else(|| node.error(format!("`{text}` is not a number")))?;
            Ok(Item { value, text: text.into(), span: node.span.clone() })
        };
        let items = level.into_iter().map(item).collect::<Result<_, Diagnostic>>()?;
        Ok(Self::List { items, shape, span: node.span.clone() })
    }
}
