//! A program, decoded once into operations and laid out for the run loop.

use std::ops::Range;

use super::approximation::Approximations;
use super::arithmetic::arithmetic;
use super::indexing::IndexedCache;
use super::operation::{Compute, Control, Decoded, Operation};
use super::{control, overlap, transfer};
use crate::state::{Cause, Machine, Unsupported};
use code_object::{Located, Program};
use isa::{Action, Class, MemoryOp, Op, Space, Unit};

/// The operations of a program, in step with its instructions.
#[derive(Default)]
pub struct Code {
    /// One for each instruction, and a last one for a wave that runs off the end.
    pub steps: Vec<Step>,
    /// The arithmetic alone, in program order.
    pub computes: Vec<Compute>,
    pub indexed: IndexedCache,
    pub approximations: Approximations,
}

/// One instruction, and the straight run that starts with it.
///
/// A run is arithmetic and idle instructions, which no other wave can see. It may be empty.
pub struct Step {
    pub operation: Operation,
    /// The run's part of [`Code::computes`].
    pub run: Range<u32>,
    /// The first instruction after the run.
    pub run_end: usize,
    /// Whether it is the last read of LDS before a write, with no barrier between.
    pub gives_way: bool,
}

impl Step {
    /// With an empty run, which would start at `first` in [`Code::computes`].
    fn new(operation: Operation, first: u32, index: usize) -> Self {
        Self { operation, run: first..first, run_end: index, gives_way: false }
    }
}

impl Code {
    /// Decodes every instruction. One that cannot be emulated fails only when it is reached.
    ///
    /// `base` is where the program's address 0 lies in memory.
    pub fn decode(whole: &Program, base: u64, machine: Machine) -> Self {
        let mut code = Self::default();
        let program = &whole.code;
        let twins = overlap::twins(whole);
        for (index, located) in program.iter().enumerate() {
            let next = program.get(index + 1).map(|next| next.address);
            let is_last = next != Some(located.address + located.instruction.size_bytes());
            let first = code.computes.len() as u32;
            let mut decoded = decode(whole, base, machine, located);
            if let Ok(at) = twins.binary_search_by_key(&index, |&(index, _)| index) {
                decoded = decoded.map(|it| overlap::mirrored(it, twins[at].1.clone()));
            }
            let operation = match decoded {
                // With no instruction after it, one that does not jump can only run off the end.
                Ok(decoded) if is_last && decoded.falls_through() => {
                    Operation::Fail(Cause::RanOffEnd)
                }
                Ok(Decoded::Other(operation)) => operation,
                Ok(Decoded::Compute(compute)) => {
                    code.computes.push(code.approximations.watch(
                        index,
                        &located.instruction,
                        compute,
                    ));
                    Operation::Compute
                }
                Err(why) => Operation::Fail(Cause::Unsupported(why)),
            };
            code.steps.push(Step::new(operation, first, index));
        }
        let operation = Operation::Fail(Cause::RanOffEnd);
        let end = code.computes.len() as u32;
        code.steps.push(Step::new(operation, end, program.len()));
        code.find_runs();
        code.find_last_reads(program);
        tracing::debug!(
            instructions = program.len(),
            machine.wave_size,
            "decoded for the emulator"
        );
        code
    }

    fn find_runs(&mut self) {
        // Going backwards, each step learns where the nearest run ends.
        let mut end = (0, 0);
        for step in self.steps.iter_mut().rev() {
            match step.operation {
                Operation::Idle | Operation::Compute => {
                    (step.run.end, step.run_end) = end;
                }
                _ => end = (step.run.end, step.run_end),
            }
        }
    }

    fn find_last_reads(&mut self, program: &[Located]) {
        let mut write_follows = false;
        for (step, located) in self.steps.iter_mut().zip(program).rev() {
            match (located.instruction.op, &step.operation) {
                (_, Operation::Control(Control::Barrier { .. } | Control::End)) => {
                    write_follows = false;
                }
                (Op::Memory(MemoryOp { space: Space::Lds, action }), Operation::Transfer(_)) => {
                    let reads = matches!(action, Action::Load(_) | Action::Transpose { .. });
                    step.gives_way = reads && write_follows;
                    write_follows = !reads;
                }
                _ => {}
            }
        }
    }
}

fn decode(
    program: &Program,
    base: u64,
    machine: Machine,
    located: &Located,
) -> Result<Decoded, Unsupported> {
    let instruction = &*located.instruction;
    if instruction.has_unknown_registers {
        return Err(Unsupported::Feature("VGPR numbers whose high bits differ by path"));
    }
    if instruction.is(Class::Relative) {
        return Ok(Decoded::Other(Operation::Relative));
    }
    match (instruction.op, instruction.unit()) {
        (Op::Control(op), _) => control::decode(program, base, located, op),
        (Op::Memory(op), _) => transfer::decode(machine, instruction, op),
        (_, Unit::Graphics) => Err(Unsupported::Graphics),
        _ if instruction.is(Class::Illegal) => {
            Ok(Decoded::Other(Operation::Fail(Cause::Undecodable)))
        }
        (_, Unit::Invalid) => Ok(Decoded::Other(Operation::Fail(Cause::Undecodable))),
        _ if instruction.is(Class::VectorNop) => Ok(Decoded::IDLE),
        _ => arithmetic(instruction, machine).map(Decoded::Compute),
    }
}
