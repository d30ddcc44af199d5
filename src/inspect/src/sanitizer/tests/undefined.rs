use super::{case, everywhere, expect, on};

const STORE: &str = "global_store_dword v1, v2, s[0:1]";

#[test]
fn a_value_is_reported_where_it_matters_with_where_it_came_from() {
    everywhere(&format!(
        "v_add_f32 v3, v9, v0
        ds_write_b32 v1, v3
        ds_read_b32 v2, v1
        s_waitcnt lgkmcnt(0)
        {STORE}
        //^ error uninitialised: v9 is read on line ... stored to `data` ... count: 2"
    ));
    everywhere("s_cmp_eq_u32 s9, 5\ns_cbranch_scc1 0\n//^ error uninitialised: s9 ... this branch");
    everywhere(
        "v_and_b32 v2, 4, v9\nds_read_b32 v3, v2\n//^ error uninitialised: v9 ... in an address",
    );
    on("gfx1100", "v_cmpx_eq_u32 7, v9\n//^ error uninitialised: v9 is read here ... which lanes");
}

#[test]
fn a_wild_address_made_of_nothing_is_one_finding() {
    let found = on("gfx942", "global_load_dword v2, v[8:9], off\n//^ error uninitialised: v8");
    assert!(found[0].help.as_ref().unwrap().contains("0xdeadbeef"));
}

#[test]
fn what_is_masked_away_is_no_fault() {
    for drop in [
        "v_and_b32 v2, 0, v9",
        "v_xor_b32 v2, v9, v9",
        "v_lshlrev_b32 v2, 16, v9\nv_and_b32 v2, 0xffff, v2",
        "v_cmp_eq_u32 vcc, v0, v0\nv_cndmask_b32 v2, v9, v0, vcc",
        "v_mov_b32 v3, 0x01000100\nv_perm_b32 v2, v9, v0, v3",
        "v_writelane_b32 v8, s9, 1\nv_writelane_b32 v8, s0, 2\nv_readlane_b32 s4, v8, 2\nv_mov_b32 v2, s4",
        "s_and_b32 s4, s9, 1\ns_or_b32 s4, s4, 1\nv_mov_b32 v2, s4",
    ] {
        everywhere(&format!("{drop}\n{STORE}"));
    }
    everywhere("s_or_b64 vcc, s[8:9], 1\ns_cbranch_vccnz 0");
}

#[test]
fn lanes_and_halves_are_followed_apart() {
    on(
        "gfx942",
        &format!(
            "s_mov_b64 exec, 0xff\nv_mov_b32 v2, 0\n{STORE}\ns_mov_b64 exec, 0xfff\n{STORE}\n//^ error uninitialised: v2 ... lanes 8 to 11"
        ),
    );
    on(
        "gfx942",
        &format!(
            "v_mov_b32_dpp v2, v0 row_shr:1\n{STORE}\n//^ error uninitialised: lanes 0, 16, 32 and 48"
        ),
    );
    on("gfx942", &format!("v_mov_b32_dpp v2, v0 row_shr:1 bound_ctrl:1\n{STORE}"));
    for half in ["v_cvt_f16_f32 v2, v0", "global_load_short_d16 v2, v1, s[0:1]\ns_waitcnt vmcnt(0)"]
    {
        on(
            "gfx1030",
            &format!(
                "{half}\nglobal_store_short v1, v2, s[0:1]\n{STORE}\n//^ error uninitialised: v2 is read here"
            ),
        );
    }
    on("gfx942", &format!("global_load_short_d16_hi v2, v1, s[0:1]\ns_waitcnt vmcnt(0)\n{STORE}"));
}

#[test]
fn arithmetic_on_low_halves_neither_cleans_nor_spreads_the_high_ones() {
    let halves = "v_cvt_f16_f32 v2, v0\nv_add_f16 v2, v2, v2\nv_cvt_f32_f16 v3, v2";
    let stores = format!("global_store_dword v1, v3, s[0:1]\n{STORE}\n//^ error uninitialised: v2");
    on("gfx1030", &format!("{halves}\n{stores}"));
    on(
        "gfx1030",
        &format!(
            "{halves}\nv_cvt_f16_f32 v2, v2\nglobal_store_short v1, v2, s[0:1]\n//^ error uninitialised: v2"
        ),
    );
}

#[test]
fn a_register_may_get_its_value_a_half_at_a_time() {
    let high = "v_cvt_f16_f32 v2.h, v0\nv_add_f16 v2.h, v2.h, v2.h";
    let unset = "//^ error uninitialised: v2";
    for between in ["", "s_barrier"] {
        on("gfx1100", &format!("{high}\n{between}\nv_mov_b16 v2.l, v2.h\n{STORE}"));
        on("gfx1100", &format!("{high}\n{between}\nglobal_store_d16_hi_b16 v1, v2, s[0:1]"));
        on("gfx1100", &format!("{high}\n{between}\nglobal_store_b16 v1, v2, s[0:1]\n{unset}"));
        on("gfx1100", &format!("{high}\n{between}\n{STORE}\n{unset}"));
    }
    let some_lanes = "s_mov_b32 exec_lo, 1\nv_mov_b16 v2.l, 0\ns_mov_b32 exec_lo, -1";
    on("gfx1100", &format!("{high}\n{some_lanes}\n{STORE}\n{unset}"));
    let spoilt = "v_mov_b16 v2.l, 0\nv_mov_b16 v2.h, v3.l";
    on("gfx1100", &format!("{high}\n{spoilt}\n{STORE}\n//^ error uninitialised: v3"));
}

