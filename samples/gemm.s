// A tiled GEMM to tune: c = a * transpose(b). a is M x K and b is N x K, of f16; c is f32.
//
// Four waves, two by two, work out a TILE x TILE block of c. Each trip of the loop takes 32
// columns of a and b through LDS. It starts out slow: change the symbols below, one at a time,
// and watch the estimate. M and N must be multiples of TILE, and K of 32.

.amdgcn_target "amdgcn-amd-amdhsa--gfx942"

.ifndef TILE
  .set TILE, 64                          // 64 or 128; the launch file sets it, for the grid
.endif
.ifndef PAD
  .set PAD, 0                            // bytes after each row in LDS: 0 or 8
.endif
.ifndef PREFETCH
  .set PREFETCH, 0                       // 1 starts the next trip's loads before the MFMAs
.endif
.ifndef BUFFERS
  .set BUFFERS, 1                        // with 2 in LDS, one barrier a trip is enough
.endif

.set ROW, 64 + PAD                       // bytes of a row in LDS
.set BUFFER, 2 * TILE * ROW              // a's rows, then b's
.set BLOCKS, TILE / 32                   // 16 x 16 blocks along each side of a wave's part
.set STAGED, 8                           // VGPRs: what is on its way to LDS
.set FRAGMENTS, STAGED + TILE / 8        // VGPRs: what the MFMAs read
.set VGPRS, FRAGMENTS + 8 * BLOCKS
.set AGPRS, 4 * BLOCKS * BLOCKS

// Each work-item brings 16 bytes of one row in every 64, of a and of b.
.macro load_tiles
  global_load_dwordx4 v[STAGED:STAGED+3], v1, s[6:7]
  global_load_dwordx4 v[STAGED+4:STAGED+7], v1, s[8:9]
  v_add_u32 v1, 64, v1
.if TILE == 128
  global_load_dwordx4 v[STAGED+8:STAGED+11], v5, s[6:7]
  global_load_dwordx4 v[STAGED+12:STAGED+15], v5, s[8:9]
  v_add_u32 v5, 64, v5
.endif
.endm

.macro store_tiles
.set n, 0
.rept TILE / 32
  .set place, (n / 2 * 64 + n % 2 * TILE) * ROW
  ds_write_b64 v2, v[STAGED+4*n:STAGED+4*n+1] offset:place
  ds_write_b64 v2, v[STAGED+4*n+2:STAGED+4*n+3] offset:place+8
  .set n, n + 1
.endr
.endm

// Reads 16 columns, the first or the second half of a trip's, of each block.
.macro read_half half
.set n, 0
.rept BLOCKS
  .set first, FRAGMENTS + 4 * (\half * BLOCKS + n)
  ds_read_b64 v[first:first+1], v3 offset:16*n*ROW+32*\half
  ds_read_b64 v[first+2:first+3], v4 offset:16*n*ROW+32*\half
  .set n, n + 1
.endr
.endm

// b comes first, so that a lane ends up with four neighbours in a row of c.
.macro multiply_half half
.set n, 0
.rept BLOCKS * BLOCKS
  .set of_a, FRAGMENTS + 4 * (\half * BLOCKS + n / BLOCKS)
  .set of_b, FRAGMENTS + 4 * (\half * BLOCKS + n % BLOCKS) + 2
  v_mfma_f32_16x16x16_f16 a[4*n:4*n+3], v[of_b:of_b+1], v[of_a:of_a+1], a[4*n:4*n+3]
  .set n, n + 1
.endr
.endm

.text
.globl gemm
.p2align 8
.type gemm,@function
gemm:
  s_load_dwordx8 s[4:11], s[0:1], 0x0    // c, a, b, N, K
  v_lshrrev_b32 v5, 2, v0                // the row that this work-item loads
  v_and_b32 v6, 3, v0
  v_lshlrev_b32 v6, 4, v6                // and where in it
  s_movk_i32 s12, ROW
  v_mad_u32_u24 v2, v5, s12, v6          // where it stores in LDS
.set n, 0
.rept AGPRS
  v_accvgpr_write_b32 a[n], 0
  .set n, n + 1
