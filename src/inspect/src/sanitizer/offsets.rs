//! An offset into a buffer of over 4 GiB that has overflowed 32 bits.
//!
//! The low half of a 64-bit product overflows by design, and so does a hash. So a product or a shift
//! that lost high bits is followed through moves, sums and shifts. It is a fault if the whole value
//! lies in the buffer, and an address that is made from it falls short of that.

use crate::facts::{Facts, Role};
use crate::occurrences::{Detail, Moment, Occurrences, causes, line};
use diagnostic::{Code, Diagnostic, Severity};
use emulator::Context;
use emulator::memory::{Access, Space};
use emulator::state::{Scalar, Wave, lanes_of};
use isa::{Instruction, Op, ScalarFunction as S, Type, VectorFunction as V};

pub const OFFSET_OVERFLOW: Code = Code {
    name: "offset-overflow",
    summary: "An offset into a buffer of over 4 GiB has overflowed 32 bits.",
    explanation: "The access goes to a lower place in the same buffer, so nothing faults. Work the \
        offset out in 64 bits, as `v_mad_u64_u32` does, or add the tile's offset to the base first. \
        Only products and shifts are followed, and only where a launch has such a buffer.",
};

/// An access whose offset has wrapped.
pub struct Overflow {
    exact: u64,
    user: usize,
    region: usize,
}

impl Detail for Overflow {
    type Key = ();

    fn key(&self) {}
}

#[derive(Default)]
pub struct Check {
    /// For each wave, the registers that hold a wrapped value.
    waves: Vec<Vec<Wrapped>>,
    /// Those that the running instruction has read as its address.
    in_address: Vec<Wrapped>,
    pub seen: Occurrences<Overflow>,
}

/// The first lane in which an instruction's result wrapped.
#[derive(Clone, Copy)]
struct Wrapped {
    slot: u16,
    lane: usize,
    at: Moment,
    exact: u64,
}

impl Check {
    /// Whether a launch has anything for it to find.
    pub fn is_wanted(context: &Context) -> bool {
        context.memory.regions().any(|region| region.bytes > 1 << 32)
    }

    pub fn start(&mut self, waves: usize) {
        self.waves = vec![Vec::new(); waves];
    }

    /// Takes an instruction that is about to run.
    pub fn before(&mut self, now: &Moment, wave: &Wave, instruction: &Instruction, facts: &Facts) {
        let transfer =
            if let Role::Transfer(transfer) = &facts.role { Some(transfer) } else { None };
        let wrapped = &mut self.waves[now.wave()];
        let is_address = |it: &&Wrapped| {
            transfer.is_some_and(|of| of.address.iter().any(|part| part.0 == it.slot))
        };
        self.in_address = wrapped.iter().filter(is_address).copied().collect();
        let passes_on = match instruction.op {
            Op::Vector(op) => matches!(
                op.function,
                V::Move
                    | V::Add
                    | V::Add3
                    | V::Or
                    | V::Mad
                    | V::ShiftLeft
                    | V::ShiftAdd
                    | V::AddShift
                    | V::ShiftOr
            ),
            Op::Scalar(op) => {
                matches!(op.function, S::Move | S::Add | S::ShiftLeft | S::ShiftAdd(_))
            }
            _ => false,
        };
        let carried =
            wrapped.iter().find(|it| passes_on && facts.inputs.contains(&it.slot)).copied();
        let result = carried.or_else(|| {
            let exact =
                |lane| Some((lane, exact(instruction, wave, lane).filter(|it| it >> 32 != 0)?));
            let (lane, exact) = lanes_of(wave.exec()).find_map(exact)?;
            Some(Wrapped { slot: 0, lane, at: now.in_lanes(1 << lane), exact })
        });
        wrapped.retain(|it| !facts.outputs.contains(&it.slot));
        wrapped.extend(result.zip(facts.outputs.first()).map(|(it, &slot)| Wrapped { slot, ..it }));
    }

    /// Whether the running instruction's address is made from a wrapped value.
    #[inline(always)]
    pub fn is_suspicious(&self) -> bool {
        !self.in_address.is_empty()
    }

    pub fn access(&mut self, now: &Moment, access: &Access) {
        let Space::Global(region) = access.space else { return };
        for wrapped in &self.in_address {
            let lane = if access.addresses.len() == 1 { 0 } else { wrapped.lane };
            let falls_short =
                access.lanes >> lane & 1 != 0 && (access.offset(lane) as u64) < wrapped.exact;
            if falls_short && wrapped.exact < region.bytes {
                self.seen.add(
                    wrapped.at,
                    Overflow { exact: wrapped.exact, user: now.pc, region: region.id },
                );
            }
        }
    }
}

/// The whole result of a 32-bit product or shift in one lane.
fn exact(instruction: &Instruction, wave: &Wave, lane: usize) -> Option<u64> {
    let source = |position: usize| {
        let operand = instruction.operands.get(position)?;
        let value = match operand.register().filter(|it| it.is_vector()) {
            Some(register) => *wave.read(register, lane).first()?,
            None => Scalar::of(operand, Type::B32).ok()?.dword(wave),
        };
        // A negative factor wraps by design.
        Some(u64::from(value)).filter(|&it| it < 1 << 31)
    };
    let is_dword = |ty: Type| ty.bits() == 32 && !ty.is_float();
    match instruction.op {
        Op::Vector(op) if is_dword(op.result) && !op.carries_out => match op.function {
            V::Mul | V::Mad => Some(source(1)? * source(2)?),
            V::ShiftLeft => Some(source(2)? << (source(1)? % 32)),
            V::ShiftAdd | V::ShiftOr => Some(source(1)? << (source(2)? % 32)),
            _ => None,
        },
        Op::Scalar(op) if is_dword(op.ty) => match op.function {
            S::Mul => Some(source(1)? * source(2)?),
            S::ShiftLeft => Some(source(1)? << (source(2)? % 32)),
            _ => None,
        },
        _ => None,
    }
}

pub fn findings(context: &Context, seen: &Occurrences<Overflow>) -> Vec<Diagnostic> {
    let findings = causes(seen.iter(), |it| [line(context, it.at.pc)]).into_iter().map(|cause| {
        let Overflow { exact, user, region } = cause.first().detail;
        let message = format!(
            "{exact:#x} overflows 32 bits, so the {} {} falls short of that place in {}",
            context.program.code[user].instruction.mnemonic,
            context.program.place(user, cause.first().at.pc),
            context.memory[region].name,
        );
        cause.finding(
            context,
            (Severity::Error, &OFFSET_OVERFLOW),
            &message,
            &[(user, "the offset is used here".into())],
        )
    });
    findings.collect()
}
