//! The kinds of instruction that the wait-state rules speak of, one bit each.

use isa::{
    Action, ControlOp, Form, Instruction, MemoryOp, Op, Register, ScalarFunction, Space, Type,
    Unit, VectorFunction as F, VectorOp,
};

/// A set of kinds.
pub type Class = u32;

/// Any vector ALU instruction, MFMA included.
pub const VALU: Class = 1;
pub const MFMA: Class = 1 << 1;
/// VALU, neither MFMA nor a dot product, that writes a VGPR or an AGPR.
pub const WRITES_VECTOR: Class = 1 << 2;
/// VALU that writes an SGPR, VCC or EXEC.
pub const WRITES_SCALAR: Class = 1 << 3;
pub const WRITES_EXEC: Class = 1 << 4;
/// VALU that shifts its result into a higher part of a VGPR.
pub const WRITES_PART: Class = 1 << 5;
pub const TRANS: Class = 1 << 6;
/// VALU that is not transcendental.
pub const NOT_TRANS: Class = 1 << 7;
pub const DOT: Class = 1 << 8;
pub const DPP: Class = 1 << 9;
pub const READ_LANE: Class = 1 << 10;
pub const WRITE_LANE: Class = 1 << 11;
pub const PERMLANE: Class = 1 << 12;
pub const DIV_FMAS: Class = 1 << 13;
pub const FMA_F64: Class = 1 << 14;
pub const ACC_READ: Class = 1 << 15;
pub const ACC_WRITE: Class = 1 << 16;
pub const VMEM: Class = 1 << 17;
pub const LDS: Class = 1 << 18;
/// A vector store or compare-and-swap with over 64 bits of data, and no SGPR offset.
pub const WIDE_STORE: Class = 1 << 19;
/// The same with one.
pub const WIDE_STORE_AT_SGPR: Class = 1 << 20;
/// A scalar instruction that writes M0.
pub const WRITES_M0: Class = 1 << 21;
/// What reads M0 too early for the hardware to forward it.
pub const USES_M0: Class = 1 << 22;
pub const SET_REG: Class = 1 << 23;
pub const GET_REG: Class = 1 << 24;
pub const MFMA_F64: Class = 1 << 25;
/// VALU that writes only the low byte or half of a VGPR.
pub const WRITES_LOW_PART: Class = 1 << 26;
pub const BUFFER_TO_LDS: Class = 1 << 27;
pub const GLOBAL_TO_LDS: Class = 1 << 28;
/// Packed f32 arithmetic, which takes the matrix unit's multipliers.
pub const PACKED_F32: Class = 1 << 29;

/// Every kind that an instruction is of.
pub fn of(instruction: &Instruction) -> Class {
    use ScalarFunction::{MoveRelativeDestination, MoveRelativeSource};
    let writes_m0 = || when(instruction.writes.contains(&Register::M0), WRITES_M0);
    match instruction.op {
        Op::Vector(op) => vector(instruction, op),
        Op::Matrix(op) => VALU | NOT_TRANS | MFMA | when(op.a == Type::F64, MFMA_F64),
        Op::Memory(op) if !op.space.is_scalar() => memory(instruction, op),
        Op::Scalar(op) if matches!(op.function, MoveRelativeSource | MoveRelativeDestination) => {
            USES_M0
        }
        Op::Control(ControlOp::SendMessage) => USES_M0,
        Op::Control(ControlOp::SetReg) => SET_REG,
        Op::Control(ControlOp::GetReg) => GET_REG | writes_m0(),
        Op::Scalar(_) | Op::Control(_) => writes_m0(),
        _ => when(instruction.unit() == Unit::VectorMemory, VMEM),
    }
}

fn when(holds: bool, class: Class) -> Class {
    if holds { class } else { 0 }
}

fn vector(instruction: &Instruction, op: VectorOp) -> Class {
    let writes = &instruction.writes;
    let own = match op.function {
        F::Dot(_) => DOT,
        F::ReadLane | F::ReadFirstLane => READ_LANE,
        F::WriteLane => WRITE_LANE,
        F::SwapRows(_) => PERMLANE,
        F::DivFmas => DIV_FMAS,
        F::Fma if op.result == Type::F64 => FMA_F64,
        F::Move if instruction.is(isa::Class::AccumulatorRead) => ACC_READ,
        F::Move if instruction.is(isa::Class::AccumulatorWrite) => ACC_WRITE,
        _ => 0,
    };
    own | VALU
        | if op.is_transcendental() { TRANS } else { NOT_TRANS }
        | when(own != DOT && writes.iter().any(|it| it.is_vector()), WRITES_VECTOR)
        | when(writes.iter().any(|it| !it.is_vector()), WRITES_SCALAR)
        | when(writes.iter().any(|it| it.overlaps(Register::EXEC)), WRITES_EXEC)
        | when(instruction.form == Form::Dpp, DPP)
        | when(op.packed && op.result == Type::F32, PACKED_F32)
        | part_written(instruction, op)
}

fn part_written(instruction: &Instruction, op: VectorOp) -> Class {
    let modifiers = &instruction.modifiers;
    if instruction.form == Form::Sdwa {
        return match modifiers.text("dst_sel") {
            None | Some("DWORD") => 0,
            Some("BYTE_0" | "WORD_0") => WRITES_LOW_PART,
            Some(_) => WRITES_PART,
        };
    }
    if op.packed || op.result.bits() > 16 {
        return 0;
    }
    let selects = || modifiers.list("op_sel").unwrap_or_default();
    match op.function {
        // LLVM pads a mix only if its first source is a half, and its output must stay silent.
        F::Mix { high, .. } => {
            let padded = modifiers.bits("op_sel_hi").is_some_and(|bits| bits & 1 == 1);
            when(padded, if high { WRITES_PART } else { WRITES_LOW_PART })
        }
        F::Repack(_) if op.keeps_rest => {
            when(selects().iter().skip(2).any(|&bit| bit == 1), WRITES_PART)
        }
        F::Repack(_) | F::Dot(_) => 0,
        _ => when(selects().last() == Some(&1), WRITES_PART),
    }
}

fn memory(instruction: &Instruction, op: MemoryOp) -> Class {
    let uses_m0 = instruction.reads.contains(&Register::M0)
        && !matches!(op.action, Action::Append | Action::Consume);
    if op.space == Space::Lds {
        return LDS | when(uses_m0, USES_M0);
    }
    let roles = instruction.memory_operands().unwrap_or_default();
    let at_sgpr = roles.scalar_offset.is_some_and(|offset| offset.register().is_some());
    let wide = roles.data[0].is_some_and(|data| data.count > 2);
    VMEM | when(roles.to_lds, if op.space == Space::Buffer { BUFFER_TO_LDS } else { GLOBAL_TO_LDS })
        | when(wide, if at_sgpr { WIDE_STORE_AT_SGPR } else { WIDE_STORE })
}
