//! A register that is used though no path has given it a value.
//!
//! A value that is computed from such a register is no value either, which finds the accumulator
//! that only its own loop ever writes. Compilers copy, spill and mask registers that hold nothing,
//! so those only carry the fault along, to be reported if something then uses it.

use std::collections::BTreeMap;

use super::{Context, Findings};
use crate::RegisterSet;
use crate::cfg::Exit;
use crate::constants::is_indexed_write;
use crate::dataflow::{self, Flow};
use crate::liveness::entry_registers;
use diagnostic::{Code, Severity};
use isa::{
    Action, ControlOp, Feature, Instruction, Logic, MemoryOp, Op, Register, ScalarFunction as S,
    Space, Unit, VectorFunction as V,
};

pub const CODES: &[Code] = &[UNWRITTEN_REGISTER];

pub const UNWRITTEN_REGISTER: Code = Code {
    name: "unwritten-register",
    summary: "A register is used that no path has written",
    explanation: "Apart from those that the descriptor asks for, a wave's registers start with \
        whatever the last wave left there, which is often zero in a test and seldom in service. This \
        is reported when no path from the entry gives the register a value, as with a mistyped \
        number or an accumulator that is never cleared. A register that only some paths or some \
        lanes write is left to the emulator's sanitizer.",
};

/// The registers to which some path has given a value.
struct Valued<'a>(&'a Context<'a>);

/// An instruction, or one half of a dual-issue pair.
#[derive(Clone, Copy)]
struct Part<'a> {
    instruction: &'a Instruction,
    reads: &'a [Register],
    writes: &'a [Register],
}

/// What an instruction makes of a source that holds nothing.
enum Role {
    /// The result is worthless, and that is worth reporting.
    Uses,
    /// The destination holds nothing either.
    Copies(Register),
    /// The source may well be masked away, or is kept for later.
    Ignores,
}

/// For each register that a worthless value was put in: where that came from, and from what.
type Origins = BTreeMap<Register, (usize, Register)>;

pub fn check(cx: &Context, findings: &mut Findings) {
    // Behind a jump that is not followed there may be any write, and any way back.
    if !cx.names_registers_plainly() || cx.cfg.blocks.iter().any(|it| it.exit == Exit::Indirect) {
        return;
    }
    let flow = Valued(cx);
    let mut at_entry = entry_registers(cx.kernel);
    // The hardware and the trap handler own these.
    let system =
        [Register::FLAT_SCRATCH, Register::XNACK_MASK, Register { count: 16, ..Register::ttmp(0) }];
    system.into_iter().for_each(|it| at_entry.insert(it));
    let trail = &cx.kernargs.main;
    for used in trail.uses.iter().filter(|it| trail.sets_up_scratch(it.index)) {
        cx.instruction(used.index).reads.iter().for_each(|&it| at_entry.insert(it));
    }
    let solution = dataflow::forward(cx.cfg, &flow, cx.cfg.entries().zip([at_entry; 2]));

    let mut blocks: Vec<_> = cx.cfg.blocks.iter().enumerate().collect();
    blocks.sort_by_key(|(_, block)| block.rank);
    let mut origins = Origins::new();
    let mut faults: BTreeMap<usize, (RegisterSet, usize)> = BTreeMap::new();
    for (id, block) in blocks {
        let Some(mut valued) = solution.entering(id).copied() else { continue };
        for index in block.instructions.clone() {
            let instruction = cx.instruction(index);
            let is_suspect =
                !has_all_sources(&instruction.reads, &valued) && !may_spill(cx, instruction);
            for part in is_suspect.then(|| parts(instruction)).into_iter().flatten() {
                trace(part, index, &valued, &mut origins, |(origin, register)| {
                    faults
                        .entry(origin)
                        .or_insert((RegisterSet::default(), index))
                        .0
                        .insert(register);
                });
            }
            flow.step(&mut valued, index);
        }
    }
    report(cx, faults, findings);
}

/// Before architected scratch, a spill is a buffer store, and takes a pair's unset half along.
fn may_spill(cx: &Context, instruction: &Instruction) -> bool {
    matches!(
        instruction.op,
        Op::Memory(MemoryOp { space: Space::Buffer, action: Action::Store(_) })
    ) && cx.kernel.descriptor.scratch_enabled()
        && !cx.processor().has(Feature::ArchitectedScratch)
}

fn has_all_sources(reads: &[Register], valued: &RegisterSet) -> bool {
    reads.iter().all(|&it| valued.contains(it))
}

