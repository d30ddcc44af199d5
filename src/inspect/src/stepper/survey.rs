//! What one wave did at each instruction, with no stepping.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::stage::{Focus, Stage};
use crate::effect::{Effect, Recorder};
use base::Cancel;
use code_object::Located;
use emulator::memory::Access;
use emulator::state::Wave;
use emulator::{Observer, Workgroup};
use isa::Instruction;

/// How many instructions of a workgroup are looked at.
const MOST_STEPS: u64 = 2_000_000;

/// Some stretches of a program. Watching an instruction costs far more than running it, so a long
/// kernel is surveyed a part at a time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stretches(BTreeSet<usize>);

/// What one wave did at the instructions that it reached.
pub struct Survey {
    /// By instruction: its first execution, and how many there were.
    pub effects: FxHashMap<usize, (Effect, u64)>,
    /// Whether the wave was followed to its end, or to a fault.
    pub is_complete: bool,
}

struct Surveyor<'a> {
    wave: usize,
    wanted: &'a Stretches,
    effects: FxHashMap<usize, (Effect, u64)>,
    recorder: Recorder<'a>,
    is_recording: bool,
}

impl Stretches {
    const INSTRUCTIONS: usize = 2048;

    /// Those that hold these instructions.
    pub fn around(pcs: &[usize]) -> Self {
        Self(pcs.iter().map(|pc| pc / Self::INSTRUCTIONS).collect())
    }

    /// Whether they hold an instruction.
    pub fn contains(&self, pc: usize) -> bool {
        self.0.contains(&(pc / Self::INSTRUCTIONS))
    }
}

impl Survey {
    /// Runs the workgroup in focus, and notes what its wave does in the `wanted` stretches.
    pub fn of(stage: &Stage, focus: Focus, wanted: &Stretches, cancel: &Cancel) -> Self {
        let context = stage.context();
        let mut surveyor = Surveyor {
            wave: focus.wave,
            wanted,
            effects: FxHashMap::default(),
            recorder: Recorder::new(context, focus.lane),
            is_recording: false,
        };
        let index = context.workgroup_index(focus.workgroup);
        let mut workgroup = Workgroup::new(context, index, &mut ());
        let mut is_complete = false;
        while !is_complete && workgroup.steps() < MOST_STEPS && !cancel.is_cancelled() {
            is_complete = workgroup.run_turn(context, &mut surveyor).is_err()
                || workgroup.has_ended(focus.wave);
        }
        // An instruction that faults has still read its operands.
        surveyor.keep_recording();
        Self { effects: surveyor.effects, is_complete }
    }
}

impl Surveyor<'_> {
    /// Counts an execution, unless it is the first of a wanted instruction.
    fn passes(&mut self, wave: &Wave, pc: usize) -> bool {
        wave.index as usize != self.wave
            || !self.wanted.contains(pc)
            || self.effects.get_mut(&pc).map(|(_, count)| *count += 1).is_some()
    }

    fn keep_recording(&mut self) {
        if std::mem::take(&mut self.is_recording) {
            let effect = std::mem::take(&mut self.recorder.effect);
            self.effects.insert(effect.pc, (effect, 1));
        }
    }
}

impl Observer for Surveyor<'_> {
    fn let_by(&mut self, wave: &Wave, run: &[Located]) -> usize {
        (wave.pc..).take(run.len()).take_while(|&pc| self.passes(wave, pc)).count()
    }

    fn before(&mut self, wave: &Wave, instruction: &Instruction) {
        self.is_recording = !self.passes(wave, wave.pc);
        if self.is_recording {
            self.recorder.before(wave, instruction);
        }
    }

    fn access(&mut self, wave: &Wave, access: &Access) {
        if self.is_recording {
            self.recorder.access(wave, access);
        }
    }

    fn after(&mut self, wave: &Wave, pc: usize, instruction: &Instruction) {
        if self.is_recording {
            self.recorder.after(wave, pc, instruction);
        }
        self.keep_recording();
    }
}
