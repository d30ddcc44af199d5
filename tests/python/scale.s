// y[i] = a * x[i] in bf16, for i < n, rounded to nearest even.
.amdgcn_target "amdgcn-amd-amdhsa--gfx950"

.text
.globl scale
.p2align 8
.type scale,@function
scale:
  s_load_dwordx4 s[4:7], s[0:1], 0
  s_load_dwordx2 s[8:9], s[0:1], 16
  v_lshl_add_u32 v0, s2, 6, v0
  s_waitcnt lgkmcnt(0)
  v_cmp_gt_u32 vcc, s9, v0
  s_and_b64 exec, exec, vcc
  v_lshlrev_b32 v0, 1, v0
  global_load_ushort v1, v0, s[6:7]
  s_waitcnt vmcnt(0)
  v_lshlrev_b32 v1, 16, v1
  v_mul_f32 v1, s8, v1
  v_cvt_pk_bf16_f32 v1, v1, v1
  global_store_short v0, v1, s[4:5]
  s_endpgm
.size scale, .-scale

.rodata
.p2align 6
.amdhsa_kernel scale
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 24
  .amdhsa_next_free_vgpr 2
  .amdhsa_next_free_sgpr 10
  .amdhsa_accum_offset 4
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {.name: scale, .symbol: scale.kd, .kernarg_segment_size: 24, .kernarg_segment_align: 8,
     .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64,
     .sgpr_count: 16, .vgpr_count: 2, .max_flat_workgroup_size: 64,
     .args: [{.name: y, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global},
             {.name: x, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global},
             {.name: a, .offset: 16, .size: 4, .value_kind: by_value},
             {.name: n, .offset: 20, .size: 4, .value_kind: by_value}]}
...
.end_amdgpu_metadata
