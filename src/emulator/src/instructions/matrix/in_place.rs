//! The commonest products, of 16-bit floats into f32, which routines take straight from the registers.

use std::ops::Range;

use half::{bf16, f16};

use super::routines::Routines;
use crate::host::Host;
use crate::instructions::sums::{MODERATE_FACTORS, MODERATE_SUMS};
use crate::state::{Lanes, Wave};
use isa::Type;

/// The registers of an instruction that has no modifier.
pub struct InPlace {
    /// That of A and B.
    pub ty: Type,
    /// The rows of A, B and C, and the first of D.
    sources: [Range<usize>; 3],
    destination: usize,
    /// The sizes of the factors that are moderate, as bits without a sign.
    moderate: Range<u32>,
}

impl InPlace {
    /// A factor that has to be flushed does not count as moderate.
    pub fn new(ty: Type, flushes: bool, sources: [Range<usize>; 3], destination: usize) -> Self {
        let power = |exponent: i32| bf16::from_f32(2_f32.powi(exponent)).to_bits();
        let moderate = match ty {
            Type::F16 if flushes => f16::MIN_POSITIVE.to_bits()..f16::INFINITY.to_bits(),
            Type::F16 => 1..f16::INFINITY.to_bits(),
            _ => power(-MODERATE_FACTORS)..power(MODERATE_FACTORS),
        };
        Self { ty, sources, destination, moderate: moderate.start.into()..moderate.end.into() }
    }

    /// Whether all its values are, as the routines need.
    #[inline(always)]
    pub fn is_moderate(&self, host: impl Host, wave: &Wave) -> bool {
        let rows = |side: usize| bytemuck::cast_slice(&wave.rows()[self.sources[side].clone()]);
        let power = |exponent: i32| ((exponent + 127) as u32) << 23;
        let sums = power(-MODERATE_SUMS)..power(MODERATE_SUMS);
        host.have_sizes::<16>(rows(0), wave.lanes(), self.moderate.clone())
            && host.have_sizes::<16>(rows(1), wave.lanes(), self.moderate.clone())
            && host.have_sizes::<32>(rows(2), wave.lanes(), sums)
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
