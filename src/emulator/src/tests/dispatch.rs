use std::num::NonZero;

use super::{Case, dwords};
use dispatch::{End, Entry};

const ALL_IDS: &str = ".amdhsa_system_sgpr_workgroup_id_y 1\n.amdhsa_system_sgpr_workgroup_id_z 1\n\
    .amdhsa_system_vgpr_workitem_id 2";

#[test]
fn ids_arrive_where_each_generation_puts_them() {
    // Workgroup 23 of 2 x 3 x 4 is [1, 2, 3]. Its 70 work-items leave 6 for the last wave.
    for (target, wave, claims) in [
        ("gfx908", 1, "s2=1 s3=2 s4=3 s5=? exec=0x3f v0=4,0 v1=0,1 v2=6,6"),
        ("gfx942", 1, "s2=1 s3=2 s4=3 exec=0x3f v0=0x600004,0x600400 v1=?"),
        ("gfx1030", 2, "s2=1 s3=2 s4=3 exec=0x3f v0=4,0 v1=0,1 v2=6,6"),
        ("gfx1201", 2, "s2=? ttmp9=1 ttmp7=0x30002 ttmp8=0x4000000 v0=0x600004"),
    ] {
        let case = Case::with(target, &format!("s_nop 0 //= {claims}"), ALL_IDS, "");
        case.sized([2, 3, 4], [5, 2, 7]).check_wave(23, wave);
    }
}

#[test]
fn the_dispatch_packet_describes_the_launch() {
    let body =
        "s_load_dwordx8 s[8:15], s[0:1], 0    //= s9=0x20005 s10=1 s11=15 s12=8 s13=1 s15=4196
        s_load_dwordx2 s[8:9], s[0:1], 40
        s_cmp_eq_u64 s[8:9], s[2:3]                  //= scc=1";
    let case = Case::with("gfx942", body, ".amdhsa_user_sgpr_dispatch_ptr 1", "");
    let mut case = case.sized([3, 4, 1], [5, 2, 1]);
    case.dispatch.lds_bytes = 100;
    case.check();
}

#[test]
fn only_the_preloading_entry_fills_registers_and_skips_the_prologue() {
    let directives =
        ".amdhsa_user_sgpr_kernarg_preload_length 2\n.amdhsa_user_sgpr_kernarg_preload_offset 3";
    for (entry, claims) in [
        (Entry::Preload, "s2=0x0f0e0d0c s3=0x13121110 s4=0 s9=?"),
        (Entry::Fallback, "s2=? s3=? s4=0 s9=1"),
    ] {
        let body = format!("s_mov_b32 s9, 1\n.p2align 8\ns_nop 0 //= {claims}");
        let mut case = Case::with("gfx942", &body, directives, "");
        case.options.entry = entry;
        case.check();
    }
}

/// Each workgroup copies a register, LDS and scratch that it has not written, then writes them.
#[test]
fn nothing_is_left_over_from_an_earlier_workgroup() {
    let body = "s_lshl_b32 s3, s2, 4
        v_mov_b32 v1, s3
        v_mov_b32 v5, s9
        ds_read_b32 v6, v0
        scratch_load_dword v7, v0, off
        global_store_dwordx4 v1, v[4:7], s[0:1]
        v_mov_b32 v4, 1
        s_mov_b32 s9, 1
        ds_write_b32 v0, v0
        scratch_store_dword v0, v0, off";
    let case = Case::with("gfx942", body, "", ".private_segment_fixed_size: 16");
    let outcome = case.sized([3, 1, 1], [1; 3]).run();
    assert_eq!(dwords(&outcome)[..12], [0xdead_beef; 12]);
}

#[test]
fn nothing_is_left_over_where_a_write_misses() {
    // Each leaves the top half of lane 63 of v4 alone.
    for (lanes, write) in [
        (63, "v_mov_b32 v4, 0"),
        (64, "s_bitset0_b32 exec_hi, 31\nv_mov_b32 v4, 0"),
        (64, "s_branch .Lpast\nv_mov_b32 v4, 0\n.Lpast:"),
        (64, "v_writelane_b32 v4, 0, 0"),
        (64, "v_mov_b32_dpp v4, v0 row_mirror row_mask:1"),
        (64, "v_mov_b32_sdwa v4, v0 dst_sel:WORD_0 dst_unused:UNUSED_PRESERVE"),
        (64, "v_mov_b32 v5, v4\nv_mov_b32 v4, v5"),
    ] {
        let body = format!(
            "{write}
            v_readlane_b32 s4, v4, 63
            s_mov_b64 exec, -1
            s_lshl_b32 s3, s2, 2
            v_mov_b32 v1, s3
            v_mov_b32 v4, s4
            v_lshrrev_b32 v4, 16, v4
            global_store_dword v1, v4, s[0:1]"
        );
        let outcome =
            on_threads(&mut Case::new("gfx942", &body).sized([3, 1, 1], [lanes, 1, 1]), 1);
        assert_eq!(dwords(&outcome)[..3], [0xdead; 3], "{write}");
    }
}

