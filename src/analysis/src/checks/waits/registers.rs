//! A register that is read or overwritten while its load may be in flight.

use std::collections::{BTreeMap, BTreeSet};

use super::flight::{Operation, Topics, Traffic};
use super::remedy::Needs;
use crate::checks::Findings;
use crate::paths::{Hit, Progress, Verdict};
use crate::{LONG_AGO_SLOTS, MATRIX_SLOTS, Touch, dependency};
use diagnostic::{Code, Diagnostic, Severity, counted};
use isa::{Age, Counter, MemoryOp, Op, Order, Register, Space, Unit};

pub const MISSING_WAIT: Code = Code {
    name: "missing-wait",
    summary: "A register is used while its load may be in flight",
    explanation: "Hardware does not stall for a load. A wait for N covers a load only if N or \
        more operations that complete in order with it were issued after it. Vector loads, and \
        on gfx9 stores with them, complete in order, and so do LDS operations. Scalar loads \
        complete in any order, so only a wait for 0 covers one. A counter never overflows, so a \
        load is also done once the counter's maximum have issued after it. A barrier waits for \
        no counter. The finding gives the loosest wait that is safe.\n\n\
        It is a warning where it takes two branches going a certain way together, where it \
        rests on `flat_` operations completing out of order or reaching LDS, where EXEC changed \
        before an overwrite, and where two loads race for one register. So it is for an LDS read \
        that has had a whole vector load, or 128 instructions (32 MFMAs), in which to arrive. The same \
        fault on more than three lines is reported once.\n\n\
        Timing can hide the fault: an LDS read that is used forty instructions later nearly \
        always arrives in time. A read is reported even if the kernel then discards the value. \
        The sanitizer keeps the same counters along the path that a launch takes, and takes \
        `flat_` operations to complete in order.\n\n\
        Source: LLVM's `SIInsertWaitcnts`; \"Data Dependency Resolution\" in the ISA guides.",
};

/// A load on one path.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Loading {
    age: Age,
    /// An overwrite may now be in other lanes than the load's.
    exec_changed: bool,
    /// An earlier instruction that lacks a wait too, with the count that would cover this load there.
    passed: Option<(usize, u8)>,
    dependency: Option<(Touch, Register)>,
    /// For an LDS read: the issue slots since, and the first vector load since.
    slots: u8,
    slower_load: Option<Age>,
    /// Whether so much has been done since that it has all but surely arrived.
    is_long_ago: bool,
}

struct Use {
    load: Operation,
    hit: Hit<Loading>,
}

/// The instructions that lack a wait, each with the counter.
type Lacking = BTreeSet<(usize, Counter)>;

const MOST_RELATED: usize = 4;
/// More than this come of branches that go together in some way that we cannot see.
const MOST_DOUBTFUL_LINES: usize = 3;
/// More errors than this with the same kind of load come of one line of a generator.
const MOST_LINES: usize = 3;

pub fn check(traffic: &mut Traffic, findings: &mut Findings) {
    let mut uses: Vec<Use> =
        traffic.operations().flat_map(|load| follow(traffic, load, &Lacking::new())).collect();
    let mut loads: Vec<_> = uses.iter().map(|it| it.load).collect();
    loads.dedup();
    // One lost wait shows at many uses. The first round finds those with no such use before them,
    // and the second hands each of the others to one of these.
    for _ in 0..2 {
        let first = uses.iter().filter(|it| it.hit.state.passed.is_none());
        let lacking: Lacking = first.map(|it| (it.hit.index, it.load.counter)).collect();
        lacking.iter().for_each(|it| traffic.mark(it.0));
        uses = loads.iter().flat_map(|&load| follow(traffic, load, &lacking)).collect();
    }
    let first: BTreeSet<_> =
        uses.iter().filter(|it| it.hit.state.passed.is_none()).map(|it| it.hit.index).collect();
    let mut causes: BTreeMap<usize, Vec<Use>> = BTreeMap::new();
    for found in uses {
        let earlier = found.hit.state.passed.map(|it| it.0).filter(|it| first.contains(it));
        let own = first.contains(&found.hit.index);
        causes.entry(earlier.filter(|_| !own).unwrap_or(found.hit.index)).or_default().push(found);
    }
    let mut doubtful = Findings::default();
    let mut by_load: BTreeMap<&str, Findings> = BTreeMap::new();
    for (user, uses) in causes {
        let Some((finding, weight)) = report(traffic, user, &uses) else { continue };
        let load = &*traffic.cx.instruction(uses[0].load.index).mnemonic;
        let into =
            if finding.is_error() { by_load.entry(load).or_default() } else { &mut doubtful };
        into.push_weighted(finding, weight);
    }
    by_load.into_values().for_each(|errors| findings.absorb(errors, MOST_LINES));
    findings.absorb(doubtful, MOST_DOUBTFUL_LINES);
}

