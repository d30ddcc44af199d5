//! One edit to a correct kernel gives one finding, on the line to change.

use crate::testing::build;
use diagnostic::testing::assert_quoted;

const GOOD: &str = include_str!("../../../../tests/cases/scale/good.s");

/// Each case is the text to replace, its replacement, text on the line that is blamed, and words
/// of the message or its help.
#[track_caller]
fn check(cases: &[[&str; 4]]) {
    for [old, new, blamed, words] in cases {
        assert!(GOOD.contains(old), "{old}");
        let source = GOOD.replacen(old, new, 1);
        assert_quoted(&source, &build(&source).diagnostics, &format!("{blamed} //^ {words}"));
    }
}

#[test]
#[rustfmt::skip]
fn metadata() {
    check(&[
        ["    .sgpr_count: 16\n", "", "- .name: scale", "lacks `.sgpr_count`"],
        [".sgpr_count", ".sgpr_cont", ".sgpr_cont", "did you mean `.sgpr_count`"],
        [".vgpr_count: 12", ".vgpr_count: VGPRS", "VGPRS", "undefined symbol `VGPRS`"],
        [".vgpr_count: 12", ".vgpr_count: 4 * VGPRS", "VGPRS", "undefined symbol `VGPRS`"],
        [".vgpr_count: 12", ".vgpr_count: 4 - 5", "4 - 5", "comes to -1"],
        [".vgpr_count: 12", ".vgpr_count: scale", "t: scale", "must come to a number"],
        [".vgpr_count: 12", ".vgpr_count: 12k", "12k", "must be a number"],
        ["global_buffer", "global_bufer", ".name: x", "did you mean `global_buffer`"],
        [".name: count", ".name: 2", ".name: 2", "`!str 2`"],
        [".name: count", ".name: 'true'", "true", "`!str true`"],
        [".size: 4, ", "", ".name: count", "lacks `.size`"],
        ["amdhsa.version: [1, 2]\n", "", "amdhsa.kernels", "lacks `amdhsa.version`"],
        ["    .sgpr_count: 16", "   .sgpr_count: 16", ".sgpr_count", "not valid YAML"],
        ["    .sgpr_count: 16", "    .sgpr_count: 16\n    .sgpr_count: 17", "17", "twice"],
        [".amdgpu_metadata\n", "", "---", "needs `.amdgpu_metadata` above"],
        [".amdgpu_metadata\n", ".amdgpu_metdata\n", "metdata", "did you mean `.amdgpu_metadata`"],
        [".end_amdgpu_metadata", "", ".amdgpu_metadata", ".end_amdgpu_metadata"],
    ]);
}

#[test]
#[rustfmt::skip]
fn descriptor() {
    check(&[
        ["accum_offset 8", "accum_offset 6", "accum_offset 6", "multiple of 4"],
        ["accum_offset 8", "accum_offset 16", "accum_offset 16", "together"],
        [".amdhsa_accum_offset 8", "", ".amdhsa_kernel scale", "add `.amdhsa_accum_offset"],
        ["kernarg_size 24", "kernarg_size 16", "preload_length", "count dwords"],
        ["kernarg_size 24", "user_sgpr_count 2", "user_sgpr_count", "remove this line"],
        ["kernarg_size 24", "kernarg_sise 24", "kernarg_sise", "did you mean `.amdhsa_kernarg_size`"],
        ["kernarg_size 24", "wavefront_size32 0", "size32", "the target is gfx942"],
        ["kernarg_size 24", "reserve_xnack_mask 0", "xnack", "--target gfx942:xnack-"],
        ["next_free_sgpr 10", "next_free_sgpr 200", "sgpr 200", "out of range on gfx942"],
        ["next_free_sgpr 10", "next_free_sgpr SGPRS", "SGPRS", "undefined symbol `SGPRS`"],
        ["kernarg_size 24", "kernarg_size BYTES", "BYTES", "undefined symbol `BYTES`"],
        [".amdhsa_kernel scale\n", "", ".amdhsa_", "needs `.amdhsa_kernel` above"],
        [".end_amdhsa_kernel\n", "", ".amdgpu_metadata", "close the block"],
    ]);
}