fn parts(instruction: &Instruction) -> impl Iterator<Item = Part<'_>> {
    let second = instruction.dual.as_deref().map(|it| Part {
        instruction: it,
        reads: &it.reads,
        writes: &it.writes,
    });
    let (reads, writes) = second.map_or((0, 0), |it| (it.reads.len(), it.writes.len()));
    let first = Part {
        instruction,
        reads: &instruction.reads[..instruction.reads.len() - reads],
        writes: &instruction.writes[..instruction.writes.len() - writes],
    };
    std::iter::once(first).chain(second)
}

/// Notes where a part's worthless results come from, and tells `used` of those it uses.
fn trace(
    part: Part,
    index: usize,
    valued: &RegisterSet,
    origins: &mut Origins,
    mut used: impl FnMut((usize, Register)),
) {
    let origin = |origins: &Origins, it| origins.get(&it).copied().unwrap_or((index, it));
    let results = part.writes.iter().flat_map(|it| it.each());
    let made: Vec<_> = match role(part, valued) {
        Role::Uses => {
            let sources = unvalued(part, valued).map(|it| origin(origins, it));
            results.zip(sources.inspect(|&it| used(it)).min().into_iter().cycle()).collect()
        }
        Role::Copies(source) => results.zip(source.each().map(|it| origin(origins, it))).collect(),
        Role::Ignores => return,
    };
    origins.extend(made);
}

fn report(cx: &Context, faults: BTreeMap<usize, (RegisterSet, usize)>, findings: &mut Findings) {
    // Every read of one register has the same cause, and so have neighbours on one line.
    let mut causes: Vec<(usize, usize, RegisterSet, u64)> = Vec::new();
    for (origin, (registers, user)) in faults {
        match causes.iter_mut().find(|cause| registers.within(&cause.2) == registers) {
            Some(cause) => cause.3 += 1,
            None => causes.push((origin, user, registers, 1)),
        }
    }
    let mut found = Findings::default();
    for (origin, user, registers, count) in causes {
        let span = cx.span(origin);
        // The check of the entry registers knows better why an id is missing.
        if span.is_some()
            && findings.iter().any(|it| it.span == span && it.code.contains("enabled"))
        {
            continue;
        }
        let message = format!("this reads {registers}, which no path from the entry has written");
        let mut finding = cx.finding(Severity::Warning, &UNWRITTEN_REGISTER, origin, message);
        finding.count = count;
        found.push(
            finding.with_related(cx.span(user).filter(|_| user != origin), "the copy is used here"),
        );
    }
    findings.absorb(found, MOST_LINES);
}

/// More lines than this lack one block of initialisation, and are reported once.
const MOST_LINES: usize = 8;

/// The registers that an instruction needs and that hold nothing.
fn unvalued<'a>(part: Part<'a>, valued: &'a RegisterSet) -> impl Iterator<Item = Register> + 'a {
    // Compilers leave the half of a wide operand unset that cannot reach the result.
    let whole = matches!(part.instruction.op, Op::Memory(_) | Op::Matrix(_));
    let reads = part.reads.iter().filter(move |&&it| whole || !valued.intersects(it));
    reads.flat_map(|it| it.each()).filter(|&it| !valued.contains(it))
}

fn role(Part { instruction, reads, .. }: Part, valued: &RegisterSet) -> Role {
    if has_all_sources(reads, valued) {
        return Role::Ignores;
    }
    let copy = || instruction.register(1).map_or(Role::Ignores, Role::Copies);
    let source = |index: usize| instruction.operands.get(index).map(|operand| &operand.value);
    let cancels = source(1) == source(2) || is_zero(instruction, 1) || is_zero(instruction, 2);
    match instruction.op {
        Op::Scalar(op) => match op.function {
            S::Move => copy(),
            S::Logic(Logic::And | Logic::Xor) | S::Sub | S::Mul if cancels => Role::Ignores,
            // Lane masks are merged a few lanes at a time, starting from nothing.
            S::Logic(_) if op.ty.bits() == instruction.wave_size => Role::Ignores,
            S::Select | S::Pack(..) | S::MoveRelativeSource => Role::Ignores,
            _ => Role::Uses,
        },
        Op::Vector(op) => match op.function {
            V::Move | V::ReadFirstLane => copy(),
            V::And | V::Xor | V::Sub | V::Mul if cancels => Role::Ignores,
            V::Select if reads.last().is_some_and(|&mask| !valued.intersects(mask)) => Role::Uses,
            V::Select | V::Pack | V::MovePair | V::PermuteBytes | V::BitFieldInsert => {
                Role::Ignores
            }
            V::ReadLane | V::WriteLane | V::Swap | V::MoveRelative | V::AlignBits => Role::Ignores,
            _ => Role::Uses,
        },
        Op::Memory(MemoryOp { space: Space::Scratch, action: Action::Store(_) }) => Role::Ignores,
        // With no address of a lane's own, this is a spill through the scratch descriptor.
        Op::Memory(MemoryOp { space: Space::Buffer, action: Action::Store(_) })
            if instruction.memory_operands().is_some_and(|roles| roles.address.is_none()) =>
        {
            Role::Ignores
        }
        Op::Unknown => Role::Ignores,
        _ => Role::Uses,
    }
}

