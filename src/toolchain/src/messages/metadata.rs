//! Finds what is wrong with a metadata block. LLVM says only "invalid HSA metadata", at its end.
//!
//! The rules run only after LLVM has refused a block, so a rule
//! that is too strict can mislead but cannot fail a build.

use rustc_hash::{FxHashMap, FxHashSet};

use super::symbols;
use crate::codes::METADATA;
use crate::source::schema::Kind::{self, Boolean, Integer, Integers, ListOf, OneOf, Text};
use crate::source::schema::{ROOT, Schema, is_boolean, is_hidden_kind};
use crate::source::{Source, words};
use base::yaml::{Node, Problem};
use code_object::CodeObject;
use diagnostic::{Diagnostic, Edit, Origin, closest, listed};

/// What is wrong with the block that opens at this statement. It may find nothing.
pub fn explain(source: &Source, opening: usize) -> Vec<Diagnostic> {
    let yaml = source.yaml(opening);
    let mut findings = Vec::new();
    match (yaml.error, yaml.root) {
        (Some(Problem::Syntax(span, cause)), _) => {
            findings.push(error(format!("this is not valid YAML: {cause}")).at(span));
        }
        (Some(Problem::Refused(finding)), None) => findings.push(*finding),
        (_, Some(root)) => check_mapping(&root, &ROOT, &mut findings),
        (None, None) => {
            let span = source.span(&source.statements[opening]);
            findings.push(error("the metadata block is empty".into()).at(span));
        }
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
    let nodes = outline.metadata_kernels().filter(|it| it.scalar_at(".name") == second.name);
    let message = format!("the metadata has two entries named `{}`, and they differ", second.name);
    Some(error(message).at(nodes.last().map(|node| node.span.clone())))
}

fn check_mapping(node: &Node, schema: &Schema, findings: &mut Vec<Diagnostic>) {
    let known = || schema.required.iter().chain(schema.optional);
    let mut missing = Vec::new();
    for &(key, _) in schema.required.iter().filter(|(key, _)| node.pair(key).is_none()) {
        let written = node.pairs().iter().filter_map(|[key, _]| key.scalar());
        let unknown = written.filter(|it| !known().any(|(key, _)| key == it));
        let typo = closest(key, unknown).filter(|it| strsim::osa_distance(it, key) <= 2);
        match typo.and_then(|typo| Some((typo, node.pair(typo)?))) {
            Some((typo, [place, _])) => {
                let message = format!("unknown key `{typo}`; did you mean `{key}`?");
                findings.push(replacing(message, place, typo.into(), key.into()));
            }
            None => missing.push(format!("`{key}`")),
        }
    }
    if !missing.is_empty() {
        findings.push(node.error(format!("{} lacks {}", schema.noun, listed(missing))));
    }
    for &(key, kind) in known() {
        let mut uses = node.pairs().iter().filter(|[own, _]| own.scalar() == Some(key));
        uses.next().into_iter().for_each(|pair| check_value(pair, kind, findings));
        findings.extend(uses.map(|[again, _]| again.error(format!("`{key}` is given twice"))));
    }
}

fn check_value([place, node]: &[Node; 2], kind: Kind, findings: &mut Vec<Diagnostic>) {
    let key = place.scalar().unwrap_or_default();
    let value = node.scalar().unwrap_or_default();
    let items = if node.is_list() { node.items() } else { &[] };
    let expected = match kind {
        // A macro's argument could stand for anything.
        _ if value.contains('\\') => return,
        ListOf(schema) if node.is_list() => {
            return items.iter().for_each(|item| check_mapping(item, schema, findings));
        }
        ListOf(_) => "a list, with `-` before each entry".into(),
        Text if !node.is_tagged && (is_boolean(value) || is_integer(value)) => {
            let what = if is_boolean(value) { "a boolean" } else { "a number" };
            let message = format!("`{key}` must be text, and LLVM reads `{value}` as {what}");
            let old = format!("{key}: {value}");
            let finding = replacing(message, place, old, format!("{key}: !str {value}"));
            return findings
                .push(finding.with_help(format!("write `!str {value}`; quotes are not enough")));
        }
        Text if node.scalar().is_none() => "text".into(),
        Integer if value.is_empty() || is_boolean(value) || is_bad_number(value) => {
            "a number".into()
        }
        Boolean if !is_boolean(value) => "`true` or `false`".into(),
        Integers(count)
            if items.len() != count || items.iter().filter_map(Node::scalar).any(is_bad_number) =>
        {
            format!("a list of {count} numbers")
        }
        OneOf(words)
            if !(words.contains(&value) || key == ".value_kind" && is_hidden_kind(value)) =>
        {
            if let Some(near) = closest(value, words.iter().copied()) {
                let message = format!("`{key}` cannot be `{value}`; did you mean `{near}`?");
                return findings.push(replacing(message, place, value.into(), near.into()));
            }
            format!("one of {}", words.join(", "))
        }
        _ => return,
    };
    let given = if value.is_empty() { String::new() } else { format!("is `{value}`, but ") };
    findings.push(place.error(format!("`{key}` {given}must be {expected}")));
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
