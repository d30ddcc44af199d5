//! Finds what is wrong with a metadata block. LLVM says only "invalid HSA metadata", at its end.
//!
//! The rules are those of LLVM's `MetadataVerifier`. They run only after it has refused a block,
//! so a rule that is too strict can mislead but cannot fail a build.

use crate::diagnostic::{Code, Diagnostic, Edit, Origin, closest, listed};
use crate::object::Node;
use crate::toolchain::source::Source;

pub const METADATA: Code = Code {
    name: "invalid-metadata",
    summary: "The metadata block is not valid YAML, lacks a key, or has a value of the wrong kind",
    explanation: "The runtime finds a kernel and its arguments through the YAML between \
        `.amdgpu_metadata` and `.end_amdgpu_metadata`. The assembler evaluates no symbols there, \
        and reads `true` or `12` as a boolean or a number even in quotes: write `!str 12`.",
};

#[derive(Clone, Copy)]
enum Kind {
    Text,
    Integer,
    Boolean,
    OneOf(&'static [&'static str]),
    Integers(usize),
    ListOf(&'static Schema),
}

struct Schema {
    noun: &'static str,
    required: &'static [(&'static str, Kind)],
    optional: &'static [(&'static str, Kind)],
}

use Kind::{Boolean, Integer, Integers, ListOf, OneOf, Text};

const ROOT: Schema = Schema {
    noun: "the metadata",
    required: &[("amdhsa.version", Integers(2)), ("amdhsa.kernels", ListOf(&KERNEL))],
    optional: &[],
};

const KERNEL: Schema = Schema {
    noun: "this kernel's metadata",
    required: &[
        (".name", Text),
        (".symbol", Text),
        (".kernarg_segment_size", Integer),
        (".kernarg_segment_align", Integer),
        (".group_segment_fixed_size", Integer),
        (".private_segment_fixed_size", Integer),
        (".wavefront_size", Integer),
        (".sgpr_count", Integer),
        (".vgpr_count", Integer),
        (".max_flat_workgroup_size", Integer),
    ],
    optional: &[
        (".args", ListOf(&ARGUMENT)),
        (".language", OneOf(&["OpenCL C", "OpenCL C++", "HCC", "HIP", "OpenMP", "Assembler"])),
        (".language_version", Integers(2)),
        (".reqd_workgroup_size", Integers(3)),
        (".workgroup_size_hint", Integers(3)),
        (".sgpr_spill_count", Integer),
        (".vgpr_spill_count", Integer),
        (".uniform_work_group_size", Integer),
        (".workgroup_processor_mode", Integer),
        (".uses_dynamic_stack", Boolean),
    ],
};

const ACCESS: Kind = OneOf(&["read_only", "write_only", "read_write"]);

const ARGUMENT: Schema = Schema {
    noun: "this argument",
    required: &[(".size", Integer), (".offset", Integer), (".value_kind", OneOf(VALUE_KINDS))],
    optional: &[
        (".name", Text),
        (".type_name", Text),
        (".pointee_align", Integer),
        (".address_space", OneOf(&["private", "global", "constant", "local", "generic", "region"])),
        (".access", ACCESS),
        (".actual_access", ACCESS),
        (".is_const", Boolean),
        (".is_restrict", Boolean),
        (".is_volatile", Boolean),
        (".is_pipe", Boolean),
    ],
};

/// Less the hidden kinds, which [`is_hidden_kind`] knows.
const VALUE_KINDS: &[&str] =
    &["by_value", "global_buffer", "dynamic_shared_pointer", "sampler", "image", "pipe", "queue"];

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
        Integer if !is_integer(value) => {
            "a number; symbols and expressions are not evaluated here".into()
        }
        Boolean if !is_boolean(value) => "`true` or `false`".into(),
        Integers(count)
            if children.len() != count
                || !children.iter().all(|it| is_integer(&it.value) || it.value.contains('\\')) =>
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

fn is_hidden_kind(kind: &str) -> bool {
    const BY_AXIS: [&str; 4] = ["block_count", "group_size", "remainder", "global_offset"];
    const SINGLE: &str = "grid_dims none printf_buffer hostcall_buffer heap_v1 default_queue \
        completion_action multigrid_sync_arg dynamic_lds_size private_base shared_base queue_ptr";
    let Some(name) = kind.strip_prefix("hidden_") else { return false };
    match name.rsplit_once('_') {
        Some((stem, "x" | "y" | "z")) => BY_AXIS.contains(&stem),
        _ => SINGLE.split(' ').any(|single| single == name),
    }
}

fn is_boolean(value: &str) -> bool {
    matches!(value, "true" | "True" | "TRUE" | "false" | "False" | "FALSE")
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
