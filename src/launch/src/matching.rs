//! Deciding where in the kernarg segment each of a launch's arguments goes.

use std::collections::HashSet;
use std::ops::Range;

use super::types::Type;
use super::{Element, StepKernel};
use code_object::{Argument, Kernel};
use diagnostic::{Code, Diagnostic, Origin, Span, closest, counted, listed};

pub const ARGUMENT_MISMATCH: Code = Code {
    name: "argument-mismatch",
    summary: "The launch's arguments are not the ones that the kernel declares.",
    explanation: "An entry with `offset` goes to that byte. The others match the metadata's \
        `.args` by name where a name is present and unique, and otherwise by position. For a \
        compiled source, names other than its own match by position too. With no `.args` at \
        all, arguments are laid out as C would. Each declared argument but padding must be \
        given once, with its declared size; a buffer takes 8 bytes. HIP copies only the bytes \
        that `.args` covers, so an argument that is not declared never reaches the kernel.",
};

/// Far above the 4 KiB that HIP allows.
pub const MAX_KERNARG_BYTES: u32 = 1 << 16;

/// What matching needs to know of an entry of `args`.
pub struct Entry<'a> {
    pub name: &'a str,
    pub span: &'a Option<Span>,
    pub offset: Option<u32>,
    /// The type and bits of a scalar.
    pub scalar: Option<(Element, u64)>,
}

impl Entry<'_> {
    pub fn size(&self) -> u32 {
        self.scalar.map_or(8, |(element, _)| element.size() as u32)
    }

    fn error(&self, problem: String) -> Diagnostic {
        let message = format!("`{}` {problem}", self.name);
        Diagnostic::blocked(&ARGUMENT_MISMATCH, Origin::Launch, message).at(self.span.clone())
    }

    fn warning(&self, problem: String) -> Diagnostic {
        let message = format!("`{}` {problem}", self.name);
        Diagnostic::warning(&ARGUMENT_MISMATCH, Origin::Launch, message).at(self.span.clone())
    }
}

/// The offset of each entry, which means nothing if any of the findings is an error.
pub fn place(
    entries: &[Entry],
    context: &StepKernel,
    at: &Option<Span>,
) -> (Vec<u32>, Vec<Diagnostic>) {
    let kernel = context.kernel;
    let declared: Vec<&Argument> = kernel.args().iter().filter(|arg| !arg.is_hidden()).collect();
    let undeclared =
        kernel.args().is_empty() && (kernel.metadata.is_none() || kernel.kernarg_bytes() > 0);
    let mut findings = Vec::new();
    let offsets = match undeclared {
        true => natural_offsets(entries),
        false => declared_offsets(entries, &declared, context, &mut findings),
    };
    let placed: Vec<(&Entry, Range<u32>)> = (entries.iter().zip(&offsets))
        .filter_map(|(entry, &offset)| Some((entry, offset?..offset?.saturating_add(entry.size()))))
        .collect();
    for (index, (entry, bytes)) in placed.iter().enumerate() {
        let problem = check_room(entry, bytes, &placed[..index], kernel);
        let declaration = || check_declaration(entry, bytes, &declared, &placed);
        findings.extend(problem.or_else(|| declaration().filter(|_| !undeclared)));
    }
    // A misspelt name has been reported already, and its argument is not missing as well.
    let misspelt = |arg: &Argument| {
        let unplaced = entries.iter().zip(&offsets).filter(|(_, offset)| offset.is_none());
        let names = unplaced.map(|(entry, _)| entry.name);
        arg.name.as_ref().is_some_and(|name| closest(name, names).is_some())
    };
    let by_offset = entries.iter().all(|entry| entry.offset.is_some());
    for (index, arg) in declared.iter().enumerate() {
        let given = placed.iter().any(|(_, bytes)| overlap(bytes, &arg.bytes()));
        if given || arg.size == 0 {
            continue;
        }
        // A convolution has a real argument of this name, so one that stands alone gets a word.
        let is_lone = !by_offset && declared.iter().filter(|it| is_padding(it)).count() == 1;
        if is_padding(arg) && !(is_lone && context.is_compiled) {
            if is_lone {
                let message = format!("`{}` is taken for padding, and is 0", arg.label(index));
                let note = Diagnostic::note(&ARGUMENT_MISMATCH, Origin::Launch, message);
                findings.push(note.at(at.clone()));
            }
        } else if !misspelt(arg) {
            let name = arg.label(index);
            let size = counted(arg.size, "byte");
            let message = format!("the launch lacks `{name}`, {size} at offset {}", arg.offset);
            let finding = Diagnostic::blocked(&ARGUMENT_MISMATCH, Origin::Launch, message);
            findings.push(finding.at(at.clone()));
        }
    }
    let into_lds = declared.iter().enumerate().find(|(_, arg)| arg.is_lds_pointer());
    if let Some((first, (index, arg))) = findings.iter_mut().find(|it| it.is_error()).zip(into_lds)
    {
        first.help.get_or_insert(format!(
            "`{}` points into LDS: give it as `type: u32, value: {}`, and its size as the launch's `lds`",
            arg.label(index),
            kernel.dynamic_lds_start()
        ));
    }
    (offsets.into_iter().map(Option::unwrap_or_default).collect(), findings)
}

