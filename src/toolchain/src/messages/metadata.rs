//! Finds what is wrong with a metadata block. LLVM says only "invalid HSA metadata", at its end.
//!
//! The rules run only after LLVM has refused a block, so a rule
//! that is too strict can mislead but cannot fail a build.

use rustc_hash::{FxHashMap, FxHashSet};

use super::symbols;
use crate::source::schema::Kind::{self, Boolean, Integer, Integers, ListOf, OneOf, Text};
use crate::source::schema::{ROOT, Schema, is_boolean, is_hidden_kind};
use crate::source::{Source, words};
use code_object::{CodeObject, Node};
use diagnostic::{Code, Diagnostic, Edit, Origin, closest, listed};

pub const METADATA: Code = Code {
    name: "invalid-metadata",
    summary: "The metadata block is not valid YAML, lacks a key, or has a value of the wrong kind",
    explanation: "The runtime finds a kernel and its arguments through the YAML between \
        `.amdgpu_metadata` and `.end_amdgpu_metadata`. A number there may be a symbol or an \
        expression. The assembler reads `true` or `12` as a boolean or a number even in quotes: write `!str 12`.",
};

/// What is wrong with the block that opens at this statement. It may find nothing.
pub fn explain(source: &Source, opening: usize) -> Vec<Diagnostic> {
    let yaml = source.yaml(opening);
    let mut findings = Vec::new();
    match yaml.error {
        Some((span, cause)) => {
            findings.push(error(format!("this is not valid YAML: {cause}")).at(span))
        }
        None => check_mapping(&yaml.root, &ROOT, &mut findings),
    }
    let tabbed = source
        .block(opening)
        .iter()
        .find(|line| line.code.trim_start_matches(' ').starts_with('\t'));
    if let Some(line) = tabbed.filter(|_| findings.is_empty()) {
        findings.push(
            error("YAML is indented with spaces, and this line has a tab".into())
                .at(source.span(line)),
        );
    }
    findings
}

/// The finding for an expression in the statement at `index` that came to no count, but perhaps
/// to another `number`.
pub fn unevaluated(
    source: &Source,
    names: &FxHashSet<&str>,
    index: usize,
    expression: &str,
    number: Option<i64>,
) -> Diagnostic {
    let span = source.span(&source.statements[index]);
    let is_function = |word: &str| expression.contains(&format!("{word}("));
    let is_unknown =
        |word: &&str| !names.contains(word) && !is_function(word) && !expression.contains('\\');
    let message = match (number, words(expression).find(is_unknown)) {
        (Some(number), _) => format!("`{expression}` comes to {number}, which is not a count"),
        (None, Some(name)) => return symbols::undefined(source, names, name, Some(span)),
        (None, None) => format!("`{expression}` must come to a number"),
    };
    error(message).at(span)
}

/// The finding for a kernel that has two entries which disagree. LLVM lets that pass, and only one
/// of them can be used.
pub fn described_twice(source: &Source, object: &CodeObject) -> Option<Diagnostic> {
    let mut first_entries = FxHashMap::default();
    let entries = &object.metadata.as_ref()?.kernels;
    let second = entries.iter().find(|&it| *first_entries.entry(&it.name).or_insert(it) != it)?;
    let outline = source.outline();
    let nodes = outline.metadata_kernels().filter(|it| it.value_of(".name") == second.name);
    let message = format!("the metadata has two entries named `{}`, and they differ", second.name);
    Some(error(message).at(nodes.last().map(|node| node.span.clone())))
}

