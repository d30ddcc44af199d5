//! The code addresses that registers may hold, from `s_getpc_b64` on.
//!
//! Only low dwords are followed, as a code object is far smaller than 4 GiB. A path on which a
//! register holds no address adds nothing: generated kernels choose a function early, and skip both
//! the choice and the call when there is none.

use crate::analysis::constants::Constants;
use crate::isa::{ControlOp, Instruction, Op, Register, ScalarFunction as F};
use crate::object::Located;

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
    pub fn step(&mut self, located: &Located, constants: &Constants) {
        let instruction = &*located.instruction;
        if self.0.is_empty() && instruction.op != Op::Control(ControlOp::GetPc) {
            return;
        }
        let Some(&destination) = instruction.writes.first() else { return };
        let results = self.results(located, constants);
        let spills = &*instruction.mnemonic == "v_writelane_b32";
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
        let mut results = match instruction.op {
            Op::Control(ControlOp::GetPc) => vec![(located.address as u32).wrapping_add(4)],
            Op::Scalar(op) => match op.function {
                F::Move => held(1),
                F::Select => [held(1), held(2)].concat(),
                F::Add if op.immediate => moved(0, constant(1)).collect(),
                F::Add => moved(1, constant(2)).chain(moved(2, constant(1))).collect(),
                F::Sub => moved(1, constant(2).map(u32::wrapping_neg)).collect(),
                _ => Vec::new(),
            },
            _ => match (&*instruction.mnemonic, instruction.register(1)) {
                ("v_writelane_b32", _) => held(1),
                ("v_readlane_b32", Some(vgpr)) => {
                    constant(2).map_or(Vec::new(), |lane| self.at(Place::of(vgpr, lane)))
                }
                _ => Vec::new(),
            },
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
