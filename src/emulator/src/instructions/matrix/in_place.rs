//! The commonest products, of floats of 16 or 8 bits into f32, which routines take straight from
//! the registers.

use std::ops::Range;

use half::f16;

use super::routines::{Packed, Routines};
use crate::host::Host;
use crate::instructions::sums::{MODERATE_FACTORS, MODERATE_SUMS};
use crate::instructions::vector::has_one_zero;
use crate::state::{Lanes, MAX_LANES, Wave};
use dispatch::Overflow;

/// The registers of an instruction that has no modifier.
pub struct InPlace {
    /// Those of A and B, and whether their denormals count as zero.
    pub types: [Packed; 2],
    pub flushes: bool,
    /// The rows of A, B and C, and the first of D.
    pub sources: [Range<usize>; 3],
    pub destination: usize,
}

impl InPlace {
    /// Whether all its values are moderate, and none has to be flushed.
    #[inline(always)]
    pub fn is_moderate(&self, host: impl Host, wave: &Wave) -> bool {
        let lanes = wave.lanes();
        let rows = |side: usize| -> &[[u32; MAX_LANES]] {
            bytemuck::cast_slice(&wave.rows()[self.sources[side].clone()])
        };
        let power = |exponent: i32| ((exponent + 127) as u32) << 23;
        let mut is_moderate =
            host.have_sizes::<32>(rows(2), lanes, power(-MODERATE_SUMS)..power(MODERATE_SUMS));
        for (side, packed) in self.types.into_iter().enumerate() {
            let least = if self.flushes { f16::MIN_POSITIVE.to_bits() } else { 1 };
            let sizes = match packed {
                Packed::F16 => least.into()..f16::INFINITY.to_bits().into(),
                Packed::Bf16 => power(-MODERATE_FACTORS) >> 16..power(MODERATE_FACTORS) >> 16,
                Packed::Bytes(format) => {
                    // These make each code that is not finite greater than `largest`.
                    let (flipped, kept, largest) = match has_one_zero(format) {
                        true => (0x7f, 0xff, 0xfe),
                        false => (0, 0x7f, format.encode(f64::INFINITY, Overflow::Saturate)),
                    };
                    for row in rows(side) {
                        let codes: &[u8] = bytemuck::cast_slice(&row[..lanes]);
                        is_moderate &=
                            codes.iter().fold(0, |most, it| most.max((it ^ flipped) & kept))
                                <= largest;
                    }
                    continue;
                }
            };
            is_moderate &= host.have_sizes::<16>(rows(side), lanes, sizes);
        }
        is_moderate
    }

    /// `room` is for the factors.
    #[inline(always)]
    pub fn multiply(&self, wave: &mut Wave, routines: &Routines, room: &mut [u32]) {
        let [a, b, c] = &self.sources;
        let d = self.destination..self.destination + c.len();
        wave.rows_mut(d.clone());
        let rows: &mut [Lanes] = wave.all_rows_mut::<0>(0);
        for (prepare, side) in routines.prepare.iter().zip([a, b]) {
            prepare.run(bytemuck::cast_slice_mut(&mut rows[side.clone()]), room);
        }
        if *c != d {
            rows.copy_within(c.clone(), d.start);
        }
        routines.steps.run(bytemuck::cast_slice_mut(&mut rows[d]), room);
    }
}
