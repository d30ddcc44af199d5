//! Keeps the log of one workgroup at a time.
//!
//! Most loads are of buffers that nobody writes, and cannot race. Until a region has been stored
//! to, only each workgroup's first few loads from it are kept. That can miss a race, but never
//! invents one.

use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};

use smallvec::SmallVec;

use super::log::{
    BARRIER_BASE, Event, EventId, Group, LDS_BASE, LaneRace, Log, MOST_RUNS, Point, Run,
};
use super::screen::{Screen, Touches, Use};
use crate::facts::{Facts, FlagRead, Transfer};
use crate::occurrences::Moment;
use crate::sanitizer::barriers::arrival;
use crate::sanitizer::waits;
use emulator::memory::{Access, AccessKind, Region, RegionKind, Regular, Space};
use emulator::state::{MAX_LANES, Wave, lanes_of};
use emulator::{Barrier, Context, Round, Workgroup};
use isa::{Action, Atomic, Counter, Order, Scope};

/// Of the loads from a region that nobody has stored to, how many are kept over a whole launch.
const EARLY_LOADS: u64 = 512;
/// However many workgroups there are, this many keep two such loads for each wave. Up to the
/// second number, they keep one.
const EARLY_WORKGROUPS: [u64; 2] = [16, 4096];

/// The screen gives a wave the gaps between lanes that are no further apart. Another wave is seldom
/// there, and if it is, the log tells the two apart.
const NEAR_BYTES: u32 = 32;

/// What the threads of a launch share.
pub struct Launch {
    /// For each region, by its id.
    is_stored_to: Vec<AtomicBool>,
    /// Counts the writes that may be flags.
    clock: AtomicU32,
    /// What stands in for the log, if anything.
    screen: Option<Screen>,
}

pub struct Recorder<'a> {
    context: &'a Context<'a>,
    launch: &'a Launch,
    log: Log,
    waves: Vec<WaveState>,
    /// Under a screen, for each wave: by vector instructions, and by scalar ones.
    touches: Vec<Touches>,
    index: u64,
    tick: u32,
    /// For each region, how many loads the workgroup has kept while nobody had stored to it.
    early_loads: SmallVec<[(usize, u64); 8]>,
    most_early_loads: u64,
    /// The first event of the running instruction, if it reads a flag.
    reading: Option<EventId>,
}

#[derive(Clone, Default)]
struct WaveState {
    arrivals: u32,
    leaves: u32,
    in_flight: Vec<(EventId, (Counter, Order))>,
    /// Its last access, with that one's only run, and the cache instructions since.
    last: Option<(EventId, usize)>,
    controls: SmallVec<[EventId; 4]>,
}

impl Launch {
    /// One whose accesses are logged.
    pub fn logged(context: &Context) -> Self {
        let regions = context.memory.regions().map(|it| it.id + 1).max().unwrap_or(0);
        let is_stored_to = (0..regions).map(|_| false.into()).collect();
        Self { is_stored_to, clock: 0.into(), screen: None }
    }

    /// One that only finds out whether it [`Self::needs_log`].
    pub fn screened(context: &Context) -> Self {
        Self { screen: Some(Screen::default()), ..Self::logged(context) }
    }

    pub fn needs_log(&self) -> bool {
        self.screen.as_ref().is_some_and(Screen::has_met)
    }

    /// The addresses of the regions that have been stored to.
    pub fn stored_to(&self, context: &Context) -> Vec<Range<u64>> {
        let is_stored_to = |id: usize| self.is_stored_to.get(id).is_none_or(|it| it.load(Relaxed));
        let regions = context.memory.regions().filter(|it| is_stored_to(it.id));
        let mut ranges: Vec<_> = regions.map(|it| it.base..it.base + it.bytes).collect();
        ranges.sort_by_key(|it| it.start);
        ranges
    }
}

impl<'a> Recorder<'a> {
    pub fn new(context: &'a Context<'a>, launch: &'a Launch) -> Self {
        Self {
            context,
            launch,
            log: Log::default(),
            waves: vec![WaveState::default(); context.waves()],
            touches: vec![Touches::default(); 2 * context.waves()],
            index: 0,
            tick: 0,
            early_loads: SmallVec::new(),
            most_early_loads: 0,
            reading: None,
        }
    }