#[test]
fn a_place_in_lds_that_was_clean_can_be_spoilt() {
    everywhere(&format!(
        "v_xor_b32 v3, 4, v1
        ds_write_b32 v1, v0 offset:64
        ds_read_b32 v2, v3 offset:64
        ds_write_b32 v1, v9 offset:64
        ds_read_b32 v2, v3 offset:64
        s_waitcnt lgkmcnt(0)
        {STORE}
        //^ error uninitialised: v9"
    ));
}

#[test]
fn a_mask_gets_a_value_only_in_the_lanes_that_exec_decides() {
    for (exec, logic, is_defined) in
        [("-1", "andn2", true), ("-1", "or", true), ("-1", "and", false), ("1", "andn2", false)]
    {
        for between in ["", "s_barrier"] {
            let mark = if is_defined { "" } else { "//^ error uninitialised: s8" };
            let mask =
                format!("s_mov_b64 exec, {exec}\n{between}\ns_{logic}_b64 s[8:9], s[8:9], exec");
            on("gfx942", &format!("{mask}\nv_mov_b32 v2, s8\n{STORE}\n{mark}"));
        }
    }
}

#[test]
fn a_matrix_product_spoils_only_the_rows_of_its_bad_input() {
    on(
        "gfx942",
        &format!(
            "s_mov_b64 exec, -2
            v_mov_b32 v8, 0
            s_mov_b64 exec, -1
            v_mfma_f32_16x16x4_f32 v[4:7], v8, v0, 0
            global_store_dword v1, v5, s[0:1]
            v_mov_b32 v2, v4
            {STORE}
            //^ error uninitialised: v8 ... lanes 0 to 15"
        ),
    );
}

#[test]
fn uncleared_accumulators_are_one_finding_however_long_the_sum() {
    everywhere(
        ".rept 40
        .irp n, 10, 11, 12, 13, 14
        v_add_f32 v\\n, 1.0, v\\n
        .endr
        .endr
        global_store_dword v1, v10, s[0:1]
        //^ error uninitialised: v10 ... count: 8
        global_store_dword v1, v11, s[0:1]
        global_store_dword v1, v12, s[0:1]
        global_store_dword v1, v13, s[0:1]",
    );
}

#[test]
fn lds_and_scratch_start_with_nothing() {
    let wait = "s_waitcnt vmcnt(0) lgkmcnt(0)";
    everywhere(&format!(
        "ds_write_b16 v1, v0\nds_read_u16 v2, v1\nds_read_b32 v3, v1\ns_waitcnt lgkmcnt(0)\n{STORE}
        global_store_dword v1, v3, s[0:1]
        //^ error uninitialised: byte 2 of LDS"
    ));
    for target in ["gfx942", "gfx1100"] {
        on(
            target,
            &format!(
                "scratch_store_dword off, v9, off\nscratch_load_dword v2, off, off\n{wait}\n{STORE}\n//^ error uninitialised: v9"
            ),
        );
        on(
            target,
            &format!(
                "scratch_load_dword v2, off, off offset:4\n{wait}\n{STORE}\n//^ error uninitialised: byte 4 of scratch"
            ),
        );
    }
}

#[test]
fn a_transposing_load_carries_each_element_to_its_lane() {
    let body = "v_lshlrev_b32 v1, 3, v0
        v_mov_b32 v2, 0
        v_mov_b32 v3, 0
        s_mov_b64 exec, -2
        ds_write_b64 v1, v[2:3]
        s_mov_b64 exec, -1
        ds_read_b64_tr_b16 v[2:3], v1
        s_waitcnt lgkmcnt(0)
        global_store_dword v1, v3, s[0:1]
        global_store_dword v1, v2, s[0:1]
        //^ error uninitialised: lanes 0 to 3";
    on("gfx950", body);
}

#[test]
fn a_buffer_with_no_contents_holds_nothing_until_it_is_written() {
    let load = "global_load_dword v2, v1, s[0:1]\ns_waitcnt vmcnt(0)";
    for body in [
        format!(
            "global_store_dword v1, v0, s[0:1]\n{load}\n{STORE}\nglobal_atomic_add v1, v0, s[0:1]"
        ),
        format!("{load}\n{STORE}\n//^ error uninitialised: byte 0 of `data` is read on line"),
        "global_atomic_add v1, v0, s[0:1]\n//^ error uninitialised: updated by this atomic".into(),
    ] {
        let mut case = case("gfx942", &body);
        case.dispatch.buffers[0].poisoned = true;
        expect(&case);
    }
}

#[test]
fn indexed_registers_are_those_that_the_index_reaches() {
    let body = "v_mov_b32 v9, 0\ns_mov_b32 m0, INDEX\nv_movrels_b32 v2, v8\n";
    on("gfx1030", &(body.replace("INDEX", "1") + STORE));
    on("gfx1030", &(body.replace("INDEX", "2") + STORE + "\n//^ error uninitialised: v10"));
}

#[test]
fn the_wave_and_the_lane_that_read_the_value_are_named() {
    let body = "v_mov_b32 v4, 0
        v_cmp_gt_u32 vcc, 100, v0
        s_and_saveexec_b64 s[6:7], vcc
        v_mov_b32 v3, v0
        v_readlane_b32 s4, v3, 63
        v_mov_b32 v3, s4
        ds_write_b32 v1, v3
        s_waitcnt lgkmcnt(0)
        s_barrier
        ds_read_b32 v2, v4 offset:256
        s_waitcnt lgkmcnt(0)
        v_cmpx_gt_u32 vcc, 64, v0
        global_store_dword v1, v2, s[0:1]
        //^ error uninitialised: lane 63 of v3, which EXEC has off, is read by wave 1 on line 8 ... (workgroup 0, wave 0,";
    on("gfx942", body);
}
