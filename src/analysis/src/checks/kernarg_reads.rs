//! The bytes that the code takes from the kernarg segment, against the arguments that are there.

use std::collections::BTreeMap;
use std::ops::Range;

use super::declarations::Declaration::{Directive, Key};
use super::declarations::error_if;
use super::{Context, Findings};
use crate::kernargs::{Tag, Trail, Use};
use abi::{Hidden, overlap};
use diagnostic::{Code, Diagnostic, Severity};
use isa::{AddressStep, Unit};

pub const CODES: &[Code] = &[KERNARG_MISALIGNED, KERNARG_UNDECLARED];

const KERNARG_MISALIGNED: Code = Code {
    name: "kernarg-misaligned",
    summary: "A load from the kernarg segment does not line up with a dword or with its pointer",
    explanation: "A scalar load ignores the low two bits of its address, so it returns the dword \
        that holds the byte asked for. Load that dword and shift. An address whose low half is the \
        high half of a pointer argument comes from a load that is four bytes off.",
};

const KERNARG_UNDECLARED: Code = Code {
    name: "kernarg-undeclared",
    summary: "The code uses kernarg bytes that no argument covers",
    explanation: "HIP does not pass the caller's buffer through. It copies each entry of the \
        metadata's `.args` by offset and size, and fills only the hidden arguments listed there, so \
        every other byte is undefined. Fix the load's offset or declare the argument. A wide load \
        may run over padding or past the end, as long as nothing uses those dwords. A kernel \
        with no `.args` at all may use its whole segment, though HIP cannot launch it.",
};

pub fn check(cx: &Context, findings: &mut Findings) {
    let trail = &cx.kernargs.main;
    for access in trail.accesses.iter().filter(|it| it.asked != it.offset) {
        let asked = access.asked;
        let offset = access.offset;
        let message = format!(
            "a scalar load drops its address's low bits, so this reads kernarg offset {offset}, not {asked}"
        );
        let finding =
            cx.finding(error_if(access.certain), &KERNARG_MISALIGNED, access.index, message);
        findings.push(
            finding.with_help(format!("load from {offset:#x}, and shift if a part is meant")),
        );
    }
    let Some(covered) = covered(cx) else { return };
    let mut by_source: BTreeMap<Option<usize>, Vec<&Use>> = BTreeMap::new();
    for used in trail.uses.iter().filter(|it| is_stray(cx, trail, &covered, it)) {
        by_source.entry(used.fact.source).or_default().push(used);
    }
    let mut reports = by_source.iter().filter_map(|(&source, uses)| undeclared(cx, source, uses));
    if cx.kernel.metadata.is_some() && cx.kernel.args().is_empty() {
        // One cause, however many loads show it.
        let first = reports.next().map(|it| Diagnostic { count: by_source.len() as u64, ..it });
        first.into_iter().for_each(|finding| findings.push(finding));
    } else {
        reports.for_each(|finding| findings.push(finding));
    }
    half_pointers(cx, findings, trail, &by_source);
}

/// The bytes that hold something, sorted and merged, if the object says.
fn covered(cx: &Context) -> Option<Vec<Range<u32>>> {
    let mut ranges: Vec<_> = cx.kernel.args().iter().map(|arg| arg.bytes()).collect();
    // Only HIP needs `.args`. Any other host fills the whole segment itself.
    if ranges.is_empty() {
        let segment = 0..cx.kernel.kernarg_bytes();
        if segment.is_empty() && cx.kernel.metadata.is_none() {
            return None;
        }
        ranges.push(segment);
    }
    ranges.sort_by_key(|bytes| bytes.start);
    ranges.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        last.end = if touches { last.end.max(next.end) } else { last.end };
        touches
    });
    Some(ranges)
}

fn is_covered(covered: &[Range<u32>], tag: Tag) -> bool {
    tag.bytes().is_some_and(|bytes| {
        let next = covered.get(covered.partition_point(|range| range.end <= bytes.start));
        next.is_some_and(|range| overlap(range, &bytes).is_some())
    })
}

