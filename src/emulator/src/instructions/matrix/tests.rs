//! Every shape against a plain product on the host, and the modifiers by example.

use half::{bf16, f16};

use crate::instructions::vector::minifloat;
use crate::instructions::vector::testing::{check, execute, instructions};
use crate::state::{Wave, low_bits};
use dispatch::Overflow;
use isa::{Instruction, Layout, Place, Side, Type};

/// A small whole number that depends on all of `key`. Every type holds it, and sums of it, exactly.
fn value(key: [u32; 4]) -> i32 {
    (key.into_iter()
        .fold(1u32, |hash, part| (hash ^ part).wrapping_mul(0x9e37_79b1).rotate_left(13))
        % 4) as i32
}

fn encode(value: i32, ty: Type, instruction: &Instruction) -> u64 {
    match (minifloat(ty, instruction.processor), ty) {
        (Some(format), _) => format.encode(value.into(), Overflow::Saturate).into(),
        (_, Type::F16) => f16::from_f32(value as f32).to_bits().into(),
        (_, Type::Bf16) => bf16::from_f32(value as f32).to_bits().into(),
        (_, Type::F32 | Type::Xf32) => (value as f32).to_bits().into(),
        (_, Type::F64) => f64::from(value).to_bits(),
        _ => value as u64 & low_bits(ty.bits()),
    }
}

fn put(wave: &mut Wave, first_row: u16, place: Place, bits: u64) {
    for bit in 0..place.bits {
        let at = place.first_bit + bit;
        let dword = &mut wave.vgpr_mut(first_row + (at / 32) as u16)[place.lane as usize];
        *dword = *dword & !(1 << (at % 32)) | ((bits >> bit & 1) as u32) << (at % 32);
    }
}

/// Fills the operands through the layout, and compares the whole register file afterwards.
fn multiplies(instruction: &Instruction) {
    let layout = Layout::of(instruction).unwrap();
    let op = layout.op;
    let row = |position| crate::state::row(instruction.register(position).unwrap()).unwrap();
    let mut wave = Wave::new(instruction.wave_size);
    let copies = if layout.is_replicated() { instruction.wave_size / 16 } else { 1 };
    let lines =
        || (0..op.blocks.into()).flat_map(|block| (0..op.m.into()).map(move |line| (block, line)));
    // Where stored value `k` of a row of A belongs: of each four places, one of the first two and
    // one of the last two.
    let dense =
        |line, k: u32| if op.sparse { 2 * k + value([3, 0, line, k]) as u32 % 2 } else { k };
    for ((block, line), side) in lines().flat_map(|line| [(line, Side::A), (line, Side::B)]) {
        for (k, copy) in
            (0..layout.depth(side)).flat_map(|k| (0..copies).map(move |copy| (k, copy)))
        {
            let place = layout.input(side, block, line, k);
            let bits = encode(value([side as u32, block, line, k]), layout.ty(side), instruction);
            put(
                &mut wave,
                row(1 + side as usize),
                Place { lane: place.lane + 16 * copy, ..place },
                bits,
            );
            if op.sparse && side == Side::A {
                put(&mut wave, row(3), layout.index(line, k), (dense(line, k) % 4).into());
            }
        }
    }
    let outputs = || lines().flat_map(|(block, i)| (0..op.n.into()).map(move |j| (block, i, j)));
    for (block, i, j) in outputs() {
        let c = encode(value([2, block, i, j]), op.addend, instruction);
        put(
            &mut wave,
            row(if op.sparse { 0 } else { 3 }),
            layout.of_addend().output(block, i, j),
            c,
        );
    }
    let mut expected = wave.clone();
    for (block, i, j) in outputs() {
        let terms = (0..layout.depth(Side::A))
            .map(|k| value([0, block, i, k]) * value([1, block, j, dense(i, k)]));
        let d = encode(terms.sum::<i32>() + value([2, block, i, j]), op.result, instruction);
        put(&mut expected, row(0), layout.output(block, i, j), d);
    }
    execute(instruction, &mut wave);
    assert!(wave == expected, "{} in wave{}", instruction.text, instruction.wave_size);
}

#[test]
fn every_shape_equals_a_product_on_the_host() {
    let all = crate::coverage::matrix_instructions();
    assert!(all.len() > 150, "{}", all.len());
    all.iter().for_each(multiplies);
}

