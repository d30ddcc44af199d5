//! Runs every vector and matrix opcode with random modifiers on random registers, and holds what it
//! does against what the table says it reads and writes. The checks and the sanitizer trust those.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::probe;
use crate::instructions::vector::kernel::IS_BY_LANE;
use crate::instructions::vector::testing::execute;
use crate::state::{Mode, Slot, Wave, ZERO_ROW, lanes_of, row};
use isa::{Half, Instruction, Layout, Op, Register};

/// Dwords that are special as integers, as f32, as pairs of f16 or as the top of an f64.
const EDGES: [u32; 8] =
    [0, 1, u32::MAX, 1 << 31, 0x7f80_0000, 0x7f7f_ffff, 0xfc00_7bff, 0x7ff0_0000];

fn random_wave(wave_size: u32, random: &mut TestRng) -> Wave {
    let mut wave = Wave::new(wave_size);
    let mut fill = |dword: &mut u32| {
        let any = random.next_u32();
        *dword = EDGES.get(any as usize % 24).copied().unwrap_or(any);
    };
    wave.rows_mut(0..ZERO_ROW.into()).iter_mut().flat_map(|row| &mut row.0).for_each(&mut fill);
    wave.sgprs[..Slot::EXEC.0.into()].iter_mut().for_each(fill);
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
    after == *before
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
    mixed == after
}

/// Where it is said to use halves, the others make no difference, and it leaves them alone.
fn uses_only_the_halves_it_says(instruction: &Instruction, wave: &Wave, other: &Wave) -> bool {
    let Some(halves) = instruction.halves() else { return true };
    let bits = |half: Option<Half>| half.map_or(u32::MAX, |it| 0xffff << (16 * it as u32));
    let mut other = other.clone();
    other.sgprs = wave.sgprs;
    for &(registers, half) in &halves.reads {
        for row in registers.each().flat_map(row) {
            for (to, from) in other.vgpr_mut(row).iter_mut().zip(wave.vgpr(row)) {
                *to = *to & !bits(half) | from & bits(half);
            }
        }
    }
    let [after, other_after] = [wave, &other].map(|it| run(instruction, it));
    let written = bits(halves.written);
    after.sgprs == other_after.sgprs
        && instruction.writes.iter().flat_map(|it| it.each()).flat_map(row).all(|row| {
            let expected =
                |lane: usize| after.vgpr(row)[lane] & written | other.vgpr(row)[lane] & !written;
            (0..wave.lanes()).all(|lane| other_after.vgpr(row)[lane] == expected(lane))
        })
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
            (matches!(it.op, Op::Vector(_)) || Layout::of(it).is_some()) && can_run(it)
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
                    reads_only_what_it_says(instruction, &wave, &other)
                        && uses_only_the_halves_it_says(instruction, &wave, &other),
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

/// Which NaN an operation on several gives depends on the host's order of operands.
fn is_same_but_for_nans(a: u32, b: u32) -> bool {
    let is_same_half = |shift: u32| {
        let [a, b] = [a, b].map(|it| half::f16::from_bits((it >> shift) as u16));
        a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
    };
    is_same_half(0) && is_same_half(16) || f32::from_bits(a).is_nan() && f32::from_bits(b).is_nan()
}

#[test]
fn formulas_give_what_their_fuller_meanings_give() {
    let mut random = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    let mut wrong = Vec::new();
    for (target, wave_size) in [("gfx950", 64), ("gfx1201", 32)] {
        let edgy = random_wave(wave_size, &mut random);
        // Moderate as f32, and as a pair of f16.
        let mut moderate = edgy.clone();
        for dword in moderate.rows_mut(0..256).iter_mut().flat_map(|row| &mut row.0) {
            *dword = (random.next_u32() & 0x87ff_87ff) + 0x3c00_3800;
        }
        let program = probe::with_modifiers(target, wave_size, &mut || random.next_u32());
        let all = program.code.iter().map(|it| &*it.instruction);
        for instruction in all.filter(|it| matches!(it.op, Op::Vector(_)) && can_run(it)) {
            for wave in [&edgy, &moderate] {
                let mut wave = wave.clone();
                wave.set_mask(
                    Slot::EXEC,
                    random.next_u64() | (random.next_u64() & 1).wrapping_neg(),
                );
                wave.mode = Mode(random.next_u32() & (0x3f0 | Mode::FP16_OVERFLOW));
                let [quick, plain] = [false, true].map(|is_by_lane| {
                    IS_BY_LANE.set(is_by_lane);
                    run(instruction, &wave)
                });
                let is_wide =
                    matches!(instruction.op, Op::Vector(op) if op.result == isa::Type::F64);
                let is_alike = instruction.writes.iter().all(|&run| {
                    (0..wave.lanes()).all(|lane| {
                        let [a, b] = [&quick, &plain].map(|it| it.read(run, lane));
                        let is_nan =
                            |it: &[u32]| it.get(1).is_some_and(|high| high << 1 > 0xffe0_0000);
                        a == b
                            || run.is_vector()
                                && a.iter().zip(&b).all(|(&a, &b)| is_same_but_for_nans(a, b))
                            || is_wide && is_nan(&a) && is_nan(&b)
                    })
                });
                wrong.extend(
                    (!is_alike)
                        .then(|| format!("{target}: {} under {:x?}", instruction.text, wave.mode)),
                );
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn can_run(it: &Instruction) -> bool {
    !(it.is(isa::Class::Relative) || it.text.contains("/*") || &*it.mnemonic == "v_illegal")
}
