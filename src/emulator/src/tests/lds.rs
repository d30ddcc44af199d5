use super::{TARGETS, check};

#[test]
fn loads_and_stores() {
    for target in TARGETS {
        check(
            target,
            "v_lshlrev_b32 v1, 3, v0
            ds_write2_b32 v1, v0, v1 offset1:1
            ds_read_b128 v[4:7], v1                      //= v4=0,1 v5=0,8 v6=1,2 v7=8,16
            ds_write2st64_b64 v1, v[4:5], v[6:7] offset0:2 offset1:3
            ds_read_b32 v2, v1 offset:1540               //= v2=8,16
            ds_read_i8 v2, v1 offset:4                   //= v2@15=120,-128
            ds_read_u16 v2, v1 offset:3                  //= v2@1=0x800
            ds_write_b8 v1, v1 offset:2049
            ds_read_b32 v2, v1 offset:2048               //= v2@1=0xdead08ef
            v_mov_b32 v2, -8
            ds_read_b32 v2, v2 offset:16                 //= v2=1
            ds_write_b32 v1, v1 offset:4096
            ds_read_b32 v2, v1 offset:4088               //= v2=?,0,0
            ds_read2_b32 v[0:1], v1 offset0:2 offset1:5  //= v0=1,2 v1=16,24",
        );
    }
}

#[test]
fn atomics() {
    check(
        "gfx906",
        "s_mov_b64 exec, 7
        v_mov_b32 v1, 0
        v_mov_b32 v2, 10
        v_mov_b32 v3, 6
        ds_write_b64 v1, v[2:3]
        ds_rsub_rtn_u32 v4, v1, v0               //= v4=10,-10,11
        ds_wrxchg_rtn_b32 v4, v1, v2             //= v4=-9,10
        ds_wrap_rtn_b32 v4, v1, v3, v2           //= v4=10,4,14
        ds_mskor_rtn_b32 v4, v1, v2, v0          //= v4=8,0,1
        ds_wrxchg2_rtn_b32 v[4:5], v1, v2, v2 offset1:1   //= v4=3,10 v5=6,10
        ds_cmpst_rtn_b32 v4, v1, v2, v3          //= v4=10,6
        v_mov_b32 v2, 1.5
        ds_max_rtn_f32 v4, v1, v2                //= v4=6,1.5
        ds_add_rtn_f32 v4, v1, v2                //= v4=1.5,3.0,4.5
        s_mov_b32 m0, 0
        ds_append v4 offset:4                    //= v4=10,10,10
        ds_consume v4 offset:4                   //= v4=13,13,13
        s_mov_b32 m0, 4
        ds_read_addtid_b32 v4                    //= v4=10,?
        v_mov_b32 v3, 0x80000003
        ds_condxchg32_rtn_b64 v[4:5], v1, v[2:3] //= v4=6.0,6.0 v5=10,3
        ds_write_src2_b32 v1 offset:1
        ds_add_src2_u32 v1 offset:1
        ds_read_b32 v4, v1                       //= v4=12",
    );
    check(
        "gfx1100",
        "v_mov_b32 v1, 0
        v_mov_b32 v2, 5
        ds_store_b32 v1, v1
        ds_cmpstore_rtn_b32 v4, v1, v2, v1       //= v4=0,5",
    );
}

#[test]
fn permutes_treat_inactive_lanes_as_zero() {
    check(
        "gfx942",
        "v_lshlrev_b32 v1, 2, v0
        ds_bpermute_b32 v2, v1, v0 offset:132      //= v2=33,34 v2@30=63,0
        ds_permute_b32 v2, v1, v0 offset:4         //= v2=63,0,1
        s_mov_b64 exec, 11
        ds_bpermute_b32 v2, v1, v1 offset:4        //= v2=4,0,1,0
        ds_permute_b32 v2, v0, v1                  //= v2=12,0,1,0",
    );
    let body = |first| {
        format!("v_lshlrev_b32 v1, 2, v0\nds_bpermute_b32 v2, v1, v0 offset:132 //= v2={first}")
    };
    check("gfx1100 wave64", &body(1));
    check("gfx1201 wave64", &body(33));
    check("gfx1201", &body(1));
}

#[test]
fn swizzles() {
    check(
        "gfx950",
        "ds_swizzle_b32 v1, v0 offset:swizzle(SWAP,2)             //= v1=2,3,0,1 v1@32=34
        ds_swizzle_b32 v1, v0 offset:swizzle(BROADCAST,8,3)       //= v1@7=3,11
        ds_swizzle_b32 v1, v0 offset:swizzle(QUAD_PERM,3,0,0,1)   //= v1@4=7,4,4,5
        ds_swizzle_b32 v1, v0 offset:0xe000                       //= v1=0,16,8,24,4
        ds_swizzle_b32 v1, v0 offset:0xc020                       //= v1@30=31,0,33
        ds_swizzle_b32 v1, v0 offset:0xc420                       //= v1=31,0,1",
    );
}

#[test]
fn transposing_reads() {
    check(
        "gfx950",
        "v_lshlrev_b32 v1, 3, v0
        global_load_dwordx2 v[2:3], v1, s[0:1]
        ds_write_b64 v1, v[2:3]
        ds_read_b64_tr_b16 v[4:5], v1      //= v4=0x21200100,0x23220302 v5@15=0x7f7e5f5e,0xe1e0c1c0
        ds_read_b64_tr_b8 v[4:5], v1       //= v4=0x30201000,0x31211101 v5@15=0x7f6f5f4f,0xf0e0d0c0
        ds_read_b64_tr_b4 v[4:5], v1       //= v4=0x80808080,0x33221100 v5@1=0xbbaa9988,0x91919191",
    );
}
