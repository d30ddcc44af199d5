//! What a vector memory instruction moves, whatever its addresses.

use super::source::{Source, required_row};
use super::transpose::Transpose;
use crate::memory::{Attempt, Bus, Denormals, Direction, Motion, Offsets, Target, Update, Window};
use crate::state::{FIRST_TEMPORARY, Machine, Stop, Unsupported, Wave, lanes_of};
use isa::{Action, Atomic, Data, Feature, Half, Register, Space, Type};

/// A temporary row for offsets, clear of those that a motion uses.
pub const OFFSETS_ROW: u16 = FIRST_TEMPORARY + 32;

/// A motion, and what is done to its data on the way to or from the instruction's registers.
#[derive(Clone, Copy, Debug)]
pub struct Payload {
    pub motion: Motion,
    shaping: Shaping,
    /// Whether a wave may be using it to wait for another workgroup.
    polls: bool,
}

/// Every shaping but the first has its motion use temporary rows.
#[derive(Clone, Copy, Debug)]
enum Shaping {
    None,
    /// A byte or a short is extended into `row`, or into one half of it.
    Extend {
        row: u16,
        signed: bool,
        placement: Placement,
    },
    /// A store takes the high half of `row`.
    HighHalf {
        row: u16,
    },
    /// A load goes on to LDS, at M0 plus `offset` plus `stride` for each lane.
    ToLds {
        offset: u32,
        stride: u32,
        signed: bool,
    },
    Transpose {
        row: u16,
        transpose: Transpose,
    },
}

/// Where in a register a load's result goes.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    shift: u32,
    written: u32,
    /// The bits that keep their old value.
    pub kept: u32,
}

impl Placement {
    /// With SRAM ECC a register is written whole, so a `d16` load clears the other half.
    pub fn new(machine: Machine, half: Option<Half>) -> Self {
        let (shift, written) = match half {
            None => (0, u32::MAX),
            Some(Half::Low) => (0, 0xffff),
            Some(Half::High) => (16, 0xffff_0000),
        };
        Self { shift, written, kept: if machine.has_sram_ecc { 0 } else { !written } }
    }

    #[inline]
    pub fn put(self, register: &mut u32, value: u32) {
        *register = *register & self.kept | value << self.shift & self.written;
    }
}

impl Payload {
    /// The payload of an instruction with one address a lane.
    pub fn of(source: &Source) -> Result<Self, Unsupported> {
        let roles = &source.roles;
        let payload = match source.op.action {
            Action::Load(data) if roles.to_lds => Self::to_lds(data, roles.offset as u32),
            Action::Load(data) => Self::load(source, data, roles.destination)?,
            Action::Store(data) => Self::store(data, roles.data[0])?,
            Action::Atomic(function, ty) => Self::atomic(source, function, ty)?,
            Action::Transpose { bytes, element_bits } => {
                let transpose =
                    Transpose::new(source.machine, source.op.space, bytes, element_bits);
                let row = required_row(roles.destination)?;
                Self::staged(
                    Direction::Load,
                    bytes.into(),
                    None,
                    Shaping::Transpose { row, transpose },
                )
            }
            _ => return Err(Unsupported::Instruction),
        };
        Ok(Self { polls: source.instruction.is_coherent_read(), ..payload })
    }

    /// A motion whose rows are the instruction's own, or temporaries that the caller sees to.
    pub fn plain(motion: Motion) -> Self {
        Self { motion, shaping: Shaping::None, polls: false }
    }

    /// Whether its motion is all that it does.
    pub fn is_plain(&self) -> bool {
        matches!(self.shaping, Shaping::None) && !self.polls
    }

    fn staged(
        direction: Direction,
        bytes: u32,
        register: Option<Register>,
        shaping: Shaping,
    ) -> Self {
        Self { shaping, ..Self::plain(Motion { direction, bytes, row: FIRST_TEMPORARY, register }) }
    }

    pub fn load(
        source: &Source,
        data: Data,
        register: Option<Register>,
    ) -> Result<Self, Unsupported> {
        let row = required_row(register)?;
        let bytes = data.bytes.into();
        let signed = data.signed;
        if signed || data.half.is_some() {
            let shaping = Shaping::Extend {
                row,
                signed,
                placement: Placement::new(source.machine, data.half),
            };
            return Ok(Self::staged(Direction::Load, bytes, register, shaping));
        }
        Ok(Self::plain(Motion { direction: Direction::Load, bytes, row, register }))
    }

