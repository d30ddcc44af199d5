//! The accesses that inner loops are made of: each lane is at a 32-bit offset from one base, is
//! aligned, and lies inside one memory. One [`Survey`] shows that, and the moves that follow have
//! nothing to decide. Any other access takes the general way, which gives the same results.

use std::sync::atomic::Ordering::Relaxed;

use super::dense::Dense;
use super::moves::Moving;
use super::{AccessKind, Bus, Direction, Motion, Offsets, Regular, Space};
use crate::host::{Bytes, Host, this_host, vectorised};
use crate::state::{MAX_LANES, Slot, Survey, Wave};

/// The way to make a regular access, or else to do nothing and give false.
pub type Attempt = Box<dyn Fn(&mut Bus, &mut Wave, Offsets, &Motion) -> bool + Send + Sync>;

vectorised! {
    /// The [`Attempt`] for this host.
    pub fn attempt() -> Attempt {
        let host = this_host!();
        Box::new(move |bus, wave, at, motion| {
            at.lanes == 0
                || try_narrow(host, bus, wave, at, motion).is_some()
                || perform(host, bus, wave, at, motion).is_some()
        })
    }
}

/// Moves a byte or a short for each lane, if they are dense.
#[inline(always)]
fn try_narrow(
    host: impl Host,
    bus: &mut Bus,
    wave: &mut Wave,
    at: Offsets,
    motion: &Motion,
) -> Option<()> {
    let kind = motion.direction.kind();
    macro_rules! dense {
        ($bytes:literal) => {{
            let dense = Dense::<$bytes>::find(bus, at, Dense::<$bytes>::survey(host, wave, at)?)?;
            Some(dense.perform::<1>(host, bus, wave, kind, motion))
        }};
    }
    match motion.bytes {
        _ if !host.is_tuned() => None,
        1 => dense!(1),
        2 => dense!(2),
        _ => None,
    }
}

/// Where an access lies, once it is known to be regular.
#[derive(Clone, Copy)]
struct Place<'a> {
    space: Space<'a>,
    /// As [`Regular::first`].
    first: u64,
    /// From its lowest byte to its highest.
    length: u64,
    survey: Survey,
    /// Where the offsets are.
    row: u16,
}

impl<'a> Place<'a> {
    /// The place of an access of so many `bytes` a lane, if it is regular.
    #[inline(always)]
    fn find(bus: &Bus<'a>, at: Offsets, survey: Survey, bytes: u32) -> Option<Self> {
        let length = u64::from(survey.highest - survey.lowest) + u64::from(bytes);
        let (space, first, size) = bus.locate(at, survey.lowest)?;
        let is_aligned = (first as u32 | survey.varying) & (bytes.min(4) - 1) == 0;
        (is_aligned && first.checked_add(length)? <= size && length >> 31 == 0).then_some(Self {
            space,
            first,
            length,
            survey,
            row: at.row,
        })
    }

    #[inline(always)]
    fn regular<'b>(self, wave: &'b Wave, motion: &Motion) -> Regular<'b>
    where
        'a: 'b,
    {
        let Self { space, first, survey, .. } = self;
        let Motion { direction, bytes, row, .. } = *motion;
        let offsets = &wave.rows()[usize::from(self.row)].0;
        Regular { space, kind: direction.kind(), bytes, first, survey, offsets, row }
    }

    /// Does all but the moves: it tells the observer, and readies and marks a region's bytes.
    #[inline(always)]
    fn open<'b>(
        self,
        host: impl Host,
        bus: &'b mut Bus<'a>,
        wave: &Wave,
        motion: &Motion,
    ) -> Moving<'b> {
        let Self { space, first, length, survey, .. } = self;
        let Motion { direction, bytes, .. } = *motion;
        let kind = direction.kind();
        let moved = u64::from(survey.lanes.count_ones() * bytes);
        if let Space::Global(region) = space {
            if let Some(pages) = region.incomplete() {
                self.regular(wave, motion).touch(pages);
            }
            if kind == AccessKind::Atomic {
                region.note_atomic();
            }
            *bus.bytes_moved += moved;
        }
        if bus.observer.is_some() {
            bus.tell(wave, &self.regular(wave, motion), motion);
        }
        let (memory, start) = match space {
            Space::Global(region) => {
                if kind != AccessKind::Load {
                    self.regular(wave, motion).mark(region);
                }
                let span = first as usize / 4..(first + length).div_ceil(4) as usize;
                let memory = Bytes::shared(&region.dwords()[span]);
                if survey.step == bytes && length <= u64::from(bytes) * MAX_LANES as u64 {
                    host.look_ahead(memory, length as u32, length as u32);
                }
                (memory, first as u32 % 4)
            }
            _ => (Bytes::own(&mut bus.lds.0), first as u32),
        };
        let is_shared = matches!(space, Space::Global(_));
        let origin = survey.lowest.wrapping_sub(start);
        Moving { memory, is_shared, origin, survey, row: self.row.into(), bytes }
    }
}

