//! A comparison whose SCC is lost to arithmetic before anything reads it.

use super::{Context, Findings};
use diagnostic::{Code, Severity};
use isa::{Instruction, Op, Register, ScalarFunction};

pub const CODES: &[Code] = &[SCC_OVERWRITTEN];

const SCC_OVERWRITTEN: Code = Code {
    name: "scc-overwritten",
    summary: "Arithmetic overwrites the SCC of a comparison that nothing has read",
    explanation: "Most scalar arithmetic sets SCC as a side effect. When it is scheduled between a \
        comparison and its branch or select, that goes by the carry instead. Move the comparison \
        down. It is not reported where the new SCC is unused, or is a carry-in.",
};

pub fn check(cx: &Context, findings: &mut Findings) {
    use ScalarFunction::{AddCarry, Compare, SubBorrow, TestBit};
    let function = |instruction: &Instruction| match instruction.op {
        Op::Scalar(op) => Some(op.function),
        _ => None,
    };
    for block in &cx.cfg.blocks {
        // The comparison that nothing has read, and the first instruction to overwrite it.
        let mut unread: Option<(usize, Option<usize>)> = None;
        for index in block.instructions.clone() {
            let instruction = cx.instruction(index);
            let is_carry_in = matches!(function(instruction), Some(AddCarry | SubBorrow));
            if instruction.reads.contains(&Register::SCC) {
                match &mut unread {
                    // The carry was meant, but a later reader may still expect the comparison.
                    Some((_, Some(_))) if is_carry_in => {}
                    &mut Some((compare, Some(writer))) => {
                        findings.push(finding(cx, compare, writer, index));
                        unread = None;
                    }
                    _ => unread = None,
                }
            }
            if matches!(function(instruction), Some(Compare(_) | TestBit(_))) {
                unread = Some((index, None));
            } else if instruction.writes.contains(&Register::SCC) {
                unread = unread.map(|(compare, writer)| (compare, writer.or(Some(index))));
            }
        }
    }
}

fn finding(cx: &Context, compare: usize, writer: usize, reader: usize) -> diagnostic::Diagnostic {
    let message = format!(
        "this overwrites the SCC of the {} {}, before the {} {} reads it",
        cx.instruction(compare).mnemonic,
        cx.place(compare, writer),
        cx.instruction(reader).mnemonic,
        cx.place(reader, writer),
    );
    cx.finding(Severity::Warning, &SCC_OVERWRITTEN, writer, message)
        .with_related(cx.span(compare), "nothing reads this comparison")
        .with_related(cx.span(reader), "SCC is read here")
        .with_help("move the comparison below this")
}

#[cfg(test)]
mod tests {
    use super::super::testing::check;

    #[test]
    fn only_a_reader_of_the_wrong_value_makes_it_a_fault() {
        let start = "s_cmp_lt_u32 s2, 4\ns_add_u32 s4, s0, 256";
        let mark = "//^ warning scc-overwritten: s_cmp_lt_u32 ... s_cselect_b32";
        let carry = "s_addc_u32 s5, s1, 0";
        let select = "s_cselect_b32 s6, 1, 0";
        check(super::check, "gfx942", &format!("{start}\n{mark}\n{select}"));
        check(super::check, "gfx942", &format!("{start}\n{mark}\n{carry}\n{select}"));
        check(super::check, "gfx942", &format!("{start}\n{carry}"));
        check(super::check, "gfx942", &format!("{start}\ns_cmp_eq_u32 s4, 0\n{select}"));
    }
}
