//! The vector registers whose first values a wave can never see.
//!
//! Making every register undefined is a tenth of the work of a short wave.

use crate::state::{FIRST_TEMPORARY, RowSet, row};
use code_object::Located;
use isa::{Action, Class, ControlOp, Instruction, MemoryOp, Op, Register};

/// A longer start gains little, since the wave then has much else to do.
const MOST_INSTRUCTIONS: usize = 1024;

/// Those that a wave which starts here with every lane active overwrites before it reads them.
pub fn overwritten(code: &[Located]) -> RowSet {
    let mut overwritten = RowSet::default();
    let mut is_named = [false; FIRST_TEMPORARY as usize];
    let instructions = code.iter().take(MOST_INSTRUCTIONS).map(|it| &*it.instruction);
    for instruction in instructions.take_while(|it| leads_on(it)) {
        let reads = instruction.reads.iter().map(|run| (run, false));
        let writes = instruction.writes.iter().map(|run| (run, replaces(instruction)));
        for (run, is_replaced) in reads.chain(writes) {
            for row in run.each().filter_map(|it| row(it).ok()) {
                let Some(is_named) = is_named.get_mut(usize::from(row)) else { continue };
                if !std::mem::replace(is_named, true) && is_replaced {
                    overwritten.add(row);
                }
            }
        }
    }
    overwritten
}

/// Whether it uses only the registers that it names, and the next follows with the same lanes.
fn leads_on(instruction: &Instruction) -> bool {
    use ControlOp::{Barrier, Hint, Nop, Wait, WaitAlu};
    let is_straight = match instruction.op {
        Op::Control(op) => matches!(op, Nop | Hint | Wait | WaitAlu | Barrier),
        op => op != Op::Unknown,
    };
    is_straight
        && !instruction.is(Class::Relative)
        && !instruction.has_unknown_registers
        && !instruction.writes.iter().any(|it| it.overlaps(Register::EXEC))
}

/// Whether it gives every bit of every active lane of its results a value.
fn replaces(instruction: &Instruction) -> bool {
    let is_whole = match instruction.op {
        Op::Vector(_) => instruction.dual.as_ref().is_none_or(|it| !it.partial_write),
        Op::Memory(MemoryOp { action: Action::Load(data), .. }) => {
            let dwords = instruction.writes.iter().map(|it| u32::from(it.count)).sum::<u32>();
            u32::from(data.bytes) == 4 * dwords
        }
        _ => false,
    };
    is_whole && !instruction.partial_write
}
