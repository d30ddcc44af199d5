//! One entry of a launch's `args`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::expression::literal;
use super::formula::Formula;
use super::keys;
use super::location::path_in;
use super::types::Type;
use super::{Number, Tolerance};
use base::yaml::{Fields, Node};
use diagnostic::{Diagnostic, Span};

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
        let buffer_keys = ["count", "shape", "fill", "values", "file", "expect", "tolerance"];
        let fields = keys::ARGUMENT.of(node)?;
        fields.exclude("value", &buffer_keys).map_err(|error| {
            error.with_help("`value` makes a scalar; a buffer takes `fill` or `values`")
        })?;
        let name = fields.optional("name", Node::text)?.map_or(format!("arg{index}"), Into::into);
        let element = Type::read(fields.require("type")?)?;
        let kind = match fields.optional("value", Formula::read)? {
            Some(value) => Kind::Scalar(value),
            None => Kind::Buffer(BufferEntry::read(&fields, node, &name)?.into()),
        };
        let offset = fields.optional("offset", Formula::read)?;
        Ok(Self { name, span: Some(node.span.clone()), element, offset, kind })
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
            Kind::Scalar(_) => None,
        }
    }

    /// Every expression in it.
    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let (scalar, entry) = match &self.kind {
            Kind::Scalar(value) => (Some(value), None),
            Kind::Buffer(entry) => (None, Some(&**entry)),
        };
        let sizes = entry.into_iter().flat_map(|entry| entry.shape.iter().chain(&entry.count));
        let sources = entry.into_iter().flat_map(BufferEntry::sources);
        let elements = sources.filter_map(|source| match source {
            Source::Formula(formula) => Some(formula),
            _ => None,
        });
        self.offset.iter().chain(scalar).chain(sizes).chain(elements)
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.buffer().into_iter().flat_map(BufferEntry::sources).filter_map(|source| match source {
            Source::File { path, .. } => Some(path.as_path()),
            _ => None,
        })
    }
}

impl BufferEntry {
    fn read(fields: &Fields, node: &Node, name: &str) -> Result<Self, Diagnostic> {
        fields.exclude("values", &["file", "fill"])?;
        fields.exclude("file", &["fill"])?;
        let mut count = fields.optional("count", Formula::read)?;
        let shape = fields.optional("shape", Formula::read_list)?;
        let fill = fields.optional("fill", Formula::read)?.map(Source::Formula);
        let entry = Self {
            shape: shape.unwrap_or_else(|| count.take().into_iter().collect()),
            count,
            contents: fill
                .or(fields.optional("values", Source::list)?)
                .or(fields.optional("file", Source::file)?),
            expect: fields.optional("expect", Source::expected)?,
            tolerance: fields.optional("tolerance", read_tolerance)?.unwrap_or_default(),
        };
        if entry.shape.is_empty() && entry.sources().all(|it| matches!(it, Source::Formula(_))) {
            let help =
                "a scalar needs `value`; a buffer needs `count`, `shape`, `values` or `file`";
            return Err(node.error(format!("`{name}` has no size")).with_help(help));
        }
        Ok(entry)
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
            Self::file(keys::EXPECT.of(node)?.require("file")?, "file")
        } else if node.is_list() {
            Self::list(node, key)
        } else {
            Formula::read(node, key).map(Self::Formula)
        }
    }

    fn file(node: &Node, key: &str) -> Result<Self, Diagnostic> {
        Ok(Self::File { path: path_in(node, key)?, span: node.span.clone() })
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

fn read_tolerance(node: &Node, _: &str) -> Result<Tolerance, Diagnostic> {
    if node.scalar() == Some("bits") {
        return Ok(Tolerance { bits: true, ..Tolerance::default() });
    } else if let Some(number) = node.scalar() {
        let kinds = if number.parse::<u64>().is_ok() { ["ulp", "abs"] } else { ["rel", "abs"] };
        let help = format!("write `{{{}: {number}}}` or `{{{}: {number}}}`", kinds[0], kinds[1]);
        return Err(node.error("`tolerance` must say which kind it is").with_help(help));
    }
    let fields = keys::TOLERANCE.of(node)?;
    let bound = |node: &Node, key: &str| {
        let value = literal(node.text(key)?).map(Number::to_f64).filter(|value| *value >= 0.0);
        value.ok_or_else(|| node.error(format!("`{key}` must be a number, 0 or more")))
    };
    let [abs, rel, ulp] = ["abs", "rel", "ulp"].map(|key| fields.optional(key, bound));
    let [abs, rel, ulp] = [abs?, rel?, ulp?].map(Option::unwrap_or_default);
    Ok(Tolerance { abs, rel, ulp: ulp as u64, bits: false })
}