fn on_threads(case: &mut Case, threads: usize) -> dispatch::Outcome {
    case.options.threads = NonZero::new(threads);
    case.run()
}

#[test]
fn the_first_fault_and_the_count_do_not_depend_on_the_threads() {
    let body = "s_mov_b32 s4, 0
        .Lloop: s_add_u32 s4, s4, 1
        s_cmp_lt_u32 s4, 10
        s_cbranch_scc1 .Lloop
        s_cmp_lt_u32 s2, 4999
        s_cbranch_scc1 .Lend
        s_trap 2
        .Lend:";
    let mut case = Case::new("gfx942", body).sized([9000, 1, 1], [64, 1, 1]);
    for threads in [1, 5] {
        let outcome = on_threads(&mut case, threads);
        assert_eq!(outcome.diagnostics[0].site.unwrap().workgroup, [4999, 0, 0]);
        assert_eq!(outcome.instructions, Some(4999 * 35 + 34));
    }
}

#[test]
fn workgroups_can_wait_for_later_ones() {
    let body = "v_mov_b32 v1, 1
        global_atomic_add v0, v1, s[0:1]
        .Lspin: s_sleep 1
        s_load_dword s4, s[0:1], 0 glc
        s_cmp_eq_u32 s4, 0x03020100 + 20
        s_cbranch_scc0 .Lspin";
    let mut case = Case::new("gfx942", body).sized([20, 1, 1], [1; 3]);
    case.options.timeout = Some(std::time::Duration::from_secs(60));
    for threads in [1, 3] {
        assert_eq!(on_threads(&mut case, threads).end, End::Finished);
    }
}

#[test]
fn atomics_and_neighbouring_bytes_survive_many_threads() {
    let body = "v_mov_b32 v2, -1
        v_mov_b32 v3, 0
        global_atomic_add v3, v2, s[0:1]
        global_atomic_add_x2 v3, v[2:3], s[0:1] offset:8
        v_mov_b32 v1, s2
        global_store_byte v1, v2, s[0:1] offset:16";
    let outcome = on_threads(&mut Case::new("gfx942", body).sized([1000, 1, 1], [8, 1, 1]), 4);
    let dwords = dwords(&outcome);
    assert_eq!(
        dwords[..4],
        [0x0302_0100 - 8000, 0x0706_0504, 0x0b0a_0908 - 8000, 0x0f0e_0d0c + 8000]
    );
    assert_eq!(dwords[4..254], [u32::MAX; 250]);
    let written = &outcome.written[0];
    assert_eq!(
        [3..4, 4..8, 15..16, 1015..1016, 1016..1024].map(|it| written.any(it)),
        [true, false, true, true, false]
    );
}

#[test]
fn every_kind_of_store_marks_its_own_bytes_whatever_their_value() {
    let setup = "v_mov_b32 v0, 0\nv_mov_b32 v1, 0\nv_mov_b32 v2, s0\nv_mov_b32 v3, s1
        s_mov_b64 s[4:5], s[0:1]\ns_mov_b32 s6, 1024\ns_mov_b32 s7, 0x27fac";
    for (store, bytes) in [
        ("global_store_dwordx4 v0, v[0:3], s[0:1] offset:56", 56..72),
        ("global_store_short_d16_hi v0, v0, s[0:1] offset:3", 3..5),
        ("flat_store_byte v[2:3], v0 offset:9", 9..10),
        ("buffer_store_dwordx2 v[0:1], v0, s[4:7], 0 offen offset:8", 8..16),
        ("buffer_store_format_x v0, off, s[4:7], 0 offset:4", 4..8),
        ("s_store_dwordx2 s[4:5], s[0:1], 16", 16..24),
        ("global_atomic_add v0, v0, s[0:1] offset:4", 4..8),
        ("global_atomic_add_x2 v0, v[0:1], s[0:1] offset:8", 8..16),
        ("s_atomic_or_x2 s[4:5], s[0:1], 24", 24..32),
    ] {
        let outcome = Case::new("gfx942", &format!("{setup}\n{store}")).run();
        let marked = (0..1024).filter(|&byte| outcome.written[0].any(byte..byte + 1));
        assert_eq!(marked.collect::<Vec<_>>(), bytes.collect::<Vec<_>>(), "{store}");
    }
}

#[test]
fn only_approximate_instructions_that_ran_are_noted() {
    let skipped = "v_rcp_iflag_f32 v1, v0\ns_branch .Lon\nv_log_f32 v1, v0\n.Lon:";
    assert_eq!(Case::new("gfx942", skipped).run().approximation, None);
    let case = Case::new("gfx942", &format!("{skipped}\nv_exp_f32 v1, v0\nv_exp_f32 v2, v0"));
    let note = case.run().approximation.unwrap();
    assert!(note.message.contains("and `v_exp_f32` may differ"), "{note:?}");
    assert_eq!(case.line(note.span.unwrap().line), "v_exp_f32 v1, v0");
}