/// One huge element of C sends a whole instruction the general way.
#[test]
fn a_product_in_place_gives_what_the_general_way_gives() {
    let mut count = 0;
    for instruction in crate::coverage::matrix_instructions() {
        let op = Layout::of(&instruction).unwrap().op;
        if !matches!(
            (op.a, op.addend, op.sparse),
            (Type::F16 | Type::Bf16 | Type::Fp8 | Type::Bf8, Type::F32, false)
        ) {
            continue;
        }
        let rows = |at| instruction.register(at).unwrap().each().flat_map(crate::state::row);
        let mut wave = Wave::new(instruction.wave_size);
        for row in (1..4).flat_map(rows) {
            // As any of these types, this is moderate.
            let noise = |lane: usize| (64 * u32::from(row) + lane as u32).wrapping_mul(0x9e37_79b1);
            for lane in 0..wave.lanes() {
                wave.vgpr_mut(row)[lane] = noise(lane) & 0x87bf_87bf | 0x3808_3808;
            }
        }
        let mut general = wave.clone();
        let [d, c] = [0, 3].map(|at| rows(at).next().unwrap());
        general.vgpr_mut(c)[0] = 1e30_f32.to_bits();
        execute(&instruction, &mut wave);
        execute(&instruction, &mut general);
        [d, c].into_iter().for_each(|row| general.vgpr_mut(row)[0] = wave.vgpr(row)[0]);
        assert!(wave == general, "{} in wave{}", instruction.text, instruction.wave_size);
        count += 1;
    }
    assert!(count > 20, "{count}");
}

#[test]
fn mixed_formats_and_index_sets() {
    let gfx950 = "v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[0:3], v[8:15], a[4:7] cbsz:4 blgp:1
        v_mfma_f32_32x32x64_f8f6f4 a[0:15], v[0:5], v[8:13], a[0:15] cbsz:2 blgp:3
        v_smfmac_f32_16x16x32_f16 a[0:3], v[0:1], v[4:7], v9 abid:3";
    let gfx1100 = "v_wmma_f16_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7] op_sel:[0,0,1]";
    let gfx1201 = "v_swmmac_f32_16x16x32_f16 v[0:3], v[8:9], v[12:15], v16 index_key:3";
    for (target, wave_size, lines) in
        [("gfx950", 64, gfx950), ("gfx1100", 32, gfx1100), ("gfx1201", 64, gfx1201)]
    {
        instructions(target, wave_size, lines).iter().for_each(multiplies);
    }
}

/// The other tests fill registers through the layout, so they would agree with a wrong one.
#[test]
#[rustfmt::skip]
fn gfx950_inputs_are_where_the_tables_of_its_guide_put_them() {
    for (line, side, k, lane, register, bit) in [
        ("v_mfma_f32_16x16x32_bf16 a[0:3], v[0:3], v[4:7], 0", Side::A, 27, 48, 1, 16),
        ("v_mfma_i32_32x32x32_i8 a[0:15], v[0:3], v[4:7], 0", Side::B, 25, 32, 2, 8),
        ("v_mfma_f32_32x32x64_f8f6f4 a[0:15], v[0:3], v[4:7], 0 cbsz:4 blgp:4", Side::A, 41, 32, 1, 4),
        ("v_smfmac_f32_16x16x64_f16 a[0:3], v[0:3], v[4:11], v12", Side::B, 51, 32, 5, 16),
        ("v_smfmac_f32_32x32x32_f16 a[0:15], v[0:3], v[4:11], v12", Side::B, 28, 32, 6, 0),
        ("v_smfmac_i32_16x16x128_i8 a[0:3], v[0:3], v[4:11], v12", Side::B, 94, 16, 7, 16),
    ] {
        let place = Layout::of(&instructions("gfx950", 64, line)[0]).unwrap().input(side, 0, 0, k);
        assert_eq!((place.lane, place.register(), place.first_bit % 32), (lane, register, bit), "{line}");
    }
}

