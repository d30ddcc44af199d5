// y[i] = a * x[i] + y[i], for i < n, on RDNA 4.
//
// The workgroup id arrives in ttmp9, and each kind of load has a counter of its own.

.amdgcn_target "amdgcn-amd-amdhsa--gfx1201"
// No code object version is stated, so that it suits any HIP.

.text
.globl saxpy
.p2align 8
.type saxpy,@function
saxpy:
  s_load_b128 s[4:7], s[0:1], 0x0    // y, x
  s_load_b64 s[8:9], s[0:1], 0x10    // a, n
  v_lshl_add_u32 v0, ttmp9, 8, v0    // i = 256 * workgroup + work-item
  s_wait_kmcnt 0
  v_cmpx_gt_u32 s9, v0               // lanes with i >= n leave EXEC
  s_cbranch_execz .Ldone

  v_lshlrev_b32 v0, 2, v0            // bytes
  global_load_b32 v1, v0, s[6:7]     // x[i]
  global_load_b32 v2, v0, s[4:5]     // y[i]
  s_wait_loadcnt 0
  v_fmac_f32 v2, s8, v1
  global_store_b32 v0, v2, s[4:5]
.Ldone:
  s_endpgm
.size saxpy, .-saxpy

.rodata
.p2align 6
.amdhsa_kernel saxpy
  .amdhsa_user_sgpr_kernarg_segment_ptr 1    // s[0:1]
  .amdhsa_system_sgpr_workgroup_id_x 1       // ttmp9
  .amdhsa_wavefront_size32 1
  .amdhsa_kernarg_size 24
  .amdhsa_float_denorm_mode_32 3             // the default flushes denormals
  .amdhsa_next_free_vgpr 3
  .amdhsa_next_free_sgpr 10
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: saxpy
    .symbol: saxpy.kd
    .kernarg_segment_size: 24
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 32
    .sgpr_count: 12
    .vgpr_count: 3
    .max_flat_workgroup_size: 256
    .args:
      - {.name: y, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: x, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: a, .offset: 16, .size: 4, .value_kind: by_value}
      - {.name: n, .offset: 20, .size: 4, .value_kind: by_value}
...
.end_amdgpu_metadata