#[inline(always)]
fn perform(
    host: impl Host,
    bus: &mut Bus,
    wave: &mut Wave,
    at: Offsets,
    motion: &Motion,
) -> Option<()> {
    let Motion { direction, bytes, row, .. } = *motion;
    let is_covered = match direction {
        Direction::Update(_) => bytes == 4,
        _ => matches!(bytes, 1 | 2 | 4 | 8 | 12 | 16),
    };
    let survey = wave.survey(host, at.row, at.lanes);
    let place = Place::find(bus, at, survey, bytes).filter(|_| is_covered)?;
    let lanes = place.open(host, bus, wave, motion);
    let row = usize::from(row);
    match (direction, bytes) {
        (Direction::Load, 12) => lanes.load_three(wave, row),
        (Direction::Store, 12) => lanes.store_three(wave, row),
        (Direction::Load, 16) => lanes.load::<4>(host, wave, row),
        (Direction::Load, 8) => lanes.load::<2>(host, wave, row),
        (Direction::Load, _) => lanes.load::<1>(host, wave, row),
        (Direction::Store, 16) => lanes.store::<4>(host, wave, row),
        (Direction::Store, 8) => lanes.store::<2>(host, wave, row),
        (Direction::Store, 4) => lanes.store::<1>(host, wave, row),
        (Direction::Store, 2) => lanes.store_narrow::<2>(host, wave, row),
        (Direction::Store, _) => lanes.store_narrow::<1>(host, wave, row),
        (Direction::Update(update), _) => lanes.update(wave, row, update),
    }
    Some(())
}

/// Makes one or two accesses of `N` dwords, which are so many `BYTES`, if all are regular. Each
/// lies at its distance from `at`. They share one survey, so the first must leave the offsets alone.
/// There must be some lanes.
#[inline(always)]
pub fn try_plain<const N: usize, const BYTES: usize, const PARTS: usize>(
    host: impl Host,
    bus: &mut Bus,
    wave: &mut Wave,
    (at, direction): (Offsets, Direction),
    parts: &[(u32, Motion); PARTS],
) -> Option<()> {
    const { assert!(matches!(PARTS, 1 | 2)) };
    let bytes = BYTES as u32;
    let kind = direction.kind();
    // Finds both places before it moves anything. A loop would not be unrolled.
    macro_rules! each_part {
        (|$at:ident| $find:expr, |$place:ident, $motion:ident| $move:expr) => {{
            let offsets =
                |part: usize| Offsets { base: at.base.wrapping_add(parts[part].0.into()), ..at };
            let $at = offsets(0);
            let first = $find?;
            let $at = offsets(PARTS - 1);
            let last = if PARTS == 1 { first } else { $find? };
            let ($place, $motion) = (first, &Motion { direction, bytes, ..parts[0].1 });
            $move;
            if const { PARTS == 2 } {
                let ($place, $motion) = (last, &Motion { direction, bytes, ..parts[PARTS - 1].1 });
                $move;
            }
            Some(())
        }};
    }
    if kind != AccessKind::Atomic
        && let Some(survey) = Dense::<BYTES>::survey(host, wave, at)
    {
        return each_part!(|at| Dense::<BYTES>::find(bus, at, survey), |dense, motion| dense
            .perform::<N>(host, bus, wave, kind, motion));
    }
    let survey = wave.survey(host, at.row, at.lanes);
    each_part!(|at| Place::find(bus, at, survey, bytes), |place, motion| {
        let lanes = place.open(host, bus, wave, motion);
        match direction {
            Direction::Load => lanes.load::<N>(host, wave, motion.row.into()),
            Direction::Store => lanes.store::<N>(host, wave, motion.row.into()),
            Direction::Update(update) => lanes.update(wave, motion.row.into(), update),
        }
    })
}

impl Bus<'_> {
    /// Fills so many scalar registers with aligned dwords of one region, or else does nothing and
    /// gives false.
    #[inline]
    pub fn try_scalar_load(&mut self, wave: &mut Wave, address: u64, into: (Slot, u16)) -> bool {
        let bytes = 4 * u32::from(into.1);
        let Some(region) = self.memory.find(address) else { return false };
        let first = address - region.base;
        let survey = Survey { lanes: 1, ..Survey::default() };
        let space = Space::Global(region);
        let kind = AccessKind::Load;
        let regular = || Regular { space, kind, bytes, first, survey, offsets: &[0; _], row: 0 };
        if first + u64::from(bytes) > region.bytes
            || self.observer.as_mut().is_some_and(|it| !it.regular(wave, &regular()))
        {
            return false;
        }
        region.incomplete().into_iter().for_each(|pages| regular().touch(pages));
        *self.bytes_moved += u64::from(bytes);
        let registers = &mut wave.sgprs[into.0.0.into()..][..into.1.into()];
        for (to, from) in registers.iter_mut().zip(&region.dwords()[first as usize / 4..]) {
            *to = from.load(Relaxed);
        }
        true
    }
}