    pub fn store(data: Data, register: Option<Register>) -> Result<Self, Unsupported> {
        let row = required_row(register)?;
        let bytes = data.bytes.into();
        if data.half == Some(Half::High) {
            return Ok(Self::staged(Direction::Store, bytes, register, Shaping::HighHalf { row }));
        }
        Ok(Self::plain(Motion { direction: Direction::Store, bytes, row, register }))
    }

    /// Each lane gets a dword of LDS, or four for a wider load. Three dwords leave a gap.
    fn to_lds(data: Data, offset: u32) -> Self {
        let stride = if data.bytes > 4 { 16 } else { 4 };
        let shaping = Shaping::ToLds { offset, stride, signed: data.signed };
        Self::staged(Direction::Load, data.bytes.into(), None, shaping)
    }

    fn atomic(source: &Source, function: Atomic, ty: Type) -> Result<Self, Unsupported> {
        let [first, second] = source.roles.data;
        let has_data = function != Atomic::ArriveAfterCopies;
        let mut data = if has_data { required_row(first)? } else { FIRST_TEMPORARY };
        let mut other =
            second.map_or(Ok(data + ty.bits().div_ceil(32) as u16), |_| required_row(second))?;
        // Until gfx11, LDS took the value to compare with first.
        let is_old_lds = source.op.space == Space::Lds
            && source.instruction.processor.has(Feature::LdsComparesFirst);
        if function == Atomic::CompareSwap && is_old_lds {
            std::mem::swap(&mut data, &mut other);
        }
        let update = Update {
            function,
            ty,
            data,
            other,
            denormals: denormals(source, function, ty),
            is_numeric: source.instruction.processor.has(Feature::NumericAtomicExtremes),
        };
        Self::update(update, source.roles.destination)
    }

    /// An atomic, whose old value goes to `register` if there is one.
    pub fn update(update: Update, register: Option<Register>) -> Result<Self, Unsupported> {
        let row = register.map_or(Ok(FIRST_TEMPORARY), |_| required_row(register))?;
        let direction = Direction::Update(update);
        let bytes = update.ty.bits().max(32) / 8;
        Ok(Self::plain(Motion { direction, bytes, row, register }))
    }

    /// The payloads of each dword in turn, if it is a load or store of several.
    pub fn dwords(self) -> Option<impl Iterator<Item = Self>> {
        let Motion { direction, bytes, row, register } = self.motion;
        let splits = bytes > 4 && !matches!(direction, Direction::Update(_));
        splits.then(|| {
            (0..bytes as u16 / 4).map(move |dword| {
                let register = register.map(|run| run.nth(dword));
                let shaping = match self.shaping {
                    Shaping::ToLds { offset, stride, signed } => {
                        Shaping::ToLds { offset: offset + 4 * u32::from(dword), stride, signed }
                    }
                    other => other,
                };
                Self {
                    motion: Motion { direction, bytes: 4, row: row + dword, register },
                    shaping,
                    ..self
                }
            })
        })
    }

    /// Moves the data of the target's lanes. The lanes in `dropped` failed a range check: they
    /// store nothing, and load zero.
    pub fn run(
        &self,
        wave: &mut Wave,
        bus: &mut Bus,
        mut target: Target,
        dropped: u64,
    ) -> Result<(), Stop> {
        let lanes = target.lanes | dropped;
        target.lanes = self.prepare(wave, target.lanes);
        bus.perform(wave, target, &self.motion)?;
        if self.polls
            && let Some(lane) = lanes_of(target.lanes).next()
        {
            bus.poll.saw(target.addresses[lane], wave.vgpr(self.motion.row)[lane]);
        }
        self.finish(wave, bus, None, lanes, dropped)
    }

