//! One workgroup's run, along which it can move either way.
//!
//! A workgroup runs the same way every time, so going back is restoring a checkpoint and running
//! forward again. Checkpoints thin out with their distance from the present: memory stays bounded,
//! and going back takes time in proportion to how far.

use super::types::{Origin, Types};
use emulator::memory::{Access, Journal};
use emulator::state::{Fault, Wave};
use emulator::{Context, Observer, Workgroup};
use isa::{InFlight, Instruction};

const MAX_CHECKPOINTS: usize = 64;
const MAX_CHECKPOINT_BYTES: usize = 96 << 20;

/// The present, and the means to return to any earlier time.
pub struct Timeline {
    pub now: State,
    /// The fault that ends the run, once it has been met, and its time.
    fault: Option<(u64, Fault)>,
    /// In order of time. The first is the workgroup's start.
    checkpoints: Vec<Checkpoint>,
    interval: u64,
}

/// Everything about one time but global memory.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    /// How many instructions the waves have run between them.
    pub time: u64,
    pub workgroup: Workgroup,
    /// For each wave.
    pub pasts: Vec<Past>,
    /// That of the last store to LDS.
    pub lds_type: Origin,
}

/// What is remembered of one wave.
#[derive(Clone, Debug, PartialEq)]
pub struct Past {
    pub flight: InFlight,
    pub types: Types,
    /// The time just before its last instruction.
    pub last_time: Option<u64>,
    /// How often it has run each instruction.
    pub visits: Vec<u32>,
}

struct Checkpoint {
    state: State,
    /// What has been stored between this checkpoint and the next, or the present.
    journal: Journal,
}

/// Records one step in the wave's past and the journal, and lets another observer watch it too.
struct StepObserver<'a, O> {
    context: &'a Context<'a>,
    past: &'a mut Past,
    lds_type: &'a mut Origin,
    /// The type of what the instruction has taken from memory.
    loaded: Option<Origin>,
    journal: &'a mut Journal,
    inner: &'a mut O,
}

impl Timeline {
    /// A workgroup at its entry, with a checkpoint every `interval` instructions.
    pub fn new(context: &Context, workgroup: u64, interval: u64) -> Self {
        let workgroup = Workgroup::new(context, workgroup, &mut ());
        let visits = vec![0; context.program.code.len()];
        let past =
            Past { flight: InFlight::default(), types: Types::default(), last_time: None, visits };
        let now = State {
            time: 0,
            pasts: vec![past; workgroup.waves.len()],
            workgroup,
            lds_type: Origin::Unknown,
        };
        let start = Checkpoint { state: now.clone(), journal: Journal::default() };
        Self { now, fault: None, checkpoints: vec![start], interval }
    }

    /// The fault that the next instruction is known to raise.
    pub fn fault(&self) -> Option<&Fault> {
        self.fault.as_ref().filter(|(time, _)| *time == self.now.time).map(|(_, fault)| fault)
    }

    /// Runs one instruction, unless the workgroup has finished or stands before its fault.
    pub fn tick(&mut self, context: &Context, inner: &mut impl Observer) -> bool {
        let State { time, workgroup, pasts, lds_type } = &mut self.now;
        let is_over =
            workgroup.is_finished() || self.fault.as_ref().is_some_and(|it| it.0 == *time);
        let Some(last) = self.checkpoints.last_mut().filter(|_| !is_over) else { return false };
        let past = &mut pasts[workgroup.current];
        past.last_time = Some(*time);
        let mut observer = StepObserver {
            context,
            past,
            lds_type,
            loaded: None,
            journal: &mut last.journal,
            inner,
        };
        if let Err(fault) = workgroup.step(context, &mut observer) {
            // The instruction may have done a part of its work.
            let time = *time;
            self.fault = Some((time, fault));
            self.restore(context, |_| true);
            self.seek(context, time);
            return false;
        }
        *time += 1;
        if *time - last.state.time >= self.interval {
            let state = self.now.clone();
            self.checkpoints.push(Checkpoint { state, journal: Journal::default() });
            self.thin_out();
        }
        true
    }

    /// Returns to the latest checkpoint that `is_early_enough`, or to the start.
    pub fn restore(&mut self, context: &Context, is_early_enough: impl Fn(&State) -> bool) {
        while let Some(last) = self.checkpoints.last_mut() {
            last.journal.undo(&context.memory);
            if last.state.time == 0 || is_early_enough(&last.state) {
                return self.now.clone_from(&last.state);
            }
            self.checkpoints.pop();
        }
    }

    /// Goes to a time that has been reached before.
    pub fn seek(&mut self, context: &Context, time: u64) {
        if time < self.now.time {
            self.restore(context, |state| state.time <= time);
        }
        while self.now.time < time && self.tick(context, &mut ()) {}
    }

    /// What the checkpoints take.
    pub fn size_bytes(&self) -> usize {
        self.checkpoints.iter().map(|it| it.state.size_bytes() + it.journal.size_bytes()).sum()
    }

    /// Drops the checkpoints whose loss leaves the smallest gap for its age.
    fn thin_out(&mut self) {
        while self.checkpoints.len() > MAX_CHECKPOINTS || self.size_bytes() > MAX_CHECKPOINT_BYTES {
            let loss = |&index: &usize| {
                let [before, after] =
                    [index - 1, index + 1].map(|at| self.checkpoints[at].state.time);
                // The gap as a share of its age, in fixed point.
                (u128::from(after - before) << 32) / u128::from(self.now.time - before)
            };
            let Some(index) = (1..self.checkpoints.len() - 1).min_by_key(loss) else { return };
            let dropped = self.checkpoints.remove(index);
            self.checkpoints[index - 1].journal.extend(dropped.journal);
        }
    }
}

impl State {
    /// Whether the next instruction is this wave's.
    pub fn is_turn_of(&self, wave: usize) -> bool {
        self.workgroup.current == wave && !self.workgroup.has_ended(wave)
    }

    fn size_bytes(&self) -> usize {
        let waves = self.workgroup.waves.iter().zip(&self.pasts).map(|(wave, past)| {
            size_of_val(wave.rows())
                + size_of_val(&*wave.scratch)
                + size_of_val(&*past.visits)
                + past.types.size_bytes()
        });
        size_of_val(&*self.workgroup.lds.0) + waves.sum::<usize>()
    }
}

impl<O: Observer> Observer for StepObserver<'_, O> {
    fn before(&mut self, wave: &Wave, instruction: &Instruction) {
        self.inner.before(wave, instruction);
    }

    fn access(&mut self, wave: &Wave, access: &Access) {
        self.journal.record(access);
        self.loaded = self.past.types.follow_access(access, self.lds_type, self.context);
        self.inner.access(wave, access);
    }

    fn after(&mut self, wave: &Wave, pc: usize, instruction: &Instruction) {
        self.past.flight.follow(pc, wave.steps - 1, instruction);
        self.past.types.follow(pc, instruction, self.loaded);
        self.past.visits[pc] = self.past.visits[pc].saturating_add(1);
        self.inner.after(wave, pc, instruction);
    }
}
