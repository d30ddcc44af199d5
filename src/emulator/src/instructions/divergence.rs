//! Branches that also divide the lanes: gfx9's fork and join, and RDNA's subvector loops.
//!
//! Compilers emit none of these; they keep masks in SGPRs instead.

use super::operation::Divergence;
use crate::state::{Scalar, Slot, Wave};

const EXEC_HI: Slot = Slot::EXEC.plus(1);
/// The branch stack's depth is in the top three bits of MODE.
const DEPTH_SHIFT: u32 = 29;

/// Sends the lanes of `mask` to `target` and the rest to `next`. The smaller group goes first, which
/// keeps the stack shallow, and the other waits on the stack.
pub fn fork(mask: Scalar, target: Scalar, next: u64) -> Divergence {
    Box::new(move |wave| {
        let exec = wave.exec();
        let mask = mask.value(wave);
        let target = target.value(wave);
        let taking = (exec & mask, target);
        let staying = (exec & !mask, next);
        if staying.0 == 0 || taking.0 == 0 {
            return (staying.0 == 0).then_some(target);
        }
        let stays_first = staying.0.count_ones() < taking.0.count_ones();
        let (first, later) = if stays_first { (staying, taking) } else { (taking, staying) };
        let entry = top_of_stack(wave);
        wave.set_sgpr64(entry, later.0);
        wave.set_sgpr64(entry.plus(2), later.1);
        wave.set_sgpr64(Slot::EXEC, first.0);
        wave.mode.0 = wave.mode.0.wrapping_add(1 << DEPTH_SHIFT);
        Some(first.1)
    })
}

/// Runs the group that waits, unless the stack is back at the depth that it had before the fork.
pub fn join(depth: Scalar) -> Divergence {
    Box::new(move |wave| {
        if wave.mode.0 >> DEPTH_SHIFT == depth.dword(wave) {
            return None;
        }
        wave.mode.0 = wave.mode.0.wrapping_sub(1 << DEPTH_SHIFT);
        let entry = top_of_stack(wave);
        wave.set_sgpr64(Slot::EXEC, wave.sgpr64(entry));
        Some(wave.sgpr64(entry.plus(2)))
    })
}

/// The stack starts at `s0`, and each entry is a mask and an address.
fn top_of_stack(wave: &Wave) -> Slot {
    Slot((wave.mode.0 >> DEPTH_SHIFT) as u8 * 4)
}

/// Starts a pass over the first half of the wave that has active lanes. `saved` keeps the other.
pub fn begin_subvector(saved: Slot, past_end: u64) -> Divergence {
    Box::new(move |wave| {
        match (wave.sgpr(Slot::EXEC), wave.sgpr(EXEC_HI)) {
            (0, 0) => return Some(past_end),
            (0, _) => wave.set_sgpr(saved, 0),
            (_, high) => {
                wave.set_sgpr(saved, high);
                wave.set_sgpr(EXEC_HI, 0);
            }
        }
        None
    })
}

/// Goes round again for the high half, or else restores the low half.
pub fn end_subvector(saved: Slot, start: u64) -> Divergence {
    Box::new(move |wave| {
        let low = wave.sgpr(Slot::EXEC);
        let other = wave.sgpr(saved);
        if wave.sgpr(EXEC_HI) != 0 {
            wave.set_sgpr(Slot::EXEC, other);
        } else if other != 0 {
            wave.set_sgpr64(Slot::EXEC, u64::from(other) << 32);
            wave.set_sgpr(saved, low);
            return Some(start);
        }
        None
    })
}
