//! Places whose change stops a run.

use crate::effect::Area;
use dispatch::Dispatch;
use emulator::state::UNDEFINED;
use emulator::{Context, Workgroup};
use isa::Register;
use std::ops::Range;

/// A register or some bytes of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watch {
    /// Of the chosen wave, in any lane.
    Register(Register),
    /// Whichever wave changes them.
    Memory { area: Area, offset: u64, bytes: u64 },
}

/// Why some text names nothing to watch.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WatchError {
    #[error("`{0}` is not a number")]
    NotANumber(String),
    #[error("`{buffer}` has only {count} elements")]
    PastEnd { buffer: String, count: usize },
    #[error("name a register (v3, s[4:5], exec), an element (y[12]) or an LDS byte (lds+64)")]
    NoPlace,
}

impl Watch {
    /// Reads `v3`, `s[4:5]`, `vcc`, an element such as `y[12]`, or a dword such as `lds+0x40`.
    pub fn parse(text: &str, dispatch: &Dispatch) -> Result<Self, WatchError> {
        let text: String = text.split_whitespace().collect();
        let number = |digits: &str| {
            let hex = digits.strip_prefix("0x").map(|hex| u64::from_str_radix(hex, 16));
            hex.unwrap_or_else(|| digits.parse()).map_err(|_| WatchError::NotANumber(digits.into()))
        };
        let indexed = text.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
        let buffer = indexed.and_then(|(name, _)| {
            let mut buffers = dispatch.buffers.iter().enumerate();
            buffers.find(|(_, buffer)| buffer.name.split_whitespace().collect::<String>() == name)
        });
        // A buffer may be called `a`, so `a[3]` is its element and `a3` the register.
        if let (Some((id, buffer)), Some((_, index))) = (buffer, indexed) {
            let index = number(index)?;
            if index >= buffer.count() as u64 {
                return Err(WatchError::PastEnd {
                    buffer: buffer.name.clone(),
                    count: buffer.count(),
                });
            }
            let place = buffer.element.bytes_of(index as usize..index as usize + 1);
            let [offset, bytes] = [place.start, place.len()].map(|it| it as u64);
            return Ok(Self::Memory { area: Area::Region(id), offset, bytes });
        }
        let text = text.to_lowercase();
        if let Some(offset) = text.strip_prefix("lds") {
            let offset = number(offset.trim_matches(['+', '[', ']']))?;
            return Ok(Self::Memory { area: Area::Lds, offset, bytes: 4 });
        }
        Register::parse(&text).map(Self::Register).ok_or(WatchError::NoPlace)
    }

    /// Appends what it now holds.
    pub fn read(&self, context: &Context, workgroup: &Workgroup, wave: usize, into: &mut Vec<u8>) {
        match *self {
            Self::Register(register) => {
                let wave = &workgroup.waves[wave];
                for lane in 0..if register.is_vector() { wave.lanes() } else { 1 } {
                    into.extend(bytemuck::cast_slice(&wave.read(register, lane)));
                }
            }
            Self::Memory { area, offset, bytes } => {
                let offsets = offset..offset.saturating_add(bytes);
                into.extend(contents(context, workgroup, (wave, 0), area, offsets));
            }
        }
    }
}

pub(super) fn contents(
    context: &Context,
    workgroup: &Workgroup,
    (wave, lane): (usize, usize),
    area: Area,
    offsets: Range<u64>,
) -> Vec<u8> {
    let dword = |index: usize| match area {
        Area::Scratch => workgroup.waves[wave].scratch.get(index).map(|row| row.0[lane]),
        _ => workgroup.lds.0.get(index).copied(),
    };
    let byte = |at: u64| dword(at as usize / 4).unwrap_or(UNDEFINED).to_le_bytes()[at as usize % 4];
    match area {
        Area::Region(id) => {
            context.memory.get(id).map(|it| it.contents(offsets)).unwrap_or_default()
        }
        Area::Lds | Area::Scratch => offsets.map(byte).collect(),
    }
}
