//! Where a replay's cycles went.

use rustc_hash::FxHashMap;

use crate::Stalls;

/// Sums over every replayed wave.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// By the instruction's index.
    pub instructions: Vec<Spent>,
    /// The cycles for which a wait was held by an instruction.
    pub awaited: FxHashMap<(u32, u32), u64>,
    /// By the branch that goes back.
    pub loops: FxHashMap<u32, Trips>,
    /// From each wave's start to its end.
    pub wave_cycles: Vec<u64>,
    /// When each workgroup's slot was free again, in order of time.
    pub ends: Vec<u64>,
    /// How long each unit was at work, as an average over those of its kind.
    pub matrix: f64,
    pub valu: f64,
    pub lds: f64,
    /// The busiest of the address path and the caches.
    pub caches: f64,
    pub memory: f64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Spent {
    /// From becoming a wave's next instruction until the one after it did.
    pub cycles: u64,
    pub stalls: Stalls,
    /// The part of the stalls in which the SIMD had work from other waves.
    pub hidden: u64,
    pub conflicts: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Trips {
    /// The instruction that the branch goes to.
    pub head: u32,
    pub count: u64,
    pub cycles: u64,
    /// What the matrix unit needs for these trips of every wave on the SIMD.
    pub matrix: u64,
}
