//! One compute unit with its resident waves, replayed in order of time.
//!
//! The wave that is due first tries its next instruction. If something holds it back, it is due
//! again when that ends, and the cycles between are a stall. Of waves that are due together, the
//! one with the highest priority goes first, then that of the oldest workgroup, and then the one
//! that has waited longest.

mod cache;
mod issue;
mod lds;
pub mod memory;
mod tally;
mod wave;

pub use tally::{Spent, Tally, Trips};

use crate::cost::Cost;
use crate::rules::{Rules, SIMDS};
use crate::timeline::{self, Activity, Slice, Timeline};
use crate::{Relief, Stall};
use code_object::Program;
use inspect::recording::RecordedWave;
use lds::Lds;
use memory::{Memory, Share};
use wave::Wave;

/// The due time of a slot that is empty, or whose wave is held at a barrier.
const NEVER: u64 = u64::MAX;

/// What to replay.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub program: &'a Program,
    /// By the instruction's index, for those that run.
    pub costs: &'a [Option<Cost>],
    pub rules: &'a Rules,
    pub share: &'a Share,
    /// They are used in turn.
    pub recorded: &'a [Vec<RecordedWave>],
    /// How many workgroups to replay, and how many fit at a time.
    pub groups: usize,
    pub resident: usize,
    /// How often the dispatcher can start a wave here.
    pub wave_interval: u64,
    pub relief: Option<Relief>,
}

/// When each part of a SIMD can take another instruction.
#[derive(Clone, Copy, Default)]
struct Simd {
    valu: u64,
    transcendental: u64,
    matrix: u64,
    /// Where the matrix unit holds back plain VALU instructions, and packed f32 ones.
    past_matrix: u64,
    packed_f32: u64,
    scalar: u64,
    branch: u64,
    lds: u64,
    memory: u64,
    /// Cycles of vector and matrix work so far.
    work: u64,
    waves: u64,
}

#[derive(Clone, Copy, Default)]
struct Group {
    alive: usize,
    /// At the barrier that is not yet complete.
    arrived: usize,
    barriers: u64,
    /// When waves could leave the last complete one.
    released: u64,
    end: u64,
}

struct Unit<'a> {
    setup: Setup<'a>,
    /// Each group has as many slots as the largest has waves.
    width: usize,
    waves: Vec<Wave<'a>>,
    /// For each slot: when it is due, then its rank, in one number.
    due: Vec<u64>,
    groups: Vec<Group>,
    started: usize,
    next_start: u64,
    simds: [Simd; SIMDS],
    lds: Lds,
    memory: Memory<'a>,
    tally: Tally,
    timeline: Option<&'a mut Timeline>,
}

/// The low bits of a due time: the priority, the workgroup's age, the wait so far and the slot.
const RANK_BITS: u32 = 26;
const SLOT_BITS: u32 = 8;

/// Replays the workgroups, and draws them on a timeline if there is one.
pub fn run<'a>(setup: Setup<'a>, mut timeline: Option<&'a mut Timeline>) -> Tally {
    let width = setup.recorded.iter().map(Vec::len).max().unwrap_or(1);
    let resident = setup.resident.min(setup.groups).min((1 << SLOT_BITS) / width);
    timeline.iter_mut().for_each(|it| **it = Timeline::new(resident, width));
    let instructions = vec![Spent::default(); setup.costs.len()];
    let mut unit = Unit {
        setup,
        width,
        waves: (0..resident * width).map(|_| Wave::default()).collect(),
        due: vec![NEVER; resident * width],
        groups: vec![Group::default(); resident],
        started: 0,
        next_start: 0,
        simds: Default::default(),
        lds: Lds::default(),
        memory: Memory::new(setup.share, setup.rules),
        tally: Tally { instructions, ..Tally::default() },
        timeline,
    };
    (0..resident).for_each(|group| unit.start_group(group, 0));
    while let Some(due) = unit.due.iter().copied().min().filter(|&due| due != NEVER) {
        unit.try_next(due as usize % (1 << SLOT_BITS), due >> RANK_BITS);
    }
    let Unit { mut tally, lds, memory, .. } = unit;
    tally.ends.sort_unstable();
    tally.matrix /= SIMDS as f64;
    tally.valu /= SIMDS as f64;
    tally.lds = (lds.port_cycles / 2).max(lds.bank_cycles) as f64;
    tally.caches = memory.path.busy.max(memory.to_l2.busy).max(memory.to_last.busy);
    tally.memory = memory.to_memory.busy;
    tally
}