#[test]
#[rustfmt::skip]
fn symbols() {
    check(&[
        ["v_mov_b32 v5, 0", "v_mov_b32 v5, vv5", "vv5", "did you mean `v5`"],
        ["v_mov_b32 v5, 0", ".macro m\ns_mov_b32 s0, TILE\n.endm\nm\nm", "TILE", "-D TILE="],
        ["v_mov_b32 v5, 0", "s_mov_b32 s0, .Lbdy", ".Lbdy", "did you mean `.Lbody`"],
        ["v_mov_b32 v5, 0", "s_mov_b32 s0, scale@abs32@lo", "s0, scale", "s_getpc_b64"],
        ["v_mov_b32 v5, 0", ".if WIDE > 1\n.endif", "WIDE", "undefined symbol `WIDE`"],
        ["v_mov_b32 v5, 0", ".set v_sum, 5\nv_mov_b32 v[v_su], 0\nv_not_b32 v5, v[v_su]", "v[v_su], 0", "did you mean `v_sum`"],
        ["v_mov_b32 v5, 0", "s_load_dword s8, s[0:1], AT", "AT", "undefined symbol `AT`"],
        ["v_mov_b32 v5, 0", "s_mov_b32 s4,COUNT*4", "COUNT", "undefined symbol `COUNT`"],
        ["v_mov_b32 v5, 0", "v_mad_u32_u24 v1, COUNT, v0, v0", "COUNT", "undefined symbol `COUNT`"],
        ["v_mov_b32 v5, 0", ".rept N\ns_nop 0\n.endr", ".rept", "-D N="],
        ["v_mov_b32 v5, 0", "\u{a0}s_nop 0", "s_nop", "U+00A0"],
        ["s_branch .Lbody", "s_branch 1f", "1f", "needs a `1:` below"],
        ["v_mov_b32 v5, 0", ".if 1\n.endif\n.macro m\n.if 2\n.endm\nm", ".if 2", "no `.endif`"],
        ["s_branch .Lbody", "s_branch .Lbdy", ".Lbdy", "did you mean `.Lbody`"],
        ["v_mov_b32 v5, 0", ".print \"open", "open", "never closed"],
        ["s_branch .Lbody", "s_branch body", "s_branch", "undefined symbol `body`"],
        [".amdhsa_kernel scale", ".amdhsa_kernel scal", "kernel scal", "did you mean `scale`"],
    ]);
}

#[test]
#[rustfmt::skip]
fn operands() {
    let cases = [
        ["ds_read_b128 v[7:10], v0", "`v[7:10]` starts on an odd register"],
        ["here: v_add_f64 v[1:2], v[3:4], v[4:5]", "several operands start on an odd register"],
        [".set r, 2\n.rept 3\nv_add_f64 v[0:1], v[2:3], v[r : r + 1]\n.set r, r + 3\n.endr", "`v[r : r + 1]` starts on an odd"],
        [".macro m r\n\tds_read_b64\tv[\\r:\\r+1], v0\n.endm\nm 2\nm 3\nm 5", "`v[3:3+1]` starts on an odd"],
        ["s_load_dwordx4 s[2:5], s[0:1], 0", "a longer tuple on a multiple of 4"],
        ["s_load_dwordx4 s[4:5], s[0:1], 0", "takes 4 SGPRs in place of `s[4:5]`"],
        ["global_load_dword v1, v0, off", "takes 2 VGPRs in place of `v0`"],
        ["s_add_u32 s0, v0, 1", "takes 1 SGPR in place of `v0`"],
        ["s_mov_b32 s104, 0", "the SGPRs at s101"],
        ["v_add_f32 v0, s0, s1", "at most one SGPR or literal"],
        ["v_fma_f32 v0, 1.5, v1, v2", "only the first source of a 32-bit encoding"],
        ["s_add_u32 s0, 1000, 2000", "room for one literal"],
        ["s_movk_i32 s0, 0x12345", "`0x12345` does not fit"],
        ["v_cmp_eq_u32 vcc_lo, v0, v1", "in wave64 a lane mask is `vcc`"],
        ["v_cndmask_b32 v0, v1, v2, s0", "a lane mask takes 2 SGPRs"],
        ["global_load_dword v5, v0, s[2:3] offset:4 glc slc", "does not take `glc slc` here on gfx942"],
        ["global_load_dword v5, v0, s[2:3] offset:8192", "from -4096 to 4095"],
        ["global_load_b32 v0, v1, s[0:1]", "which has `global_load_dword`"],
        ["s_wait_loadcnt 0", "write `s_waitcnt vmcnt(N)`"],
        ["v_add_u32 v0, vcc, v1, v2", "takes 3 operands, not 4"],
    ];
    for [code, words] in cases {
        let blamed = code.lines().find(|line| line.contains('_')).unwrap();
        check(&[["v_mov_b32 v5, 0", code, blamed, words]]);
    }
}

