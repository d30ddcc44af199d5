//! gfx1250's asynchronous copies between global memory and LDS, which are done here at once.

use super::flat::Address;
use super::source::{Source, required_row};
use crate::instructions::operation::Transfer;
use crate::memory::{Bus, Direction, Motion, Target, Window};
use crate::state::{FIRST_TEMPORARY, MAX_LANES, Stop, Unsupported, Wave, lanes_of};
use isa::Data;

/// The lanes of gfx1250's waves.
pub const LANES: usize = 32;

/// As many pieces of one size as a wave has lanes.
pub struct Batch {
    pub bytes: u32,
    pub global: [u64; MAX_LANES],
    pub lds: [u64; MAX_LANES],
    pub lanes: u64,
    /// Those among them that have no place in global memory. They load zero, and store nothing.
    pub outside: u64,
}

impl Batch {
    /// With no piece.
    pub fn new(bytes: u32) -> Self {
        Self { bytes, global: [0; _], lds: [0; _], lanes: 0, outside: 0 }
    }

    pub fn run(&self, wave: &mut Wave, bus: &mut Bus, to_lds: bool) -> Result<(), Stop> {
        let inside = self.lanes & !self.outside;
        let motion = |direction| Motion {
            direction,
            bytes: self.bytes,
            row: FIRST_TEMPORARY,
            register: None,
        };
        let global =
            Target { window: Window::Global, lanes: inside, addresses: &self.global[..LANES] };
        let lds = |lanes| Target { window: Window::Lds, lanes, addresses: &self.lds[..LANES] };
        if !to_lds {
            bus.perform(wave, lds(inside), &motion(Direction::Load))?;
            return bus.perform(wave, global, &motion(Direction::Store));
        }
        bus.perform(wave, global, &motion(Direction::Load))?;
        for row in (FIRST_TEMPORARY..).take(self.bytes.div_ceil(4) as usize) {
            lanes_of(self.outside).for_each(|lane| wave.vgpr_mut(row)[lane] = 0);
        }
        bus.perform(wave, lds(self.lanes), &motion(Direction::Store))
    }
}

/// Decodes one in which each lane has its own two addresses.
pub fn compile(source: &Source, data: Data) -> Result<Transfer, Unsupported> {
    let address = Address::of(source)?;
    let row = required_row(source.roles.lds_address)?;
    let offset = source.roles.offset as u32;
    let to_lds = source.roles.to_lds;
    let end = u64::from(source.machine.processor.lds_limit_bytes);
    Ok(Box::new(move |wave, bus| {
        let mut batch = Batch::new(data.bytes.into());
        address.fill(wave, &mut batch.global[..LANES]);
        batch.lds = wave.vgpr(row).map(|it| it.wrapping_add(offset).into());
        // Triton masks a lane's load by pointing it far beyond LDS.
        let is_kept = |&lane: &usize| !to_lds || batch.lds[lane] < end;
        batch.lanes = lanes_of(wave.exec()).filter(is_kept).fold(0, |all, lane| all | 1 << lane);
        batch.run(wave, bus, to_lds)
    }))
}
