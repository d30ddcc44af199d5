//! The accesses that inner loops are made of: each lane is at a 32-bit offset from one base, is
//! aligned, and lies inside one memory. One [`Survey`] shows that, and the moves that follow have
//! nothing to decide. Any other access takes the general way, which gives the same results.

use std::sync::atomic::Ordering::Relaxed;

use super::moves::Moving;
use super::{AccessKind, Bus, Direction, Motion, Regular, Space, Update, Window};
use crate::host::{Bytes, Host, this_host, vectorised};
use crate::state::{MAX_LANES, Survey, Wave};
use isa::{Atomic, Type};

/// The size of the host's cache lines.
const LINE_DWORDS: usize = 16;

/// The way to make a regular access, or else to do nothing and give false.
pub type Attempt = Box<dyn Fn(&mut Bus, &mut Wave, Offsets, &Motion) -> bool + Send + Sync>;

/// Some lanes, each at its offset in a row from a base. In LDS the sum wraps at 32 bits.
#[derive(Clone, Copy)]
pub struct Offsets {
    pub window: Window,
    pub lanes: u64,
    pub base: u64,
    pub row: u16,
}

impl Offsets {
    /// Each lane's address.
    pub fn addresses(&self, wave: &Wave) -> [u64; MAX_LANES] {
        let mask = if self.window == Window::Lds { u32::MAX.into() } else { u64::MAX };
        wave.rows()[usize::from(self.row)].0.map(|it| self.base.wrapping_add(it.into()) & mask)
    }
}

vectorised! {
    /// The [`Attempt`] for this host. It is quickest for accesses like the one given.
    pub fn attempt(window: Window, usual: &Motion) -> Attempt {
        let host = this_host!();
        let any: Attempt = Box::new(move |bus, wave, at, motion| {
            at.lanes == 0 || perform(host, bus, wave, at, motion).is_some()
        });
        // With these known to the compiler, little is left to decide.
        macro_rules! known {
            ($($window:ident $direction:ident $bytes:literal,)*) => {
                match (window, usual.direction, usual.bytes) {
                    _ if !host.is_tuned() => any,
                    $((Window::$window, Direction::$direction, $bytes) => Box::new(move |bus, wave, at, motion| {
                        match (at.window, motion.direction, motion.bytes, at.lanes) {
                            (Window::$window, Direction::$direction, $bytes, 1..) => {
                                let at = Offsets { window: Window::$window, ..at };
                                let motion = Motion { direction: Direction::$direction, bytes: $bytes, ..*motion };
                                perform(host, bus, wave, at, &motion).is_some()
                            }
                            _ => any(bus, wave, at, motion),
                        }
                    }),)*
                    _ => any,
                }
            };
        }
        known! { Lds Store 4, Lds Store 16, Global Store 4, Global Store 16, }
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
        let (space, first, size) = match at.window {
            Window::Lds => {
                let first = survey.lowest.wrapping_add(at.base as u32);
                (Space::Lds, u64::from(first), size_of_val(&*bus.lds.0) as u64)
            }
            Window::Global => {
                let address = at.base.wrapping_add(survey.lowest.into());
                let region = bus.memory.near(address)?;
                (Space::Global(region), address.wrapping_sub(region.base), region.bytes)
            }
            Window::Scratch => return None,
        };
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
        if let Some(observer) = &mut bus.observer
            && let regular = self.regular(wave, motion)
            && !observer.regular(wave, &regular)
        {
            regular.show(*observer, wave, motion.register);
        }
        let (memory, start) = match space {
            Space::Global(region) => {
                if kind != AccessKind::Load {
                    for run in self.regular(wave, motion).runs() {
                        region.mark_written(run);
                    }
                }
                let span = first as usize / 4..(first + length).div_ceil(4) as usize;
                let dwords = region.dwords();
                // After a dense access, the next wave or the next turn of a loop is likely to go on from here.
                if length == moved {
                    for dword in dwords[span.end..].iter().take(span.len()).step_by(LINE_DWORDS) {
                        host.prefetch(dword);
                    }
                }
                (Bytes::shared(&dwords[span]), first as u32 % 4)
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
        _ => matches!(bytes, 1 | 2 | 4 | 8 | 16),
    };
    let survey = wave.survey(host, at.row, at.lanes);
    let place = Place::find(bus, at, survey, bytes).filter(|_| is_covered)?;
    let lanes = place.open(host, bus, wave, motion);
    let row = usize::from(row);
    match (direction, bytes) {
        (Direction::Load, 16) => lanes.load::<4>(host, wave, row),
        (Direction::Load, 8) => lanes.load::<2>(host, wave, row),
        (Direction::Load, _) => lanes.load::<1>(host, wave, row),
        (Direction::Store, 16) => lanes.store::<4>(host, wave, row),
        (Direction::Store, 8) => lanes.store::<2>(host, wave, row),
        (Direction::Store, 4) => lanes.store::<1>(host, wave, row),
        (Direction::Store, _) => lanes.store_narrow(wave, row),
        (Direction::Update(Update { function: Atomic::Add, ty: Type::U32, data, .. }), _) => {
            lanes.add(wave, row, data.into())
        }
        (Direction::Update(update), _) => lanes.update(wave, row, update),
    }
    Some(())
}

/// Makes one or two loads of `N` dwords, each at its distance from `at`, if all are regular. They
/// share one survey, so the first must leave the offsets alone. There must be some lanes.
#[inline(always)]
pub fn try_loads<const N: usize, const PARTS: usize>(
    host: impl Host,
    bus: &mut Bus,
    wave: &mut Wave,
    at: Offsets,
    parts: &[(u32, Motion); PARTS],
) -> Option<()> {
    const { assert!(matches!(PARTS, 1 | 2)) };
    let bytes = 4 * N as u32;
    let survey = wave.survey(host, at.row, at.lanes);
    let offsets = |part: usize| Offsets { base: at.base.wrapping_add(parts[part].0.into()), ..at };
    let first = Place::find(bus, offsets(0), survey, bytes)?;
    let last =
        if PARTS == 1 { first } else { Place::find(bus, offsets(PARTS - 1), survey, bytes)? };
    // A loop would not be unrolled.
    macro_rules! load {
        ($place:expr, $part:expr) => {{
            let motion = Motion { direction: Direction::Load, bytes, ..parts[$part].1 };
            $place.open(host, bus, wave, &motion).load::<N>(host, wave, motion.row.into());
        }};
    }
    load!(first, 0);
    if const { PARTS == 2 } {
        load!(last, PARTS - 1);
    }
    Some(())
}

impl Bus<'_> {
    /// Fills `into` with aligned dwords of one region, as a scalar load does, or else does nothing
    /// and gives false.
    #[inline]
    pub fn try_scalar_load(&mut self, wave: &Wave, address: u64, into: &mut [u32]) -> bool {
        let bytes = size_of_val(into) as u32;
        let Some(region) = self.memory.find(address) else { return false };
        let first = address - region.base;
        let survey = Survey { lanes: 1, ..Survey::default() };
        let space = Space::Global(region);
        let kind = AccessKind::Load;
        let regular = Regular { space, kind, bytes, first, survey, offsets: &[0; _], row: 0 };
        if first + u64::from(bytes) > region.bytes
            || self.observer.as_mut().is_some_and(|it| !it.regular(wave, &regular))
        {
            return false;
        }
        region.incomplete().into_iter().for_each(|pages| regular.touch(pages));
        *self.bytes_moved += u64::from(bytes);
        for (to, from) in into.iter_mut().zip(&region.dwords()[first as usize / 4..]) {
            *to = from.load(Relaxed);
        }
        true
    }
}