#[test]
#[rustfmt::skip]
fn nothing_changes_the_code_in_silence() {
    let at = "v_mov_b32 v5, 0";
    let entry = &GOOD[GOOD.find("  - .name: scale").unwrap()..GOOD.find("...").unwrap()];
    let entry = entry.replace(".sgpr_count: 16", ".sgpr_count: 17");
    check(&[
        [at, "#if 0\ns_trap 2\n#endif", "#if 0", "runs only on a `.S` file"],
        ["    .sgpr_count: 16", "#ifdef BIG\n    .sgpr_count: 16\n#endif", "#ifdef", "needs the C preprocessor"],
        [at, ".end", ".end", "the statements after it are left out"],
        [".amdgpu_metadata", ".amdhsa_kernel scale ; again\n.amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8\n.amdhsa_accum_offset 8\n.end_amdhsa_kernel\n.amdgpu_metadata", "again", "a second `.amdhsa_kernel`"],
        ["amdhsa.kernels:\n", &format!("amdhsa.kernels:\n{entry}"), "- .name: scale", "two entries named `scale`"],
        [at, ".err", ".err", ".err encountered"],
        [at, ".error \"no such tile\"", ".error", "no such tile"],
        [at, ".print \"tile is 4\"", ".print", "tile is 4"],
        [at, ".amdgcn_target \"amdgcn-amd-amdhsa--gfx950\"", "gfx950", "being built for gfx942"],
        [at, ".amdhsa_code_object_version 6", "version 6", "being built as version 5"],
    ]);
    let harmless = "# if the lane is off, skip it\n# 12 \"k.S\" 2\n/*\n#if 0\n*/\n.if 0\n.end\n.endif";
    assert_eq!(build(&GOOD.replacen(at, harmless, 1)).diagnostics, []);
}

#[test]
#[rustfmt::skip]
fn targets_and_old_formats() {
    check(&[
        ["--gfx942", "--gfx940", "amdgcn_target", "use gfx942"],
        ["amdhsa--", "amdhsa-unknown-", "amdgcn_target", "read as `amdgcn-amd-amdhsa--gfx942`"],
        ["version 5", "version 3", "version 3", "4, 5 or 6"],
        ["s_nop 1", "s_nop\u{a0}1", "s_nop\u{a0}", "U+00A0 is not ASCII"],
        ["s_nop 1", "v_dual_mov_b32 v0, v1", "v_dual", "not supported on gfx942"],
        [".text", ".hsa_code_object_version 2,1\n.amdgpu_hsa_kernel k", "2,1", "version 2"],
        [".text", "k.co:\tfile format elf64-amdgpu\nDisassembly of section", "k.co", "disasm"],
        [".text", "launches:\n  - grid: 1", "launches", "this is a launch file"],
    ]);
}

#[test]
#[rustfmt::skip]
fn a_buffer_offset_must_fit() {
    let [at, load] = ["v_mov_b32 v5, 0", "buffer_load_dword v5, v0, s[4:7], 0 offen"];
    check(&[
        [at, &format!("{load} offset:4096"), "4096", "only its low 12 bits"],
        [at, &format!(".irp k, 3, 4, 5\n{load} offset:1024 * \\k nt\n.endr"), "1024", "only its low 12 bits"],
        [at, &format!("{load} offset:FAR"), "FAR", "undefined symbol `FAR`"],
    ]);
    let odd = format!(".macro m rest\n{load} offset:\\rest\n.endm\nm \"4095 nt\"\n{load} offset:0xfff");
    assert_eq!(build(&GOOD.replacen(at, &odd, 1)).diagnostics, []);
}
