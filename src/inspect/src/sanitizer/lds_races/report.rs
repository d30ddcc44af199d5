//! From conflicting LDS accesses to one finding for each missing barrier or wait.

use rustc_hash::FxHashSet;

use super::conflict::{Conflict, Missing};
use crate::occurrences::{Cause, Line, Occurrences, causes, describe_bytes, line};
use analysis::{LDS_AT_BARRIER, MISSING_LDS_WAIT, Needs};
use diagnostic::{Code, Diagnostic, Severity};
use emulator::Context;
use emulator::memory::AccessKind;
use isa::Counter;

pub const LDS_RACE: Code = Code {
    name: "lds-race",
    summary: "Two waves use the same LDS bytes with no barrier between, and one writes.",
    explanation: "The result depends on which wave gets there first, so it may be right in \
        every test. The race is found whatever order the emulator ran them in. The finding is \
        on the later of the two instructions: put an `s_barrier` before it, after a wait for \
        the earlier one. An access comes before another wave's if its wave waited for it and \
        arrived at a barrier that the other has left. Two atomics do not race, nor do waves \
        that store the same value, nor stores to bytes that nothing reads. A returning atomic, or \
        a short loop that polls a flag, orders later accesses after what the waves that wrote \
        there had done.",
};

/// What two conflicts may have in common.
#[derive(PartialEq, Eq, Hash)]
enum Link {
    Racer(Line),
    /// Both are after this barrier and before the next.
    Stretch(Option<usize>),
    LacksWait(Line),
    InFlight(Line),
}

/// Every instruction that takes part in a conflict.
pub fn instructions(seen: &Occurrences<Conflict>) -> FxHashSet<usize> {
    seen.iter().flat_map(|it| it.detail.sides.map(|side| side.pc)).collect()
}

pub fn findings(context: &Context, seen: &Occurrences<Conflict>) -> Vec<Diagnostic> {
    let causes = causes(seen.iter(), |it| {
        let [first, second] = it.detail.sides.map(|side| line(context, side.pc));
        match it.detail.missing {
            Missing::Barrier { after } => {
                vec![Link::Racer(first), Link::Racer(second), Link::Stretch(after)]
            }
            Missing::Wait { at_barrier: true, .. } => {
                vec![Link::LacksWait(line(context, it.at.pc))]
            }
            Missing::Wait { .. } => {
                vec![Link::LacksWait(line(context, it.at.pc)), Link::InFlight(first)]
            }
        }
    });
    let finding = |cause: Cause<Conflict>| match cause.first().detail.missing {
        Missing::Barrier { after } => race(context, cause, after),
        Missing::Wait { at_barrier, .. } => missing_wait(context, cause, at_barrier),
    };
    causes.into_iter().map(finding).collect()
}

fn race(context: &Context, mut cause: Cause<Conflict>, after: Option<usize>) -> Diagnostic {
    cause.0.sort_by_key(|it| it.at.pc.wrapping_sub(after.unwrap_or(0)));
    let Conflict { sides: [first, second], bytes, .. } = cause.first().detail;
    let message = format!(
        "wave {} {} LDS {} that wave {} {} {}, with no barrier between",
        second.wave,
        second.kind.verb(),
        describe_bytes(bytes),
        first.wave,
        first.kind.verb(),
        context.program.place(first.pc, second.pc),
    );
    let related = [(first.pc, format!("wave {} {} them here", first.wave, first.kind.verb()))];
    let finding = cause.finding(context, (Severity::Error, &LDS_RACE), &message, &related);
    finding.with_help(match first.pc == second.pc {
        true => "give each wave its own bytes, or end each round of the loop with a barrier",
        false => "wait for the earlier access, and put a barrier before this one",
    })
}

/// LDS runs its own instructions in the order that they reach it, so one that is left in flight is
/// likely to win its race. A load into LDS is likely to lose.
fn missing_wait(context: &Context, mut cause: Cause<Conflict>, at_barrier: bool) -> Diagnostic {
    let is_load = |missing: Missing| matches!(missing, Missing::Wait { counter, .. } if counter != Counter::Lds);
    cause.0.sort_by_key(|it| !is_load(it.detail.missing));
    let program = context.program;
    let processor = context.machine.processor;
    let pc = cause.first().at.pc;
    let &Conflict { sides: [first, second], bytes, missing } = &cause.first().detail;
    let mut needs = Needs::default();
    for occurrence in cause.0.iter().filter(|it| line(context, it.at.pc) == line(context, pc)) {
        if let Missing::Wait { counter, count, .. } = occurrence.detail.missing {
            needs.add(counter, count);
        }
    }
    let bytes = describe_bytes(bytes);
    let wait = needs.quoted(processor);
    let verb = second.kind.verb();
    let doing = if first.kind == AccessKind::Load { "reading" } else { "filling" };
    let operation = format!(
        "the {} {}",
        program.code[first.pc].instruction.mnemonic,
        program.place(first.pc, pc)
    );
    let (code, message) = if at_barrier {
        let then = format!(
            "wave {} then {verb} its LDS {bytes} {}",
            second.wave,
            program.place(second.pc, pc)
        );
        (LDS_AT_BARRIER, format!("{operation} may still be in flight at this barrier, and {then}"))
    } else {
        (
            MISSING_LDS_WAIT,
            format!("this {verb} LDS {bytes} while {operation} may still be {doing} them"),
        )
    };
    let severity = if is_load(missing) { Severity::Error } else { Severity::Warning };
    let related = [
        (first.pc, "it is issued here".into()),
        (second.pc, format!("this {verb} the same bytes")),
    ];
    let finding =
        cause.finding(context, (severity, &code), &format!("{message}; it needs {wait}"), &related);
    cause.with_lines(context, finding, &needs.instructions(processor))
}
