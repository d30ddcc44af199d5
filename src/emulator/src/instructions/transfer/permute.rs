//! Exchanges between lanes that use the LDS crossbar but none of its memory.

use super::lds::immediate;
use super::source::{Source, required_row};
use crate::instructions::operation::Compute;
use crate::instructions::vector::permute;
use crate::state::{MAX_LANES, Unsupported, Wave, lanes_of};
use isa::{Action, Feature};

/// Decodes `ds_permute`, `ds_bpermute` or `ds_swizzle`.
pub fn compile(source: &Source) -> Result<Compute, Unsupported> {
    let roles = &source.roles;
    let to = required_row(roles.destination)?;
    let from = required_row(roles.data[0])?;
    let offset = immediate(source);
    if source.op.action == Action::Swizzle {
        let pattern =
            std::array::from_fn(|lane| lane as u8 & 32 | swizzle(offset, lane as u32 % 32) as u8);
        return Ok(Box::new(move |wave| gather(wave, to, from, wave.exec(), &pattern)));
    }
    let address = required_row(roles.address)?;
    // On gfx10 and gfx11, each half of a wave64 permutes by itself.
    let machine = source.machine;
    let whole_wave = machine.processor.has(Feature::WholeWavePermute);
    let span = if whole_wave { machine.wave_size as u8 - 1 } else { 31 };
    let partners = move |wave: &Wave| -> [u8; MAX_LANES] {
        let addresses = wave.vgpr(address);
        std::array::from_fn(|lane| {
            lane as u8 & !span | (addresses[lane].wrapping_add(offset) / 4) as u8 & span
        })
    };
    Ok(match source.op.action {
        Action::BackwardPermute { inactive } => Box::new(move |wave| {
            let partners = partners(wave);
            let readable = if inactive { wave.all_lanes } else { wave.exec() };
            gather(wave, to, from, readable, &partners);
        }),
        _ => Box::new(move |wave| {
            let partners = partners(wave);
            let mut received = [0; MAX_LANES];
            lanes_of(wave.exec())
                .for_each(|lane| received[usize::from(partners[lane])] = wave.vgpr(from)[lane]);
            lanes_of(wave.exec()).for_each(|lane| wave.vgpr_mut(to)[lane] = received[lane]);
        }),
    })
}

/// Gives each active lane its partner's value, or zero if the partner is not `readable`.
fn gather(wave: &mut Wave, to: u16, from: u16, readable: u64, partners: &[u8; MAX_LANES]) {
    let mut values = *wave.vgpr(from);
    lanes_of(wave.all_lanes & !readable).for_each(|lane| values[lane] = 0);
    let old = *wave.vgpr(to);
    let inactive = wave.all_lanes & !wave.exec();
    let partners = &partners[..wave.lanes()];
    let row = wave.vgpr_mut(to);
    permute(&values, partners, row);
    lanes_of(inactive).for_each(|lane| row[lane] = old[lane]);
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
