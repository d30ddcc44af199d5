//! Finds the accesses that meet at some bytes, and puts each pair that matters to a verdict.

use std::ops::Range;

use smallvec::SmallVec;

use super::log::{EventId, LDS_BASE, Log, Run};
use super::order::Order;
use super::verdict::{self, Conflict};
use crate::effect::Area;
use crate::occurrences::Occurrences;
use crate::sanitizer::undefined::Use;
use emulator::Context;
use emulator::memory::AccessKind;
use isa::{Op, Unit};

/// How many waves' loads, and how many waves' atomics, a write is held against. Waves run the same
/// code, so a few stand for all.
const REMEMBERED: usize = 4;

/// Runs that overlap each other, as indices into [`Log::runs`], cut into cells that each run covers
/// wholly or not at all.
pub struct Shared {
    pub runs: Range<usize>,
    /// Where each cell starts, and where the last ends.
    edges: Vec<u64>,
}

/// What has happened to some bytes so far, as indices into [`Log::runs`].
#[derive(Clone, Default)]
struct Cell {
    store: Option<usize>,
    /// Stores of the same value as that one, by one workgroup's waves.
    twins: SmallVec<[EventId; 2]>,
    loads: SmallVec<[usize; 2]>,
    atomics: SmallVec<[usize; 2]>,
    /// The first atomic, if it found no value and nothing ever gives one.
    lacks_value: Option<EventId>,
    has_value: bool,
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
        let only_adds =
            |it: &super::log::Event| it.kind == Some(AccessKind::Atomic) && !it.acquires;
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

/// Takes the accesses in an order in which they could have happened.
pub fn replay(
    order: &mut Order,
    shared: &Shared,
    seen: &mut Occurrences<Conflict>,
    undefined: &mut Occurrences<Use>,
) {
    let log = order.log;
    if shared.edges[0] >= LDS_BASE {
        return;
    }
    let mut cells = vec![Cell::default(); shared.cell_count()];
    // The load before a compare-and-swap is only a guess, which that instruction checks.
    let is_swap = |id: EventId| matches!(order.instruction(id).op, Op::Memory(op) if matches!(op.action, isa::Action::Atomic(isa::Atomic::CompareSwap, _)));
    let wave_of = |id: EventId| (log[id].group, log[id].wave);
    let swaps = log.runs[shared.runs.clone()].iter().filter(|it| is_swap(it.event));
    let last_swaps: rustc_hash::FxHashMap<_, _> =
        swaps.map(|it| (wave_of(it.event), log[it.event].issued.tick)).collect();
    for index in shared.runs.clone() {
        let run = &log.runs[index];
        let event = &log[run.event];
        let is_guess =
            last_swaps.get(&wave_of(run.event)).is_some_and(|&it| it > event.issued.tick);
        if event.kind == Some(AccessKind::Load) && is_guess {
            continue;
        }
        for place in shared.cells(run) {
            let addresses = shared.edges[place]..shared.edges[place + 1];
            cells[place].enter(order, index, addresses, seen);
        }
    }
    for (cell, &address) in cells.iter().zip(&shared.edges) {
        if let Some(event) = cell.lacks_value.filter(|_| !cell.has_value) {
            lacks_value(log, order.context, event, address, undefined);
        }
    }
}

impl Cell {
    fn enter(
        &mut self,
        order: &mut Order,
        index: usize,
        addresses: Range<u64>,
        seen: &mut Occurrences<Conflict>,
    ) {
        let log = order.log;
        let run = &log.runs[index];
        let event = &log[run.event];
        let store = self.store.map(|it| &log.runs[it]);
        let is_store = event.kind == Some(AccessKind::Store);
        let is_same_value = is_store
            && self.atomics.is_empty()
            && store.is_some_and(|it| log.stored(it, &addresses) == log.stored(run, &addresses));
        let mut judge = |earlier: &Run, is_same_value| {
            verdict::judge(order, [earlier.event, run.event], is_same_value, &addresses, seen)
        };
        // A wave that has stored the same value itself reads that, whichever store came last.
        let is_twin = !is_store && self.twins.iter().any(|&it| log[it].is_same_wave(event));
        let is_ordered = store.filter(|_| !is_twin).is_none_or(|store| judge(store, is_same_value));
        if is_same_value && !is_ordered {
            self.twins.retain(|it| log[*it].group == event.group && log[*it].wave != event.wave);
            return self.twins.push(run.event);
        }
        let loads = self.loads.iter().filter(|_| event.writes());
        let atomics = self.atomics.iter().filter(|_| event.kind != Some(AccessKind::Atomic));
        loads.chain(atomics).for_each(|&earlier| _ = judge(&log.runs[earlier], false));
        if event.needs_value {
            self.lacks_value.get_or_insert(run.event);
        }
        self.has_value |= event.writes() && !event.needs_value;
        let list = match event.kind {
            Some(AccessKind::Store) => {
                return *self = Self { store: Some(index), has_value: true, ..Self::default() };
            }
            Some(AccessKind::Atomic) => &mut self.atomics,
            _ => &mut self.loads,
        };
        let own = list.iter().position(|&it| log[log.runs[it].event].is_same_wave(event));
        if let Some(oldest) = own.or((list.len() == REMEMBERED).then_some(0)) {
            list.remove(oldest);
        }
        list.push(index);
    }
}

fn lacks_value(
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
