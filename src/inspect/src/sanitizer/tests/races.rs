use std::num::NonZero;

use super::{TARGETS, case, everywhere, expect, on};

/// Leaves in `v2` the address of the other wave's dword, and in `s4` the first lane's id.
fn mirrored(target: &str, body: &str) -> String {
    let bytes = if target.ends_with("wave64") || target == "gfx942" { 256 } else { 128 };
    format!("v_xor_b32 v2, {bytes}, v1\nv_readfirstlane_b32 s4, v0\n{body}")
}

#[track_caller]
fn between_waves(body: &str) {
    for target in TARGETS {
        on(target, &mirrored(target, body));
    }
}

#[test]
fn a_missing_barrier_is_one_finding_on_the_later_line() {
    between_waves(
        "ds_write_b32 v1, v0
        ds_write_b32 v1, v0 offset:1024
        s_waitcnt lgkmcnt(0)
        ds_read_b32 v4, v2
        //^ error lds-race: reads LDS ... writes on line
        ds_read_b32 v5, v2 offset:1024
        s_waitcnt lgkmcnt(0)
        v_add_u32 v4, v4, v5
        global_store_dword v1, v4, s[0:1]",
    );
}

#[test]
fn a_race_shows_whichever_wave_ran_first() {
    for reader in ["eq", "lg"] {
        between_waves(&format!(
            "s_cmp_{reader}_u32 s4, 0
            s_cbranch_scc1 read
            ds_write_b32 v1, v0
            s_endpgm
            read: ds_read_b32 v3, v2
            //^ error lds-race: reads LDS ... count: 1"
        ));
    }
}

#[test]
fn a_loop_needs_a_barrier_before_it_writes_again() {
    let body = "s_mov_b32 s5, 3
        loop: v_add_u32 v4, s5, v0
        ds_write_b32 v1, v4 NOTE
        s_waitcnt lgkmcnt(0)
        s_barrier
        ds_read_b32 v3, v2
        s_waitcnt lgkmcnt(0)
        LAST
        s_sub_u32 s5, s5, 1
        s_cmp_lg_u32 s5, 0
        s_cbranch_scc1 loop";
    between_waves(&body.replace("NOTE", "").replace("LAST", "s_barrier"));
    between_waves(
        &body.replace("NOTE", "\n//^ error lds-race: writes LDS ... reads on").replace("LAST", ""),
    );
}

#[test]
fn every_expansion_of_a_line_is_one_finding() {
    between_waves(
        ".rept 3
        ds_write_b32 v1, v0
        ds_read_b32 v3, v2
        //^ error lds-race: reads LDS
        s_waitcnt lgkmcnt(0)
        s_barrier
        .endr",
    );
}

#[test]
fn a_read_in_flight_over_a_barrier_is_not_forgotten() {
    let body = "ds_write_b32 v1, v0
        s_waitcnt lgkmcnt(0)
        s_barrier
        ds_read_b32 v3, v2
        s_barrier
        //^ warning lds-at-barrier: then writes
        ds_write_b32 v1, v1";
    between_waves(body);
}

#[test]
fn neighbouring_bytes_do_not_race() {
    let body = "v_lshrrev_b32 v2, 6, v0\nds_write_b32 v1, v0 offset:1024\nds_write_b8 v2, v0";
    on("gfx942", body);
    on("gfx942", &format!("{body}\nds_read_u16 v3, v2\n//^ error lds-race: LDS byte 1"));
}

#[test]
fn waves_may_all_store_the_same_table() {
    let body =
        "v_and_b32 v1, 63, v1\nv_and_b32 v1, 60, v1\nds_write_b32 v1, DATA\nds_read_b32 v3, v1";
    everywhere(&body.replace("DATA", "v1"));
    everywhere(&body.replace("DATA", "v0\n//^ error lds-race: writes LDS ... writes on"));
    everywhere("v_mov_b32 v2, 0\nv_mov_b32 v3, 1\nds_write_b32 v2, v3\nds_write_b32 v2, v3");
}

#[test]
fn stores_race_only_once_their_bytes_are_read() {
    let dump = "v_mov_b32 v2, 0\nds_write_b32 v2, v0";
    let read = "s_waitcnt lgkmcnt(0)\ns_barrier\nds_read_b32 v3, v2";
    everywhere(dump);
    everywhere(&format!("{dump}\n{read} offset:4"));
    everywhere(&format!("{dump}\n//^ error lds-race: writes LDS bytes 0 to 3\n{read}"));
}

#[test]
fn atomics_race_only_with_plain_accesses() {
    let body = "v_mov_b32 v5, 0
        s_cmp_lg_u32 s4, 0
        s_cbranch_scc1 count
        ds_write_b32 v5, v5
        count: s_waitcnt lgkmcnt(0)
        BETWEEN
        ds_add_u32 v5, v0";
    between_waves(&body.replace("BETWEEN", "s_barrier"));
    between_waves(
        &(body.replace("BETWEEN", "") + "\n//^ error lds-race: updates LDS bytes 0 to 3"),
    );
}

