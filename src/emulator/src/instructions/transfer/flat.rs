//! Addresses of global, flat and scratch instructions.

use super::payload::Payload;
use super::plain::{Addressing, shortcut};
use super::source::{Source, required_row};
use crate::host::{Host, this_host, vectorised};
use crate::instructions::operation::Transfer;
use crate::memory::{Bus, Offsets, SCRATCH_BASE, Target, Window, attempt, scratch_offset_of_wave};
use crate::state::{
    Cause, LANE_APERTURE, MAX_LANES, PRIVATE_APERTURE, SHARED_APERTURE, Scalar, Slot, Stop,
    Unsupported, Wave, lanes_of,
};
use isa::{Action, Data, Feature, Space};

/// The sum of a scalar base, a constant, and a part from each lane.
#[derive(Clone, Copy)]
pub struct Address {
    base: Scalar,
    offset: i64,
    per_lane: PerLane,
}

#[derive(Clone, Copy)]
enum PerLane {
    Pair(u16),
    Dword(u16),
    /// Signed, and times this.
    Scaled(u16, i64),
    /// The lane's number times this.
    Stride(u64),
}

/// Decodes a global, flat or scratch instruction.
pub fn compile(source: &Source) -> Result<Transfer, Unsupported> {
    let address = Address::of(source)?;
    let payload = Payload::of(source)?;
    let space = source.op.space;
    if payload.motion.bytes == u32::from(Data::BLOCK_BYTES) {
        return Ok(Box::new(move |wave, bus| block(&address, &payload, space, wave, bus)));
    }
    if space == Space::Scratch {
        return Ok(Box::new(move |wave, bus| by_lane(&address, &payload, space, wave, bus)));
    }
    Ok(shortcut(address, [(0, payload)], general(address, payload, space)))
}

vectorised! {
    fn general(address: Address, payload: Payload, space: Space) -> Transfer {
        let host = this_host!();
        let attempt = attempt();
        Box::new(move |wave, bus| {
            // No region lies in an aperture, so a flat access to LDS or scratch is never regular.
            if let Some(offsets) = address.offsets(host, wave)
                && let Some(done) = payload.try_regular(&attempt, wave, bus, offsets, 0)
            {
                return done;
            }
            by_lane(&address, &payload, space, wave, bus)
        })
    }
}

#[inline(never)]
fn by_lane(
    address: &Address,
    payload: &Payload,
    space: Space,
    wave: &mut Wave,
    bus: &mut Bus,
) -> Result<(), Stop> {
    let mut addresses = [0; MAX_LANES];
    let addresses = &mut addresses[..wave.lanes()];
    address.fill(wave, addresses);
    route(payload, space, wave, bus, addresses)
}

#[inline(never)]
fn route(
    payload: &Payload,
    space: Space,
    wave: &mut Wave,
    bus: &mut Bus,
    addresses: &mut [u64],
) -> Result<(), Stop> {
    let lanes = wave.exec();
    match space {
        Space::Scratch => scratch(payload, wave, bus, lanes, addresses),
        Space::Flat => flat(payload, wave, bus, addresses),
        _ => payload.run(wave, bus, Target { window: Window::Global, lanes, addresses }, 0),
    }
}

/// Moves the dwords that M0 chooses, one access each.
fn block(
    address: &Address,
    payload: &Payload,
    space: Space,
    wave: &mut Wave,
    bus: &mut Bus,
) -> Result<(), Stop> {
    let mut first = [0; MAX_LANES];
    address.fill(wave, &mut first);
    let chosen = wave.m0();
    let lanes = wave.lanes();
    for (payload, dword) in payload.dwords().into_iter().flatten().zip(0..) {
        if chosen >> dword & 1 != 0 {
            let mut addresses = first.map(|address| address.wrapping_add(4 * dword));
            route(&payload, space, wave, bus, &mut addresses[..lanes])?;
        }
    }
    Ok(())
}

impl Address {
    pub fn of(source: &Source) -> Result<Self, Unsupported> {
        let roles = &source.roles;
        let per_lane = match (source.op.action, roles.address) {
            (Action::Load(data) | Action::Store(data), _) if data.add_lane_id => PerLane::Stride(4),
            (_, None) => PerLane::Stride(0),
            (_, Some(register)) if register.count == 2 => {
                PerLane::Pair(required_row(roles.address)?)
            }
            _ if source.machine.processor.has(Feature::SignedLaneOffsets) => {
                PerLane::Scaled(required_row(roles.address)?, source.offset_scale() as i64)
            }
            _ => PerLane::Dword(required_row(roles.address)?),
        };
        let base = roles.base.map_or(Ok(Scalar::ZERO), Scalar::register)?;
        Ok(Self { base, offset: roles.offset, per_lane })
    }

