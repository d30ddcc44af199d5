//! YAML as a tree whose nodes know their place, and whose scalars are still text.
//!
//! What a scalar means is for its reader to say, so `n` and `y` stay names and `1e-6` is a number.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use serde_saphyr::granit_parser::{Event, Marker, Parser};

use super::BAD_LAUNCH_FILE;
use diagnostic::{Diagnostic, Origin, Span, closest, listed};

/// Counted with aliases written out, so that they cannot multiply the work.
const MAX_NODES: usize = 2_000_000;
const MAX_DEPTH: usize = 32;

/// What HIP, OpenCL and NumPy call our keys.
const SYNONYMS: [(&str, &str); 8] = [
    ("block", "workgroup"),
    ("threads", "workgroup"),
    ("blocks", "grid"),
    ("shared", "lds"),
    ("size", "count"),
    ("length", "count"),
    ("atol", "abs"),
    ("rtol", "rel"),
];

/// A scalar, a list or a mapping.
#[derive(Clone)]
pub struct Node {
    pub span: Span,
    kind: Kind,
    nodes: usize,
    depth: usize,
}

#[derive(Clone)]
enum Kind {
    Scalar(Rc<str>),
    List(Rc<[Node]>),
    /// Keys and values in turn.
    Map(Rc<[Node]>),
}

/// A mapping whose keys have been checked.
pub struct Fields<'a> {
    node: &'a Node,
    what: &'a str,
    entries: Vec<(&'a Node, &'a Node)>,
}

/// A mistake in a launch file.
pub fn mistake(span: impl Into<Option<Span>>, message: impl Into<String>) -> Diagnostic {
    Diagnostic::blocked(&BAD_LAUNCH_FILE, Origin::Launch, message).at(span)
}

impl Node {
    /// The root of a file, unless it is empty.
    pub fn parse(text: &str, file: Arc<Path>) -> Result<Option<Self>, Diagnostic> {
        // Text that is pasted from a web page has no-break spaces, which YAML takes for letters.
        let text = &text.replace('\u{a0}', " ");
        let at = |marker: &Marker| {
            let span = Span::line(file.clone(), marker.line() as u32);
            span.with_column(marker.col() as u32 + 1)
        };
        let mut open: Vec<(Span, usize, Vec<Node>)> = Vec::new();
        let mut anchors = HashMap::new();
        let mut root = None::<Node>;
        for event in Parser::new_from_str(text) {
            let (event, place) =
                event.map_err(|error| syntax_error(text, at(error.marker()), &error.info()))?;
            let span = at(&place.start);
            let (anchor, node) = match event {
                Event::Scalar { value, anchor_id, .. } => {
                    let nodes = 1 + value.len() / 16;
                    (anchor_id, Self { span, kind: Kind::Scalar(value.into()), nodes, depth: 0 })
                }
                Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                    open.push((span, anchor_id, Vec::new()));
                    continue;
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                    let Some((span, anchor, children)) = open.pop() else { continue };
                    let is_map = matches!(event, Event::MappingEnd { .. });
                    (anchor, Self::collection(span, children, is_map)?)
                }
                Event::Alias { anchor_id, .. } => {
                    let node = anchors.get(&anchor_id).cloned();
                    (0, node.ok_or_else(|| mistake(span, "this alias refers to itself"))?)
                }
                _ => continue,
            };
            if anchor != 0 {
                anchors.insert(anchor, node.clone());
            }
            match open.last_mut() {
                Some((.., children)) => children.push(node),
                None if node.is_null() => {}
                None if root.is_some() => return Err(node.error("the file must be one document")),
                None => root = Some(node),
            }
        }
        Ok(root)
    }

    fn collection(span: Span, children: Vec<Node>, is_map: bool) -> Result<Self, Diagnostic> {
        let nodes = 1 + children.iter().map(|child| child.nodes).sum::<usize>();
        let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
        if nodes > MAX_NODES || depth > MAX_DEPTH {
            let limit = format!("the file may hold at most {MAX_NODES} values, {MAX_DEPTH} deep");
            return Err(mistake(span, limit).with_help("put large data in a `file`"));
        }
        let kind = if is_map { Kind::Map(children.into()) } else { Kind::List(children.into()) };
        Ok(Self { span, kind, nodes, depth })
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        mistake(self.span.clone(), message)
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
        let ours = SYNONYMS.iter().find(|(theirs, ours)| *theirs == name && known.contains(ours));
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

fn syntax_error(text: &str, span: Span, problem: &str) -> Diagnostic {
    // What is left open is reported past the last line.
    let last = text.lines().count() as u32;
    let span = if span.line > last { Span::line(span.file, last) } else { span };
    // A tab is reported at the value above it.
    let has_tab = |line: &str| line.trim_start_matches(' ').starts_with('\t');
    let tabbed = (1..).zip(text.lines()).find(|&(at, line)| at >= span.line && has_tab(line));
    let tabbed = tabbed.filter(|_| problem.contains("tab")).map(|(at, _)| at);
    let span = tabbed.map_or(span.clone(), |at| Span::line(span.file, at));
    let line = text.lines().nth((span.line as usize).saturating_sub(1)).unwrap_or_default();
    let bare_expression = ["expect:", "fill:"].iter().filter_map(|key| line.split_once(key));
    let bare_expression = bare_expression.map(|(_, rest)| rest.trim_start());
    let error = mistake(span, format!("this is not valid YAML: {problem}"));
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
