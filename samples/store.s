// The smallest useful kernel: *out = value.
//
// Every kernel has three parts, and all three must agree. The code comes first. The descriptor
// tells the hardware what to set up, and the metadata tells the runtime how to launch.

.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
// No code object version is stated, so that it suits any HIP.

.text
.globl store
.p2align 8
.type store,@function
store:
  // s[0:1] points at the arguments, because the descriptor asks for that.
  s_load_dwordx2 s[4:5], s[0:1], 0x0    // out
  s_load_dword s6, s[0:1], 0x8          // value
  v_mov_b32 v0, 0                       // the byte offset from out
  s_waitcnt lgkmcnt(0)                  // nothing waits for a load unless we do
  v_mov_b32 v1, s6                      // stores take their data from VGPRs
  global_store_dword v0, v1, s[4:5]
  s_endpgm
.size store, .-store

.rodata
.p2align 6
.amdhsa_kernel store
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 12
  .amdhsa_next_free_vgpr 2
  .amdhsa_next_free_sgpr 7
  .amdhsa_accum_offset 4
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: store
    .symbol: store.kd
    .kernarg_segment_size: 12
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 13
    .vgpr_count: 2
    .max_flat_workgroup_size: 64
    .args:
      - {.name: out, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: value, .offset: 8, .size: 4, .value_kind: by_value}
...
.end_amdgpu_metadata