    /// The same if the access is regular. If not, it changes no register and gives nothing.
    #[inline(always)]
    pub fn try_regular(
        &self,
        attempt: &Attempt,
        wave: &mut Wave,
        bus: &mut Bus,
        offsets: Offsets,
        dropped: u64,
    ) -> Option<Result<(), Stop>> {
        if self.is_plain() && dropped == 0 {
            return attempt(bus, wave, offsets, &self.motion).then_some(Ok(()));
        }
        let polled = lanes_of(offsets.lanes).next().filter(|_| self.polls).map(|lane| {
            let offset = wave.rows()[usize::from(offsets.row)].0[lane];
            (lane, offsets.base.wrapping_add(offset.into()))
        });
        let lanes = self.prepare(wave, offsets.lanes);
        attempt(bus, wave, Offsets { lanes, ..offsets }, &self.motion).then(|| {
            if let Some((lane, address)) = polled {
                bus.poll.saw(address, wave.vgpr(self.motion.row)[lane]);
            }
            self.finish(wave, bus, Some(attempt), offsets.lanes | dropped, dropped)
        })
    }

    /// Readies a store's data, and gives those of `lanes` that use their address.
    fn prepare(&self, wave: &mut Wave, lanes: u64) -> u64 {
        match self.shaping {
            Shaping::HighHalf { row } => {
                *wave.vgpr_mut(self.motion.row) = wave.vgpr(row).map(|value| value >> 16);
            }
            Shaping::Transpose { transpose, .. } => return transpose.reading_lanes(lanes),
            _ => {}
        }
        lanes
    }

    /// Takes what `lanes` have loaded to where it belongs.
    fn finish(
        &self,
        wave: &mut Wave,
        bus: &mut Bus,
        attempt: Option<&Attempt>,
        lanes: u64,
        dropped: u64,
    ) -> Result<(), Stop> {
        let motion = &self.motion;
        if dropped != 0 && !matches!(motion.direction, Direction::Store) {
            for row in (motion.row..).take(motion.bytes.div_ceil(4) as usize) {
                let values = wave.vgpr_mut(row);
                lanes_of(dropped).for_each(|lane| values[lane] = 0);
            }
        }
        match self.shaping {
            Shaping::None | Shaping::HighHalf { .. } => {}
            Shaping::Extend { row, signed, placement } => {
                let loaded = *wave.vgpr(motion.row);
                let old = *wave.vgpr(row);
                let inactive = wave.all_lanes & !lanes;
                let values = wave.vgpr_mut(row);
                values
                    .iter_mut()
                    .zip(loaded)
                    .for_each(|(to, it)| placement.put(to, self.extend(it, signed)));
                lanes_of(inactive).for_each(|lane| values[lane] = old[lane]);
            }
            Shaping::ToLds { offset, stride, signed } => {
                if signed {
                    wave.vgpr_mut(motion.row)
                        .iter_mut()
                        .for_each(|it| *it = self.extend(*it, true));
                }
                let base = (wave.m0() & 0x3_ffff).wrapping_add(offset).into();
                *wave.vgpr_mut(OFFSETS_ROW) = std::array::from_fn(|lane| lane as u32 * stride);
                let offsets = Offsets { window: Window::Lds, lanes, base, row: OFFSETS_ROW };
                let store =
                    Motion { direction: Direction::Store, bytes: motion.bytes.max(4), ..*motion };
                if !attempt.is_some_and(|attempt| attempt(bus, wave, offsets, &store)) {
                    let addresses = &offsets.addresses(wave)[..wave.lanes()];
                    bus.perform(wave, Target { window: Window::Lds, lanes, addresses }, &store)?;
                }
            }
            Shaping::Transpose { row, transpose } => transpose.run(wave, row, lanes),
        }
        Ok(())
    }

    #[inline(always)]
    fn extend(&self, value: u32, signed: bool) -> u32 {
        let unused = 32 - 8 * self.motion.bytes.min(4);
        if signed { ((value << unused) as i32 >> unused) as u32 } else { value }
    }
}

/// From the tables of float memory atomics in the ISA guides, and from which targets LLVM trusts
/// to add denormals in memory.
fn denormals(source: &Source, function: Atomic, ty: Type) -> Denormals {
    let processor = source.instruction.processor;

    match (source.op.space, function, ty) {
        (_, Atomic::Add, Type::F64) => Denormals::Keep,
        (Space::Lds, ..) => Denormals::ByMode,
        (_, Atomic::Add, Type::F32) if processor.has(Feature::AtomicAddFlushes) => Denormals::Flush,
        (_, Atomic::Add, _) => Denormals::Keep,
        _ if processor.has(Feature::AtomicExtremesFollowMode) => Denormals::ByMode,
        _ => Denormals::Keep,
    }
}
