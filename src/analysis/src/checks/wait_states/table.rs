//! The wait states that two instructions need between them on gfx9, where the first is no MFMA.

use super::class::*;
use isa::{File, Instruction, Op, Register, Source, Type, Value, VectorFunction};

/// One row of the table.
pub struct Rule {
    /// The first instruction is of one of these kinds.
    pub first: Class,
    pub second: Class,
    /// The register through which the two meet, if they do.
    pub link: fn(&Instruction, &Instruction) -> Option<Register>,
    /// On gfx900 to gfx908, gfx90a, gfx942 and gfx950.
    pub states: [u8; 4],
    pub says: &'static str,
    pub basis: Basis,
}

/// Who says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Basis {
    GuidesAndLlvm,
    Guides,
    /// The sources disagree, in this way.
    Disputed(&'static str),
    /// LLVM alone pads it, and so many shipped kernels go without that it is only worth a note.
    Habit(&'static str),
}

/// The link of two instructions that clash whatever their registers.
pub const NO_REGISTER: Register = Register::sgprs(0, 0);

const BOTH: Basis = Basis::GuidesAndLlvm;
pub const ONLY_LLVM: Basis = Basis::Disputed("LLVM pads this, but no ISA guide lists it");
const AS_CARRY_IN: Basis = Basis::Habit(
    "LLVM pads this, but the ISA guides ask for none on the carry-in path, and MIOpen, hipBLASLt \
     and aiter ship without",
);
const NOT_MOVED: Basis =
    Basis::Habit("LLVM pads this, but MIOpen and aiter ship with only the moved operand padded");
const BUFFER_M0: Basis =
    Basis::Habit("LLVM pads this, but no ISA guide lists it, and hipBLASLt and aiter ship without");
const SHIPPED: Basis = Basis::Disputed(
    "LLVM and the ISA guides pad this, but aiter ships without where a stale value would spoil \
     every result",
);
const MEASURED: Basis = Basis::Disputed(
    "the ISA guides and LLVM 22 exempt this, but LLVM pull request 197267 measured corrupt data",
);

const fn rule(
    (first, second): (Class, Class),
    link: fn(&Instruction, &Instruction) -> Option<Register>,
    states: [u8; 4],
    basis: Basis,
    says: &'static str,
) -> Rule {
    Rule { first, second, link, states, says, basis }
}

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    rule((WRITES_SCALAR, VMEM), scalar_read, [5, 5, 5, 5], BOTH, "VALU writes an SGPR that vector memory reads"),
    rule((WRITES_SCALAR, READ_LANE | WRITE_LANE), lane_select, [4, 4, 4, 4], BOTH, "VALU writes an SGPR that selects a lane"),
    rule((WRITES_SCALAR, VALU), scalar_operand, [0, 0, 2, 2], BOTH, "VALU writes an SGPR that VALU reads"),
    rule((READ_LANE, VALU), lane_moved, [0, 0, 2, 2], SHIPPED, "a lane is read into an SGPR that is moved to a VGPR"),
    rule((WRITES_SCALAR, VALU), mask, [0, 0, 2, 2], AS_CARRY_IN, "VALU writes a mask that VALU takes as carry-in or selects by"),
    rule((WRITES_SCALAR, DIV_FMAS), vcc, [4, 4, 4, 4], BOTH, "VALU writes VCC before v_div_fmas"),
    rule((WRITES_SCALAR, VALU), zero_flag, [5, 5, 5, 5], Basis::Guides, "VALU writes VCC or EXEC before VALU reads vccz or execz"),
    rule((WRITES_EXEC, DPP), exec, [5, 5, 5, 5], BOTH, "VALU writes EXEC before a DPP instruction"),
    rule((WRITES_EXEC, READ_LANE | WRITE_LANE), exec, [0, 0, 4, 4], BOTH, "VALU writes EXEC before a lane is read or written"),
    rule((WRITES_EXEC, VMEM), exec, [5, 5, 5, 5], ONLY_LLVM, "VALU writes EXEC before vector memory"),
    rule((WRITES_EXEC, PERMLANE), exec, [0, 0, 0, 4], BOTH, "VALU writes EXEC before v_permlane"),
    rule((WRITES_EXEC, MFMA), exec, [4, 4, 4, 4], BOTH, "VALU writes EXEC before an MFMA"),
    rule((WRITES_EXEC, ACC_WRITE), exec, [4, 0, 0, 0], BOTH, "VALU writes EXEC before v_accvgpr_write"),

    rule((WRITES_VECTOR | DOT, DPP), moved_operand, [2, 2, 2, 2], BOTH, "VALU writes a VGPR that DPP moves between lanes"),
    rule((WRITES_VECTOR | DOT, DPP), vgpr_touched, [2, 2, 2, 2], NOT_MOVED, "VALU writes another operand or the destination of a DPP instruction"),
    rule((WRITES_VECTOR, READ_LANE), vgpr_read, [0, 0, 1, 1], BOTH, "VALU writes a VGPR that a lane is read from"),
    rule((WRITES_VECTOR, PERMLANE), vgpr_read, [0, 0, 0, 2], BOTH, "VALU writes a VGPR that v_permlane reads"),
    rule((TRANS, NOT_TRANS), vgpr_read, [0, 0, 1, 1], BOTH, "a transcendental's result goes to other VALU"),
    rule((WRITES_PART, VALU), vgpr_used, [0, 0, 1, 1], BOTH, "VALU shifts its result into part of a VGPR that VALU uses"),
    rule((WRITES_PART | WRITES_LOW_PART, VALU), vgpr_touched, [0, 0, 1, 1], ONLY_LLVM, "VALU writes part of a VGPR that VALU reads or overwrites"),
    rule((DOT, VALU | VMEM | LDS), dot_result, [0, 3, 3, 3], BOTH, "a dot product's result is used, other than as the same instruction's accumulator"),

    rule((WRITES_VECTOR | DOT, MFMA | ACC_WRITE), vgpr_read, [2, 0, 0, 0], BOTH, "VALU writes a VGPR that the matrix unit reads"),
    rule((WRITES_VECTOR, MFMA), vector_read, [0, 2, 2, 2], BOTH, "VALU writes a register that an MFMA reads"),
    rule((ACC_WRITE, MFMA), vector_read, [1, 0, 0, 0], BOTH, "v_accvgpr_write writes an MFMA's C"),
    rule((ACC_WRITE, MFMA), factor, [3, 0, 0, 0], BOTH, "v_accvgpr_write writes an MFMA's A or B"),
    rule((ACC_WRITE, ACC_READ), vector_read, [3, 0, 0, 0], BOTH, "v_accvgpr_write writes what v_accvgpr_read reads"),
    rule((ACC_READ, VMEM | LDS), vgpr_read, [2, 0, 0, 0], ONLY_LLVM, "v_accvgpr_read writes a VGPR that memory reads"),
    rule((MFMA_F64, FMA_F64), always, [0, 2, 2, 2], ONLY_LLVM, "an f64 MFMA comes before an f64 multiply-add"),

    rule((WIDE_STORE, VALU), store_data, [1, 1, 2, 2], BOTH, "VALU overwrites the data of a store of over 64 bits"),
    rule((WIDE_STORE_AT_SGPR, VALU), store_data, [0, 0, 1, 1], MEASURED, "VALU overwrites the data of a wide buffer store with an SGPR offset"),
    rule((WRITES_M0, USES_M0), m0, [1, 1, 1, 1], BOTH, "SALU writes M0 before a message, s_movrel or an add-TID access"),
    rule((WRITES_M0, GLOBAL_TO_LDS), m0, [1, 1, 1, 1], SHIPPED, "SALU writes M0 before a global or scratch load into LDS"),
    rule((WRITES_M0, BUFFER_TO_LDS), m0, [1, 1, 1, 1], BUFFER_M0, "SALU writes M0 before a buffer load into LDS"),
    rule((SET_REG, SET_REG | GET_REG), same_hardware_register, [2, 2, 2, 2], BOTH, "s_setreg comes before another use of that hardware register"),
];

