//! LDS accesses of two waves that nothing puts in order.
//!
//! Every access leaves a stamp on its bytes, and every wave has a clock that says which stamps are
//! sure to be behind it. A barrier advances the clocks, but only past accesses that their wave has
//! waited for. So a race shows whichever wave ran first.

mod access_log;
mod cells;
mod conflict;
mod owners;
mod report;

use rustc_hash::FxHashMap;

use super::barriers::arrival;
use super::reach::Reach;
use super::waits;
use crate::facts::{FlagRead, Transfer};
use crate::occurrences::{Detail, Moment, Occurrences};
use access_log::AccessLog;
use cells::{Clock, Race, Stamp, TRACKS_OF_WAVE};
use diagnostic::Site;
use emulator::memory::{Access, AccessKind, Regular};
use emulator::state::{Wave, lanes_of};
use emulator::{Barrier, Context, Round, Workgroup};
use isa::{Copier, Counter};

pub use conflict::Conflict;
use conflict::{Missing, Side};
pub use report::{LDS_RACE, findings, instructions};

/// The counters that LDS accesses complete on: that of LDS instructions, and those of copies. Each
/// wave has a track of the clock for each.
const COUNTERS: [Counter; TRACKS_OF_WAVE] =
    [Counter::Lds, Counter::Load, Counter::Async, Counter::Tensor];

pub struct Check<'a> {
    context: &'a Context<'a>,
    access_log: AccessLog,
    waves: Vec<WaveState>,
    /// What the waves that had arrived at the last complete barrier had finished.
    released: Clock,
    /// What those that have arrived since had learnt.
    brought: Option<Box<Clock>>,
    barriers: u64,
    /// By address, what the waves that have written only there knew.
    handed_over: FxHashMap<u32, Box<Clock>>,
    /// By the later store, the races between stores whose bytes nothing has read. Kernels dump what
    /// they do not want in a slot that is never read.
    unread: FxHashMap<usize, Vec<(Moment, Conflict)>>,
    pub seen: Occurrences<Conflict>,
}

#[derive(Clone, Default)]
struct WaveState {
    clock: Clock,
    /// What it has learnt other than at the workgroup's barrier, to which it brings that.
    learnt: Option<Box<Clock>>,
    /// How many barriers were complete when it last left one.
    barriers: u64,
    /// The instruction by which it came to that one.
    last_barrier: Option<usize>,
    /// At the barrier that is not yet complete, and at the last one that is.
    arriving: Arrival,
    arrived: Arrival,
}

#[derive(Clone, Default)]
struct Arrival {
    at: Option<Moment>,
    /// For each of [`COUNTERS`], the steps at which its operations in flight were issued.
    in_flight: [Vec<u64>; TRACKS_OF_WAVE],
}

