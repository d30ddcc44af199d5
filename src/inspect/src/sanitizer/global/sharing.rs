//! Finds the accesses that meet at some bytes.

use std::ops::Range;

use super::log::{Event, EventId, Log, Run};
use crate::effect::Area;
use crate::occurrences::Occurrences;
use crate::sanitizer::undefined::Use;
use emulator::Context;
use emulator::memory::AccessKind;
use isa::Unit;

/// Runs that overlap each other, as indices into [`Log::runs`], cut into cells that each run covers
/// wholly or not at all.
pub struct Shared {
    pub runs: Range<usize>,
    /// Where each cell starts, and where the last ends.
    pub edges: Vec<u64>,
}

impl Shared {
    /// The cells that a run covers.
    pub fn cells(&self, run: &Run) -> Range<usize> {
        let index = |address| self.edges.partition_point(|&edge| edge < address);
        index(run.start)..index(run.end())
    }

    pub fn cell_count(&self) -> usize {
        self.edges.len() - 1
    }
}

/// Sorts the runs by address, and gives the places where a write meets another wave or another path
/// to memory.
pub fn shared(log: &mut Log, undefined: &mut Occurrences<Use>, context: &Context) -> Vec<Shared> {
    log.runs.sort_by_key(|run| run.start);
    let has_flags = log.events.iter().any(|it| it.acquires);
    let mut found = Vec::new();
    let mut next = 0;
    while let Some(first) = log.runs.get(next) {
        let start = next;
        let mut end = first.end();
        while let Some(run) = log.runs.get(next).filter(|run| run.start < end) {
            end = end.max(run.end());
            next += 1;
        }
        let events = || log.runs[start..next].iter().map(|run| &log[run.event]);
        let is_scalar = |pc: u32| {
            let instruction = &context.program.code[pc as usize].instruction;
            instruction.unit() == Unit::ScalarMemory
        };
        let own = &log[first.event];
        let is_private =
            events().all(|it| it.is_same_wave(own) && !is_scalar(it.pc) && !it.needs_value);
        if is_private || !events().any(|it| it.writes()) {
            continue;
        }
        let only_adds = |it: &Event| it.kind == Some(AccessKind::Atomic) && !it.acquires;
        if events().all(|it| only_adds(it) && it.needs_value == own.needs_value) {
            let earliest = log.runs[start..next].iter().min_by_key(|run| run.event);
            let lacking = earliest.filter(|_| own.needs_value);
            lacking
                .into_iter()
                .for_each(|run| lacks_value(log, context, run.event, run.start, undefined));
            continue;
        }
        // Without flags, no order between workgroups is truer than that of their dispatch.
        let events = &log.events;
        log.runs[start..next].sort_by_key(|run| {
            let event = &events[run.event as usize];
            (if has_flags { event.began } else { 0 }, event.group, event.issued.tick)
        });
        let mut edges: Vec<u64> =
            log.runs[start..next].iter().flat_map(|it| [it.start, it.end()]).collect();
        edges.sort_unstable();
        edges.dedup();
        found.push(Shared { runs: start..next, edges });
    }
    found
}

/// Notes that an atomic came upon an element with no value.
pub fn lacks_value(
    log: &Log,
    context: &Context,
    event: EventId,
    address: u64,
    undefined: &mut Occurrences<Use>,
) {
    if let Some(region) = context.memory.near(address) {
        let at = log.moment(event);
        undefined
            .add(at, Use::by_atomic(&at, Area::Region(region.id), (address - region.base) as i64));
    }
}
