//! A source that is written from a program builds to that program again.

use std::path::Path;

use crate::testing::{assemble, kernel, kernel_with, with_toolchain};
use base::Cancel;
use code_object::Program;

/// The source of a program or of one of its kernels, and what is said of it.
fn written(program: &Program, only: Option<&str>) -> (String, Vec<String>) {
    let only = only.map(|name| program.object.kernel(name).unwrap());
    let (text, findings) =
        with_toolchain(|it| it.source_of(program, only, Path::new("k.co"), &Cancel::default()));
    (text.unwrap(), findings.into_iter().map(|finding| finding.message).collect())
}

/// Holds the rebuilt bytes against the original's, and looks for each of `lines` in the source.
#[track_caller]
fn check(source: &str, lines: &[&str]) -> String {
    let program = assemble(source);
    let (text, said) = written(&program, None);
    assert!(said.is_empty(), "{said:?}\n{text}");
    let before = program.object;
    let after = assemble(&text).object;
    for name in [".text", ".rodata", ".note"] {
        let [before, after] =
            [&before, &after].map(|it| it.section(name).map(|at| it.contents(at)));
        assert_eq!(before, after, "{name} of\n{text}");
    }
    lines.iter().for_each(|line| assert!(text.contains(line), "no `{line}` in\n{text}"));
    text
}

#[test]
fn descriptors_of_every_generation_become_directives() {
    for target in
        ["gfx900", "gfx908", "gfx90a:xnack-", "gfx950", "gfx1030", "gfx1100", "gfx1201", "gfx1250"]
    {
        let source = kernel_with(target, "s_endpgm", ".amdhsa_exception_int_div_zero 1", "");
        let text = check(&source, &["\n.amdhsa_kernel k", "  .amdhsa_exception_int_div_zero 1"]);
        assert!(text.contains(target));
    }
    let body = "v_cmp_eq_u32 vcc, 0, v0";
    check(
        &kernel_with("gfx1100", body, ".amdhsa_wavefront_size32 0", ""),
        &["  v_cmp_eq_u32_e32 vcc,"],
    );
}

#[test]
fn a_descriptor_that_no_directives_give_stays_as_words() {
    let source = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\n.text\n.p2align 8\n.globl k\n\
        .protected k\nk: s_endpgm\n.rodata\n.p2align 6\n.globl k.kd\nk.kd: .quad 0, 0, k-k.kd, 7, 0, 0, 0, 0";
    check(source, &["No directives give exactly"]);
}

#[test]
fn words_that_do_not_survive_stay_words() {
    // The first sets a bit that its text does not show. The second is no instruction.
    let source = kernel("gfx942", ".long 0xc0022000, 0\n.long 0xffffffff\ns_endpgm");
    check(&source, &[".long 0xc0022000, 0x00000000 // s_load_dword s0,", ".long 0xffffffff"]);
}

#[test]
fn words_from_other_assemblers_are_written_as_instructions() {
    for (target, words, line) in [
        ("gfx942", "0xd3b10000, 0x18020902", "v_pk_mul_f32 v[0:1], v[2:3], v[4:5]"),
        ("gfx942", "0xdc508000, 0x017f0902", "global_load_dword v1, v[2:3], off"),
        ("gfx1100", "0xd4460003, 0x02020100", "v_cmp_ge_i32_e64 s3, v0, v0"),
        (
            "gfx1201",
            "0xc94a0101, 0x03040102",
            "v_dual_sub_f32 v3, v1, v0 :: v_dual_sub_f32 v4, v2, v0",
        ),
        ("gfx1250", "0xd0310000, 0, 0x7c7c2420", "tensor_load_to_lds s[32:35], s[36:43]"),
    ] {
        let source = kernel(target, &format!(".long {words}\ns_endpgm"));
        let (text, said) = written(&assemble(&source), None);
        assert!(said.is_empty() && text.contains(&format!("\n  {line}\n")), "{said:?}\n{text}");
    }
}