/// What `first` writes of any of these registers.
pub fn written(first: &Instruction, of: impl IntoIterator<Item = Register>) -> Option<Register> {
    of.into_iter().find_map(|used| first.writes.iter().find_map(|it| it.shared(used)))
}

fn always(_: &Instruction, _: &Instruction) -> Option<Register> {
    Some(NO_REGISTER)
}

fn exec(_: &Instruction, _: &Instruction) -> Option<Register> {
    Some(Register::EXEC)
}

fn m0(_: &Instruction, _: &Instruction) -> Option<Register> {
    Some(Register::M0)
}

fn vcc(first: &Instruction, _: &Instruction) -> Option<Register> {
    written(first, [Register::VCC])
}

fn scalar_read(first: &Instruction, second: &Instruction) -> Option<Register> {
    written(first, second.reads.iter().copied().filter(|it| !it.is_vector()))
}

fn vector_read(first: &Instruction, second: &Instruction) -> Option<Register> {
    written(first, second.reads.iter().copied().filter(|it| it.is_vector()))
}

fn vgpr_read(first: &Instruction, second: &Instruction) -> Option<Register> {
    vector_read(first, second).filter(|it| it.file == File::Vgpr)
}

fn overwritten(first: &Instruction, second: &Instruction) -> Option<Register> {
    written(first, second.writes.iter().copied().filter(|it| it.file == File::Vgpr))
}

