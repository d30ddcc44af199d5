//! Which registers hold a value that can reach an address, a branch or EXEC.
//!
//! A wrong value anywhere else gives a wrong result, but cannot make a kernel fault or hang.

use super::cfg::{Block, Cfg, Exit};
use super::dataflow::{self, Flow, Solution};
use super::registers::RegisterSet;
use code_object::Program;
use isa::{Action, Instruction, Op, Register, Space};

/// The registers whose values steer the kernel, at each instruction.
pub struct Steering(Solution<State>);

struct Steers<'a>(&'a Program);

#[derive(Clone, Copy, Default)]
struct State {
    registers: RegisterSet,
    /// For LDS, scratch and global memory, whether a value that is stored there may come back and
    /// steer. Other waves may be anywhere, so this holds for the whole kernel once it holds at all.
    memories: [bool; 3],
}

impl Steering {
    pub fn of(program: &Program, cfg: &Cfg) -> Self {
        let flow = Steers(program);
        let mut memories = [false; 3];
        loop {
            let at_end = |block: &Block| {
                let is_lost = matches!(block.exit, Exit::Indirect | Exit::UnknownCall);
                let registers = if is_lost { RegisterSet::ALL } else { RegisterSet::default() };
                State { registers, memories }
            };
            let solution = dataflow::backward(cfg, &flow, at_end);
            let mut found = State { memories, ..State::default() };
            solution.visit(cfg, &flow, |_, state| _ = flow.join(&mut found, state));
            if found.memories == memories {
                return Self(solution);
            }
            memories = found.memories;
        }
    }

    /// Whether these registers steer anything, as an instruction finds them or as it leaves them.
    pub fn steers(&self, program: &Program, cfg: &Cfg, index: usize, registers: Register) -> bool {
        let Some(after) = self.0.before(cfg, &Steers(program), index) else { return true };
        let mut before = after;
        Steers(program).step(&mut before, index);
        is_steering(&after, registers) || is_steering(&before, registers)
    }
}

/// EXEC and M0 act on instructions that do not name them.
fn is_steering(state: &State, run: Register) -> bool {
    state.registers.intersects(run) || run.overlaps(Register::EXEC) || run == Register::M0
}

/// Which of [`State::memories`] an instruction may share with another. In global memory a kernel
/// is taken to read its own stores only past the caches, as it must for a flag.
fn memories(instruction: &Instruction, space: Space, is_read: bool) -> [bool; 3] {
    let is_global = !is_read || instruction.is_coherent_read();
    match space {
        Space::Lds => [true, false, false],
        Space::Scratch => [false, true, false],
        Space::Flat => [true, true, is_global],
        _ => [false, false, is_global],
    }
}

impl Flow for Steers<'_> {
    type State = State;

    fn step(&self, state: &mut State, index: usize) {
        let instruction = &self.0.code[index].instruction;
        let mut steers = instruction.writes.iter().any(|&run| is_steering(state, run));
        let whole_writes = instruction.writes.iter().skip(instruction.partial_write.into());
        whole_writes.for_each(|&written| state.registers.remove(written));
        let mut data = [None; 2];
        match instruction.op {
            Op::Memory(op)
                if !instruction.crosses_lanes()
                    && let Some(roles) = instruction.memory_operands() =>
            {
                let read = memories(instruction, op.space, true);
                let written = memories(instruction, op.space, false);
                let stores = !matches!(op.action, Action::Load(_));
                let comes_back = (0..3).any(|it| stores && written[it] && state.memories[it]);
                (0..3).for_each(|it| state.memories[it] |= steers && read[it]);
                data = if steers || comes_back { data } else { roles.data };
                // One register may be both the address and the data.
                roles.address.into_iter().for_each(|run| state.registers.insert(run));
                steers = true;
            }
            Op::Scalar(_) | Op::Vector(_) | Op::Matrix(_) | Op::Memory(_) => {}
            _ => steers = true,
        }
        for &read in instruction.reads.iter().filter(|&&it| steers && !data.contains(&Some(it))) {
            state.registers.insert(read);
        }
    }

    fn join(&self, state: &mut State, other: &State) -> bool {
        let old = state.memories;
        state.memories = [0, 1, 2].map(|it| old[it] | other.memories[it]);
        state.registers.unite(&other.registers) | (state.memories != old)
    }
}

#[cfg(test)]
mod tests {
    use toolchain::testing::{assemble, kernel};

    /// Whether `v2`, which is used too early, is said to spoil only data.
    fn spoils_only_data(rest: &str) -> bool {
        let body = format!("global_load_dword v2, v0, s[0:1]\nv_add_u32 v3, 4, v2\n{rest}");
        let program = assemble(&kernel("gfx942", &body));
        let analysis = crate::analyse(&program, &program.object.kernels[0], &Default::default());
        let finding = analysis.diagnostics.iter().find(|it| it.code == "missing-wait").unwrap();
        finding.spoils_only_data
    }

    #[test]
    fn a_value_steers_if_it_reaches_an_address_a_branch_or_exec() {
        let through_lds = "ds_write_b32 v0, v3\nds_read_b32 v4, v0\ns_waitcnt lgkmcnt(0)";
        for (rest, expected) in [
            ("global_store_dword v0, v3, s[0:1]", true),
            ("global_store_dword v3, v0, s[0:1]", false),
            ("global_store_dword v3, v3, s[0:1]", false),
            ("v_mov_b32 v3, 0\nglobal_store_dword v3, v0, s[0:1]", true),
            ("v_cmp_eq_u32 vcc, 0, v3\ns_cbranch_vccz end\ns_nop 0\nend:", false),
            ("v_cmpx_eq_u32 vcc, 0, v3", false),
            (&format!("{through_lds}\nglobal_store_dword v0, v4, s[0:1]"), true),
            (&format!("{through_lds}\nglobal_store_dword v4, v0, s[0:1]"), false),
        ] {
            assert_eq!(spoils_only_data(rest), expected, "{rest}");
        }
    }
}
