//! A program, decoded once into operations and laid out for the run loop.

use super::approximation::Approximations;
use super::block::{Block, Blocks, Setting};
use super::builder::Builder;
use super::indexing::IndexedCache;
use super::operation::{Control, Decoded, Operation, Transfer};
use super::overlap::Twins;
use super::used_rows::Rows;
use super::{arithmetic, control, overlap, transfer};
use crate::state::{Cause, Machine, Unsupported};
use code_object::{Located, Program};
use isa::{Action, Class, MemoryOp, Op, Register, Space, Unit};

/// Straight code ends at each multiple of this, so that jumps into a long one do not each compile all of it.
const LONGEST_RUN: usize = 512;

/// The operations of a program, in step with its instructions.
pub struct Code {
    /// One for each instruction, and a last one for a wave that runs off the end.
    pub steps: Vec<Step>,
    pub indexed: IndexedCache,
    pub approximations: Approximations,
    pub rows: Rows,
    machine: Machine,
    base: u64,
    twins: Vec<(usize, Twins)>,
}

/// One instruction, and the straight code that starts with it. Either kind may be empty.
///
/// A run is arithmetic and idle instructions, which no other wave can see. A stretch may also make
/// accesses and end in a branch, and its vector instructions all run under one EXEC.
pub struct Step {
    pub operation: Operation,
    /// The first instruction after the run.
    pub run_end: usize,
    /// The first after the stretch, without its branch and with it.
    pub block_end: usize,
    pub stretch_end: usize,
    /// The first from here on that is not idle.
    pub idle_end: usize,
    /// Whether it is the last read of LDS before a write, with no barrier between.
    pub gives_way: bool,
    blocks: Blocks,
}

impl Code {
    /// Decodes every instruction. One that cannot be emulated fails only when it is reached.
    ///
    /// `base` is where the program's address 0 lies in memory.
    pub fn decode(whole: &Program, base: u64, machine: Machine) -> Self {
        let program = &whole.code;
        let mut code = Self {
            steps: Vec::with_capacity(program.len() + 1),
            indexed: IndexedCache::default(),
            approximations: Approximations::default(),
            rows: Rows::of(whole),
            machine,
            base,
            twins: overlap::twins(whole),
        };
        for (index, located) in program.iter().enumerate() {
            let next = program.get(index + 1).map(|next| next.address);
            let is_last = next != Some(located.address + located.instruction.size_bytes());
            let operation = match decode(whole, base, machine, located) {
                // With no instruction after it, one that does not jump can only run off the end.
                Ok(decoded) if is_last && decoded.falls_through() => {
                    Operation::Fail(Cause::RanOffEnd)
                }
                Ok(Decoded::Other(Operation::Transfer(transfer))) => {
                    Operation::Transfer(code.mirrored(index, transfer))
                }
                Ok(Decoded::Other(operation)) => operation,
                Ok(Decoded::Arithmetic | Decoded::Compute(_)) => Operation::Compute,
                Err(why) => Operation::Fail(Cause::Unsupported(why)),
            };
            code.push(operation);
        }
        code.push(Operation::Fail(Cause::RanOffEnd));
        code.find_runs();
        code.find_last_reads(program);
        code.find_stretches(program);
        tracing::debug!(
            instructions = program.len(),
            machine.wave_size,
            "decoded for the emulator"
        );
        code
    }

    /// The instructions from `pc` up to `end`, which must be within a run or a stretch.
    #[inline(always)]
    pub fn block(&self, program: &Program, pc: usize, end: usize, setting: Setting) -> &Block {
        let usual = self.steps[pc].blocks.usual(setting, end - pc);
        usual.unwrap_or_else(|| self.other_block(program, pc, end, setting))
    }

    #[inline(never)]
    fn other_block(&self, program: &Program, pc: usize, end: usize, setting: Setting) -> &Block {
        self.steps[pc].blocks.get(setting, end - pc, || self.compile(program, pc, end, setting))
    }

    #[cold]
    fn compile(&self, program: &Program, first: usize, end: usize, setting: Setting) -> Block {
        Builder::build(self.machine, setting, end - first, |builder, number| {
            let pc = first + number;
            let located = &program.code[pc];
            match decode(program, self.base, self.machine, located)? {
                Decoded::Arithmetic => arithmetic::lower(builder, &located.instruction)?,
                Decoded::Compute(compute) => builder.then(compute),
                Decoded::Other(Operation::Transfer(transfer)) => {
                    builder.then_transfer(number, self.mirrored(pc, transfer));
                    return Ok(());
                }
                Decoded::Other(_) => {}
            }
            self.mirror(pc).into_iter().for_each(|it| builder.then(it));
            self.approximations.note(pc, &located.instruction);
            Ok(())
        })
    }

