//! The self-test's cases.
//!
//! A case starts with the lane in v0, its byte offset in v1, and its dwords of `a`, `b` and `c` in
//! v4, v5 and v6. It leaves its dword of `out` in v8. The four pointers are in s[2:9], `out` first.
//! `VCC`, `EXEC` and `MASK` take the wave's size.

use isa::{Feature, Processor};
use launch::Element::{self, F16, F32, I32, U8, U32};

pub struct Case {
    pub family: &'static str,
    /// Also its kernel's name.
    pub name: &'static str,
    pub runs_on: fn(&Processor) -> bool,
    /// Statements, with semicolons between them.
    pub code: &'static str,
    pub input: Element,
    pub output: Element,
    pub expect: &'static str,
    pub tolerance: &'static str,
}

pub fn all() -> impl Iterator<Item = &'static Case> {
    [SCALAR, VECTOR, LANES, MEMORY, MATRIX].into_iter().flatten()
}

const fn case(
    family: &'static str,
    name: &'static str,
    code: &'static str,
    expect: &'static str,
) -> Case {
    Case { family, name, runs_on: |_| true, code, input: U32, output: U32, expect, tolerance: "" }
}

impl Case {
    const fn of(self, input: Element, output: Element) -> Self {
        Self { input, output, ..self }
    }

    const fn within(self, tolerance: &'static str) -> Self {
        Self { tolerance, ..self }
    }

    const fn only(self, runs_on: fn(&Processor) -> bool) -> Self {
        Self { runs_on, ..self }
    }
}

#[rustfmt::skip]
const SCALAR: &[Case] = &[
    case("scalar", "carry", "s_load_dwordx2 s[12:13], s[4:5], 0; wait_for_all; s_add_u32 s14, s12, -1; s_addc_u32 s14, s13, s14; v_mov_b32 v8, s14", "a[0] + a[1]"),
    case("scalar", "multiply", "s_load_dwordx2 s[12:13], s[4:5], 8; wait_for_all; s_mul_hi_u32 s14, s12, s13; s_mul_i32 s15, s12, s13; s_xor_b32 s14, s14, s15; v_mov_b32 v8, s14", "a[2] * a[3] >> 32 ^ a[2] * a[3]"),
    case("scalar", "bit_fields", "s_load_dword s12, s[4:5], 0; wait_for_all; s_bfe_u32 s13, s12, 0x90005; s_bcnt1_i32_b32 s14, s12; s_lshl4_add_u32 s14, s13, s14; v_mov_b32 v8, s14", "(a[0] >> 5 & 511) * 16 + popcount(a[0])"),
    case("control", "counted_loop", "s_mov_b32 s12, 5; v_mov_b32 v8, 0; .Lagain:; v_add3_u32 v8, v8, v4, 1; s_add_i32 s12, s12, -1; s_cmp_lg_u32 s12, 0; s_cbranch_scc1 .Lagain", "5 * a[i] + 5"),
    case("control", "divergence", "v_mov_b32 v8, v6; v_cmp_lt_u32 VCC, v4, v5; s_and_MASK EXEC, EXEC, VCC; v_mov_b32 v8, v0; s_mov_MASK EXEC, -1", "a[i] < b[i] ? i : c[i]"),
    case("kernarg", "preload", "v_xor_b32 v8, v4, v6", "a[i] ^ c[i]").only(|it| it.has(Feature::KernargPreload) && it.has(Feature::PreloadPrologue)),
];

