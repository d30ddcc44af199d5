//! The code addresses that registers may hold, from `s_getpc_b64` on.
//!
//! Only low dwords are followed, as a code object is far smaller than 4 GiB. A path on which a
//! register holds no address adds nothing: generated kernels choose a function early, and skip both
//! the choice and the call when there is none.

use crate::constants::Constants;
use code_object::Located;
use isa::{AddressStep, ControlOp, Instruction, Op, Register};

/// A pointer that walks a table in a loop would otherwise collect addresses for ever.
const MOST_ADDRESSES: usize = 256;

/// Where each address may be.
#[derive(Clone, Debug, Default)]
pub struct Addresses(Vec<(Place, u32)>);

/// An SGPR, or the lane of a VGPR to which one was spilled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Place {
    register: Register,
    lane: u32,
}

impl Addresses {
    /// Stands for wherever the running function was called from. No instruction starts there.
    pub const RETURN: u32 = u32::MAX;

    /// The state at the start of a function whose caller left the way back in `link`.
    pub fn called_with(link: Option<Register>) -> Self {
        Self(link.map(|link| (Place::of(link, 0), Self::RETURN)).into_iter().collect())
    }

    /// The addresses that an operand may hold.
    pub fn in_operand(&self, instruction: &Instruction, index: usize) -> Vec<u32> {
        instruction.register(index).map_or(Vec::new(), |it| self.at(Place::of(it, 0)))
    }

    fn at(&self, place: Place) -> Vec<u32> {
        self.0.iter().filter(|held| held.0 == place).map(|held| held.1).collect()
    }

    /// Runs one instruction, given the constants before it.
    #[inline]
    pub fn step(&mut self, located: &Located, constants: &Constants) {
        if !self.0.is_empty() || located.instruction.op == Op::Control(ControlOp::GetPc) {
            self.write(located, constants);
        }
    }

    fn write(&mut self, located: &Located, constants: &Constants) {
        let instruction = &*located.instruction;
        let step = instruction.address_step();
        let Some(&destination) = instruction.writes.first() else { return };
        let results = self.results(located, constants);
        let spills = step == Some(AddressStep::Spill);
        let lane = constants.operand(instruction, 2).filter(|_| spills);
        let place = Place::of(destination, lane.unwrap_or(0));
        self.0.retain(|held| match lane {
            Some(_) => held.0 != place,
            None => !instruction.writes.iter().any(|written| written.overlaps(held.0.register)),
        });
        self.0.extend(results.into_iter().map(|address| (place, address)));
    }

    /// Adds what another path may hold, and says whether any of it was new.
    pub fn join(&mut self, other: &Self) -> bool {
        let before = self.0.len();
        for held in &other.0 {
            if self.0.len() < MOST_ADDRESSES && !self.0.contains(held) {
                self.0.push(*held);
            }
        }
        self.0.len() > before
    }

    fn results(&self, located: &Located, constants: &Constants) -> Vec<u32> {
        let instruction = &*located.instruction;
        let held = |index| self.in_operand(instruction, index);
        let constant = |index| constants.operand(instruction, index);
        let moved = |index, distance: Option<u32>| {
            let addresses = held(index).into_iter();
            addresses.filter_map(move |address| Some(address.wrapping_add(distance?)))
        };
        let mut results = match instruction.address_step() {
            Some(AddressStep::ProgramCounter) => {
                vec![instruction.next_address(located.address) as u32]
            }
            Some(AddressStep::Copy(sources)) => sources.iter().flat_map(|&it| held(it)).collect(),
            Some(AddressStep::Add([a, b])) => {
                moved(a, constant(b)).chain(moved(b, constant(a))).collect()
            }
            Some(AddressStep::Subtract) => moved(1, constant(2).map(u32::wrapping_neg)).collect(),
            Some(AddressStep::Spill) => held(1),
            Some(AddressStep::Reload) => {
                let place = instruction.register(1).zip(constant(2));
                place.map_or(Vec::new(), |(vgpr, lane)| self.at(Place::of(vgpr, lane)))
            }
            Some(AddressStep::AddHigh | AddressStep::Magnitude) | None => Vec::new(),
        };
        results.truncate(MOST_ADDRESSES);
        results
    }
}

impl Place {
    fn of(register: Register, lane: u32) -> Self {
        Self { register: register.nth(0), lane }
    }
}