    pub fn start(&mut self, workgroup: &Workgroup) {
        match &self.launch.screen {
            Some(screen) => screen.enter(&mut self.touches),
            None => self.log.groups.push(Group { id: workgroup.id, controls: Vec::new() }),
        }
        for wave in &mut self.waves {
            wave.in_flight.clear();
            *wave =
                WaveState { in_flight: std::mem::take(&mut wave.in_flight), ..Default::default() };
        }
        self.index = workgroup.index;
        self.tick = 0;
        self.early_loads.clear();
        let least = match EARLY_WORKGROUPS.map(|end| workgroup.index < end) {
            [true, _] => 2 * self.waves.len() as u64,
            [_, is_early] => is_early.into(),
        };
        self.most_early_loads = least.max(EARLY_LOADS / self.context.workgroups());
    }

    pub fn take(&mut self) -> Log {
        self.launch.screen.iter().for_each(|screen| screen.enter(&mut self.touches));
        std::mem::take(&mut self.log)
    }

    /// Whether a load from a region would be kept.
    #[inline(always)]
    fn wants_load(&self, region: &Region, transfer: &Transfer) -> bool {
        let kept = self.early_loads.iter().find(|it| it.0 == region.id).map_or(0, |it| it.1);
        let is_wanted = kept < self.most_early_loads
            || transfer.flag_read != FlagRead::No
            || self.is_stored_to(region);
        is_wanted && region.kind != RegionKind::Kernarg
    }

    #[inline(always)]
    fn is_stored_to(&self, region: &Region) -> bool {
        self.launch.is_stored_to.get(region.id).is_none_or(|it| it.load(Relaxed))
    }

    /// Counts an access, and says whether it is one to keep.
    #[inline(always)]
    fn admits(&mut self, kind: AccessKind, region: &Region, transfer: &Transfer) -> bool {
        if kind != AccessKind::Load {
            if !self.is_stored_to(region) {
                self.launch.is_stored_to[region.id].store(true, Relaxed);
            }
        } else if !self.wants_load(region, transfer) {
            return false;
        } else if let Some(kept) = self.early_loads.iter_mut().find(|it| it.0 == region.id) {
            kept.1 += 1;
        } else {
            self.early_loads.push((region.id, 1));
        }
        true
    }

    /// Takes a regular access to a region, unless it has to be looked at lane by lane.
    #[inline(always)]
    pub fn passes(
        &mut self,
        now: &Moment,
        access: &Regular,
        region: &Region,
        transfer: &Transfer,
    ) -> bool {
        if access.kind == AccessKind::Load && !self.wants_load(region, transfer) {
            return true;
        }
        let Some(screen) = &self.launch.screen else { return false };
        let needs_lanes = match access.kind {
            AccessKind::Load => false,
            AccessKind::Store => !access.is_apart(),
            AccessKind::Atomic => region.is_blank,
        };
        if needs_lanes || self.context.is_runtimes(region) {
            return false;
        }
        self.admits(access.kind, region, transfer);
        let touches = &mut self.touches[path(now, transfer)];
        let how = use_of(access.kind, transfer);
        access.spans(NEAR_BYTES).for_each(|run| {
            screen.note(touches, how, region.base + run.start..region.base + run.end)
        });
        true
    }

    /// Takes an access to a region, whose lanes are all in bounds.
    #[inline(always)]
    pub fn global(
        &mut self,
        now: &Moment,
        wave: &Wave,
        access: &Access,
        region: &Region,
        (facts, transfer): (&Facts, &Transfer),
    ) {
        if !self.admits(access.kind, region, transfer) {
            return;
        }
        let lacking = self.lanes_lacking_value(access, transfer);
        if let Some(screen) = &self.launch.screen {
            // This also looks for lanes that collide.
            self.add_runs(now, wave, access, 0);
            self.log.values.clear();
            let touches = &mut self.touches[path(now, transfer)];
            let how = use_of(access.kind, transfer);
            self.log.runs.drain(..).for_each(|run| screen.note(touches, how, run.start..run.end()));
            if lacking != 0 || transfer.op.space.is_scalar() && how != Use::Load {
                screen.give_up();
            }
            return;
        }
        for lanes in [access.lanes & !lacking, lacking].into_iter().filter(|&it| it != 0) {
            let id = self.access(now, wave, &Access { lanes, ..*access }, 0, (facts, transfer));
            if let Some(id) = id {
                self.log.events[id as usize].needs_value |= lanes == lacking;
            }
        }
    }