#[rustfmt::skip]
const VECTOR: &[Case] = &[
    case("integer", "add3", "v_add3_u32 v8, v4, v5, v6", "a[i] + b[i] + c[i]"),
    case("integer", "mul_hi", "v_mul_hi_i32 v8, v4, v5", "a[i] * b[i] >> 32").of(I32, I32),
    case("integer", "mad24", "v_mad_u32_u24 v8, v4, v5, v6", "(a[i] & 0xffffff) * (b[i] & 0xffffff) + c[i]"),
    case("integer", "median", "v_med3_i32 v8, v4, v5, v6", "clamp(a[i], min(b[i], c[i]), max(b[i], c[i]))").of(I32, I32),
    case("integer", "shift64", "v_lshrrev_b64 v[8:9], v6, v[4:5]", "(b[i] << 32 | a[i]) >> (c[i] & 63)"),
    case("integer", "bit_insert", "v_bfi_b32 v8, v4, v5, v6", "a[i] & b[i] | ~a[i] & c[i]"),
    case("integer", "byte_permute", "s_mov_b32 s12, 0x00010203; v_perm_b32 v8, v5, v4, s12", "a[i ^ 3]").of(U8, U8),
    case("compare", "select", "v_cmp_gt_f32 VCC, v4, v5; s_nop 1; v_cndmask_b32 v8, v5, v6, VCC", "a[i] > b[i] ? c[i] : b[i]").of(F32, F32),
    case("float", "fused", "v_fma_f32 v8, v4, v5, -v6", "a[i] * b[i] - c[i]").of(F32, F32),
    case("float", "modifiers", "v_sub_f32 v8, v4, v5; v_add_f32 v8, |v8|, v6 clamp", "min(abs(f32(a[i] - b[i])) + c[i], 1)").of(F32, F32),
    case("float", "denormal", "v_mul_f32 v8, 0x00200000, v4", "a[i] * 2.0 ** -128").of(F32, F32),
    case("float", "double_precision", "v_cvt_f64_f32 v[10:11], v4; v_cvt_f64_f32 v[12:13], v5; v_fma_f64 v[10:11], v[10:11], v[12:13], v[10:11]; v_cvt_f32_f64 v8, v[10:11]", "fma(a[i], b[i], a[i])").of(F32, F32),
    case("transcendental", "reciprocal", "v_rcp_f32 v8, v4", "1 / a[i]").of(F32, F32).within("ulp: 1"),
    case("transcendental", "square_root", "v_sqrt_f32 v8, v4", "sqrt(a[i])").of(F32, F32).within("ulp: 1"),
    case("transcendental", "exponential", "v_exp_f32 v8, v4", "exp2(a[i])").of(F32, F32).within("ulp: 1"),
    case("transcendental", "sine", "v_sin_f32 v8, v4", "sin(2 * pi * a[i])").of(F32, F32).within("abs: 1e-5"),
    case("convert", "to_float", "v_cvt_f32_i32 v8, v4", "a[i]").of(I32, F32),
    case("convert", "to_integer", "v_mul_f32 v8, 0xc7800000, v4; v_cvt_i32_f32 v8, v8", "int(-65536 * a[i])").of(F32, I32),
    case("packed", "half_fma", "v_pk_fma_f16 v8, v4, v5, v6", "a[i] * b[i] + c[i]").of(F16, F16),
    case("packed", "half_swap", "v_pk_add_f16 v8, v4, v5 op_sel:[1,0] op_sel_hi:[0,1]", "a[i ^ 1] + b[i]").of(F16, F16),
    case("packed", "float_pair", "v_pk_mul_f32 v[8:9], v[4:5], v[4:5] op_sel:[1,0]", "a[i] * b[i]").of(F32, F32).only(|it| it.has(Feature::PackedF32)),
    case("packed", "dot4", "v_dot4_u32_u8 v8, v4, v5, 0; s_nop 2", "sum(k, 4, a[4 * i + k] * b[4 * i + k])").of(U8, U32).only(|it| it.has(Feature::DotProducts)),
    case("packed", "sub_dword", "v_or_b32_sdwa v8, v4, v5 src0_sel:BYTE_2 src1_sel:WORD_1", "a[i] >> 16 & 255 | b[i] >> 16").only(|it| it.has(Feature::Sdwa)),
    case("packed", "dual_issue", "v_dual_mov_b32 v4, v5 :: v_dual_mov_b32 v5, v4; v_sub_f32 v8, v4, v5", "b[i] - a[i]").of(F32, F32).only(|it| it.has(Feature::DualIssue)),
];

#[rustfmt::skip]
const LANES: &[Case] = &[
    case("cross-lane", "quad_permute", "v_mov_b32_dpp v8, v4 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf", "a[i ^ 1]"),
    case("cross-lane", "row_shift", "v_mov_b32_dpp v8, v4 row_shr:3 row_mask:0xf bank_mask:0xf bound_ctrl:1", "i % 16 < 3 ? 0 : a[i - 3]"),
    case("cross-lane", "read_lane", "v_readlane_b32 s12, v4, 19; s_nop 1; v_mov_b32 v8, s12", "a[19]"),
    case("cross-lane", "back_permute", "v_xor_b32 v9, 84, v1; ds_bpermute_b32 v8, v9, v4", "a[i ^ 21]"),
    case("cross-lane", "swizzle", "ds_swizzle_b32 v8, v4 offset:swizzle(SWAP,16)", "a[i ^ 16]"),
];

