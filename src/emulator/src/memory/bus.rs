//! The path from an instruction to memory. [`Bus::perform`] takes any access: it finds its
//! region, turns a wild address into a fault, and shows it to the observer.

use super::cells::{Cells, Scratch};
use super::region_cells::RegionCells;
use super::{
    Access, AccessKind, AccessObserver, Lds, Memory, Region, Regular, Space, Update, cells,
};
use crate::state::{Cause, MAX_LANES, Stop, Survey, Wave, lanes_of, low_bits};
use isa::Register;

/// The memories that one workgroup sees.
pub struct Bus<'a> {
    pub memory: &'a Memory,
    pub lds: &'a mut Lds,
    /// For each lane.
    pub scratch_bytes: u32,
    /// Bytes that active lanes have moved to and from global memory.
    pub bytes_moved: &'a mut u64,
    pub poll: &'a mut Poll,
    pub observer: Option<&'a mut dyn AccessObserver>,
    /// Whether the observer has been shown the running instruction.
    pub is_shown: bool,
}

/// Where an instruction's lanes point.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub window: Window,
    pub lanes: u64,
    /// One for each lane of the wave, or just one for a scalar instruction.
    pub addresses: &'a [u64],
}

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

/// Which memory a [`Target`]'s addresses are in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Window {
    Global,
    Lds,
    Scratch,
}

/// What moves between a [`Target`] and the vector file.
#[derive(Clone, Copy, Debug)]
pub struct Motion {
    pub direction: Direction,
    /// For each lane: 1, 2, or a multiple of 4 up to 64.
    pub bytes: u32,
    /// The first row that takes a load's or an atomic's result, or gives a store's data.
    pub row: u16,
    /// For [`Access::register`].
    pub register: Option<Register>,
}

/// Which way a [`Motion`] goes.
#[derive(Clone, Copy, Debug)]
pub enum Direction {
    Load,
    Store,
    Update(Update),
}

impl Direction {
    #[inline(always)]
    pub(super) fn kind(self) -> AccessKind {
        match self {
            Self::Load => AccessKind::Load,
            Self::Store => AccessKind::Store,
            Self::Update(_) => AccessKind::Atomic,
        }
    }
}

/// Notices a workgroup that keeps reading the same values through coherent loads or atomics, which
/// is how it waits for another workgroup.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Poll {
    recent: [(u64, u32); 2],
    repeats: u32,
}

impl Poll {
    /// Notes what a coherent read saw.
    pub fn saw(&mut self, address: u64, value: u32) {
        if self.recent.contains(&(address, value)) {
            self.repeats = self.repeats.saturating_add(1);
        } else {
            *self = Self { recent: [(address, value), self.recent[0]], repeats: 0 };
        }
    }

    /// Notes that it is held up for certain.
    pub fn stall(&mut self) {
        self.repeats = u32::MAX;
    }

    /// Whether the workgroup has been waiting since this was last true.
    pub fn take_waiting(&mut self) -> bool {
        let waiting = self.repeats >= 32;
        if waiting {
            self.repeats = 0;
        }
        waiting
    }
}