#[test]
#[rustfmt::skip]
fn a_product_in_place_still_sees_what_is_not_finite() {
    check("gfx942", 64, "
        v_mfma_f32_16x16x32_fp8_fp8 v[4:7], v[0:1], v[2:3], v[4:7] ; v[0:7]=0 v3[63]=0x8000 => v4[15]=0xffc00000 v4[14]=0
        v_mfma_f32_16x16x16_f16 v[4:7], v[0:1], v[2:3], v[4:7] ; v[0:7]=0 v3[63]=0x7c00 => v4[15]=0xffc00000 v4[14]=0");
    check("gfx950", 64, "
        v_mfma_f32_16x16x32_fp8_bf8 v[4:7], v[0:1], v[2:3], v[4:7] ; v[0:7]=0 v3[63]=0xfc00 => v4[15]=0xffc00000 v4[14]=0");
}

#[test]
fn modifiers() {
    check("gfx950", 64, "
        v_mfma_f32_16x16x4_f32 v[4:7], v0, v1, 1.0 ; v0=2.0 v1=3.0 exec=0 => v4=25.0 v7=25.0
        v_mfma_f32_16x16x4_f32 v[4:7], v0, v1, 0 ; v0=1 v1=1.0 mode=0x0 => v4=0
        v_mfma_f32_16x16x4_f32 v[4:7], v0, v0, 0 ; v0=1e30 => v4=inf
        v_mfma_f32_16x16x4_f32 v[4:7], v0, v0, 0 ; v0=1e30 mode=0x8000f0 => v4=0x7f7fffff
        v_mfma_i32_4x4x4_16b_i8 v[4:7], v0, v0, v[4:7] ; v0=1 v4=0x7fffffff => v4=0x80000000
        v_mfma_i32_4x4x4_16b_i8 v[4:7], v0, v1, 0 cbsz:1 abid:1 ; v0=lane v1=1 => v4[0]=104 v5[4]=105 v4[8]=112
        v_mfma_i32_16x16x4_4b_i8 v[0:15], v16, v17, 0 blgp:3 ; v16=1 v17=1 v17[16]=5 => v0[0]=5 v4[0]=1
        v_mfma_i32_16x16x4_4b_i8 v[0:15], v16, v17, 0 blgp:7 ; v16=-1 v17=0 v17[48]=5 => v0[0]=-5 v4[0]=-5
        v_mfma_f64_16x16x4_f64 v[0:7], v[8:9], v[8:9], 1.0 neg:[1,0,1] ; v[8:9]=3.0 => v[0:1]=-37.0 v[6:7]=-37.0
        v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], v[8:11], v[8:11], 0, v4, v5 op_sel:[1,0,0] op_sel_hi:[0,1,0] cbsz:4 blgp:4 ; v[8:11]=0x22222222_22222222 v4=0x7f00 v4[17]=0x8100 v5=0x7e0000 => v0[0]=64.0 v1[0]=112.0
        v_mfma_scale_f32_32x32x64_f8f6f4 v[16:31], v[0:7], v[0:7], 0, v8, v9 op_sel_hi:[0,0,0] ; v[0:3]=0 v[4:7]=0x38383838_38383838 v8=0x7f v8[32]=0x80 v9=0x7f => v16[0]=64.0 v17[0]=32.0");
    check(
        "gfx90a",
        64,
        "v_mfma_f32_4x4x4f16 v[4:7], v[0:1], v[2:3], 0 ; v[0:1]=1 v[2:3]=0x3c00 => v4=0",
    );
    check(
        "gfx942",
        64,
        "v_mfma_f32_4x4x4_16b_f16 v[4:7], v[0:1], v[2:3], 0 ; v[0:1]=1 v[2:3]=0x3c00 => v4=0x33800000",
    );
    check("gfx1201", 32, "
        v_wmma_i32_16x16x16_iu8 v[0:7], v[8:9], v[8:9], 0 neg_lo:[1,0,0] ; v[8:9]=0xff => v0=-510
        v_wmma_i32_16x16x16_iu4 v[0:7], v8, v8, v[0:7] clamp ; v8=15 v0=0x7fffff00 => v0=0x7fffffff
        v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[8:11], v[0:7] neg_lo:[0,0,1] neg_hi:[1,0,1] ; v[8:11]=0x40003c00 v0=-1.0 => v0=-13.0
        v_wmma_f16_16x16x16_f16 v[0:3], v[8:11], v[8:11], 1.0 ; v[8:11]=0 => v3=0x3c003c00");
}
