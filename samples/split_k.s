// c = a * b for 16x16 c, with the depth split among workgroups.
//
// `part` writes each slice's product to a workspace, and
// `reduce` adds the slices. The launch file runs them in turn.

.amdgcn_target "amdgcn-amd-amdhsa--gfx942"

.text
.globl part
.p2align 8
.type part,@function
part:
  s_load_dwordx8 s[4:11], s[0:1], 0x0  // ws, a, b, depth, slice
  v_lshrrev_b32 v1, 4, v0              // row
  v_and_b32 v2, 15, v0                 // column
  v_mov_b32 v3, 0                      // sum
  s_waitcnt lgkmcnt(0)
  s_mul_i32 s3, s2, s11                // the slice's first k
  v_mul_lo_u32 v1, v1, s10
  v_add_lshl_u32 v1, v1, s3, 2         // &a[row, k]
  v_lshl_add_u32 v2, s3, 4, v2
  v_lshlrev_b32 v2, 2, v2              // &b[k, column]
.Lproduct:
  global_load_dword v4, v1, s[6:7]
  global_load_dword v5, v2, s[8:9]
  v_add_u32 v1, 4, v1
  v_add_u32 v2, 64, v2
  s_sub_u32 s11, s11, 1
  s_cmp_lg_u32 s11, 0
  s_waitcnt vmcnt(0)
  v_fmac_f32 v3, v4, v5
  s_cbranch_scc1 .Lproduct

  v_lshl_add_u32 v0, s2, 8, v0
  v_lshlrev_b32 v0, 2, v0
  global_store_dword v0, v3, s[4:5]    // ws[slice, row, column]
  s_endpgm
.size part, .-part

.globl reduce
.p2align 8
.type reduce,@function
reduce:
  s_load_dwordx4 s[4:7], s[0:1], 0x0   // out, in
  s_load_dword s8, s[0:1], 0x10        // slices
  v_lshl_add_u32 v0, s2, 6, v0
  v_lshlrev_b32 v0, 2, v0
  v_mov_b32 v1, v0
  v_mov_b32 v2, 0
  s_waitcnt lgkmcnt(0)
.Lslice:
  global_load_dword v3, v1, s[6:7]
  v_add_u32 v1, 1024, v1
  s_sub_u32 s8, s8, 1
  s_cmp_lg_u32 s8, 0
  s_waitcnt vmcnt(0)
  v_add_f32 v2, v2, v3
  s_cbranch_scc1 .Lslice

  global_store_dword v0, v2, s[4:5]    // c[row, column]
  s_endpgm
.size reduce, .-reduce

.rodata
.p2align 6
.amdhsa_kernel part
  .amdhsa_user_sgpr_kernarg_segment_ptr 1       // s[0:1]
  .amdhsa_system_sgpr_workgroup_id_x 1          // s2
  .amdhsa_kernarg_size 32
  .amdhsa_float_denorm_mode_32 3
  .amdhsa_next_free_vgpr 6
  .amdhsa_next_free_sgpr 12
  .amdhsa_accum_offset 8
.end_amdhsa_kernel

.p2align 6
.amdhsa_kernel reduce
  .amdhsa_user_sgpr_kernarg_segment_ptr 1       // s[0:1]
  .amdhsa_system_sgpr_workgroup_id_x 1          // s2
  .amdhsa_kernarg_size 20
  .amdhsa_float_denorm_mode_32 3
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 9
  .amdhsa_accum_offset 4
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: part
    .symbol: part.kd
    .kernarg_segment_size: 32
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 18
    .vgpr_count: 6
    .max_flat_workgroup_size: 256
    .args:
      - {.name: ws, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: a, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: b, .offset: 16, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: depth, .offset: 24, .size: 4, .value_kind: by_value}
      - {.name: slice, .offset: 28, .size: 4, .value_kind: by_value}
  - .name: reduce
    .symbol: reduce.kd
    .kernarg_segment_size: 20
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 15
    .vgpr_count: 4
    .max_flat_workgroup_size: 64
    .args:
      - {.name: out, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: in, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: slices, .offset: 16, .size: 4, .value_kind: by_value}
...
.end_amdgpu_metadata
