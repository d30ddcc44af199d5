use super::{everywhere, on};

#[test]
fn a_wait_covers_only_the_older_loads() {
    everywhere(
        "global_load_dword v2, v1, s[0:1]
        global_load_dword v3, v1, s[0:1]
        global_load_dword v4, v1, s[0:1]
        s_waitcnt vmcnt(2)
        v_mov_b32 v5, v2
        v_mov_b32 v5, v3
        //^ error missing-wait: v3 is read ... 1 ... count: 2
        v_mov_b32 v5, v4",
    );
}

#[test]
fn later_loads_count_towards_the_wait_for_one_from_before_a_branch() {
    everywhere(
        "global_load_dword v2, v1, s[0:1]
        s_branch first
        first: global_load_dword v3, v1, s[0:1]
        s_waitcnt vmcnt(1)
        s_branch second
        second: v_mov_b32 v5, v2
        v_mov_b32 v5, v3
        //^ error missing-wait: v3 is read",
    );
}

#[test]
fn only_the_path_taken_counts() {
    let body = "global_load_dword v2, v1, s[0:1]
        s_cmp_eq_u32 0, VALUE
        s_cbranch_scc1 skip
        s_waitcnt vmcnt(0)
        skip: v_mov_b32 v2, 0";
    everywhere(&body.replace("VALUE", "1"));
    everywhere(&(body.replace("VALUE", "0") + "\n//^ error missing-wait: v2 is overwritten"));
}

#[test]
fn other_lanes_and_later_loads_may_use_the_register() {
    on(
        "gfx942",
        "s_mov_b64 exec, 0xff
        global_load_dword v2, v1, s[0:1]
        global_load_dword v2, v1, s[0:1]
        s_not_b64 exec, exec
        v_mov_b32 v2, 0
        v_readlane_b32 s4, v2, 0
        //^ error missing-wait: v2 is read",
    );
}

#[test]
fn scalar_loads_need_a_wait_for_zero() {
    on(
        "gfx942",
        "s_load_dword s4, s[0:1], 0
        s_load_dword s5, s[0:1], 4
        s_waitcnt lgkmcnt(1)
        s_mov_b32 s6, s4
        //^ error missing-wait: `s_waitcnt lgkmcnt(0)`",
    );
}

#[test]
fn a_full_counter_is_a_wait() {
    let body = "ds_read_b32 v2, v1\n.rept COUNT\nds_read_b32 v3, v1\n.endr\nv_mov_b32 v4, v2";
    on("gfx942", &body.replace("COUNT", "15"));
    on("gfx942", &(body.replace("COUNT", "14") + "\n//^ error missing-wait: lgkmcnt(14)"));
}

#[test]
fn a_load_into_lds_must_land_before_it_is_read() {
    let start = "v_readfirstlane_b32 s4, v1\ns_mov_b32 m0, s4\nglobal_load_lds_dword v1, s[0:1]\n";
    let other = "\nv_xor_b32 v2, 256, v1\nds_read_b32 v3, v2";
    on("gfx942", &format!("{start}s_waitcnt vmcnt(0)\nds_read_b32 v3, v1\ns_barrier{other}"));
    on("gfx942", &format!("{start}ds_read_b32 v3, v1\n//^ error missing-lds-wait: vmcnt(0)"));
    on(
        "gfx942",
        &format!("{start}s_barrier\n//^ error lds-at-barrier: vmcnt(0)\ns_waitcnt vmcnt(0){other}"),
    );
}

#[test]
fn an_asynchronous_copy_has_its_own_counter() {
    let start = "global_load_async_to_lds_b32 v1, v1, s[0:1]\n";
    on("gfx1250", &format!("{start}s_wait_asynccnt 0\nds_load_b32 v3, v1"));
    let early =
        "s_wait_loadcnt 0\nds_load_b32 v3, v1\n//^ error missing-lds-wait: s_wait_asynccnt 0";
    on("gfx1250", &format!("{start}{early}"));
}

#[test]
fn an_lds_write_in_flight_at_a_barrier_matters_only_to_its_own_bytes() {
    let body = "ds_write_b32 v1, v0
        ds_write_b32 v1, v0 offset:1024
        s_waitcnt lgkmcnt(1)
        s_barrier NOTE
        v_xor_b32 v2, 256, v1
        ds_read_b32 v3, v2 offset:OFFSET";
    on("gfx942", &body.replace("NOTE", "").replace("OFFSET", "0"));
    on(
        "gfx942",
        &body.replace("NOTE", "\n//^ warning lds-at-barrier: lgkmcnt(0)").replace("OFFSET", "1024"),
    );
}