fn is_zero(instruction: &Instruction, index: usize) -> bool {
    instruction.operands.get(index).and_then(|operand| operand.integer()) == Some(0)
}

impl Flow for Valued<'_> {
    type State = RegisterSet;

    fn step(&self, valued: &mut RegisterSet, index: usize) {
        let instruction = self.0.instruction(index);
        let writes_any = match instruction.op {
            Op::Scalar(op) => is_indexed_write(op),
            Op::Vector(op) => matches!(op.function, V::MoveRelative | V::SwapRelative),
            Op::Control(ControlOp::SwapPc) => {
                let block = self.0.cfg.block_of(index);
                block.is_some_and(|id| self.0.cfg.blocks[id].exit == Exit::UnknownCall)
            }
            Op::Unknown => instruction.unit() == Unit::Invalid,
            op => op == Op::Control(ControlOp::GprIndexOn),
        };
        if writes_any {
            return *valued = RegisterSet::ALL;
        }
        if has_all_sources(&instruction.reads, valued) {
            return instruction.writes.iter().for_each(|&it| valued.insert(it));
        }
        let before = *valued;
        for part in parts(instruction) {
            match role(part, &before) {
                Role::Uses if unvalued(part, &before).next().is_some() => {}
                Role::Copies(source) => {
                    let copies = part.writes.iter().flat_map(|it| it.each()).zip(source.each());
                    copies.filter(|it| before.contains(it.1)).for_each(|it| valued.insert(it.0));
                }
                _ => part.writes.iter().for_each(|&it| valued.insert(it)),
            }
        }
    }

    fn join(&self, valued: &mut RegisterSet, other: &RegisterSet) -> bool {
        valued.unite(other)
    }
}

#[cfg(test)]
mod tests {
    fn check(body: &str) {
        super::super::testing::check(super::check, "gfx942", body);
    }

    #[test]
    fn the_first_read_is_reported_and_not_what_follows_from_it() {
        check(
            "
            v_add_f32 v1, v9, v0
            //^ warning unwritten-register: reads v9, ... count: 2
            v_mul_f32 v2, v1, v9
            global_store_dword v0, v2, s[0:1]",
        );
    }

    #[test]
    fn an_accumulator_that_only_its_loop_writes() {
        check(
            "
            loop: v_mfma_f32_16x16x4_f32 a[0:3], v0, v0, a[0:3]
            //^ warning unwritten-register: reads a[0:3],
            s_cmp_eq_u32 s2, 0
            s_cbranch_scc1 loop",
        );
    }

    #[test]
    fn half_an_address_and_a_copy_that_is_used() {
        check(
            "
            v_mov_b32 v2, s0
            global_load_dword v1, v[2:3], off
            //^ warning unwritten-register: reads v3,
            v_mov_b32 v4, s9
            //^ warning unwritten-register: reads s9,
            ds_write_b32 v0, v4",
        );
    }

    #[test]
    fn a_jump_that_is_not_followed_may_lead_to_the_write() {
        check("s_cbranch_execz use\ns_setpc_b64 s[0:1]\nuse: v_add_f32 v1, v9, v0");
    }

    #[test]
    fn a_mask_and_either_half_of_a_dual_issue_pair() {
        let body = "
            v_dual_mov_b32 v1, v9 :: v_dual_fmac_f32 v2, v0, v0
            //^ warning unwritten-register: reads v2,
            v_cndmask_b32 v3, v0, v0, vcc_lo
            //^ warning unwritten-register: reads vcc_lo,";
        super::super::testing::check(super::check, "gfx1100", body);
    }

    #[test]
    fn what_correct_code_does_with_empty_registers() {
        check(
            "
            v_mov_b32 v4, v9
            buffer_store_dword v9, off, s[0:3], 0 offset:4
            v_xor_b32 v5, v5, v5
            v_writelane_b32 v6, s2, 0
            s_andn2_b64 s[8:9], s[8:9], exec
            s_cmp_eq_u32 s2, 0
            s_cbranch_scc1 skip
            v_mov_b32 v7, 0
            skip: v_add3_u32 v1, v5, v6, v7",
        );
    }
}
