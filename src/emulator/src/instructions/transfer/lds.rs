//! Addresses of LDS instructions.
//!
//! An address is 32 bits and wraps, which compilers rely on when they fold a negative base.

use super::payload::{OFFSETS_ROW, Payload};
use super::plain::{Addressing, shortcut};
use super::source::{Source, required_row};
use crate::host::Host;
use crate::instructions::operation::Transfer;
use crate::memory::{Denormals, Direction, Motion, Offsets, Target, Update, Window, attempt};
use crate::state::{FIRST_TEMPORARY, MAX_LANES, Unsupported, Wave, lanes_of};
use isa::{Action, Atomic, Class, Data, Register, Type};

/// Decodes an LDS instruction that reaches memory.
pub fn compile(source: &Source) -> Result<Transfer, Unsupported> {
    let offset = immediate(source);
    match source.op.action {
        Action::Atomic(function, ty) if source.instruction.is(Class::SecondAddress) => {
            from_second_address(source, function, ty)
        }
        Action::Append => counter(source, Atomic::Add),
        Action::Consume => counter(source, Atomic::Sub),
        Action::SwapPair { bytes, stride } => pair(source, bytes, stride),
        Action::Load(Data { bytes, pair_stride: Some(stride), .. })
        | Action::Store(Data { bytes, pair_stride: Some(stride), .. }) => {
            pair(source, bytes, stride)
        }
        Action::Load(data) | Action::Store(data) if data.add_lane_id => {
            let lane_offsets =
                |wave: &Wave| std::array::from_fn(|lane| (wave.m0() & 0xffff) + 4 * lane as u32);
            Ok(at_offsets(lane_offsets, [(offset, Payload::of(source)?)]))
        }
        _ => from_register(source, [(offset, Payload::of(source)?)]),
    }
}

/// The 16 bits of offset, which are the low half of the first word in every generation.
fn immediate(source: &Source) -> u32 {
    source.instruction.simm16().into()
}

/// Runs each payload at its offset from the instruction's address register.
fn from_register<const N: usize>(
    source: &Source,
    parts: [(u32, Payload); N],
) -> Result<Transfer, Unsupported> {
    let row = required_row(source.roles.address)?;
    // The first part's result may overwrite the addresses that the second needs.
    let first = parts[0].1.motion;
    if N > 1 && (first.row..first.row + first.bytes.div_ceil(4) as u16).contains(&row) {
        return Ok(at_offsets(move |wave| *wave.vgpr(row), parts));
    }
    Ok(at_row(row, parts))
}

/// Runs each payload at its offset from bases that are worked out first.
fn at_offsets<const N: usize>(
    bases: impl Fn(&Wave) -> [u32; MAX_LANES] + Send + Sync + 'static,
    parts: [(u32, Payload); N],
) -> Transfer {
    let transfer = at_row(OFFSETS_ROW, parts);
    Box::new(move |wave, bus| {
        *wave.vgpr_mut(OFFSETS_ROW) = bases(wave);
        transfer(wave, bus)
    })
}

fn at_row<const N: usize>(row: u16, parts: [(u32, Payload); N]) -> Transfer {
    let attempt = attempt();
    let general: Transfer = Box::new(move |wave, bus| {
        let lanes = wave.exec();
        for (offset, payload) in &parts {
            let offsets = Offsets { window: Window::Lds, lanes, base: (*offset).into(), row };
            payload.try_regular(&attempt, wave, bus, offsets, 0).unwrap_or_else(|| {
                std::hint::cold_path();
                let addresses = &offsets.addresses(wave)[..wave.lanes()];
                payload.run(wave, bus, Target { window: Window::Lds, lanes, addresses }, 0)
            })?;
        }
        Ok(())
    });
    shortcut(Row(row), parts, general)
}

/// The row that holds an instruction's addresses.
struct Row(u16);

impl Addressing for Row {
    #[inline(always)]
    fn offsets(&self, _: impl Host, wave: &Wave) -> Option<Offsets> {
        Some(Offsets { window: Window::Lds, lanes: wave.exec(), base: 0, row: self.0 })
    }
}

