//! Puts a fast path for regular accesses in front of an instruction's general form.

use multiversion::multiversion;

use super::payload::Payload;
use super::source::Source;
use crate::instructions::operation::Transfer;
use crate::memory::{Bus, Direction, Indices, Pattern, Strided};
use crate::state::Wave;

/// A way of forming addresses that can tell when its access is regular.
pub trait Regular: Copy + Send + Sync + 'static {
    /// Makes the access, given that every lane is active, or else does nothing. Implementations are
    /// `#[inline(always)]`, so that they use the host's vector instructions.
    fn attempt<P: Pattern>(&self, wave: &mut Wave, bus: &mut Bus) -> Option<()>;
}

/// Tries `regular` before `general`, if the payload allows it.
pub fn or_else(
    source: &Source,
    payload: &Payload,
    regular: impl Regular,
    general: Transfer,
) -> Transfer {
    let Some(dwords) = payload.plain_dwords() else { return general };
    let is_load = matches!(payload.motion.direction, Direction::Load);
    vectorised(regular, general, (source.machine.wave_size, dwords), is_load)
}

#[multiversion(targets("x86_64+avx512bw+avx512dq+avx512vl", "x86_64+avx2+fma"))]
fn vectorised<R: Regular>(
    regular: R,
    general: Transfer,
    size: (u32, u32),
    is_load: bool,
) -> Transfer {
    macro_rules! sized {
        ($(($lanes:literal, $dwords:literal))*) => {
            match size {
                $(($lanes, $dwords) => {
                    let indexed: Transfer = Box::new(move |wave, bus| {
                        let is_done = wave.is_full::<$lanes>()
                            && regular.attempt::<Indices<$lanes, $dwords>>(wave, bus).is_some();
                        if is_done { Ok(()) } else { general(wave, bus) }
                    });
                    if !is_load {
                        return indexed;
                    }
                    Box::new(move |wave, bus| {
                        let is_done = wave.is_full::<$lanes>()
                            && regular.attempt::<Strided<$lanes, $dwords>>(wave, bus).is_some();
                        if is_done { Ok(()) } else { indexed(wave, bus) }
                    })
                })*
                _ => general,
            }
        };
    }
    sized!((64, 1)(64, 2)(64, 4)(32, 1)(32, 2)(32, 4))
}
