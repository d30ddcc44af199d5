use super::{Case, TARGETS, check};

#[test]
fn loads_and_stores_of_every_size_and_alignment() {
    for target in TARGETS {
        check(
            target,
            "v_lshlrev_b32 v1, 2, v0
            global_load_dwordx4 v[4:7], v1, s[0:1] offset:4      //= v4=0x07060504,0x0b0a0908 v7=0x13121110
            global_load_dwordx2 v[4:5], v0, s[0:1]               //= v4@1=0x04030201 v5@3=0x0a090807
            global_load_sbyte v4, v0, s[0:1] offset:127          //= v4=127,-128
            global_load_ushort v4, v0, s[0:1] offset:130         //= v4=0x8382,0x8483
            global_load_sshort v4, v0, s[0:1] offset:131         //= v4=0xffff8483
            s_mov_b32 exec_lo, 2
            s_mov_b32 exec_hi, 0
            global_load_dword v1, v1, s[0:1] offset:-4           //= v1=0,0x03020100,8
            global_store_short_d16_hi v0, v1, s[0:1] offset:18   //= data@16=0x02121110,0x17161503
            global_store_dwordx3 v0, v[4:6], s[0:1] offset:32    //= data@32=0xff858420,0x070605ff,0x12111008,0x2f2e2d13",
        );
    }
}

#[test]
fn with_sram_ecc_a_d16_load_clears_the_other_half() {
    for (target, other) in
        [("gfx900", "dead"), ("gfx90a:sramecc-", "dead"), ("gfx942", "0000"), ("gfx1100", "dead")]
    {
        let low = if other == "dead" { "beef" } else { other };
        let body = format!(
            "global_load_sbyte_d16 v1, v0, s[0:1] offset:128     //= v1=0x{other}ff80
            global_load_short_d16_hi v2, v0, s[0:1]              //= v2=0x0100{low}"
        );
        check(target, &body);
    }
}

#[test]
fn a_near_miss_passes_as_it_does_on_hardware() {
    check(
        "gfx942",
        "v_lshlrev_b32 v1, 2, v0
        global_store_dword v1, v0, s[0:1] offset:1016      //= data@1016=0,1
        global_load_dword v2, v1, s[0:1] offset:1020       //= v2=1,?
        global_load_dword v2, v1, s[0:1] offset:-4         //= v2=?,0x03020100
        s_mov_b64 exec, 0
        global_load_dword v2, v[8:9], off                  //= v2=?",
    );
}

#[test]
fn integer_atomics_go_lane_by_lane() {
    check(
        "gfx942",
        "s_mov_b64 exec, 15
        v_mov_b32 v1, 0
        v_mov_b32 v2, 2
        v_mov_b32 v3, -1
        global_atomic_swap v4, v1, v0, s[0:1] sc0           //= v4=0x03020100,0,1,2 data=3
        global_atomic_add v4, v1, v0, s[0:1] sc0            //= v4=3,3,4,6 data=9
        global_atomic_sub v1, v2, s[0:1]                    //= data=1
        global_atomic_inc v4, v1, v2, s[0:1] sc0            //= v4=1,2,0,1 data=2
        global_atomic_dec v4, v1, v2, s[0:1] sc0            //= v4=2,1,0,2 data=1
        global_atomic_umin v1, v3, s[0:1]                   //= data=1
        global_atomic_smin v1, v3, s[0:1]                   //= data=-1
        global_atomic_cmpswap v4, v1, v[2:3], s[0:1] sc0    //= v4=-1,2,2,2 data=2
        global_atomic_smax_x2 v1, v[2:3], s[0:1]            //= data=2,0x07060504
        global_atomic_umax_x2 v[4:5], v1, v[2:3], s[0:1] sc0  //= v5=0x07060504,-1 data=2,-1
        global_atomic_or v1, v0, s[0:1]                     //= data=3",
    );
    check(
        "gfx1201",
        "s_mov_b32 exec_lo, 7
        v_mov_b32 v1, 0
        v_mov_b32 v2, 0x02000000
        global_atomic_cond_sub_u32 v4, v1, v2, s[0:1] th:TH_ATOMIC_RETURN   //= v4=0x03020100,0x01020100,0x01020100
        global_atomic_sub_clamp_u32 v4, v1, v2, s[0:1] th:TH_ATOMIC_RETURN  //= v4=0x01020100,0,0",
    );
}

#[test]
fn float_atomics() {
    let common = "s_mov_b64 exec, 3
        v_mov_b32 v1, 0
        global_store_dword v1, v1, s[0:1]
        v_mov_b32 v2, 1";
    check("gfx90a", &format!("{common}\nglobal_atomic_add_f32 v1, v2, s[0:1] //= data=0"));
    let rest = "global_atomic_add_f32 v1, v2, s[0:1]        //= data=2
        v_mov_b32 v2, 0x3c00c000
        global_atomic_pk_add_f16 v1, v2, s[0:1]             //= data=0x4000c400
        v_mov_b32 v2, 0x3f804300
        global_atomic_pk_add_bf16 v1, v2, s[0:1]            //= data=0x4080c380
        v_mov_b32 v2, 0
        v_mov_b32 v3, 0x7ff80000
        global_atomic_max_f64 v1, v[2:3], s[0:1] offset:8   //= data@12=0x0f0e0d0c
        v_mov_b32 v3, 0xbff00000
        global_atomic_min_f64 v1, v[2:3], s[0:1] offset:8   //= data@8=0,0xbff00000
        global_atomic_add_f64 v1, v[2:3], s[0:1] offset:8   //= data@8=0,0xc0080000";
    check("gfx942", &format!("{common}\n{rest}"));
}

