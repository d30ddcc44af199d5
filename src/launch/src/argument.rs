//! One entry of a launch's `args`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::data::Wanted;
use super::expression::literal;
use super::file::path_in;
use super::formula::Formula;
use super::keys;
use super::yaml::{Fields, Node};
use super::{Element, Number, Tolerance};
use diagnostic::{Diagnostic, Span, closest, listed};
use isa::{Feature, Processor};

#[derive(Clone, Debug)]
pub struct Argument {
    pub name: String,
    pub span: Option<Span>,
    pub element: Type,
    pub offset: Option<Formula>,
    pub kind: Kind,
}

/// A type as written. What `fp8` and `bf8` mean depends on the target, as it does in mnemonics.
#[derive(Clone, Copy, Debug)]
pub struct Type {
    fnuz: Element,
    elsewhere: Element,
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

/// What C, NumPy and PyTorch call the types.
pub const OTHER_TYPE_NAMES: [(&str, Element); 17] = [
    ("half", Element::F16),
    ("fp16", Element::F16),
    ("float16", Element::F16),
    ("bfloat16", Element::Bf16),
    ("float", Element::F32),
    ("fp32", Element::F32),
    ("float32", Element::F32),
    ("double", Element::F64),
    ("fp64", Element::F64),
    ("float64", Element::F64),
    ("int", Element::I32),
    ("uint", Element::U32),
    ("e4m3", Element::Fp8),
    ("e4m3fn", Element::Fp8),
    ("e5m2", Element::Bf8),
    ("e4m3fnuz", Element::Fp8Fnuz),
    ("e5m2fnuz", Element::Bf8Fnuz),
];

impl Type {
    /// Reads a type's name in any case, or the name that C, NumPy or PyTorch has for it.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_lowercase().replace('_', "");
        let (fnuz, elsewhere) = match name.as_str() {
            "fp8" => (Element::Fp8Fnuz, Element::Fp8),
            "bf8" => (Element::Bf8Fnuz, Element::Bf8),
            _ => {
                let format = name.find("8e").map_or(&name[..], |at| &name[at + 1..]);
                let short = name.trim_end_matches('t').replace("uint", "u").replace("int", "i");
                let is_it = |known: &str| known == format || known.replace('_', "") == short;
                let mut names = Element::NAMES.iter().chain(&OTHER_TYPE_NAMES);
                let &(_, element) = names.find(|(known, _)| is_it(known))?;
                (element, element)
            }
        };
        Some(Self { fnuz, elsewhere })
    }

    pub fn on(self, processor: &Processor) -> Element {
        if processor.has(Feature::FnuzFloats) { self.fnuz } else { self.elsewhere }
    }

    /// What to ask of a data file of this type.
    pub(super) fn wanted(self, processor: &Processor, is_sized: bool) -> Wanted {
        let follows_target = self.fnuz != self.elsewhere;
        Wanted { element: self.on(processor), follows_target, is_sized }
    }

    pub fn is_float(self) -> bool {
        self.elsewhere.is_float()
    }

    fn read(node: &Node) -> Result<Self, Diagnostic> {
        let name = node.text("type")?;
        Self::named(name).ok_or_else(|| {
            let names = Element::NAMES.map(|(name, _)| name).into_iter().chain(["fp8", "bf8"]);
            let help = match closest(name, names.clone()) {
                _ if name.contains("ptr") || name.contains('*') => {
                    "for a pointer, give the type of its elements and a `count`".into()
                }
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("the types are {}", listed(names)),
            };
            node.error(format!("unknown type `{name}`")).with_help(help)
        })
    }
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
