//! What only gfx1250 has.

use crate::testing::{Case, check};

#[test]
fn the_mode_gives_each_field_its_own_256_registers() {
    let body = "
        v_mov_b32 v1, 5
        s_set_vgpr_msb 0x40
        v_add_nc_u32 v1, 2, v1
        s_set_vgpr_msb 1
        v_mul_u32_u24 v2, v1, v1
        s_set_vgpr_msb 0
        s_nop 0 //= v1=5 v2=35";
    Case::with("gfx1250", body, ".amdhsa_next_free_vgpr 512", "").check();
}

#[test]
fn a_literal_of_64_bits_is_taken_whole() {
    check(
        "gfx1250",
        "s_mov_b64 s[4:5], 0x123456789 //= s4=0x23456789 s5=1
        v_mov_b64 v[2:3], 0x80000000 //= v2=0x80000000 v3=0
        v_mov_b64 v[4:5], 1.0
        v_fmamk_f64 v[2:3], v[4:5], 5.0, v[4:5] //= v2=0 v3=0x40180000
        v_mov_b64 v[4:5], 0
        v_add_f64 v[2:3], lit64(0x7777), v[4:5] //= v2=0x7777 v3=0",
    );
}

#[test]
fn an_offset_may_count_elements() {
    check("gfx1250", "global_load_b32 v1, v0, s[0:1] scale_offset //= v1=0x03020100,0x07060504");
}

#[test]
fn an_asynchronous_copy_goes_through_each_lane_s_own_place_in_lds() {
    let body = "
        v_lshlrev_b32 v1, 2, v0
        v_sub_nc_u32 v2, 124, v1
        global_load_async_to_lds_b32 v2, v1, s[0:1]
        ds_load_b32 v3, v1 //= v3=0x7f7e7d7c,0x7b7a7978
        global_store_async_from_lds_b32 v1, v1, s[0:1] //= data@0=0x7f7e7d7c";
    Case::with("gfx1250", body, ".amdhsa_group_segment_fixed_size 128", "").check();
}
