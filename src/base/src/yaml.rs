//! YAML as a tree whose nodes know their place, and whose scalars are still text.
//!
//! What a scalar means is for its reader to say, so `n` and `y` stay names and `1e-6` is a number.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use serde_saphyr::granit_parser::{Event, Marker, Parser};

use diagnostic::{Diagnostic, Span, closest, listed};

/// Counted with aliases written out, so that they cannot multiply the work.
const MAX_NODES: usize = 2_000_000;
const MAX_DEPTH: usize = 32;

/// What differs from one kind of file to another.
#[derive(Debug)]
pub struct Format {
    /// The finding for a mistake, before it has a place.
    pub mistake: fn(String) -> Diagnostic,
    /// What others call its keys, each beside our name.
    pub synonyms: &'static [(&'static str, &'static str)],
    /// The keys whose values are expressions, which often need quotes.
    pub expression_keys: &'static [&'static str],
}

/// A scalar, a list or a mapping.
#[derive(Clone, Debug)]
pub struct Node {
    pub span: Span,
    /// Whether it has a tag, such as `!str`.
    pub is_tagged: bool,
    format: &'static Format,
    kind: Kind,
    /// Its size and height, with aliases written out.
    nodes: usize,
    depth: usize,
}

#[derive(Clone, Debug)]
enum Kind {
    Scalar(Arc<str>),
    List(Arc<[Node]>),
    /// Keys and values in turn.
    Map(Arc<[Node]>),
}

/// A mapping whose keys have been checked.
pub struct Fields<'a> {
    node: &'a Node,
    what: &'a str,
    entries: Vec<(&'a Node, &'a Node)>,
}

/// A text, read as far as it is valid.
pub struct Parsed {
    /// Absent if the text is empty.
    pub root: Option<Node>,
    pub error: Option<Problem>,
}

/// Where and why a text stops being usable.
pub enum Problem {
    /// It is not YAML, for this reason of the parser's.
    Syntax(Span, String),
    /// It is YAML, but too large or not one document.
    Refused(Box<Diagnostic>),
}

/// Builds nodes from the parser's events.
struct Builder {
    format: &'static Format,
    open: Vec<Collection>,
    anchors: HashMap<usize, Node>,
    root: Option<Node>,
}

/// A list or a mapping that has not ended yet.
struct Collection {
    span: Span,
    anchor: usize,
    is_map: bool,
    children: Vec<Node>,
}

/// Reads a text whose lines may come from anywhere. `place` is given a line and a column, from 1.
pub fn parse_lines(
    text: &str,
    format: &'static Format,
    place: &dyn Fn(u32, u32) -> Span,
) -> Parsed {
    let at = |marker: &Marker| place(marker.line() as u32, marker.col() as u32 + 1);
    let mut builder = Builder { format, open: Vec::new(), anchors: HashMap::new(), root: None };
    let error = Parser::new_from_str(text).find_map(|event| match event {
        Ok((event, extent)) => {
            builder.add(event, at(&extent.start)).err().map(|it| Problem::Refused(it.into()))
        }
        Err(error) => Some(Problem::Syntax(at(error.marker()), error.info())),
    });
    // After an error, what came before it still has its places.
    while !builder.open.is_empty() && builder.close().is_ok() {}
    Parsed { root: builder.root, error }
}

