//! Words decode as hardware reads them: by the fields that their opcode uses.

use std::sync::Arc;

use crate::testing::{assemble, kernel};
use isa::{Encoding, Instruction, Target, Unit};

/// Each case is words, `=>`, and the one instruction that they are.
#[track_caller]
fn check(target: &str, cases: &str) {
    for case in cases.trim().lines() {
        let (words, expected) = case.split_once("=>").unwrap();
        let program = assemble(&kernel(target, &format!(".long {words}\ns_endpgm")));
        let texts: Vec<&str> = program.code.iter().map(|it| &*it.instruction.text).collect();
        assert_eq!(texts, [expected.trim(), "s_endpgm"], "{target}: {words}");
    }
}

#[test]
fn unused_fields_are_ignored() {
    check(
        "gfx942",
        "
        0xd1010001, 0x03fe0702 => v_add_f32_e64 v1, v2, v3
        0xd1410001, 0x02010102 => v_mov_b32_e64 v1, v2
        0xd3b24000, 0x1a020902 => v_pk_add_f32 v[0:1], v[2:3], v[4:5]
        0xd86c0000, 0x01070602 => ds_read_b32 v1, v2
        0xd81a0000, 0x09070602 => ds_write_b32 v2, v6
        0xdc500000, 0x017f0902 => flat_load_dword v1, v[2:3]
        0x7e0a0080             => v_nop
        0xbf8a0003             => s_barrier",
    );
    check("gfx950", "
        0xd3ac0000, 0x04022310, 0xd3ad8800, 0x04021100 => v_mfma_scale_f32_16x16x128_f8f6f4 a[0:3], v[0:7], v[8:15], a[0:3], v16, v17 op_sel_hi:[0,0,0]");
    check("gfx1030", "0xd5030001, 0x02020702 => v_add_f32_e64 v1, v2, v3");
    check(
        "gfx1100",
        "
        0xd4460003, 0x02020100             => v_cmp_ge_i32_e64 s3, v0, v0
        0xd5030401, 0x82020702             => v_add_f32_e64 v1, v2, v3
        0xd7006a01, 0x82020702             => v_add_co_u32 v1, vcc_lo, v2, v3
        0xd5030001, 0x020206ff, 0x12345678 => v_add_f32_e64 v1, 0x12345678, v3
        0xd5030001, 0x020206e9, 0x00000002 => v_add_f32_e64_dpp v1, v2, v3 dpp8:[0,0,0,0,0,0,0,0]
        0xd7600001, 0x02000702             => v_readlane_b32 s1, v2, s3
        0xca100f02, 0x01001303             => v_dual_mov_b32 v1, v2 :: v_dual_mov_b32 v0, v3",
    );
    check("gfx1201", "0xd6800001, 0x02010002 => v_s_exp_f32 s1, s2");
    check("gfx1250", "
        0xcc350000, 0x02020702, 0xcc330028, 0x04a23108 => v_wmma_scale_f32_16x16x128_f8f6f4 v[40:47], v[8:23], v[24:39], v[40:47], v2, v3
        0xd0310000, 0x00200000, 0x7c7c2420             => tensor_load_to_lds s[32:35], s[36:43] th:TH_LOAD_HT
        0xcf108101, 0x05020103, 0x02070600             => v_dual_add_f32 v0, v1, v2 :: v_dual_mov_b32 v2, v3");
}

#[test]
fn a_bad_value_in_a_used_field_is_not_masked() {
    // 0xd1 names no source, and `v_add3_u32` has no `neg`.
    check(
        "gfx1100",
        "
        0xd5030001, 0x0001a302 => .long 0xd5030001, 0x0001a302
        0xd6130001, 0x03460702 => .long 0xd6130001, 0x03460702
        0xd7600001, 0x0201a302 => .long 0xd7600001, 0x0201a302
        0xd6550001, 0x84120702 => .long 0xd6550001, 0x84120702",
    );
}

#[test]
fn an_unknown_opcode_is_skipped_by_its_formats_length() {
    check("gfx942", "0xd37f0000, 0x7e0002ff => .long 0xd37f0000, 0x7e0002ff");
    check(
        "gfx1100",
        "0xd7ff0000, 0x000000ff, 0x7e0002ff => .long 0xd7ff0000, 0x000000ff, 0x7e0002ff",
    );
    check(
        "gfx1201",
        "0xee3fc000, 0x00000000, 0x7e0002ff => .long 0xee3fc000, 0x00000000, 0x7e0002ff",
    );
}

#[test]
fn the_formats_give_the_lengths_that_llvm_finds() {
    for target in ["gfx900", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1201", "gfx1250"] {
        let processor = target.parse::<Target>().unwrap().processor;
        // Every value of the top eleven bits, with each kind of first source. The words after it
        // name VGPRs as VOP3's sources, and are whole instructions if nothing takes them.
        let mut body = String::new();
        for first in (0..1_u32 << 11).map(|top| top << 21) {
            for low in [0x0108, 0x00ff, 0xff08, 0x00fe, 0x00fa, 0x00f9, 0x00e9, 0x4_0003] {
                // In the long formats this is a destination, and LLVM crashes on some high ones.
                if first >> 30 == 3 && first >> 26 != 0x32 && low & 0xff >= 0xe0 {
                    continue;
                }
                body += &format!(".long {}, 0x04221108, 0x04221108, 0x04221108\n", first | low);
            }
        }

        let program = assemble(&kernel(target, &body));
        let decoded = program.code.iter().map(|it| &it.instruction);
        // LLVM prints operands that it calls invalid, and takes gfx9's `v_fma_mix` on later targets too.
        let is_real = |it: &&Arc<Instruction>| {
            let is_borrowed = it.words[0] >> 16 == 0xd3a0 && !target.starts_with("gfx9");
            it.unit() != Unit::Invalid && !it.text.contains("/*") && !is_borrowed
        };
        let decoded: Vec<_> = decoded.filter(is_real).collect();
        assert!(decoded.iter().any(|it| it.words.len() > 1));
        let disagrees = |words: &[u32]| {
            let length = |words: &[u32]| Encoding::of(words, processor).length_words();
            // A source that the opcode lacks, as in `v_nop`, brings no literal whatever it holds.
            let lacks_source = words.len() == 1 && length(&[words[0] & !0xffff]) == 1;
            length(words) != words.len() && !lacks_source
        };
        let wrong = decoded.iter().filter(|it| disagrees(&it.words));
        let wrong: Vec<_> = wrong.map(|it| format!("{} {:x?}", it.text, it.words)).collect();
        assert!(wrong.is_empty(), "{target}: {wrong:#?}");
    }
}