/// Whether this computes with kernarg bytes that hold nothing.
fn is_stray(cx: &Context, trail: &Trail, covered: &[Range<u32>], used: &Use) -> bool {
    if used.copied
        || !matches!(used.fact.tag, Tag::Bytes { .. })
        || is_covered(covered, used.fact.tag)
    {
        return false;
    }
    let mut loads = trail.accesses.iter().filter(|it| Some(it.index) == used.fact.source);
    if loads.any(|it| it.is_elsewhere(cx.kernel)) {
        return false;
    }
    let instruction = cx.instruction(used.index);
    // Compilers name a pair for the sake of one half, and spill a whole load for one dword of it.
    let is_arithmetic = matches!(instruction.unit(), Unit::Scalar | Unit::Vector);
    let other_half = |it: &Use| it.operand == used.operand && is_covered(covered, it.fact.tag);
    let rides_along = used.operand.count > 1 && trail.uses_at(used.index).iter().any(other_half);
    !(is_arithmetic && rides_along || instruction.address_step() == Some(AddressStep::Spill))
}

fn undeclared(cx: &Context, source: Option<usize>, uses: &[&Use]) -> Option<Diagnostic> {
    let offsets = uses.iter().filter_map(|used| match used.fact.tag {
        Tag::Bytes { offset, size } => {
            Some((i64::from(offset), i64::from(offset) + i64::from(size)))
        }
        _ => None,
    });
    let start = offsets.clone().min()?.0;
    let end = offsets.max()?.1;
    let first = uses.iter().find(|it| it.certain).or(uses.first())?;
    let size = cx.kernel.kernarg_bytes();
    let bytes = format!("kernarg bytes {start} to {}", end - 1);
    let what = match start {
        ..0 => format!("{bytes}, before the segment"),
        _ if start >= size.into() => format!("{bytes}, past the end of the {size}-byte segment"),
        _ => format!("{bytes}, which no argument covers"),
    };
    let user = cx.place(first.index, source.unwrap_or(first.index));
    let message = |verb| format!("this {verb} {what}, and the value is used {user}");
    let severity = error_if(first.certain);
    let finding = match source {
        Some(load) => cx.finding(severity, &KERNARG_UNDECLARED, load, message("reads")),
        None => {
            let at = Directive(".amdhsa_user_sgpr_kernarg_preload_length");
            cx.finding_about(severity, &KERNARG_UNDECLARED, at, message("preloads"))
        }
    };
    let register = first.fact.register();
    Some(
        finding
            .with_help(advice(cx, start))
            .with_related(cx.span(first.index), format!("{register} is used here"))
            .with_related(cx.declared_at(Key(".args")), "the arguments"),
    )
}

fn advice(cx: &Context, offset: i64) -> String {
    let layout = &cx.kernargs.layout;
    let explicit = layout.args.iter().filter(|slot| !slot.hidden);
    let block = explicit.clone().map(|slot| u64::from(slot.bytes.end)).max().unwrap_or(0);
    let in_block = offset - block.next_multiple_of(8) as i64;
    let hidden = Hidden::ALL.iter().find(|it| i64::from(it.block_offset) == in_block);
    let unread = explicit
        .filter(|slot| slot.sgprs.len() < slot.bytes.len().div_ceil(4) && slot.loads.is_empty());
    match (unread.min_by_key(|slot| offset.abs_diff(slot.bytes.start.into())), hidden) {
        (Some(slot), _) => {
            format!(
                "`{}` is at offset {:#x} and is never loaded; is that the one meant?",
                slot.name, slot.bytes.start
            )
        }
        _ if layout.args.is_empty() => "fix the offset, or raise the segment's size".into(),
        (_, Some(hidden)) if layout.args.iter().any(|slot| slot.hidden) => {
            format!(
                "if this is `{}`, list it in `.args`, or the runtime will not fill it",
                hidden.kind
            )
        }
        _ => "fix the offset, or declare the argument in `.args` and the segment's size".into(),
    }
}

