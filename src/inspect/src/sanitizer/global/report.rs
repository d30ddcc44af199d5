//! From conflicts in global memory to one finding for each thing that is missing.

use rustc_hash::FxHashSet;

use super::log::LaneRace;
use super::verdict::{Conflict, Fault, Side};
use crate::effect::Area;
use crate::occurrences::{Cause, Line, Occurrence, Occurrences, causes, describe_bytes, line};
use diagnostic::{Code, Diagnostic, Edit, Origin, Severity};
use emulator::Context;
use isa::{CacheControl, Counter, Scope};

pub const CODES: [Code; 7] = [
    WORKGROUP_RACE,
    WAVE_RACE,
    LANE_RACE,
    MISSING_RELEASE,
    MISSING_ACQUIRE,
    CACHED_FLAG,
    ORDER_NOT_CHECKED,
];

const WORKGROUP_RACE: Code = Code {
    name: "workgroup-race",
    summary: "Two workgroups use the same bytes with no flag between, and one writes.",
    explanation: "Workgroups run in any order, so either may come first. Usually the address \
        leaves out a workgroup id, tiles overlap, or a reader does not wait for a flag. It is a \
        warning if they write the same values, or if a load only looks before an atomic minimum \
        or maximum. Atomics do not race. Nor does a load of up to 8 bytes that passes the caches, \
        with a store that does: that is how relaxed atomics are compiled.",
};

const WAVE_RACE: Code = Code {
    name: "wave-race",
    summary: "Two waves use the same global bytes with no barrier between, and one writes.",
    explanation: "Like `lds-race`, but in global memory. Put a barrier between the two accesses, \
        or use atomics. Waves may all store the same value.",
};

const LANE_RACE: Code = Code {
    name: "lane-race",
    summary: "Lanes of one store give different values to the same global bytes.",
    explanation: "Nothing promises which lane's value stays. Usually the address leaves out the \
        lane's id, or EXEC should hold one lane.",
};

const MISSING_RELEASE: Code = Code {
    name: "missing-release",
    summary: "A flag or a barrier announces an access that may not be complete.",
    explanation: "A flag can overtake the data that it announces. Wait for the data's stores \
        before writing the flag. On gfx942 and gfx950 each die has its own L2, so first write it \
        back with `buffer_wbl2 sc1`, or store with `sc1`. Scalar stores need `s_dcache_wb` or \
        `glc`. Where a workgroup is spread over compute units (WGP mode, `tg_split`), a barrier \
        needs the same wait. A write-back that is not waited for is only a note if nothing else was \
        in flight, since clang 22 leaves the wait out there.\n\n\
        Source: the memory model in LLVM's `AMDGPUUsage`.",
};

const MISSING_ACQUIRE: Code = Code {
    name: "missing-acquire",
    summary: "A load of what another wave wrote may come from a stale cache.",
    explanation: "Caches are not told of others' stores. After the flag has been read and waited \
        for, invalidate them, or give the load a policy that passes them. Where a workgroup is \
        spread over compute units (WGP mode, `tg_split`), each wave must do so after a barrier \
        too. The scalar cache is not told even of its own wave's vector stores.\n\n\
        Source: the memory model in LLVM's `AMDGPUUsage`.",
};

const CACHED_FLAG: Code = Code {
    name: "cached-flag",
    summary: "A flag is polled or set through a cache.",
    explanation: "A load that hits in a cache gives the old value for ever, and a store that stays \
        in one is never seen, so the kernel may hang. Give both the policy of their scope: `glc` \
        (with `dlc` on gfx10), `sc1` on gfx942 and gfx950, or `scope:SCOPE_DEV` on gfx12.",
};

const ORDER_NOT_CHECKED: Code = Code {
    name: "order-not-checked",
    summary: "The launch is too large for all its global accesses to be checked for races.",
    explanation: "The sanitizer keeps 8 million runs of consecutive bytes, and spends about a \
        second on following flags. Races among later accesses are not found. Run a smaller launch \
        to check them.",
};

/// What two conflicts may have in common.
#[derive(PartialEq, Eq, Hash)]
enum Link {
    Race {
        region: usize,
        is_one_workgroup: bool,
    },
    Release(Line),
    InFlight(Line),
    /// After this flag, or after any barrier.
    Acquire(Option<Line>),
    Flag(Line),
}

