//! gfx1250's shuffles within groups of lanes, and its look-ups in a table of 16 entries.

use super::kernel::{formula, slow};
use super::operands::Lowering;
use super::source::{Results, Source};
use crate::state::Unsupported;
use formula::Uint;
use isa::Shuffle;

/// The lane that `lane` reads, in groups of `width` lanes. One that would be out of reach reads itself.
pub fn source_lane(shuffle: Shuffle, lane: Uint, by: Uint, width: Uint) -> Uint {
    let within = lane & (width - 1);
    let first = lane - within;
    let (other, exists) = match shuffle {
        Shuffle::Broadcast => (first + (by & 63 & (width - 1)), true.into()),
        Shuffle::Up => (lane - by, !within.below(by)),
        Shuffle::Down => (lane + by.min(32), true.into()),
        Shuffle::Xor => (lane ^ by, true.into()),
    };
    (exists & other.below((first + width.min(32)).min(32))).choose(other, lane)
}

impl Lowering<'_, '_> {
    /// `v_permlane_idx_gen`.
    pub fn lane_address(&mut self) -> Result<Source, Unsupported> {
        let mut sources = self.sources(None)?;
        sources.push(Source::Value(self.plan.builder.by_lane(|lane| lane as u32).into()));
        let address = |chosen: Uint, width: Uint, lane: Uint| {
            ((chosen & 63 & (width - 1)) + (lane & !(width - 1))) << 2
        };
        Ok(self.plan.apply(formula(address), &sources))
    }

    /// `v_perm_pk16`, whose entries are this wide.
    pub fn look_up(&mut self, bits: u32) -> Result<Results, Unsupported> {
        let sources = self.sources(None)?;
        let low_bits = self.op.sources()[1].bits();
        let result = |dword: u32| {
            // A source of one dword is in the low half of its pair.
            let kernel = slow(move |high: u64, low: u64, indices: u64| {
                let table = u128::from(high) << low_bits
                    | u128::from(low << (64 - low_bits) >> (64 - low_bits));
                let entry = |at: u32| {
                    table >> ((indices >> (4 * at)) as u32 % 16 * bits) & ((1 << bits) - 1)
                };
                ((0..16).fold(0, |all, at| all | entry(at) << (at * bits)) >> (32 * dword)) as u32
            });
            self.plan.apply(kernel, &sources)
        };
        let values: Vec<_> = (0..bits / 2).map(result).collect();
        Ok(values.into_iter().zip(self.destination()?..).collect())
    }
}
