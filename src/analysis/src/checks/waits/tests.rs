use crate::checks::testing;

#[track_caller]
fn check(target: &str, body: &str) {
    testing::check(super::check, target, body);
}

#[test]
fn the_loosest_safe_wait_replaces_the_one_that_is_there() {
    check(
        "gfx942",
        "
        ds_read_b32 v4, v1
        ds_read_b32 v5, v1
        ds_read_b32 v6, v1
        s_waitcnt lgkmcnt(2)
        v_add_u32 v7, v4, v5
        //^ error missing-wait: v5 is read ... on line 3 ... fix: use lgkmcnt(1)",
    );
}

#[test]
fn stores_count_with_loads_only_on_gfx9() {
    let body = |wait| {
        format!(
            "global_load_dword v1, v0, s[0:1]\nglobal_store_dword v0, v0, s[0:1]\n{wait}\nv_mov_b32 v1, 0"
        )
    };
    let expect =
        |wait, fix| format!("{}\n//^ error missing-wait: overwritten ... {fix}", body(wait));
    check("gfx90a", &body("s_waitcnt vmcnt(1)"));
    check("gfx1030", &expect("s_waitcnt vmcnt(1)", "fix: use vmcnt(0)"));
    check("gfx1201", &expect("s_wait_loadcnt 0x1", "fix: use s_wait_loadcnt 0"));
}

#[test]
fn scalar_loads_need_zero_but_do_not_disturb_lds() {
    check(
        "gfx942",
        "
        s_load_dword s4, s[0:1], 0
        ds_read_b32 v1, v0
        s_load_dword s5, s[0:1], 4
        ds_read_b32 v2, v0
        s_waitcnt lgkmcnt(1)
        v_mov_b32 v3, v1
        v_mov_b32 v3, s4
        //^ error missing-wait: s4 ... any order ... fix: use lgkmcnt(0)",
    );
}

#[test]
fn a_full_counter_has_waited() {
    let body = |younger| {
        format!("ds_read_b32 v1, v0\n.rept {younger}\nds_read_b32 v2, v0\n.endr\nv_mov_b32 v3, v1")
    };
    check("gfx942", &body(15));
    check("gfx942", &(body(14) + "\n//^ error missing-wait: lgkmcnt(14)"));
    check("gfx1030", &(body(15) + "\n//^ error missing-wait: lgkmcnt(15)"));
}

#[test]
fn one_lost_wait_is_one_finding() {
    check(
        "gfx942",
        "
        global_load_dword v1, v0, s[0:1]
        global_load_dword v2, v0, s[0:1]
        s_load_dword s4, s[0:1], 0
        v_add_u32 v3, s4, v1
        //^ error missing-wait: vmcnt(1) lgkmcnt(0) ... fix: insert `s_waitcnt vmcnt(0) lgkmcnt(0)` count: 2
        s_cbranch_execz end
        v_mov_b32 v4, v2
        end: s_endpgm",
    );
}

#[test]
fn a_macro_is_reported_once_with_the_strictest_fix() {
    check(
        "gfx942",
        "
        .macro use register
        v_mov_b32 v9, \\register
        //^ error missing-wait: fix: insert `s_waitcnt lgkmcnt(0)` in all 2 expansions of the line count: 2
        .endm
        ds_read_b32 v1, v0
        ds_write_b32 v0, v0
        use v1
        ds_read_b32 v2, v0
        use v2",
    );
}

#[test]
fn a_load_is_followed_round_a_loop() {
    check(
        "gfx942",
        "
        loop: s_waitcnt vmcnt(1)
        v_add_u32 v2, v2, v1
        //^ error missing-wait: on line 5 ... fix: use vmcnt(0)
        global_load_dword v1, v0, s[0:1]
        s_cbranch_execnz loop",
    );
}

#[test]
fn paths_that_contradict_themselves_are_not_reported() {
    let body = |first: &str, second: &str| {
        format!(
            "{first}\ns_cbranch_scc0 a\nglobal_load_dword v1, v0, s[0:1]\n\
             a: {second}\ns_cbranch_scc0 b\ns_waitcnt vmcnt(0)\nb: v_mov_b32 v2, v1"
        )
    };
    check("gfx942", &body("s_cmp_eq_u32 s2, 0", "s_nop 0"));
    check("gfx942", &body("s_cmp_lt_i32 s2, s3", "s_cmp_ge_i32 s3, s2"));
    check("gfx942", &body("s_cmp_eq_u32 s2, 3", "s_cmp_gt_u32 s2, 1"));
    check("gfx942", &body("s_bitcmp1_b32 s2, 2", "s_and_b32 s4, s2, 4"));
    check("gfx942", &body("s_cmp_ge_u32 s2, 4", "s_add_i32 s4, s2, -1\ns_cmp_lg_u32 s4, 1"));
    check("gfx942", &body("s_cmp_lt_i32 s2, 0", "s_addk_i32 s2, 1\ns_cmp_lt_i32 s2, 1"));
    let unrelated = body("s_cmp_eq_u32 s2, 0", "s_cmp_eq_u32 s3, 0");
    check("gfx942", &(unrelated + "\n//^ warning missing-wait: if the branches"));
}

