//! Addresses of buffer instructions, and their range check.

use super::conversion::Conversion;
use super::descriptor::{Check, Descriptor};
use super::payload::Payload;
use super::plain::{Addressing, shortcut};
use super::source::{Source, required_row};
use crate::host::{Host, PASS, this_host, vectorised};
use crate::instructions::operation::Transfer;
use crate::memory::{Bus, Offsets, SCRATCH_BASE, Target, Window, attempt, scratch_offset_of_wave};
use crate::state::{MAX_LANES, Scalar, Slot, Stop, Unsupported, Wave, ZERO_ROW};
use isa::{Action, Feature, Processor};

/// Where a buffer instruction finds the parts of its addresses.
#[derive(Clone, Copy)]
struct Address {
    descriptor: Slot,
    processor: &'static Processor,
    index_row: Option<u16>,
    offset_row: Option<u16>,
    scalar_offset: Scalar,
    constant_offset: u32,
}

/// The place in the buffer that each lane names. It is a copy, since a result may overwrite the
/// registers that it came from.
pub struct Places {
    descriptor: Descriptor,
    check: Check,
    indices: [u32; MAX_LANES],
    offsets: [u32; MAX_LANES],
    scalar_offset: u32,
}

/// Decodes a buffer instruction.
pub fn compile(source: &Source) -> Result<Transfer, Unsupported> {
    let address = Address::of(source)?;
    if let Action::Load(data) | Action::Store(data) = source.op.action
        && data.channels > 0
    {
        let conversion = Conversion::of(source, data)?;
        return Ok(Box::new(move |wave, bus| {
            let descriptor = address.shown_descriptor(wave, bus);
            let places = address.places(wave, descriptor);
            conversion
                .run(wave, &descriptor, |wave, payload| places.run(wave, bus, &payload, false))
        }));
    }
    let payload = Payload::of(source)?;
    let reach = Reach { address, bytes: payload.motion.bytes };
    Ok(shortcut(reach, [(0, payload)], general(address, payload)))
}

vectorised! {
    fn general(address: Address, payload: Payload) -> Transfer {
        let host = this_host!();
        let attempt = attempt();
        Box::new(move |wave, bus| {
            let descriptor = address.shown_descriptor(wave, bus);
            if let Some(offsets) = address.offsets(host, wave, &descriptor, payload.motion.bytes)
                && let Some(done) =
                    payload.try_regular(&attempt, wave, bus, offsets, wave.exec() & !offsets.lanes)
            {
                return done;
            }
            std::hint::cold_path();
            address.places(wave, descriptor.unformatted()).run(wave, bus, &payload, true)
        })
    }
}

/// An address, and how many bytes each lane takes from it.
struct Reach {
    address: Address,
    bytes: u32,
}

impl Addressing for Reach {
    #[inline(always)]
    fn offsets(&self, host: impl Host, wave: &Wave) -> Option<Offsets> {
        let descriptor = self.address.descriptor(wave);
        let offsets = self.address.offsets(host, wave, &descriptor, self.bytes);
        offsets.filter(|it| it.lanes == wave.exec() && descriptor.flaw().is_none())
    }
}

impl Address {
    fn of(source: &Source) -> Result<Self, Unsupported> {
        let [has_index, has_offset] =
            ["idxen", "offen"].map(|it| source.instruction.modifiers.flag(it));
        let row = |skip: bool| required_row(source.roles.address).map(|row| row + u16::from(skip));
        Ok(Self {
            descriptor: Slot::of(source.roles.base.ok_or(Unsupported::Operands)?)?,
            processor: source.instruction.processor,
            index_row: has_index.then(|| row(false)).transpose()?,
            offset_row: has_offset.then(|| row(has_index)).transpose()?,
            scalar_offset: source.scalar_offset()?,
            constant_offset: source.roles.offset as u32,
        })
    }

    /// The lanes that are in range, if the access is by byte offsets and the range cuts through no
    /// lane. No region lies where scratch appears to, so that is never regular.
    #[inline(always)]
    fn offsets(
        &self,
        host: impl Host,
        wave: &Wave,
        descriptor: &Descriptor,
        bytes: u32,
    ) -> Option<Offsets> {
        if self.index_row.is_some() || descriptor.element_bytes.is_some() || descriptor.adds_lane {
            return None;
        }
        let row = self.offset_row.unwrap_or(ZERO_ROW);
        let constant = self.constant_offset;
        let scalar = self.scalar_offset.dword(wave);
        let room = descriptor.room(descriptor.check(false), 0, constant, scalar);
        // The sum of the offsets wraps at 32 bits, which is for the general form.
        let wraps_at = u64::from(!constant) + 1;
        let last = room.min(wraps_at).checked_sub(bytes.into())? as u32;
        let offsets = &wave.rows()[usize::from(row)].0;
        let exec = wave.exec();
        let lanes = exec & lanes_up_to(host, offsets, wave.lanes(), last);
        if lanes != exec {
            let touching = lanes_up_to(host, offsets, wave.lanes(), last.saturating_add(bytes - 1));
            let unwrapped =
                lanes_up_to(host, offsets, wave.lanes(), (wraps_at - u64::from(bytes)) as u32);
            if exec & !lanes & (touching | !unwrapped) != 0 {
                return None;
            }
        }
        Some(Offsets {
            window: Window::Global,
            lanes,
            base: descriptor.address(0, constant, scalar),
            row,
        })
    }

