//! What the branches taken so far say about those to come.
//!
//! It sees a flag that is set and tested, a condition code that is branched on twice, and a scalar
//! comparison that is made again, in either sense, on registers that have not changed.

use crate::analysis::cfg::Block;
use crate::analysis::constants::{Constants, immediate, is_indexed_write};
use crate::analysis::dataflow::Flow;
use crate::isa::{
    Branch, Condition, ControlOp, Instruction, Logic, Op, Register, ScalarFunction as F, Unit,
};
use crate::object::Program;

/// What holds at one point of a path.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Knowledge {
    constants: Constants,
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
        let writes_any = match instruction.op {
            Op::Scalar(op) => is_indexed_write(op),
            op => op == Op::Control(ControlOp::SwapPc),
        };
        if writes_any {
            return *self = Self::default();
        }
        self.constants.step(instruction);
        if instruction.writes.contains(&Register::SCC) {
            self.scc = Question::asked_by(instruction);
        }
        for &written in instruction.writes.iter().filter(|it| !it.is_vector()) {
            self.answers.retain(|answer| !answer.0.mentions(written));
            self.scc = self.scc.filter(|scc| !scc.0.mentions(written));
        }
    }

    /// Learns from taking an edge, and says whether it can be taken at all.
    pub fn take(&mut self, program: &Program, from: &Block, to: &Block) -> bool {
        let instruction = &program.code[from.last()].instruction;
        let Op::Control(ControlOp::Branch(branch)) = instruction.op else { return true };
        if from.successors.len() < 2 {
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
        let place = self.answers.binary_search_by_key(&question, |answer| answer.0);
        let place = place.unwrap_or_else(|place| {
            let above_zero = question.terms[1] == Term::Number(0);
            let possible = (EQUAL | UNEQUAL) & !(if above_zero { UNSIGNED_LESS } else { 0 });
            self.answers.insert(place, (question, possible));
            place
        });
        self.answers[place].1 &= outcomes;
        let left = self.answers[place].1;
        if let ([Term::Register(register), Term::Number(value)], false) =
            (question.terms, question.masked)
            && left == EQUAL
            && register.count == 1
        {
            self.constants.set(register, value);
        }
        left != 0
    }
}

impl Question {
    /// The question that an instruction puts in SCC, with the outcomes that set it.
    fn asked_by(instruction: &Instruction) -> Option<(Self, Outcomes)> {
        let (Op::Scalar(op), Unit::Scalar) = (instruction.op, instruction.unit()) else {
            return None;
        };
        let term = |index| match instruction.register(index) {
            Some(register) => Some(Term::Register(register)),
            None => immediate(instruction, index).map(Term::Number),
        };
        match op.function {
            F::Compare(condition) if !op.ty.is_float() => {
                let (a, b) = (term(0)?, term(1)?);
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
                let (a, b) = (term(1)?, term(2)?);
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
        let before = (known.answers.len(), known.scc);
        known.answers.retain(|answer| other.answers.contains(answer));
        known.scc = known.scc.filter(|_| known.scc == other.scc);
        known.constants.join(&other.constants) || before != (known.answers.len(), known.scc)
    }

    fn along(&self, known: &Knowledge, from: &Block, to: &Block) -> Option<Knowledge> {
        let mut narrowed = (from.successors.len() == 2).then(|| known.clone())?;
        narrowed.take(self.0, from, to);
        Some(narrowed)
    }
}
