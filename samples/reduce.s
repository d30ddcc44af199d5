// sums[g] = the sum of the 256 elements of x that belong to workgroup g.
//
// Each work-item puts its element in LDS. Then the upper half is added onto the lower half,
// eight times over. Four waves share the LDS, so every round ends at a barrier: try removing it.

.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
// No code object version is stated, so that it suits any HIP.

.set s_group, 2       // the workgroup id
.set s_sums, 4        // two registers
.set s_x, 6           // two registers
.set s_exec, 8        // two registers: EXEC, while some lanes rest
.set v_id, 0          // the work-item id
.set v_slot, 1        // this work-item's byte in LDS
.set v_sum, 2
.set v_other, 3

// The first `half` work-items add the element that lies `half` further on.
.macro fold half
  v_cmp_gt_u32 vcc, \half, v[v_id]
  s_and_saveexec_b64 s[s_exec:s_exec+1], vcc
  ds_read_b32 v[v_other], v[v_slot] offset:4*\half
  s_waitcnt lgkmcnt(0)
  v_add_u32 v[v_sum], v[v_sum], v[v_other]
  ds_write_b32 v[v_slot], v[v_sum]
  s_mov_b64 exec, s[s_exec:s_exec+1]
  s_waitcnt lgkmcnt(0)    // a barrier waits for waves, not for their writes
  s_barrier
.endm

.text
.globl reduce
.p2align 8
.type reduce,@function
reduce:
  s_load_dwordx4 s[s_sums:s_x+1], s[0:1], 0x0
  v_lshlrev_b32 v[v_slot], 2, v[v_id]
  v_lshl_add_u32 v[v_other], s[s_group], 10, v[v_slot]
  s_waitcnt lgkmcnt(0)
  global_load_dword v[v_sum], v[v_other], s[s_x:s_x+1]
  s_waitcnt vmcnt(0)
  ds_write_b32 v[v_slot], v[v_sum]
  s_waitcnt lgkmcnt(0)
  s_barrier

.irp half, 128, 64, 32, 16, 8, 4, 2, 1
  fold \half
.endr

  // Work-item 0 has the total.
  v_cmp_eq_u32 vcc, 0, v[v_id]
  s_and_b64 exec, exec, vcc
  v_lshlrev_b32 v[v_other], 2, s[s_group]
  global_store_dword v[v_other], v[v_sum], s[s_sums:s_sums+1]
  s_endpgm
.size reduce, .-reduce

.rodata
.p2align 6
.amdhsa_kernel reduce
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_system_sgpr_workgroup_id_x 1
  .amdhsa_kernarg_size 16
  .amdhsa_group_segment_fixed_size 1024
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 10
  .amdhsa_accum_offset 4
.end_amdhsa_kernel

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: reduce
    .symbol: reduce.kd
    .kernarg_segment_size: 16
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 1024
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 16
    .vgpr_count: 4
    .max_flat_workgroup_size: 256
    .args:
      - {.name: sums, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: x, .offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global}
...
.end_amdgpu_metadata
