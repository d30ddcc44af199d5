//! How a compute unit issues, as data for each architecture. All figures are cycles.
//!
//! D: documented, in rocprofiler-compute's pipeline descriptions or an ISA guide. T: read from
//! public thread traces, of HipKittens on MI325X, flash attention on MI350X, and tinygrad on RDNA.
//! F: fitted to those traces. G: a guess.

use isa::{Feature, Processor};

/// On RDNA the unit is a workgroup processor, which has as many SIMDs as CDNA's compute unit.
pub const SIMDS: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// How many compute units the replayed unit stands for.
    pub compute_units: u32,
    /// How often a SIMD gets its turn to issue.
    pub turn: u64,
    pub transcendental: u64,
    /// Of an f64 operation, as a multiple of an f32 one.
    pub double: u64,
    pub taken_branch: u64,
    /// From a VALU instruction that writes a scalar register to the wave's next scalar instruction.
    pub valu_to_scalar: u64,
    /// From any VALU instruction to the wave's next memory instruction.
    pub valu_to_memory: u64,
    /// From a result to an instruction that needs it, where hardware keeps track.
    pub valu_latency: Option<u64>,
    /// From an MFMA to the next VALU instruction, and from its end to the next packed f32 one.
    pub matrix_to_valu: u64,
    pub matrix_to_packed: u64,
    /// What a port takes for a dword in each of 64 lanes. A store's address is one more.
    pub lds_load_dword: u64,
    pub lds_store_dword: u64,
    pub lds_latency: u64,
    /// How many instructions may wait for an LDS port, and for the address path.
    pub lds_queue: usize,
    pub memory_queue: usize,
    /// What the address path moves in a cycle.
    pub path_bytes: u64,
    pub scalar_latency: u64,
    /// From the last arrival at a barrier until the waves may leave it.
    pub barrier: u64,
    /// How many lines of code are fetched ahead.
    pub fetch_ahead: u64,
}

const CDNA3: Rules = Rules {
    compute_units: 1,
    turn: 4,              // D
    transcendental: 16,   // T
    double: 1,            // D
    taken_branch: 20,     // T
    valu_to_scalar: 20,   // T
    valu_to_memory: 12,   // T, of CDNA4
    valu_latency: None,   // T
    matrix_to_valu: 8,    // T, D
    matrix_to_packed: 12, // T, of CDNA4
    lds_load_dword: 4,    // D
    lds_store_dword: 4,   // D, T
    lds_latency: 44,      // F
    lds_queue: 4,         // F
    memory_queue: 2,      // F
    path_bytes: 64,       // T
    scalar_latency: 36,   // T
    barrier: 4,           // T
    fetch_ahead: 3,       // F
};

const CDNA4: Rules = Rules {
    transcendental: 8, // T
    lds_load_dword: 2, // D
    lds_latency: 48,   // T
    ..CDNA3
};

const RDNA: Rules = Rules {
    compute_units: 2,
    turn: 1,               // T
    transcendental: 4,     // T
    double: 32,            // D
    taken_branch: 12,      // G
    valu_to_scalar: 0,     // G
    valu_to_memory: 0,     // T
    valu_latency: Some(5), // T
    matrix_to_packed: 0,   // D
    lds_load_dword: 2,     // G
    lds_store_dword: 2,    // G
    lds_latency: 30,       // T
    lds_queue: 16,         // G
    memory_queue: 16,      // G
    path_bytes: 256,       // G
    scalar_latency: 20,    // G
    ..CDNA3
};

impl Rules {
    /// CDNA2 and older have no public traces, and take CDNA3's.
    pub fn of(processor: &Processor) -> Self {
        match () {
            () if processor.has(Feature::Wave32) => RDNA,
            () if processor.has(Feature::WideLdsBanks) => CDNA4,
            () if processor.has(Feature::PackedF32) => CDNA3,
            () => Self { double: 2, ..CDNA3 },
        }
    }
}
