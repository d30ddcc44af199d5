//! The commonest of regular accesses: a whole wave, whose lanes lie end to end from a whole dword.
//! It is a plain copy, with its dwords dealt out to the registers.

use std::sync::atomic::AtomicU32;

use super::{AccessKind, Bus, Motion, Offsets, Regular, Space};
use crate::host::{Bytes, GROUP, Group, Host, PASS};
use crate::state::{Lanes, Survey, Wave};

/// Where a dense access of so many bytes a lane lies.
#[derive(Clone, Copy)]
pub(super) struct Dense<'a, const BYTES: usize> {
    space: Space<'a>,
    /// As [`Regular::first`].
    first: u64,
    survey: Survey,
    /// Where the offsets are.
    row: u16,
}

impl<'a, const BYTES: usize> Dense<'a, BYTES> {
    const PASS_BYTES: u32 = (PASS * BYTES) as u32;

    /// The survey of some offsets, if they suit one.
    #[inline(always)]
    pub fn survey(host: impl Host, wave: &Wave, at: Offsets) -> Option<Survey> {
        Survey::of_even(host, &wave.rows()[usize::from(at.row)].0, at.lanes, BYTES as u32)
    }

    /// Gives nothing unless it is aligned, and inside one memory.
    #[inline(always)]
    pub fn find(bus: &Bus<'a>, at: Offsets, survey: Survey) -> Option<Self> {
        let (space, first, size) = bus.locate(at, survey.lowest)?;
        let dense = Self { space, first, survey, row: at.row };
        (first.is_multiple_of(4) && first.checked_add(dense.length().into())? <= size)
            .then_some(dense)
    }

    #[inline(always)]
    fn length(self) -> u32 {
        Self::PASS_BYTES << u32::from(self.survey.lanes == u64::MAX)
    }

    /// Makes the access, to or from `N` registers.
    #[inline(always)]
    pub fn perform<const N: usize>(
        self,
        host: impl Host,
        bus: &mut Bus<'a>,
        wave: &mut Wave,
        kind: AccessKind,
        motion: &Motion,
    ) {
        const { assert!(N == BYTES.div_ceil(4)) };
        let Self { space, first, survey, .. } = self;
        let length = self.length();
        let span = first..first + u64::from(length);
        if let Space::Global(region) = space {
            region.incomplete().into_iter().for_each(|pages| pages.touch(span.clone()));
            *bus.bytes_moved += u64::from(length);
        }
        if bus.observer.is_some() {
            let offsets = &wave.rows()[usize::from(self.row)].0;
            let (bytes, row) = (BYTES as u32, motion.row);
            bus.tell(wave, &Regular { space, kind, bytes, first, survey, offsets, row }, motion);
        }
        let all: &[AtomicU32] = match space {
            Space::Global(region) => {
                if kind == AccessKind::Store {
                    region.mark_written(span);
                }
                region.dwords()
            }
            _ => Bytes::own(&mut bus.lds.0).dwords(),
        };
        let dwords = &all[first as usize / 4..];
        let row = usize::from(motion.row);
        let rows = match kind {
            AccessKind::Load => wave.all_rows_mut::<N>(row),
            _ => wave.all_rows_mut::<0>(row),
        };
        let rows = &mut rows[row..][..N];
        // A loop would not be unrolled.
        macro_rules! pass {
            ($pass:literal) => {{
                let count = Self::PASS_BYTES as usize / 4;
                let memory = Bytes::shared(&dwords[$pass * count..][..count]);
                if matches!(space, Space::Global(_)) {
                    host.look_ahead(memory, length, Self::PASS_BYTES);
                }
                match kind {
                    AccessKind::Load => Self::load::<N>(host, memory, rows, $pass),
                    _ => Self::store::<N>(host, memory, rows, $pass),
                }
            }};
        }
        pass!(0);
        if survey.lanes == u64::MAX {
            pass!(1);
        }
    }

    #[inline(always)]
    fn load<const N: usize>(host: impl Host, memory: Bytes, rows: &mut [Lanes], pass: usize) {
        if BYTES < 4 {
            let mut packed = [[0; GROUP]; 2];
            for (at, group) in packed.iter_mut().enumerate().take(BYTES) {
                *group = host.load(memory, place_of(at));
            }
            let bytes: [u8; 2 * PASS] = bytemuck::cast(packed);
            let shorts: [u16; PASS] = bytemuck::cast(packed);
            for (lane, value) in rows[0].passes_mut()[pass].iter_mut().enumerate() {
                *value = if BYTES == 1 { bytes[lane].into() } else { shorts[lane].into() };
            }
            return;
        }
        for group in 0..PASS / GROUP {
            let values = host.load_records::<N>(memory, place_of(group * N));
            for (row, values) in rows.iter_mut().zip(values) {
                row.groups_mut()[pass * PASS / GROUP + group] = values;
            }
        }
    }

    #[inline(always)]
    fn store<const N: usize>(host: impl Host, memory: Bytes, rows: &[Lanes], pass: usize) {
        if BYTES < 4 {
            let mut bytes = [0; 2 * PASS];
            let mut shorts = [0; PASS];
            for (lane, &value) in rows[0].passes()[pass].iter().enumerate() {
                (bytes[lane], shorts[lane]) = (value as u8, value as u16);
            }
            let packed: [Group; 2] =
                if BYTES == 1 { bytemuck::cast(bytes) } else { bytemuck::cast(shorts) };
            for (at, group) in packed.into_iter().enumerate().take(BYTES) {
                host.store(memory, place_of(at), group);
            }
            return;
        }
        for group in 0..PASS / GROUP {
            let mut values = [[0; GROUP]; N];
            for (values, row) in values.iter_mut().zip(rows) {
                *values = row.groups()[pass * PASS / GROUP + group];
            }
            host.store_records(memory, place_of(group * N), values);
        }
    }
}

/// The offset of the group with this number.
#[inline(always)]
fn place_of(group: usize) -> u32 {
    (group * size_of::<Group>()) as u32
}