    /// Takes an access to LDS that may be to a flag.
    pub fn lds_flag(
        &mut self,
        now: &Moment,
        wave: &Wave,
        access: &Access,
        facts: (&Facts, &Transfer),
    ) {
        // It can order only what comes before it.
        if self.tick > 0 {
            self.access(now, wave, access, LDS_BASE | self.index << 20, facts);
        }
    }

    fn access(
        &mut self,
        now: &Moment,
        wave: &Wave,
        access: &Access,
        base: u64,
        (facts, transfer): (&Facts, &Transfer),
    ) -> Option<EventId> {
        if self.log.runs.len() > MOST_RUNS {
            self.log.is_cut_short = true;
            return None;
        }
        let first_run = self.log.runs.len();
        self.add_runs(now, wave, access, base);
        let is_single = matches!(self.log.runs[first_run..], [run] if run.bytes == access.bytes);
        let is_small = access.bytes <= 8;
        let acquires = match access.kind {
            AccessKind::Atomic => transfer.roles.destination.is_some(),
            AccessKind::Load => {
                transfer.flag_read != FlagRead::No
                    || is_single && is_small && transfer.scope > Scope::Unit
            }
            AccessKind::Store => false,
        };
        let may_be_flag =
            access.kind == AccessKind::Atomic || access.kind == AccessKind::Store && is_single;
        let mut event = Event {
            kind: Some(access.kind),
            is_single,
            acquires,
            lane_bytes: access.bytes as u8,
            lanes: access.lanes,
            ..self.event(now)
        };
        if may_be_flag {
            event.began = 2 * self.launch.clock.fetch_add(1, SeqCst) + 1;
        }
        // A wave may spin for ever, and only its last try matters.
        let state = &mut self.waves[now.wave()];
        let is_only_run = self.log.runs.len() == first_run + 1;
        let repeated = state.last.filter(|&(id, run)| {
            let is_alike = self.log[id].pc == event.pc && self.log[id].leaves == event.leaves;
            let [old, new] = [run, first_run].map(|it| self.log.runs[it]);
            acquires && is_alike && is_only_run && (old.start, old.bytes) == (new.start, new.bytes)
        });
        let id = match repeated {
            Some((id, _)) => {
                self.log.runs.pop();
                let began = if event.writes() { self.log[id].began } else { event.began };
                self.log.events[id as usize] = Event { began, ..event };
                id
            }
            None => {
                self.log.events.push(event);
                let id = self.log.events.len() as EventId - 1;
                state.last = is_only_run.then_some((id, first_run));
                state.controls.clear();
                id
            }
        };
        if acquires {
            self.reading.get_or_insert(id);
        }
        self.issue(now, id, facts, base == 0);
        Some(id)
    }

    /// The lanes of an atomic that need an old value, and were given none before this launch. Marks
    /// from this launch depend on the threads' timing, so they are asked only where an earlier one
    /// may have given the value. That can miss a fault, but never invents one.
    #[inline(always)]
    fn lanes_lacking_value(&self, access: &Access, transfer: &Transfer) -> u64 {
        match (access.space, transfer.op.action) {
            (Space::Global(region), Action::Atomic(function, _))
                if region.is_blank && function != Atomic::Swap =>
            {
                let had_stores = self.context.had_stores(region);
                let lacks = |&lane: &usize| {
                    let at = access.offset(lane) as u64;
                    !(had_stores && region.is_written(at)
                        || region.has_earlier_stores(at..at.saturating_add(1)))
                };
                lanes_of(access.lanes).filter(lacks).fold(0, |lanes, lane| lanes | 1 << lane)
            }
            _ => 0,
        }
    }