#[rustfmt::skip]
const MEMORY: &[Case] = &[
    case("global", "copy", "v_mov_b32 v8, v4", "a[i]"),
    case("global", "signed_byte", "global_load_sbyte v8, v1, s[4:5] offset:3", "a[i] >> 24").of(I32, I32),
    case("global", "flat_address", "v_mov_b32 v2, s4; v_mov_b32 v3, s5; flat_load_dword v8, v[2:3] offset:20", "a[5]"),
    case("global", "atomic_add", "global_store_dword v1, v5, s[2:3]; wait_for_all; global_atomic_add v1, v4, s[2:3]; s_endpgm", "a[i] + b[i]"),
    case("buffer", "range_check", "s_mov_b32 s12, s4; s_mov_b32 s13, s5; s_mov_b32 s14, 80; s_mov_b32 s15, RAW_BUFFER; s_mov_b32 s16, 0; buffer_load_dword v8, v1, s[12:15], s16 offen offset:8", "i < 18 ? a[i + 2] : 0").only(|it| !it.has(Feature::WideBufferDescriptor)),
    case("buffer", "wide_range_check", "s_mov_b32 s12, s4; s_or_b32 s13, s5, 80 << 25; s_mov_b64 s[14:15], 0; buffer_load_dword v8, v1, s[12:15], null offen offset:8", "i < 18 ? a[i + 2] : 0").only(|it| it.has(Feature::WideBufferDescriptor)),
    case("lds", "async_copy", "global_load_async_to_lds_b32 v1, v1, s[4:5]; s_wait_asynccnt 0; ds_load_b32 v8, v1", "a[i]").only(|it| it.has(Feature::AsyncCopies)),
    case("scratch", "spill", "scratch_store_dword off, v4, off offset:4; wait_for_all; scratch_load_dword v8, off, off offset:4", "a[i]").only(|it| it.has(Feature::ArchitectedScratch)),
    case("lds", "exchange", "ds_write_b32 v1, v4; v_xor_b32 v9, 124, v1; wait_for_all; ds_read_b32 v8, v9", "a[i ^ 31]"),
    case("lds", "atomic_sum", "v_mov_b32 v9, 0; ds_write_b32 v1, v9; wait_for_all; ds_add_u32 v9, v4; wait_for_all; ds_read_b32 v8, v9", "sum(k, LANES, a[k])"),
];

/// Each keeps the first of a lane's results. For WMMA, every pair along `k` is the same two values.
#[rustfmt::skip]
const MATRIX: &[Case] = &[
    case("matrix", "mfma_f32", ".irp n, 0, 1, 2, 3; v_accvgpr_write_b32 a\\n, 0; .endr; s_nop 3; v_mfma_f32_16x16x4f32 a[0:3], v4, v5, a[0:3]; s_nop 7; s_nop 7; v_accvgpr_read_b32 v8, a0; s_nop 1", "sum(k, 4, a[16 * k + i / 16 * 4] * b[16 * k + i % 16])").of(F32, F32).within("rel: 1e-6").only(|it| it.has(Feature::Mfma)),
    case("matrix", "mfma_f16", ".irp n, 0, 1, 2, 3; v_accvgpr_write_b32 a\\n, 0; .endr; s_nop 3; v_mfma_f32_16x16x16f16 a[0:3], v[4:5], v[4:5], a[0:3]; s_nop 7; s_nop 7; v_accvgpr_read_b32 v8, a0; s_nop 1", "sum(k, 8, let m = k / 2 * 32 + k % 2 + i / 16 * 8; let n = k / 2 * 32 + k % 2 + i % 16 * 2; a[m] * a[n] + b[m] * b[n])").of(F16, F32).within("rel: 1e-5").only(|it| it.has(Feature::Mfma)),
    case("matrix", "wmma_gfx11", "v_and_b32 v9, 60, v1; .irp n, 16, 17, 18, 19, 20, 21, 22, 23; global_load_dword v\\n, v9, s[4:5]; .endr; wait_for_all; v_wmma_f32_16x16x16_f16 v[8:15], v[16:23], v[16:23], 0", "8 * sum(k, 2, a[i / 16 * 2 + k] * a[i % 16 * 2 + k])").of(F16, F32).within("rel: 1e-5").only(|it| it.has(Feature::RepeatedWmma)),
    case("matrix", "wmma_gfx12", "v_and_b32 v9, 60, v1; .irp n, 16, 17, 18, 19; global_load_dword v\\n, v9, s[4:5]; .endr; wait_for_all; v_wmma_f32_16x16x16_f16 v[8:15], v[16:19], v[16:19], 0", "8 * sum(k, 2, a[i / 16 * 16 + k] * a[i % 16 * 2 + k])").of(F16, F32).within("rel: 1e-5").only(|it| it.has(Feature::SpreadWmma)),
    case("matrix", "wmma_gfx1250", "v_and_b32 v9, 60, v1; .irp n, 16, 17, 18, 19, 20, 21, 22, 23; global_load_dword v\\n, v9, s[4:5]; .endr; wait_for_all; v_wmma_f32_16x16x32_f16 v[8:15], v[16:23], v[16:23], 0", "16 * sum(k, 2, a[i / 16 * 16 + k] * a[i % 16 * 2 + k])").of(F16, F32).within("rel: 1e-5").only(|it| it.has(Feature::DeepWmma)),
];
