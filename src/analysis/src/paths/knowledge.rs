//! What the branches taken so far say about those to come.
//!
//! It sees a flag that is set and tested, a condition code that is branched on twice, a comparison
//! of two registers that is made again, a count that is compared with several constants, and a
//! jump back to an address that `s_getpc_b64` took.

use super::numbers::{Numbers, Values};
use crate::cfg::{Block, Exit};
use crate::constants::{Constants, immediate, is_indexed_write};
use crate::dataflow::Flow;
use code_object::Program;
use isa::{
    Branch, Condition, ControlOp, Instruction, Logic, Op, Register, ScalarFunction as F, Unit,
};

/// What holds at one point of a path.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Knowledge {
    /// Paths that differ in this are about to jump back to different places.
    pub last_get_pc: Option<usize>,
    constants: Constants,
    numbers: Numbers,
    /// The outcomes that each question may still have, sorted by question.
    answers: Vec<(Question, Outcomes)>,
    /// The question that SCC answers, with the outcomes for which it is set.
    scc: Option<(Question, Outcomes)>,
}

/// How two values compare, or with `masked`, how the first ANDed with the second compares with 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Question {
    terms: [Term; 2],
    masked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Term {
    Register(Register),
    Number(u32),
}

/// A set of five outcomes: equal, or less or greater as signed and as unsigned numbers.
type Outcomes = u8;
const EQUAL: Outcomes = 0b00001;
const UNEQUAL: Outcomes = 0b11110;
const SIGNED_LESS: Outcomes = 0b00110;
const UNSIGNED_LESS: Outcomes = 0b01010;

/// The knowledge that every path to a place shares.
pub struct Reasoning<'a>(pub &'a Program);

impl Knowledge {
    /// Runs one instruction.
    pub fn step(&mut self, program: &Program, index: usize) {
        let instruction = &*program.code[index].instruction;
        // A word that does not decode lists no writes, and may make any.
        let is_undecoded = instruction.unit() == Unit::Invalid;
        if !is_undecoded && instruction.writes.iter().all(|it| it.is_vector()) {
            return;
        }
        let writes_any = match instruction.op {
            Op::Scalar(op) => is_indexed_write(op),
            op => is_undecoded || op == Op::Control(ControlOp::SwapPc),
        };
        if writes_any {
            return *self = Self::default();
        }
        if instruction.writes.contains(&Register::SCC) {
            self.scc = Question::asked_by(instruction, &self.constants);
        }
        let copy = self.copy_made_by(instruction);
        self.constants.step(instruction);
        for &written in instruction.writes.iter().filter(|it| !it.is_vector()) {
            self.answers.retain(|answer| !answer.0.mentions(written));
            self.scc = self.scc.filter(|scc| !scc.0.mentions(written));
            match copy {
                Some((source, by)) if written != Register::SCC => {
                    self.numbers.copy(written, source, by);
                }
                _ => self.numbers.forget(written),
            }
        }
        if instruction.op == Op::Control(ControlOp::GetPc) {
            let next = (program.code[index].address as u32).wrapping_add(4);
            self.constants.set(instruction.writes[0].nth(0), next);
            self.last_get_pc = Some(index);
        }
    }

    /// The register of unknown value and the constant whose sum an instruction writes.
    fn copy_made_by(&self, instruction: &Instruction) -> Option<(Register, u32)> {
        let Op::Scalar(op) = instruction.op else { return None };
        if op.ty.bits() != 32 || op.ty.is_float() {
            return None;
        }
        let first = usize::from(!op.reads_destination());
        let constant = |index| self.constants.operand(instruction, first + index);
        let unknown =
            |index| instruction.register(first + index).filter(|_| constant(index).is_none());
        match op.function {
            F::Move => Some((unknown(0)?, 0)),
            F::Add => unknown(0).zip(constant(1)).or(unknown(1).zip(constant(0))),
            F::Sub => Some((unknown(0)?, constant(1)?.wrapping_neg())),
            _ => None,
        }
    }

    /// Learns from taking an edge, and says whether it can be taken at all.
    pub fn take(&mut self, program: &Program, from: &Block, to: &Block) -> bool {
        let instruction = &program.code[from.last()].instruction;
        if to.rank <= from.rank {
            self.numbers.go_round();
        }
        if from.exit == Exit::Jump {
            let target = program.code[to.instructions.start].address as u32;
            return self.constants.operand(instruction, 0).is_none_or(|it| it == target);
        }
        let Op::Control(ControlOp::Branch(branch)) = instruction.op else { return true };
        if from.successors.len() < 2 || branch.divides_lanes() {
            return true;
        }
        let taken = to.instructions.start != from.instructions.end;
        let is_zero = taken == matches!(branch, Branch::Scc0 | Branch::Vccz | Branch::Execz);
        match (branch, instruction.reads.first()) {
            (Branch::Scc0 | Branch::Scc1, _) => {
                let agrees = self.constants.decides(branch).is_none_or(|it| it == taken);
                self.constants.set(Register::SCC, u32::from(!is_zero));
                let if_clear = |(question, set): (_, Outcomes)| (question, !set);
                let answer = if is_zero { self.scc.map(if_clear) } else { self.scc };
                agrees && answer.is_none_or(|(question, outcomes)| self.narrow(question, outcomes))
            }
            (_, Some(&mask)) => {
                let terms = [Term::Register(mask), Term::Number(0)];
                self.narrow(
                    Question { terms, masked: false },
                    if is_zero { EQUAL } else { UNEQUAL },
                )
            }
            (_, None) => true,
        }
    }