    /// Lists the bytes of an access for the next event, in order of address.
    fn add_runs(&mut self, now: &Moment, wave: &Wave, access: &Access, base: u64) {
        let Log { runs, values, events, lane_races, .. } = &mut self.log;
        // Sorting addresses with their lanes in the low bits is quicker than sorting pairs.
        let origin = access.base();
        let mut places = [0; MAX_LANES];
        let places = &mut places[..access.lanes.count_ones() as usize];
        for (place, lane) in places.iter_mut().zip(lanes_of(access.lanes)) {
            *place = (access.addresses[lane] - origin) * MAX_LANES as u64 + lane as u64;
        }
        if !places.is_sorted() {
            places.sort_unstable();
        }
        let unpack =
            |place: u64| (base + origin + place / MAX_LANES as u64, place as usize % MAX_LANES);
        let event = events.len() as EventId;
        let bytes = access.bytes as usize;
        let (start, mut previous) = unpack(places[0]);
        let mut run = Run { start, bytes: 0, event, value: values.len() };
        for (address, lane) in places.iter().copied().map(unpack) {
            if address > run.end() {
                runs.push(run);
                run = Run { start: address, bytes: 0, event, value: values.len() };
            }
            let shared = (run.end() - address) as usize;
            run.bytes += (bytes - shared) as u32;
            if access.kind == AccessKind::Store {
                let end = values.len();
                for row in access.row..access.row + bytes.div_ceil(4) as u16 {
                    values.extend_from_slice(&wave.vgpr(row)[lane].to_le_bytes());
                }
                values.truncate(end + bytes);
                if shared > 0 {
                    if values[end - shared..end] != values[end..end + shared] {
                        let race = LaneRace { lanes: [previous, lane], address };
                        lane_races.add(now.in_lanes(1 << previous | 1 << lane), race);
                    }
                    values.drain(end..end + shared);
                }
            }
            previous = lane;
        }
        runs.push(run);
    }

    /// Takes each round of a named barrier or a cluster's as a flag that signals write and waits read.
    fn meet(&mut self, workgroup: &Workgroup, wave: usize, round: Round, kind: AccessKind) {
        if self.launch.screen.is_some() || round.name.is_some() && self.tick == 0 {
            return;
        } else if self.log.runs.len() > MOST_RUNS {
            return self.log.is_cut_short = true;
        }
        let owner = round.name.map_or(self.context.cluster_of(workgroup.id), |_| self.index);
        let place = u64::from(round.name.unwrap_or(0)) << 24 | u64::from(round.number % (1 << 24));
        let start = BARRIER_BASE | (owner % (1 << 30)) << 32 | place << 3;
        let now = arrival(workgroup, wave, workgroup.waves[wave].pc - 1);
        let acquires = kind == AccessKind::Load;
        let mut event = Event {
            kind: Some(kind),
            is_single: true,
            acquires,
            lane_bytes: 4,
            lanes: 1,
            ..self.event(&now)
        };
        event.done = event.issued;
        if !acquires {
            event.began = 2 * self.launch.clock.fetch_add(1, SeqCst) + 1;
        }
        let Log { runs, events, values, .. } = &mut self.log;
        runs.push(Run { start, bytes: 4, event: events.len() as EventId, value: values.len() });
        events.push(event);
    }

    /// Takes a cache instruction.
    pub fn control(&mut self, now: &Moment, facts: &Facts, waits: &waits::Check) {
        if self.launch.screen.is_some() {
            return;
        }
        let controls =
            self.waves[now.wave()].in_flight.iter().filter(|it| self.log[it.0].kind.is_none());
        let is_single =
            waits.steps_in_flight(now.wave(), Counter::Load).count() <= 1 + controls.count();
        let event = Event { is_single, ..self.event(now) };
        let state = &mut self.waves[now.wave()];
        let is_alike =
            |id: &&EventId| (self.log[**id].pc, self.log[**id].leaves) == (event.pc, event.leaves);
        let id = match state.controls.iter().find(is_alike) {
            Some(&id) => id,
            None if self.log.events.len() > MOST_RUNS => return self.log.is_cut_short = true,
            None => {
                let id = self.log.events.len() as EventId;
                self.log.events.push(event);
                self.log.groups.last_mut().into_iter().for_each(|it| it.controls.push(id));
                state.controls.push(id);
                id
            }
        };
        self.log.events[id as usize] = event;
        self.issue(now, id, facts, true);
    }

