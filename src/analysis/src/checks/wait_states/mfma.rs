//! The wait states that an instruction needs after an MFMA.
//!
//! They follow from the MFMA's passes, and from which of three pipelines runs it.

use super::Hazard;
use super::class::{ACC_WRITE, Class, LDS, VALU, VMEM};
use super::table::{Basis, ONLY_LLVM};
use isa::{Instruction, Matrix, MatrixOp, Op, Register, Type};

/// The most that any instruction needs after an MFMA.
pub const LONGEST: u8 = 20;

const MIXED_CHAIN: Basis = Basis::Disputed(
    "LLVM pads none where the accumulator is the same, but the ISA guide promises that only for \
     the same opcode",
);

/// An MFMA's timing and registers.
#[derive(Clone, Copy, Debug)]
pub struct Mfma {
    /// Each takes one wait state.
    pub passes: u8,
    pipeline: Pipeline,
    op: MatrixOp,
    pub d: Register,
    c: Option<Register>,
    /// A, B, and the indexes or scales.
    others: [Option<Register>; 4],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pipeline {
    /// f32 inputs, from gfx942 on.
    Sgemm,
    /// f64.
    Dgemm,
    Xdl,
}

use Pipeline::{Dgemm, Sgemm, Xdl};

impl Mfma {
    /// The instruction, if it is an MFMA.
    pub fn of(instruction: &Instruction) -> Option<Self> {
        let Op::Matrix(op) = instruction.op else { return None };
        let unit = instruction.processor.matrix;
        let pipeline = match op.a {
            Type::F64 => Dgemm,
            Type::F32 if unit >= Matrix::Gfx942 => Sgemm,
            _ => Xdl,
        };
        let passes = instruction.matrix_cycles()? / 4;
        let d = instruction.register(0)?;
        let c = if op.sparse { Some(d) } else { instruction.register(3) };
        let others = [1, 2, if op.sparse { 3 } else { 4 }, 5].map(|it| instruction.register(it));
        Some(Self { passes, pipeline, op, d, c, others })
    }

    /// What another MFMA needs after this one.
    pub fn before_mfma(&self, next: &Self, unit: Matrix) -> Option<Hazard> {
        if let Some(register) = next.others.iter().find_map(|it| self.d.shared((*it)?)) {
            let states = if unit == Matrix::Gfx908 { 4 } else { self.until_written(unit) };
            return hazard(states, register, "an MFMA's result is another's A or B");
        }
        let c = next.c?;
        let register = self.d.shared(c)?;
        let passes = self.passes;
        let modern = unit >= Matrix::Gfx942;
        let is_mixed = modern
            && passes > 2
            && (self.pipeline, next.pipeline) == (Xdl, Xdl)
            && (self.op.k != next.op.k || passes != next.passes);
        if c == self.d && is_mixed {
            let says = "two different MFMAs follow each other on one accumulator";
            return Some(Hazard { states: passes + 1, register, says, basis: MIXED_CHAIN });
        } else if c == self.d {
            let states = match (self.pipeline, next.pipeline) {
                (Dgemm, Dgemm) if passes == 4 => 4,
                _ if modern && passes == 2 => 2,
                _ => 0,
            };
            return hazard(states, register, "a short MFMA's result is another's C");
        }
        let states = match (self.pipeline, next.pipeline) {
            _ if unit == Matrix::Gfx908 => 2,
            (Sgemm | Dgemm, Xdl) => 0,
            (Dgemm, _) => passes + u8::from(passes > 4),
            (Sgemm, _) => passes,
            (Xdl, next) if !modern => passes + u8::from(next == Dgemm),
            (Xdl, next) => {
                passes + 1 + u8::from(unit == Matrix::Gfx950 && (passes > 2 || next == Xdl))
            }
        };
        hazard(states, register, "an MFMA's result overlaps another's C, but is not the same")
    }

    /// What an instruction that is no MFMA needs after this one.
    pub fn before_other(&self, next: &Instruction, class: Class, unit: Matrix) -> Option<Hazard> {
        if class & (VALU | VMEM | LDS) == 0 {
            return None;
        }
        let among = |list: &[Register], run: Register| list.iter().find_map(|it| it.shared(run));
        let passes = self.passes;
        let first_unit = unit == Matrix::Gfx908;
        if let Some(register) = among(&next.reads, self.d) {
            let states = match (self.pipeline, class & VALU) {
                (Dgemm, 0) if passes == 4 => 9,
                (Dgemm, 0) => 18,
                _ => self.until_written(unit),
            };
            return hazard(states, register, "an MFMA's result is read");
        }
        // The guides speak only of VALU as the one that overwrites.
        let by_whom =
            |it: Hazard| if class & VALU == 0 { Hazard { basis: ONLY_LLVM, ..it } } else { it };
        if let Some(register) = among(&next.writes, self.d) {
            let states = match self.pipeline {
                _ if first_unit => passes - 1,
                Dgemm => self.until_written(unit).min(11),
                _ => self.until_written(unit),
            };
            return hazard(states, register, "an MFMA's result is overwritten").map(by_whom);
        }
        let states = match self.pipeline {
            _ if first_unit && class & ACC_WRITE != 0 => passes.saturating_sub(3),
            Xdl if !first_unit => passes - 1,
            _ => 0,
        };
        hazard(states, among(&next.writes, self.c?)?, "an MFMA's C is overwritten").map(by_whom)
    }

    /// How long until the registers of the result that `next` names are written, if they land in
    /// order over the last passes. No kernel shows that of the last one alone, so it counts only
    /// for a kernel that `is_draining` the others.
    pub fn landed(&self, next: &Instruction, is_draining: bool) -> Option<u8> {
        let named = next.reads.iter().chain(&next.writes).filter_map(|it| it.shared(self.d));
        let behind = (self.d.end() - named.map(Register::end).max()?) as u8;
        let registers_in_a_pass = (self.d.count as u8).div_ceil(self.passes);
        let is_shown = self.pipeline == Xdl
            && next.processor.matrix >= Matrix::Gfx942
            && (behind > 0 || is_draining);
        is_shown.then(|| self.passes + 3 - behind / registers_in_a_pass)
    }

    /// How long until VALU may read the result.
    fn until_written(&self, unit: Matrix) -> u8 {
        self.passes
            + match (self.pipeline, unit) {
                (Sgemm, _) | (_, Matrix::Gfx908) => 2,
                (Dgemm, _) if self.passes == 4 => 2,
                (Xdl, Matrix::Gfx950) if self.passes > 2 => 4,
                _ => 3,
            }
    }
}

fn hazard(states: u8, register: Register, says: &'static str) -> Option<Hazard> {
    Some(Hazard { states, register, says, basis: Basis::GuidesAndLlvm })
}
