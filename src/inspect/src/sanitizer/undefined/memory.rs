//! How taints pass through loads, stores and atomics.
//!
//! LDS and scratch keep them. A buffer is where they are reported, and holds one only where the
//! launch gave it no contents and the kernel has not written.

use super::Check;
use super::origin::{Origin, Sink, Source, Use};
use super::shadow::{Shadow, Taint};
use crate::effect::Area;
use crate::facts::Transfer;
use crate::occurrences::Moment;
use crate::sanitizer::bounds::{may_overrun, parked_lanes};
use crate::sanitizer::reach::Reach;
use emulator::instructions::Transpose;
use emulator::memory::{Access, AccessKind, Region, Regular, Space};
use emulator::state::{MAX_LANES, Wave, lanes_of, low_bits};
use isa::{Action, Atomic, Half, Register};

/// A dword of one lane's part of an access, or the whole of a narrower one.
#[derive(Clone, Copy)]
struct Piece {
    lane: usize,
    /// Its place among the lane's dwords.
    dword: usize,
    offset: i64,
    bytes: u32,
}

impl Check<'_> {
    /// `reach` is that of the lanes that are in bounds.
    #[inline(always)]
    pub fn access(&mut self, now: &Moment, access: &Access, reach: &Reach, transfer: &Transfer) {
        if reach.lanes != access.lanes && access.kind == AccessKind::Load {
            self.load_parked(now, access, transfer);
        }
        match (access.space, access.kind) {
            (Space::Lds, AccessKind::Load) if self.lds.is_clean(reach) => {}
            (Space::Lds, _)
                if !self.has_tainted_data(now, access.lanes, transfer)
                    && self.lds.is_clean(reach) => {}
            (Space::Global(region), AccessKind::Load) => {
                self.load_global(now, access, region, transfer)
            }
            // `printf` sends whole packets, whatever it has put in them.
            (Space::Global(region), _) if self.context.is_runtimes(region) => {}
            (Space::Global(_), _) => self.store_global(now, access, transfer),
            (_, AccessKind::Load) => self.load_private(now, access, transfer),
            (_, AccessKind::Store) => self.store_private(now, access, transfer),
            (_, AccessKind::Atomic) => {
                self.load_private(now, access, transfer);
                self.store_private(now, access, transfer);
            }
        }
    }

    /// Whether a regular access finds no taint in its memory.
    #[inline(always)]
    pub fn finds_values(&mut self, wave: &Wave, access: &Regular) -> bool {
        match (access.space, access.kind) {
            (Space::Global(region), AccessKind::Load) if region.is_blank => access
                .runs()
                .all(|run| region.is_all_written(run.clone()) || region.has_earlier_stores(run)),
            (Space::Lds, AccessKind::Load | AccessKind::Atomic) => {
                self.lds.is_all_clean(wave, access)
            }
            _ => true,
        }
    }

    /// Takes in a regular store to LDS that has no taint.
    #[inline(always)]
    pub fn define_in_lds(&mut self, access: &Regular) {
        self.lds.define(access);
    }

    #[cold]
    fn load_parked(&mut self, now: &Moment, access: &Access, transfer: &Transfer) {
        let source = Source::Overrun(Area::Lds);
        for piece in pieces(&Access { lanes: parked_lanes(access), ..*access }) {
            let origin = Origin::at(now, source, piece.offset as u32);
            self.stage(access, transfer, piece, Taint { bits: piece.mask(), origin });
        }
    }

    fn load_global(&mut self, now: &Moment, access: &Access, region: &Region, transfer: &Transfer) {
        let is_blank = region.is_blank;
        let may_overrun = may_overrun(access, transfer);
        if !is_blank && !may_overrun {
            return;
        }
        let area = Area::of(access);
        let size = region.bytes as i64;
        let has_value = |at: u64| region.is_written(at) || region.has_earlier_stores(at..at + 1);
        for piece in pieces(access).filter(|it| is_blank || it.offset + i64::from(it.bytes) > size)
        {
            let taint = |byte: u32| {
                let offset = piece.offset + i64::from(byte);
                let source = match offset {
                    _ if offset >= size => may_overrun.then_some(Source::Overrun(area))?,
                    0.. if is_blank && !has_value(offset as u64) => Source::Memory(area),
                    _ => return None,
                };
                let origin = Origin::at(now, source, offset as u32);
                Some(Taint { bits: 0xff << (8 * byte), origin })
            };
            let taint = (0..piece.bytes).filter_map(taint).fold(Taint::default(), Taint::or);
            self.stage(access, transfer, piece, taint);
        }
    }

    fn store_global(&mut self, now: &Moment, access: &Access, transfer: &Transfer) {
        if !self.has_tainted_data(now, access.lanes, transfer) {
            return;
        }
        let mut lanes = 0;
        let mut first = Taint::default();
        for piece in pieces(access) {
            let taint = self.data(now, access, transfer, piece);
            lanes |= u64::from(taint.bits != 0 && !transfer.op.space.is_scalar()) << piece.lane;
            first = first.or(taint);
        }
        if transfer.roles.is_copy() {
            self.loaded.clear();
        }
        if first.bits != 0 {
            let sink = Sink::Stored(Area::of(access));
            self.seen.add(now.in_lanes(lanes), Use { origin: first.origin, sink });
        }
    }

    /// Loads from LDS or scratch. What is out of bounds is reported as that, and counts as clean.
    fn load_private(&mut self, now: &Moment, access: &Access, transfer: &Transfer) {
        let area = Area::of(access);
        let size = area.size_bytes(self.context);
        for piece in pieces(access).filter(|piece| piece.is_within(size)) {
            let shadow = self.shadow(now, area);
            let mut taint = Taint::default();
            for (dword, shift) in piece.parts() {
                let stored = shadow.get(index(area, dword, piece.lane));
                let stored = stored.map(|bits| shifted(bits, -shift) & piece.mask());
                let offset = (piece.offset as u32).wrapping_add(stored.bits.trailing_zeros() / 8);
                let origin = Origin::at(now, Source::Memory(area), offset);
                taint = taint.or(stored.read_as(origin));
            }
            self.stage(access, transfer, piece, taint);
        }
    }

    fn store_private(&mut self, now: &Moment, access: &Access, transfer: &Transfer) {
        let area = Area::of(access);
        let size = area.size_bytes(self.context);
        let is_tainted = self.has_tainted_data(now, access.lanes, transfer);
        let combines = match transfer.op.action {
            Action::Atomic(function, _) => function != Atomic::Swap,
            action => matches!(action, Action::Append | Action::Consume),
        };
        for piece in pieces(access).filter(|piece| piece.is_within(size)) {
            let taint =
                if is_tainted { self.data(now, access, transfer, piece) } else { Taint::default() };
            let shadow = self.shadow(now, area);
            for (dword, shift) in piece.parts() {
                let index = index(area, dword, piece.lane);
                let mut taint = taint.map(|it| shifted(it, shift));
                if combines {
                    let origin = Origin::at(now, Source::Memory(area), piece.offset as u32);
                    taint = shadow.get(index).read_as(origin).or(taint);
                }
                shadow.put(index, shifted(piece.mask(), shift), taint);
            }
        }
        if transfer.roles.is_copy() {
            self.loaded.clear();
        }
    }

    #[inline(always)]
    fn shadow(&mut self, now: &Moment, area: Area) -> &mut Shadow {
        if area == Area::Lds { &mut self.lds } else { &mut self.scratch[now.wave()] }
    }

    /// Whether the running instruction has a taint to store in any of these lanes.
    #[inline(always)]
    pub fn has_tainted_data(&self, now: &Moment, lanes: u64, transfer: &Transfer) -> bool {
        let registers = &self.registers[now.wave()];
        transfer.roles.is_copy() && !self.loaded.is_empty()
            || transfer.data_slots.iter().any(|&slot| registers.lanes(slot.into()) & lanes != 0)
    }

    /// The taint of the data that a store or an atomic has for a piece.
    fn data(&self, now: &Moment, access: &Access, transfer: &Transfer, piece: Piece) -> Taint {
        let read = |slot| self.registers[now.wave()].read(slot, piece.lane, now.pc);
        let data = transfer.data();
        let skip = if data.half == Some(Half::High) { 16 } else { 0 };
        if transfer.roles.is_copy() {
            let own = self.loaded.iter().find(|it| (it.0, it.1) == (piece.dword, piece.lane));
            return own.map(|it| it.2).unwrap_or_default();
        }
        if let (AccessKind::Store, Some(register)) = (access.kind, access.register) {
            return read(register.slots().start + piece.dword).map(|it| it >> skip & piece.mask());
        }
        // An atomic or a change of format mixes all of its data into every piece.
        let mut wanted = if data.half.is_some() {
            low_bits(16 * u32::from(data.channels)) << skip
        } else {
            u64::MAX
        };
        let taints = transfer.roles.data.iter().flatten().flat_map(|run| run.slots()).map(|slot| {
            let taint = read(slot).map(|bits| bits & wanted as u32);
            wanted = wanted.rotate_right(32);
            taint
        });
        taints
            .fold(Taint::default(), Taint::or)
            .map(|bits| if bits == 0 { 0 } else { piece.mask() })
    }

    /// Keeps a loaded piece's taint until the instruction is over, since the registers that it goes
    /// to may hold the data of another of its accesses.
    fn stage(&mut self, access: &Access, transfer: &Transfer, piece: Piece, taint: Taint) {
        if taint.bits != 0 {
            let runs = access.register.zip(transfer.roles.destination);
            let skip = runs.map_or(0, |(part, whole)| part.index.saturating_sub(whole.index));
            self.loaded.push((piece.dword + usize::from(skip), piece.lane, taint));
        }
    }

    /// Gives the registers that a load has filled their taints.
    #[inline(always)]
    pub fn after_transfer(&mut self, wave: &Wave, transfer: &Transfer) {
        let Some(destination) = transfer.roles.destination else { return self.loaded.clear() };
        let registers = &mut self.registers[wave.index as usize];
        // A `d16` load leaves the other half as it was, taint and all.
        let keeps_taint = transfer.data().half.is_some()
            && registers.lanes(destination.slots().end - 1) & wave.exec() != 0;
        if keeps_taint || !self.loaded.is_empty() {
            return self.deliver(wave, transfer, destination);
        }
        destination.slots().for_each(|slot| registers.define(slot, wave.exec()));
    }

    fn deliver(&mut self, wave: &Wave, transfer: &Transfer, destination: Register) {
        let mut rows = vec![[Taint::default(); MAX_LANES]; usize::from(destination.count).max(4)];
        for (dword, lane, taint) in self.loaded.drain(..) {
            rows[dword][lane] = taint;
        }
        let registers = &mut self.registers[wave.index as usize];
        let data = transfer.data();
        let lanes = if destination.is_vector() { wave.exec() } else { 1 };
        let any_in =
            |lane: usize| rows.iter().map(|row| row[lane]).fold(Taint::default(), Taint::or);
        for lane in lanes_of(lanes) {
            for (dword, slot) in destination.slots().enumerate() {
                let taint = match transfer.op.action {
                    Action::Transpose { bytes, element_bits } => {
                        let transpose = Transpose::new(
                            self.context.machine,
                            transfer.op.space,
                            bytes,
                            element_bits,
                        );
                        transposed(transpose, &rows, dword, lane)
                    }
                    Action::Append | Action::Consume => rows[0][lanes.trailing_zeros() as usize],
                    // A change of format may mix any loaded bit into any register.
                    _ if data.channels > 0 => {
                        any_in(lane).map(|bits| if bits == 0 { 0 } else { u32::MAX })
                    }
                    // Extending the sign copies the top bit's taint too.
                    _ if data.signed => {
                        let unused = 32 - 8 * u32::from(data.bytes);
                        rows[dword][lane].map(|bits| ((bits << unused) as i32 >> unused) as u32)
                    }
                    _ => rows[dword][lane],
                };
                let old = registers.get(slot, lane);
                let mut bits = old.bits;
                transfer.placement(self.context, slot).put(&mut bits, taint.bits);
                registers.set(slot, lane, Taint { bits, ..taint.or(old) });
            }
        }
    }
}

