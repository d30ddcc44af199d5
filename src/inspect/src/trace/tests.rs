use std::sync::Arc;

use super::{Subject, Trace, trace};
use base::Cancel;
use emulator::testing::Case;

const STORE: &str = "global_store_dword v1, v2, s[0:1]";

fn case(target: &str, body: &str) -> Case {
    let body = format!("s_waitcnt lgkmcnt(0)\nv_lshlrev_b32 v1, 2, v0\n{body}");
    Case::with(target, &body, "", ".private_segment_fixed_size: 16")
}

fn traced(case: &Case, element: usize) -> Trace {
    let program = Arc::new(case.program.clone());
    let subject = Subject { buffer: 0, element };
    trace(&program, &case.dispatch, &case.options, subject, &Cancel::default()).unwrap()
}

/// Checks which elements of `data` one comes from, and that its trace passes through the lines
/// marked `//+` and avoids those marked `//-`.
#[track_caller]
fn check(case: &Case, element: usize, inputs: &str) -> Trace {
    let trace = traced(case, element);
    let source = &case.program.source;
    let lines: Vec<_> = trace.steps.iter().filter_map(|it| case.program.span(it.pc)).collect();
    for (number, text) in (1..).zip(source.files[0].lines()) {
        let is_there = lines.iter().any(|line| line.line == number);
        assert!(!text.ends_with(if is_there { "//-" } else { "//+" }), "{text}: {trace:#?}");
    }
    let elements = trace.inputs.iter().find(|it| it.starts_with("data["));
    assert_eq!(elements.map_or("", String::as_str), inputs, "{trace:#?}");
    trace
}

/// Loads each lane's element into `v3`, runs `body` and stores `v2`.
fn between(target: &str, body: &str) -> Case {
    case(target, &format!("global_load_dword v3, v1, s[0:1] //+\n{body}\n{STORE} //+"))
}

#[test]
fn a_select_is_followed_to_the_side_that_it_took() {
    let body = "v_xor_b32 v4, 1, v3 //+
        v_mov_b32 v5, 7 //-
        v_cmp_gt_u32 vcc, 8, v0 //+
        v_cndmask_b32 v2, v5, v4, vcc //+";
    let trace = check(&between("gfx942", body), 5, "data[5]");
    assert!(trace.steps.iter().all(|step| step.lane().is_none_or(|lane| lane == 5)), "{trace:#?}");
    assert!(trace.inputs.contains(&"ids: work-item id x".into()));
}

#[test]
fn cross_lane_operations_lead_to_the_other_lane() {
    for (target, body, inputs) in [
        ("gfx942", "v_mov_b32_dpp v2, v3 row_shr:2 //+", "data[3]"),
        ("gfx942", "v_add_u32_dpp v2, v3, v3 row_mirror //+", "data[5], data[10] (2 elements)"),
        ("gfx942", "v_readlane_b32 s4, v3, 40 //+\nv_mov_b32 v2, s4", "data[40]"),
        ("gfx942", "v_xor_b32 v4, 128, v1 //+\nds_bpermute_b32 v2, v4, v3", "data[37]"),
        ("gfx942", "v_mov_b32 v2, v3\nv_writelane_b32 v2, s0, 6 //-", "data[5]"),
        ("gfx1100", "v_permlanex16_b32 v2, v3, 0, 0 //+", "data[16]"),
        ("gfx1201 wave64", "v_permlane64_b32 v2, v3 //+", "data[37]"),
        (
            "gfx1100",
            "v_mov_b32 v4, 1 //-\nv_dual_mov_b32 v2, v3 :: v_dual_mov_b32 v5, v4",
            "data[5]",
        ),
    ] {
        check(&between(target, body), 5, inputs);
    }
}

#[test]
fn a_cross_lane_step_whose_source_is_its_destination_is_not_lost() {
    let with = |step: &str| format!("v_mov_b32 v2, v3\n{step} //+");
    for (target, step, inputs) in [
        ("gfx942", "v_mov_b32_dpp v2, v2 row_shr:2", "data[3]"),
        ("gfx942", "v_max_f32_dpp v2, v2, v2 row_shl:1", "data[6]"),
        ("gfx942", "v_min_f32_dpp v2, v2, v2 row_shr:1", "data[4] to data[5] (2 elements)"),
        ("gfx942", "v_or_b32_dpp v2, v2, v2 row_mirror", "data[5], data[10] (2 elements)"),
        ("gfx942", "ds_swizzle_b32 v2, v2 offset:swizzle(SWAP, 8)", "data[13]"),
        ("gfx942", "v_xor_b32 v4, 8, v1\nds_permute_b32 v2, v4, v2", "data[7]"),
        ("gfx942", "v_xor_b32 v4, 8, v1\nds_bpermute_b32 v2, v4, v2", "data[7]"),
        ("gfx942", "v_readfirstlane_b32 s4, v2\nv_writelane_b32 v2, s4, 5", "data[0]"),
        ("gfx1100", "v_mov_b32_dpp v2, v2 dpp8:[7,6,5,4,3,2,1,0]", "data[2]"),
        ("gfx1100", "v_permlane16_b32 v2, v2, 0, 0", "data[0]"),
        ("gfx1100", "v_permlanex16_b32 v2, v2, 0, 0", "data[16]"),
        ("gfx1201 wave64", "v_permlane64_b32 v2, v2", "data[37]"),
    ] {
        check(&between(target, &with(step)), 5, inputs);
    }
    let masked_off = "v_mov_b32 v2, v3\nv_max_f32_dpp v2, v2, v2 row_shl:1 row_mask:0xe //-";
    check(&between("gfx942", masked_off), 5, "data[5]");
}

