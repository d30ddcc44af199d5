//! Runs every vector and matrix opcode with random modifiers on random registers, and holds what it
//! does against what the table says it reads and writes. The checks and the sanitizer trust those.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::probe;
use crate::instructions::vector::testing::execute;
use crate::state::{FIRST_TEMPORARY, Mode, Slot, Wave, ZERO_ROW, lanes_of, row};
use isa::{Instruction, Layout, Op, Register};

/// Dwords that are special as integers, as f32, as pairs of f16 or as the top of an f64.
const EDGES: [u32; 8] =
    [0, 1, u32::MAX, 1 << 31, 0x7f80_0000, 0x7f7f_ffff, 0xfc00_7bff, 0x7ff0_0000];

fn random_wave(wave_size: u32, random: &mut TestRng) -> Wave {
    let mut wave = Wave::new(wave_size);
    let scalars = &mut wave.sgprs[..Slot::EXEC.0.into()];
    let rows = &mut wave.vgprs[..ZERO_ROW.into()];
    for dword in rows.iter_mut().flat_map(|row| &mut row.0).chain(scalars) {
        let any = random.next_u32();
        *dword = EDGES.get(any as usize % 24).copied().unwrap_or(any);
    }
    wave
}

fn copy(registers: &[Register], from: &Wave, to: &mut Wave, lanes: u64) {
    for register in registers.iter().flat_map(|it| it.each()) {
        match row(register) {
            Ok(row) => {
                lanes_of(lanes).for_each(|lane| to.vgpr_mut(row)[lane] = from.vgpr(row)[lane])
            }
            Err(_) => {
                to.sgprs[usize::from(register.index)] = from.sgprs[usize::from(register.index)]
            }
        }
    }
}

/// Whether the registers that an instruction can name are alike.
fn alike(a: &Wave, b: &Wave) -> bool {
    let rows = ..usize::from(FIRST_TEMPORARY);
    let slots = ..usize::from(Slot::VCCZ.0);
    a.vgprs[rows] == b.vgprs[rows] && a.sgprs[slots] == b.sgprs[slots]
}

fn run(instruction: &Instruction, wave: &Wave) -> Wave {
    let mut after = wave.clone();
    execute(instruction, &mut after);
    after
}

fn writes_only_what_it_says(instruction: &Instruction, before: &Wave) -> bool {
    let whole = !matches!(instruction.op, Op::Vector(op) if !op.ignores_exec());
    let mut after = run(instruction, before);
    copy(
        &instruction.writes,
        before,
        &mut after,
        if whole { before.all_lanes } else { before.exec() },
    );
    alike(&after, before)
}

fn reads_only_what_it_says(instruction: &Instruction, wave: &Wave, other: &Wave) -> bool {
    let mut other = other.clone();
    let lanes = wave.all_lanes;
    copy(&instruction.reads, wave, &mut other, lanes);
    if instruction.partial_write {
        copy(&instruction.writes, wave, &mut other, lanes);
    }
    let after = run(instruction, wave);
    let mut mixed = after.clone();
    copy(&instruction.writes, &run(instruction, &other), &mut mixed, lanes);
    alike(&mixed, &after)
}

#[test]
fn instructions_touch_only_the_registers_that_the_table_gives() {
    let mut random = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let mut wrong = Vec::new();
    for (target, wave_size) in [("gfx950", 64), ("gfx1030", 64), ("gfx1201", 32)] {
        let [wave, other] = [(); 2].map(|()| random_wave(wave_size, &mut random));
        let program = probe::with_modifiers(target, wave_size, &mut || random.next_u32());
        let all = program.code.iter().map(|it| &*it.instruction);
        let runs = |it: &&Instruction| {
            (matches!(it.op, Op::Vector(_)) || Layout::of(it).is_some())
                && !(it.is(isa::Class::Relative)
                    || it.text.contains("/*")
                    || &*it.mnemonic == "v_illegal")
        };
        let instructions: Vec<_> = all.filter(runs).collect();
        assert!(instructions.len() > 500, "{target} has {}", instructions.len());
        for instruction in instructions {
            let mut masked = wave.clone();
            masked.set_mask(Slot::EXEC, random.next_u64());
            masked.mode = Mode(random.next_u32() & (0x3ff | Mode::FP16_OVERFLOW));
            let problem = match std::panic::catch_unwind(|| {
                (
                    writes_only_what_it_says(instruction, &masked),
                    reads_only_what_it_says(instruction, &wave, &other),
                )
            }) {
                Ok((true, true)) => continue,
                Ok((false, _)) => "writes more",
                Ok((_, false)) => "reads more",
                Err(_) => "panics",
            };
            wrong.push(format!("{target}: {} {problem}", instruction.text));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