impl Builder {
    fn add(&mut self, event: Event, span: Span) -> Result<(), Diagnostic> {
        match event {
            Event::Scalar { value, anchor_id, tag, .. } => {
                // A long scalar costs as much to copy as several short ones.
                let nodes = 1 + value.len() / 16;
                let kind = Kind::Scalar(value.into());
                let is_tagged = tag.is_some();
                self.attach(
                    Node { span, is_tagged, format: self.format, kind, nodes, depth: 0 },
                    anchor_id,
                )
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                let is_map = matches!(event, Event::MappingStart { .. });
                self.open.push(Collection {
                    span,
                    anchor: anchor_id,
                    is_map,
                    children: Vec::new(),
                });
                Ok(())
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.close(),
            Event::Alias { anchor_id, .. } => match self.anchors.get(&anchor_id) {
                Some(node) => self.attach(node.clone(), 0),
                None => Err(self.format.error(span, "this alias refers to itself")),
            },
            _ => Ok(()),
        }
    }

    fn close(&mut self) -> Result<(), Diagnostic> {
        let Some(Collection { span, anchor, is_map, children }) = self.open.pop() else {
            return Ok(());
        };
        let nodes = 1 + children.iter().map(|child| child.nodes).sum::<usize>();
        let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
        if nodes > MAX_NODES || depth > MAX_DEPTH {
            let limit = format!("the file may hold at most {MAX_NODES} values, {MAX_DEPTH} deep");
            return Err(self.format.error(span, limit).with_help("put large data in a `file`"));
        }
        let kind = if is_map { Kind::Map(children.into()) } else { Kind::List(children.into()) };
        self.attach(
            Node { span, is_tagged: false, format: self.format, kind, nodes, depth },
            anchor,
        )
    }

    /// The parser numbers anchors from 1.
    fn attach(&mut self, node: Node, anchor: usize) -> Result<(), Diagnostic> {
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        match self.open.last_mut() {
            Some(parent) => parent.children.push(node),
            None if node.is_null() => {}
            None if self.root.is_some() => return Err(node.error("the file must be one document")),
            None => self.root = Some(node),
        }
        Ok(())
    }
}

impl Format {
    /// A mistake at a place.
    pub fn error(&self, span: impl Into<Option<Span>>, message: impl Into<String>) -> Diagnostic {
        (self.mistake)(message.into()).at(span)
    }
}

impl Node {
    /// The root of a file, unless it is empty.
    pub fn parse(
        text: &str,
        file: Arc<Path>,
        format: &'static Format,
    ) -> Result<Option<Self>, Diagnostic> {
        // Text that is pasted from a web page has no-break spaces, which YAML takes for letters.
        let text = &text.replace('\u{a0}', " ");
        let place = |line, column| Span::line(file.clone(), line).with_column(column);
        let Parsed { root, error } = parse_lines(text, format, &place);
        match error {
            None => Ok(root),
            Some(Problem::Syntax(span, reason)) => Err(syntax_error(text, format, span, &reason)),
            Some(Problem::Refused(finding)) => Err(*finding),
        }
    }

    /// The keys and values of a mapping as they are written, repeats included. Anything else has none.
    pub fn pairs(&self) -> &[[Node; 2]] {
        match &self.kind {
            Kind::Map(children) => children.as_chunks().0,
            _ => &[],
        }
    }

    /// The first pair with this key.
    pub fn pair(&self, key: &str) -> Option<&[Node; 2]> {
        self.pairs().iter().find(|[own, _]| own.scalar() == Some(key))
    }

    /// The scalar under a key, or nothing.
    pub fn scalar_at(&self, key: &str) -> &str {
        self.pair(key).and_then(|[_, value]| value.scalar()).unwrap_or_default()
    }

    /// A mistake at this node.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.format.error(self.span.clone(), message)
    }

