//! The scalar ALU.
//!
//! Every operation is a function of values that are zero-extended to 64 bits. Its operands say
//! how much of the result is kept, and whether SCC is.

mod float;
mod operands;

use crate::instructions::operation::Compute;
use crate::state::{Unsupported, low_bits};
use isa::{Instruction, Logic, ScalarFunction as F, ScalarOp, Type};
use operands::Operands;

/// What an instruction that finds no bit gives.
const NOT_FOUND: u64 = u32::MAX as u64;

/// Decodes a scalar ALU instruction.
pub fn compile(instruction: &Instruction, op: ScalarOp) -> Result<Compute, Unsupported> {
    let o = Operands::of(instruction, op)?;
    if op.ty.is_float() || matches!(op.function, F::Convert(_)) {
        let processor = instruction.processor;
        return float::compile(o, op, processor).ok_or(Unsupported::Instruction);
    }
    arithmetic(o, op.function)
        .or_else(|| bitwise(o, op))
        .or_else(|| choice(o, op.function))
        .ok_or(Unsupported::Instruction)
}

fn arithmetic(o: Operands, function: F) -> Option<Compute> {
    let w = o.width;
    let carries = |sum: u64| (sum, sum >> 32 != 0);
    let overflows = |sum: i64| (sum as u64, i32::try_from(sum).is_err());
    Some(match function {
        F::Add if w.is_signed => o.with_scc(move |a, b, _| overflows(w.signed(a) + w.signed(b))),
        F::Sub if w.is_signed => o.with_scc(move |a, b, _| overflows(w.signed(a) - w.signed(b))),
        F::Add => o.with_scc(move |a, b, _| carries(a.wrapping_add(b))),
        F::Sub => o.with_scc(move |a, b, _| carries(a.wrapping_sub(b))),
        F::AddCarry => o.with_scc(move |a, b, scc| carries(a + b + u64::from(scc))),
        F::SubBorrow => o.with_scc(move |a, b, scc| carries(a.wrapping_sub(b + u64::from(scc)))),
        F::ShiftAdd(shift) => o.with_scc(move |a, b, _| carries((a << shift) + b)),
        F::Mul => o.value(u64::wrapping_mul),
        F::MulHigh => o.value(move |a, b| w.extend(a).wrapping_mul(w.extend(b)) >> 32),
        F::Abs => o.value(|a, _| (a as i32).unsigned_abs().into()),
        F::AbsDiff => o.value(|a, b| (a.wrapping_sub(b) as i32).unsigned_abs().into()),
        _ => return None,
    })
}

fn bitwise(o: Operands, op: ScalarOp) -> Option<Compute> {
    let w = o.width;
    let sought = move |set: bool, a: u64| if set { a } else { !a & w.mask() };
    Some(match op.function {
        F::Not => o.value(|a, _| !a),
        F::Logic(Logic::And) => o.value(|a, b| a & b),
        F::Logic(Logic::Or) => o.value(|a, b| a | b),
        F::Logic(Logic::Xor) => o.value(|a, b| a ^ b),
        F::Logic(logic) => o.value(move |a, b| logic.apply(a, b)),
        F::SaveExec(logic) => o.on_exec(logic, |old, _| old),
        F::WriteExec(logic) => o.on_exec(logic, |_, new| new),
        F::ShiftLeft => o.value(move |a, b| a << w.position(b)),
        F::ShiftRight => o.value(move |a, b| w.shift_right(a, b)),
        F::BitFieldMask => o.value(move |a, b| low_bits(w.position(a)) << w.position(b)),
        F::BitFieldExtract => o.value(move |a, b| w.field(a, b)),
        F::Reverse => o.value(move |a, _| a.reverse_bits() >> (64 - w.bits)),
        F::Replicate => o.value(|a, _| (0..32).map(|bit| ((a >> bit & 1) * 3) << (2 * bit)).sum()),
        F::CountBits(set) => o.value(move |a, _| sought(set, a).count_ones().into()),
        F::FindFirst(set) => o.value(move |a, _| match sought(set, a) {
            0 => NOT_FOUND,
            bits => bits.trailing_zeros().into(),
        }),
        F::CountLeading => o.value(move |a, _| match sought(!w.is_signed || w.signed(a) >= 0, a) {
            0 => NOT_FOUND,
            bits => (bits.leading_zeros() + w.bits - 64).into(),
        }),
        F::SetBit(set) => Operands { sources: [o.sources[0], o.old, o.old], ..o }
            .value(move |a, old| old & !(1 << w.position(a)) | u64::from(set) << w.position(a)),
        F::TestBit(set) => o.with_scc(move |a, b, _| (0, (a >> w.position(b) & 1 != 0) == set)),
        F::SignExtend if op.ty == Type::I8 => o.value(|a, _| a as i8 as u64),
        F::SignExtend => o.value(|a, _| a as i16 as u64),
        F::WholeQuad => o.value(|a, _| used_quads(a).map(|quad| 0xf << (4 * quad)).sum()),
        F::QuadMask => o.value(|a, _| used_quads(a).map(|quad| 1 << quad).sum()),
        F::Pack(first_high, second_high) => {
            let half = |value: u64, high: bool| value >> (16 * u32::from(high)) & 0xffff;
            o.value(move |a, b| half(a, first_high) | half(b, second_high) << 16)
        }
        _ => return None,
    })
}

fn choice(o: Operands, function: F) -> Option<Compute> {
    let w = o.width;
    let select = |a, b, scc| (if scc { a } else { b }, scc);
    Some(match function {
        F::Move => o.value(|a, _| a),
        F::MoveIf => Operands { sources: [o.sources[0], o.old, o.old], ..o }.with_scc(select),
        F::Select => o.with_scc(select),
        F::Min => o.with_scc(move |a, b, _| select(a, b, w.rank(a) < w.rank(b))),
        F::Max => o.with_scc(move |a, b, _| select(a, b, w.rank(a) >= w.rank(b))),
        F::Compare(condition) => {
            o.with_scc(move |a, b, _| (0, condition.holds(w.rank(a), w.rank(b))))
        }
        _ => return None,
    })
}

/// The groups of four bits that have any set.
fn used_quads(bits: u64) -> impl Iterator<Item = u32> {
    (0..16).filter(move |quad| bits >> (4 * quad) & 0xf != 0)
}
