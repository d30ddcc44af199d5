//! A 64-bit address whose low half is added to while the carry is dropped.

use super::{Context, Findings};
use crate::RegisterSet;
use crate::paths::Verdict;
use diagnostic::{Code, Severity};
use isa::{
    Instruction, Logic, MemoryOp, Op, Register, ScalarFunction as S, Source, Space, Type, Value,
    VectorFunction as V,
};

pub const CODES: &[Code] = &[DROPPED_CARRY];

pub const DROPPED_CARRY: Code = Code {
    name: "dropped-carry",
    summary: "The low half of an address is added to, and the carry never reaches the high half",
    explanation: "Such a kernel is right until a buffer happens to lie across a multiple of 4 GiB, \
        and then reads or writes 4 GiB away. Follow `s_add_u32` with `s_addc_u32`, and \
        `v_add_co_u32` with `v_addc_co_u32`, with nothing between them that changes SCC or the carry \
        mask. After `s_add_i32`, SCC is the signed overflow and not the carry.",
};

/// A sum on one path.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Sum {
    /// Where its carry still is.
    carry: Option<Register>,
    /// The instruction that overwrote the carry.
    lost_at: Option<usize>,
}

pub fn check(cx: &Context, findings: &mut Findings) {
    // A flat address into LDS or scratch is an offset under a fixed high half.
    let apertures = cx.cfg.instructions().any(|index| names_aperture(cx.instruction(index)));
    let address_of = |index| address(cx.instruction(index), apertures);
    let mut low_halves = RegisterSet::default();
    cx.cfg.instructions().filter_map(address_of).for_each(|low| low_halves.insert(low));
    for add in cx.cfg.instructions() {
        let Some((low, carry)) = addition(cx.instruction(add)) else { continue };
        if !low_halves.contains(low) {
            continue;
        }
        let mut completed = false;
        let hits = cx.paths.follow(add, Sum { carry, lost_at: None }, |sum, index| {
            if address_of(index) == Some(low) {
                return Verdict::Found;
            }
            sum.pass(low, cx.instruction(index), index, &mut completed)
        });
        // Compilers skip the high half, and then the access, by two branches that go together.
        let Some(hit) = hits.iter().find(|hit| hit.certain || !completed) else { continue };
        let pair = Register { count: 2, ..low };
        let message = format!(
            "the carry out of {low} never reaches {}, and the {} {} uses {pair} as an address",
            pair.nth(1),
            cx.instruction(hit.index).mnemonic,
            cx.place(hit.index, add),
        );
        let finding = cx.finding(Severity::Warning, &DROPPED_CARRY, add, message);
        let finding =
            finding.with_related(cx.span(hit.index), "the address is used here").with_related(
                hit.state.lost_at.and_then(|it| cx.span(it)),
                "this overwrites the carry",
            );
        findings.push(finding.with_help(match low.is_vector() {
            true => "add with `v_add_co_u32`, and at once add its carry to the high half",
            false => "add with `s_add_u32`, and at once follow it with `s_addc_u32`",
        }));
    }
}

impl Sum {
    /// Stops once the carry has been taken, or either half has been computed anew. It sets
    /// `completed` if the high half was seen to.
    fn pass(
        &mut self,
        low: Register,
        instruction: &Instruction,
        index: usize,
        completed: &mut bool,
    ) -> Verdict {
        let touches = |list: &[Register], run| list.iter().any(|it| it.overlaps(run));
        let high = Register { index: low.index + 1, ..low };
        let carried = self.carry.is_some_and(|carry| touches(&instruction.reads, carry));
        let recomputed = touches(&instruction.writes, high) && !keeps_a_high_half(instruction);
        *completed |= carried || recomputed;
        if carried || recomputed || touches(&instruction.writes, low) {
            return Verdict::Stop;
        }
        if self.carry.is_some_and(|carry| touches(&instruction.writes, carry)) {
            *self = Self { carry: None, lost_at: Some(index) };
        }
        Verdict::Continue
    }
}

/// The destination of a 32-bit integer addition or subtraction, and where its carry goes.
fn addition(instruction: &Instruction) -> Option<(Register, Option<Register>)> {
    let carry = match instruction.op {
        Op::Scalar(op) if matches!(op.function, S::Add | S::Sub | S::ShiftAdd(_)) => match op.ty {
            Type::U32 => Some(Register::SCC),
            Type::I32 => None,
            _ => return None,
        },
        Op::Vector(op) if matches!(op.result, Type::U32 | Type::I32) => match op.function {
            V::Add | V::Sub | V::SubReverse | V::Add3 | V::ShiftAdd | V::Mad => {
                instruction.register(1).filter(|_| op.carries_out)
            }
            _ => return None,
        },
        _ => return None,
    };
    Some((instruction.register(0).filter(|it| it.count == 1)?, carry))
}