#[test]
fn text_that_reads_as_something_else_stays_text() {
    let keys = ".args: [{.name: !str 12, .size: 4, .offset: 0, .value_kind: by_value},\
        {.name: !str true, .type_name: \"a: b, #c\", .size: 4, .offset: 4, .value_kind: by_value}]";
    check(&kernel_with("gfx942", "s_endpgm", "", keys), &["!str \"12\"", "!str \"true\""]);
}

#[test]
fn distances_follow_the_code_when_it_moves() {
    let body = "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, table@rel32@lo+8\ns_addc_u32 s5, s5, table@rel32@hi+16\n\
        s_getpc_b64 s[6:7]\ns_add_i32 s8, far, 4\ns_add_u32 s6, s6, s8\ns_addc_u32 s7, s7, 0\n\
        s_cbranch_scc0 far\ns_nop 7\nfar: s_endpgm\n.rodata\n.p2align 2\ntable: .long 5, 6";
    let text = check(&kernel("gfx942", body), &["s_cbranch_scc0 .L", "@rel32@lo", "@rel32@hi"]);
    let moved = assemble(&text.replace("  s_nop 7\n", "  s_nop 7\n  s_nop 1\n  s_nop 2\n"));
    let word =
        |index: usize, word: usize| i64::from(moved.code[index].instruction.words[word] as i32);
    let end = moved.code.last().unwrap().address;
    let datum = moved.code[1].address.wrapping_add_signed(word(1, 1));
    assert_eq!(moved.object.bytes_at(datum..datum + 4), Some(&[6, 0, 0, 0][..]));
    assert_eq!(moved.code[4].address.wrapping_add_signed(word(4, 1) + 4), end);
    assert_eq!(moved.code[7].instruction.branch_target(moved.code[7].address), Some(end));
}

#[test]
fn only_a_distance_that_matters_is_warned_of() {
    check(
        &kernel("gfx1250", "s_get_pc_i64 s[4:5]\ns_prefetch_inst s[4:5], 0x1000, m0, 31\ns_endpgm"),
        &[],
    );
    let body = "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, s2\ns_setpc_b64 s[4:5]";
    let (_, said) = written(&assemble(&kernel("gfx942", body)), None);
    assert_eq!(said, ["could not follow 1 use of the program counter"]);
}

#[test]
fn one_kernel_comes_out_with_what_it_needs() {
    let named = |name: &str, body: &str| {
        let source = kernel("gfx942", body)
            .replace("k.kd", &format!("{name}.kd"))
            .replace("k,@", &format!("{name},@"));
        format!(".text\n.p2align 8\n{name}{}", source[1..].replace(" k\n", &format!(" {name}\n")))
    };
    let call = "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, helper@rel32@lo+4\n\
        s_addc_u32 s5, s5, helper@rel32@hi+12\ns_setpc_b64 s[4:5]";
    let kernels = [
        named("first", "s_nop 1\n.Lshared: s_endpgm"),
        named("second", "s_nop 2\ns_branch .Lshared"),
        named("between", "s_endpgm\n.size between, 4\n.type other,@function\nother: s_nop 3"),
        named("third", call),
        named(
            "fourth",
            "s_nop 4\ns_endpgm\n.size fourth, 8\n.type helper,@function\nhelper: s_nop 5",
        ),
    ];
    let program = assemble(&kernels.concat());
    for (name, kept) in
        [("first", &["first"][..]), ("second", &["first", "second"]), ("third", &["third"])]
    {
        let (text, said) = written(&program, Some(name));
        assert!(
            said.is_empty() && text.contains("helper:") && !text.contains("s_nop 4"),
            "{said:?}\n{text}"
        );
        let object = assemble(&text).object;
        assert_eq!(object.kernels.iter().map(|it| &it.name).collect::<Vec<_>>(), kept);
        assert_eq!(object.metadata.unwrap().kernels.len(), kept.len());
    }
}
