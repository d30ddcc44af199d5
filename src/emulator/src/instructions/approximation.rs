//! Which instructions of a launch may give other last bits on hardware.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::operation::Compute;
use isa::{Class, Instruction, Op};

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

    /// The indices of those that have run.
    pub fn ran(&self) -> impl Iterator<Item = usize> {
        self.0.iter().filter(|(_, has_run)| has_run.load(Relaxed)).map(|&(pc, _)| pc)
    }
}

fn is_approximate(instruction: &Instruction) -> bool {
    let processor = instruction.processor;
    match instruction.op {
        Op::Vector(op) => op.is_approximate(processor) && !instruction.is(Class::DivisionSeed),
        Op::Matrix(op) => op.is_approximate(processor),
        _ => false,
    }
}
