//! Which instructions of a launch may give other last bits on hardware.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::context::Context;
use super::operation::Compute;
use diagnostic::{Code, Diagnostic, Origin, Site, listed};
use isa::{Class, Instruction, Op};

pub const APPROXIMATE: Code = Code {
    name: "approximate",
    summary: "A comparison was inexact, and hardware may give other last bits than the emulator.",
    explanation: "The ISA guides bound the error of transcendentals but do not fix their bits, and \
        leave open the order and rounding of the sums in matrix and dot instructions. The emulator \
        rounds transcendentals to nearest, and sums by fused multiply-adds in the order of `k`. \
        Choose a `tolerance` from the arithmetic, not from the error seen here. The note appears \
        when such an instruction ran and a float buffer differs at all from its `expect`.",
};

/// The most mnemonics that the note names.
const NAMED: usize = 3;

/// The approximate instructions of a program, by index, and whether each has run.
#[derive(Default)]
pub struct Approximations(Vec<(usize, Arc<AtomicBool>)>);

impl Approximations {
    /// Makes `compute` leave a mark when it runs, if its instruction is approximate.
    pub fn watch(&mut self, pc: usize, instruction: &Instruction, compute: Compute) -> Compute {
        if !std::iter::once(instruction).chain(instruction.dual.as_deref()).any(is_approximate) {
            return compute;
        }
        let has_run = Arc::new(AtomicBool::new(false));
        self.0.push((pc, has_run.clone()));
        Box::new(move |wave| {
            // Reading first keeps threads from fighting over the cache line.
            if !has_run.load(Relaxed) {
                has_run.store(true, Relaxed);
            }
            compute(wave);
        })
    }

    /// What to say beside an inexact comparison, placed on the first of those that ran.
    pub fn note(&self, context: &Context) -> Option<Diagnostic> {
        let mut ran = self.0.iter().filter(|(_, has_run)| has_run.load(Relaxed)).peekable();
        let first = ran.peek()?.0;
        let mut names = Vec::new();
        for &(pc, _) in ran {
            let name = format!("`{}`", context.program.code[pc].instruction.mnemonic);
            if !names.contains(&name) {
                names.push(name);
            }
        }
        if names.len() > NAMED {
            names.splice(NAMED.., ["others".into()]);
        }
        let message = format!(
            "the comparison is inexact, and {} may differ from hardware in the last bits",
            listed(names)
        );
        let note = Diagnostic::note(&APPROXIMATE, Origin::Emulator, message);
        let site = Site { workgroup: [0; 3], wave: 0, lanes: 0, step: 0 };
        Some(Diagnostic { site: None, ..context.place(note, first, site) })
    }
}

fn is_approximate(instruction: &Instruction) -> bool {
    match instruction.op {
        Op::Vector(op) => op.is_approximate() && !instruction.is(Class::DivisionSeed),
        Op::Matrix(op) => op.is_approximate(),
        _ => false,
    }
}
