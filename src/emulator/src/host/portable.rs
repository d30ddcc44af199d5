//! What a host is asked to do, in a form that any can run.

use std::ops::Range;

use super::{Bytes, half};
pub use formula::{GROUP, Group};

/// The lanes that a loop takes at once: a wave32, or half of a wave64.
pub const PASS: usize = 32;

/// Whether a mask is all of a wave64 or of a wave32.
#[inline(always)]
pub fn is_whole_wave(lanes: u64) -> bool {
    lanes == u64::MAX || lanes == u64::from(u32::MAX)
}

/// A kind of host. The provided methods say what each does, and any host can run them.
pub trait Host: Copy + Send + Sync + 'static {
    /// Whether code is worth compiling more than once for it.
    #[inline(always)]
    fn is_tuned(self) -> bool {
        false
    }

    /// The f16 in each low half as an f32. A NaN gives some NaN.
    #[inline(always)]
    fn widen(self, halves: [u32; PASS]) -> [u32; PASS] {
        halves.map(|bits| half::widen(bits).to_bits())
    }

    /// The top bit of each dword, with the first lowest.
    #[inline(always)]
    fn signs(self, values: &[u32; PASS]) -> u32 {
        values.iter().rev().fold(0, |bits, value| bits << 1 | value >> 31)
    }

    /// Over some lanes of a row, of which `first` is one: the least, the greatest, and the bits in which
    /// any differs from `first`. Also each of those lanes that is `step` more than the lane below it.
    #[inline(always)]
    fn spread(self, row: &[u32; 2 * PASS], lanes: u64, first: u32, step: u32) -> ([u32; 3], u64) {
        let mut found = [first, first, 0];
        let mut following = 0;
        for lane in (0..row.len()).filter(|lane| lanes >> lane & 1 != 0) {
            let value = row[lane];
            found = [found[0].min(value), found[1].max(value), found[2] | value ^ first];
            following |= u64::from(lane > 0 && value.wrapping_sub(row[lane - 1]) == step) << lane;
        }
        (found, following)
    }

    /// Whether each lane of a row's first pass, or of both, is `step` more than the lane below it.
    #[inline(always)]
    fn rises(self, row: &[u32; 2 * PASS], both: bool, step: u32) -> bool {
        row[..PASS << u32::from(both)].windows(2).all(|it| it[1].wrapping_sub(it[0]) == step)
    }

    /// Whether some lanes of a row all agree with a value in some `bits`.
    #[inline(always)]
    fn agree(self, row: &[u32; 2 * PASS], lanes: u64, value: u32, bits: u32) -> bool {
        (0..row.len()).all(|lane| lanes >> lane & 1 == 0 || (row[lane] ^ value) & bits == 0)
    }

    /// Whether every float of 16 or 32 `BITS` in the first `lanes` of some rows is zero, or has its
    /// other bits than the sign in a range that starts above zero.
    #[inline(always)]
    fn have_sizes<const BITS: u32>(
        self,
        rows: &[[u32; 2 * PASS]],
        lanes: usize,
        sizes: Range<u32>,
    ) -> bool {
        let dwords = rows.iter().flat_map(|row| &row[..lanes]);
        let mut found = dwords
            .flat_map(|it| (0..32 / BITS).map(move |at| it << (at * BITS) << 1 >> (33 - BITS)));
        found.all(|size| size == 0 || sizes.contains(&size))
    }

    /// `new` in the lanes of a mask, and `old` in the others.
    #[inline(always)]
    fn blend(self, lanes: u8, new: Group, old: Group) -> Group {
        std::array::from_fn(|lane| if lanes >> lane & 1 != 0 { new[lane] } else { old[lane] })
    }

    /// The `N` dwords at each of some offsets, as a group for each dword. Offsets are held to the
    /// last at which there are that many.
    #[inline(always)]
    fn gather<const N: usize>(self, from: Bytes, offsets: Group) -> [Group; N] {
        let last = from.last(4 * N);
        std::array::from_fn(|dword| offsets.map(|at| from.dword(at.min(last) + 4 * dword as u32)))
    }

    /// The reverse, for the lanes of a mask, from the lowest up.
    #[inline(always)]
    fn scatter<const N: usize>(self, to: Bytes, offsets: Group, lanes: u8, values: [Group; N]) {
        let last = to.last(4 * N);
        for lane in (0..GROUP).filter(|lane| lanes >> lane & 1 != 0) {
            for (dword, group) in values.iter().enumerate() {
                to.set_dword(offsets[lane].min(last) + 4 * dword as u32, group[lane]);
            }
        }
    }

    /// Stores the low byte of a value, or the low two at an even offset, and disturbs no other.
    #[inline(always)]
    fn store_part<const BYTES: usize>(self, to: Bytes, offset: u32, value: u32) {
        let shift = 8 * (offset % 4);
        let mask = u32::MAX >> (32 - 8 * BYTES) << shift;
        to.update(offset, |old| old & !mask | value << shift & mask);
    }

    /// Prefetches so many bytes from an offset. The next wave, or the next turn of a loop, is likely
    /// to go on from where an access ends.
    #[inline(always)]
    fn look_ahead(self, memory: Bytes, offset: u32, bytes: u32) {
        const LINE_BYTES: u32 = 64;
        for line in 0..bytes.div_ceil(LINE_BYTES) {
            self.prefetch(memory, offset + line * LINE_BYTES);
        }
    }

    /// Eight records of `N` dwords that lie end to end, as a group for each dword.
    #[inline(always)]
    fn load_records<const N: usize>(self, from: Bytes, offset: u32) -> [Group; N] {
        let mut records = [[0; GROUP]; N];
        for (at, dwords) in records.iter_mut().enumerate() {
            *dwords = self.load(from, offset + (at * size_of::<Group>()) as u32);
        }
        self.deal(records)
    }

    /// The reverse.
    #[inline(always)]
    fn store_records<const N: usize>(self, to: Bytes, offset: u32, values: [Group; N]) {
        for (at, dwords) in self.collect(values).into_iter().enumerate() {
            self.store(to, offset + (at * size_of::<Group>()) as u32, dwords);
        }
    }

    /// Turns eight records of `N` dwords into a group for each dword.
    #[inline(always)]
    fn deal<const N: usize>(self, records: [Group; N]) -> [Group; N] {
        let dwords = records.as_flattened();
        std::array::from_fn(|dword| std::array::from_fn(|lane| dwords[lane * N + dword]))
    }

    /// The reverse.
    #[inline(always)]
    fn collect<const N: usize>(self, groups: [Group; N]) -> [Group; N] {
        let dword = |at: usize| groups[at % N][at / N];
        std::array::from_fn(|group| std::array::from_fn(|lane| dword(group * GROUP + lane)))
    }

    /// Asks for the cache line at an offset, which may lie beyond the bytes.
    #[inline(always)]
    fn prefetch(self, _from: Bytes, _offset: u32) {}

    /// Consecutive dwords, from an offset that is held likewise.
    #[inline(always)]
    fn load(self, from: Bytes, offset: u32) -> Group {
        let first = offset.min(from.last(size_of::<Group>()));
        std::array::from_fn(|lane| from.dword(first + 4 * lane as u32))
    }

    /// The reverse.
    #[inline(always)]
    fn store(self, to: Bytes, offset: u32, values: Group) {
        let first = offset.min(to.last(size_of::<Group>()));
        (first..).step_by(4).zip(values).for_each(|(at, value)| to.set_dword(at, value));
    }
}

/// Any host.
#[derive(Clone, Copy)]
pub struct Portable;

impl Host for Portable {}
