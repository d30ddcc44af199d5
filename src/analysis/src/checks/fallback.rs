//! That the entry for older firmware leaves the same values as preloading does. `prologue` calls it
//! once it knows that there are two entries to compare.

use std::collections::BTreeMap;

use super::declarations::error_if;
use super::{Context, Findings};
use crate::kernargs::{State, Tag, Trail, Use};
use abi::{Layout, Place};
use diagnostic::{Code, Diagnostic, Edit};
use isa::{ControlOp, Op};

pub const FALLBACK_MISMATCH: Code = Code {
    name: "fallback-mismatch",
    summary: "The two entries of a kernel that preloads leave different values",
    explanation: "Firmware that cannot preload runs the first 256 bytes, which must leave what \
        preloading would. The two are compared wherever code that both reach uses a register, so \
        the entries may hold arguments in different places until they join. `--entry both` runs \
        the two on the emulator.",
};

/// What the fallback entry has in a register where the other entry has something definite.
struct Difference {
    used: Use,
    found: Option<Tag>,
}

/// Compares the entries. `skipped` is the instructions that run in the first 256 bytes.
pub fn compare(cx: &Context, findings: &mut Findings, fallback: &Trail, skipped: &[usize]) {
    let mut by_source: BTreeMap<Option<usize>, Vec<Difference>> = BTreeMap::new();
    fallback.visit(cx.program, cx.cfg, |index, state| {
        for used in cx.kernargs.main.uses_at(index).iter().filter(|it| it.certain && !it.copied) {
            let Some((source, found)) = differs(cx, fallback, state, used) else { continue };
            let known = by_source.entry(source).or_default();
            if !known.iter().any(|it| it.used.fact.tag == used.fact.tag) {
                known.push(Difference { used: *used, found });
            }
        }
    });
    // With no load to blame, the place for one is before the prologue's last wait.
    let is_wait = |&&index: &&usize| cx.instruction(index).op == Op::Control(ControlOp::Wait);
    let Some(&end) = skipped.iter().rfind(is_wait).or(skipped.first()) else { return };
    for (source, differences) in by_source {
        findings.push(mismatch(cx, source.unwrap_or(end), source.is_some(), &differences));
    }
}

/// The load to blame and what it leaves, if the fallback entry never has what `used` expects.
fn differs(
    cx: &Context,
    fallback: &Trail,
    state: &State,
    used: &Use,
) -> Option<(Option<usize>, Option<Tag>)> {
    let wanted = used.fact.tag;
    let is_padding = wanted.bytes().is_some_and(|bytes| {
        cx.kernel.metadata.is_some() && cx.kernargs.layout.args_in(bytes).next().is_none()
    });
    let facts = state.about(used.fact.register());
    if is_padding
        || matches!(wanted, Tag::Disabled(_) | Tag::PointerHigh)
        || facts.iter().any(|it| it.tag == wanted)
    {
        return None;
    }
    match state.only(used.fact.register()) {
        Some(found) => Some((facts.first()?.source, Some(found))),
        None => (fallback.complete && facts.is_empty()).then_some((None, None)),
    }
}

fn mismatch(cx: &Context, at: usize, is_load: bool, differences: &[Difference]) -> Diagnostic {
    let layout = &cx.kernargs.layout;
    let Difference { used, found } = &differences[0];
    let register = used.fact.register();
    let wanted = describe(layout, used.fact.tag);
    let message = match found {
        Some(Tag::NotPreloaded) => {
            format!("the fallback entry does not load {register}, where preloading puts {wanted}")
        }
        Some(tag) => format!(
            "the fallback entry puts {} in {register}, where preloading puts {wanted}",
            describe(layout, *tag)
        ),
        None => format!(
            "the fallback entry puts another value in {register}, where preloading puts {wanted}"
        ),
    };
    let mut finding = cx
        .finding(error_if(found.is_some()), &FALLBACK_MISMATCH, at, message)
        .with_help("this is right on firmware that preloads, and wrong on older firmware and MI210")
        .with_related(cx.span(used.index), format!("{register} is used here"));
    finding.count = differences.len() as u64;
    let pointer = layout.entry.kernarg_ptr().map(Place::Sgprs);
    let preloaded = layout
        .entry
        .preloaded()
        .find(|&(_, it)| used.fact.tag.bytes().is_some_and(|bytes| bytes.start == it));
    match (found.and_then(Tag::bytes), used.fact.tag.bytes(), preloaded.zip(pointer)) {
        (Some(found), Some(wanted), _) if is_load => {
            shifted(cx, finding, at, i64::from(wanted.start) - i64::from(found.start), differences)
        }
        (_, _, Some(((sgpr, offset), pointer)))
            if *found == Some(Tag::NotPreloaded)
                && cx.instruction(at).op == Op::Control(ControlOp::Wait) =>
        {
            let line = format!("s_load_dword s{sgpr}, {pointer}, {offset:#x}");
            finding.with_fix(format!("load s{sgpr}"), cx.span(at), Edit::InsertBefore(line))
        }
        _ => finding,
    }
}

/// Offers to move a load by `bytes`, if its offset is written as a number and all of it is off.
fn shifted(
    cx: &Context,
    finding: Diagnostic,
    load: usize,
    bytes: i64,
    differences: &[Difference],
) -> Diagnostic {
    let instruction = cx.instruction(load);
    let all_wrong =
        instruction.register(0).is_some_and(|to| usize::from(to.count) == differences.len());
    let offset = instruction.operands.get(2).and_then(|it| it.integer()).filter(|_| all_wrong);
    let (Some(offset), Some(span)) = (offset, cx.span(load)) else { return finding };
    let line = cx.program.source.text(&span).unwrap_or_default();
    let code = line.split([';', '/']).next().unwrap_or_default().trim();
    let Some((start, written)) = code.rsplit_once(',') else { return finding };
    if ![format!("{offset:#x}"), offset.to_string()].contains(&written.trim().to_lowercase())
        || offset + bytes < 0
    {
        return finding;
    }
    let edit = Edit::Replace { old: code.into(), new: format!("{start}, {:#x}", offset + bytes) };
    finding.with_fix(format!("load from {:#x}", offset + bytes), span, edit)
}

fn describe(layout: &Layout, tag: Tag) -> String {
    match (tag, tag.bytes()) {
        (_, Some(bytes)) => layout.describe(bytes),
        (Tag::Entry(value, _), _) => format!("the {value}"),
        (Tag::Pointer(0), _) => "the kernarg pointer".into(),
        (Tag::Pointer(offset), _) => format!("the kernarg pointer plus {offset}"),
        _ => "something else".into(),
    }
}
