//! The moves of a regular access, between memory and the vector registers.

use super::Update;
use crate::host::{Bytes, GROUP, Group, Host, PASS, is_whole_wave};
use crate::state::{FIRST_TEMPORARY, Lanes, MAX_LANES, Survey, Wave, lanes_of};
use isa::{Atomic, Type};

/// The first lane of each group.
const FIRST_LANES: u64 = 0x0101_0101_0101_0101;

/// An access that has been found to be regular.
#[derive(Clone, Copy)]
pub struct Moving<'a> {
    /// Some dwords that hold all of it.
    pub memory: Bytes<'a>,
    /// Whether other threads may be using them.
    pub is_shared: bool,
    /// The offset that stands for the first of them.
    pub origin: u32,
    pub survey: Survey,
    /// Where the offsets are.
    pub row: usize,
    pub bytes: u32,
}

impl Moving<'_> {
    /// Each group that has active lanes: its number, those lanes, and whether all follow its first.
    #[inline(always)]
    fn groups(self) -> impl Iterator<Item = (usize, u8, bool)> {
        let Survey { lanes, following, .. } = self.survey;
        let end = (u64::BITS - lanes.leading_zeros()).div_ceil(GROUP as u32) as usize;
        let of = move |mask: u64, group: usize| (mask >> (GROUP * group)) as u8;
        (0..end.min(MAX_LANES / GROUP))
            .map(move |group| (group, of(lanes, group), of(following, group) | 1 == u8::MAX))
            .filter(|it| it.1 != 0)
    }

    #[inline(always)]
    fn offsets(self, row: &Lanes, group: usize) -> Group {
        let mut offsets = row.groups()[group];
        offsets.iter_mut().for_each(|offset| *offset = offset.wrapping_sub(self.origin));
        offsets
    }

    #[inline(always)]
    fn offset(self, wave: &Wave, lane: usize) -> u32 {
        wave.rows()[self.row].0[lane].wrapping_sub(self.origin)
    }

    /// A group's results replace only that group's offsets, which it has read by then.
    #[inline(always)]
    pub fn load<const N: usize>(self, host: impl Host, wave: &mut Wave, row: usize) {
        let rows = wave.all_rows_mut::<N>(row);
        let Survey { lanes, following, step, .. } = self.survey;
        // Where each group of a whole wave reads one place or eight dwords in a row, it needs no gather.
        if is_whole_wave(lanes) && self.bytes >= 4 && (following | FIRST_LANES) & lanes == lanes {
            // Loops of a known length, so that they are unrolled.
            macro_rules! each_group {
                (|$group:ident, $first:ident| $work:block) => {{
                    each_group!(0..PASS / GROUP, $group, $first, $work);
                    if lanes == u64::MAX {
                        each_group!(PASS / GROUP..MAX_LANES / GROUP, $group, $first, $work);
                    }
                    return;
                }};
                ($groups:expr, $group:ident, $first:ident, $work:block) => {
                    for $group in $groups {
                        let $first = rows[self.row].groups()[$group][0].wrapping_sub(self.origin);
                        $work
                    }
                };
            }
            if step == 0 {
                each_group!(|group, first| {
                    for dword in 0..N {
                        let value = self.memory.dword(first + 4 * dword as u32);
                        rows[row + dword].groups_mut()[group] = [value; GROUP];
                    }
                });
            } else if step == 4 && N == 1 {
                each_group!(|group, first| {
                    rows[row].groups_mut()[group] = host.load(self.memory, first);
                });
            }
        }
        for (group, lanes, is_even) in self.groups() {
            let from = &rows[self.row];
            let first = || from.0[GROUP * group].wrapping_sub(self.origin);
            let mut values = match (N, self.bytes, step) {
                (_, 4.., _) if is_even && step == self.bytes => {
                    host.load_records(self.memory, first())
                }
                (1, ..4, _) => {
                    let offsets = self.offsets(from, group);
                    let [mut values] = host.gather(self.memory, offsets);
                    let mask = u32::MAX >> (32 - 8 * self.bytes);
                    for (value, offset) in values.iter_mut().zip(offsets) {
                        *value = value.wrapping_shr(8 * (offset % 4)) & mask;
                    }
                    [values; N]
                }
                _ => host.gather(self.memory, self.offsets(from, group)),
            };
            for (values, row) in values.iter_mut().zip(&mut rows[row..row + N]) {
                let to = &mut row.groups_mut()[group];
                *to = if lanes == u8::MAX { *values } else { host.blend(lanes, *values, *to) };
            }
        }
    }

    #[inline(always)]
    pub fn store<const N: usize>(self, host: impl Host, wave: &Wave, row: usize) {
        let rows = &wave.rows()[row..row + N];
        for (group, lanes, is_even) in self.groups() {
            // A plain loop, since the library's array functions are not compiled for this host.
            let mut values = [[0; GROUP]; N];
            for dword in 0..N {
                values[dword] = rows[dword].groups()[group];
            }
            if is_even && self.survey.step == self.bytes {
                host.store_records(self.memory, self.offset(wave, GROUP * group), values);
            } else {
                host.scatter(
                    self.memory,
                    self.offsets(&wave.rows()[self.row], group),
                    lanes,
                    values,
                );
            }
        }
    }

    #[inline(never)]
    pub fn load_three(self, wave: &mut Wave, row: usize) {
        let rows = wave.all_rows_mut::<3>(row);
        for lane in lanes_of(self.survey.lanes) {
            let offset = rows[self.row].0[lane].wrapping_sub(self.origin);
            for (row, skip) in rows[row..row + 3].iter_mut().zip([0, 4, 8]) {
                row.0[lane] = self.memory.dword(offset + skip);
            }
        }
    }

    #[inline(never)]
    pub fn store_three(self, wave: &Wave, row: usize) {
        for lane in lanes_of(self.survey.lanes) {
            for (row, skip) in wave.rows()[row..row + 3].iter().zip([0, 4, 8]) {
                self.memory.set_dword(self.offset(wave, lane) + skip, row.0[lane]);
            }
        }
    }

    /// Of a byte or a short.
    #[inline(always)]
    pub fn store_narrow<const BYTES: usize>(self, host: impl Host, wave: &Wave, row: usize) {
        let values = &wave.rows()[row].0;
        for lane in lanes_of(self.survey.lanes) {
            host.store_part::<BYTES>(self.memory, self.offset(wave, lane), values[lane]);
        }
    }

    #[inline(always)]
    pub fn update(self, wave: &mut Wave, row: usize, update: Update) {
        match update {
            Update { function: Atomic::Add, ty: Type::U32, data, .. } => {
                self.add(wave, row, data.into())
            }
            _ => self.combine(wave, row, update),
        }
    }

    /// The commonest atomic, which the host has too.
    #[inline(always)]
    fn add(self, wave: &mut Wave, row: usize, data: usize) {
        let Self { memory, is_shared, origin, survey: Survey { lanes, .. }, .. } = self;
        // A result that nobody gets is not worth keeping.
        if !is_shared && row >= FIRST_TEMPORARY.into() {
            let offsets = &wave.rows()[self.row].0;
            let values = &wave.rows()[data].0;
            let add =
                |lane: usize| memory.add(offsets[lane].wrapping_sub(origin), values[lane], false);
            for (group, lanes, _) in self.groups() {
                if lanes == u8::MAX {
                    for lane in 0..GROUP {
                        add(GROUP * group + lane);
                    }
                } else {
                    for lane in lanes_of(lanes.into()) {
                        add(GROUP * group + lane);
                    }
                }
            }
            return;
        }
        let rows = wave.all_rows_mut::<1>(row);
        for lane in lanes_of(lanes) {
            let offset = rows[self.row].0[lane].wrapping_sub(origin);
            rows[row].0[lane] = memory.add(offset, rows[data].0[lane], is_shared);
        }
    }

    #[inline(never)]
    fn combine(self, wave: &mut Wave, row: usize, update: Update) {
        let mode = wave.mode;
        let rows = wave.all_rows_mut::<1>(row);
        for lane in lanes_of(self.survey.lanes) {
            let [offset, data, other] =
                [self.row, update.data.into(), update.other.into()].map(|row| rows[row].0[lane]);
            let new = |old: u32| update.apply(old.into(), data.into(), other.into(), mode) as u32;
            rows[row].0[lane] = self.change(offset.wrapping_sub(self.origin), new);
        }
    }

    /// Replaces the dword that holds a byte, and gives what it was.
    #[inline(always)]
    fn change(self, offset: u32, new: impl Fn(u32) -> u32) -> u32 {
        if self.is_shared {
            return self.memory.update(offset, new);
        }
        let old = self.memory.dword(offset);
        self.memory.set_dword(offset, new(old));
        old
    }
}
