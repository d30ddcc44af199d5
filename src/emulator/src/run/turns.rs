//! How a workgroup starts, and the order in which its waves run.
//!
//! Waves take turns. A turn ends at a barrier, at the wave's end, or at the first jump after
//! [`TURN_STEPS`] instructions, so a wave that spins on another lets it run. It also ends between
//! reading LDS and overwriting it: hardware keeps waves roughly abreast, and published GEMMs rely on
//! that in place of a barrier. The order depends on nothing but this state.

use super::barriers::{Effect, Named, Round};
use super::workgroup::{WaveSets, Workgroup};
use super::{Barrier, Context, Observer, entry};
use crate::memory::{Lds, Poll};
use crate::state::{Cause, Fault, Scalar, Slot, UNDEFINED, Wave, lanes_of, low_bits};
use isa::BarrierAction;

const TURN_STEPS: u64 = 1024;

/// What an instruction means for the workgroup.
pub(super) enum Flow {
    Next,
    /// A jump, from the instruction with this index.
    Jumped(usize),
    GiveWay,
    Barrier {
        signal: bool,
        wait: bool,
    },
    /// It has signalled a named barrier or the cluster's, or has passed one, or neither.
    Met {
        signalled: Option<Round>,
        passed: Option<Round>,
    },
    End,
}

impl Workgroup {
    /// The workgroup at this place in dispatch order, at its entry.
    pub fn new(context: &Context, index: u64, observer: &mut impl Observer) -> Self {
        let mut workgroup = Self {
            id: [0; 3],
            index,
            waves: Vec::new(),
            lds: Lds(vec![0; context.lds_allocated_bytes() as usize / 4]),
            current: 0,
            bytes_moved: 0,
            last_loop: None,
            turn_end: 0,
            sets: WaveSets::default(),
            poll: Poll::default(),
            named: None,
            cluster: None,
        };
        workgroup.restart(context, index, observer);
        workgroup
    }

    /// [`Self::new`], reusing the memory of another workgroup of the same launch.
    pub fn restart(&mut self, context: &Context, index: u64, observer: &mut impl Observer) {
        self.index = index;
        self.id = context.workgroup_id(index);
        // A workgroup at the edge of the grid may have fewer waves than the one before.
        let waves = context.template.shape(self.id).waves();
        self.waves.truncate(waves);
        self.waves.extend((self.waves.len()..waves).map(|index| {
            Wave::with_rows(
                context.machine.wave_size,
                &context.code.rows.of_kernel(&context.kernel),
            )
            .in_workgroup(index as u32, context.lds_allocated_bytes())
        }));
        entry::start(&context.template, self.id, &mut self.waves, &context.code.rows.all);
        self.lds.0.fill(UNDEFINED);
        self.current = 0;
        self.bytes_moved = 0;
        self.turn_end = TURN_STEPS;
        self.last_loop = None;
        self.poll = Poll::default();
        // A workgroup of one wave gets none.
        let named = context.template.named_barriers;
        self.named = (named > 0 && waves > 1).then(|| Named::new(named).into());
        let live = low_bits(self.waves.len() as u32) as u32;
        self.sets = WaveSets { live, ..WaveSets::default() };
        observer.workgroup_start(self);
    }

    /// Runs an instruction at a named barrier or the cluster's. A wait runs only once it is over.
    #[cold]
    pub(super) fn meet(
        &mut self,
        action: BarrierAction,
        source: Option<Scalar>,
        answer: Slot,
        instruction: &isa::Instruction,
        observer: &mut impl Observer,
    ) -> Flow {
        let index = self.current;
        let wave = &mut self.waves[index];
        let is_wait = action == BarrierAction::Wait;
        match (source, &self.named, &self.cluster) {
            (Some(_), Some(named), _) if is_wait && named.holds(index) => {
                self.sets.held |= 1 << index;
                return Flow::GiveWay;
            }
            (None, _, Some(cluster)) if is_wait && cluster.holds(index) => {
                self.last_loop = Some((index, wave.pc));
                self.poll.stall();
                return Flow::GiveWay;
            }
            _ => {}
        }
        observer.before(wave, instruction);
        let effect = match (source, &mut self.named, &mut self.cluster) {
            (Some(source), Some(named), _) => {
                let effect = named.act(index, action, source.dword(wave));
                self.sets.held &= !named.freed(self.sets.held);
                effect
            }
            (Some(source), None, _) => Named::default().act(index, action, source.dword(wave)),
            (None, _, Some(cluster)) => cluster.act(index, action),
            (None, _, None) => Effect::default(),
        };
        effect.answer.into_iter().for_each(|value| wave.set_sgpr(answer, value));
        wave.pc += 1;
        wave.steps += 1;
        observer.after(wave, wave.pc - 1, instruction);
        Flow::Met { signalled: effect.signalled, passed: effect.passed }
    }