/// A write that keeps part of a register reads it too.
fn vgpr_used(first: &Instruction, second: &Instruction) -> Option<Register> {
    vgpr_read(first, second).or(overwritten(first, second).filter(|_| second.partial_write))
}

fn vgpr_touched(first: &Instruction, second: &Instruction) -> Option<Register> {
    vgpr_read(first, second).or(overwritten(first, second))
}

fn moved_operand(first: &Instruction, second: &Instruction) -> Option<Register> {
    let Op::Vector(op) = second.op else { return None };
    written(first, second.register(op.destinations()))
}

fn lane_select(first: &Instruction, second: &Instruction) -> Option<Register> {
    written(first, second.register(2))
}

fn factor(first: &Instruction, second: &Instruction) -> Option<Register> {
    written(first, [1, 2].into_iter().filter_map(|index| second.register(index)))
}

/// The lane mask that an instruction takes in.
fn mask_of(instruction: &Instruction) -> Option<Register> {
    let Op::Vector(op) = instruction.op else { return None };
    let takes = op.sources().last() == Some(&Type::Mask);
    instruction.operands.last()?.register().filter(|it| takes && !it.is_vector())
}

fn mask(first: &Instruction, second: &Instruction) -> Option<Register> {
    written(first, mask_of(second))
}

fn lane_moved(first: &Instruction, second: &Instruction) -> Option<Register> {
    let reads_lane = matches!(first.op, Op::Vector(op) if op.function == VectorFunction::ReadLane);
    let moves = second.is(isa::Class::VectorCopy) || of(second) & WRITE_LANE != 0;
    written(first, second.register(1)).filter(|_| reads_lane && moves)
}

fn scalar_operand(first: &Instruction, second: &Instruction) -> Option<Register> {
    let operands = second.reads.iter().copied().filter(|it| !it.is_vector());
    let register = written(first, operands.filter(|&it| mask_of(second) != Some(it)));
    register.filter(|_| lane_moved(first, second).is_none())
}

fn zero_flag(first: &Instruction, second: &Instruction) -> Option<Register> {
    let masks = second.operands.iter().filter_map(|operand| match operand.value {
        Value::Source(Source::Vccz) => Some(Register::VCC),
        Value::Source(Source::Execz) => Some(Register::EXEC),
        _ => None,
    });
    written(first, masks)
}

fn dot_result(first: &Instruction, second: &Instruction) -> Option<Register> {
    match second.op {
        Op::Matrix(_) => None,
        _ if first.mnemonic == second.mnemonic => factor(first, second),
        _ => vgpr_touched(first, second),
    }
}

fn store_data(first: &Instruction, second: &Instruction) -> Option<Register> {
    written(second, first.memory_operands()?.data[0])
}

fn same_hardware_register(first: &Instruction, second: &Instruction) -> Option<Register> {
    /// The bits of the immediate that name the register, as opposed to a field of it.
    const ID: u16 = 63;
    (first.simm16() & ID == second.simm16() & ID).then_some(NO_REGISTER)
}