/// Whether it only copies a register, sets a descriptor's flags in it, or adds to it with no carry
/// or with some other sum's.
fn keeps_a_high_half(instruction: &Instruction) -> bool {
    match instruction.op {
        Op::Scalar(op) => match op.function {
            S::Move => instruction.register(1).is_some(),
            S::Logic(Logic::And | Logic::Or) => {
                op.ty.bits() == 32 && instruction.operands.iter().any(|it| it.integer().is_some())
            }
            S::Add | S::Sub | S::AddCarry | S::SubBorrow => op.ty.bits() == 32,
            _ => false,
        },
        Op::Vector(op) => match op.function {
            V::Move => instruction.register(1).is_some(),
            V::Add | V::Sub => op.result.bits() == 32,
            _ => op.carries_out && op.sources().last() == Some(&Type::Mask),
        },
        _ => false,
    }
}

/// The low half of the 64-bit address that a memory instruction uses.
fn address(instruction: &Instruction, skip_flat: bool) -> Option<Register> {
    let Op::Memory(MemoryOp { space, .. }) = instruction.op else { return None };
    if matches!(space, Space::Lds | Space::Scratch) || space == Space::Flat && skip_flat {
        return None;
    }
    let roles = instruction.memory_operands()?;
    roles.base.or(roles.address).filter(|it| it.count >= 2).map(|it| it.nth(0))
}

fn names_aperture(instruction: &Instruction) -> bool {
    let aperture =
        |value: &Value| matches!(value, Value::Source(Source::SharedBase | Source::PrivateBase));
    instruction.operands.iter().any(|operand| aperture(&operand.value))
}

#[cfg(test)]
mod tests {
    fn check(body: &str) {
        super::super::testing::check(super::check, "gfx90a", body);
    }

    #[test]
    fn a_carry_that_is_taken_is_silent() {
        check(
            "
            s_add_u32 s4, s4, 16
            s_mul_i32 s8, s8, 3
            s_addc_u32 s5, s5, 0
            v_add_co_u32 v2, vcc, s4, v0
            v_mov_b32 v3, s5
            v_addc_co_u32 v3, vcc, 0, v3, vcc
            global_load_dword v1, v[2:3], off
            v_add_u32 v2, 4, v0
            global_load_dword v1, v2, s[4:5]
            v_ashrrev_i32 v3, 31, v2
            v_lshlrev_b64 v[2:3], 2, v[2:3]
            global_load_dword v1, v[2:3], off",
        );
    }

    #[test]
    fn a_high_half_that_is_skipped_with_the_access() {
        check(
            "
            v_add_u32 v2, s4, v0
            s_cbranch_execz skip
            v_mov_b32 v3, 0
            skip: s_mov_b64 exec, s[6:7]
            s_cbranch_execz end
            global_store_dword v[2:3], v0, off
            end: s_endpgm",
        );
    }

    #[test]
    fn each_way_of_losing_it() {
        check(
            "
            v_add_u32 v2, s4, v0
            //^ warning dropped-carry: out of v2 never reaches v3 ... global_load_dword on line 5
            v_mov_b32 v3, s5
            global_load_dword v1, v[2:3], off
            s_add_u32 s4, s4, 16
            //^ warning dropped-carry: s[4:5]
            s_lshl_b32 s8, s8, 1
            s_addc_u32 s5, s5, 0
            s_load_dword s9, s[4:5], 0
            s_add_i32 s12, s12, s8
            //^ warning dropped-carry: s[12:13]
            s_addc_u32 s13, s13, 0
            buffer_load_dword v1, v0, s[12:15], 0 offen
            s_add_u32 s16, s16, s8
            //^ warning dropped-carry: s[16:17]
            s_add_u32 s17, s17, 0
            s_and_b32 s17, s17, 0xffff
            buffer_load_dword v1, v0, s[16:19], 0 offen",
        );
    }

    #[test]
    fn a_pointer_that_advances_in_a_loop() {
        check(
            "
            loop: global_load_dword v1, v0, s[4:5]
            s_add_u32 s4, s4, 256
            //^ warning dropped-carry: on line 2
            s_cmp_lt_u32 s4, s6
            s_cbranch_scc1 loop",
        );
    }
}
