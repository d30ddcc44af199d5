// One 16x16 tile of a matrix product on RDNA 3: c = a * b, by one wave of 32 lanes.
//
// a is 16 x depth and b is depth x 16, both f16. b is stored by columns, so that both run along
// the depth in memory. Each WMMA takes 16 steps of the depth. With r = lane % 16, a lane supplies
// row r of a and column r of b, two values to a register. So lanes 16 to 31 repeat lanes 0 to 15,
// and they must: each half of the wave multiplies its own copy.
//
// c is row-major f32. Its register n holds row 2n in lanes 0 to 15, and row 2n + 1 in the rest.

.amdgcn_target "amdgcn-amd-amdhsa--gfx1100"
// No code object version is stated, so that it suits any HIP.

.text
.globl wmma_tile
.p2align 8
.type wmma_tile,@function
wmma_tile:
  s_load_b128 s[4:7], s[0:1], 0x0        // c, a
  s_load_b64 s[8:9], s[0:1], 0x10        // b
  s_load_b32 s10, s[0:1], 0x18           // depth, a multiple of 16
  v_and_b32 v1, 15, v0                   // r
  // Dual issue clears two sums at a time. One destination must be even and the other odd.
.irp n, 8, 10, 12, 14
  v_dual_mov_b32 v[\n], 0 :: v_dual_mov_b32 v[\n+1], 0
.endr
  s_waitcnt lgkmcnt(0)
  v_mul_u32_u24 v1, s10, v1
  v_lshlrev_b32 v1, 1, v1                // bytes to row r of a, and to column r of b

.Lstep:
  global_load_b128 v[16:19], v1, s[6:7]
  global_load_b128 v[20:23], v1, s[6:7] offset:16
  global_load_b128 v[24:27], v1, s[8:9]
  global_load_b128 v[28:31], v1, s[8:9] offset:16
  v_add_nc_u32 v1, 16*2, v1              // 16 steps on
  s_sub_i32 s10, s10, 16
  s_cmp_gt_i32 s10, 0
  s_waitcnt vmcnt(0)
  v_wmma_f32_16x16x16_f16 v[8:15], v[16:23], v[24:31], v[8:15]
  s_cbranch_scc1 .Lstep

  // Two rows are 32 elements, so each register is one contiguous store. Unlike CDNA, the
  // hardware waits for the product, and no s_nop is needed.
  v_lshlrev_b32 v0, 2, v0
.irp n, 0, 1, 2, 3, 4, 5, 6, 7
  global_store_b32 v0, v[8+\n], s[4:5] offset:\n*32*4
.endr
  s_endpgm
.size wmma_tile, .-wmma_tile

.rodata
.p2align 6
.amdhsa_kernel wmma_tile
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_wavefront_size32 1
  .amdhsa_kernarg_size 28
  .amdhsa_float_denorm_mode_32 3
  .amdhsa_next_free_vgpr 32
  .amdhsa_next_free_sgpr 11
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: wmma_tile
    .symbol: wmma_tile.kd
    .kernarg_segment_size: 28
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 32
    .sgpr_count: 13
    .vgpr_count: 32
    .max_flat_workgroup_size: 32
    .args:
      - {.name: c, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: a, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: b, .offset: 16, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: depth, .offset: 24, .size: 4, .value_kind: by_value}
...
.end_amdgpu_metadata