fn follow(traffic: &Traffic, load: Operation, lacking: &Lacking) -> Vec<Use> {
    let cx = traffic.cx;
    let loading = cx.instruction(load.index);
    let Some(&destination) = loading.writes.first() else { return Vec::new() };
    let mut topics = Topics::registers(destination) | Topics::WRITES_EXEC | Topics::MARKED;
    // Time matters only to a finding, and the first round shows whether there is any.
    let keeps_time = loading.unit() == Unit::Lds && !lacking.is_empty();
    if keeps_time {
        topics = Topics::ALL;
    }
    let behind: Progress<Loading> = |state| state.age.behind;
    let hits = traffic.follow(load, topics, Loading::default(), Some(behind), |state, index| {
        let instruction = cx.instruction(index);
        state.dependency = dependency(loading, load.counter, instruction);
        match state.dependency {
            // Loads that only warm a cache may all land in one register.
            Some((Touch::Reloads, register)) if !cx.is_live_after(index, register) => {
                state.dependency = None;
            }
            Some(_) => return Verdict::Found,
            None => {}
        }
        let covers = |it: &Register| it.covers(destination);
        if instruction.writes.first().is_some_and(covers) && !instruction.partial_write {
            return Verdict::Stop;
        }
        if keeps_time && !state.is_long_ago {
            state.pass_time(traffic, index);
        }
        state.exec_changed |= instruction.writes.iter().any(|it| it.overlaps(Register::EXEC));
        if load.order != Order::Any && traffic.limit(index, load.counter).is_some() {
            state.passed = None;
        } else if state.passed.is_none() && lacking.contains(&(index, load.counter)) {
            state.passed = Some((index, state.age.behind));
        }
        traffic.pass(load, &mut state.age, index)
    });
    hits.into_iter().map(|hit| Use { load, hit }).collect()
}

impl Loading {
    fn pass_time(&mut self, traffic: &Traffic, index: usize) {
        let instruction = traffic.cx.instruction(index);
        let load = Operation { index, counter: Counter::Load, order: Order::Issue };
        self.slots += if instruction.unit() == Unit::Matrix { MATRIX_SLOTS } else { 1 };
        let has_landed = match &mut self.slower_load {
            Some(age) => traffic.pass(load, age, index) == Verdict::Stop,
            None => {
                self.slower_load = traffic.raises(index, Counter::Load).map(|_| Age::default());
                false
            }
        };
        if has_landed || self.slots >= LONG_AGO_SLOTS {
            *self = Self { slots: 0, slower_load: None, is_long_ago: true, ..*self };
        }
    }
}

impl Use {
    /// Why it may be harmless after all.
    fn doubt(&self, traffic: &Traffic) -> Option<&'static str> {
        let Loading { age, exec_changed, dependency, is_long_ago, .. } = self.hit.state;
        let load = traffic.cx.instruction(self.load.index);
        let flat = matches!(load.op, Op::Memory(MemoryOp { space: Space::Flat, .. }));
        Some(match dependency? {
            _ if flat && self.load.counter == Counter::Lds => "if the flat address is in LDS",
            _ if age.likely_done => "since flat operations may complete out of order",
            (Touch::Reloads, _) => "and the two loads may land in either order",
            (Touch::Overwrites, it) if exec_changed && it.is_vector() => "if they share a lane",
            _ if is_long_ago => "though it has had far longer than LDS takes",
            _ if !self.hit.certain => "if the branches between them can go that way",
            _ => return None,
        })
    }
}

/// The finding for the uses that one wait before `user` would fix, and the weight of that wait.
fn report(traffic: &Traffic, user: usize, uses: &[Use]) -> Option<(Diagnostic, u32)> {
    let cx = traffic.cx;
    let processor = cx.processor();
    let worst = uses.iter().min_by_key(|it| {
        let Use { load, hit } = it;
        (it.doubt(traffic).is_some(), hit.index != user, hit.state.age.behind, !load.index)
    })?;
    let shown = worst.hit.index;
    let (touch, register) = worst.hit.state.dependency?;

    let mut here = Needs::default();
    let mut all = Needs::default();
    for Use { load, hit } in uses {
        let Loading { age, passed, .. } = hit.state;
        let at_user = if hit.index == user { age.behind } else { passed.map_or(0, |it| it.1) };
        all.add(load.counter, at_user);
        if hit.index == shown {
            here.add(load.counter, age.behind);
        }
    }
    let others: BTreeSet<_> =
        uses.iter().map(|it| it.hit.index).filter(|&it| it != shown).collect();

    let doubt = worst.doubt(traffic);
    let message = format!(
        "{register} is {} while the {} {} may still be loading it{}; it needs {}",
        if touch == Touch::Reads { "read" } else { "overwritten" },
        cx.instruction(worst.load.index).mnemonic,
        cx.place(worst.load.index, shown),
        doubt.map_or(String::new(), |doubt| format!(", {doubt}")),
        here.quoted(processor),
    );
    let severity = if doubt.is_none() { Severity::Error } else { Severity::Warning };
    let mut finding = cx
        .finding(severity, &MISSING_WAIT, shown, message)
        .with_related(cx.span(worst.load.index), format!("{register} is loaded here"));
    finding.count += others.len() as u64;
    if !others.is_empty() {
        let uses = counted(others.len(), "other instruction");
        let wait = all.quoted(processor);
        finding = finding.with_help(format!("one {wait} also covers {uses} with the same fault"));
    } else if worst.load.order == Order::Any {
        finding = finding.with_help("scalar loads complete in any order, so only 0 covers one");
    }
    for &index in others.iter().take(MOST_RELATED) {
        finding = finding.with_related(cx.span(index), "this lacks the same wait");
    }
    let suspects = uses.iter().flat_map(|it| {
        cx.instruction(it.load.index).writes.first().map(|&run| (it.hit.index, run))
    });
    let finding = cx.suspecting(finding, suspects);
    Some((all.fix(traffic, user, finding), all.weight()))
}