/// `unawaited` are loads whose missing wait has been reported already.
pub fn findings(
    context: &Context,
    seen: &Occurrences<Conflict>,
    unawaited: &FxHashSet<usize>,
) -> Vec<Diagnostic> {
    let is_new = |fault| !matches!(fault, Fault::Unread { flag } if unawaited.contains(&flag));
    let causes = causes(seen.iter().filter(|it| is_new(it.detail.fault)), |it| {
        let Conflict { sides: [first, second], region, fault, .. } = it.detail;
        // One wait serves a barrier and the flag after it.
        let operation = match fault {
            Fault::InFlight { operation, .. } => Some(Link::InFlight(line(context, operation))),
            _ => None,
        };
        operation.into_iter().chain([match fault {
            Fault::Race { .. } => Link::Race {
                region,
                is_one_workgroup: first.site.workgroup == second.site.workgroup,
            },
            Fault::CachedFlag(_) => Link::Flag(line(context, it.at.pc)),
            Fault::Unflushed | Fault::InFlight { .. } => Link::Release(line(context, it.at.pc)),
            Fault::Unread { flag } => Link::Acquire(Some(line(context, flag))),
            Fault::Stale { flag, .. } => Link::Acquire(flag.map(|it| line(context, it))),
        }])
    });
    causes.into_iter().map(|cause| finding(context, cause)).collect()
}

fn finding(context: &Context, mut cause: Cause<Conflict>) -> Diagnostic {
    // The worst comes first, and then the earliest, before which a fix serves them all.
    cause.0.sort_by_key(|it| match it.detail.fault {
        Fault::Race { severity, .. } => (severity, false, it.at.pc as u64),
        fault => (Severity::Error, fault != Fault::Unflushed, it.at.site.step),
    });
    let processor = context.machine.processor;
    let at = cause.first().at.pc;
    let &Conflict { sides: [first, second], region, bytes, fault } = &cause.first().detail;
    let instruction = |pc: usize| &context.program.code[pc].instruction;
    let place = |pc| context.program.place(pc, at);
    let name = |pc| format!("the {} {}", instruction(pc).mnemonic, place(pc));
    let is_one_workgroup = first.site.workgroup == second.site.workgroup;
    let who = |side: Side| match is_one_workgroup {
        true => format!("wave {}", side.site.wave),
        false => context.describe_workgroup(side.site.workgroup),
    };
    let does = |side: Side| format!("{} {} {}", who(side), side.kind.verb(), place(side.pc));
    let what = format!("{} of {}", describe_bytes(bytes), Area::Region(region).name(context));
    let verb = second.kind.verb();
    let then = format!("{} {verb} {what} {}", who(second), place(second.pc));
    let wait_for = |pc| {
        let counter = instruction(pc).counters().first().copied().unwrap_or(Counter::Load);
        counter.wait(processor, 0)
    };
    let caches =
        |control: CacheControl| control.instructions(processor).into_iter().map(String::from);
    let (code, message, lines): (_, _, Vec<String>) = match fault {
        Fault::Race { .. } if is_one_workgroup => (
            WAVE_RACE,
            format!("this {verb} {what}, which {}, with no barrier between", does(first)),
            vec![],
        ),
        Fault::Race { .. } => {
            let (also, why) = if first.kind == second.kind {
                ("also ", "")
            } else {
                ("", ", with nothing between")
            };
            let other = format!("{} {also}{} {}", who(first), first.kind.verb(), place(first.pc));
            (WORKGROUP_RACE, format!("this {verb} {what}, which {other}{why}"), vec![])
        }
        Fault::CachedFlag(_) if at == second.pc => (
            CACHED_FLAG,
            format!("this polls {what} through a cache, and may never see what {}", does(first)),
            vec![],
        ),
        Fault::CachedFlag(_) => {
            (CACHED_FLAG, format!("this store may stay in a cache while {then}"), vec![])
        }
        Fault::Unflushed => {
            let is_scalar = instruction(first.pc).unit() == isa::Unit::ScalarMemory;
            let control = CacheControl { is_scalar, writes_back: true, ..CacheControl::default() };
            let message =
                format!("{} may still be in a cache here, and then {then}", name(first.pc));
            (MISSING_RELEASE, message, caches(control).chain([wait_for(first.pc)]).collect())
        }
        Fault::InFlight { operation, .. } => {
            let message =
                format!("{} may still be in flight here, and then {then}", name(operation));
            (MISSING_RELEASE, message, vec![wait_for(operation)])
        }
        Fault::Unread { flag } => {
            let message = format!(
                "this may run before {} has read its flag, and then {then} from a stale cache",
                name(flag)
            );
            (MISSING_ACQUIRE, message, vec![wait_for(flag)])
        }
        Fault::Stale { lacks, .. } => (
            MISSING_ACQUIRE,
            format!("this may read {what} from a stale cache, and not what {}", does(first)),
            caches(lacks).collect(),
        ),
    };
    let mut related: Vec<_> = [first, second]
        .map(|side| (side.pc, format!("{} {} them here", who(side), side.kind.verb())))
        .into();
    related.extend(match fault {
        Fault::InFlight { operation, .. } => Some((operation, "it is issued here".into())),
        Fault::Unread { flag } | Fault::Stale { flag: Some(flag), .. } => {
            Some((flag, "the flag is read here".into()))
        }
        _ => None,
    });
    let finding =
        |severity, message: &str| cause.finding(context, (severity, &code), message, &related);
    match fault {
        Fault::Race { severity, is_same_value } => finding(severity, &message).with_help(match () {
            () if is_one_workgroup => "put a barrier between the two, or give each wave its own bytes",
            () if is_same_value => "they write the same values, but does the address lack a workgroup id?",
            () => "workgroups run in any order; give each its own bytes, use atomics, or hand over by a flag",
        }),
        Fault::CachedFlag(scope) => with_policy(context, at, scope, |it| finding(Severity::Error, &format!("{message}; it needs `{it}`"))),
        _ => {
            let is_as_clang = |it: &&Occurrence<Conflict>| matches!(it.detail.fault, Fault::InFlight { is_alone: true, .. });
            let severity = if cause.0.iter().all(is_as_clang) { Severity::Note } else { Severity::Error };
            let finding = finding(severity, &format!("{message}; it needs `{}`", lines.join("` and `")));
            cause.with_lines(context, finding, &lines)
        }
    }
}