fn check_mapping(node: &Node, schema: &Schema, findings: &mut Vec<Diagnostic>) {
    let known = || schema.required.iter().chain(schema.optional);
    let mut missing = Vec::new();
    for &(key, _) in schema.required.iter().filter(|(key, _)| node.child(key).is_none()) {
        let strays = node.children.iter().filter(|it| !known().any(|(key, _)| *key == it.key));
        let slip = closest(key, strays.map(|it| it.key.as_str()));
        match slip.filter(|it| strsim::osa_distance(it, key) <= 2).and_then(|it| node.child(it)) {
            Some(slip) => {
                let message = format!("unknown key `{}`; did you mean `{key}`?", slip.key);
                findings.push(replacing(message, slip, slip.key.clone(), key.into()));
            }
            None => missing.push(format!("`{key}`")),
        }
    }
    if !missing.is_empty() {
        findings.push(
            error(format!("{} lacks {}", schema.noun, listed(missing))).at(node.span.clone()),
        );
    }
    for &(key, kind) in known() {
        let mut uses = node.children.iter().filter(|child| child.key == key);
        uses.next().into_iter().for_each(|child| check_value(child, kind, findings));
        findings
            .extend(uses.map(|it| error(format!("`{key}` is given twice")).at(it.span.clone())));
    }
}

fn check_value(node: &Node, kind: Kind, findings: &mut Vec<Diagnostic>) {
    let Node { key, value, children, .. } = node;
    let is_list = value.is_empty() && children.iter().all(|item| item.key.is_empty());
    let expected = match kind {
        // A macro's argument could stand for anything.
        _ if value.contains('\\') => return,
        ListOf(schema) if is_list && !children.is_empty() => {
            return children.iter().for_each(|item| check_mapping(item, schema, findings));
        }
        ListOf(_) if !is_list || !node.is_collection => "a list, with `-` before each entry".into(),
        Text if !node.is_tagged && (is_boolean(value) || is_integer(value)) => {
            let what = if is_boolean(value) { "a boolean" } else { "a number" };
            let message = format!("`{key}` must be text, and LLVM reads `{value}` as {what}");
            let old = format!("{key}: {value}");
            let finding = replacing(message, node, old, format!("{key}: !str {value}"));
            return findings
                .push(finding.with_help(format!("write `!str {value}`; quotes are not enough")));
        }
        Text if node.is_collection => "text".into(),
        Integer if value.is_empty() || is_boolean(value) || is_bad_number(value) => {
            "a number".into()
        }
        Boolean if !is_boolean(value) => "`true` or `false`".into(),
        Integers(count)
            if children.len() != count || children.iter().any(|it| is_bad_number(&it.value)) =>
        {
            format!("a list of {count} numbers")
        }
        OneOf(words)
            if !(words.contains(&value.as_str())
                || key == ".value_kind" && is_hidden_kind(value)) =>
        {
            if let Some(near) = closest(value, words.iter().copied()) {
                let message = format!("`{key}` cannot be `{value}`; did you mean `{near}`?");
                return findings.push(replacing(message, node, value.clone(), near.into()));
            }
            format!("one of {}", words.join(", "))
        }
        _ => return,
    };
    let given = if value.is_empty() { String::new() } else { format!("is `{value}`, but ") };
    findings.push(error(format!("`{key}` {given}must be {expected}")).at(node.span.clone()));
}

/// Whether a value such as `64k` is neither a number nor an expression.
fn is_bad_number(value: &str) -> bool {
    let is_one_word = value.chars().all(|c| c.is_ascii_alphanumeric());
    is_one_word && value.starts_with(|c: char| c.is_ascii_digit()) && !is_integer(value)
}

fn is_integer(value: &str) -> bool {
    let digits = value.strip_prefix('-').unwrap_or(value);
    let (digits, radix) = digits.strip_prefix("0x").map_or((digits, 10), |hex| (hex, 16));
    u64::from_str_radix(digits, radix).is_ok()
}

fn error(message: String) -> Diagnostic {
    Diagnostic::error(&METADATA, Origin::Assembler, message)
}

fn replacing(message: String, node: &Node, old: String, new: String) -> Diagnostic {
    let title = format!("write `{new}`");
    error(message).at(node.span.clone()).with_fix(
        title,
        node.span.clone(),
        Edit::Replace { old, new },
    )
}
