// One 16x16 tile of a matrix product on the matrix cores: c = a * b, by one wave.
//
// a is 16 x depth, b is depth x 16, and all are row-major f32. Each MFMA takes four columns of
// a and four rows of b, one element of each per lane. With r = lane % 16 and q = lane / 16,
// a lane supplies a[r][q] and b[q][r], and its four AGPRs hold c[4q][r] to c[4q + 3][r].

.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
// No code object version is stated, so that it suits any HIP.

.text
.globl mfma_tile
.p2align 8
.type mfma_tile,@function
mfma_tile:
  s_load_dwordx4 s[4:7], s[0:1], 0x0     // c, a
  s_load_dwordx2 s[8:9], s[0:1], 0x10    // b
  s_load_dword s10, s[0:1], 0x18         // depth, a multiple of 4
  v_and_b32 v1, 15, v0                   // r
  v_lshrrev_b32 v2, 4, v0                // q
  v_lshlrev_b32 v4, 2, v0                // b[q][r] is element 16q + r: the lane's own number
.irp n, 0, 1, 2, 3
  v_accvgpr_write_b32 a\n, 0
.endr
  s_waitcnt lgkmcnt(0)
  v_mad_u32_u24 v3, v1, s10, v2          // a[r][q]
  v_lshlrev_b32 v3, 2, v3

.Lstep:
  global_load_dword v5, v3, s[6:7]
  global_load_dword v6, v4, s[8:9]
  v_add_u32 v3, 4*4, v3                  // four columns on
  v_add_u32 v4, 4*16*4, v4               // four rows on
  s_sub_i32 s10, s10, 4
  s_cmp_gt_i32 s10, 0
  s_waitcnt vmcnt(0)
  v_mfma_f32_16x16x4_f32 a[0:3], v5, v6, a[0:3]
  s_cbranch_scc1 .Lstep

  v_lshl_add_u32 v1, v2, 6, v1           // c[4q][r]
  v_lshlrev_b32 v1, 2, v1
  // Hardware does not wait for an MFMA's result. This one needs 10 wait states before a store
  // reads it, and the three instructions since have given 3.
  s_nop 6
.irp n, 0, 1, 2, 3
  global_store_dword v1, a\n, s[4:5] offset:\n*16*4
.endr
  s_endpgm
.size mfma_tile, .-mfma_tile

.rodata
.p2align 6
.amdhsa_kernel mfma_tile
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 28
  .amdhsa_float_denorm_mode_32 3
  .amdhsa_next_free_vgpr 12              // 8 VGPRs, then 4 AGPRs
  .amdhsa_next_free_sgpr 11
  .amdhsa_accum_offset 8
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: mfma_tile
    .symbol: mfma_tile.kd
    .kernarg_segment_size: 28
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 17
    .vgpr_count: 12
    .max_flat_workgroup_size: 64
    .args:
      - {.name: c, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: a, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: b, .offset: 16, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: depth, .offset: 24, .size: 4, .value_kind: by_value}
...
.end_amdgpu_metadata