impl Bus<'_> {
    /// Makes one access.
    pub fn perform(
        &mut self,
        wave: &mut Wave,
        target: Target,
        motion: &Motion,
    ) -> Result<(), Stop> {
        if target.lanes == 0 {
            return Ok(());
        }
        let kind = motion.direction.kind();
        let Target { lanes, addresses, .. } = target;
        let Motion { bytes, register, row, .. } = *motion;
        let access = Access { space: Space::Lds, kind, lanes, addresses, bytes, register, row };
        if kind == AccessKind::Atomic {
            check_alignment(&access)?;
        }
        match target.window {
            Window::Global => self.global(wave, access, motion),
            Window::Scratch => {
                self.scratch(wave, Access { space: Space::Scratch, ..access }, motion)
            }
            Window::Lds => {
                self.show(wave, &access);
                apply(self.lds.0.as_mut_slice(), &access, motion, wave);
                Ok(())
            }
        }
    }

    /// Serves the lanes region by region. Nearly always, the first region has them all.
    fn global(&mut self, wave: &mut Wave, whole: Access, motion: &Motion) -> Result<(), Stop> {
        let mut rest = whole.lanes;
        while let Some(first) = lanes_of(rest).next() {
            let Some(region) = serving(self.memory, &whole, first) else {
                return Err(self.wild(&whole));
            };
            // A lane just outside is still this region's, unless it has reached a neighbour.
            let outside = rest & strays(&whole, region.base, region.bytes, 0);
            let is_ours = |&lane: &usize| {
                serving(self.memory, &whole, lane).is_some_and(|it| it.id == region.id)
            };
            let lanes =
                lanes_of(outside).filter(is_ours).fold(rest & !outside, |all, it| all | 1 << it);
            let access = Access { space: Space::Global(region), lanes, ..whole };
            if let Some(pages) = region.incomplete() {
                for offset in lanes_of(lanes).map(|lane| access.offset(lane)) {
                    pages.touch(
                        offset.max(0) as u64..(offset + i64::from(access.bytes)).max(0) as u64,
                    );
                }
            }
            if access.kind == AccessKind::Atomic {
                region.note_atomic();
            }
            self.show(wave, &access);
            *self.bytes_moved += u64::from(lanes.count_ones() * access.bytes);
            apply(RegionCells::new(region), &access, motion, wave);
            rest &= !lanes;
        }
        Ok(())
    }

    /// The fault for an access of which some lanes reach no region.
    #[cold]
    fn wild(&self, access: &Access) -> Stop {
        let is_wild = |&lane: &usize| serving(self.memory, access, lane).is_none();
        let lanes = lanes_of(access.lanes).filter(is_wild).fold(0, |all, lane| all | 1 << lane);
        let address = first_address(access, lanes);
        Cause::WildAddress { kind: access.kind, address }.in_lanes(lanes)
    }

    fn scratch(&mut self, wave: &mut Wave, access: Access, motion: &Motion) -> Result<(), Stop> {
        // Hardware lets a lane stray into other waves' scratch, if the kernel has any at all.
        let margin = if self.scratch_bytes == 0 { 0 } else { Region::MARGIN_BYTES };
        let lanes = strays(&access, 0, self.scratch_bytes.into(), margin);
        if lanes != 0 {
            let offset = first_address(&access, lanes) as i64;
            return Err(Cause::ScratchOverrun { kind: access.kind, offset }.in_lanes(lanes));
        }
        self.show(wave, &access);
        let dwords = self.scratch_bytes.div_ceil(4) as usize;
        let mut rows = std::mem::take(&mut wave.scratch);
        apply(Scratch { rows: &mut rows, dwords }, &access, motion, wave);
        wave.scratch = rows;
        Ok(())
    }

    /// Makes sure that the observer has been shown the running instruction.
    #[inline(always)]
    pub fn rouse(&mut self, wave: &Wave) {
        if let Some(observer) = &mut self.observer
            && !std::mem::replace(&mut self.is_shown, true)
        {
            observer.rouse(wave);
        }
    }

    #[inline(always)]
    fn show(&mut self, wave: &Wave, access: &Access) {
        self.rouse(wave);
        if let Some(observer) = &mut self.observer {
            observer.access(wave, access);
        }
    }
}

impl<'a> Bus<'a> {
    /// The memory that holds one of some offsets, how far into it that is, and its size.
    #[inline(always)]
    pub(super) fn locate(&self, at: Offsets, offset: u32) -> Option<(Space<'a>, u64, u64)> {
        Some(match at.window {
            Window::Lds => {
                let first = offset.wrapping_add(at.base as u32);
                (Space::Lds, first.into(), size_of_val(&*self.lds.0) as u64)
            }
            Window::Global => {
                let address = at.base.wrapping_add(offset.into());
                let region = self.memory.near(address)?;
                (Space::Global(region), address.wrapping_sub(region.base), region.bytes)
            }
            Window::Scratch => return None,
        })
    }