fn overlap(a: &Range<u32>, b: &Range<u32>) -> bool {
    a.start < b.end && b.start < a.end
}

fn is_padding(arg: &Argument) -> bool {
    !arg.is_buffer() && arg.name.as_deref().is_some_and(names_padding)
}

/// `pad`, `_pad0`, `Padding_2` and the like.
fn names_padding(name: &str) -> bool {
    let letters = name.trim_matches(|c: char| !c.is_alphabetic());
    ["pad", "padding"].iter().any(|word| letters.eq_ignore_ascii_case(word))
}

/// As a C compiler lays out parameters.
fn natural_offsets(entries: &[Entry]) -> Vec<Option<u32>> {
    let place = |end: &mut u32, entry: &Entry| {
        let offset = entry.offset.unwrap_or(end.next_multiple_of(entry.size()));
        *end = offset + entry.size();
        Some(Some(offset))
    };
    entries.iter().scan(0, place).collect()
}

fn declared_offsets(
    entries: &[Entry],
    declared: &[&Argument],
    &StepKernel { kernel, is_compiled }: &StepKernel,
    findings: &mut Vec<Diagnostic>,
) -> Vec<Option<u32>> {
    let is_unique =
        |name: &&str| declared.iter().filter(|arg| arg.name.as_deref() == Some(name)).count() == 1;
    let names = declared.iter().filter_map(|arg| arg.name.as_deref());
    let names: HashSet<&str> = names.filter(is_unique).collect();
    let is_claimed = |arg: &Argument| {
        entries.iter().filter_map(|entry| entry.offset).any(|at| arg.bytes().contains(&at))
    };
    let unclaimed: Vec<&Argument> = declared.iter().copied().filter(|it| !is_claimed(it)).collect();
    let unplaced: Vec<&Entry> = entries.iter().filter(|entry| entry.offset.is_none()).collect();

    // A launch that lists every argument in order may use names of its own, unless the kernel's
    // author has named them all.
    let fits_its_place = |(entry, arg): (&&Entry, &&Argument)| {
        arg.name.as_deref() == Some(entry.name) || !names.contains(entry.name)
    };
    let is_in_order =
        unplaced.len() == unclaimed.len() && unplaced.iter().zip(&unclaimed).all(fits_its_place);
    let by_name = !(is_in_order && (is_compiled || names.len() < declared.len()));

    // Otherwise the entries that no name places take the nameless arguments in turn. Padding takes
    // part only if there are entries for it.
    let has_name = |arg: &Argument| arg.name.as_deref().is_some_and(|name| names.contains(name));
    let mut rest: Vec<&Argument> = unclaimed;
    if by_name {
        rest.retain(|arg| !has_name(arg));
        let takers = || unplaced.iter().filter(|entry| !names.contains(entry.name));
        if takers().count() < rest.len() && !takers().any(|entry| names_padding(entry.name)) {
            rest.retain(|arg| !is_padding(arg));
        }
    }
    let mut rest = rest.into_iter();
    let mut find = |entry: &Entry| {
        let found = match by_name && names.contains(entry.name) {
            true => declared.iter().copied().find(|arg| arg.name.as_deref() == Some(entry.name)),
            false => rest.next(),
        };
        if found.is_none() {
            let labels =
                declared.iter().enumerate().map(|(at, arg)| format!("`{}`", arg.label(at)));
            let help = match closest(entry.name, names.iter().copied()) {
                Some(near) if by_name && entries.iter().all(|other| other.name != near) => {
                    format!("did you mean `{near}`?")
                }
                _ if declared.is_empty() => "its metadata declares no arguments".into(),
                _ => format!("its metadata declares {}", listed(labels.take(32))),
            };
            let problem = format!("is not an argument of `{}`", kernel.name);
            findings.push(entry.error(problem).with_help(help));
        }
        found.map(|arg| arg.offset)
    };
    entries.iter().map(|entry| entry.offset.or_else(|| find(entry))).collect()
}

