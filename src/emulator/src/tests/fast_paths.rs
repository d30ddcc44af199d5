//! Chains and regular accesses must give what the general forms give.

use proptest::prelude::*;

use super::Case;
use crate::run::{Observer, Workgroup};

/// `A` may be any source, and `V` is a VGPR.
const ARITHMETIC: &[&str] = &[
    "v_mov_b32 V, A",
    "v_add_nc_u32 V, A, V",
    "v_add_nc_u32 V, V, A",
    "v_add3_u32 V, A, V, V",
    "v_add3_u32 V, V, V, A",
    "v_and_b32 V, A, V",
    "v_or_b32 V, A, V",
    "v_xor_b32 V, V, A",
    "v_lshlrev_b32 V, A, V",
    "v_lshrrev_b32 V, A, V",
    "v_lshrrev_b32 V, V, A",
    "v_ashrrev_i32 V, A, V",
    "v_cvt_f32_ubyte0 V, A",
    "v_cvt_f32_ubyte2 V, V",
    "v_mul_u32_u24 V, A, V",
    "v_add_f32 F, F, 0.5",
    "v_add_f32 F, -F, F",
    "v_mul_f32 F, 0x20000000, F",
    "v_mul_f32 F, F, F clamp",
    "v_fma_f32 F, F, F, F",
    "v_fmac_f32 F, -0.5, F",
    "v_fmamk_f32 F, F, 0x3e99999a, F",
    "v_fmaak_f32 F, F, F, 0x3e99999a",
    "s_nop 0",
];

/// Few registers, so that results are often the next instruction's sources. The floats have their
/// own, which keeps out NaNs, whose payloads depend on the host's order of operands.
fn fill_in(pattern: &str, mut choices: u32) -> String {
    let mut choose = |options: &[&'static str]| {
        choices = choices.rotate_right(5);
        options[choices as usize % options.len()]
    };
    let parts = pattern.chars().map(|letter| match letter {
        'V' => choose(&["v0", "v1", "v2"]).into(),
        'A' => choose(&["v0", "v1", "v2", "s0", "5", "0x12345"]).into(),
        'F' => choose(&["v3", "v4", "v5"]).into(),
        other => other.to_string(),
    });
    parts.collect()
}

/// Makes the run loop take each instruction on its own.
struct Watching;

impl Observer for Watching {}

fn end_of(case: &Case, observer: &mut impl Observer) -> Workgroup {
    let context = case.context();
    let mut workgroup = Workgroup::new(&context, 0, observer);
    while !workgroup.is_finished() {
        workgroup.run_turn(&context, observer).unwrap();
    }
    workgroup
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(24)
    })]

    #[test]
    fn a_chain_gives_what_its_instructions_give(
        lines in prop::collection::vec((prop::sample::select(ARITHMETIC), any::<u32>()), 40),
        target in prop::sample::select(&["gfx1030", "gfx1030 wave64"][..]),
        unusual in prop::sample::select(&["", "", "", "s_mov_b32 exec_lo, 6", "s_denorm_mode 0", "s_round_mode 1"][..]),
    ) {
        let lines: Vec<String> = lines.iter().map(|&(it, choices)| fill_in(it, choices)).collect();
        let body = format!(
            "v_mul_lo_u32 v1, v0, 0x9e3779b9\nv_not_b32 v2, v1\nv_cvt_f32_u32 v3, v0
            v_mul_f32 v3, 0x3c23d70a, v3\nv_mov_b32 v4, v0\nv_sub_f32 v5, 0.5, v3
            s_denorm_mode 15\n{unusual}\n{}",
            lines.join("\n")
        );
        let case = Case::new(target, &body);
        let [quick, plain] = [end_of(&case, &mut ()), end_of(&case, &mut Watching)];
        prop_assert_eq!(&quick.waves[0].vgprs[..6], &plain.waves[0].vgprs[..6]);
        prop_assert_eq!(quick.steps(), plain.steps());
    }
}

/// With half of the lanes at a time, no access is regular.
#[test]
fn a_regular_access_gives_what_two_halves_give() {
    let accesses = [
        "global_load_dwordx4 v[4:7], v1, s[0:1] offset:OFFSET",
        "global_load_dwordx2 v[2:3], v[2:3], off offset:OFFSET",
        "global_store_dwordx2 v1, v[0:1], s[0:1] offset:OFFSET",
        "flat_store_dword v[2:3], v0 offset:OFFSET",
        "buffer_load_dwordx2 v[0:1], v1, s[8:11], 4 offen offset:OFFSET",
        "buffer_store_dword v0, v1, s[8:11], 0 offen offset:OFFSET",
        "v_and_b32 v1, 0x180, v1\nglobal_load_dwordx2 v[2:3], v1, s[0:1] offset:OFFSET",
        "ds_write_b128 v1, v[0:3] offset:OFFSET",
        "ds_read_b64 v[0:1], v1 offset:OFFSET",
        "v_and_b32 v1, 0x180, v1\nds_read_b128 v[0:3], v1 offset:OFFSET",
        "v_xor_b32 v1, 24, v1\nds_read_b32 v2, v1 offset:OFFSET\nglobal_load_dword v3, v1, s[0:1]",
        "v_lshrrev_b32 v1, 1, v1\nds_read2_b32 v[0:1], v1 offset0:190 offset1:193",
        "ds_read2_b32 v[0:1], v1 offset0:1 offset1:3",
    ];
    // In the middle, flush with the end, over it, over the buffer's range, and misaligned.
    for (offset, straddle) in
        [(0, false), (8, true), (504, false), (512, true), (300, false), (2, false)]
    {
        let finish = |access: &dyn Fn(&str) -> String| {
            let setup = "s_mov_b64 s[8:9], s[0:1]\ns_mov_b32 s10, 800\ns_mov_b32 s11, 0x20000";
            let again = "v_mbcnt_lo_u32_b32 v1, -1, 0\nv_mbcnt_hi_u32_b32 v1, -1, v1
                v_lshlrev_b32 v1, 3, v1\nv_mov_b32 v3, s1\nv_add_co_u32 v2, vcc, s0, v1
                v_addc_co_u32 v3, vcc, 0, v3, vcc";
            let fold = "v_add3_u32 v8, v8, v0, v1\nv_add3_u32 v8, v8, v2, v3";
            let parts = accesses.map(|it| {
                format!("{again}\n{}\n{fold}", access(&it.replace("OFFSET", &offset.to_string())))
            });
            let mut case = Case::new("gfx942", &format!("{setup}\n{}", parts.join("\n")));
            case.dispatch.lds_bytes = 1024;
            case.options.straddle = straddle;
            let end = end_of(&case, &mut ());
            let outcome = case.run();
            let registers = end.waves[0].vgprs[..9].to_vec();
            (registers, end.lds, outcome.buffers, outcome.written, outcome.bytes_moved)
        };
        let in_halves = |access: &str| {
            format!(
                "s_mov_b32 exec_hi, 0\n{access}\ns_not_b64 exec, exec\n{access}\ns_mov_b64 exec, -1"
            )
        };
        assert!(finish(&str::to_owned) == finish(&in_halves), "at offset {offset}");
    }
}
