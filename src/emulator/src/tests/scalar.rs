use super::check;

#[test]
fn arithmetic_sets_scc_to_the_carry_or_the_overflow() {
    check(
        "gfx942",
        "s_add_u32 s4, -1, 2                   //= s4=1 scc=1
        s_addc_u32 s4, -1, 0                   //= s4=0 scc=1
        s_add_i32 s4, -1, 2                    //= s4=1 scc=0
        s_add_i32 s4, 0x7fffffff, 1            //= s4=0x80000000 scc=1
        s_sub_u32 s4, 1, 2                     //= s4=-1 scc=1
        s_subb_u32 s4, 5, -1                   //= s4=5 scc=1
        s_subb_u32 s4, 5, 4                    //= s4=0 scc=0
        s_sub_i32 s4, 0x80000000, 1            //= s4=0x7fffffff scc=1
        s_mul_i32 s4, -3, 5                    //= s4=-15 scc=1
        s_mul_hi_u32 s5, -3, 5                 //= s5=4
        s_mul_hi_i32 s5, -3, 5                 //= s5=-1
        s_addk_i32 s4, 0xffff                  //= s4=-16 scc=0
        s_mulk_i32 s4, 0xfffe                  //= s4=32
        s_movk_i32 s4, 0x8000                  //= s4=0xffff8000
        s_lshl2_add_u32 s4, 0x40000001, 3      //= s4=7 scc=1
        s_abs_i32 s4, 0x80000000               //= s4=0x80000000 scc=1
        s_absdiff_i32 s4, 0x80000000, 1        //= s4=0x7fffffff
        s_absdiff_i32 s4, 2, 2                 //= s4=0 scc=0
        s_min_i32 s4, -1, 1                    //= s4=-1 scc=1
        s_min_u32 s4, -1, 1                    //= s4=1 scc=0
        s_max_i32 s4, -1, 1                    //= s4=1 scc=0
        s_max_u32 s4, -1, 1                    //= s4=-1 scc=1",
    );
    check(
        "gfx1201",
        "s_mov_b64 s[4:5], 0xffffffff          //= s[4:5]=0xffffffff
        s_cmp_eq_u32 0, 0
        s_add_nc_u64 s[6:7], s[4:5], 1         //= s[6:7]=0x100000000 scc=1
        s_sub_nc_u64 s[6:7], 0, s[4:5]         //= s[6:7]=0xffffffff00000001
        s_mul_u64 s[6:7], s[4:5], s[4:5]       //= s[6:7]=0xfffffffe00000001
        s_add_co_u32 null, -1, 0               //= scc=0
        s_add_co_ci_u32 s4, null, 3            //= s4=3",
    );
}

#[test]
fn constants_take_the_width_of_their_operand() {
    check(
        "gfx942",
        "s_mov_b64 s[4:5], -2                  //= s[4:5]=-2
        s_mov_b64 s[4:5], 1.0                  //= s[4:5]=1.0
        s_mov_b32 s4, 0.15915494               //= s4=0x3e22f983
        s_mov_b64 s[4:5], 0x80000000           //= s[4:5]=0x80000000
        s_ashr_i64 s[4:5], 0x80000000, 4       //= s[4:5]=0xfffffffff8000000
        s_mov_b64 vcc, 0
        s_add_u32 s4, src_vccz, src_execz      //= s4=1
        s_mov_b32 s4, src_scc                  //= s4=0",
    );
}

#[test]
fn bits() {
    check(
        "gfx942",
        "s_lshl_b32 s4, 2, 63                  //= s4=0 scc=0
        s_lshl_b64 s[4:5], 3, 31               //= s[4:5]=0x180000000 scc=1
        s_lshr_b64 s[6:7], s[4:5], 0x60        //= s[6:7]=1
        s_ashr_i32 s6, 0x80000000, 31          //= s6=-1
        s_not_b32 s6, -1                       //= s6=0 scc=0
        s_nand_b32 s6, -1, -1                  //= s6=0 scc=0
        s_orn2_b64 s[6:7], 1, -3               //= s[6:7]=3
        s_bfm_b32 s6, 4, 30                    //= s6=0xc0000000
        s_bfm_b64 s[6:7], 4, 30                //= s[6:7]=0x3c0000000
        s_mov_b32 s8, 0x12f45678
        s_bfe_u32 s6, s8, 0x80010              //= s6=0xf4
        s_bfe_i32 s6, s8, 0x80010              //= s6=-12
        s_bfe_i32 s6, s8, 16                   //= s6=0 scc=0
        s_bfe_u32 s6, s8, 0x7f0004             //= s6=0x12f4567
        s_bfe_i64 s[6:7], s[4:5], 0x2001f      //= s[6:7]=-1
        s_brev_b32 s6, 1                       //= s6=0x80000000
        s_brev_b64 s[6:7], 2                   //= s[6:7]=0x4000000000000000
        s_bcnt0_i32_b32 s6, 7                  //= s6=29
        s_bcnt1_i32_b64 s6, -1                 //= s6=64 s7=0x40000000
        s_ff0_i32_b32 s6, -1                   //= s6=-1
        s_ff1_i32_b64 s6, s[4:5]               //= s6=31
        s_flbit_i32_b32 s6, 0xcccc             //= s6=16
        s_flbit_i32_b64 s6, 0                  //= s6=-1
        s_flbit_i32 s6, 0xffff3333             //= s6=16
        s_flbit_i32 s6, -1                     //= s6=-1
        s_flbit_i32_i64 s6, 1                  //= s6=63
        s_bitset0_b64 s[4:5], 32               //= s[4:5]=0x80000000
        s_bitset1_b32 s4, 33                   //= s4=0x80000002 s5=0
        s_bitcmp1_b32 s4, 1                    //= scc=1
        s_bitcmp0_b64 s[4:5], 31               //= scc=0
        s_sext_i32_i8 s6, 0x180                //= s6=-128
        s_sext_i32_i16 s6, 0x18000             //= s6=-32768
        s_wqm_b32 s6, 0x1020                   //= s6=0xf0f0
        s_quadmask_b32 s6, 0x1020              //= s6=10
        s_bitreplicate_b64_b32 s[6:7], s4      //= s[6:7]=0xc00000000000000c
        s_pack_lh_b32_b16 s6, s8, s4           //= s6=0x80005678
        s_pack_hh_b32_b16 s6, s8, -1           //= s6=0xffff12f4",
    );
}

