//! Which waves have touched each byte of LDS, closely enough to tell that no other has.

use std::ops::Range;

use super::cells::{Stamp, TRACKS_OF_WAVE};
use emulator::memory::Regular;
use emulator::state::lanes_of;

/// For each wave, a byte with four bits set. None has all the bits of another.
const CODES: [u8; 32] = {
    let (mut codes, mut count, mut code) = ([0; _], 0, 0_u8);
    while count < codes.len() {
        codes[count] = code;
        count += (code.count_ones() == 4) as usize;
        code += 1;
    }
    codes
};

/// For each byte, the codes of all that have touched it, joined.
#[derive(Default)]
pub struct Owners {
    bytes: Vec<u8>,
    /// No other has any.
    span: Range<usize>,
}

impl Owners {
    /// Forgets all, and makes room for so many bytes.
    pub fn reset(&mut self, bytes: usize) {
        self.clear();
        self.bytes.resize(bytes, 0);
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        if !self.span.is_empty() {
            self.bytes[std::mem::take(&mut self.span)].fill(0);
        }
    }

    /// Whether its bytes have been touched only by its own wave's LDS instructions, which run in order.
    pub fn are_own(&mut self, access: &Regular, stamp: Stamp) -> bool {
        self.join::<false>(access, stamp)
    }

    /// The same, as it adds the access.
    pub fn add(&mut self, access: &Regular, stamp: Stamp) -> bool {
        let Range { start, end } = access.span();
        let first = if self.span.is_empty() { usize::MAX } else { self.span.start };
        self.span = first.min(start as usize)..self.span.end.max(end as usize);
        self.join::<true>(access, stamp)
    }

    #[inline(always)]
    fn join<const ADDS: bool>(&mut self, access: &Regular, stamp: Stamp) -> bool {
        // A copy counts as every wave's, and shares with none.
        let own = stamp
            .track()
            .is_multiple_of(TRACKS_OF_WAVE)
            .then(|| CODES[stamp.track() / TRACKS_OF_WAVE]);
        let code = own.unwrap_or(u8::MAX);
        let mut found = false;
        macro_rules! join {
            ($type:ty, $starts:expr) => {{
                let mut all = 0;
                for start in $starts {
                    let bytes = &mut self.bytes[start as usize..][..size_of::<$type>()];
                    let old: $type = bytemuck::pod_read_unaligned(bytes);
                    all |= old;
                    if ADDS {
                        let new = old | <$type>::from_ne_bytes([code; _]);
                        bytes.copy_from_slice(&new.to_ne_bytes());
                    }
                }
                found |= (all & !<$type>::from_ne_bytes([own.unwrap_or(0); _])) != 0;
            }};
        }
        let starts = || lanes_of(access.survey.lanes).map(|lane| access.offset(lane));
        match access.bytes {
            _ if access.is_dense() => join!(u128, access.span().step_by(size_of::<u128>())),
            1 => join!(u8, starts()),
            2 => join!(u16, starts()),
            4 => join!(u32, starts()),
            8 => join!(u64, starts()),
            16 => join!(u128, starts()),
            bytes => join!(u32, starts().flat_map(|it| (it..it + u64::from(bytes)).step_by(4))),
        }
        !found
    }
}
