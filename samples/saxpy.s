// y[i] = a * x[i] + y[i], for i < n.
//
// y, x and a are preloaded: they are in SGPRs when the
// wave starts. n is loaded. Try removing an s_waitcnt.

.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
// No code object version is stated, so that it suits any HIP.

.text
.globl saxpy
.p2align 8
.type saxpy,@function
saxpy:
  // Firmware that cannot preload starts here,
  // so fill the same registers by hand.
  s_load_dwordx2 s[2:3], s[0:1], 0x0
  s_load_dwordx2 s[4:5], s[0:1], 0x8
  s_load_dword s6, s[0:1], 0x10
  s_waitcnt lgkmcnt(0)
  s_branch .Lbody

  // Firmware that preloads starts 256 bytes in.
.p2align 8
.Lbody:
  s_load_dword s8, s[0:1], 0x14      // n
  v_lshl_add_u32 v0, s7, 8, v0       // i
  s_waitcnt lgkmcnt(0)
  v_cmp_gt_u32 vcc, s8, v0
  s_and_b64 exec, exec, vcc          // i < n
  s_cbranch_execz .Ldone

  v_lshlrev_b32 v0, 2, v0            // bytes
  global_load_dword v1, v0, s[4:5]   // x[i]
  global_load_dword v2, v0, s[2:3]   // y[i]
  s_waitcnt vmcnt(0)
  v_fmac_f32 v2, s6, v1
  global_store_dword v0, v2, s[2:3]
.Ldone:
  s_endpgm
.size saxpy, .-saxpy

.rodata
.p2align 6
.amdhsa_kernel saxpy
  .amdhsa_user_sgpr_kernarg_segment_ptr 1       // s[0:1]
  .amdhsa_user_sgpr_kernarg_preload_length 5    // s[2:6]
  .amdhsa_system_sgpr_workgroup_id_x 1          // s7
  .amdhsa_kernarg_size 24
  .amdhsa_float_denorm_mode_32 3                // the default flushes denormals
  .amdhsa_next_free_vgpr 3
  .amdhsa_next_free_sgpr 9
  .amdhsa_accum_offset 4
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
    .wavefront_size: 64
    .sgpr_count: 15
    .vgpr_count: 3
    .max_flat_workgroup_size: 256
    .args:
      - {.name: y, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: x, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: a, .offset: 16, .size: 4, .value_kind: by_value}
      - {.name: n, .offset: 20, .size: 4, .value_kind: by_value}
...
.end_amdgpu_metadata