/// Addresses that start in the middle of a pointer argument.
fn half_pointers(
    cx: &Context,
    findings: &mut Findings,
    trail: &Trail,
    told: &BTreeMap<Option<usize>, Vec<&Use>>,
) {
    let pointers =
        cx.kernel.args().iter().enumerate().filter(|(_, arg)| arg.is_buffer() && arg.size == 8);
    let high_halves: BTreeMap<_, _> =
        pointers.map(|(index, arg)| (arg.offset.saturating_add(4), (index, arg))).collect();
    let mut seen = Vec::new();
    for used in trail.uses.iter().filter(|it| it.certain && it.fact.slot == it.operand.index) {
        let Some((index, arg)) = used.fact.tag.bytes().and_then(|it| high_halves.get(&it.start))
        else {
            continue;
        };
        let base = cx.instruction(used.index).memory_operands().and_then(|roles| roles.base);
        let is_address = base == Some(used.operand) && used.operand.count > 1;
        if is_address && !told.contains_key(&used.fact.source) && !seen.contains(index) {
            seen.push(*index);
            let name = arg.label(*index);
            let at = used.fact.source.unwrap_or(used.index);
            let message = format!(
                "{} is used as an address, but starts with the high half of `{name}`",
                used.operand
            );
            findings.push(
                cx.finding(Severity::Error, &KERNARG_MISALIGNED, at, message)
                    .with_help(format!("`{name}` is at offset {:#x}", arg.offset))
                    .with_related(cx.span(used.index).filter(|_| at != used.index), "used here"),
            );
        }
    }
}

#[cfg(test)]
#[rustfmt::skip]
mod tests {
    use super::CODES;
    use crate::checks::test_edits::{PLAIN, SCALE, check};

    #[test]
    fn used_bytes_must_belong_to_an_argument() {
        check(CODES, include_str!("../../../../tests/cases/kernarg_missing_arg/bad.s"), &[],
            "s7, s[0:1], 0xc //^ error: this reads kernarg bytes 12 to 15, past the end of the 12-byte segment, and the value is used on line 14");
        check(CODES, SCALE, &[("0x14", "0x40")], "0x40 //^ error: this reads kernarg bytes 64 to 67, past the end");
        check(CODES, SCALE, &[("      - {.name: count", "#")],
            "preload_length //^ error: this preloads kernarg bytes 16 to 19, which no argument covers");
        check(CODES, &SCALE.replace("      - {", "#").replace(".args:", ""), &[], "");
    }

    #[test]
    fn a_wide_load_may_run_past_the_end() {
        check(CODES, PLAIN, &[("s_load_dwordx2 s[4:5]", "s_load_dwordx8 s[8:15], s[0:1], 0\ns_load_dwordx2 s[4:5]")], "");
    }

    #[test]
    fn a_pointer_that_one_path_replaces_may_lead_to_a_longer_table() {
        let read = "s_load_dword s9, s[0:1], 0x40\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v1, s9\ns_endpgm";
        check(CODES, PLAIN, &[("s_endpgm", read)], "0x40 //^ error: this reads kernarg bytes 64 to 67");
        let swap = format!("s_cmp_eq_u32 s4, 0\ns_cbranch_scc1 join\ns_mov_b64 s[0:1], s[4:5]\njoin: {read}");
        check(CODES, PLAIN, &[("s_endpgm", &swap)], "");
    }

    #[test]
    fn loads_must_line_up() {
        check(CODES, SCALE, &[("0x14", "0x16")], "0x16 //^ error: a scalar load drops its address's low bits, so this reads kernarg offset 20, not 22");
        check(CODES, PLAIN, &[("s[0:1], 0x0", "s[0:1], 0x4")], "0x4 //^ error: s[4:5] is used as an address, but starts with the high half of `out`");
    }
}
