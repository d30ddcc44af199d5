//! Exchanges between lanes that use the LDS crossbar but none of its memory.

use super::gather::{Gaps, Routing, gather};
use super::plan::Plan;
use super::source::Source;
use crate::state::{MAX_LANES, Unsupported, lanes_of, row};
use formula::Uint;
use isa::{Action, Feature, Instruction, Register};

/// Adds `ds_permute`, `ds_bpermute` or `ds_swizzle`.
pub fn lower(
    plan: &mut Plan,
    instruction: &Instruction,
    action: Action,
) -> Result<(), Unsupported> {
    let roles = instruction.memory_operands().ok_or(Unsupported::Operands)?;
    let row = |register: Option<Register>| row(register.ok_or(Unsupported::Operands)?);
    let (to, from) = (row(roles.destination)?, row(roles.data[0])?);
    let offset = u32::from(instruction.simm16());
    let fetch_inactive = action == Action::BackwardPermute { inactive: true };
    let gaps = Gaps { fetch_inactive, read_zero: true, writable: u64::MAX };
    let exchange = |plan: &mut Plan, routing| {
        let value = gather(plan, Source::Row(from), false, gaps, routing);
        plan.store(&[(value, to)], &[false]);
    };
    if action == Action::Swizzle {
        exchange(
            plan,
            Routing::fixed(|lane| lane & 32 | swizzle(offset, lane as u32 % 32) as usize),
        );
        return Ok(());
    }
    let address = row(roles.address)?;
    // On gfx10 and gfx11, each half of a wave64 permutes by itself.
    let whole_wave = instruction.processor.has(Feature::WholeWavePermute);
    let span = if whole_wave { plan.machine.wave_size - 1 } else { 31 };
    let partner = |plan: &mut Plan, lane: Uint| {
        lane & !span | (plan.builder.row(address) + offset) >> 2 & span
    };
    if action != Action::Permute {
        exchange(plan, Routing::FromRegisters(&partner));
        return Ok(());
    }
    let lanes = plan.builder.by_lane(|lane| lane as u32);
    let partners = Source::Value(partner(plan, lanes).into());
    let partners = plan.hold(partners, false);
    plan.then(Box::new(move |wave| {
        let mut received = [0; MAX_LANES];
        for lane in lanes_of(wave.exec()) {
            received[partners.read(wave, 0, lane) as usize] = wave.vgpr(from)[lane];
        }
        lanes_of(wave.exec()).for_each(|lane| wave.vgpr_mut(to)[lane] = received[lane]);
    }));
    Ok(())
}

/// The lane that `lane` reads under a swizzle pattern, within their group of 32.
fn swizzle(pattern: u32, lane: u32) -> u32 {
    let [mask, middle, high] = [0, 5, 10].map(|shift| pattern >> shift & 31);
    let source = match pattern {
        0xe000.. => lane.reverse_bits() >> 27 >> mask.count_ones() | lane & mask,
        0xc000.. => {
            let rotated = if high & 1 == 0 { lane + middle } else { lane.wrapping_sub(middle) };
            lane & mask | rotated & !mask
        }
        0x8000.. => lane & !3 | pattern >> (2 * (lane % 4)) & 3,
        _ => (lane & mask | middle) ^ high,
    };
    source & 31
}