    /// What must follow an instruction that writes registers with two names.
    fn mirror(&self, pc: usize) -> Option<super::Compute> {
        let at = self.twins.binary_search_by_key(&pc, |it| it.0).ok()?;
        Some(overlap::mirror(self.twins[at].1.clone()))
    }

    fn mirrored(&self, pc: usize, transfer: Transfer) -> Transfer {
        let Some(mirror) = self.mirror(pc) else { return transfer };
        Box::new(move |wave, bus| transfer(wave, bus).map(|()| mirror(wave)))
    }

    fn push(&mut self, operation: Operation) {
        self.steps.push(Step {
            operation,
            run_end: 0,
            block_end: 0,
            stretch_end: 0,
            idle_end: 0,
            gives_way: false,
            blocks: Blocks::default(),
        });
    }

    fn find_runs(&mut self) {
        // Going backwards, each step learns where the nearest run ends.
        let mut end = 0;
        let mut idle_end = 0;
        for (index, step) in self.steps.iter_mut().enumerate().rev() {
            idle_end = if matches!(step.operation, Operation::Idle) { idle_end } else { index };
            step.idle_end = idle_end;
            let is_in_run = matches!(step.operation, Operation::Idle | Operation::Compute);
            step.run_end = if is_in_run { end } else { index };
            end = if index.is_multiple_of(LONGEST_RUN) { index } else { step.run_end };
        }
    }

    fn find_stretches(&mut self, program: &[Located]) {
        let mut is_target = vec![false; self.steps.len()];
        for step in &self.steps {
            if let Operation::Control(Control::Branch { target: Ok(target), .. }) = step.operation {
                is_target[target] = true;
            }
        }
        // Where the stretch from the next instruction ends, and where its scalar instructions do.
        let mut end = program.len();
        let mut scalar_end = end;
        self.steps[end].block_end = end;
        self.steps[end].stretch_end = end;
        for (index, Located { instruction, .. }) in program.iter().enumerate().rev() {
            let step = &self.steps[index];
            let run_end = step.run_end;
            let (is_straight, is_scalar) = match step.operation {
                Operation::Idle => (true, true),
                Operation::Compute => (true, instruction.unit() == Unit::Scalar),
                Operation::Transfer(_) => (!step.gives_way, false),
                _ => (false, false),
            };
            if !is_straight {
                end = index;
            } else if instruction.writes.iter().any(|it| it.overlaps(Register::EXEC)) {
                end = end.min(scalar_end);
            }
            let branches = matches!(
                self.steps[end].operation,
                Operation::Control(Control::Branch { target: Ok(_), .. })
            );
            self.steps[index].block_end = end;
            self.steps[index].stretch_end = end + usize::from(branches);
            // What follows a label would be compiled twice, which is cheap only for a run.
            if index.is_multiple_of(LONGEST_RUN) || is_target[index] && end > run_end {
                end = index;
            }
            scalar_end = if is_scalar { scalar_end } else { index };
        }
    }

    fn find_last_reads(&mut self, program: &[Located]) {
        let mut write_follows = false;
        // The same for each instruction that has been seen, since a jump may skip a barrier.
        let mut follows_at = vec![false; self.steps.len()];
        for (index, (step, located)) in self.steps.iter_mut().zip(program).enumerate().rev() {
            match (located.instruction.op, &step.operation) {
                (
                    _,
                    Operation::Control(
                        Control::Barrier { .. } | Control::OtherBarrier { .. } | Control::End,
                    ),
                ) => {
                    write_follows = false;
                }
                (Op::Memory(MemoryOp { space: Space::Lds, action }), Operation::Transfer(_)) => {
                    let reads = matches!(action, Action::Load(_) | Action::Transpose { .. });
                    step.gives_way = reads && write_follows;
                    write_follows = !reads;
                }
                (_, &Operation::Control(Control::Branch { target: Ok(target), .. })) => {
                    write_follows |= follows_at[target];
                }
                _ => {}
            }
            follows_at[index] = write_follows;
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
        _ => Ok(Decoded::Arithmetic),
    }
}
