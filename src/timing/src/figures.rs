//! Reading a replay: the figures of the launch, and those of each line.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::replay::{Spent, Tally, Trips};
use super::{Bound, Estimate, LineTime, Loop, Model, Roofline, Run, Stall, Utilisation};
use diagnostic::Span;

impl Model {
    /// The figures of the whole launch.
    pub fn estimate(&self, run: &Run) -> Estimate {
        let Run { tally, cycles, mhz, .. } = run;
        let seconds = |mhz: f64| self.gpu.launch_seconds + cycles / (mhz * 1e6);
        let share = |busy: f64| (self.per_unit(run, busy) / cycles).min(1.0);
        let utilisation = Utilisation {
            matrix: share(tally.matrix),
            valu: share(tally.valu),
            lds: share(tally.lds),
            memory: share(tally.memory.max(tally.caches)),
        };
        let mut waves = tally.wave_cycles.clone();
        waves.sort_unstable();
        let flops = self.recording.flops as f64 / self.recording.workgroups.len() as f64;
        let busy = tally.matrix.max(tally.valu).max(1.0) / run.groups as f64;
        let memory_seconds = self.per_unit(run, tally.memory) / (mhz * 1e6);
        Estimate {
            gpu: self.gpu.name,
            cycles: *cycles as u64,
            wave_cycles: waves.get(waves.len() / 2).copied().unwrap_or(0),
            seconds: seconds(*mhz),
            seconds_range: [seconds(self.gpu.peak_mhz), seconds(self.gpu.capped_mhz)],
            bound: bound(tally, utilisation),
            utilisation,
            loops: self.loops(tally),
            validated: self.gpu.is_validated,
            roofline: Roofline {
                flops: flops * self.workgroups as f64,
                bytes: memory_seconds * self.gpu.memory_bytes_per_second,
                peak_flops_per_second: flops / busy * self.units() * mhz * 1e6,
                peak_bytes_per_second: self.gpu.memory_bytes_per_second,
            },
        }
    }

    /// The cycles of each line that holds instructions, and of each that calls a macro.
    pub fn lines(&self, run: &Run) -> BTreeMap<Span, LineTime> {
        let per_wave = 1.0 / run.tally.wave_cycles.len().max(1) as f64;
        let all = run.tally.wave_cycles.iter().sum::<u64>().max(1) as f64;
        let mut lines = BTreeMap::<Span, LineTime>::new();
        for (pc, spent) in run.tally.instructions.iter().enumerate().filter(|it| it.1.cycles > 0) {
            for line in self.program.lines_of(pc) {
                let time = lines.entry(line).or_default();
                time.cycles += spent.cycles as f64 * per_wave;
                time.share += spent.cycles as f64 / all;
                time.stalls += spent.stalls.scaled(per_wave);
                time.hidden += spent.hidden as f64 * per_wave;
                time.conflict_cycles += spent.conflicts as f64 * per_wave;
                let conflicts =
                    time.conflict.into_iter().chain(self.recording.conflicts.get(&pc).copied());
                time.conflict = conflicts.max_by_key(|it| it.ways);
            }
        }
        for (&(wait, access), &cycles) in &run.tally.awaited {
            let Some(access) = self.program.lines_of(access as usize).next() else { continue };
            for line in self.program.lines_of(wait as usize) {
                let awaited = &mut lines.entry(line).or_default().awaited;
                *awaited.entry(access.clone()).or_default() += cycles as f64 * per_wave;
            }
        }
        lines
    }

    fn loops(&self, tally: &Tally) -> Vec<Loop> {
        let mut loops: Vec<_> = tally.loops.iter().filter(|it| it.1.count > 0).collect();
        loops.sort_by_key(|&(&pc, trips)| (Reverse(trips.cycles), pc));
        let describe = |(&pc, trips): (&u32, &Trips)| {
            let span = self.program.span(pc as usize)?;
            Some(Loop {
                line: span.line,
                first_line: self.program.span(trips.head as usize)?.line,
                cycles_per_trip: (trips.cycles + trips.count / 2) / trips.count,
                matrix_cycles_per_trip: (trips.matrix + trips.count / 2) / trips.count,
                span,
            })
        };
        loops.into_iter().filter_map(describe).collect()
    }
}

/// The unit that is busiest, unless the waves spend more of their time on a wait that nothing hides.
fn bound(tally: &Tally, utilisation: Utilisation) -> Bound {
    let all = tally.wave_cycles.iter().sum::<u64>().max(1) as f64;
    let exposed = |stalls: &[Stall]| {
        let of = |it: &Spent| {
            let cycles: f64 = stalls.iter().map(|&stall| it.stalls[stall]).sum();
            (cycles - it.hidden as f64).max(0.0)
        };
        tally.instructions.iter().map(of).sum::<f64>() / all
    };
    let waits = [
        (Bound::Lds, exposed(&[Stall::Lds])),
        (Bound::Memory, exposed(&[Stall::Memory, Stall::Scalar])),
    ];
    let shares = utilisation.each().into_iter().chain(waits);
    shares.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(Bound::Valu, |it| it.0)
}
