// Two LDS arrays, whose offsets come from the launch.
kernel void two_local(global uint *out, local uint *a, local uint *b) {
  uint i = __builtin_amdgcn_workitem_id_x();
  a[i] = i;
  b[i] = 1000;
  __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
  __builtin_amdgcn_s_barrier();
  out[i] = a[63 - i] + b[63 - i];
}

// No argument but hidden ones.
kernel void only_hidden(void) {
  if (*(constant uint *)__builtin_amdgcn_implicitarg_ptr() > 1) __builtin_trap();
}