    /// Keeps only these outcomes of a question, and says whether any is left.
    fn narrow(&mut self, question: Question, outcomes: Outcomes) -> bool {
        if let ([Term::Register(register), Term::Number(value)], false) =
            (question.terms, question.masked)
            && register.count == 1
        {
            if outcomes & (EQUAL | UNEQUAL) == EQUAL {
                self.constants.set(register, value);
            }
            let edges = [value, value.wrapping_add(1), 1 << 31];
            let values = Values::passing(edges, |it| outcome(it, value) & outcomes != 0);
            return self.numbers.narrow(register, &values);
        }
        let place = self.answers.binary_search_by_key(&question, |answer| answer.0);
        let place = place.unwrap_or_else(|place| {
            let above_zero = question.terms[1] == Term::Number(0);
            let possible = (EQUAL | UNEQUAL) & !(if above_zero { UNSIGNED_LESS } else { 0 });
            self.answers.insert(place, (question, possible));
            place
        });
        self.answers[place].1 &= outcomes;
        self.answers[place].1 != 0
    }

    /// Keeps what holds on another path too, and says whether anything was lost.
    pub fn join(&mut self, other: &Self) -> bool {
        let before = (self.answers.len(), self.scc);
        self.answers.retain(|answer| other.answers.contains(answer));
        self.scc = self.scc.filter(|_| self.scc == other.scc);
        self.constants.join(&other.constants)
            | self.numbers.join(&other.numbers)
            | (before != (self.answers.len(), self.scc))
    }
}

/// How one dword compares with another.
fn outcome(a: u32, b: u32) -> Outcomes {
    let among = |holds, set: Outcomes| if holds { set } else { UNEQUAL & !set };
    if a == b {
        EQUAL
    } else {
        among((a as i32) < b as i32, SIGNED_LESS) & among(a < b, UNSIGNED_LESS)
    }
}

impl Question {
    /// The question that an instruction puts in SCC, with the outcomes that set it.
    fn asked_by(instruction: &Instruction, constants: &Constants) -> Option<(Self, Outcomes)> {
        let (Op::Scalar(op), Unit::Scalar) = (instruction.op, instruction.unit()) else {
            return None;
        };
        let term = |index| match instruction.register(index) {
            Some(register) => {
                let value = constants.get(register).filter(|_| register.count == 1);
                Some(value.map_or(Term::Register(register), Term::Number))
            }
            None => immediate(instruction, index).map(Term::Number),
        };
        match op.function {
            F::Compare(condition) if !op.ty.is_float() => {
                let a = term(0)?;
                let b = term(1)?;
                let Condition { less, equal, greater, .. } = condition;
                let (less, greater) = if a <= b { (less, greater) } else { (greater, less) };
                let below = if op.ty.is_signed() { SIGNED_LESS } else { UNSIGNED_LESS };
                let sets = [(less, below), (equal, EQUAL), (greater, UNEQUAL & !below)];
                let outcomes = sets.into_iter().filter(|it| it.0).map(|it| it.1).sum();
                Some((Self { terms: [a.min(b), a.max(b)], masked: false }, outcomes))
            }
            F::TestBit(set) => {
                let bit = Term::Number(1_u32.checked_shl(immediate(instruction, 1)?)?);
                let outcomes = if set { UNEQUAL } else { EQUAL };
                Some((Self { terms: [term(0)?, bit], masked: true }, outcomes))
            }
            F::Logic(Logic::And) => {
                let a = term(1)?;
                let b = term(2)?;
                Some((Self { terms: [a.min(b), a.max(b)], masked: true }, UNEQUAL))
            }
            _ => None,
        }
    }

    fn mentions(&self, register: Register) -> bool {
        self.terms.iter().any(|term| matches!(term, Term::Register(it) if it.overlaps(register)))
    }
}

impl Flow for Reasoning<'_> {
    type State = Knowledge;

    fn step(&self, known: &mut Knowledge, index: usize) {
        known.step(self.0, index);
    }

    fn join(&self, known: &mut Knowledge, other: &Knowledge) -> bool {
        known.join(other)
    }

    fn along(&self, known: &Knowledge, from: &Block, to: &Block) -> Option<Knowledge> {
        let says_more = from.successors.len() == 2 || to.rank <= from.rank;
        let mut narrowed = says_more.then(|| known.clone())?;
        narrowed.take(self.0, from, to);
        Some(narrowed)
    }
}
