//! What is estimated of a launch.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Stalls;
use diagnostic::Span;
use inspect::Conflict;

/// A whole launch on one GPU model.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub gpu: &'static str,
    /// From the first wave's start to the last one's end.
    pub cycles: u64,
    /// The median wave's.
    pub wave_cycles: u64,
    /// With the launch's overhead, at the clock that its power is likely to allow.
    pub seconds: f64,
    /// At the peak clock, and at the clock of the power cap.
    pub seconds_range: [f64; 2],
    pub bound: Bound,
    pub utilisation: Utilisation,
    /// Those that take the most cycles come first.
    pub loops: Vec<Loop>,
    pub validated: bool,
    #[serde(skip)]
    pub roofline: Roofline,
}

impl Estimate {
    /// This launch, and then another. The figures that do not add up are those of the longer.
    pub fn then(self, next: Self) -> Self {
        let [longer, shorter] = if next.cycles > self.cycles { [next, self] } else { [self, next] };
        let cycles = longer.cycles + shorter.cycles;
        let weight = shorter.cycles as f64 / cycles.max(1) as f64;
        let mean = |of: fn(&Utilisation) -> f64| {
            (1.0 - weight) * of(&longer.utilisation) + weight * of(&shorter.utilisation)
        };
        Self {
            cycles,
            seconds: longer.seconds + shorter.seconds,
            seconds_range: [0, 1].map(|end| longer.seconds_range[end] + shorter.seconds_range[end]),
            utilisation: Utilisation {
                matrix: mean(|it| it.matrix),
                valu: mean(|it| it.valu),
                lds: mean(|it| it.lds),
                memory: mean(|it| it.memory),
            },
            loops: [longer.loops, shorter.loops].concat(),
            ..longer
        }
    }
}

/// The unit that is busiest, or that the waves wait for most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Bound {
    Matrix,
    Valu,
    Lds,
    Memory,
}

impl Bound {
    /// As in JSON.
    pub fn name(self) -> &'static str {
        ["matrix", "valu", "lds", "memory"][self as usize]
    }
}

/// The share of the time for which each unit works, in the compute units that have workgroups.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Utilisation {
    pub matrix: f64,
    pub valu: f64,
    pub lds: f64,
    /// The busiest of the address path, the caches and memory.
    pub memory: f64,
}

impl Utilisation {
    /// Each unit with its share.
    pub fn each(&self) -> [(Bound, f64); 4] {
        let Self { matrix, valu, lds, memory } = *self;
        [(Bound::Matrix, matrix), (Bound::Valu, valu), (Bound::Lds, lds), (Bound::Memory, memory)]
    }
}

/// Where a launch lies under the roofs of the whole GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Roofline {
    pub flops: f64,
    /// To and from memory, beyond the caches.
    pub bytes: f64,
    /// With this mix of instructions, if the busier of the matrix and vector units never rested.
    pub peak_flops_per_second: f64,
    pub peak_bytes_per_second: f64,
}

/// A branch that goes back.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Loop {
    /// That of the branch.
    pub line: u32,
    /// Where it goes to.
    pub first_line: u32,
    pub cycles_per_trip: u64,
    /// What the matrix unit needs for a trip of every wave that shares it.
    pub matrix_cycles_per_trip: u64,
    #[serde(skip)]
    pub span: Span,
}

/// The cycles of a line, in an average wave.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LineTime {
    /// From when its instruction is the wave's next until the one after it is.
    pub cycles: f64,
    /// Those as a share of the wave's.
    pub share: f64,
    pub stalls: Stalls,
    /// The part of the stalls in which other waves give the SIMD work.
    pub hidden: f64,
    /// The lines whose accesses it waits for, each with the cycles.
    pub awaited: BTreeMap<Span, f64>,
    /// The cycles that LDS loses to its bank conflicts, and the worst of them.
    pub conflict_cycles: f64,
    pub conflict: Option<Conflict>,
}
