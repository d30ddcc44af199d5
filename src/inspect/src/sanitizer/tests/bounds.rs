use super::{everywhere, on};

#[test]
fn one_byte_too_far_is_out_of_bounds() {
    everywhere(
        "v_mov_b32 v2, 1020
        global_load_dword v3, v2, s[0:1]
        global_load_ubyte v4, v2, s[0:1] offset:3
        global_load_dword v5, v2, s[0:1] offset:1
        //^ error out-of-bounds: reads byte 1024 of `data`, which has 1024 ... count: 2
        v_mov_b32 v2, 0
        global_store_short v2, v0, s[0:1] offset:-1
        //^ error out-of-bounds: writes byte -1 of `data`, before its start",
    );
}

#[test]
fn lds_and_scratch_have_one_finding_for_all_their_lines() {
    let found = on(
        "gfx942",
        "ds_write_b32 v1, v0 offset:3588\n//^ error out-of-bounds: bytes 4096 to 4099 of LDS ... wave 1, lane 63 ... count: 2
        ds_read_b32 v2, v1 offset:3588
        scratch_store_dword off, v0, off offset:12
        scratch_store_dword off, v0, off offset:16
        //^ error out-of-bounds: bytes 16 to 19 of scratch, which has 16",
    );
    assert_eq!(found[0].related.len(), 1);
}

#[test]
fn an_lds_address_that_wraps_reads_as_negative() {
    everywhere(
        "v_add_u32 v1, -4, v1
        ds_write_b32 v1, v0
        //^ error out-of-bounds: bytes -4 to -1 of LDS ... lane 0",
    );
}

#[test]
fn a_buffers_range_check_is_no_fault() {
    on(
        "gfx942",
        "s_mov_b32 s2, 1024
        s_mov_b32 s3, 0x20000
        buffer_load_dword v2, v1, s[0:3], 0 offen offset:1000
        s_waitcnt vmcnt(0)
        global_store_dword v1, v2, s[0:1]
        s_mov_b32 s2, 1028
        buffer_load_dword v2, v1, s[0:3], 0 offen offset:1000
        //^ error out-of-bounds: bytes 1024 to 1027 ... lane 6",
    );
}

#[test]
fn a_widened_scalar_load_may_overrun_until_the_extra_is_used() {
    let body = "s_load_dwordx4 s[4:7], s[0:1], 1008
        s_waitcnt lgkmcnt(0)
        v_mov_b32 v2, s6
        global_store_dword v1, v2, s[0:1]";
    let stray = "\nv_mov_b32 v2, s7
        global_store_dword v1, v2, s[0:1]
        //^ error out-of-bounds: byte 1020 of `data`, which has 1020, is read on line";
    for body in [body.to_owned(), format!("{body}{stray}")] {
        let mut case = super::case("gfx942", &body);
        let bytes = &mut case.dispatch.buffers[0].bytes;
        *bytes = bytes.slice(0..1020).to_vec().into();
        super::expect(&case);
    }
    on(
        "gfx942",
        "s_load_dwordx2 s[4:5], s[0:1], 1020\n//^ error out-of-bounds: bytes 1024 to 1027",
    );
}

#[test]
fn a_read_that_starts_in_initialised_lds_is_still_held_to_its_size() {
    let body = "v_lshlrev_b32 v2, 4, v0
        v_mov_b32 v3, v0
        v_mov_b32 v4, v0
        v_mov_b32 v5, v0
        ds_write_b128 v2, v[2:5]
        ds_write_b128 v2, v[2:5] offset:2048
        s_waitcnt lgkmcnt(0)
        s_barrier
        ds_read_b32 v6, v1 offset:3584
        ds_read_b32 v7, v1 offset:3588
        //^ error out-of-bounds: reads bytes 4096 to 4099 of LDS ... wave 1, lane 63";
    on("gfx942", body);
}

#[test]
fn idle_lanes_may_read_one_far_lds_address_until_the_value_is_used() {
    let body = |far: &str, rest: &str| {
        format!(
            "ds_write_b32 v1, v0
            {far}
            v_cmp_gt_u32 vcc, 8, v0
            v_cndmask_b32 v2, v2, v1, vcc
            ds_read_b32 v3, v2 {rest}"
        )
    };
    let parked = "v_mov_b32 v2, 0x80000000";
    let store = "\ns_waitcnt lgkmcnt(0)\nMASK\nglobal_store_dword v1, v3, s[0:1]";
    on("gfx942", &body(parked, &store.replace("MASK", "s_mov_b64 exec, vcc")));
    let used = "\n//^ error out-of-bounds: byte 2147483648 of LDS, which has 4096, is read on line";
    on("gfx942", &body(parked, &(store.replace("MASK", "") + used)));
    on(
        "gfx942",
        &body("v_or_b32 v2, 0x100000, v1", "\n//^ error out-of-bounds: of LDS, which has"),
    );
}

#[test]
fn a_descriptors_last_word_must_suit_its_target() {
    for (target, word, claim) in [
        ("gfx942", 0x2_0000, ""),
        (
            "gfx942",
            0x7000,
            "\n//^ warning bad-buffer-descriptor: s[0:3] ends in 0x7000 ... format is 0",
        ),
        ("gfx1030", 0x3101_4000, ""),
        ("gfx1030", 0x2_0000, "\n//^ error bad-buffer-descriptor: a stride of 0"),
        ("gfx1100", 0x3100_4000, ""),
        ("gfx1201", 0x3100_4000, ""),
        ("gfx1201", 0x3000_0000, "\n//^ error bad-buffer-descriptor: the access is dropped"),
    ] {
        let load = format!("s_mov_b32 s4, 0\nbuffer_load_dword v2, v1, s[0:3], s4 offen {claim}");
        on(target, &format!("s_mov_b32 s2, 1024\ns_mov_b32 s3, {word}\n{load}"));
    }
}
