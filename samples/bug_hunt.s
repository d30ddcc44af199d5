// A guided bug hunt. This kernel should reverse each run of 128 elements:
//
//     out[128g + t] = src[128g + 127 - t]
//
// It has four bugs, and clang accepts them all. Fix one, save, and see what is left.
//
// 1. Start with the diagnostics. One load is used before it has arrived. Go to the
//    finding and apply its fix.
// 2. Two waves share the LDS, and one reads what the other may not have written yet.
//    The finding names both lines. What belongs between them?
// 3. The output is still wrong. Pick a wrong element in the results and trace it back:
//    which lane's value did it get, and which line chose that lane?
// 4. Now workgroup 1 writes over workgroup 0. Step to the line that finds where a
//    workgroup starts. How many bytes are 128 elements?
//
// `?` lists the keys. The answers are at the end of this file.

.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
// No code object version is stated, so that it suits any HIP.

.text
.globl reverse
.p2align 8
.type reverse,@function
reverse:
  s_load_dwordx4 s[4:7], s[0:1], 0x0    // out, src
  v_lshlrev_b32 v1, 2, v0               // this work-item's byte in LDS
  v_lshl_add_u32 v2, s2, 8, v1          // and in the buffers
  s_waitcnt lgkmcnt(0)
  global_load_dword v3, v2, s[6:7]
  s_waitcnt vmcnt(1)
  ds_write_b32 v1, v3
  s_waitcnt lgkmcnt(0)

  v_xor_b32 v4, 126, v0                 // the mirror image of this work-item
  v_lshlrev_b32 v4, 2, v4
  ds_read_b32 v3, v4
  s_waitcnt lgkmcnt(0)
  global_store_dword v2, v3, s[4:5]
  s_endpgm
.size reverse, .-reverse

.rodata
.p2align 6
.amdhsa_kernel reverse
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_system_sgpr_workgroup_id_x 1
  .amdhsa_kernarg_size 16
  .amdhsa_group_segment_fixed_size 512
  .amdhsa_next_free_vgpr 5
  .amdhsa_next_free_sgpr 8
  .amdhsa_accum_offset 8
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: reverse
    .symbol: reverse.kd
    .kernarg_segment_size: 16
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 512
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 14
    .vgpr_count: 5
    .max_flat_workgroup_size: 128
    .args:
      - {.name: out, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: src, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global}
...
.end_amdgpu_metadata

// Answers: 1. wait until no load is in flight. 2. A barrier, after the wait for the LDS write.
// 3. 127 - t is t xor 127. 4. 512 bytes, a shift by 9.