#[test]
fn the_last_wave_to_count_itself_in_may_read_the_others_work() {
    between_waves(
        "v_mov_b32 v5, 2048
        ds_write_b32 v5, v5
        s_waitcnt lgkmcnt(0)
        s_barrier
        ds_write_b32 v1, v0
        ds_add_rtn_u32 v3, v5, v5
        s_waitcnt lgkmcnt(0)
        v_readfirstlane_b32 s5, v3
        s_cmp_eq_u32 s5, 2048
        s_cbranch_scc1 done
        ds_read_b32 v3, v2
        done:",
    );
}

#[test]
fn a_split_barrier_orders_only_what_is_outside_it() {
    for inside in ["ds_read_b32 v4, v1", "ds_read_b32 v4, v2\n//^ error lds-race: reads"] {
        let body = format!(
            "ds_write_b32 v1, v0
            s_wait_dscnt 0
            s_barrier_signal -1
            {inside}
            s_barrier_wait -1
            ds_read_b32 v3, v2"
        );
        on("gfx1201", &mirrored("gfx1201", &body));
    }
}

#[test]
fn a_barrier_that_a_wave_skips_is_found_where_it_skips() {
    let skip = "s_cmp_lg_u32 s4, 0\ns_cbranch_scc1 past\ns_barrier";
    between_waves(&format!("{skip}\n//^ warning divergent-barrier: wave 1 ended\npast:"));
    between_waves(&format!(
        "{skip}\n//^ warning divergent-barrier: wave 1 missed this\npast:\ns_barrier"
    ));
    between_waves(&format!("{skip}\ns_endpgm\npast:\ns_barrier"));
}

#[test]
fn two_workgroups_may_share_bytes_only_through_atomics() {
    for body in [
        "v_mov_b32 v2, s2\nglobal_store_dword v1, v2, s[0:1]\n//^ error workgroup-race: bytes 0 to 255 of `data`, which workgroup 0 also ... workgroup 1 ... count: 4",
        "global_store_dword v1, v0, s[0:1]\n//^ warning workgroup-race: which workgroup 0",
        "global_atomic_add v1, v0, s[0:1]",
        "v_add_u32 v1, s2, v1\nglobal_store_byte v1, v0, s[0:1]",
        "s_cmp_lg_u32 s2, 0
        s_cbranch_scc1 add
        global_store_dword v1, v0, s[0:1]
        add: global_atomic_add v1, v0, s[0:1]
        //^ error workgroup-race: which workgroup 0",
        "v_mov_b32 v2, 1020
        global_atomic_add v3, v2, v2, s[0:1] sc0
        global_store_dword v1, v0, s[0:1]
        //^ warning workgroup-race: which workgroup 0",
    ] {
        let mut case = case("gfx942", body);
        case.dispatch.grid[0] = 3;
        // Atomics are replayed as they happened, so on several threads any workgroup may be first.
        if body.contains("atomic") && body.contains("store") {
            case.options.threads = NonZero::new(1);
        }
        expect(&case);
    }
}

#[test]
fn findings_do_not_depend_on_the_number_of_threads() {
    let body = "s_lshr_b32 s3, s2, 2
        v_add_u32 v2, s3, v1
        v_mov_b32 v3, s2
        global_store_byte v2, v3, s[0:1] offset:500
        ds_write_b32 v2, v9
        ds_read_b32 v4, v1
        global_store_dword v1, v4, s[0:1]";
    let mut case = case("gfx942", body);
    case.dispatch.grid[0] = 60;
    let [one, many] = [1, 7].map(|threads| {
        case.options.threads = NonZero::new(threads);
        crate::testing::run(&case).diagnostics
    });
    assert!(one.len() >= 4, "{one:#?}");
    assert_eq!(one, many);
}

#[test]
fn the_last_lane_of_a_read_races_with_a_later_write() {
    let body = "ds_write_b32 v1, v0
        s_waitcnt lgkmcnt(0)
        s_barrier
        v_readfirstlane_b32 s4, v0
        s_cmp_lg_u32 s4, 0
        s_cbranch_scc1 write
        ds_read_b32 v3, v1
        s_endpgm
        write: v_mov_b32 v2, ADDRESS
        ds_write_b32 v2, v0";
    for (target, bytes) in [("gfx942", 256), ("gfx1100", 128)] {
        let at = |address: u32| body.replace("ADDRESS", &address.to_string());
        on(target, &at(bytes));
        on(target, &(at(bytes - 4) + "\n//^ error lds-race: writes LDS"));
    }
}

#[test]
fn a_wave_that_rewrites_what_it_has_read_still_races_with_another_reader() {
    let start = "ds_write_b32 v1, v0
        s_waitcnt lgkmcnt(0)
        s_barrier
        v_and_b32 v2, 124, v1
        v_readfirstlane_b32 s4, v0
        s_cmp_lg_u32 s4, 0";
    let rewrite = "ds_read_b32 v3, v2\ns_waitcnt lgkmcnt(0)\nv_add_nc_u32 v3, 1, v3";
    let write = "ds_write_b32 v2, v3";
    for (writer_skips, other_skips) in [("scc0", "scc1"), ("scc1", "scc0")] {
        on("gfx1100", &format!("{start}\ns_cbranch_{other_skips} end\n{rewrite}\n{write}\nend:"));
        let both_read = format!("{start}\n{rewrite}\ns_cbranch_{writer_skips} end\n{write}");
        on("gfx1100", &format!("{both_read}\n//^ error lds-race: writes LDS\nend:"));
    }
}
