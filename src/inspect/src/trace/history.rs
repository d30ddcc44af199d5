//! A workgroup's run, an instruction at a time from the end to the start, in bounded memory.
//!
//! A window of the run is replayed from a checkpoint while what each instruction overwrites is
//! noted. Undoing those notes gives every wave's registers as they were before each instruction.

use std::sync::Arc;

use super::TraceError;
use super::writer::Finder;
use crate::effect::Area;
use crate::stepper::Timeline;
use base::Cancel;
use diagnostic::Site;
use emulator::instructions::is_skipped;
use emulator::memory::{Access, AccessKind};
use emulator::state::{Mode, Wave};
use emulator::{Context, Observer};
use isa::{Instruction, Register};

/// Instructions in a window.
const WINDOW: u64 = 4096;
/// A workgroup that has seemed to be waiting for another this often really is.
const MOST_STALLS: u32 = 4096;

/// One run of one instruction.
pub struct Event {
    wave: usize,
    pc: usize,
    step: u64,
    mode: Mode,
    /// An indexed instruction is here as restated.
    pub instruction: Arc<Instruction>,
    /// The registers that it writes, by slot: first as they were before, and once undone, after.
    registers: Vec<(usize, Vec<u32>)>,
    pub visits: Vec<Visit>,
}

/// An [`Access`], kept.
pub struct Visit {
    pub area: Area,
    pub kind: AccessKind,
    pub lanes: u64,
    pub offsets: Vec<i64>,
    pub bytes: u32,
    pub register: Option<Register>,
}

struct Recorder<'a> {
    context: &'a Context<'a>,
    events: Vec<Event>,
}

impl Event {
    /// What it left in one lane of a register that it writes.
    pub fn result(&self, slot: usize, lane: usize) -> u32 {
        let dwords = self.registers.iter().find(|it| it.0 == slot).map_or(&[][..], |it| &it.1);
        dwords.get(lane).or(dwords.first()).copied().unwrap_or_default()
    }

    fn undo(&mut self, wave: &mut Wave) {
        wave.pc = self.pc;
        wave.steps = self.step;
        wave.mode = self.mode;
        for (slot, dwords) in &mut self.registers {
            wave.dwords_mut(*slot).swap_with_slice(dwords);
        }
    }
}

impl Observer for Recorder<'_> {
    fn before(&mut self, wave: &Wave, instruction: &Instruction) {
        if is_skipped(wave, instruction) {
            return;
        }
        let mut slots: Vec<usize> = instruction.writes.iter().flat_map(|run| run.slots()).collect();
        slots.sort_unstable();
        slots.dedup();
        self.events.push(Event {
            wave: wave.index as usize,
            pc: wave.pc,
            step: wave.steps,
            mode: wave.mode,
            instruction: match self.context.is_as_written(wave.pc, instruction) {
                true => self.context.program.code[wave.pc].instruction.clone(),
                false => Arc::new(instruction.clone()),
            },
            registers: slots.into_iter().map(|slot| (slot, wave.dwords(slot).to_vec())).collect(),
            visits: Vec::new(),
        });
    }

    fn access(&mut self, _: &Wave, access: &Access) {
        let Access { kind, lanes, bytes, register, .. } = *access;
        let offsets = (0..access.addresses.len()).map(|lane| access.offset(lane)).collect();
        let visit = Visit { area: Area::of(access), kind, lanes, offsets, bytes, register };
        if let Some(event) = self.events.last_mut() {
            event.visits.push(visit);
        }
    }
}

/// Runs a workgroup until `finder` has seen the store at `end`, and then shows `visit` each
/// instruction in reverse, with its wave as it stood just before. Global memory ends as it began.
///
/// A wave that waited for another workgroup may make the store at another step when it is replayed.
/// The workgroup then runs to its end.
pub fn rewind(
    context: &Context,
    (mut finder, end): (Finder, Site),
    cancel: &Cancel,
    mut visit: impl FnMut(&Wave, &Event),
) -> Result<(), TraceError> {
    let check_cancel = || if cancel.is_cancelled() { Err(TraceError::Cancelled) } else { Ok(()) };
    let mut timeline = Timeline::new(context, context.workgroup_index(end.workgroup), WINDOW);
    let mut stalls = 0;
    while !finder.has_seen(end) && timeline.tick(context, &mut finder) {
        check_cancel()?;
        stalls += u32::from(timeline.now.workgroup.take_stalled());
        if stalls > MOST_STALLS {
            return Err(TraceError::WaitsForLater);
        }
    }
    while let Some(last) = timeline.now.time.checked_sub(1) {
        check_cancel()?;
        // Record one window forwards, and then undo it on a copy of the waves.
        let start = last - last % WINDOW;
        let mut recorder = Recorder { context, events: Vec::new() };
        timeline.seek(context, start);
        while timeline.now.time <= last && timeline.tick(context, &mut recorder) {}
        let mut waves = timeline.now.workgroup.waves.clone();
        for mut event in recorder.events.into_iter().rev() {
            let wave = &mut waves[event.wave];
            event.undo(wave);
            visit(wave, &event);
        }
        timeline.seek(context, start);
    }
    Ok(())
}
