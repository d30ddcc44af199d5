use super::{case, expect, on};

/// Workgroup 0 runs `producer` and workgroup 1 `consumer`, with one wave each. The data is at `v1`,
/// the flag at `v4`, and `v5` is 1.
#[track_caller]
fn hand_over(target: &str, producer: &str, consumer: &str) {
    let id = if target == "gfx1201" { "ttmp9" } else { "s2" };
    let body = format!(
        "v_mov_b32 v4, 1020\nv_mov_b32 v5, 1\ns_cmp_eq_u32 {id}, 0\ns_cbranch_scc0 consume
        {producer}\ns_endpgm\nconsume:\n{consumer}"
    );
    let mut case = case(target, &body);
    case.dispatch.grid[0] = 2;
    case.dispatch.workgroup[0] /= 2;
    expect(&case);
}

/// Waits for the flag to be 1, with this policy and this mark.
fn poll(policy: &str, mark: &str) -> String {
    format!(
        "poll: global_load_dword v3, v4, s[0:1] {policy}\n{mark}
        s_waitcnt vmcnt(0)\nv_cmp_ne_u32 vcc, 1, v3\ns_cbranch_vccnz poll"
    )
}

const STORE: &str = "global_store_dword v1, v0, s[0:1]";
const LOAD: &str = "global_load_dword v2, v1, s[0:1]";
const SET: &str = "global_store_dword v4, v5, s[0:1]";
const WAIT: &str = "s_waitcnt vmcnt(0)";

#[test]
fn data_that_passes_the_caches_needs_only_a_wait() {
    let consumer = format!("{}\n{LOAD} sc1", poll("sc1", ""));
    hand_over("gfx942", &format!("{STORE} sc1\n{WAIT}\n{SET} sc1"), &consumer);
    let mark = "//^ error missing-release: may still be in flight ... `s_waitcnt vmcnt(0)`";
    hand_over("gfx942", &format!("{STORE} sc1\n{SET} sc1\n{mark}"), &consumer);
    let mark = "//^ error missing-release: in a cache ... `buffer_wbl2 sc1` and";
    hand_over("gfx942", &format!("{STORE}\n{WAIT}\n{SET} sc1\n{mark}"), &consumer);
}

#[test]
fn a_flag_must_pass_the_caches_at_both_ends() {
    let mark = "//^ error cached-flag: polls ... fix: add `sc1`";
    hand_over("gfx942", &format!("{SET} sc1"), &poll("", mark));
    hand_over("gfx942", &format!("{SET} sc1"), &poll("\nbuffer_inv sc1", ""));
    let mark = "//^ error cached-flag: may stay in a cache ... fix: add `scope:SCOPE_DEV`";
    hand_over("gfx1201", &format!("{SET}\n{mark}"), &poll("scope:SCOPE_DEV", ""));
    hand_over("gfx1030 wave64", SET, &poll("glc", "//^ error cached-flag: `glc dlc`"));
}

#[test]
fn a_scalar_flag_hands_over_as_stream_k_does() {
    let producer =
        format!("{STORE} sc0 sc1\n{WAIT}\ns_mov_b32 s4, 1\ns_store_dword s4, s[0:1], 1020 glc");
    let consumer = format!(
        "poll: s_load_dword s4, s[0:1], 1020 glc\ns_waitcnt lgkmcnt(0)\ns_cmp_eq_u32 s4, 1
        s_cbranch_scc0 poll\ns_mov_b32 s4, 0\ns_store_dword s4, s[0:1], 1020 glc\n{LOAD} sc0 sc1"
    );
    hand_over("gfx942", &producer, &consumer);
}

#[test]
fn atomics_may_follow_a_clearing_store_past_a_flag() {
    let producer = format!("{STORE} sc1\n{WAIT}\nglobal_atomic_swap v4, v5, s[0:1]");
    let add = "global_atomic_add v1, v5, s[0:1]";
    hand_over("gfx942", &producer, &format!("{}\n{add}", poll("sc1", "")));
    hand_over("gfx90a", STORE, &format!("{add}\n//^ error workgroup-race: updates"));
}

#[test]
fn a_store_may_not_overtake_another_workgroups_load() {
    hand_over(
        "gfx942",
        &format!("{LOAD}\n//^ error workgroup-race: which workgroup 1 writes"),
        STORE,
    );
}

#[test]
fn workgroups_may_fill_the_gaps_between_each_others_lanes() {
    let short = "global_store_short v1, v0, s[0:1]";
    hand_over("gfx942", short, &format!("{short} offset:2"));
    let byte =
        "global_store_byte v1, v5, s[0:1] offset:1\n//^ error workgroup-race: bytes 1 to 253";
    hand_over("gfx942", short, byte);
}

#[test]
fn the_scalar_cache_does_not_see_vector_stores() {
    let store = "v_mov_b32 v4, 0\nglobal_store_dword v4, v4, s[0:1]\ns_waitcnt vmcnt(0)";
    let load = "s_load_dword s4, s[0:1], 0";
    on("gfx942", &format!("{store}\n{load}\n//^ error missing-acquire: `s_dcache_inv`"));
    on("gfx942", &format!("{store}\ns_dcache_inv\n{load}"));
}

#[test]
fn lanes_may_share_an_address_only_with_one_value() {
    let mut case = case(
        "gfx942",
        "v_lshrrev_b32 v1, 1, v0\nglobal_store_byte v1, v1, s[0:1]\nglobal_store_byte v1, v0, s[0:1]\n//^ error lane-race: lanes 0 and 1 ... byte 0 of `data`",
    );
    case.dispatch.workgroup[0] = 64;
    expect(&case);
}
