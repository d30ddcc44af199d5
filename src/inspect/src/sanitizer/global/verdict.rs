//! Whether two accesses to the same bytes are a fault.
//!
//! A relaxed atomic load or store needs no order, and is an ordinary instruction with a cache
//! policy. So a small access that is coherent with the other is given the benefit of the doubt,
//! unless a flag shows that the kernel meant them to be in order.

use std::ops::Range;

use super::log::EventId;
use super::order::{Gap, Order};
use crate::facts::FlagRead;
use crate::occurrences::{Detail, Moment, Occurrences, hull};
use diagnostic::{Severity, Site};
use emulator::memory::AccessKind::{self, Atomic, Load, Store};
use isa::{Action, CacheControl, Feature, Scope};

/// Two accesses, and what is wrong between them.
pub struct Conflict {
    /// The one that the program means to come first, and then the other.
    pub sides: [Side; 2],
    pub region: usize,
    pub bytes: [i64; 2],
    pub fault: Fault,
}

#[derive(Clone, Copy)]
pub struct Side {
    pub pc: usize,
    pub site: Site,
    pub kind: AccessKind,
}

/// Instructions are named by their indices.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Fault {
    Race {
        severity: Severity,
        is_same_value: bool,
    },
    /// A flag's load or store is not coherent within this scope.
    CachedFlag(Scope),
    Unflushed,
    InFlight {
        operation: usize,
        /// Whether it is a write-back after everything else was waited for.
        is_alone: bool,
    },
    Unread {
        flag: usize,
    },
    Stale {
        flag: Option<usize>,
        lacks: CacheControl,
    },
}

impl Detail for Conflict {
    type Key = (usize, usize, Fault);

    fn key(&self) -> Self::Key {
        (self.sides[0].pc, self.region, self.fault)
    }

    fn absorb(&mut self, later: &Self, is_same_moment: bool) {
        if is_same_moment && self.sides[0].site.workgroup == later.sides[0].site.workgroup {
            self.bytes = hull(self.bytes, later.bytes);
        }
    }
}

/// Notes what is wrong with two accesses, of which one writes. Says whether they are in order.
pub fn judge(
    order: &mut Order,
    mut pair: [EventId; 2],
    is_same_value: bool,
    addresses: &Range<u64>,
    seen: &mut Occurrences<Conflict>,
) -> bool {
    let log = order.log;
    let [first, second] = pair.map(|it| &log[it]);
    let reads_by_other_path =
        !second.writes() && order.is_scalar(pair[0]) != order.is_scalar(pair[1]);
    if first.is_same_wave(second) && !reads_by_other_path {
        return true;
    }
    let Some(mut gap) = order.gap(pair[0], pair[1]) else { return true };
    // Two writes between which the clock did not move may have been replayed the wrong way round.
    if gap == Gap::Unordered && first.group != second.group {
        let Some(reverse) = order.gap(pair[1], pair[0]) else { return true };
        if reverse != Gap::Unordered {
            gap = reverse;
            pair.reverse();
        }
    }
    let (Some(region), Some((at, fault))) =
        (order.context.memory.near(addresses.start), fault(order, &mut pair, gap, is_same_value))
    else {
        return gap != Gap::Unordered;
    };
    let side = |id| {
        let Moment { pc, site } = log.moment(id);
        Side { pc, site, kind: log[id].kind.unwrap_or(Load) }
    };
    let bytes = [addresses.start, addresses.end - 1].map(|it| (it - region.base) as i64);
    seen.add(at, Conflict { sides: pair.map(side), region: region.id, bytes, fault });
    gap != Gap::Unordered
}