    /// Acts on an instruction's flow, and says whether the turn has ended.
    #[inline(always)]
    pub(super) fn follow(
        &mut self,
        flow: Flow,
        observer: &mut impl Observer,
    ) -> Result<bool, Fault> {
        let wave = self.current;
        match flow {
            Flow::Next => return Ok(false),
            Flow::Jumped(_) if self.waves[wave].steps < self.turn_end => return Ok(false),
            Flow::Jumped(pc) => self.last_loop = Some((wave, pc)),
            Flow::GiveWay => {}
            Flow::Met { signalled, passed } => {
                signalled
                    .into_iter()
                    .for_each(|round| observer.barrier(self, Barrier::Signal { wave, round }));
                passed
                    .into_iter()
                    .for_each(|round| observer.barrier(self, Barrier::Pass { wave, round }));
                return Ok(false);
            }
            Flow::Barrier { signal, wait } => {
                self.sets.waiting |= u32::from(wait) << wave;
                if signal {
                    self.sets.arrived |= 1 << wave;
                    observer.barrier(self, Barrier::Arrive { wave, pc: self.waves[wave].pc - 1 });
                }
                self.settle_barrier(observer);
                // A wave that only signals keeps its turn.
                if !wait {
                    return Ok(false);
                }
            }
            Flow::End => {
                self.sets.live &= !(1 << wave);
                if self.is_finished() {
                    self.cluster.take().into_iter().for_each(|it| it.end());
                    observer.workgroup_end(self);
                    return Ok(true);
                }
                // The barrier may have been waiting for this wave alone.
                self.settle_barrier(observer);
            }
        }
        self.pass_turn().map(|()| true)
    }

    /// Completes the barrier if no live wave is missing, and frees the waves that may go on.
    fn settle_barrier(&mut self, observer: &mut impl Observer) {
        let WaveSets { live, arrived, .. } = self.sets;
        // The only wave of a workgroup never waits, whether or not it has signalled.
        if live & !arrived == 0 || self.waves.len() == 1 && self.sets.released == 0 {
            self.sets.arrived = 0;
            self.sets.released = live;
            let absent = low_bits(self.waves.len() as u32) as u32 & !arrived & !live;
            observer.barrier(self, Barrier::Complete { absent });
        }
        let leaving = self.sets.waiting & self.sets.released;
        self.sets.waiting &= !leaving;
        self.sets.released &= !leaving;
        for wave in lanes_of(leaving.into()) {
            observer.barrier(self, Barrier::Leave { wave });
        }
    }

    fn pass_turn(&mut self) -> Result<(), Fault> {
        // Round robin: the next ready wave after this one, or else the first.
        let ready = u64::from(self.sets.live & !self.sets.waiting & !self.sets.held);
        let later = ready & !low_bits(self.current as u32 + 1);
        let Some(next) = lanes_of(later).chain(lanes_of(ready)).next() else {
            // A wave that is held has yet to run its wait, and is the likelier cause.
            let is_held = self.sets.held != 0;
            let wave =
                if is_held { self.sets.held } else { self.sets.waiting }.trailing_zeros() as usize;
            let pc = self.waves[wave].pc - usize::from(!is_held);
            let site = self.site(wave, 0);
            return Err(Fault { cause: Cause::Deadlock, pc, caller: None, site });
        };
        self.current = next;
        self.turn_end = self.waves[next].steps + TURN_STEPS;
        Ok(())
    }
}