#[test]
fn equal_sources_do_not_hide_each_other() {
    for step in ["v_max_f32_dpp", "v_and_b32_dpp", "v_xor_b32_dpp", "v_mul_u32_u24_dpp"] {
        let mut case = between("gfx942", &format!("{step} v2, v3, v3 row_shr:1 //+"));
        let value: f32 = if step == "v_max_f32_dpp" { 1.0 } else { 0.0 };
        case.dispatch.buffers[0].bytes = value.to_le_bytes().repeat(256).into();
        check(&case, 5, "data[4] to data[5] (2 elements)");
    }
}

#[test]
fn lds_and_scratch_lead_to_the_wave_that_stored() {
    let body = "ds_write_b32 v1, v3 //+
        ds_write_b32 v1, v0 offset:1024 //-
        s_barrier
        v_xor_b32 v4, 256, v1 //+
        ds_read_b32 v5, v4
        scratch_store_dword off, v5, off offset:4 //+
        scratch_store_dword off, v0, off //-
        scratch_load_dword v2, off, off offset:4";
    for (target, wave) in [("gfx942", 1), ("gfx1100", 2)] {
        let trace = check(&between(target, body).sized([1; 3], [128, 1, 1]), 5, "data[69]");
        let load =
            trace.steps.iter().find(|step| step.sources.contains(&"data[69]".into())).unwrap();
        assert_eq!((load.site.wave, load.lane()), (wave, Some(5)));
    }
}

#[test]
fn a_load_into_lds_and_a_half_are_followed() {
    let direct = "s_mov_b32 m0, 64 //+
        global_load_lds_dword v1, s[0:1] //+
        ds_read_b32 v2, v1";
    check(&case("gfx942", &format!("{direct}\n{STORE}")), 20, "data[4]");
    let halves = "global_load_short_d16 v3, v1, s[0:1] offset:400 //-
        global_load_short_d16_hi v3, v1, s[0:1] offset:800 //+
        v_add_f16 v3, v3, v3 //-
        v_lshrrev_b32 v2, 16, v3";
    check(&case("gfx1030", &format!("{halves}\n{STORE}")), 1, "data[201]");
}

#[test]
fn a_matrix_product_leads_to_one_row_and_one_column() {
    let body = "global_load_dword v4, v1, s[0:1] offset:256
        v_mfma_f32_16x16x4_f32 v[8:11], v3, v4, 0 //+
        v_mov_b32 v2, v9";
    let inputs =
        "data[5] to data[53] in steps of 16; data[66] to data[114] in steps of 16 (8 elements)";
    check(&between("gfx942", body), 18, inputs);
    let body = ".irp n, 8, 9, 10, 11, 12, 13, 14, 15
        v_mov_b32 v\\n, v3
        .endr
        v_wmma_f32_16x16x16_f16 v[16:23], v[8:11], v[12:15], 0 //+
        v_mov_b32 v2, v17";
    check(&between("gfx1201", body), 18, "data[2], data[9]; data[18], data[25] (4 elements)");
}

#[test]
fn a_loop_longer_than_a_window_is_folded_and_followed_to_its_start() {
    let body = "s_movk_i32 s4, 3000 //-
        v_mov_b32 v2, v3 //+
        loop: v_add_u32 v2, 1, v2 //+
        s_sub_u32 s4, s4, 1
        s_cmp_lg_u32 s4, 0
        s_cbranch_scc1 loop";
    let trace = check(&between("gfx942", body), 0, "data[0]");
    assert_eq!(trace.steps.iter().map(|step| step.count).max(), Some(3000));
    assert!(trace.steps.len() < 10);
}

#[test]
fn the_last_of_several_workgroups_is_traced_and_the_others_are_named() {
    let case = case("gfx942", "global_atomic_add v1, v0, s[0:1] //+").sized([3, 1, 1], [64, 1, 1]);
    let trace = check(&case, 2, "data[2], as earlier workgroups left them");
    assert!(trace.headline.ends_with("by workgroup 2, wave 0, lane 2."), "{trace:#?}");
    assert!(trace.remarks[0].contains("last of 3 stores"), "{trace:#?}");
}

#[test]
fn an_element_that_nothing_wrote_says_so_and_names_the_nearest() {
    let trace = traced(&between("gfx942", "v_mov_b32 v2, v9"), 70);
    assert_eq!((&*trace.headline, trace.steps.len()), ("Nothing wrote data[70].", 0));
    assert!(trace.remarks[0].contains("data[63]") && trace.remarks[0].contains("lane 63"));
    let unwritten = traced(&between("gfx942", "v_mov_b32 v2, v9"), 7);
    assert!(unwritten.inputs.contains(&"never written: v9".into()), "{unwritten:#?}");
}

#[test]
fn the_first_step_is_the_lane_that_the_headline_names() {
    for (store, lane) in
        [("global_atomic_add v3, v0, s[0:1]", 63), ("global_store_byte v0, v1, s[0:1]", 3)]
    {
        let trace = traced(&case("gfx942", &format!("v_mov_b32 v3, 0\n{store}")), 0);
        assert!(trace.headline.ends_with(&format!("lane {lane}.")), "{trace:#?}");
        assert_eq!(trace.steps[0].lane(), Some(lane));
    }
}