fn check_room(
    entry: &Entry,
    bytes: &Range<u32>,
    earlier: &[(&Entry, Range<u32>)],
    kernel: &Kernel,
) -> Option<Diagnostic> {
    let unstated = kernel.metadata.is_none() && kernel.kernarg_bytes() == 0;
    let segment = if unstated { MAX_KERNARG_BYTES } else { kernel.kernarg_bytes() };
    let hidden = kernel.args().iter().find(|arg| arg.is_hidden() && overlap(bytes, &arg.bytes()));
    let problem = match earlier.iter().find(|(_, other)| overlap(bytes, other)) {
        Some((other, _)) => format!("overlaps `{}`", other.name),
        None if bytes.end > segment => format!("ends past the {segment}-byte kernarg segment"),
        None => format!("overlaps `{}`, which the runtime fills in", hidden?.value_kind),
    };
    Some(entry.error(format!("at offset {} {problem}", bytes.start)))
}

fn check_declaration(
    entry: &Entry,
    bytes: &Range<u32>,
    declared: &[&Argument],
    placed: &[(&Entry, Range<u32>)],
) -> Option<Diagnostic> {
    let starts_here = declared.iter().find(|arg| arg.offset == bytes.start);
    let Some(arg) = starts_here.or(declared.iter().find(|it| it.bytes().contains(&bytes.start)))
    else {
        let problem = "is at an offset that `.args` does not cover, so HIP will not copy it";
        return Some(entry.warning(problem.into()));
    };
    // Entries with an offset may give the fields of a struct or a vector, or all the parts of a word.
    let inside = placed.iter().filter(|(_, other)| arg.bytes().contains(&other.start));
    let covered: usize = inside.map(|(_, other)| other.len()).sum();
    let is_part = entry.offset.is_some()
        && bytes.end <= arg.bytes().end
        && (arg.size > 8 || covered == arg.size as usize);
    let what = entry.scalar.map_or("a pointer".into(), |(element, _)| element.to_string());
    match entry.scalar {
        Some((_, bits)) if arg.is_buffer() && (bits != 0 || entry.size() != arg.size) => Some(
            entry
                .error("is a scalar, but the kernel declares a pointer".into())
                .with_help("give a `count`; or `type: u64, value: 0` for a null pointer"),
        ),
        _ if arg.bytes() != *bytes && !is_part => {
            let [ours, theirs] = [entry.size(), arg.size].map(|size| counted(size, "byte"));
            let at = arg.offset;
            let error = entry.error(format!(
                "is {what}, {ours}, but the kernel declares {theirs} at offset {at}"
            ));
            Some(match arg.size {
                9.. => error.with_help("give each field of a struct as an entry with an `offset`"),
                _ => error,
            })
        }
        Some((element, 1..)) if arg.bytes() == *bytes => {
            let theirs = arg.type_name.as_deref()?;
            (Type::named(theirs)?.is_float() != element.is_float())
                .then(|| entry.warning(format!("is {what}, but the kernel declares `{theirs}`")))
        }
        _ => None,
    }
}
