//! Tells the loads that read a flag from those that read data, by the code just after them.

use code_object::Program;
use isa::{Action, Instruction, MemoryOp, Op, Register, ScalarFunction, VectorFunction};

use super::is_barrier;

/// A flag is acted on within this many instructions.
const NEAR: usize = 32;

/// Whether a load's value is soon compared, or a cache is soon invalidated as after an acquire.
pub fn is_tested(program: &Program, load: usize) -> bool {
    let mut holders: Vec<Register> = program.code[load].instruction.writes.to_vec();
    for next in following(program, load) {
        let uses = next.reads.iter().any(|read| holders.iter().any(|it| it.overlaps(*read)));
        let compares = match next.op {
            Op::Vector(op) => matches!(op.function, VectorFunction::Compare(_)),
            Op::Scalar(op) => {
                matches!(op.function, ScalarFunction::Compare(_) | ScalarFunction::TestBit(_))
            }
            _ => false,
        };
        if uses && compares || next.cache_control().is_some_and(|it| it.invalidates_any()) {
            return true;
        } else if uses {
            holders.extend(&next.writes);
        }
    }
    false
}

/// If a load is in a short loop that does nothing but wait for its value to change, or is the first
/// try before such a loop, the instructions from it to the end of that loop.
pub fn polling_loop(program: &Program, load: usize) -> Option<impl Iterator<Item = &Instruction>> {
    let own = &program.code[load].instruction;
    let roles = own.memory_operands().filter(|_| is_tested(program, load))?;
    let offset = roles.scalar_offset.as_ref().and_then(|it| it.register());
    let address: Vec<_> = [roles.address, roles.base, offset].into_iter().flatten().collect();
    let is_same_load = |other: &Instruction| {
        let same = |it: isa::MemoryOperands| {
            (it.address, it.base, it.offset) == (roles.address, roles.base, roles.offset)
        };
        other.op == own.op && other.memory_operands().is_some_and(same)
    };
    let disturbs = |other: &Instruction| {
        let moves = other.writes.iter().any(|run| address.iter().any(|it| it.overlaps(*run)));
        let is_constant = other.reads.is_empty();
        let stores = matches!(other.op, Op::Memory(MemoryOp { action: Action::Store(_), .. }));
        moves && !is_constant && !is_same_load(other) || stores || is_barrier(other)
    };
    let instructions =
        |from: usize, to: usize| program.code[from..=to].iter().map(|it| &*it.instruction);
    (load..).zip(following(program, load)).find_map(|(before, branch)| {
        let end = before + 1;
        let start = program.index_of(branch.branch_target(program.code[end].address)?)?;
        let is_short_loop = start <= end && end - start <= NEAR;
        let all = || instructions(start.min(load), end);
        let waits =
            is_short_loop && instructions(start, end).any(is_same_load) && !all().any(disturbs);
        waits.then(all)
    })
}

fn following(program: &Program, index: usize) -> impl Iterator<Item = &Instruction> {
    program.code[index + 1..].iter().take(NEAR).map(|it| &*it.instruction)
}
