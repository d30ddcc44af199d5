//! One edit to a correct kernel gives one finding, on the line to change.

use crate::toolchain::testing::build;

const GOOD: &str = include_str!("../../../tests/cases/scale/good.s");

/// Each case is the text to replace, its replacement, text on the line that is blamed, and words
/// of the message or its help.
#[track_caller]
fn check(cases: &[[&str; 4]]) {
    let mut wrong = Vec::new();
    for [old, new, blamed, words] in cases {
        assert!(GOOD.contains(old), "{old}");
        let source = GOOD.replacen(old, new, 1);
        let found = build(&source).diagnostics.into_iter().map(|finding| {
            let line = finding.span.unwrap().line.checked_sub(1);
            let line = line.and_then(|line| source.lines().nth(line as usize)).unwrap_or_default();
            (line, format!("{} ({})", finding.message, finding.help.unwrap_or_default()))
        });
        match &found.collect::<Vec<_>>()[..] {
            [(line, said)] if line.contains(blamed) && said.contains(words) => {}
            found => wrong.push(format!("{new:?} gave {found:#?}")),
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[rustfmt::skip]
fn metadata() {
    check(&[
        ["    .sgpr_count: 16\n", "", "- .name: scale", "lacks `.sgpr_count`"],
        [".sgpr_count", ".sgpr_cont", ".sgpr_cont", "did you mean `.sgpr_count`"],
        [".vgpr_count: 12", ".vgpr_count: VGPRS", "VGPRS", "not evaluated"],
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
        ["v_mov_b32 v5, 0", "global_load_dword v5, v0, s[2:3] glc", "glc", "invalid operand"],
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
