//! What a change could gain at most, found by replaying without what it would remove.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::replay::Spent;
use super::rules::SIMDS;
use super::{Model, Relief, Run, Stall};
use base::Cancel;
use diagnostic::Span;

/// A gain of less than this share is not worth a line.
const LEAST_GAIN: f64 = 0.01;
const SHOWN_GAINS: usize = 3;

/// One change and its bound.
#[derive(Clone, Debug, PartialEq)]
pub struct Gain {
    pub relief: Relief,
    /// Of the launch's cycles.
    pub share: f64,
    /// The line that suffers most.
    pub line: Option<Span>,
}

impl Model {
    /// The changes that could gain most, the best first.
    pub fn gains(&self, run: &Run, cancel: &Cancel) -> Vec<Gain> {
        let spent = &run.tally.instructions;
        let stalled = |stall| spent.iter().map(|it: &Spent| it.stalls[stall] as u64).collect();
        let candidates: [(Relief, Vec<u64>); 8] = [
            (Relief::Conflicts, spent.iter().map(|it| it.conflicts).collect()),
            (Relief::Scatter, self.needless_lines()),
            (Relief::MemoryWaits, stalled(Stall::Memory)),
            (Relief::LdsWaits, stalled(Stall::Lds)),
            (Relief::ScalarWaits, stalled(Stall::Scalar)),
            (Relief::Barriers, stalled(Stall::Barrier)),
            (Relief::Fetch, stalled(Stall::Fetch)),
            (Relief::Occupancy, Vec::new()),
        ];
        let all: u64 = run.tally.wave_cycles.iter().sum();
        let is_worth_trying = |(relief, losses): &(Relief, Vec<u64>)| match relief {
            _ if cancel.is_cancelled() => false,
            Relief::Occupancy => {
                self.groups_per_unit() > self.resident as u64 && self.has_free_slots()
            }
            Relief::Conflicts | Relief::Scatter => losses.iter().any(|&it| it > 0),
            _ => losses.iter().sum::<u64>() as f64 > LEAST_GAIN * all as f64,
        };
        let gain = |(relief, losses): (Relief, Vec<u64>)| {
            let worst = (0..losses.len()).max_by_key(|&pc| (losses[pc], Reverse(pc)));
            let line = worst.and_then(|pc| self.program.lines_of(pc).next());
            let share = 1.0 - self.replay(run.replayed_mhz, Some(relief), None).cycles / run.cycles;
            Gain { relief, share, line }
        };
        let mut gains: Vec<Gain> =
            candidates.into_par_iter().filter(is_worth_trying).map(gain).collect();
        gains.retain(|it| it.share >= LEAST_GAIN);
        gains.sort_by(|a, b| b.share.total_cmp(&a.share));
        gains.truncate(SHOWN_GAINS);
        gains
    }

    fn has_free_slots(&self) -> bool {
        let waves = self.recording.workgroups.iter().map(Vec::len).max().unwrap_or(1);
        let slots = self.program.object.target.processor.max_waves_per_simd as usize * SIMDS;
        (self.resident + 1) * waves <= slots
    }

    /// For each instruction, the lines that it reaches beyond one for every 64 bytes, and one more.
    fn needless_lines(&self) -> Vec<u64> {
        let mut needless = vec![0; self.program.code.len()];
        for step in self.recording.workgroups.iter().flatten().flat_map(|wave| &wave.steps) {
            needless[step.pc as usize] +=
                u64::from(step.lines.saturating_sub(step.bytes.div_ceil(64) + 1));
        }
        needless
    }
}
