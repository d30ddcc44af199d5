// out[i] = table[1][i] + bias. Each run adds 1 to `calls`, which starts at 5.
.amdgcn_target "amdgcn-amd-amdhsa--gfx942"

.text
.globl gather
.p2align 8
.type gather,@function
gather:
  s_load_dwordx4 s[4:7], s[0:1], 0
  s_getpc_b64 s[8:9]
  s_add_u32 s8, s8, bias@rel32@lo+4
  s_addc_u32 s9, s9, bias@rel32@hi+12
  s_getpc_b64 s[10:11]
  s_add_u32 s10, s10, calls@rel32@lo+4
  s_addc_u32 s11, s11, calls@rel32@hi+12
  s_waitcnt lgkmcnt(0)
  s_load_dwordx2 s[6:7], s[6:7], 8
  s_load_dword s8, s[8:9], 0
  v_lshlrev_b32 v0, 2, v0
  s_waitcnt lgkmcnt(0)
  global_load_dword v1, v0, s[6:7]
  s_waitcnt vmcnt(0)
  v_add_u32 v1, s8, v1
  global_store_dword v0, v1, s[4:5]
  s_mov_b64 exec, 1
  v_mov_b32 v2, 1
  global_atomic_add v0, v2, s[10:11]
  s_endpgm
.size gather, .-gather

.data
.macro variable name, value
  .protected \name
  .globl \name
  .type \name,@object
  .p2align 2
\name:
  .long \value
  .size \name, 4
.endm
variable bias, 0
variable calls, 5

.rodata
.p2align 6
.amdhsa_kernel gather
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 16
  .amdhsa_next_free_vgpr 3
  .amdhsa_next_free_sgpr 12
  .amdhsa_accum_offset 4
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {.name: gather, .symbol: gather.kd, .kernarg_segment_size: 16, .kernarg_segment_align: 8,
     .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64,
     .sgpr_count: 18, .vgpr_count: 3, .max_flat_workgroup_size: 64,
     .args: [{.offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global},
             {.offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global}]}
...
.end_amdgpu_metadata
