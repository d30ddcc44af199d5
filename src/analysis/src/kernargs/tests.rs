//! The map of small kernels, each with one way of getting at its arguments.

use super::*;
use toolchain::testing::{assemble, kernel_with};

/// `p` is 8 bytes at 0, `a` 4 at 8, `h` 2 at 14, and `q` 8 at 16.
const ARGS: &str = ".args: [\
    {.name: p, .offset: 0, .size: 8, .value_kind: global_buffer}, \
    {.name: a, .offset: 8, .size: 4, .value_kind: by_value}, \
    {.name: h, .offset: 14, .size: 2, .value_kind: by_value}, \
    {.name: q, .offset: 16, .size: 8, .value_kind: global_buffer}]";

fn analysed(target: &str, directives: &str, body: &str) -> (Program, Cfg, Kernargs) {
    let body = format!("{}\ns_endpgm", body.replace("; ", "\n"));
    let program = assemble(&kernel_with(target, &body, directives, ARGS));
    let cfg = Cfg::of(&program, &program.object.kernels[0]);
    let kernargs = Kernargs::of(&program, &program.object.kernels[0], &cfg);
    (program, cfg, kernargs)
}

/// Statements of `body` are separated by `; `. Arguments that are unused are left out of `expected`.
#[track_caller]
fn check(target: &str, directives: &str, body: &str, expected: &str) {
    let layout = analysed(target, directives, body).2.layout;
    let show = |slot: &Slot| {
        let line = layout.load_span(slot).map(|span| format!("line {}", span.line));
        let words = [&slot.name, slot.how.name(), &slot.registers(), &line.unwrap_or_default()];
        words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    };
    let shown: Vec<_> =
        layout.args.iter().filter(|slot| slot.how != How::Unused).map(show).collect();
    assert_eq!(shown.join("; "), expected);
}

#[test]
fn one_load_may_bring_several_arguments() {
    let expected = "p loaded s[4:5] line 1; a loaded s6 line 1; h loaded s7 bits 31:16 line 1";
    check("gfx942", "", "s_load_dwordx4 s[4:7], s[0:1], 0", expected);
}

#[test]
fn the_pointer_is_followed_through_copies_additions_and_offsets() {
    for (target, body) in [
        ("gfx942", "s_mov_b64 s[8:9], s[0:1]; s_mov_b64 s[0:1], 0; s_load_dword s4, s[8:9], 8"),
        ("gfx942", "s_add_u32 s8, 12, s0; s_addc_u32 s9, s1, 0; s_load_dword s4, s[8:9], -4"),
        ("gfx906", "s_movk_i32 s8, 4; s_add_i32 s8, s8, 2; s_load_dword s4, s[0:1], s8 offset:2"),
        ("gfx1201", "s_nop 0; s_add_nc_u64 s[8:9], s[0:1], 8; s_load_b32 s4, s[8:9], 0"),
    ] {
        check(target, "", body, "a loaded s4 line 3");
    }
}

#[test]
fn the_pointer_may_start_anywhere() {
    let dispatch = ".amdhsa_user_sgpr_dispatch_ptr 1";
    let body = "s_load_dword s6, s[0:1], 0; s_load_dword s7, s[2:3], 8";
    check("gfx942", dispatch, body, "a loaded s7 line 2");
    let from_packet = "s_load_dwordx2 s[6:7], s[0:1], 40; s_load_dword s8, s[6:7], 8";
    check("gfx942", dispatch, from_packet, "a loaded s8 line 2");
}

#[test]
fn a_pointer_that_was_loaded_is_not_the_kernarg_pointer() {
    let body = "s_load_dwordx2 s[0:1], s[0:1], 0; s_load_dword s4, s[0:1], 8";
    check("gfx942", "", body, "p loaded s[0:1] line 1");
}

#[test]
fn small_arguments_may_come_by_narrow_loads() {
    check("gfx1201", "", "s_load_u16 s4, s[0:1], 14", "h loaded s4 bits 15:0 line 1");
    let vector = "v_mov_b32 v1, 0; global_load_ushort v1, v1, s[0:1] offset:14";
    check("gfx942", "", vector, "h loaded line 2");
}

#[test]
fn preloading_may_end_inside_an_argument() {
    let body = "s_nop 0; .p2align 8; s_load_dword s9, s[0:1], 20";
    let preload = ".amdhsa_user_sgpr_kernarg_preload_length 3\n\
        .amdhsa_user_sgpr_kernarg_preload_offset 2";
    let expected = "a preloaded s2; h preloaded s3 bits 31:16; q split s4, s9 line 3";
    check("gfx942", preload, body, expected);
}

#[test]
fn what_cannot_be_followed_is_unknown() {
    for rest in [
        "s_load_dword s4, s[0:1], s2",
        "v_mov_b32 v0, s0",
        "s_add_u32 s0, s0, s2",
        "s_setpc_b64 s[6:7]",
        "1: s_add_u32 s0, s0, 64; s_cbranch_scc0 1b",
    ] {
        let body = format!("s_load_dwordx2 s[6:7], s[0:1], 0; {rest}");
        check("gfx942", "", &body, "p loaded s[6:7] line 1; a unknown; h unknown; q unknown");
    }
}

#[test]
fn holdings_follow_copies_and_overwrites() {
    let body = "s_load_dword s4, s[0:1], 8; s_mov_b32 s5, s4; s_mov_b64 s[0:1], 0; \
        s_cbranch_vccz 1f; s_mov_b32 s4, 0; 1:";
    let (program, cfg, kernargs) = analysed("gfx942", "", body);
    let holding = |sgpr, content, certain| Holding { sgpr, content, certain };
    let expected = [
        holding(2, Content::Entry(abi::EntryValue::WorkgroupId(0)), true),
        holding(4, Content::Bytes(8..12), false),
        holding(5, Content::Bytes(8..12), true),
    ];
    assert_eq!(kernargs.holdings(&program, &cfg, 5).unwrap(), expected);
    assert_eq!(kernargs.uses(&(8..12)).collect::<Vec<_>>(), [1]);
}

#[test]
fn a_gain_that_needs_no_reordering_says_so() {
    let body = "s_load_dword s4, s[0:1], 8; s_load_dwordx2 s[6:7], s[0:1], 16; \
        s_store_dword s4, s[6:7], 0";
    let (program, _, kernargs) = analysed("gfx942", "", body);
    assert_eq!(
        kernargs.reordering(&program.object.kernels[0]).unwrap().verdict(),
        "reordering would gain nothing (the present order allows 2 arguments preloaded, not 0; 0 loads, not 2)"
    );
}

#[test]
fn reordering_is_credited_only_with_what_needs_it_and_drops_no_argument() {
    let args = ".args: [{.name: unused, .offset: 0, .size: 56, .value_kind: by_value}, \
        {.name: p, .offset: 56, .size: 8, .value_kind: global_buffer}]";
    let body = "s_load_dwordx2 s[4:5], s[0:1], 56\ns_store_dword s2, s[4:5], 0\ns_endpgm";
    let program = assemble(&kernel_with("gfx942", body, "", args));
    let kernel = &program.object.kernels[0];
    let kernargs = Kernargs::of(&program, kernel, &Cfg::of(&program, kernel));
    let reordering = kernargs.reordering(kernel).unwrap();
    assert_eq!(
        reordering.verdict(),
        "reordering would give 1 argument preloaded, not 0; 0 loads, not 1"
    );
    assert_eq!(reordering.origins, [1, 0]);
}
