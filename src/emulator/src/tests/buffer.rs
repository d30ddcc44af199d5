use super::check;

/// `body` after a descriptor in `s[0:3]`, with `4 * lane` in `v1`.
fn with_descriptor(target: &str, [stride_word, records, last]: [u32; 3], body: &str) {
    let setup = format!(
        "s_or_b32 s1, s1, {stride_word:#x}\ns_mov_b32 s2, {records}\ns_mov_b32 s3, {last:#x}\n\
         v_lshlrev_b32 v1, 2, v0"
    );
    check(target, &format!("{setup}\n{body}"));
}

#[test]
fn a_raw_buffer_is_checked_dword_by_dword() {
    for (target, last) in [
        ("gfx942", 0x2_0000),
        ("gfx1030", 0x3101_4000),
        ("gfx1100", 0x3100_4000),
        ("gfx1201 wave64", 0x3000_4000),
    ] {
        with_descriptor(
            target,
            [0, 14, last],
            "s_mov_b32 s4, 4
            s_mov_b32 s5, 0
            buffer_load_dwordx2 v[2:3], v1, s[0:3], s5 offen     //= v2@1=0x07060504,0x0b0a0908,0 v3@1=0x0b0a0908,0
            buffer_load_dword v2, v1, s[0:3], s4 offen           //= v2=0x07060504,0x0b0a0908,0
            buffer_load_sbyte v2, v0, s[0:3], s5 offen offset:12 //= v2=12,13,0
            buffer_store_dwordx2 v[0:1], off, s[0:3], s4 offset:4  //= data@12=0x0f0e0d0c
            buffer_store_dword v0, v1, s[0:3], s5 offen          //= data=0,1,2,0x0f0e0d0c
            v_and_b32 v4, 4, v1
            buffer_load_dwordx2 v[2:3], v4, s[0:3], s4 offen     //= v2=1,2,1 v3=2,0,2
            buffer_load_dwordx2 v[2:3], v4, s[0:3], s5 offen     //= v2=0,1,0 v3=1,2,1
            v_mov_b32 v2, -4
            buffer_load_dword v3, v2, s[0:3], s5 offen           //= v3=0
            buffer_load_dword v3, v2, s[0:3], s5 offen offset:8  //= v3=1
            buffer_load_dwordx2 v[0:1], v0, s[0:3], s4 offen     //= v0=1 v1=2,0x0c000000,0x0d0c0000,0",
        );
    }
}

#[test]
fn a_structured_buffer_is_checked_by_index() {
    let body = |past_stride| {
        format!(
            "buffer_load_dword v2, v0, s[0:3], 0 idxen offset:4         //= v2=0x07060504,0x17161514,0
            buffer_load_dword v2, v[0:1], s[0:3], 0 idxen offen offset:12  //= v2=0x0f0e0d0c,{past_stride},0"
        )
    };
    with_descriptor("gfx942", [16 << 16, 2, 0x2_0000], &body("0x23222120"));
    with_descriptor("gfx1100", [16 << 16, 2, 0x1000_4000], &body("0x23222120"));
    with_descriptor("gfx1100", [16 << 16, 2, 0x0000_4000], &body("0"));
}

#[test]
fn swizzling_interleaves_records() {
    // Records of 8 bytes, 8 at a time: lane 9's second dword is at 64 + 32 + 4.
    let body = "buffer_load_dwordx2 v[2:3], v0, s[0:3], 0 idxen   //= v2@1=0x07060504 v3=0x23222120 v3@9=0x67666564";
    with_descriptor("gfx90a", [1 << 31 | 8 << 16, 64, 0x2_0000], body);
    with_descriptor("gfx1100", [1 << 30 | 8 << 16, 64, 0x3000_4000], body);
}

#[test]
fn atomics_and_loads_into_lds_obey_the_range() {
    with_descriptor(
        "gfx942",
        [0, 8, 0x2_0000],
        "s_mov_b32 m0, 16
        buffer_load_dword v1, s[0:3], 0 offen offset:4 lds
        ds_read_b32 v2, v1 offset:16                       //= v2=?,0x07060504,0
        v_mov_b32 v2, 1
        buffer_atomic_add v2, v1, s[0:3], 0 offen sc0      //= v2@1=0x07060504,0 data@4=0x07060505,0x0b0a0908",
    );
}

#[test]
fn formats_convert() {
    // 8_8_8_8 unorm, with the channels chosen as blue, zero, one, red.
    let selection = 6 | 1 << 6 | 4 << 9;
    for (target, format) in
        [("gfx900", 10 << 15), ("gfx1030", 56 << 12 | 3 << 28), ("gfx1100", 42 << 12 | 3 << 28)]
    {
        with_descriptor(
            target,
            [0, 1024, format | selection],
            "buffer_load_format_xyzw v[4:7], off, s[0:3], 0 offset:253   //= v4=1.0 v5=0 v6=1.0 v7=0.99215686
            v_mov_b32 v4, 0.5
            v_mov_b32 v5, -1.0
            v_mov_b32 v6, 2.0
            buffer_store_format_xyz v[4:6], off, s[0:3], 0               //= data=0x00ff0080
            buffer_load_format_d16_xy v4, off, s[0:3], 0                 //= v4=0x3c00",
        );
    }
    for (target, last, sint, float) in [
        (
            "gfx942",
            0x2_0000,
            "[BUF_DATA_FORMAT_8_8,BUF_NUM_FORMAT_SINT]",
            "[BUF_DATA_FORMAT_16,BUF_NUM_FORMAT_FLOAT]",
        ),
        ("gfx1201", 0x3000_4000, "[BUF_FMT_8_8_SINT]", "[BUF_FMT_16_FLOAT]"),
    ] {
        let body = format!(
            "s_mov_b32 s4, 0
            tbuffer_load_format_xyz v[4:6], off, s[0:3], s4 format:{sint} offset:127   //= v4=127 v5=-128 v6=0
            v_mov_b32 v4, -2.0
            tbuffer_store_format_x v4, off, s[0:3], s4 format:{float}                  //= data=0x0302c000"
        );
        with_descriptor(target, [0, 1024, last], &body);
    }
}
