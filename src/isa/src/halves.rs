//! Which halves of its vector registers a 16-bit instruction reads and writes.

use smallvec::SmallVec;

use super::{Action, Form, Half, Instruction, MemoryOp, Op, Register, VectorFunction as F};

/// An instruction's use of vector registers.
#[derive(Default)]
pub struct Halves {
    /// Each that it reads, with the half if it reads only one.
    pub reads: SmallVec<[(Register, Option<Half>); 4]>,
    /// The half of its destination that it replaces, if it leaves the other alone.
    pub written: Option<Half>,
}

impl Instruction {
    /// Gives nothing where its operands do not show that.
    pub fn halves(&self) -> Option<Halves> {
        let mut halves = Halves::default();
        let mut reads = SmallVec::<[_; 4]>::new();
        match self.op {
            Op::Vector(op) if self.has_plain_operands() => {
                let usual = self.modifiers.text("op_sel").is_none().then_some(Half::Low);
                let types = [op.result].into_iter().chain(op.sources().iter().copied());
                let mut operands = self.operands.iter().zip(types).map(|(operand, ty)| {
                    (operand.register(), operand.half.or(usual).filter(|_| ty.bits() == 16))
                });
                let (destination, half) = operands.next()?;
                halves.written = half.filter(|_| self.partial_write);
                let is_kept = self.partial_write && half.is_none();
                reads.extend((op.accumulates || is_kept).then_some((destination, half)));
                reads.extend(operands);
            }
            Op::Memory(MemoryOp { action: Action::Load(data) | Action::Store(data), .. })
                if data.bytes <= 2 && data.channels == 0 && data.copier.is_none() =>
            {
                let roles = self.memory_operands()?;
                reads.extend([
                    (roles.address, None),
                    (roles.data[0], data.half.or(Some(Half::Low))),
                ]);
                // With SRAM ECC, whether a load keeps the other half depends on the target.
                match (self.partial_write, self.processor.has_sramecc) {
                    (true, true) => return None,
                    (is_partial, _) => halves.written = data.half.filter(|_| is_partial),
                }
            }
            _ => return None,
        }
        let vectors = reads
            .into_iter()
            .filter_map(|(it, half)| Some((it.filter(|it| it.is_vector())?, half)));
        halves.reads.extend(vectors);
        Some(halves)
    }

    /// Whether it is vector arithmetic in which each operand is one value of its type, in its own lane.
    pub fn has_plain_operands(&self) -> bool {
        let Op::Vector(op) = self.op else { return false };
        !op.packed
            && !op.carries_out
            && op.destinations() == 1
            && self.dual.is_none()
            && self.form != Form::Sdwa
            && !self.crosses_lanes()
            && !matches!(
                op.function,
                F::Dot(_) | F::Mix { .. } | F::Repack(_) | F::Swap | F::DitherPair
            )
            && !matches!(op.function, F::Differences { .. } | F::QuadDifferences { .. })
    }
}
