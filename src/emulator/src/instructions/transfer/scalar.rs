//! Scalar memory instructions. They make one access, as lane 0 of the temporary rows.

use super::descriptor::Descriptor;
use super::source::Source;
use crate::instructions::operation::Transfer;
use crate::memory::{Denormals, Direction, Motion, Target, Update, Window};
use crate::state::{FIRST_TEMPORARY, Scalar, Slot, Unsupported};
use isa::{Action, Register, Space};

/// Decodes a scalar load, store or atomic.
pub fn compile(source: &Source) -> Result<Transfer, Unsupported> {
    let (motion, signed) = motion(source)?;
    let roles = &source.roles;
    let processor = source.instruction.processor;
    let slots = |run: Option<Register>| {
        run.map_or(Ok((Slot::DISCARD, 0)), |it| Ok((Slot::of(it)?, it.count)))
    };
    let results = slots(roles.destination)?;
    let data = slots(roles.data[0])?;
    let base = Slot::of(roles.base.ok_or(Unsupported::Operands)?)?;
    // A constant is printed where the register would be, and unlike a register it is signed.
    let (register_offset, constant_offset) =
        match roles.scalar_offset.as_ref().and_then(|it| it.integer()) {
            Some(constant) => (Scalar::ZERO, constant + roles.offset),
            None => (source.scalar_offset()?, roles.offset),
        };
    let is_buffer = source.op.space == Space::ScalarBuffer;
    let polls = source.instruction.is_coherent_read();
    // Hardware ignores the low bits of each part of the address, not of their sum.
    let aligned = !u64::from(motion.bytes.min(4) - 1);
    let unused_bits = if signed { 32 - 8 * motion.bytes } else { 0 };
    let is_plain = matches!(motion.direction, Direction::Load) && !polls && results.1 > 0;
    let scale = source.offset_scale();
    Ok(Box::new(move |wave, bus| {
        let offset = (register_offset.value(wave).wrapping_mul(scale) & aligned)
            .wrapping_add(constant_offset as u64 & aligned);
        let (start, motion) = if is_buffer {
            let descriptor = Descriptor::read(wave, base, processor);
            (descriptor.base, within(motion, descriptor.scalar_bytes().saturating_sub(offset)))
        } else {
            (wave.sgpr64(base), motion)
        };
        let address = (start & aligned).wrapping_add(offset);
        if is_plain
            && motion.bytes == 4 * u32::from(results.1)
            && bus.try_scalar_load(wave, address, results)
        {
            return Ok(());
        }
        (0..results.1).for_each(|dword| wave.vgpr_mut(FIRST_TEMPORARY + dword)[0] = 0);
        for dword in 0..data.1 {
            wave.vgpr_mut(DATA_ROW + dword)[0] = wave.sgpr(data.0.plus(dword as u8));
        }
        let target = Target {
            window: Window::Global,
            lanes: (motion.bytes > 0).into(),
            addresses: &[address],
        };
        // Lane 0 is only a stand-in, so a fault is the whole wave's.
        bus.perform(wave, target, &motion).map_err(|stop| stop.0.in_lanes(0))?;
        if polls {
            bus.poll.saw(address, wave.vgpr(FIRST_TEMPORARY)[0]);
        }
        for dword in 0..results.1 {
            let value = wave.vgpr(FIRST_TEMPORARY + dword)[0];
            wave.set_sgpr(
                results.0.plus(dword as u8),
                ((value << unused_bits) as i32 >> unused_bits) as u32,
            );
        }
        Ok(())
    }))
}

/// Where data for memory is staged, clear of an atomic's result.
const DATA_ROW: u16 = FIRST_TEMPORARY + 2;

/// The motion, and whether its result is sign-extended.
fn motion(source: &Source) -> Result<(Motion, bool), Unsupported> {
    let load = Motion {
        direction: Direction::Load,
        bytes: 4,
        row: FIRST_TEMPORARY,
        register: source.roles.destination,
    };
    Ok(match source.op.action {
        Action::Load(data) => (Motion { bytes: data.bytes.into(), ..load }, data.signed),
        Action::Store(data) => {
            let direction = Direction::Store;
            let register = source.roles.data[0];
            (Motion { direction, bytes: data.bytes.into(), row: DATA_ROW, register }, false)
        }
        Action::Atomic(function, ty) => {
            let other = DATA_ROW + ty.bits() as u16 / 32;
            let update = Update {
                function,
                ty,
                data: DATA_ROW,
                other,
                denormals: Denormals::Keep,
                is_numeric: false,
            };
            (Motion { direction: Direction::Update(update), bytes: ty.bits() / 8, ..load }, false)
        }
        _ => return Err(Unsupported::Instruction),
    })
}

/// Cuts a motion down to the dwords that fit in `room` bytes. An atomic is all or nothing.
fn within(motion: Motion, room: u64) -> Motion {
    let bytes = match motion.direction {
        _ if room >= motion.bytes.into() => return motion,
        Direction::Update(_) => 0,
        _ => room as u32 & !3,
    };
    Motion { bytes, register: motion.register.map(|run| run.take(bytes as u16 / 4)), ..motion }
}