    fn is_null(&self) -> bool {
        matches!(self.scalar(), Some("" | "~" | "null"))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.kind, Kind::List(_))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.kind, Kind::Map(_))
    }

    pub fn scalar(&self) -> Option<&str> {
        match &self.kind {
            Kind::Scalar(text) => Some(text.trim()),
            _ => None,
        }
    }

    /// The text of a scalar. `key` names it in the error.
    pub fn text(&self, key: &str) -> Result<&str, Diagnostic> {
        match self.scalar() {
            Some("" | "~") => Err(self.error(format!("`{key}` has no value"))),
            Some(text) => Ok(text),
            None => Err(self.error(format!("`{key}` takes one value, not a list or a mapping"))),
        }
    }

    /// The items of a list. Anything else stands for a list of one, as in `grid: 4`.
    pub fn items(&self) -> &[Node] {
        match &self.kind {
            Kind::List(items) => items,
            _ if self.is_null() => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// The entries of a mapping. Those that `<<` merges in come first, so the last of a key counts.
    pub fn entries(&self, what: &str) -> Result<Vec<(&Node, &Node)>, Diagnostic> {
        let children = match &self.kind {
            Kind::Map(children) => children.as_chunks().0,
            _ if self.is_null() => &[],
            _ => return Err(self.error(format!("{what} must be a mapping of `key: value` pairs"))),
        };
        let mut merged = Vec::new();
        let mut own = Vec::new();
        let mut seen = HashMap::new();
        for [key, value] in children {
            let name = key.scalar().ok_or_else(|| key.error("a key must be a plain word"))?;
            if let Some(first) = seen.insert(name, &key.span) {
                let twice = key.error(format!("`{name}` is given twice"));
                return Err(twice.with_related(first.clone(), "first here"));
            } else if name != "<<" {
                own.push((key, value));
                continue;
            }
            for source in value.items().iter().rev() {
                merged.extend(source.entries("what `<<` merges")?);
            }
        }
        merged.extend(own);
        Ok(merged)
    }

    /// A mapping that may have only the `known` keys.
    pub fn fields<'a>(&'a self, what: &'a str, known: &[&str]) -> Result<Fields<'a>, Diagnostic> {
        let entries = self.entries(what)?;
        let mut names =
            entries.iter().filter_map(|&(key, value)| Some((key.scalar()?, key, value)));
        let Some((name, key, value)) = names.find(|(name, ..)| !known.contains(name)) else {
            return Ok(Fields { node: self, what, entries });
        };
        let ours = self
            .format
            .synonyms
            .iter()
            .find(|(theirs, ours)| *theirs == name && known.contains(ours));
        let help = match ours.map(|&(_, ours)| ours).or(closest(name, known.iter().copied())) {
            _ if name.contains(':') => "put a space after the colon".into(),
            _ if value.is_null() && name.starts_with(|c: char| c.is_ascii_digit()) => {
                "a comma ends a value, so write numbers as 1000 or 2.5, and lists in `[...]`".into()
            }
            Some(near) => format!("did you mean `{near}`?"),
            None if value.is_null() => {
                "inside `{...}`, a value that holds a comma needs quotes".into()
            }
            None => format!("{what} takes {}", listed(known.iter().map(|key| format!("`{key}`")))),
        };
        Err(key.error(format!("unknown key `{name}` in {what}")).with_help(help))
    }
}

impl<'a> Fields<'a> {
    pub fn get(&self, name: &str) -> Option<&'a Node> {
        self.entries.iter().rfind(|(key, _)| key.scalar() == Some(name)).map(|&(_, value)| value)
    }

    /// The key itself, for its place.
    pub fn key(&self, name: &str) -> Option<&'a Node> {
        self.entries.iter().map(|&(key, _)| key).rfind(|key| key.scalar() == Some(name))
    }

    pub fn require(&self, name: &str) -> Result<&'a Node, Diagnostic> {
        self.get(name).ok_or_else(|| self.node.error(format!("{} needs `{name}`", self.what)))
    }

    /// Reads the value of a key, if it is there. `read` is told the key, for its errors.
    pub fn optional<T>(
        &self,
        name: &str,
        read: impl FnOnce(&'a Node, &str) -> Result<T, Diagnostic>,
    ) -> Result<Option<T>, Diagnostic> {
        self.get(name).map(|node| read(node, name)).transpose()
    }

    pub fn items(&self, name: &str) -> &'a [Node] {
        self.get(name).map_or(&[], Node::items)
    }

    /// Refuses `key` together with any of `others`.
    pub fn exclude(&self, key: &str, others: &[&str]) -> Result<(), Diagnostic> {
        match self.get(key).and(others.iter().find_map(|other| Some((other, self.get(other)?)))) {
            Some((other, node)) => Err(node.error(format!("`{other}` cannot go with `{key}`"))),
            None => Ok(()),
        }
    }
}

fn syntax_error(text: &str, format: &Format, span: Span, problem: &str) -> Diagnostic {
    // What is left open is reported past the last line.
    let last = text.lines().count() as u32;
    let span = if span.line > last { Span::line(span.file, last) } else { span };
    // A tab is reported at the value above it.
    let has_tab = |line: &str| line.trim_start_matches(' ').starts_with('\t');
    let tabbed = (1..).zip(text.lines()).find(|&(at, line)| at >= span.line && has_tab(line));
    let tabbed = tabbed.filter(|_| problem.contains("tab")).map(|(at, _)| at);
    let span = tabbed.map_or(span.clone(), |at| Span::line(span.file, at));
    let line = text.lines().nth((span.line as usize).saturating_sub(1)).unwrap_or_default();
    let bare_expression =
        format.expression_keys.iter().filter_map(|key| line.split_once(&format!("{key}:")));
    let bare_expression = bare_expression.map(|(_, rest)| rest.trim_start());
    let error = format.error(span, format!("this is not valid YAML: {problem}"));
    if line.starts_with("```") {
        error.with_help("remove the Markdown fence around the text")
    } else if line.contains(['“', '”', '‘', '’']) {
        error.with_help("use straight quotes, not curly ones")
    } else if bare_expression
        .into_iter()
        .any(|rest| !rest.starts_with(['"', '\'', '[', '{']) && rest.contains(['[', '?']))
    {
        error.with_help("put the expression in quotes")
    } else if has_tab(line) {
        error.with_help("indent with spaces, not tabs")
    } else if line.contains(":\"") || line.contains(":'") {
        error.with_help("put a space after each colon")
    } else if text.contains('\0') {
        error.with_help("save it as UTF-8")
    } else {
        error
    }
}
