//! LDS bank conflicts.
//!
//! LDS serves a wave in phases, each a fixed group of lanes. In one cycle a bank gives or takes one
//! dword, so a phase lasts as many cycles as its busiest bank has different dwords. The ISA guides
//! give only the number of banks. The groups are those that AMD has published from measurements of
//! gfx942, gfx950, gfx1100 and gfx1201; older targets are taken to be like the next of these.

use smallvec::SmallVec;

use emulator::memory::{Access, AccessKind};
use emulator::state::{lanes_of, low_bits};
use isa::{Feature, Processor};

/// What one access costs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cycles {
    /// One for each phase that has an active lane.
    pub phases: u64,
    /// The cycles beyond those.
    pub conflicts: u64,
}

/// The phases of wide loads within 32 lanes, over 32 banks and over 64.
const CROSSED_EIGHTS: [u32; 4] = [0x00f0_000f, 0x000f_00f0, 0xf000_0f00, 0x0f00_f000];
const CROSSED_SIXTEENS: [u32; 2] = [0x0ff0_f00f, 0xf00f_0ff0];

/// The number of banks that an access spreads over, and the lanes of each phase.
fn rules(processor: &Processor, kind: AccessKind, bytes: u32) -> (usize, SmallVec<[u64; 8]>) {
    let loads = kind == AccessKind::Load;
    let dwords = bytes.div_ceil(4).clamp(1, 4);
    let banks = if loads && dwords != 3 && processor.has(Feature::WideLdsBanks) { 64 } else { 32 };
    let phases = if loads && dwords > 2 && processor.has(Feature::CrossedLdsPhases) {
        let half = if banks == 64 { &CROSSED_SIXTEENS[..] } else { &CROSSED_EIGHTS };
        half.iter().flat_map(|&lanes| [u64::from(lanes), u64::from(lanes) << 32]).collect()
    } else {
        let lanes = banks / dwords.next_power_of_two();
        (0..64 / lanes).map(|phase| low_bits(lanes) << (phase * lanes)).collect()
    };
    (banks as usize, phases)
}

/// The cycles that an LDS access takes.
pub fn cycles(processor: &Processor, access: &Access) -> Cycles {
    let (banks, phases) = rules(processor, access.kind, access.bytes);
    let mut cycles = Cycles::default();
    let mut dwords = SmallVec::<[u64; 128]>::new();
    for lanes in phases.into_iter().map(|phase| phase & access.lanes).filter(|&lanes| lanes != 0) {
        dwords.clear();
        for address in lanes_of(lanes).map(|lane| access.addresses[lane]) {
            dwords.extend(address / 4..(address + u64::from(access.bytes)).div_ceil(4));
        }
        // Lanes that load one dword share it, and of those that store to it one wins. Atomics queue.
        if access.kind != AccessKind::Atomic {
            dwords.sort_unstable();
            dwords.dedup();
        }
        let mut queues = [0_u8; 64];
        dwords.iter().for_each(|&dword| queues[dword as usize % banks] += 1);
        cycles.phases += 1;
        cycles.conflicts += u64::from(queues.into_iter().fold(1, u8::max) - 1);
    }
    cycles
}