/// The fault, if it is one, and where to show it. `pair` is put in the order that the program means.
fn fault(
    order: &mut Order,
    pair: &mut [EventId; 2],
    gap: Gap,
    is_same_value: bool,
) -> Option<(Moment, Fault)> {
    let log = order.log;
    let scope = order.scope_between(pair[0], pair[1]);
    let pc = |id: EventId| log[id].pc as usize;
    let mut sorted = *pair;
    sorted.sort_by_key(|&it| {
        [Some(Store), Some(Atomic)].iter().position(|kind| *kind == log[it].kind).unwrap_or(2)
    });
    let [writer, other] = sorted;
    let flag_read = order.transfer(other).map_or(FlagRead::No, |it| it.flag_read);
    if flag_read == FlagRead::Polled && order.scope(other) < scope {
        *pair = sorted;
        return Some((log.moment(other), Fault::CachedFlag(scope)));
    }
    let is_unordered = gap == Gap::Unordered;
    let is_relaxed = sorted.map(|it| may_be_atomic(order, it, scope));
    if is_relaxed == [true; 2]
        && (flag_read != FlagRead::No || is_unordered && needs_no_order(order, sorted))
    {
        return None;
    }
    if is_relaxed[1] && flag_read != FlagRead::No && is_unordered && log[writer].lane_bytes <= 8 {
        *pair = sorted;
        return Some((log.moment(writer), Fault::CachedFlag(scope)));
    }
    Some(match gap {
        Gap::Unordered => return race(order, pair, is_same_value),
        Gap::Unflushed { before } => {
            (log.moment(order.first_flag_after(pair[0], before)), Fault::Unflushed)
        }
        Gap::InFlight { operation, flag } => {
            let own = log.moment(operation);
            let at = match flag {
                Some(flag) => log.moment(order.first_flag_after(operation, flag)),
                None => Moment { pc: log[operation].barrier? as usize, ..own },
            };
            let is_alone = log[operation].kind.is_none() && log[operation].is_single;
            (at, Fault::InFlight { operation: pc(operation), is_alone })
        }
        Gap::Unread { flag, invalidate } => {
            (log.moment(invalidate), Fault::Unread { flag: pc(flag) })
        }
        Gap::Stale { flag, near, far } => {
            let is_scalar = order.is_scalar(pair[1]);
            let lacks = CacheControl {
                is_scalar,
                writes_back: false,
                invalidates_near: near,
                invalidates_far: far,
            };
            (log.moment(pair[1]), Fault::Stale { flag: flag.map(pc), lacks })
        }
    })
}

fn race(order: &Order, pair: &mut [EventId; 2], is_same_value: bool) -> Option<(Moment, Fault)> {
    let log = order.log;
    let is_one_workgroup = log[pair[0]].group == log[pair[1]].group;
    // When waves raise one flag or fill in one table, it does not matter which comes last.
    if is_same_value && is_one_workgroup {
        return None;
    }
    // Workgroups that run different code have no order in the source, so the reader is blamed.
    pair.sort_by_key(|&it| {
        (!is_one_workgroup && !log[it].writes(), log[it].pc, log[it].group, log[it].wave)
    });
    // Looking before an atomic minimum or maximum is a common way to spare most of them.
    let is_peek = pair.iter().any(|&it| !log[it].writes())
        && pair
            .iter()
            .any(|&it| matches!(atomic(order, it), Some(isa::Atomic::Min | isa::Atomic::Max)));
    let severity = if is_same_value || is_peek { Severity::Warning } else { Severity::Error };
    Some((log.moment(pair[1]), Fault::Race { severity, is_same_value }))
}

/// Whether a compiler could have made an access from an atomic one of this scope.
fn may_be_atomic(order: &Order, id: EventId, scope: Scope) -> bool {
    let event = &order.log[id];
    let is_polled = order.transfer(id).is_some_and(|it| it.flag_read == FlagRead::Polled);
    let is_marked = event.writes() || is_polled || order.scope(id) > Scope::Unit;
    event.lane_bytes <= 8 && order.scope(id) >= scope && is_marked
}

/// Whether programs leave two such atomics in any order on purpose. A store comes first.
fn needs_no_order(order: &Order, [writer, other]: [EventId; 2]) -> bool {
    let log = order.log;
    // Where every store is coherent, one that clears a sum looks just like an atomic store.
    let is_stated = |id| {
        order.context.machine.processor.has(Feature::ScopedStores) && order.scope(id) > Scope::Unit
    };
    match (log[other].kind, atomic(order, other)) {
        (_, Some(isa::Atomic::Swap | isa::Atomic::CompareSwap)) => true,
        (Some(Atomic), _) => is_stated(writer) && log[other].acquires,
        (Some(Store), _) => [writer, other].iter().all(|&it| is_stated(it) && log[it].is_single),
        _ => true,
    }
}

fn atomic(order: &Order, id: EventId) -> Option<isa::Atomic> {
    match order.transfer(id)?.op.action {
        Action::Atomic(function, _) => Some(function),
        _ => None,
    }
}