    fn descriptor(&self, wave: &Wave) -> Descriptor {
        Descriptor::read(wave, self.descriptor, self.processor)
    }

    /// The same, having roused the observer if it has a flaw.
    fn shown_descriptor(&self, wave: &Wave, bus: &mut Bus) -> Descriptor {
        let descriptor = self.descriptor(wave);
        if descriptor.flaw().is_some() {
            bus.rouse(wave);
        }
        descriptor
    }

    fn places(&self, wave: &Wave, descriptor: Descriptor) -> Places {
        let [mut indices, offsets] = [self.index_row, self.offset_row]
            .map(|row| row.map_or([0; MAX_LANES], |row| *wave.vgpr(row)));
        if descriptor.adds_lane {
            indices.iter_mut().zip(0..).for_each(|(index, lane)| *index = index.wrapping_add(lane));
        }
        Places {
            descriptor,
            check: descriptor.check(self.index_row.is_some()),
            indices,
            // A wider sum does not come back into range by wrapping.
            offsets: match self.processor.has(Feature::WideBufferDescriptor) {
                true => offsets.map(|offset| offset.saturating_add(self.constant_offset)),
                false => offsets.map(|offset| offset.wrapping_add(self.constant_offset)),
            },
            scalar_offset: self.scalar_offset.dword(wave),
        }
    }
}

/// Among the first `lanes`, those whose value is at most `last`.
#[inline(always)]
fn lanes_up_to(host: impl Host, row: &[u32; MAX_LANES], lanes: usize, last: u32) -> u64 {
    let mut found = 0;
    for (pass, values) in row.as_chunks::<PASS>().0.iter().enumerate().take(lanes / PASS) {
        let mut marks = *values;
        marks.iter_mut().for_each(|it| *it = u32::from(*it <= last).wrapping_neg());
        found |= u64::from(host.signs(&marks)) << (PASS * pass);
    }
    found
}

impl Places {
    /// Runs a payload. If it is `divisible`, its dwords go one by one when the range check or the
    /// interleaving of records cuts between them.
    fn run(
        &self,
        wave: &mut Wave,
        bus: &mut Bus,
        payload: &Payload,
        divisible: bool,
    ) -> Result<(), Stop> {
        let bytes = payload.motion.bytes;
        let exec = wave.exec();
        let whole = exec & self.lanes_with_room(bytes);
        let is_cut = || {
            self.descriptor.element_bytes.is_some_and(|element| element < bytes.into())
                || whole != exec && whole != exec & self.lanes_with_room(4)
        };
        let Some(dwords) = payload.dwords().filter(|_| divisible && is_cut()) else {
            return self.run_at(wave, bus, payload, 0, whole);
        };
        for (payload, skip) in dwords.zip((0..).step_by(4)) {
            self.run_at(wave, bus, &payload, skip, exec & self.lanes_with_room(skip + 4))?;
        }
        Ok(())
    }

    fn lanes_with_room(&self, bytes: u32) -> u64 {
        let room =
            |(&index, &offset)| self.descriptor.room(self.check, index, offset, self.scalar_offset);
        let rooms = self.indices.iter().zip(&self.offsets).map(room);
        rooms
            .enumerate()
            .fold(0, |lanes, (lane, room)| lanes | u64::from(room >= bytes.into()) << lane)
    }

    /// Runs a payload `skip` bytes into each lane's place, for the `lanes` that are in range.
    fn run_at(
        &self,
        wave: &mut Wave,
        bus: &mut Bus,
        payload: &Payload,
        skip: u32,
        lanes: u64,
    ) -> Result<(), Stop> {
        let mut addresses = [0; MAX_LANES];
        let addresses = &mut addresses[..wave.lanes()];
        for (address, (&index, &offset)) in
            addresses.iter_mut().zip(self.indices.iter().zip(&self.offsets))
        {
            *address =
                self.descriptor.address(index, offset.wrapping_add(skip), self.scalar_offset);
        }
        let is_scratch = self.descriptor.base >> 32 == SCRATCH_BASE >> 32;
        if is_scratch {
            let start = SCRATCH_BASE + scratch_offset_of_wave(wave, bus.scratch_bytes);
            let row_shift = (4 * wave.lanes()).ilog2();
            for address in addresses.iter_mut() {
                let distance = address.wrapping_sub(start) as i64;
                *address = (distance >> row_shift << 2 | distance & 3) as i32 as u64;
            }
        }
        let window = if is_scratch { Window::Scratch } else { Window::Global };
        payload.run(wave, bus, Target { window, lanes, addresses }, wave.exec() & !lanes)
    }
}
