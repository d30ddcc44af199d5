//! Constants that assemble, but of which the hardware reads only the low bits.

use super::{Context, Findings};
use diagnostic::{Code, Edit, Severity};
use isa::{
    Class, ControlOp, Feature, Instruction, Op, ScalarFunction as S, Type, VectorFunction as V,
};

pub const CODES: &[Code] = &[TRUNCATED_OPERAND];

pub const TRUNCATED_OPERAND: Code = Code {
    name: "truncated-operand",
    summary: "The hardware reads only the low bits of this constant",
    explanation: "The assembler accepts any value that fits the encoding, but the instruction uses \
        fewer bits: `s_nop 20` acts as `s_nop 4`, a 32-bit shift by 32 shifts by 0, and a 24-bit \
        multiply drops the top of its factor. The wait-state check counts what the hardware does.\n\n\
        Source: each instruction's entry in the ISA guides.",
};

/// A constant, with how many of its bits count.
struct Field {
    what: &'static str,
    value: i64,
    bits: u32,
}

pub fn check(cx: &Context, findings: &mut Findings) {
    for index in cx.cfg.instructions() {
        let instruction = cx.instruction(index);
        let Some(Field { what, value, bits }) = truncated(instruction) else { continue };
        let name = &instruction.mnemonic;
        let kept = value & ((1 << bits) - 1);
        let message = format!("{name} uses {bits} bits of its {what}, so {value} acts as {kept}");
        let mut finding = cx.finding(Severity::Warning, &TRUNCATED_OPERAND, index, message);
        let old = format!("s_nop {value}");
        if instruction.op == Op::Control(ControlOp::Nop) && value >> bits == 1 {
            let lines = [(1 << bits) - 1, kept].map(|count| format!("s_nop {count}"));
            let title = format!("use `{}`", lines.join("` and `"));
            finding = finding.with_help(&title);
            if cx.is_written_as(index, &old) {
                let new = lines.join("\n  ");
                finding = finding.with_fix(title, cx.span(index), Edit::Replace { old, new });
            }
        }
        findings.push(finding);
    }
}

fn truncated(instruction: &Instruction) -> Option<Field> {
    let over = |what, value: i64, bits| (value >> bits > 0).then_some(Field { what, value, bits });
    let operand =
        |what, index: usize, bits| over(what, instruction.operands.get(index)?.integer()?, bits);
    let immediate = |what, bits| over(what, instruction.simm16().into(), bits);
    let has_long_pauses = instruction.processor.has(Feature::LongPauses);
    match instruction.op {
        Op::Control(ControlOp::Nop) => immediate("count", if has_long_pauses { 7 } else { 4 }),
        _ if instruction.is(Class::TimedSleep) && !has_long_pauses => immediate("count", 7),
        _ if instruction.is(Class::Priority) => immediate("priority", 2),
        _ if instruction.is(Class::NarrowWait) => immediate("count", 5),
        // All ones is no wait, however many bits are written.
        _ if instruction.is(Class::WideWait) => {
            immediate("count", 6).filter(|it| it.value & 63 != 63)
        }
        Op::Scalar(op) => match op.function {
            S::ShiftLeft | S::ShiftRight => operand("shift", 2, op.ty.bits().ilog2()),
            S::SetBit(_) | S::TestBit(_) => operand("bit number", 1, op.ty.bits().ilog2()),
            S::BitFieldMask => operand("width", 1, op.ty.bits().ilog2()),
            _ => None,
        },
        Op::Vector(op) if !op.packed => {
            let source =
                |what, number: usize, bits| operand(what, op.destinations() + number, bits);
            let shift_bits = op.result.bits().ilog2();
            match op.function {
                V::ShiftLeft | V::ShiftRight => source("shift", 0, shift_bits),
                V::ShiftAdd | V::ShiftOr => source("shift", 1, shift_bits),
                V::AddShift => source("shift", 2, shift_bits),
                V::BitFieldExtract => source("offset", 1, 5).or(source("width", 2, 5)),
                V::BitFieldMask => source("width", 0, 5),
                V::ReadLane | V::WriteLane => source("lane", 1, instruction.wave_size.ilog2()),
                V::Mul | V::MulHigh | V::Mad if op.sources().first() == Some(&Type::U24) => {
                    source("factor", 0, 24).or(source("factor", 1, 24))
                }
                _ => None,
            }
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::check;

    #[test]
    fn a_long_nop_is_split() {
        let body = "s_nop 15\ns_nop 20\n//^ warning truncated-operand: 20 acts as 4 ... fix: use";
        check(super::check, "gfx942", body);
        check(super::check, "gfx1201", "s_nop 20");
    }

    #[test]
    fn shifts_widths_lanes_and_factors() {
        check(
            super::check,
            "gfx1100",
            "
            v_lshlrev_b64 v[0:1], 32, v[0:1]
            v_lshlrev_b32 v0, 32, v0
            //^ warning truncated-operand: 5 bits of its shift, so 32 acts as 0
            s_lshr_b32 s0, s0, 33
            //^ warning truncated-operand: acts as 1
            v_bfe_u32 v0, v0, 0, 32
            //^ warning truncated-operand: width
            v_readlane_b32 s0, v0, 63
            //^ warning truncated-operand: lane, so 63 acts as 31
            v_mul_u32_u24 v0, 0xffffff, v0
            v_mul_u32_u24 v0, 0x1000000, v0
            //^ warning truncated-operand: factor
            s_setprio 4
            //^ warning truncated-operand: priority",
        );
    }
}
