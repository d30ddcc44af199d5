//! What each instruction does to the facts: loads, copies, and additions to the kernarg pointer.

use smallvec::SmallVec;

use super::access::Access;
use super::state::{Fact, State, Tag};
use crate::RegisterSet;
use crate::constants::is_indexed_write;
use crate::dataflow::Flow;
use abi::EntryValue;
use code_object::{Program, UserSgpr};
use isa::{
    Action, Class, Instruction, MemoryOp, MemoryOperands, Op, Register, ScalarFunction as F,
    ScalarOp, Space, Unit,
};

/// The data-flow problem.
pub struct Tracker<'a>(pub &'a Program);

/// What one instruction makes of the facts in the registers that it reads.
#[derive(Default)]
pub struct Effect {
    /// What its destination may hold afterwards.
    facts: SmallVec<[Fact; 4]>,
    /// The registers of its destination that may hold something else instead.
    open: SmallVec<[Register; 2]>,
    /// Its reads of the segment: one for each pointer that it may go through.
    pub accesses: SmallVec<[Access; 1]>,
    /// Whether it only passes its sources on.
    pub copies: bool,
    /// Whether it does nothing with a kernarg pointer that the facts do not record.
    pub follows_pointer: bool,
}

/// Where an AQL dispatch packet holds the kernarg segment's address.
const PACKET_KERNARG_OFFSET: i64 = 40;

impl Flow for Tracker<'_> {
    type State = State;

    fn step(&self, state: &mut State, index: usize) {
        let instruction = &*self.0.code[index].instruction;
        // Only scalar registers have facts.
        if instruction.writes.iter().any(|written| !written.is_vector()) {
            let effect = Effect::of(instruction, index, state);
            instruction.writes.iter().for_each(|&written| state.clear(written));
            effect.facts.iter().for_each(|&fact| state.add(fact));
            effect.open.iter().for_each(|&register| state.open(register));
        }
        for &written in &instruction.writes {
            state.written.insert(written);
            state.nonzero.insert(written);
        }
        state.constants.step(instruction);
        for half in std::iter::once(instruction).chain(instruction.dual.as_deref()) {
            let moves = half.is(Class::VectorCopy);
            if moves && half.operands.get(1).and_then(|it| it.integer()) == Some(0) {
                half.register(0).into_iter().for_each(|zeroed| state.nonzero.remove(zeroed));
            }
        }
        let is_indexed = matches!(instruction.op, Op::Scalar(op) if is_indexed_write(op));
        if is_indexed || instruction.unit() == Unit::Invalid {
            state.open(Register::sgprs(0, Register::SGPRS));
            state.written = RegisterSet::ALL;
        }
    }

    fn join(&self, state: &mut State, other: &State) -> bool {
        state.join(other)
    }
}

impl Effect {
    /// The effect of the instruction at `index`, given the state before it.
    pub fn of(instruction: &Instruction, index: usize, state: &State) -> Self {
        let mut effect = Self::default();
        if !state.knows_a_source_of(instruction) {
            if let (true, Some(kept)) = (instruction.partial_write, instruction.register(0)) {
                effect.copy(kept, Some(kept), index, state);
                effect.open.extend(kept.each());
            }
            return effect;
        }
        match instruction.op {
            Op::Scalar(op) => effect.scalar(instruction, op, index, state),
            Op::Memory(op) => effect.memory(instruction, op, index, state),
            _ => {}
        }
        effect
    }

    fn scalar(&mut self, instruction: &Instruction, op: ScalarOp, index: usize, state: &State) {
        let Some(to) = instruction.register(0) else { return };
        let sources: &[usize] = match op.function {
            F::Move => &[1],
            F::MoveIf => &[0, 1],
            F::Select => &[1, 2],
            F::Add | F::Sub | F::AddCarry | F::SubBorrow if !op.ty.is_float() => {
                return self.advance(instruction, op, to, state);
            }
            F::Compare(_) => return self.follows_pointer = true,
            _ => return,
        };
        sources
            .iter()
            .for_each(|&source| self.copy(to, instruction.register(source), index, state));
        self.copies = true;
        self.follows_pointer = true;
    }

    fn copy(&mut self, to: Register, from: Option<Register>, index: usize, state: &State) {
        let Some(from) = from else { return self.open.extend(to.each()) };
        for (to, from) in to.each().zip(from.each()) {
            self.facts.extend(state.about(from).iter().map(|fact| {
                let first_copy = matches!(fact.tag, Tag::Disabled(_)).then_some(index);
                Fact { slot: to.index, tag: fact.tag, source: fact.source.or(first_copy) }
            }));
            self.open.extend(state.is_open(from).then_some(to));
        }
    }

