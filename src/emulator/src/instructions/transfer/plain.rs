//! Loads, stores and atomics of whole registers, which are most of what an inner loop moves.
//!
//! Each gets one function from its operands to its moves, in which the size and the memory are
//! constants. What that cannot do, it leaves to the instruction's general form.

use super::payload::Payload;
use crate::host::{Host, this_host, vectorised};
use crate::instructions::operation::Transfer;
use crate::memory::{Direction, Offsets, try_plain};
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
        if !host.is_tuned() || !parts.iter().all(|it| it.1.is_plain()) {
            return general;
        }
        let parts = parts.map(|(distance, payload)| (distance, payload.motion));
        macro_rules! moves {
            ($direction:expr, $dwords:literal) => {
                Box::new(move |wave, bus| {
                    if let Some(at) = addressing.offsets(host, wave).filter(|it| it.lanes != 0) {
                        let at = (at, $direction);
                        let done = try_plain::<$dwords, { 4 * $dwords }, PARTS>(host, bus, wave, at, &parts);
                        if done.is_some() {
                            return Ok(());
                        }
                    }
                    general(wave, bus)
                })
            };
        }
        match (parts[0].1.direction, bytes) {
            (Direction::Load, 4) => moves!(Direction::Load, 1),
            (Direction::Load, 8) => moves!(Direction::Load, 2),
            (Direction::Load, 16) if const { PARTS == 1 } => moves!(Direction::Load, 4),
            (Direction::Store, 4) => moves!(Direction::Store, 1),
            (Direction::Store, 8) if const { PARTS == 1 } => moves!(Direction::Store, 2),
            (Direction::Store, 16) if const { PARTS == 1 } => moves!(Direction::Store, 4),
            (Direction::Update(update), 4) if const { PARTS == 1 } => moves!(Direction::Update(update), 1),
            _ => general,
        }
    }
}
