//! Counts that were worked out by hand.

use std::num::NonZero;

use super::{Counts, Profile};
use base::Cancel;
use emulator::testing::Case;

fn profile(case: &Case) -> Profile {
    Profile::of(&case.program, &case.dispatch, &case.options, &Cancel::default()).unwrap()
}

/// The counts of the last statement of `body`. Statements are separated by `; `.
fn last(target: &str, body: &str) -> Counts {
    let case = Case::new(target, &body.replace("; ", "\n"));
    let line = body.split("; ").count() as u32 + 1;
    *profile(&case).lines.iter().find(|(span, _)| span.line == line).unwrap().1
}

/// Each lane's address is `stride` bytes past that of the lane before.
#[track_caller]
fn check_strides(target: &str, instruction: &str, strides: &[(u32, u64)]) {
    for &(stride, expected) in strides {
        let counts = last(target, &format!("v_mul_u32_u24 v1, {stride}, v0; {instruction}"));
        assert_eq!(counts.bank_conflicts, expected, "{instruction} by {stride} on {target}");
    }
}

#[test]
fn dwords_conflict_when_linear_strided_padded_or_broadcast() {
    // Two phases of 32 lanes. A column of a 32-dword row has one bank: 31 extra cycles in each.
    let two_phases = [(4, 0), (8, 2), (16, 6), (128, 62), (132, 0), (0, 0), (1, 0)];
    for target in ["gfx906", "gfx942", "gfx1030 wave64"] {
        check_strides(target, "ds_read_b32 v2, v1", &two_phases);
    }
    check_strides("gfx950", "ds_write_b32 v1, v2", &two_phases);
    // One phase of 64 lanes over 64 banks.
    check_strides(
        "gfx950",
        "ds_read_b32 v2, v1",
        &[(4, 0), (8, 1), (128, 31), (256, 63), (260, 0)],
    );
    for target in ["gfx1100", "gfx1201"] {
        check_strides(target, "ds_load_b32 v2, v1", &[(4, 0), (8, 1), (128, 31), (132, 0), (0, 0)]);
    }
}

#[test]
fn wide_accesses_take_more_phases_of_fewer_lanes() {
    check_strides("gfx942", "ds_read_b64 v[2:3], v1", &[(8, 0), (16, 4), (128, 60), (136, 0)]);
    check_strides("gfx942", "ds_read_b128 v[2:5], v1", &[(16, 0), (32, 8), (128, 56), (144, 0)]);
    check_strides("gfx942", "ds_write_b128 v1, v[2:5]", &[(16, 0), (128, 56), (144, 0)]);
    check_strides("gfx950", "ds_read_b128 v[2:5], v1", &[(16, 0), (128, 28), (256, 60), (272, 0)]);
    check_strides("gfx942", "ds_read2_b32 v[2:3], v1 offset1:1", &[(4, 0), (8, 4)]);
}

#[test]
fn wide_loads_pair_distant_lanes_until_gfx12() {
    // Lanes 0 and 20, or 0 and 4, are alone and meet in banks 0 to 3.
    for (target, instruction, expected) in [
        ("gfx942", "ds_read_b128 v[2:5], v1", [1, 0]),
        ("gfx950", "ds_read_b128 v[2:5], v1", [1, 0]),
        ("gfx1100 wave64", "ds_load_b128 v[2:5], v1", [1, 0]),
        ("gfx1201 wave64", "ds_load_b128 v[2:5], v1", [0, 1]),
        ("gfx942", "ds_write_b128 v1, v[2:5]", [0, 1]),
    ] {
        let conflicts = ["0x100001", "0x11"].map(|lanes| {
            let body = format!("v_lshlrev_b32 v1, 6, v0; s_mov_b64 exec, {lanes}; {instruction}");
            last(target, &body).bank_conflicts
        });
        assert_eq!(conflicts, expected, "{instruction} on {target}");
    }
}

#[test]
fn atomics_on_one_dword_queue() {
    check_strides("gfx942", "ds_add_u32 v1, v2", &[(4, 0), (0, 62)]);
    check_strides("gfx942", "ds_write_b32 v1, v2", &[(0, 0)]);
}

#[test]
fn cache_lines_count_once_for_each_instruction() {
    for (target, stride, offset, expected) in [
        ("gfx942", 4, 0, (2, 2)),
        ("gfx942", 4, 4, (3, 2)),
        ("gfx942", 16, 0, (8, 2)),
        ("gfx942", 0, 126, (2, 1)),
        ("gfx90a", 4, 0, (4, 4)),
        ("gfx1030", 32, 0, (8, 1)),
    ] {
        let load = format!("global_load_dword v2, v1, s[0:1] offset:{offset}");
        let counts = last(target, &format!("v_mul_u32_u24 v1, {stride}, v0; {load}"));
        assert_eq!((counts.cache_lines, counts.fewest_cache_lines), expected, "{target} {stride}");
    }
}

#[test]
fn flops_are_those_of_the_active_lanes() {
    let fma = last("gfx942", "s_mov_b64 exec, 0xff; v_pk_fma_f32 v[2:3], v[4:5], v[4:5], v[4:5]");
    assert_eq!((fma.flops, fma.activity().as_deref()), (8 * 4, Some("12%")));
    assert_eq!(last("gfx942", "v_mfma_f32_16x16x4_f32 a[0:3], v1, v2, 0").flops, 2 * 16 * 16 * 4);
    let pair = last("gfx1100", "v_dual_fmac_f32 v2, v0, v1 :: v_dual_add_f32 v3, v1, v0");
    assert_eq!((pair.count, pair.flops), (1, 32 * 3));
    assert_eq!(last("gfx942", "v_add_u32 v1, v0, v0").flops, 0);
}

#[test]
fn totals_agree_with_a_plain_run_on_any_number_of_threads() {
    let body = ".macro twice\nv_add_f32 v2, v2, v2\nv_add_f32 v2, v2, v2\n.endm\ns_mov_b32 s4, 3\n\
        1: twice\nglobal_store_byte v0, v2, s[0:1]\ns_sub_u32 s4, s4, 1\ns_cbranch_scc0 1b";
    let mut case = Case::new("gfx942", body).sized([50, 1, 1], [96, 1, 1]);
    let outcome = crate::testing::run(&case);
    let first = profile(&case);
    assert_eq!(Some(first.total.count), outcome.instructions);
    assert_eq!(Some(first.total.bytes_loaded + first.total.bytes_stored), outcome.bytes_moved);
    assert_eq!(first.lines.values().map(|it| it.count).sum::<u64>(), first.total.count);
    let (call, counts) = first.calls.first_key_value().unwrap();
    assert_eq!((case.line(call.line), counts.count, counts.flops), ("1: twice", 800, 50 * 96 * 8));
    assert_eq!(first.mix[..2], [("vector", 800), ("scalar", 500)]);
    case.options.threads = NonZero::new(1);
    assert_eq!(profile(&case), first);
}