    /// Adds a known amount to a kernarg pointer. The carry is taken on trust.
    fn advance(&mut self, instruction: &Instruction, op: ScalarOp, to: Register, state: &State) {
        let first = usize::from(!op.reads_destination());
        let subtracts = matches!(op.function, F::Sub | F::SubBorrow);
        let orders = [(first, first + 1), (first + 1, first)];
        for (pointer, amount) in orders.into_iter().take(if subtracts { 1 } else { 2 }) {
            let Some(from) = instruction.register(pointer) else { continue };
            let Some(amount) = state.constants.operand(instruction, amount) else { continue };
            let amount = if subtracts { amount.wrapping_neg() } else { amount } as i32;
            let carries = matches!(op.function, F::AddCarry | F::SubBorrow);
            for (to, from) in to.each().zip(from.each()) {
                let known = self.facts.len();
                self.facts.extend(state.about(from).iter().filter_map(|fact| {
                    let tag = match fact.tag {
                        Tag::Pointer(offset) if !carries => {
                            Tag::Pointer(offset.wrapping_add(amount))
                        }
                        Tag::PointerHigh => Tag::PointerHigh,
                        _ => return None,
                    };
                    Some(Fact { slot: to.index, tag, source: None })
                }));
                let all = self.facts.len() - known == state.about(from).len();
                self.open.extend((state.is_open(from) || !all).then_some(to));
            }
            self.follows_pointer = !carries;
        }
    }

    fn memory(&mut self, instruction: &Instruction, op: MemoryOp, index: usize, state: &State) {
        let (Action::Load(data), Some(roles)) = (op.action, instruction.memory_operands()) else {
            return;
        };
        let Some(base) = roles.base.map(|base| base.nth(0)) else { return };
        let Some(displacement) = displacement(instruction, op.space, &roles, state) else { return };
        let size = u32::from(data.bytes);
        let to = roles.destination.filter(|_| op.space == Space::Scalar);
        let certain = state.only(base).is_some();
        let may_be_elsewhere = !certain
            && (state.is_open(base) || state.about(base).iter().any(|it| it.tag.bytes().is_some()));
        for fact in state.about(base) {
            match fact.tag {
                Tag::Pointer(offset) => {
                    let asked = offset.wrapping_add(displacement as i32);
                    // A scalar load drops the low bits of its address.
                    let unit = if to.is_some() { size.clamp(1, 4) as i32 } else { 1 };
                    let offset = asked & -unit;
                    let destination = roles.destination;
                    self.accesses.push(Access {
                        index,
                        asked,
                        offset,
                        size,
                        destination,
                        certain,
                        may_be_elsewhere,
                    });
                    self.fill(to, |dword| {
                        let offset = offset.wrapping_add(4 * dword);
                        let size = unit as u8;
                        Some((Tag::Bytes { offset, size }, Some(index)))
                    });
                }
                Tag::Entry(EntryValue::User(UserSgpr::DispatchPtr), 0) => self.fill(to, |dword| {
                    match displacement + 4 * i64::from(dword) - PACKET_KERNARG_OFFSET {
                        0 => Some((Tag::Pointer(0), None)),
                        4 => Some((Tag::PointerHigh, None)),
                        _ => None,
                    }
                }),
                _ => {}
            }
        }
        self.open.extend(to.filter(|_| !certain));
        self.follows_pointer = true;
    }

    fn fill(
        &mut self,
        to: Option<Register>,
        content: impl Fn(i32) -> Option<(Tag, Option<usize>)>,
    ) {
        let registers = (0..).zip(to.into_iter().flat_map(Register::each));
        self.facts.extend(registers.filter_map(|(dword, register)| {
            content(dword).map(|(tag, source)| Fact { slot: register.index, tag, source })
        }));
    }
}

/// What a load adds to its base, if that is known and the same in every lane.
fn displacement(
    instruction: &Instruction,
    space: Space,
    roles: &MemoryOperands,
    state: &State,
) -> Option<i64> {
    let variable = match (space, &roles.scalar_offset) {
        (Space::Scalar, None) => 0,
        (Space::Scalar, Some(operand)) => match operand.register() {
            Some(_) if instruction.modifiers.flag("scale_offset") => return None,
            Some(register) => state.constants.get(register)?.into(),
            None => operand.integer()?,
        },
        // Compilers read sub-dword arguments with a vector load, from a VGPR offset of 0.
        (Space::Global, _) if !state.nonzero.intersects(roles.address?) => 0,
        _ => return None,
    };
    Some(i64::from(variable.wrapping_add(roles.offset) as i32))
}
