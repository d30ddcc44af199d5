//! The scalar registers whose values follow from the code alone.

use isa::{Branch, Instruction, Op, Register, ScalarFunction as F, ScalarOp};

/// Known values, sorted by register. A register that is not listed may hold anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Constants(Vec<(Register, u32)>);

impl Constants {
    /// The value of a single register.
    pub fn get(&self, register: Register) -> Option<u32> {
        self.0.iter().find(|known| known.0 == register).map(|known| known.1)
    }

    /// Records the value of a single register.
    pub fn set(&mut self, register: Register, value: u32) {
        match self.0.binary_search_by_key(&register, |known| known.0) {
            Ok(place) => self.0[place].1 = value,
            Err(place) => self.0.insert(place, (register, value)),
        }
    }

    /// The low dword of an operand.
    pub fn operand(&self, instruction: &Instruction, index: usize) -> Option<u32> {
        match instruction.register(index) {
            Some(register) => self.get(register.nth(0)),
            None => immediate(instruction, index),
        }
    }

    /// Whether a branch is taken, if that is settled.
    pub fn decides(&self, branch: Branch) -> Option<bool> {
        match branch {
            Branch::Always => Some(true),
            Branch::Scc0 => Some(self.get(Register::SCC)? == 0),
            Branch::Scc1 => Some(self.get(Register::SCC)? != 0),
            _ => None,
        }
    }

    /// Runs one instruction.
    #[inline]
    pub fn step(&mut self, instruction: &Instruction) {
        let is_scalar = matches!(instruction.op, Op::Scalar(_));
        if is_scalar || !self.0.is_empty() && instruction.writes.iter().any(|it| !it.is_vector()) {
            self.write(instruction);
        }
    }

    fn write(&mut self, instruction: &Instruction) {
        let result = match instruction.op {
            Op::Scalar(op) if is_indexed_write(op) => return self.0.clear(),
            Op::Scalar(op) => self.evaluate(instruction, op),
            _ => None,
        };
        for &written in instruction.writes.iter().filter(|it| !it.is_vector()) {
            self.0.retain(|known| !known.0.overlaps(written));
        }
        if let (Some(value), Some(&destination)) = (result, instruction.writes.first()) {
            self.set(destination, value);
        }
    }

    /// Keeps what both paths agree on, and says whether anything was lost.
    pub fn join(&mut self, other: &Self) -> bool {
        let before = self.0.len();
        self.0.retain(|known| other.0.binary_search(known).is_ok());
        self.0.len() < before
    }

    /// The destination's new value, or SCC's for a comparison. It covers what flags, loop counters
    /// and branch distances are made with.
    fn evaluate(&self, instruction: &Instruction, op: ScalarOp) -> Option<u32> {
        if op.ty.bits() != 32 || op.ty.is_float() {
            return None;
        }
        let first = usize::from(op.has_destination() && !op.reads_destination());
        let a = self.operand(instruction, first);
        let b = self.operand(instruction, first + 1);
        Some(match op.function {
            F::Move => a?,
            F::Select if self.get(Register::SCC)? != 0 => a?,
            F::Select => b?,
            F::Add => a?.wrapping_add(b?),
            F::Sub => a?.wrapping_sub(b?),
            F::Abs => (a? as i32).unsigned_abs(),
            F::Logic(logic) => logic.apply::<u64>(a?.into(), b?.into()) as u32,
            F::TestBit(set) => u32::from((a? >> (b? & 31) & 1 == 1) == set),
            F::Compare(holds) if op.ty.is_signed() => holds.holds(a? as i32, b? as i32).into(),
            F::Compare(holds) => holds.holds(a?, b?).into(),
            _ => return None,
        })
    }
}

/// Whether it writes a register that M0 chooses.
pub fn is_indexed_write(op: ScalarOp) -> bool {
    matches!(op.function, F::MoveRelativeDestination | F::MoveRelativeBoth)
}

/// The low dword of an operand that is an integer.
pub fn immediate(instruction: &Instruction, index: usize) -> Option<u32> {
    let value = instruction.operands.get(index)?.integer()?;
    Some(match instruction.op {
        Op::Scalar(op) if op.immediate && op.ty.is_signed() => value as i16 as u32,
        _ => value as u32,
    })
}