    /// Tells the observer of a regular access, in as much detail as it wants.
    #[inline(always)]
    pub(super) fn tell(&mut self, wave: &Wave, access: &Regular, motion: &Motion) {
        if self.observer.as_mut().is_some_and(|it| !it.regular(wave, access)) {
            self.show_regular(wave, access, motion.register);
        }
    }

    /// Shows it as any other access.
    #[inline(never)]
    fn show_regular(&mut self, wave: &Wave, regular: &Regular, register: Option<Register>) {
        let Regular { space, kind, bytes, row, survey: Survey { lanes, .. }, .. } = *regular;
        let access = Access { space, kind, lanes, addresses: &[], bytes, register, row };
        let addresses: [u64; MAX_LANES] =
            std::array::from_fn(|it| access.base() + regular.offset(it));
        self.show(wave, &Access { addresses: &addresses[..wave.lanes()], ..access });
    }
}

/// The region that holds a lane's bytes, or has them in its margin.
#[inline(always)]
fn serving<'a>(memory: &'a Memory, access: &Access, lane: usize) -> Option<&'a Region> {
    let address = access.addresses[lane];
    let region = memory.near(address)?;
    let offset = address.wrapping_sub(region.base).wrapping_add(Region::MARGIN_BYTES);
    (offset <= region.bytes + 2 * Region::MARGIN_BYTES - u64::from(access.bytes)).then_some(region)
}

/// The lanes that reach further than `margin` outside the `bytes` at `base`.
#[inline(always)]
fn strays(access: &Access, base: u64, bytes: u64, margin: u64) -> u64 {
    let first = base.wrapping_sub(margin);
    let last = (bytes + 2 * margin).wrapping_sub(access.bytes.into());
    // The sign bit says that an address is outside. It is gathered for the whole wave at once.
    let outside = |address: u64| {
        let offset = address.wrapping_sub(first);
        (offset | last.wrapping_sub(offset)) >> 63
    };
    if access.addresses.iter().fold(0, |any, &address| any | outside(address)) == 0 {
        return 0;
    }
    lanes_of(access.lanes).fold(0, |lanes, lane| lanes | outside(access.addresses[lane]) << lane)
}

fn check_alignment(access: &Access) -> Result<(), Stop> {
    let misaligned = |&lane: &usize| !access.addresses[lane].is_multiple_of(access.bytes.into());
    match lanes_of(access.lanes).filter(misaligned).fold(0, |lanes, lane| lanes | 1 << lane) {
        0 => Ok(()),
        lanes => {
            let address = first_address(access, lanes);
            Err(Cause::MisalignedAtomic { address, bytes: access.bytes }.in_lanes(lanes))
        }
    }
}

fn first_address(access: &Access, lanes: u64) -> u64 {
    lanes_of(lanes).next().map_or(0, |lane| access.addresses[lane])
}

#[inline(always)]
fn apply(mut cells: impl Cells, access: &Access, motion: &Motion, wave: &mut Wave) {
    let mode = wave.mode;
    let rows = usize::from(motion.row)..usize::from(motion.row) + motion.bytes.div_ceil(4) as usize;
    match motion.direction {
        Direction::Load => cells::load(&cells, access, wave.rows_mut(rows)),
        Direction::Store => cells::store(&mut cells, access, &wave.rows()[rows]),
        Direction::Update(update) => {
            let wide = rows.len() == 2;
            for lane in lanes_of(access.lanes) {
                let [data, other] = [update.data, update.other].map(|row| {
                    let dword = |at: u16| u64::from(wave.rows()[usize::from(row + at)].0[lane]);
                    (dword(0) | dword(1) << 32) & low_bits(motion.bytes * 8)
                });
                let (index, _) = cells::split(access.offset(lane));
                let old =
                    cells.update(lane, index, wide, |old| update.apply(old, data, other, mode));
                for (row, shift) in wave.rows_mut(rows.clone()).iter_mut().zip([0, 32]) {
                    row.0[lane] = (old >> shift) as u32;
                }
            }
        }
    }
    cells.finish();
}