#[test]
fn a_count_is_known_from_all_the_tests_that_it_has_passed() {
    let body = |last| {
        format!(
            "s_cmp_eq_u32 s2, 0\ns_cbranch_scc1 end\nglobal_load_dword v1, v0, s[0:1]
            s_cmp_le_u32 s2, 2\ns_cbranch_scc1 few\ns_waitcnt vmcnt(0)
            few: s_cmp_eq_u32 s2, 1\ns_cbranch_scc1 end\ns_cmp_eq_u32 s2, {last}\ns_cbranch_scc1 end
            v_mov_b32 v2, v1"
        )
    };
    check("gfx942", &format!("{}\nend: s_endpgm", body(2)));
    check("gfx942", &format!("{}\n//^ warning missing-wait\nend: s_endpgm", body(3)));
}

#[test]
fn shared_code_jumps_back_to_where_its_address_was_taken() {
    let visit =
        |label| format!("s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, 8\ns_branch shared\n{label}:");
    let one = visit("one");
    let two = visit("two");
    let body = format!(
        "{one} v_mov_b32 v1, 0\nds_read_b32 v1, v0\n{two} s_endpgm\nshared: s_setpc_b64 s[4:5]"
    );
    check("gfx942", &body);
}

#[test]
fn a_path_through_a_computed_jump_is_never_certain() {
    check(
        "gfx942",
        "
        s_getpc_b64 s[4:5]
        from: s_add_u32 s4, s4, one - from
        s_cbranch_execz jump
        s_add_u32 s4, s4, two - one
        jump: ds_read_b32 v1, v0
        s_setpc_b64 s[4:5]
        one: s_endpgm
        two: v_mov_b32 v2, v1
        //^ warning missing-wait: if the branches",
    );
}

#[test]
fn a_missing_wait_past_unrelated_branches_is_still_an_error() {
    check(
        "gfx942",
        "
        s_cbranch_scc0 a
        global_load_dword v1, v0, s[0:1]
        a: s_cbranch_vccz b
        global_load_dword v3, v0, s[0:1]
        b: v_mov_b32 v2, v1
        //^ error missing-wait: vmcnt(0)",
    );
}

#[test]
fn paths_by_the_thousand_still_give_the_strictest_need() {
    let optional = "s_cbranch_vccz 2\nglobal_store_dword v0, v0, s[0:1]\nv_cmp_eq_u32 vcc, 0, v0";
    let body = format!(
        "global_load_dword v1, v0, s[0:1]\n.rept 50\n{optional}\n.endr
        s_waitcnt vmcnt(1)\nv_mov_b32 v2, v1\n//^ warning missing-wait: needs `s_waitcnt vmcnt(0)`"
    );
    check("gfx942", &body);
}

#[test]
fn a_function_returns_to_its_own_caller() {
    check(
        "gfx942",
        "
        s_call_b64 s[30:31], f
        v_mov_b32 v1, 0
        global_load_dword v1, v0, s[0:1]
        s_call_b64 s[30:31], f
        v_mov_b32 v2, v1
        //^ error missing-wait: v1 is read
        s_endpgm
        f: s_setpc_b64 s[30:31]",
    );
}

#[test]
fn two_loads_into_one_register() {
    let body = |second, expected| {
        format!(
            "global_load_dword v1, v0, s[0:1]\n{second}\n{expected}s_waitcnt 0\nv_mov_b32 v2, v1"
        )
    };
    let race = "//^ warning missing-wait: either order\n";
    check("gfx1100", &body("global_load_dword v1, v0, s[0:1]", ""));
    check("gfx1201", &body("global_load_dword v1, v0, s[0:1]", race));
    check("gfx1100", &body("ds_read_b32 v1, v0", race));
    check("gfx942", "s_load_dword s4, s[0:1], 0\ns_load_dword s4, s[0:1], 64");
    check(
        "gfx1030",
        "global_load_short_d16 v1, v0, s[0:1]\nds_read_u16_d16_hi v1, v0\ns_waitcnt 0\nv_mov_b32 v2, v1",
    );
}

#[test]
fn trust_in_flat_order_is_a_warning_on_gfx9() {
    check(
        "gfx906",
        "
        global_load_dword v1, v0, s[0:1]
        flat_load_dword v2, v[4:5]
        s_waitcnt vmcnt(1)
        v_mov_b32 v3, v1
        //^ warning missing-wait: out of order
        s_waitcnt vmcnt(0)
        v_mov_b32 v3, v2
        //^ warning missing-wait: is in LDS",
    );
}

