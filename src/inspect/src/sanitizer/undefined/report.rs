//! From uses of uninitialised values to one finding for each thing that lacks initialising.

use rustc_hash::FxHashSet;

use super::origin::{Origin, ReadLane, Sink, Source, Use};
use crate::effect::Area;
use crate::occurrences::{Cause, Line, Occurrences, causes, line};
use crate::sanitizer::bounds::OUT_OF_BOUNDS;
use diagnostic::{Code, Diagnostic, Severity};
use emulator::Context;
use emulator::memory::RegionKind;
use isa::Register;

pub const UNINITIALISED: Code = Code {
    name: "uninitialised",
    summary: "A value that nothing wrote reaches a buffer, an address or a branch.",
    explanation: "Registers, LDS and scratch start with whatever the last kernel left there, \
        which is often zero in a test and seldom in service. A buffer with no `fill`, `values` \
        or `file` holds nothing either. The finding is on the instruction where the value comes \
        to matter, and names the one that first read it. Copies, spills and arithmetic only \
        carry it along, bit by bit and lane by lane, and what a mask or a select drops is no \
        fault. Zero times such a float still counts, since it may be a NaN.\n\n\
        The sanitizer runs each instruction on a copy of the registers with several values in \
        the unwritten bits, and follows the result bits that change. It can miss a value that \
        matters for only a few of its possible values, other than by being equal to something.",
};

/// With more registers than this unwritten, one block of initialisation is missing.
const MOST_REGISTERS: usize = 3;

/// What two uses may have in common.
#[derive(PartialEq, Eq, Hash)]
enum Link {
    Source(Source),
    Reader(Line),
    RegisterUser(Line),
}

/// Leaves out what the LDS reads in `racing` came upon.
pub fn findings(
    context: &Context,
    seen: &Occurrences<Use>,
    racing: &FxHashSet<usize>,
) -> Vec<Diagnostic> {
    let is_race = |origin: Origin| {
        matches!(origin.source, Source::Memory(_)) && racing.contains(&(origin.pc as usize))
    };
    let causes = causes(seen.iter().filter(|it| !is_race(it.detail.origin)), |it| {
        let Origin { pc, source, .. } = it.detail.origin;
        match source {
            Source::Register(_) => {
                vec![
                    Link::Source(source),
                    Link::Reader(line(context, pc as usize)),
                    Link::RegisterUser(line(context, it.at.pc)),
                ]
            }
            Source::Overrun(_) => vec![Link::Reader(line(context, pc as usize))],
            _ => vec![Link::Source(source)],
        }
    });
    let is_register =
        |cause: &Cause<Use>| matches!(cause.first().detail.origin.source, Source::Register(_));
    let (mut registers, others): (Vec<_>, Vec<_>) = causes.into_iter().partition(is_register);
    if registers.len() > MOST_REGISTERS {
        registers = vec![Cause(registers.into_iter().flat_map(|cause| cause.0).collect())];
    }
    registers.iter().chain(&others).map(|cause| finding(context, cause)).collect()
}

fn finding(context: &Context, cause: &Cause<Use>) -> Diagnostic {
    let user = cause.first().at.pc;
    let &Use { origin, sink } = &cause.first().detail;
    let reader = origin.pc as usize;
    let offset = origin.offset;
    let effect = match sink {
        Sink::Stored(area) => format!("is stored to {}", area.name(context)),
        Sink::Address => "is used in an address".into(),
        Sink::Branch => "decides this branch".into(),
        Sink::Exec => "decides which lanes are active".into(),
        Sink::Updated => "is updated by this atomic".into(),
    };
    let (code, source) = match origin.source {
        Source::Register(slot) => (UNINITIALISED, describe_register(slot, origin.lane)),
        Source::Memory(area) => (UNINITIALISED, format!("byte {offset} of {}", area.name(context))),
        Source::Overrun(area) => {
            let name = area.name(context);
            let size = area.size_bytes(context);
            (OUT_OF_BOUNDS, format!("byte {offset} of {name}, which has {size},"))
        }
        Source::Unread => (UNINITIALISED, "a register".into()),
    };
    let place = if reader == user { "here".into() } else { context.program.place(reader, user) };
    let unwritten = if code == UNINITIALISED { " before anything has written it" } else { "" };
    let is_same_wave = u32::from(origin.wave) == cause.first().at.site.wave;
    let by = if is_same_wave { String::new() } else { format!(" by wave {}", origin.wave) };
    let message = format!("{source} is read{by} {place}{unwritten}, and the value {effect}");
    let related = [(
        reader,
        format!(
            "the {} value is read here",
            if code == UNINITIALISED { "uninitialised" } else { "stray" }
        ),
    )];
    let finding = cause.finding(context, (Severity::Error, &code), &message, &related);
    match origin.source {
        Source::Memory(Area::Region(id)) if context.memory[id].kind == RegionKind::Allocation => {
            finding
                .with_help("a new allocation holds whatever was there; copy to it or set it first")
        }
        Source::Memory(Area::Region(id))
            if context.buffers.get(id).is_some_and(|it| it.earlier_stores.is_some()) =>
        {
            finding.with_help(
                "the steps before this one wrote other parts of the buffer, but not this",
            )
        }
        Source::Memory(Area::Region(_)) => finding.with_help(
            "the launch gives this buffer no contents; if the kernel may read it, give it a `fill`",
        ),
        _ if origin.lane.is_some_and(|lane| !lane.is_active) => finding.with_help(format!(
            "vector instructions skip the lanes that EXEC has off, but `{}` reads them; \
            give every lane a value before EXEC is narrowed",
            context.program.code[reader].instruction.mnemonic
        )),
        _ => finding,
    }
}

fn describe_register(slot: u16, lane: Option<ReadLane>) -> String {
    let register = Register::from_slot(slot.into());
    match lane {
        None => register.to_string(),
        Some(ReadLane { index, is_active: true }) => format!("lane {index} of {register}"),
        Some(ReadLane { index, .. }) => format!("lane {index} of {register}, which EXEC has off,"),
    }
}

/// A wild address or jump that was made of an uninitialised value is one cause. Says so in the
/// fault's finding, in place of a second.
pub fn explain_fault(faults: &mut [Diagnostic], findings: &mut Vec<Diagnostic>) {
    for fault in faults.iter_mut().filter(|fault| !fault.blocking) {
        let is_cause =
            |it: &mut Diagnostic| it.code == UNINITIALISED.name && it.address == fault.address;
        let cause = findings.extract_if(.., is_cause).next();
        if let Some(cause) = cause {
            *fault = Diagnostic { help: Some(format!("as a result, {}", fault.message)), ..cause };
        }
    }
}