#[test]
fn comparisons_and_choices() {
    check(
        "gfx942",
        "s_mov_b32 s4, 0xffff
        s_cmpk_eq_u32 s4, 0xffff               //= scc=1
        s_cmpk_eq_i32 s4, 0xffff               //= scc=0
        s_cmov_b32 s4, 1                       //= s4=0xffff
        s_cselect_b64 s[6:7], 1, -1            //= s[6:7]=-1 scc=0
        s_cmp_lt_i32 -1, 0                     //= scc=1
        s_cmovk_i32 s4, 0x8000                 //= s4=-32768
        s_cmp_lt_u32 -1, 0                     //= scc=0
        s_cmp_lg_u64 s[6:7], 0xffffffff        //= scc=1",
    );
}

#[test]
fn exec_is_saved_and_combined() {
    check(
        "gfx942",
        "s_and_saveexec_b64 s[4:5], 12         //= s[4:5]=-1 exec=12 scc=1
        s_andn2_saveexec_b64 s[4:5], 6         //= s[4:5]=12 exec=2
        s_andn1_wrexec_b64 s[4:5], 2           //= s[4:5]=0 exec=0 scc=0",
    );
    check(
        "gfx1030",
        "s_mov_b32 exec_hi, 5
        s_andn1_saveexec_b32    s4, -1         //= s4=-1 s5=? exec=0x500000000 scc=0
        s_mov_b32 s6, src_execz                //= s6=1",
    );
}

#[test]
fn scalar_memory() {
    check(
        "gfx942",
        "s_load_dwordx4 s[4:7], s[0:1], 0x13            //= s4=0x13121110 s7=0x1f1e1d1c
        s_mov_b32 m0, 16
        s_load_dword s4, s[0:1], m0 offset:-4           //= s4=0x0f0e0d0c
        s_store_dwordx2 s[6:7], s[0:1], 0               //= data=0x1b1a1918,0x1f1e1d1c,0x0b0a0908
        s_mov_b32 s4, 1
        s_atomic_add s4, s[0:1], 0                      //= s4=1 data=0x1b1a1919
        s_atomic_dec s4, s[0:1], 0 glc                  //= s4=0x1b1a1919 data=1
        s_mov_b32 s4, 7
        s_mov_b32 s5, 1
        s_atomic_cmpswap s[4:5], s[0:1], 0 glc          //= s4=1 data=7
        s_mov_b32 s2, 40
        s_mov_b32 s3, 0
        s_buffer_load_dwordx4 s[4:7], s[0:3], 32        //= s5=0x27262524 s6=0 s7=0
        s_buffer_store_dword s4, s[0:3], 40             //= data@40=0x2b2a2928",
    );
    check(
        "gfx1201",
        "s_load_i8 s4, s[0:1], 0x81                     //= s4=-127
        s_load_u16 s4, s[0:1], 0x83                     //= s4=0x8382
        s_load_b96 s[4:6], s[0:1], 4                    //= s6=0x0f0e0d0c s7=?",
    );
}

#[test]
fn floats_round_and_flush_by_the_mode() {
    check(
        "gfx1201",
        "s_sub_f32 s4, 1.0, 4.0                  //= s4=-3.0
        s_fmac_f32 s4, 2.0, 0.5                  //= s4=-2.0
        s_fmamk_f32 s5, s4, 10.0, 1.0            //= s5=-19.0
        s_fmaak_f32 s5, s4, 2.0, 10.0            //= s5=6.0
        s_rndne_f32 s5, 2.5                      //= s5=2.0
        s_min_num_f32 s5, 0x7fc00000, s4         //= s5=-2.0
        s_maximum_f32 s5, 0x7fc00000, s4         //= s5=0x7fc00000
        s_cmp_nlt_f32 s5, 1.0                    //= scc=1
        s_cmp_lg_f32 s5, 1.0                     //= scc=0
        s_cvt_i32_f32 s5, s5                     //= s5=0
        s_cvt_u32_f32 s5, 1e10                   //= s5=-1
        s_cvt_f32_u32 s5, s5                     //= s5=0x4f800000
        s_cvt_pk_rtz_f16_f32 s5, s4, 1e6         //= s5=0x7bffc000
        s_cvt_hi_f32_f16 s6, s5                  //= s6=65504.0
        s_mul_f16 s6, s5, 0.5                    //= s6=0xbc00
        s_add_f32 s6, 1, 1                       //= s6=2
        s_denorm_mode 0
        s_add_f32 s6, 1, 1                       //= s6=0
        s_round_mode 5
        s_add_f32 s6, 1.0, 1e-20                 //= s6=0x3f800001
        s_add_f16 s6, 1.0, 0x400                 //= s6=0x3c01",
    );
}
