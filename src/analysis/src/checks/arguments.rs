//! The metadata's `.args`, against one another and against the segment that holds them.

use super::declarations::Declaration::{ArgumentKey, Key};
use super::declarations::error_if;
use super::{Context, Findings};
use abi::{Hidden, How, overlap};
use code_object::Argument;
use diagnostic::{Code, Diagnostic, Severity, counted};

pub const CODES: &[Code] = &[ARGUMENT_OVERLAP, ARGUMENT_SIZE, ARGUMENT_OFFSET];

const ARGUMENT_OVERLAP: Code = Code {
    name: "argument-overlap",
    summary: "Two arguments share bytes of the kernarg segment",
    explanation: "The runtime copies each entry of `.args` to its `.offset`, so one argument \
        overwrites the other, and the bytes where it was meant to go stay undefined.",
};

const ARGUMENT_SIZE: Code = Code {
    name: "argument-size",
    summary: "An argument's size does not suit its kind",
    explanation: "A `global_buffer` is an 8-byte pointer, and each hidden argument has a fixed \
        size. The runtime copies `.size` bytes, so a short pointer arrives without its high half.",
};

const ARGUMENT_OFFSET: Code = Code {
    name: "argument-offset",
    summary: "An argument lies outside the kernarg segment, or where no scalar load can reach it",
    explanation: "The runtime allocates `.kernarg_segment_size` bytes, so an argument that ends \
        past them does not arrive. Scalar loads and preloading move whole dwords, so an argument of \
        4 bytes or more belongs at a multiple of 4. A pointer need not be at a multiple of 8.",
};

pub fn check(cx: &Context, findings: &mut Findings) {
    let args = cx.kernel.args();
    let mut order: Vec<usize> = (0..args.len()).collect();
    order.sort_by_key(|&index| args[index].offset);
    let mut furthest: Option<usize> = None;
    for index in order {
        let arg = &args[index];
        let own = size(cx, index, arg);
        let shared = furthest.and_then(|other| overlapping(cx, other.min(index), other.max(index)));
        // An argument of the wrong size would be blamed twice, once through its neighbour.
        let sound = own.is_none();
        own.or(shared)
            .or_else(|| alignment(cx, index, arg))
            .into_iter()
            .for_each(|finding| findings.push(finding));
        if sound && furthest.is_none_or(|other| args[other].bytes().end < arg.bytes().end) {
            furthest = Some(index);
        }
    }
    outside(cx).into_iter().chain(segment_alignment(cx)).for_each(|finding| findings.push(finding));
}

fn segment_alignment(cx: &Context) -> Option<Diagnostic> {
    let align = cx.kernel.metadata.as_ref()?.kernarg_align;
    (align > 0 && !align.is_power_of_two()).then(|| {
        let key = Key(".kernarg_segment_align");
        let message =
            format!("the kernarg segment's alignment is {align}, which is no power of two");
        cx.setting(cx.finding_about(Severity::Warning, &ARGUMENT_OFFSET, key, message), key, 8)
    })
}

/// Whether the code may depend on an argument.
fn matters(cx: &Context, index: usize) -> bool {
    cx.kernargs.layout.args.get(index).is_some_and(|slot| slot.how != How::Unused)
}

fn size(cx: &Context, index: usize, arg: &Argument) -> Option<Diagnostic> {
    let name = arg.label(index);
    let key = ArgumentKey(index, ".size");
    let (wanted, kind) = match Hidden::of(&arg.value_kind) {
        Some(hidden) => (hidden.size, hidden.kind),
        None if arg.is_buffer() => (8, "a pointer"),
        None => return None,
    };
    (arg.size != wanted).then(|| {
        let message =
            format!("`{name}` has {}, and {kind} has {wanted}", counted(arg.size, "byte"));
        let severity = error_if(arg.size < wanted && matters(cx, index));
        cx.setting(cx.finding_about(severity, &ARGUMENT_SIZE, key, message), key, wanted)
    })
}