impl Unit<'_> {
    fn start_group(&mut self, group: usize, now: u64) {
        let Setup { recorded, rules, wave_interval, .. } = self.setup;
        let records = &recorded[self.started % recorded.len()];
        self.groups[group] = Group { alive: records.len(), ..Group::default() };
        for (index, record) in records.iter().enumerate() {
            let slot = group * self.width + index;
            let in_turn = (0..SIMDS).map(|simd| (slot + simd) % SIMDS);
            let simd = in_turn.min_by_key(|&simd| self.simds[simd].waves).unwrap_or(0);
            self.simds[simd].waves += 1;
            let mut wave = Wave::new(record, rules.valu_latency.is_some());
            wave.simd = simd;
            wave.copy = self.started as u64;
            self.waves[slot] = wave;
            let started = self.set_due(slot, now.max(self.next_start));
            self.next_start = now.max(self.next_start) + wave_interval;
            self.waves[slot].started = started;
            self.waves[slot].since = started;
        }
        self.started += 1;
    }

    /// Makes a wave due at its SIMD's first turn from `time` on, and gives that.
    #[inline]
    fn set_due(&mut self, slot: usize, time: u64) -> u64 {
        let wave = &self.waves[slot];
        let time = time + ((wave.simd as u64).wrapping_sub(time) & (self.setup.rules.turn - 1));
        let waited = (time.saturating_sub(wave.since) / 4).min(0xff);
        let rank = u64::from(3 - wave.priority) << 16 | wave.copy.min(0xff) << 8 | (0xff - waited);
        self.due[slot] = time << RANK_BITS | rank << SLOT_BITS | slot as u64;
        time
    }

    /// Holds a wave back, and gives when it is due.
    #[inline]
    fn stall(&mut self, slot: usize, now: u64, until: u64, stall: Stall) -> u64 {
        let end = self.set_due(slot, until);
        let pc = self.waves[slot].steps[0].pc;
        self.tally.instructions[pc as usize].stalls[stall] += (end - now) as f64;
        self.draw(timeline::WAVES + slot, [now, end], Activity::Stalled(stall), pc);
        end
    }

    #[inline]
    fn draw(&mut self, track: usize, [start, end]: [u64; 2], activity: Activity, pc: u32) {
        if let Some(timeline) = &mut self.timeline {
            timeline.add(track, Slice { start, end, activity, pc });
        }
    }

    /// Completes a group's barrier, if no wave is missing.
    fn check_barrier(&mut self, group: usize, now: u64) {
        let state = &mut self.groups[group];
        if state.arrived == 0 || state.arrived < state.alive {
            return;
        }
        state.arrived = 0;
        state.barriers += 1;
        state.released = now + self.setup.rules.barrier;
        let released = state.released;
        for slot in group * self.width..(group + 1) * self.width {
            if let Some(since) = self.waves[slot].parked.take() {
                self.stall(slot, since, released, Stall::Barrier);
            }
        }
    }

    fn end_wave(&mut self, slot: usize, now: u64) {
        let wave = &self.waves[slot];
        let group = slot / self.width;
        self.due[slot] = NEVER;
        self.simds[wave.simd].waves -= 1;
        self.tally.wave_cycles.push(now - wave.started);
        let state = &mut self.groups[group];
        state.alive -= 1;
        state.arrived = state.arrived.saturating_sub(usize::from(wave.arrivals > state.barriers));
        state.end = state.end.max(now).max(wave.drained());
        let Group { alive, end, .. } = *state;
        self.check_barrier(group, now);
        if alive == 0 {
            self.tally.ends.push(end);
            if self.started < self.setup.groups {
                self.start_group(group, end);
            }
        }
    }
}