.endr
  s_waitcnt lgkmcnt(0)
  s_lshl_b32 s13, s11, 1                 // bytes of a row of a or b
  v_mad_u32_u24 v1, v5, s13, v6
.if TILE == 128
  v_lshl_add_u32 v5, s13, 6, v1          // 64 rows on
.endif
  s_mul_i32 s2, s2, TILE                 // the block's first column
  s_mul_i32 s3, s3, TILE                 // and row
  s_mul_i32 s14, s3, s13
  s_add_u32 s6, s6, s14
  s_addc_u32 s7, s7, 0
  s_mul_i32 s14, s2, s13
  s_add_u32 s8, s8, s14
  s_addc_u32 s9, s9, 0
.if PREFETCH
  load_tiles
.endif

  v_and_b32 v4, 15, v0                   // a lane reads row lane % 16 of each block
  v_lshrrev_b32 v6, 7, v0
  v_mad_u32_u24 v6, v6, TILE/2, v4       // its first row of a, and of c
  v_bfe_u32 v3, v0, 6, 1
  v_mul_u32_u24 v7, TILE/2, v3           // its wave's first row of b, and column of c
  v_add_u32 v4, v4, v7
  v_bfe_u32 v0, v0, 4, 2                 // and four columns, by lane / 16
  v_lshl_add_u32 v7, v0, 2, v7
  v_lshlrev_b32 v0, 3, v0
  v_mad_u32_u24 v3, v6, s12, v0
  v_mad_u32_u24 v4, v4, s12, v0
  v_add_u32 v4, TILE*ROW, v4
.if BUFFERS == 2
  s_mov_b32 s12, BUFFER                  // the step to the other buffer
.endif

.Ltrip:
.if !PREFETCH
  load_tiles
.endif
  s_waitcnt vmcnt(0)
  store_tiles
  s_sub_i32 s11, s11, 32
.if PREFETCH
  s_cmp_gt_i32 s11, 0
  s_cbranch_scc0 .Lloaded
  load_tiles
.Lloaded:
.endif
  s_waitcnt lgkmcnt(0)
  s_barrier
  read_half 0
  read_half 1
  s_waitcnt lgkmcnt(2*BLOCKS)
  multiply_half 0
  s_waitcnt lgkmcnt(0)
  multiply_half 1
.if BUFFERS == 2
  v_add_u32 v2, s12, v2
  v_add_u32 v3, s12, v3
  v_add_u32 v4, s12, v4
  s_sub_i32 s12, 0, s12
.else
  s_barrier                              // nobody may still be reading what the next trip stores
.endif
  s_cmp_gt_i32 s11, 0
  s_cbranch_scc1 .Ltrip

  v_add_u32 v6, s3, v6
  v_add_u32 v7, s2, v7
  v_mad_u32_u24 v6, v6, s10, v7
  v_lshlrev_b32 v6, 2, v6
.set n, 0
.rept BLOCKS * BLOCKS
.if n > 0 && n % BLOCKS == 0
  v_lshl_add_u32 v6, s10, 6, v6          // 16 rows on
.endif
  global_store_dwordx4 v6, a[4*n:4*n+3], s[4:5] offset:n%BLOCKS*64
  .set n, n + 1
.endr
  s_endpgm
.size gemm, .-gemm

.rodata
.p2align 6
.amdhsa_kernel gemm
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_system_sgpr_workgroup_id_y 1
  .amdhsa_kernarg_size 32
  .amdhsa_group_segment_fixed_size BUFFERS*BUFFER
  .amdhsa_float_denorm_mode_32 3
  .amdhsa_next_free_vgpr VGPRS+AGPRS
  .amdhsa_next_free_sgpr 15
  .amdhsa_accum_offset VGPRS
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: gemm
    .symbol: gemm.kd
    .kernarg_segment_size: 32
    .kernarg_segment_align: 8
    .group_segment_fixed_size: BUFFERS*BUFFER
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 21
    .vgpr_count: VGPRS+AGPRS
    .max_flat_workgroup_size: 256
    .args:
      - {.name: c, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: a, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: b, .offset: 16, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: N, .offset: 24, .size: 4, .value_kind: by_value}
      - {.name: K, .offset: 28, .size: 4, .value_kind: by_value}
...
.end_amdgpu_metadata