fn alignment(cx: &Context, index: usize, arg: &Argument) -> Option<Diagnostic> {
    (matches!(arg.size, 4 | 8) && !arg.offset.is_multiple_of(4) && matters(cx, index)).then(|| {
        let message = format!(
            "`{}` is at offset {}, which is not a multiple of 4",
            arg.label(index),
            arg.offset
        );
        cx.finding_about(
            Severity::Warning,
            &ARGUMENT_OFFSET,
            ArgumentKey(index, ".offset"),
            message,
        )
    })
}

/// The later entry is blamed, as offsets are written from the top down.
fn overlapping(cx: &Context, earlier: usize, later: usize) -> Option<Diagnostic> {
    let args = cx.kernel.args();
    let first = &args[earlier];
    let second = &args[later];
    let shared = overlap(&first.bytes(), &second.bytes())?;
    let name = second.label(later);
    let other = first.label(earlier);
    let message =
        format!("`{name}` overlaps `{other}` at bytes {} to {}", shared.start, shared.end - 1);
    let key = ArgumentKey(later, ".offset");
    let finding = cx.finding_about(Severity::Error, &ARGUMENT_OVERLAP, key, message).with_related(
        cx.declared_at(ArgumentKey(earlier, ".offset")),
        format!("`{other}` is here"),
    );
    let align = 1 << second.size.trailing_zeros().min(3);
    let next = args[later - 1].bytes().end.checked_next_multiple_of(align)?;
    let room = next..next.saturating_add(second.size);
    let taken =
        |(index, arg): (usize, &Argument)| index != later && overlap(&arg.bytes(), &room).is_some();
    Some(if args.iter().enumerate().any(taken) { finding } else { cx.setting(finding, key, next) })
}

fn outside(cx: &Context) -> Option<Diagnostic> {
    let args = cx.kernel.args();
    let size = cx.kernel.kernarg_bytes();
    let beyond = || args.iter().enumerate().filter(|(_, arg)| arg.bytes().end > size);
    let read = beyond().find(|&(index, _)| matters(cx, index));
    let (index, arg) = read.or_else(|| beyond().next())?;
    let name = arg.label(index);
    let end = beyond().map(|(_, arg)| arg.bytes().end).max()?;
    let message =
        format!("`{name}` ends at byte {}, past the {size}-byte kernarg segment", arg.bytes().end);
    let key = Key(".kernarg_segment_size");
    // Offsets in step with the code point to a stale size; otherwise the offset is the slip.
    let (at, other) = match read {
        Some(_) => (key, ArgumentKey(index, ".offset")),
        None => (ArgumentKey(index, ".offset"), key),
    };
    let mut finding = cx
        .finding_about(error_if(read.is_some()), &ARGUMENT_OFFSET, at, message)
        .with_help(format!("the arguments need `.kernarg_segment_size: {end}`"))
        .with_related(cx.declared_at(other), "declared here");
    finding.count = beyond().count() as u64;
    Some(cx.setting(finding, key, end))
}

#[cfg(test)]
#[rustfmt::skip]
mod tests {
    use super::CODES;
    use crate::checks::test_edits::{SCALE, check};

    #[test]
    fn arguments_must_fit_side_by_side_in_the_segment() {
        check(CODES, SCALE, &[("a, .offset: 20", "a, .offset: 16")],
            ".name: a, //^ error: `a` overlaps `count` at bytes 16 to 19 ... fix:");
        check(CODES, SCALE, &[("a, .offset: 20", "a, .offset: 18")], ".name: a, //^ error: `a` overlaps `count`");
        check(CODES, SCALE, &[("segment_size: 24", "segment_size: 20")],
            ".kernarg_segment_size //^ error: `a` ends at byte 24, past the 20-byte kernarg segment ... fix:");
        check(CODES, SCALE, &[("out, .offset: 8, .size: 8", "out, .offset: 8, .size: 4")],
            ".name: out //^ error: `out` has 4 bytes, and a pointer has 8 ... fix:");
        check(CODES, SCALE, &[("a, .offset: 20", "a, .offset: 22"), ("segment_size: 24", "segment_size: 28")],
            ".name: a, //^ warning: `a` is at offset 22");
        check(CODES, SCALE, &[("segment_align: 8", "segment_align: 24")], "segment_align //^ warning: the kernarg segment's alignment is 24 ... fix:");
    }
}
