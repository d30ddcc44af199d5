//! Values worked out from the ISA guides, above all for what compilers never emit. The notation is
//! that of [`super::testing`].

use super::testing::check;

#[test]
fn integer_arithmetic() {
    check("gfx950", 64, "
        v_mul_u32_u24 v0, v1, v2 ; v1=0xff800001 v2=0x01000002 => v0=0x01000002
        v_mul_i32_i24 v0, v1, v2 ; v1=0x00ffffff v2=5 => v0=-5
        v_mul_hi_u32_u24 v0, v1, v2 ; v1=-1 v2=-1 => v0=0xffff
        v_mul_hi_i32_i24 v0, v1, v2 ; v1=0x800000 v2=0x7fffff => v0=0xffffc000
        v_mad_i32_i16 v0, v1, v2, v3 op_sel:[1,0,0,0] ; v1=0xfffe0001 v2=0x70003 v3=10 => v0=4
        v_mad_u64_u32 v[0:1], s[0:1], v2, v2, -1 ; v2=2 => v[0:1]=3 s[0:1]=-1
        v_mad_i64_i32 v[0:1], s[0:1], v2, v3, 1 ; v2=-2 v3=3 => v[0:1]=-5 s[0:1]=-1
        v_subbrev_co_u32 v0, vcc, v1, v2, vcc ; v1=5 v2=5 vcc=2 => v0[0]=0 v0[1]=-1 vcc=2
        v_addc_co_u32 v0, vcc, v1, v2, vcc ; v1=-1 v2=0 vcc=3 exec=1 v0=7 => v0[0]=0 v0[1]=7 vcc=1
        v_add_u32 v0, v1, v2 clamp ; v1=-2 v2=5 => v0=-1
        v_subrev_u32 v0, v1, v2 clamp ; v1=6 v2=5 => v0=0
        v_sub_i32 v0, v1, v2 clamp ; v1=0x80000001 v2=2 => v0=0x80000000
        v_add_co_u32 v0, s[0:1], v1, v2 clamp ; v1=-2 v2=5 => v0=-1 s[0:1]=-1
        v_mad_u32_u24 v0, v1, v1, 0 clamp ; v1=0x10000 => v0=-1
        v_mad_i16 v0, v1, v1, 0 clamp ; v1=200 v0=0x12340000 => v0=0x12347fff
        v_mad_legacy_u16 v0, v1, v1, 1 ; v1=0x100 v0=-1 => v0=1
        v_sub_u16 v0, v1, v2 ; v1=0x50001 v2=2 v0=0x12340000 => v0=0xffff
        v_lshlrev_b16 v0, 17, v1 ; v1=0xc001 => v0=0x8002
        v_ashrrev_i16 v0, 4, v1 ; v1=0x8000 => v0=0xf800
        v_med3_i16 v0, v1, v2, v3 op_sel:[0,0,0,1] ; v1=0xfffb v2=7 v3=0x8000 v0=1 => v0=0xfffb0001
        v_lshl_add_u64 v[0:1], v[2:3], 4, s[0:1] ; v[2:3]=0x10000000 s[0:1]=1 => v[0:1]=0x100000001
        v_cmp_lt_i64 vcc, -100, v[0:1] ; v[0:1]=-99 => vcc=-1
        v_mov_b64 v[0:1], 0x80000000 ; => v[0:1]=0x80000000
        v_dot2_i32_i16 v0, v1, v2, 1 ; v1=0xffff0002 v2=0x00030004 => v0=6
        v_dot2_u32_u16 v0, v1, v1, 1 clamp ; v1=-1 => v0=-1
        v_dot4c_i32_i8 v0, v1, v2 ; v1=0xff020380 v2=0x01010101 v0=1000 => v0=876
        v_dot8_u32_u4 v0, v1, v2, 0 ; v1=0xf0000021 v2=0x20000034 => v0=40
        v_sad_u8 v0, v1, v2, 1 ; v1=0x01ff0005 v2=0x03000002 => v0=261
        v_sad_hi_u8 v0, v1, v2, 1 ; v1=5 v2=2 => v0=0x30001
        v_msad_u8 v0, v1, v2, 0 ; v1=0x01ff0005 v2=0x03000002 => v0=5
        v_qsad_pk_u16_u8 v[4:5], v[0:1], v2, 1 ; v[0:1]=0x07060504030201 v2=0 => v[4:5]=0x0016_0012_000e_000b
        v_mqsad_u32_u8 v[8:11], v[0:1], v2, v[4:7] ; v[0:1]=0x07060504030201 v2=9 v[4:7]=1 => v8=9 v9=7 v10=7 v11=5
        v_sad_u32 v0, v1, 5, v1 clamp ; v1=-2 v1[1]=2 => v0[0]=-1 v0[1]=5
        v_pk_mad_i16 v0, v1, v1, v2 clamp ; v1=0xff000003 v2=0x0001fff6 => v0=0x7fffffff
        v_lerp_u8 v0, v1, v2, 1 ; v1=0xff0101 v2=0xff0202 => v0=0xff0102");
}

#[test]
fn bits() {
    check(
        "gfx950",
        64,
        "
        v_bfe_i32 v0, v1, 4, 4 ; v1=0xa0 => v0=-6
        v_bfe_i32 v0, v1, 28, 8 ; v1=0x80000000 => v0=-8
        v_bfe_u32 v0, v1, 4, 32 ; v1=-1 => v0=0
        v_bfm_b32 v0, 3, 30 ; => v0=0xc0000000
        v_alignbyte_b32 v0, v1, v2, 5 ; v1=0x11223344 v2=0x55667788 => v0=0x44556677
        v_alignbit_b32 v0, v1, v2, v3 op_sel:[0,0,1,0] ; v1=1 v2=0 v3=0x40008 => v0=0x10000000
        v_perm_b32 v0, v1, v2, v3 ; v1=0x81223344 v2=0x55667788 v3=0x0b0c0400 => v0=0xff004488
        v_perm_b32 v0, v1, v2, v3 ; v1=0 v2=0x7f008000 v3=0x080920ff => v0=0xff00ffff
        v_ffbh_i32 v0, v1 ; v1=0xffff0000 v1[1]=-1 v1[2]=0x40000000 => v0[0]=16 v0[1]=-1 v0[2]=1
        v_ffbl_b32 v0, v1 ; v1=8 v1[1]=0 => v0[0]=3 v0[1]=-1
        v_bitop3_b32 v0, v1, v2, v3 bitop3:0xca ; v1=0xf0 v2=0xcc v3=0xaa => v0=0xca
        v_prng_b32 v0, v1 ; v1=0x80000001 => v0=199
        v_sat_pk_u8_i16 v0, v1 ; v1=0x0100ffff => v0=0xff00
        v_ashr_pk_i8_i32 v0, v1, v2, 4 ; v1=-5000 v2=0x120 v0=0x77770000 => v0=0x77771280
        v_mbcnt_lo_u32_b32 v0, s0, 1 ; s0=0x80000005 => v0[0]=1 v0[2]=2 v0[3]=3 v0[40]=4
        v_mbcnt_hi_u32_b32 v0, -1, 0 ; => v0[31]=0 v0[32]=0 v0[63]=31
        v_swap_b32 v0, v1 ; v0=1 v1=2 exec=1 => v0[0]=2 v1[0]=1 v0[1]=1 v1[1]=2
        v_pk_mov_b32 v[0:1], v[0:1], v[0:1] op_sel:[1,0] ; v0=1 v1=2 => v0=2 v1=1
        v_accvgpr_write_b32 a255, s0 ; s0=9 => a255=9
        v_cndmask_b32 v0, -v1, |v2|, s[0:1] ; v1=1.0 v2=-2.0 s[0:1]=1 => v0[0]=2.0 v0[1]=-1.0",
    );
}

#[test]
fn exec_and_masks() {
    check("gfx942", 64, "
        v_mov_b32 v0, 1 ; exec=0 v0=5 => v0=5
        v_floor_f64 v[0:1], 0.5 ; exec=0 v[0:1]=5 => v[0:1]=5
        v_cmp_eq_u32 vcc, 0, v0 ; exec=0 v0=0 vcc=-1 => vcc=0
        v_cmpx_lt_u32 s[0:1], v0, v1 ; v0=lane v1=140 exec=0xff00_0000_00f0 => s[0:1]=0xf0 exec=0xf0
        v_cmp_nlt_f32 vcc, v0, v1 ; v0=1.0 v1=2.0 v1[3]=NaN => vcc=8
        v_cmp_class_f16 vcc, v0, v1 ; v0=0x3c00 v0[0]=0x8001 v0[1]=0x7c01 v0[2]=0x7e00 v1=0x11 => vcc=3
        v_readfirstlane_b32 s0, v0 ; v0=lane exec=0 => s0=100
        v_readfirstlane_b32 s0, v0 ; v0=lane exec=0x3_0000_0000 => s0=132
        v_readlane_b32 s0, v0, s1 ; v0=lane s1=69 exec=0 => s0=105
        v_writelane_b32 v0, s0, 63 ; v0=0 s0=4 exec=0 => v0[63]=4 v0[62]=0");
    check(
        "gfx1100",
        32,
        "
        v_cmp_eq_u32 vcc_lo, 0, v0 ; v0=0 vcc_hi=7 => vcc_lo=-1 vcc_hi=7
        v_cmpx_gt_u32 v1, v0 ; v0=lane v1=102 vcc_lo=9 => exec_lo=3 vcc_lo=9
        v_readlane_b32 s0, v0, 33 ; v0=lane => s0=101
        v_add_co_u32 v0, null, v1, v1 ; v1=-1 => v0=-2",
    );
}

#[test]
fn float_modes() {
    check("gfx942", 64, "
        v_add_f32 v0, v1, v1 ; v1=0x00400000 => v0=0x00800000
        v_add_f32 v0, v1, v1 ; v1=0x00400000 mode=0x20 => v0=0
        v_mul_f32 v0, -0.5, v1 ; v1=0x00800000 mode=0x10 => v0=-0.0
        v_mul_f64 v[0:1], 0.5, v[2:3] ; v[2:3]=0x10_0000_0000_0000 mode=0x30 => v[0:1]=0
        v_mul_f16 v0, 0.5, v1 ; v1=0x0400 mode=0x30 => v0=0
        v_cmp_eq_f32 vcc, 0, v0 ; v0=1 mode=0x0 => vcc=-1
        v_add_f32 v0, 1.0, v1 ; v1=1e-30 mode=0xf1 => v0=0x3f800001
        v_sub_f32 v0, 1.0, v1 ; v1=1e-30 mode=0xf3 => v0=0x3f7fffff
        v_sub_f32 v0, v1, v1 ; v1=3.0 mode=0xf2 => v0=-0.0
        v_mul_f32 v0, 0, v1 ; v1=3.0 mode=0xf2 => v0=0
        v_mul_f32 v0, v1, v1 ; v1=1e30 mode=0xf3 => v0=0x7f7fffff
        v_mul_f32 v0, v1, v1 ; v1=1e-30 mode=0xf1 => v0=1
        v_fma_f64 v[0:1], v[2:3], v[2:3], -1.0 ; v[2:3]=1e-40 mode=0xf4 => v[0:1]=0xbfef_ffff_ffff_ffff
        v_mul_f64 v[0:1], v[2:3], v[2:3] ; v[2:3]=1e-200 mode=0xf4 => v[0:1]=1
        v_add_f16 v0, 1.0, v1 ; v1=1 mode=0xf4 => v0=0x3c01
        v_cvt_f32_u32 v0, -1 ; mode=0xf3 => v0=0x4f7fffff
        v_cvt_f32_f64 v0, v[2:3] ; v[2:3]=0.1 mode=0xf2 => v0=0x3dcccccc
        v_cvt_f16_f32 v0, v1 ; v1=1e6 => v0=0x7c00
        v_cvt_f16_f32 v0, v1 ; v1=-1e6 v1[1]=inf mode=0x8000f0 => v0[0]=0xfbff v0[1]=0x7c00
        v_max_f32 v0, v1, v2 ; v1=0x7f800001 v2=1.0 => v0=0x7fc00001
        v_max_f32 v0, v1, v2 ; v1=0x7f800001 v2=1.0 mode=0xf0 => v0=1.0
        v_min_f32 v0, v1, v2 ; v1=0.0 v2=-0.0 v1[1]=NaN => v0=-0.0
        v_med3_f32 v0, v1, v2, v3 ; v1=-0.0 v2=0.0 v3=-1.0 => v0=0
        v_floor_f64 v[0:1], v[2:3] ; v[2:3]=0x7ff0_0000_0000_0001 => v[0:1]=0x7ff8_0000_0000_0001
        v_mul_f32 v0, v1, v2 mul:2 ; v1=0x00800000 v2=0.25 mode=0x20 => v0=0x00200000
        v_max_f16 v0, v1, v2 ; v1=0x8000 v2=0 => v0=0
        v_med3_f32 v0, v1, v2, v3 ; v1=NaN v2=2.0 v3=1.0 v1[1]=1.5 => v0[0]=1.0 v0[1]=1.5
        v_add_f32 v0, v1, v1 clamp ; v1=NaN v1[1]=3.0 v1[2]=-0.0 => v0[0]=0 v0[1]=1.0 v0[2]=0
        v_max_f32 v0, v1, v1 clamp ; v1=0x7fc00000 mode=0x2f0 => v0=0x7fc00000
        v_add_f32 v0, v1, v1 mul:4 ; v1=1.0 => v0=2.0
        v_add_f32 v0, v1, v1 div:2 ; v1=3.0 v1[1]=-0.0 mode=0x0 => v0[0]=3.0 v0[1]=0
        v_add_f64 v[0:1], -|v[2:3]|, neg(0.5) ; v[2:3]=-2.0 => v[0:1]=-2.5");
    check("gfx1201", 32, "
        v_add_f32 v0, v1, v1 mul:4 ; v1=1.0 => v0=8.0
        v_add_f32 v0, v1, v1 clamp ; v1=NaN => v0=0
        v_fma_dx9_zero_f32 v0, v1, v2, 0 ; v1=1 v2=inf v1[1]=0x00800000 v2[1]=0.5 => v0=0
        v_cubesc_f32 v0, v1, 0, 1.0 ; v1=1 => v0=0
        v_med3_num_f16 v0.h, v1.l, v1.h, 1.0 ; v0=0 v1=0x7c014000 => v0=0x3c000000
        v_minimummaximum_f32 v0, v1, 1.0, 0.5 ; v1=0x7f800001 v1[1]=0.0 => v0[0]=0x7fc00001 v0[1]=0.5
        v_maxmin_num_f32 v0, v1, 1.0, 0.5 ; v1=0x7f800001 => v0=0.5");
}

#[test]
fn float_functions() {
    check("gfx906", 64, "
        v_mad_f32 v0, v1, v1, -1.0 ; v1=0x3f800800 => v0=0x3a000000
        v_fma_f32 v0, v1, v1, -1.0 ; v1=0x3f800800 => v0=0x3a000400
        v_mac_f32 v0, 1.0, v1 ; v1=5 v0=0 => v0=0
        v_madmk_f32 v0, v1, 0x41200000, v2 ; v1=2.0 v2=1.0 => v0=21.0
        v_madak_f16 v0, v1, v1, 0x3c00 ; v1=0x4000 v0=-1 => v0=0x4500
        v_fma_f16 v0, v1, v2, v3 ; v1=0x3e00 v2=0x6956 v3=0x0001 v0=0x12340000 => v0=0x12346c01
        v_mul_legacy_f32 v0, 0, v1 ; v1=-inf => v0=0
        v_fract_f32 v0, v1 ; v1=-1e-20 v1[1]=-1.25 => v0[0]=0x3f7fffff v0[1]=0.75
        v_fract_f16 v0, v1 ; v1=0x8001 => v0=0x3bff
        v_rndne_f32 v0, v1 ; v1=2.5 v1[1]=-0.5 => v0[0]=2.0 v0[1]=-0.0
        v_ldexp_f32 v0, 1.0, v1 ; v1=-149 v1[1]=0x7fffffff v1[2]=0x80000000 => v0[0]=1 v0[1]=inf v0[2]=0
        v_ldexp_f16 v0, v1, -3 ; v1=0x3c00 => v0=0x3000
        v_frexp_mant_f32 v0, v1 ; v1=-12.0 v1[1]=inf => v0[0]=-0.75 v0[1]=inf
        v_frexp_exp_i32_f32 v0, v1 ; v1=1 v1[1]=inf => v0[0]=-148 v0[1]=0
        v_frexp_exp_i16_f16 v0, v1 ; v1=1 => v0=0xffe9
        v_rcp_f32 v0, v1 ; v1=0x80000001 v1[1]=0x7f000000 => v0[0]=-inf v0[1]=0
        v_rsq_f32 v0, v1 ; v1=4.0 v1[1]=-inf v1[2]=-0.0 => v0[0]=0.5 v0[1]=0xffc00000 v0[2]=-inf
        v_log_f32 v0, v1 ; v1=8.0 v1[1]=-1.0 v1[2]=1 => v0[0]=3.0 v0[1]=0xffc00000 v0[2]=-inf
        v_exp_f32 v0, v1 ; v1=-130.0 v1[1]=10.0 => v0[0]=0 v0[1]=1024.0
        v_sqrt_f16 v0, v1 ; v1=0x4400 v1[1]=0xfc00 => v0[0]=0x4000 v0[1]=0xfe00
        v_sin_f32 v0, v1 ; v1=0.25 v1[1]=-0.0 v1[2]=0xff7fffff => v0[0]=1.0 v0[1]=-0.0 v0[2]=0
        v_cos_f32 v0, v1 ; v1=0.25 v1[1]=7.5 => v0[0]=0 v0[1]=-1.0
        v_rcp_f64 v[0:1], 0x40100000 ; => v[0:1]=0.25
        v_rcp_f64 v[0:1], 0x40080000 ; => v[0:1]=0x3fd55555_54000000
        v_sqrt_f64 v[0:1], 1.0 ; => v[0:1]=0x3ff00000_04000000
        v_trig_preop_f64 v[0:1], 1.0, 0 ; => v[0:1]=0x3fe4_5f30_6dc9_c882
        v_div_fmas_f64 v[0:1], v[2:3], 1.0, 2.0 ; v[2:3]=1e-30 vcc=1 => v[0:1][0]=0x4800_0000_0000_0000 v[0:1][1]=2.0
        v_div_fmas_f32 v0, 0, 0, 1.0 ; vcc=-1 => v0=0x1f800000
        v_div_scale_f32 v0, vcc, v1, v2, v1 ; v1=0x00800000 v2=1.0 v1[1]=3.0 exec=3 => v0[0]=0x20800000 v0[1]=3.0 vcc=1
        v_div_fixup_f32 v0, 1.0, v1, v2 ; v1=-0.0 v2=3.0 v2[1]=0.0 => v0[0]=-inf v0[1]=0xffc00000
        v_cubeid_f32 v0, 1.0, -4.0, 2.0 ; => v0=3.0
        v_cubetc_f32 v0, 1.0, -4.0, 2.0 ; => v0=-2.0
        v_dot2_f32_f16 v0, v1, v2, 1.0 neg_hi:[1,0,0] ; v1=0x40003c00 v2=0x42004400 => v0=-1.0
        v_fma_mix_f32 v0, -|v1|, v2, v1 op_sel:[1,0,0] op_sel_hi:[1,0,1] ; v1=0xc0003c00 v2=3.0 => v0=-5.0
        v_fma_mixhi_f16 v0, v1, v1, 0 ; v1=3.0 v0=7 => v0=0x48800007");
}

#[test]
fn packed_and_partial_operands() {
    check("gfx942", 64, "
        v_pk_add_f16 v0, v1, v2 op_sel:[1,0] op_sel_hi:[0,1] neg_lo:[0,1] ; v1=0x40003c00 v2=0x44003800 => v0=0x45003e00
        v_pk_mul_f16 v0, 2.0, v1 ; v1=0x3c003c00 => v0=0x4000
        v_pk_mul_f16 v0, 2.0, v1 op_sel_hi:[0,1] clamp ; v1=0x3c003400 => v0=0x3c003800
        v_pk_sub_u16 v0, v1, v2 clamp ; v1=0x00050001 v2=0x00020002 => v0=0x00030000
        v_pk_add_u16 v0, v1, -1 ; v1=0x00050001 => v0=0x00040000
        v_pk_lshlrev_b16 v0, v1, v2 ; v1=0x00110004 v2=0x8001f001 => v0=0x00020010
        v_pk_fma_f32 v[0:1], v[0:1], s[0:1], 1.0 op_sel:[1,0,0] op_sel_hi:[0,1,0] ; v0=2.0 v1=3.0 s0=10.0 s1=100.0 => v0=31.0 v1=201.0
        v_pk_add_f32 v[0:1], v[2:3], 1.0 neg_hi:[1,0] ; v2=2.0 v3=3.0 => v0=3.0 v1=-3.0
        v_add_u32_sdwa v0, sext(v1), v2 src0_sel:BYTE_1 src1_sel:WORD_1 ; v1=0xfe00 v2=0x80000000 => v0=0x7ffe
        v_mov_b32_sdwa v0, v1 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE ; v1=0x1ff v0=0x11223344 => v0=0x1122ff44
        v_mov_b32_sdwa v0, v1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT ; v1=0x80 => v0=0xffff8000
        v_mov_b32_sdwa v0, v1 dst_sel:WORD_1 dst_unused:UNUSED_PAD ; v1=0x12345 => v0=0x23450000
        v_lshrrev_b16_sdwa v0, 4, sext(v1) src1_sel:BYTE_0 ; v1=0x80 => v0=0x0ff8
        v_add_f16_sdwa v0, -v1, v1 dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:WORD_1 ; v1=0x3c004200 => v0=0x40000000
        v_cmp_lt_i16_sdwa s[0:1], v1, v2 src0_sel:WORD_1 ; v1=0x80000001 v2=0 => s[0:1]=-1");
    check("gfx1100", 32, "
        v_add_f16 v0.h, v1.h, v2.l ; v0=7 v1=0x3c000000 v2=0x4000 => v0=0x42000007
        v_fmac_f16 v0.h, v1.l, v1.l ; v0=0x3c004400 v1=0x4000 => v0=0x45004400
        v_mov_b16 v0.l, v0.h ; v0=0x12340000 => v0=0x12341234
        v_swap_b16 v0.h, v1.l ; v0=0x11112222 v1=0x33334444 => v0=0x44442222 v1=0x33331111
        v_swap_b16 v0.h, v0.l ; v0=0x11112222 => v0=0x22221111
        v_cndmask_b16 v0.l, v1.h, -v1.l, s0 ; v0=0 v1=0x00010002 s0=2 => v0[0]=1 v0[1]=0x8002
        v_pk_fmac_f16 v0, 0x40004000, v1 ; v0=0x3c000000 v1=0x3c004000 => v0=0x42004400
        v_dot2_f16_f16 v0.h, v1, v1, v2.h ; v0=0 v1=0x40003c00 v2=0x3c000000 => v0=0x46000000
        v_dot4_i32_iu8 v0, v1, v1, 0 neg_lo:[1,0,0] ; v1=0xff => v0=-255
        v_dot2_bf16_bf16 v0.l, v1, v1, v2.h ; v0=-1 v1=0x40003f80 v2=0x3f800000 => v0=0xffff40c0
        v_dual_dot2acc_f32_f16 v0, v1, v2 :: v_dual_subrev_f32 v3, v0, v4 ; v0=1.0 v1=0x3c003c00 v2=0x40004000 v4=5.0 => v0=5.0 v3=4.0
        v_dual_fmaak_f32 v0, v1, v2, 0x41200000 :: v_dual_mul_dx9_zero_f32 v1, 0, v3 ; v1=2.0 v2=3.0 v3=inf => v0=16.0 v1=0
        v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v0 ; v0=1 v1=2 => v0=2 v1=1
        v_dual_fmac_f32 v0, v2, v3 :: v_dual_cndmask_b32 v1, v5, v0 ; v0=1.0 v2=2.0 v3=3.0 v5=9 vcc_lo=1 => v0=7.0 v1[0]=1.0 v1[1]=9");
    check(
        "gfx1201",
        32,
        "
        v_s_rcp_f32 s0, s1 ; s1=4.0 exec_lo=0 => s0=0.25
        v_s_sqrt_f16 s0, s1 ; s1=0xffff4400 => s0=0x4000",
    );
}

#[test]
fn unfused_multiply_adds_of_gfx900() {
    check("gfx900", 64, "
        v_mad_mix_f32 v0, v1, v2, v2 op_sel:[1,0,0] op_sel_hi:[1,0,0] ; v1=0x40000000 v2=3.0 v2[1]=1 => v0[0]=9.0 v0[1]=0
        v_mad_mixlo_f16 v0, v1, v1, 0 clamp ; v0=0x12340000 v1=3.0 => v0=0x12343c00
        v_mad_f16 v0, v1, v1, -1.0 ; v0=0x12340000 v1=0x3c10 => v0=0x12342800
        v_mad_legacy_f32 v0, 0, v1, 2.0 ; v1=NaN => v0=2.0");
}

#[test]
fn conversions() {
    check("gfx942", 64, "
        v_cvt_i32_f32 v0, v1 ; v1=NaN v1[1]=-3e9 v1[2]=-1.9 => v0[0]=0 v0[1]=0x80000000 v0[2]=-1
        v_cvt_u32_f32 v0, v1 ; v1=-5.0 v1[1]=inf => v0[0]=0 v0[1]=-1
        v_cvt_i16_f16 v0, v1 ; v1=0xfbff => v0=0x8000
        v_cvt_rpi_i32_f32 v0, v1 ; v1=-2.5 => v0=-2
        v_cvt_flr_i32_f32 v0, v1 ; v1=-2.5 => v0=-3
        v_cvt_off_f32_i4 v0, 9 ; => v0=-0.4375
        v_cvt_f32_ubyte2 v0, v1 ; v1=0x00c80000 => v0=200.0
        v_cvt_pkrtz_f16_f32 v0, v1, v2 ; v1=1e6 v2=0x3f803fff => v0=0x3c017bff
        v_cvt_pk_i16_i32 v0, v1, v2 ; v1=-40000 v2=70000 => v0=0x7fff8000
        v_cvt_pknorm_i16_f32 v0, -2.0, 0.5 ; => v0=0x40008001
        v_cvt_pk_u8_f32 v0, v1, 2, -1 ; v1=7.0 => v0=0xff07ffff
        v_cvt_pk_fp8_f32 v0, v1, v2 op_sel:[0,0,1] ; v1=1.0 v2=1000.0 v0=0x1234 => v0=0x80401234
        v_cvt_pk_fp8_f32 v0, v1, -v1 ; v1=1000.0 v0=0 mode=0x8000f0 => v0=0xff7f
        v_cvt_f32_bf8_sdwa v0, v1 src0_sel:BYTE_2 ; v1=0x00c00000 => v0=-1.0
        v_cvt_pk_f32_fp8_sdwa v[0:1], v0 src0_sel:WORD_1 ; v0=0x7f400000 => v0=1.0 v1=240.0
        v_cvt_sr_fp8_f32 v0, v1, v2 op_sel:[0,0,1,1] ; v0=0 v1=1.03125 v2=0xbfffffff v2[1]=0xc0000000 => v0[0]=0x40000000 v0[1]=0x41000000");
    check("gfx950", 64, "
        v_cvt_pk_fp8_f32 v0, v1, v2 ; v1=1.0 v2=448.0 v0=0 => v0=0x7e38
        v_cvt_pk_bf16_f32 v0, v1, v2 ; v1=0x3f808000 v2=0x3f818000 => v0=0x3f823f80
        v_cvt_sr_bf16_f32 v0, v1, v2 op_sel:[0,0,1] ; v0=7 v1=0x3f804000 v2=0xc0000000 v2[1]=0 => v0[0]=0x3f810007 v0[1]=0x3f800007
        v_cvt_scalef32_f32_bf8 v0, v1, 4.0 op_sel:[1,1,0] ; v1=0xbe000000 => v0=-6.0
        v_cvt_scalef32_pk_fp4_bf16 v0, v1, 0.5 op_sel:[0,0,1,1] ; v0=1 v1=0xbf803fa0 => v0=0xc4000001
        v_cvt_scalef32_sr_fp8_f16 v0, v1, v2, 1.0 op_sel:[0,0,1,0] ; v0=0 v1=0x3c40 v2=-1 v2[1]=0 => v0[0]=0x3900 v0[1]=0x3800
        v_cvt_scalef32_pk32_bf6_f16 v[0:5], v[8:23], 1.0 ; v[8:23]=0 v8=0xfc003c00 => v0=0xfcc v5=0
        v_dot2c_f32_bf16 v0, v1, v1 ; v0=1.0 v1=0x40003f80 => v0=6.0
        v_cvt_f32_bf16 v0, v1 ; v1=0x4049 => v0=0x40490000
        v_cvt_scalef32_pk_fp8_f32 v0, v1, v2, v3 op_sel:[0,0,0,1] ; v0=0 v1=4.0 v2=-8.0 v3=7.9 => v0=0xc0380000
        v_cvt_scalef32_pk_bf16_fp8 v0, v1, 2.0 op_sel:[1,0,0] ; v1=0xc0380000 => v0=0xc0804000
        v_cvt_scalef32_f16_fp8 v0, v1, 0.5 op_sel:[0,1,1] ; v0=5 v1=0x00380000 => v0=0x38000005
        v_cvt_scalef32_pk_fp4_f32 v0, v1, v2, 1.0 op_sel:[0,0,1,0] ; v0=0 v1=100.0 v2=-1.5 => v0=0xb700
        v_cvt_scalef32_pk_f32_fp4 v[0:1], v2, 4.0 op_sel:[1,1,0] ; v2=0xb7000000 => v0=24.0 v1=-6.0
        v_cvt_scalef32_2xpk16_fp6_f32 v[0:5], v[8:23], v[24:39], 1.0 ; v[8:39]=0 v8=1.0 v26=-7.5 => v0=0xc0000008 v1=0xf v5=0
        v_cvt_scalef32_pk32_f32_fp6 v[8:39], v[0:5], 2.0 ; v[0:5]=0 v0=0xc0000008 v1=0xf => v8=2.0 v13=-15.0 v39=0");
    check(
        "gfx1201",
        32,
        "
        v_cvt_f32_fp8 v0, v1 byte_sel:1 ; v1=0x3800 => v0=1.0
        v_cvt_sr_bf8_f32 v0, v1, 0 byte_sel:2 ; v0=0 v1=1.2 => v0=0x003c0000
        v_dot4_f32_bf8_bf8 v0, v1, v1, -2.0 neg_hi:[0,0,1] ; v1=0x3c => v0=3.0
        v_cvt_i32_i16 v0, v1.h ; v1=0x80000001 => v0=0xffff8000
        v_cvt_norm_u16_f16 v0.l, v1.l ; v0=0 v1=0x3800 v1[1]=0x7e00 => v0[0]=0x8000 v0[1]=0
        v_cvt_pk_f32_bf8 v[0:1], v2.h ; v2=0xfc3c0000 => v0=1.0 v1=-inf
        v_dot4_f32_fp8_bf8 v0, v1, v2, 1.0 ; v1=0x40000038 v2=0x4000003c => v0=6.0",
    );
}

#[test]
fn across_lanes() {
    check("gfx950", 64, "
        v_mov_b32_dpp v0, v0 quad_perm:[3,2,1,0] ; v0=lane => v0[0]=103 v0[62]=161
        v_mov_b32_dpp v0, v1 row_shr:2 ; v0=0 v1=lane => v0[17]=0 v0[18]=116
        v_add_u32_dpp v0, v1, v2 row_shl:1 bound_ctrl:1 ; v0=0 v1=lane v2=1 => v0[14]=116 v0[15]=1
        v_mov_b32_dpp v0, v1 row_ror:1 ; v0=0 v1=lane exec=0xfffe0000 => v0[16]=0 v0[17]=0 v0[18]=117
        v_mov_b32_dpp v0, v1 row_mirror row_mask:0x2 bank_mask:0x1 ; v0=0 v1=lane => v0[0]=0 v0[16]=131 v0[20]=0
        v_mov_b32_dpp v0, v1 row_half_mirror ; v1=lane => v0[9]=114
        v_mov_b32_dpp v0, v1 row_bcast:15 row_mask:0xa ; v0=0 v1=lane => v0[16]=115 v0[32]=0 v0[63]=147
        v_mov_b32_dpp v0, v1 row_bcast:31 row_mask:0xc ; v0=0 v1=lane => v0[31]=0 v0[32]=131 v0[63]=131
        v_mov_b32_dpp v0, v1 wave_shr:1 ; v0=0 v1=lane => v0[0]=0 v0[32]=131
        v_mov_b32_dpp v0, v1 wave_rol:1 ; v1=lane => v0[63]=100
        v_mov_b64_dpp v[0:1], v[2:3] row_newbcast:3 ; v2=lane v3=7 => v0[40]=135 v1=7
        v_add_f32_dpp v0, -v1, v2 row_shr:1 bound_ctrl:1 ; v1=2.0 v2=5.0 => v0[0]=5.0 v0[1]=3.0
        v_permlane16_swap_b32 v0, v1 ; v0=lane v1=1 => v0[0]=100 v0[16]=1 v1[0]=116 v1[16]=1 v1[47]=163
        v_permlane32_swap_b32 v0, v1 ; v0=lane v1=1 => v0[31]=131 v0[32]=1 v1[0]=132 v1[32]=1");
    check("gfx1201", 32, "
        v_mov_b32_dpp v0, v1 dpp8:[1,2,3,4,5,6,7,0] ; v0=5 v1=lane exec_lo=0xfeff => v0[7]=100 v0[8]=5 v0[15]=0
        v_mov_b32_dpp v0, v1 dpp8:[1,2,3,4,5,6,7,0] fi:1 ; v1=lane exec_lo=0xfeff => v0[15]=108
        v_add3_u32_e64_dpp v0, v1, v2, 1 row_xmask:5 ; v1=lane v2=1 => v0[17]=122
        v_cmp_gt_u32_dpp vcc_lo, v1, v2 row_share:15 bank_mask:0x3 ; v1=lane v2=120 => vcc_lo=0xff0000
        v_cmpx_gt_u32_dpp v1, v1 dpp8:[1,2,3,4,5,6,7,0] ; v1=lane => exec_lo=0x7f7f7f7f
        v_permlane16_b32 v0, v0, s0, s1 ; v0=lane s0=0x87654321 s1=0x0fedcba9 => v0[0]=101 v0[31]=116
        v_permlanex16_b32 v0, v1, s0, s0 ; v0=0 v1=lane s0=0 exec_lo=0xffff => v0[0]=0
        v_permlanex16_b32 v0, v1, s0, s0 op_sel:[1,0] ; v1=lane s0=0 exec_lo=0xffff => v0[9]=116
        v_permlanex16_var_b32 v0, v1, v2 ; v1=lane v2=0x13 => v0[0]=119 v0[20]=103
        v_permlane64_b32 v0, v1 ; v0=5 v1=lane => v0=5");
    check("gfx1100", 64, "v_permlane64_b32 v0, v0 ; v0=lane exec=1 => v0[0]=132 v0[32]=132");
}
