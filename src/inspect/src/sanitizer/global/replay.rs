//! Picks, from the accesses that meet, the pairs that need a verdict.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::log::{EventId, LDS_BASE, Run};
use super::order::Order;
use super::sharing::{Shared, lacks_value};
use super::verdict::{self, Conflict};
use crate::occurrences::Occurrences;
use crate::sanitizer::undefined::Use;
use emulator::memory::AccessKind;
use isa::Op;

/// How many waves' loads, and how many waves' atomics, a write is held against. Waves run the same
/// code, so a few stand for all.
const REMEMBERED: usize = 4;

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
    let last_swaps: FxHashMap<_, _> =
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
