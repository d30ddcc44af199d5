//! The type that each vector register was last loaded or computed as.

use crate::Notation;
use dispatch::Element;
use emulator::Context;
use emulator::memory::{Access, AccessKind, RegionKind, Space};
use isa::{Instruction, Register};

/// Where a value got its type. A type is only worked out for those on show.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Origin {
    #[default]
    Unknown,
    Loaded(Element),
    /// By the instruction with this index, as these registers.
    Computed(usize, Register),
}

/// For each of a wave's vector registers, its origin and its place in the run that was written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Types(Vec<(Origin, u16)>);

impl Origin {
    /// How its values read.
    pub fn notation(self, context: &Context) -> Notation {
        match self {
            Self::Unknown => Notation::Guess,
            Self::Loaded(element) => Notation::As(element),
            Self::Computed(pc, run) => {
                Notation::of(&context.program.code[pc].instruction, run, true)
            }
        }
    }
}

impl Types {
    fn of(&self, register: Register) -> (Origin, u16) {
        register.slots().next().and_then(|slot| self.0.get(slot)).copied().unwrap_or_default()
    }

    /// How a register reads. The high half of a 64-bit value shows as bits.
    pub fn notation(&self, register: Register, context: &Context) -> Notation {
        let (origin, place) = self.of(register);
        let notation = origin.notation(context);
        if usize::from(place) % notation.dwords() == 0 { notation } else { Notation::Bits }
    }

    /// The origin of what an access brings into registers. LDS has that of the last store to it.
    pub(super) fn follow_access(
        &self,
        access: &Access,
        lds: &mut Origin,
        context: &Context,
    ) -> Option<Origin> {
        match access.space {
            Space::Global(region) => match region.kind {
                RegionKind::Buffer(index) => Some(Origin::Loaded(context.buffers[index].element)),
                _ => None,
            },
            Space::Lds if access.kind == AccessKind::Load => Some(*lds),
            Space::Lds => {
                *lds = access.register.map_or(Origin::Unknown, |data| self.of(data).0);
                None
            }
            Space::Scratch => None,
        }
    }

    /// Notes what an instruction has written, which came from memory if `loaded` says so.
    pub(super) fn follow(&mut self, pc: usize, instruction: &Instruction, loaded: Option<Origin>) {
        for &run in instruction.writes.iter().filter(|run| run.is_vector()) {
            for (place, slot) in (0..).zip(run.slots()) {
                self.0.resize(self.0.len().max(slot + 1), Default::default());
                self.0[slot] = (loaded.unwrap_or(Origin::Computed(pc, run)), place);
            }
        }
    }

    pub(super) fn size_bytes(&self) -> usize {
        size_of_val(&*self.0)
    }
}
