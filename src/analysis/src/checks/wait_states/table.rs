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
}

/// The link of two instructions that clash whatever their registers.
pub const NO_REGISTER: Register = Register::sgprs(0, 0);

const BOTH: Basis = Basis::GuidesAndLlvm;
pub const ONLY_LLVM: Basis = Basis::Disputed("LLVM pads this, but no ISA guide lists it");
const CARRY_IN: Basis = Basis::Disputed("LLVM pads this, but the CDNA4 ISA guide asks for none");
const AS_CARRY_IN: Basis = Basis::Disputed(
    "LLVM pads this, but the CDNA3 ISA guide asks for none on the carry-in path, and MIOpen, \
     hipBLASLt and aiter ship without",
);
const NOT_MOVED: Basis =
    Basis::Disputed("LLVM pads this, but MIOpen ships with only the moved operand padded");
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
    rule((WRITES_SCALAR, VALU), carry_in, [0, 0, 2, 2], CARRY_IN, "VALU writes a mask that VALU takes as carry-in"),
    rule((WRITES_SCALAR, VALU), select_mask, [0, 0, 2, 2], AS_CARRY_IN, "VALU writes a mask that v_cndmask selects by"),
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
    rule((WRITES_M0, USES_M0), m0, [1, 1, 1, 1], BOTH, "SALU writes M0 before a message, s_movrel, an add-TID access or a global or scratch load into LDS"),
    rule((WRITES_M0, BUFFER_TO_LDS), m0, [1, 1, 1, 1], ONLY_LLVM, "SALU writes M0 before a buffer load into LDS"),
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

/// The lane mask that an instruction takes in, and whether it selects by it.
fn mask_of(instruction: &Instruction) -> Option<(Register, bool)> {
    let Op::Vector(op) = instruction.op else { return None };
    let takes = op.sources().last() == Some(&Type::Mask);
    let mask = instruction.operands.last()?.register().filter(|it| takes && !it.is_vector())?;
    Some((mask, op.function == VectorFunction::Select))
}

fn carry_in(first: &Instruction, second: &Instruction) -> Option<Register> {
    written(first, mask_of(second).filter(|it| !it.1).map(|it| it.0))
}

fn select_mask(first: &Instruction, second: &Instruction) -> Option<Register> {
    written(first, mask_of(second).filter(|it| it.1).map(|it| it.0))
}

fn scalar_operand(first: &Instruction, second: &Instruction) -> Option<Register> {
    let operands = second.reads.iter().copied().filter(|it| !it.is_vector());
    written(first, operands.filter(|&it| mask_of(second).is_none_or(|mask| mask.0 != it)))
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