#[test]
fn each_lane_of_a_flat_access_finds_its_own_memory() {
    let body = "s_mov_b64 s[4:5], src_shared_base
        s_mov_b64 s[6:7], src_private_base
        v_mov_b32 v2, 8
        v_mov_b32 v3, s5
        v_writelane_b32 v3, s7, 1
        v_writelane_b32 v2, s0, 2
        v_writelane_b32 v3, s1, 2
        s_mov_b64 exec, 7
        flat_store_dword v[2:3], v0 offset:4       //= data@4=2
        flat_load_dword v4, v[2:3] offset:4        //= v4=0,1,2
        v_mov_b32 v1, 12
        ds_read_b32 v4, v1                         //= v4=0,0,0
        scratch_load_dword v4, v1, off             //= v4=?,1,?";
    Case::with("gfx942", body, "", ".private_segment_fixed_size: 16").check();
}

#[test]
fn architected_scratch_is_private_to_each_lane() {
    let body = "s_mov_b32 s4, 8
        v_mov_b32 v1, -4
        scratch_store_dwordx2 off, v[0:1], s4
        scratch_load_dword v2, v1, s4 offset:4        //= v2=64,65
        scratch_load_ushort v2, off, off offset:11    //= v2=0xfc00
        scratch_load_dword v2, off, off offset:64     //= v2=?";
    for (target, wave) in [("gfx942", 1), ("gfx1100", 2), ("gfx1201 wave64", 1)] {
        let case = Case::with(target, body, "", ".private_segment_fixed_size: 16");
        case.sized([1; 3], [128, 1, 1]).check_wave(0, wave);
    }
}

#[test]
fn older_scratch_is_the_same_through_its_descriptor_and_through_flat_scratch() {
    let directives = ".amdhsa_user_sgpr_private_segment_buffer 1\n.amdhsa_user_sgpr_flat_scratch_init 1\n\
        .amdhsa_system_sgpr_private_segment_wavefront_offset 1";
    let gfx9 = "s_mov_b64 flat_scratch, s[6:7]\ns_mov_b32 s32, 8 * 64";
    let gfx10 = "s_setreg_b32 hwreg(20), s6\ns_setreg_b32 hwreg(21), s7\ns_mov_b32 s32, 8 * 32";
    for (target, wave, setup) in [("gfx900", 1, gfx9), ("gfx1030", 2, gfx10)] {
        let body = format!(
            "s_add_u32 s0, s0, s9
            s_add_u32 s6, s6, s9
            {setup}
            v_mov_b32 v1, 7
            buffer_store_dwordx2 v[0:1], off, s[0:3], s32 offset:4
            v_mov_b32 v2, 12
            scratch_load_dwordx2 v[4:5], v2, off                     //= v4=64,65 v5=7,7
            buffer_load_ubyte v4, v2, s[0:3], 0 offen offset:4       //= v4=7,7"
        );
        let case = Case::with(target, &body, directives, ".private_segment_fixed_size: 32");
        case.sized([1; 3], [128, 1, 1]).check_wave(0, wave);
    }
}

#[test]
fn loads_into_lds_land_at_m0() {
    check(
        "gfx950",
        "v_lshlrev_b32 v1, 2, v0
        s_mov_b32 m0, 256
        global_load_lds_sbyte v0, s[0:1] offset:128
        ds_read_b32 v2, v1 offset:384                    //= v2=-128,-127
        global_load_lds_dwordx3 v1, s[0:1]
        ds_read_b32 v2, v1 offset:256                    //= v2@2=0x0b0a0908,?,0x07060504",
    );
}

#[test]
fn rdna_addresses_by_lane_and_transposes() {
    check(
        "gfx1201",
        "global_load_addtid_b32 v1, s[0:1] offset:4     //= v1=0x07060504,0x0b0a0908
        s_mov_b32 m0, 0x80000001
        global_load_block v[8:39], v0, s[0:1]           //= v8=0x03020100 v9=? v39=0x7f7e7d7c
        v_lshlrev_b32 v1, 3, v0
        global_load_tr_b64 v[2:3], v1, s[0:1]           //= v2=0x18100800,0x19110901 v3@9=0x79716961
        v_lshlrev_b32 v1, 4, v0
        global_load_tr_b128 v[4:7], v1, s[0:1]          //= v4=0x11100100,0x13120302 v7@8=0xf1f0e1e0",
    );
    check(
        "gfx1201 wave64",
        "v_lshlrev_b32 v1, 3, v0
        global_load_tr_b64 v2, v1, s[0:1]               //= v2=0x18100800 v2@32=0x38302820 v3=?",
    );
}