#[test]
fn lds_traffic_at_a_barrier() {
    check(
        "gfx942",
        "
        ds_write_b32 v0, v0
        s_barrier
        //^ warning lds-at-barrier: ds_write_b32 on line 2 ... lgkmcnt(0)
        ds_read_b32 v1, v0
        s_barrier
        //^ warning lds-at-barrier: ds_read_b32
        ds_write_b32 v0, v0
        s_waitcnt lgkmcnt(0)
        ds_bpermute_b32 v2, v0, v0
        s_barrier
        ds_write_b32 v0, v0",
    );
}

#[test]
fn reads_that_a_wait_leaves_in_flight_on_purpose_are_a_note() {
    let body = |count, severity| {
        format!(
            ".rept 3\nds_read_b32 v1, v0\n.endr\ns_waitcnt lgkmcnt({count})
            s_barrier\n//^ {severity} lds-at-barrier\nflat_store_dword v[2:3], v0"
        )
    };
    check("gfx942", &body(2, "note"));
    check("gfx942", &body(1, "warning"));
}

#[test]
fn loads_into_lds_may_run_ahead_but_must_be_waited_for() {
    let load = "buffer_load_dword v0, s[4:7], 0 offen lds";
    check("gfx942", &format!("{load}\nds_read_b32 v1, v0\n//^ warning missing-lds-wait: vmcnt(0)"));
    let late =
        "s_barrier\n//^ warning lds-at-barrier: vmcnt(0)\ns_waitcnt vmcnt(0)\nds_read_b32 v1, v0";
    check("gfx942", &format!("{load}\n{late}"));
    let never = "s_barrier\n//^ warning lds-at-barrier\nds_read_b32 v1, v0\ns_waitcnt lgkmcnt(0)";
    check("gfx942", &format!("loop: {load}\n{never}\ns_barrier\ns_cbranch_scc1 loop"));
    let step = "s_waitcnt vmcnt(1)\ns_barrier\nds_read_b32 v1, v0\ns_waitcnt lgkmcnt(0)\ns_barrier";
    check("gfx942", &format!("{load}\nloop: {load}\n{step}\ns_cbranch_scc1 loop"));
}

#[test]
fn strict_waits_are_noted_on_request() {
    let body = "
        global_load_dword v1, v0, s[0:1]
        global_load_dword v2, v0, s[0:1]
        s_waitcnt vmcnt(0)
        //^ note strict-wait: `vmcnt(1)` is enough ... fix: use vmcnt(1)
        v_mov_b32 v3, v1
        s_waitcnt vmcnt(0)
        v_mov_b32 v3, v2
        ds_write_b32 v0, v3
        s_waitcnt lgkmcnt(0)
        s_barrier";
    check("gfx942", &format!("// strict{body}"));
    check("gfx942", &body.replace("//^", "//"));
    let twice = "ds_read_b32 v1, v0\ns_waitcnt lgkmcnt(0)\n//^ note strict-wait: nothing needs";
    check("gfx942", &format!("// strict\n{twice}\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v2, v1"));
}

#[test]
fn a_count_that_is_an_expression_is_corrected_where_it_stands() {
    for (target, wait, fix) in [
        ("gfx942", "s_waitcnt vmcnt(N) ; (why)", "use vmcnt(N - 1)"),
        ("gfx942", "s_waitcnt vmcnt((N >> 1) << 1) lgkmcnt(0)", "use vmcnt(((N >> 1) << 1) - 1)"),
        ("gfx1201", "s_wait_loadcnt N // why", "use s_wait_loadcnt N - 1"),
    ] {
        let body = format!(
            ".set N, 2
            global_load_dword v5, v1, s[2:3]
            global_load_dword v6, v1, s[2:3]
            {wait}
            .rept 4
            v_add_f32 v7, v5, v5
            //^ error missing-wait: fix: {fix}
            .endr"
        );
        check(target, &body);
    }
}

#[test]
fn a_fix_adds_no_wait_to_an_expansion_that_needs_none() {
    let load = "global_load_dword v5, v1, s[2:3]";
    let user = |fix: &str| format!("v_add_f32 v7, v5, v5\n//^ error missing-wait: {fix}");
    let none = user("expanded 4 times and only 1 of them would need it no fix");
    check("gfx942", &format!("{load}\n.rept 4\n{none}\n.endr"));
    let hoisted = user("fix: insert `s_waitcnt vmcnt(0)` before the macro's call");
    check("gfx942", &format!(".macro use\n.rept 4\n{hoisted}\n.endr\n.endm\nuse\n{load}\nuse"));
    let everywhere = user("fix: insert `s_waitcnt vmcnt(0)` in all 3 expansions of the line");
    check("gfx942", &format!(".rept 3\n{load}\n{everywhere}\n.endr"));
}