/// The finding about an access that lacks a policy, with the fix that adds it to a plain line.
fn with_policy(
    context: &Context,
    pc: usize,
    scope: Scope,
    finding: impl Fn(&str) -> Diagnostic,
) -> Diagnostic {
    let program = context.program;
    let instruction = &program.code[pc].instruction;
    let policy = instruction.policy_for(scope);
    let finding = finding(policy);
    let span = program.span(pc).filter(|_| instruction.scope() == Scope::Unit);
    let text = span.as_ref().and_then(|span| program.source.text(span));
    let statement = text.and_then(|text| text.split([';', '/']).next()).map(str::trim);
    // A macro's call does not name the instruction.
    let family = instruction.mnemonic.split_inclusive('_').next().unwrap_or_default();
    match statement.filter(|it| it.contains(family)) {
        Some(old) => {
            let edit = Edit::Replace { old: old.into(), new: format!("{old} {policy}") };
            finding.with_fix(format!("add `{policy}`"), span, edit)
        }
        None => finding,
    }
}

/// One finding for each line.
pub fn lane_findings(context: &Context, seen: &Occurrences<LaneRace>) -> Vec<Diagnostic> {
    let findings =
        causes(seen.iter(), |it| [line(context, it.at.pc)]).into_iter().filter_map(|cause| {
            let LaneRace { lanes: [one, other], address } = cause.first().detail;
            let region = context.memory.near(address)?;
            let message = format!(
                "lanes {one} and {other} store different values at byte {} of {}",
                address - region.base,
                region.name
            );
            let finding = cause.finding(context, (Severity::Error, &LANE_RACE), &message, &[]);
            Some(finding.with_help(
                "give each lane its own address, leave one lane in EXEC, or use an atomic",
            ))
        });
    findings.collect()
}

pub fn cut_short(context: &Context) -> Diagnostic {
    let message = "the launch is too large for all its global accesses to be checked for races";
    let note = Diagnostic::note(&ORDER_NOT_CHECKED, Origin::Emulator, message);
    Diagnostic { kernel: Some(context.kernel.name.clone()), ..note }
}