    #[inline(always)]
    pub fn fill(&self, wave: &Wave, addresses: &mut [u64]) {
        let base = self.base.value(wave).wrapping_add_signed(self.offset);
        match self.per_lane {
            PerLane::Pair(row) => {
                let halves = wave.vgpr(row).iter().zip(wave.vgpr(row + 1));
                for (address, (&low, &high)) in addresses.iter_mut().zip(halves) {
                    *address = base.wrapping_add(u64::from(low) | u64::from(high) << 32);
                }
            }
            PerLane::Dword(row) => {
                for (address, &offset) in addresses.iter_mut().zip(wave.vgpr(row)) {
                    *address = base.wrapping_add(offset.into());
                }
            }
            PerLane::Scaled(row, scale) => {
                for (address, &offset) in addresses.iter_mut().zip(wave.vgpr(row)) {
                    *address = base.wrapping_add_signed(i64::from(offset.cast_signed()) * scale);
                }
            }
            PerLane::Stride(stride) => {
                for (address, lane) in addresses.iter_mut().zip(0..) {
                    *address = base.wrapping_add(lane * stride);
                }
            }
        }
    }
}

impl Addressing for Address {
    #[inline(always)]
    fn offsets(&self, host: impl Host, wave: &Wave) -> Option<Offsets> {
        let lanes = wave.exec();
        // One `match` would become a jump table, which the commonest form would wait on.
        let (row, base) = if let PerLane::Pair(row) = self.per_lane {
            let high = wave.vgpr(row + 1);
            let first = high[lanes.trailing_zeros() as usize % MAX_LANES];
            host.agree(high, lanes, first, u32::MAX).then_some((row, u64::from(first) << 32))?
        } else {
            match self.per_lane {
                PerLane::Dword(row) => (row, self.base.value(wave)),
                PerLane::Scaled(row, 1) if host.agree(wave.vgpr(row), lanes, 0, 1 << 31) => {
                    (row, self.base.value(wave))
                }
                _ => return None,
            }
        };
        let base = base.wrapping_add_signed(self.offset);
        Some(Offsets { window: Window::Global, lanes, base, row })
    }
}

/// The low halves of the addresses are signed offsets in each lane's own scratch.
fn scratch(
    payload: &Payload,
    wave: &mut Wave,
    bus: &mut Bus,
    lanes: u64,
    addresses: &mut [u64],
) -> Result<(), Stop> {
    let expected = SCRATCH_BASE + scratch_offset_of_wave(wave, bus.scratch_bytes);
    if lanes != 0 && wave.sgpr64(Slot::FLAT_SCRATCH) != expected {
        return Err(Cause::ScratchUnset.in_lanes(lanes));
    }
    addresses.iter_mut().for_each(|address| *address = *address as i32 as u64);
    payload.run(wave, bus, Target { window: Window::Scratch, lanes, addresses }, 0)
}

/// Sends each lane to the memory whose aperture holds its address.
fn flat(
    payload: &Payload,
    wave: &mut Wave,
    bus: &mut Bus,
    addresses: &mut [u64],
) -> Result<(), Stop> {
    let exec = wave.exec();
    let [shared, private] = [SHARED_APERTURE, PRIVATE_APERTURE].map(|aperture| {
        let inside = lanes_of(exec).filter(|&lane| addresses[lane] >> 32 == aperture >> 32);
        inside.fold(0, |lanes, lane| lanes | 1 << lane)
    });
    // Another lane's scratch is in no aperture here, so an access to it faults.
    let own = lanes_of(exec)
        .filter(|&lane| addresses[lane] >> 32 == (LANE_APERTURE | (lane as u64) << 52) >> 32);
    let private = own.fold(private, |lanes, lane| lanes | 1 << lane);
    let lanes = exec & !(shared | private);
    if lanes != 0 {
        payload.run(wave, bus, Target { window: Window::Global, lanes, addresses }, 0)?;
    }
    if shared != 0 {
        addresses.iter_mut().for_each(|address| *address &= u64::from(u32::MAX));
        payload.run(wave, bus, Target { window: Window::Lds, lanes: shared, addresses }, 0)?;
    }
    if private != 0 {
        scratch(payload, wave, bus, private, addresses)?;
    }
    Ok(())
}