/// The forms with two offsets, which count in elements.
fn pair(source: &Source, bytes: u8, stride: u8) -> Result<Transfer, Unsupported> {
    let roles = &source.roles;
    let data = Data { bytes, ..Data::default() };
    let dwords = u16::from(bytes / 4);
    let offsets = immediate(source)
        .to_le_bytes()
        .map(|it| u32::from(it) * u32::from(bytes) * u32::from(stride));
    let part = |index: usize| {
        let result = roles
            .destination
            .map(|run| Register { count: dwords, ..run.nth(index as u16 * dwords) });
        // With equal offsets there is one store, of the first value.
        let value = roles.data[if offsets[0] == offsets[1] { 0 } else { index }];
        let payload = match source.op.action {
            Action::Load(_) => Payload::load(source, data, result)?,
            Action::Store(_) => Payload::store(data, value)?,
            _ => {
                let ty = if bytes == 8 { Type::B64 } else { Type::B32 };
                Payload::update(integer_update(Atomic::Swap, ty, required_row(value)?), result)?
            }
        };
        Ok((offsets[index], payload))
    };
    from_register(source, [part(0)?, part(1)?])
}

/// `ds_append` and `ds_consume`: one atomic for the whole wave, whose old value every lane gets.
fn counter(source: &Source, function: Atomic) -> Result<Transfer, Unsupported> {
    let row = required_row(source.roles.destination)?;
    let offset = immediate(source);
    let adds_m0 = source.instruction.reads.contains(&Register::M0);
    let payload = Payload::update(integer_update(function, Type::U32, FIRST_TEMPORARY), None)?;
    Ok(Box::new(move |wave, bus| {
        let exec = wave.exec();
        let Some(first) = lanes_of(exec).next() else { return Ok(()) };
        wave.vgpr_mut(FIRST_TEMPORARY)[first] = exec.count_ones();
        let base = if adds_m0 { wave.m0() & 0xffff } else { 0 };
        let addresses = &[u64::from(base + offset); MAX_LANES];
        payload.run(wave, bus, Target { window: Window::Lds, lanes: 1 << first, addresses }, 0)?;
        let old = wave.vgpr(FIRST_TEMPORARY)[first];
        lanes_of(exec).for_each(|lane| wave.vgpr_mut(row)[lane] = old);
        Ok(())
    }))
}

/// The `src2` atomics, whose operand is in LDS too, a signed 15-bit number of dwords away. That
/// number is in the offset or, if the offset's top bit is set, in the top of the address.
fn from_second_address(
    source: &Source,
    function: Atomic,
    ty: Type,
) -> Result<Transfer, Unsupported> {
    let row = required_row(source.roles.address)?;
    let offset = immediate(source);
    let is_per_lane = offset >> 15 != 0;
    let first = move |address: u32| if is_per_lane { address & 0x1_ffff } else { address };
    let second = move |address: u32| {
        let dwords = if is_per_lane { address } else { offset << 17 } as i32 >> 17;
        first(address).wrapping_add_signed(4 * dwords)
    };
    let motion = Motion {
        direction: Direction::Load,
        bytes: ty.bits() / 8,
        row: FIRST_TEMPORARY,
        register: None,
    };
    let update =
        Update { denormals: Denormals::ByMode, ..integer_update(function, ty, FIRST_TEMPORARY) };
    let load = at_offsets(move |wave| wave.vgpr(row).map(second), [(0, Payload::plain(motion))]);
    let update =
        at_offsets(move |wave| wave.vgpr(row).map(first), [(0, Payload::update(update, None)?)]);
    Ok(Box::new(move |wave, bus| load(wave, bus).and_then(|()| update(wave, bus))))
}

pub fn integer_update(function: Atomic, ty: Type, data: u16) -> Update {
    Update { function, ty, data, other: data, denormals: Denormals::Keep, is_numeric: false }
}