    fn event(&mut self, now: &Moment) -> Event {
        let state = &self.waves[now.wave()];
        let began = 2 * self.launch.clock.load(SeqCst);
        self.tick += 1;
        Event {
            pc: now.pc as u32,
            group: self.log.groups.len() as u32 - 1,
            wave: now.site.wave as u8,
            kind: None,
            is_single: false,
            acquires: false,
            needs_value: false,
            lane_bytes: 0,
            lanes: 0,
            step: now.site.step,
            issued: Point { tick: self.tick, arrivals: state.arrivals },
            done: Point::NEVER,
            leaves: state.leaves,
            barrier: None,
            began,
            ended: began,
        }
    }

    /// A `flat_` instruction has its counter for global memory first, and that for LDS last.
    fn issue(&mut self, now: &Moment, id: EventId, facts: &Facts, is_global: bool) {
        let counter = if is_global { facts.counters.first() } else { facts.counters.last() };
        let in_flight = &mut self.waves[now.wave()].in_flight;
        if in_flight.last().is_none_or(|it| it.0 != id) {
            in_flight.extend(counter.map(|&counter| (id, (counter, facts.order))));
        }
    }

    /// The running instruction has made its accesses.
    #[inline(always)]
    pub fn after_transfer(&mut self) {
        if let Some(first) = self.reading.take() {
            let ended = 2 * self.launch.clock.load(SeqCst);
            let tick = self.log[first].issued.tick;
            self.log.events[first as usize].ended = ended;
            let others = self.log.events.iter_mut().rev().take((self.tick - tick) as usize);
            others.for_each(|event| event.ended = ended);
        }
    }

    /// Notes what a wave's counters now show to be complete.
    #[inline(always)]
    pub fn settle(&mut self, wave: usize, waits: &waits::Check) {
        let WaveState { in_flight, arrivals, .. } = &mut self.waves[wave];
        if in_flight.is_empty() {
            return;
        }
        in_flight.retain(|&(id, counter)| {
            let event = &mut self.log.events[id as usize];
            let is_in_flight = waits.is_in_flight(wave, counter, event.step);
            if !is_in_flight {
                event.done = Point { tick: self.tick, arrivals: *arrivals };
            }
            is_in_flight
        });
    }

    pub fn barrier(&mut self, workgroup: &Workgroup, event: Barrier, waits: &waits::Check) {
        match event {
            Barrier::Signal { wave, round } => {
                self.settle(wave, waits);
                self.meet(workgroup, wave, round, AccessKind::Atomic);
            }
            Barrier::Pass { wave, round } => self.meet(workgroup, wave, round, AccessKind::Load),
            Barrier::Arrive { wave, pc } => {
                self.settle(wave, waits);
                for &(id, _) in &self.waves[wave].in_flight {
                    self.log.events[id as usize].barrier.get_or_insert(pc as u32);
                }
                self.waves[wave].arrivals += 1;
            }
            Barrier::Leave { wave } => self.waves[wave].leaves += 1,
            // A wave does not end until all that it has issued is complete.
            Barrier::Complete { absent } => {
                for wave in lanes_of(absent.into()) {
                    let WaveState { in_flight, arrivals, .. } = &mut self.waves[wave];
                    for (id, _) in in_flight.drain(..) {
                        self.log.events[id as usize].done =
                            Point { tick: self.tick, arrivals: *arrivals };
                    }
                }
            }
        }
    }
}

/// An instruction's place in [`Recorder::touches`].
#[inline(always)]
fn path(now: &Moment, transfer: &Transfer) -> usize {
    2 * now.wave() + usize::from(transfer.op.space.is_scalar())
}

#[inline(always)]
fn use_of(kind: AccessKind, transfer: &Transfer) -> Use {
    match kind {
        AccessKind::Load => Use::Load,
        AccessKind::Atomic if transfer.roles.destination.is_none() => Use::Sum,
        _ => Use::Store,
    }
}