/// The taint of one dword of a lane's result, given those of what every lane loaded.
fn transposed(
    transpose: Transpose,
    rows: &[[Taint; MAX_LANES]],
    dword: usize,
    lane: usize,
) -> Taint {
    let taints = (0..32).map(|bit| {
        let (from, at) = transpose.origin_of_bit(lane, 32 * dword + bit);
        rows[at / 32][from].map(|bits| (bits >> (at % 32) & 1) << bit)
    });
    taints.fold(Taint::default(), Taint::or)
}

#[inline(always)]
fn pieces(access: &Access) -> impl Iterator<Item = Piece> {
    lanes_of(access.lanes).flat_map(move |lane| {
        (0..access.bytes.div_ceil(4) as usize).map(move |dword| Piece {
            lane,
            dword,
            offset: access.offset(lane) + 4 * dword as i64,
            bytes: access.bytes.min(4),
        })
    })
}

impl Piece {
    #[inline(always)]
    fn mask(self) -> u32 {
        low_bits(8 * self.bytes) as u32
    }

    #[inline(always)]
    fn is_within(self, size: i64) -> bool {
        (0..=size - i64::from(self.bytes)).contains(&self.offset)
    }

    /// The one or two dwords of memory that hold it, and how far left it lies in each.
    #[inline(always)]
    fn parts(self) -> impl Iterator<Item = (usize, i32)> {
        let dword = self.offset as usize / 4;
        let skip = self.offset as u32 % 4;
        let count = (skip + self.bytes).div_ceil(4) as usize;
        (0..count).map(move |part| (dword + part, 8 * skip as i32 - 32 * part as i32))
    }
}

#[inline(always)]
fn shifted(bits: u32, left: i32) -> u32 {
    if left < 0 { bits >> -left } else { bits << left }
}

#[inline(always)]
fn index(area: Area, dword: usize, lane: usize) -> usize {
    if area == Area::Lds { dword } else { dword * MAX_LANES + lane }
}