impl<'a> Check<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self {
            context,
            access_log: AccessLog::default(),
            waves: Vec::new(),
            released: Clock::default(),
            brought: None,
            barriers: 0,
            handed_over: FxHashMap::default(),
            unread: FxHashMap::default(),
            seen: Occurrences::default(),
        }
    }

    pub fn start(&mut self, workgroup: &Workgroup) {
        if self.context.lds_bytes > 0 {
            self.access_log.reset(self.context.lds_bytes);
            self.waves.clear();
            self.waves.resize(workgroup.waves.len(), WaveState::default());
            self.released = Clock::default();
            self.brought = None;
            self.barriers = 0;
            self.handed_over.clear();
            self.unread.clear();
        }
    }

    /// Checks and stamps an access whose lanes are all in bounds.
    #[inline(always)]
    pub fn access(
        &mut self,
        now: &Moment,
        wave: &Wave,
        (access, reach): (&Access, &Reach),
        transfer: &Transfer,
        waits: &waits::Check,
    ) {
        if transfer.flag_read == FlagRead::Polled {
            for lane in lanes_of(reach.lanes) {
                self.take_over(now.wave(), reach.offsets[lane]);
            }
            return;
        }
        self.check(now, wave, (access, reach), stamp(now, transfer), waits);
        if access.kind != AccessKind::Load && reach.span.len() == reach.bytes as usize {
            let shared = self.handed_over.entry(reach.span.start).or_default();
            shared.join(&self.waves[now.wave()].clock, TRACKS_OF_WAVE * self.context.waves());
            // Copies on one counter land in order, so those before this one have too.
            shared.advance(stamp(now, transfer).track(), now.site.step + 1);
            if transfer.roles.destination.is_some() {
                self.take_over(now.wave(), reach.span.start);
            }
        }
    }

    /// Enters an access that is in bounds if it cannot race with anything so far, and says whether
    /// it did.
    #[inline(always)]
    pub fn defer(
        &mut self,
        now: &Moment,
        wave: &Wave,
        access: &Regular,
        transfer: &Transfer,
    ) -> bool {
        self.access_log.defer(access, wave, stamp(now, transfer))
    }

    fn check(
        &mut self,
        now: &Moment,
        wave: &Wave,
        (access, reach): (&Access, &Reach),
        stamp: Stamp,
        waits: &waits::Check,
    ) {
        let index = now.wave();
        let step = now.site.step;
        let first = TRACKS_OF_WAVE * index;
        let clock = &mut self.waves[index].clock;
        // A wave's own LDS instructions run in order.
        clock.advance(first, step + 1);
        // Copies on one counter land in order, but a wave's LDS instructions do not wait for them.
        for (track, counter) in (first..).zip(COUNTERS).skip(1) {
            clock.advance(track, waits.steps_in_flight(index, counter).next().unwrap_or(step));
        }
        let mut in_order;
        let clock = if stamp.track() != first {
            in_order = clock.clone();
            in_order.advance(stamp.track(), step + 1);
            &in_order
        } else {
            &*clock
        };
        let data = &wave.rows()[access.row.into()..];
        let race = self.access_log.enter(access.kind, reach, data, stamp, clock);
        for pc in self.access_log.take_exposed() {
            for (at, conflict) in self.unread.remove(&pc).into_iter().flatten() {
                self.seen.add(at, conflict);
            }
        }
        let Some(race) = race else { return };
        let (at, conflict) = self.conflict(now, access.kind, &race, waits);
        if !race.is_unread {
            return self.seen.add(at, conflict);
        }
        let held = self.unread.entry(now.pc).or_default();
        if held.iter().all(|it| it.1.key() != conflict.key()) {
            held.push((at, conflict));
        }
    }

    /// A wave that polls a flag, or gets an atomic's old value, knows that the waves which wrote
    /// there have got that far, as when the last to count itself in reads the others' results.
    fn take_over(&mut self, wave: usize, address: u32) {
        if let Some(shared) = self.handed_over.get(&address) {
            let WaveState { clock, learnt, .. } = &mut self.waves[wave];
            for clock in [clock, learnt.get_or_insert_default()] {
                clock.join(shared, TRACKS_OF_WAVE * self.context.waves());
            }
        }
    }

    pub fn barrier(&mut self, workgroup: &Workgroup, event: Barrier, waits: &waits::Check) {
        let tracks = TRACKS_OF_WAVE * workgroup.waves.len();
        match event {
            _ if self.context.lds_bytes == 0 => {}
            Barrier::Signal { wave, round: Round { name: Some(name), number } } => {
                // It hands over only what it has waited for.
                let mut known = self.waves[wave].clock.clone();
                for (track, counter) in (TRACKS_OF_WAVE * wave..).zip(COUNTERS) {
                    known.forget(track);
                    known.advance(
                        track,
                        waits
                            .steps_in_flight(wave, counter)
                            .next()
                            .unwrap_or(workgroup.waves[wave].steps),
                    );
                }
                let shared = self.handed_over.entry(place_of(name, number)).or_default();
                [&known]
                    .into_iter()
                    .chain(self.waves[wave].learnt.as_deref())
                    .for_each(|it| shared.join(it, tracks));
            }
            Barrier::Pass { wave, round: Round { name: Some(name), number } } => {
                self.take_over(wave, place_of(name, number))
            }
            Barrier::Signal { .. } | Barrier::Pass { .. } => {}
            Barrier::Arrive { wave, pc } => {
                if let Some(learnt) = &self.waves[wave].learnt {
                    self.brought.get_or_insert_default().join(learnt, tracks);
                }
                let Arrival { at, in_flight } = &mut self.waves[wave].arriving;
                *at = Some(arrival(workgroup, wave, pc));
                for (steps, counter) in in_flight.iter_mut().zip(COUNTERS) {
                    steps.clear();
                    waits.steps_in_flight(wave, counter).for_each(|step| steps.push(step));
                }
            }
            Barrier::Complete { .. } => {
                self.barriers += 1;
                self.brought.iter().for_each(|it| self.released.join(it, tracks));
                for (index, wave) in self.waves.iter_mut().enumerate() {
                    std::mem::swap(&mut wave.arrived, &mut wave.arriving);
                    wave.arriving.at = None;
                    let Arrival { at, in_flight } = &wave.arrived;
                    for (track, steps) in (TRACKS_OF_WAVE * index..).zip(in_flight) {
                        // Only what a wave had waited for is released. One that has ended releases
                        // everything.
                        let done = at.map(|at| steps.first().copied().unwrap_or(at.site.step));
                        self.released.advance(track, done.unwrap_or(workgroup.waves[index].steps));
                    }
                }
            }
            Barrier::Leave { wave } => {
                let wave = &mut self.waves[wave];
                // What it knows of its own accesses is worked out again at each.
                match wave.learnt {
                    Some(_) => wave.clock.join(&self.released, tracks),
                    None => wave.clock.copy(&self.released, tracks),
                }
                wave.barriers = self.barriers;
                wave.last_barrier = wave.arrived.at.map(|at| at.pc);
                let has_left = |(index, wave): (usize, &WaveState)| {
                    wave.barriers == self.barriers || workgroup.has_ended(index)
                };
                // What was released can be forgotten only once it is in every wave's past.
                if self.waves.iter().enumerate().rev().all(has_left) {
                    self.access_log.settle(&self.released);
                }
            }
        }
    }

    /// Works out what the two accesses lack, and which instruction it should come before.
    #[cold]
    fn conflict(
        &self,
        now: &Moment,
        kind: AccessKind,
        race: &Race,
        waits: &waits::Check,
    ) -> (Moment, Conflict) {
        let other = race.stamp.track() / TRACKS_OF_WAVE;
        let step = race.stamp.step();
        let track = race.stamp.track() % TRACKS_OF_WAVE;
        let mine = &self.waves[now.wave()];
        let theirs = &self.waves[other].arrived;
        let mut sides = [
            Side { pc: race.stamp.pc(), wave: other as u32, kind: race.kind },
            Side { pc: now.pc, wave: now.site.wave, kind },
        ];
        let wait = |steps: &mut dyn Iterator<Item = u64>, at_barrier| {
            let count = steps.filter(|&issued| issued > step).count() as u8;
            Missing::Wait { counter: COUNTERS[track], count, at_barrier }
        };
        let here = now.in_lanes(race.lanes);
        let (at, missing) = match theirs.at {
            // A barrier lies between the two, but the first was still in flight at it.
            Some(barrier) if step < barrier.site.step && mine.barriers == self.barriers => {
                (barrier, wait(&mut theirs.in_flight[track].iter().copied(), true))
            }
            // A wave can race with itself only through a copy.
            _ if other == now.wave() => {
                (here, wait(&mut waits.steps_in_flight(other, COUNTERS[track]), false))
            }
            _ => {
                // Code before the last barrier is reached by a loop, after the code that follows it.
                let after = mine.last_barrier;
                let rank =
                    |side: Side| (side.pc.wrapping_sub(after.unwrap_or(0)), side.pc == now.pc);
                let mut at = here;
                if rank(sides[0]) > rank(sides[1]) {
                    sides.reverse();
                    let site = Site { wave: other as u32, step, ..now.site };
                    at = Moment { pc: race.stamp.pc(), site };
                }
                (at, Missing::Barrier { after })
            }
        };
        (at, Conflict { sides, bytes: race.bytes, missing })
    }
}

#[inline(always)]
fn stamp(now: &Moment, transfer: &Transfer) -> Stamp {
    let track = match transfer.roles.copier {
        None => transfer.roles.to_lds.into(),
        Some(Copier::Lanes) => 2,
        Some(Copier::Tensor) => 3,
    };
    Stamp::new(TRACKS_OF_WAVE * now.wave() + track, now.pc, now.site.step)
}

/// An address beyond LDS that stands for a round of a named barrier.
fn place_of(name: u8, round: u32) -> u32 {
    u32::from_be_bytes([u8::MAX, name, 0, round as u8])
}
