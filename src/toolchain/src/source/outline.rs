//! Finds where the descriptor's directives, the metadata's keys and the labels are written.

use serde_saphyr::granit_parser::{Event, Parser};

use super::{Role, Source, Statement};
use code_object::{Node, Outline};
use diagnostic::Span;

/// Real metadata nests 5 deep.
const DEPTH_LIMIT: usize = 32;

/// A metadata block, read as far as it is valid YAML.
pub struct Yaml {
    pub root: Node,
    /// Where it stops being valid, and why.
    pub error: Option<(Span, String)>,
}

impl Source {
    /// What the source declares, in every branch of its conditionals.
    pub fn outline(&self) -> Outline {
        let mut outline = Outline::default();
        for (index, statement) in self.statements.iter().enumerate() {
            match statement.head() {
                ".amdhsa_kernel" => outline.descriptors.push(self.descriptor(index)),
                ".amdgpu_metadata" => outline.metadata.push(self.yaml(index).root),
                _ => {}
            }
            for label in statement.labels().filter(|_| statement.role == Role::Ordinary) {
                outline.labels.entry(label.into()).or_insert_with(|| self.span(statement));
            }
        }
        outline
    }

    /// The lines of the block that the statement at `opening` opens.
    pub fn block(&self, opening: usize) -> &[Statement] {
        let rest = self.statements.get(opening + 1..).unwrap_or_default();
        let inside = |it: &&Statement| matches!(it.role, Role::Descriptor | Role::Metadata);
        &rest[..rest.iter().take_while(inside).count()]
    }

    /// The `.amdhsa_kernel` block that opens at this statement.
    pub fn descriptor(&self, opening: usize) -> Node {
        let node = |statement: &Statement, value: &str| Node {
            key: statement.head().into(),
            value: value.into(),
            ..Node::at(self.span(statement))
        };
        let children = self.block(opening).iter().map(|it| node(it, it.operands())).collect();
        let opening = &self.statements[opening];
        Node { children, ..node(opening, opening.first_name()) }
    }

    /// The `.amdgpu_metadata` block that opens at this statement.
    pub fn yaml(&self, opening: usize) -> Yaml {
        let lines = self.block(opening);
        // LLVM takes tabs in many places where YAML does not.
        let text: String = lines.iter().map(|line| line.code.replace('\t', " ") + "\n").collect();
        let opening = &self.statements[opening];
        let span = |line: usize| {
            self.span(lines.get(line.saturating_sub(1)).or(lines.last()).unwrap_or(opening))
        };
        let mut tree = Tree::default();
        let mut error = None;
        for event in Parser::new_from_str(&text) {
            match event {
                Ok(_) if tree.open.len() > DEPTH_LIMIT || tree.root.is_some() => break,
                Ok((event, place)) => tree.add(event, span(place.start.line())),
                Err(cause) => {
                    error = Some((span(cause.marker().line()), cause.info()));
                    break;
                }
            }
        }
        while !tree.open.is_empty() {
            tree.close();
        }
        Yaml { root: tree.root.unwrap_or_else(|| Node::at(self.span(opening))), error }
    }
}

/// Builds nodes from the parser's events.
#[derive(Default)]
struct Tree {
    /// The collections that are not finished, each with whether it is a mapping.
    open: Vec<(Node, bool)>,
    /// A key that waits for its value.
    key: Option<Node>,
    root: Option<Node>,
}

impl Tree {
    fn add(&mut self, event: Event, span: Span) {
        let wants_key = self.key.is_none() && self.open.last().is_some_and(|open| open.1);
        let node = self.key.take().unwrap_or_else(|| Node::at(span));
        match event {
            Event::Scalar { value, .. } if wants_key => {
                self.key = Some(Node { key: value.into(), ..node });
            }
            Event::Scalar { value, tag, .. } => {
                self.attach(Node { value: value.into(), is_tagged: tag.is_some(), ..node })
            }
            Event::Alias { .. } => self.attach(node),
            Event::MappingStart { .. } => self.open.push((node, true)),
            Event::SequenceStart { .. } => self.open.push((node, false)),
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => self.close(),
            _ => self.key = Some(node).filter(|node| !node.key.is_empty()),
        }
    }

    fn close(&mut self) {
        if let Some((node, _)) = self.open.pop() {
            self.attach(Node { is_collection: true, ..node });
        }
    }

    fn attach(&mut self, node: Node) {
        match self.open.last_mut() {
            Some((parent, _)) => parent.children.push(node),
            None => self.root = Some(node),
        }
    }
}
