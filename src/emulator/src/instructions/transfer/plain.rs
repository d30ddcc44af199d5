//! Loads of whole dwords straight into registers, which are most of what an inner loop moves.
//!
//! Each gets one function from its operands to its moves, in which the size and the memory are
//! constants. What that cannot do, it leaves to the instruction's general form.

use super::payload::Payload;
use crate::host::{Host, this_host, vectorised};
use crate::instructions::operation::Transfer;
use crate::memory::{Offsets, try_loads};
use crate::state::Wave;

/// A family's way to find an instruction's offsets.
pub trait Addressing: Send + Sync + 'static {
    /// Those of all the active lanes, if they can be had as offsets from one base.
    fn offsets(&self, host: impl Host, wave: &Wave) -> Option<Offsets>;
}

vectorised! {
    /// The same as `general`, which runs each payload at its distance from the offsets.
    pub fn shortcut<A: Addressing, const PARTS: usize>(
        addressing: A,
        parts: [(u32, Payload); PARTS],
        general: Transfer,
    ) -> Transfer {
        let host = this_host!();
        let bytes = parts[0].1.motion.bytes;
        if !host.is_tuned() || !parts.iter().all(|it| it.1.is_plain_load()) {
            return general;
        }
        let parts = parts.map(|(distance, payload)| (distance, payload.motion));
        macro_rules! loads {
            ($dwords:literal) => {
                Box::new(move |wave, bus| match addressing.offsets(host, wave) {
                    Some(at)
                        if at.lanes != 0
                            && try_loads::<$dwords, PARTS>(host, bus, wave, at, &parts).is_some() =>
                    {
                        Ok(())
                    }
                    _ => general(wave, bus),
                })
            };
        }
        match bytes {
            4 => loads!(1),
            8 => loads!(2),
            16 if const { PARTS == 1 } => loads!(4),
            _ => general,
        }
    }
}
