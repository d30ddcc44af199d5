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
    pub worst: Option<Conflict>,
}

/// Lanes of one phase that need different dwords of one bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conflict {
    pub bank: u8,
    pub lanes: u64,
    /// How many dwords that is.
    pub ways: u8,
}

/// The phases of wide loads within 32 lanes, over 32 banks and over 64.
const CROSSED_EIGHTS: [u32; 4] = [0x00f0_000f, 0x000f_00f0, 0xf000_0f00, 0x0f00_f000];
const CROSSED_SIXTEENS: [u32; 2] = [0x0ff0_f00f, 0xf00f_0ff0];

/// The number of banks that an access spreads over, and the lanes of each phase.
fn rules(processor: &Processor, kind: AccessKind, bytes: u32) -> (u64, SmallVec<[u64; 8]>) {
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
    (banks.into(), phases)
}

/// The most banks that an access can spread over.
pub fn count(processor: &Processor) -> usize {
    rules(processor, AccessKind::Load, 4).0 as usize
}

/// The cycles that an LDS access takes.
pub fn cycles(processor: &Processor, access: &Access) -> Cycles {
    let (banks, phases) = rules(processor, access.kind, access.bytes);
    let mut cycles = Cycles::default();
    let mut dwords = SmallVec::<[u64; 128]>::new();
    for lanes in phases.into_iter().map(|phase| phase & access.lanes).filter(|&lanes| lanes != 0) {
        let reached = |lane: usize| {
            let address = access.addresses[lane];
            address / 4..(address + u64::from(access.bytes)).div_ceil(4)
        };
        dwords.clear();
        // Most phases have no two lanes in one bank.
        let mut taken = 0_u64;
        lanes_of(lanes).flat_map(reached).for_each(|dword| taken |= 1 << (dword & (banks - 1)));
        cycles.phases += 1;
        if lanes_of(lanes).flat_map(reached).count() == taken.count_ones() as usize {
            continue;
        }
        lanes_of(lanes).for_each(|lane| dwords.extend(reached(lane)));
        // Lanes that load one dword share it, and of those that store to it one wins. Atomics queue.
        if access.kind != AccessKind::Atomic {
            dwords.sort_unstable();
            dwords.dedup();
        }
        let mut queues = [0_u8; 64];
        dwords.iter().for_each(|&dword| queues[(dword & (banks - 1)) as usize] += 1);
        let ways = queues.into_iter().fold(1, u8::max);
        cycles.conflicts += u64::from(ways - 1);
        if ways > cycles.worst.map_or(1, |it| it.ways) {
            let bank = queues.iter().position(|&it| it == ways).unwrap_or(0) as u64;
            let meets = |&lane: &usize| reached(lane).any(|dword| dword & (banks - 1) == bank);
            let lanes = lanes_of(lanes).filter(meets).map(|lane| 1 << lane).sum();
            cycles.worst = Some(Conflict { bank: bank as u8, lanes, ways });
        }
    }
    cycles
}
