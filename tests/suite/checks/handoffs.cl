// Ways for waves to hand data over, as the memory model asks. Each kernel has 4 workgroups of 128,
// and leaves out[i] = i + 1 for every i below 128.
#define GROUP __builtin_amdgcn_workgroup_id_x()
#define ITEM __builtin_amdgcn_workitem_id_x()
#define KERNEL kernel __attribute__((reqd_work_group_size(128, 1, 1))) void k
#define DEVICE __MEMORY_SCOPE_DEVICE
#define load(at, order) __scoped_atomic_load_n(at, __ATOMIC_##order, DEVICE)
#define store(at, value, order) __scoped_atomic_store_n(at, value, __ATOMIC_##order, DEVICE)
#define add(at, value, order) __scoped_atomic_fetch_add(at, value, __ATOMIC_##order, DEVICE)
#define fence(order, scope) __builtin_amdgcn_fence(__ATOMIC_##order, scope)
#define sync() fence(RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), fence(ACQUIRE, "workgroup")

#ifdef LANE_FLAGS
KERNEL(global int *out, global int *data, global int *flags) {
  if (GROUP == 3) {
    data[ITEM] = ITEM + 1;
    store(flags + ITEM, 1, RELEASE);
  } else if (GROUP == 0) {
    while (!load(flags + ITEM, ACQUIRE)) {}
    out[ITEM] = data[ITEM];
  }
}
#endif

#ifdef ONE_FLAG
KERNEL(global int *out, global int *data, global int *flags) {
  if (GROUP == 1) {
    data[ITEM] = 128 - ITEM;
    sync();
    if (ITEM == 0) store(flags, 1, RELEASE);
  } else if (GROUP == 2) {
    if (ITEM == 0) while (!load(flags, ACQUIRE)) __builtin_amdgcn_s_sleep(1);
    sync();
    out[ITEM] = data[127 - ITEM];
  }
}
#endif

#ifdef LAST_ONE_SUMS
KERNEL(global int *out, global int *data, global int *flags) {
  local int is_last;
  data[128 * GROUP + ITEM] = GROUP == 2 ? ITEM + 4 : -1;
  sync();
  if (ITEM == 0) is_last = add(flags, 1, ACQ_REL) == 3;
  sync();
  if (!is_last) return;
  out[ITEM] = data[ITEM] + data[128 + ITEM] + data[256 + ITEM] + data[384 + ITEM];
  if (ITEM == 0) store(flags, 0, RELAXED);
}
#endif

#ifdef CHAIN
KERNEL(global int *out, global int *data, global int *flags) {
  if (GROUP > 0) {
    while (!load(flags + GROUP, RELAXED)) {}
    fence(ACQUIRE, "agent");
  }
  data[128 * GROUP + ITEM] = ITEM + 1;
  if (GROUP == 3) out[ITEM] = 128 - data[127 - ITEM] + 1;
  sync();
  if (ITEM == 0) store(flags + GROUP + 1, 1, RELEASE);
}
#endif

#ifdef LOCK
KERNEL(global int *out, global int *data, global int *flags) {
  if (ITEM == 0) while (__scoped_atomic_exchange_n(flags, 1, __ATOMIC_ACQUIRE, DEVICE)) {}
  sync();
  int count = data[ITEM] + 1;
  data[ITEM] = count;
  if (count == 4) out[ITEM] = ITEM + 1;
  sync();
  if (ITEM == 0) store(flags, 0, RELEASE);
}
#endif

#ifdef BARRIER
KERNEL(global int *out, global int *data, global int *flags) {
  data[128 * GROUP + ITEM] = 128 - ITEM;
  sync();
  if (GROUP == 0) out[ITEM] = data[127 - ITEM];
}
#endif

#ifdef LDS_FLAG
KERNEL(global int *out, global int *data, global int *flags) {
  local int shared[128], count, dump;
  if (ITEM == 0) count = 0;
  sync();
  if (GROUP != 0) return;
  *(volatile local int *)&dump = ITEM;
  shared[ITEM] = 100;
  data[ITEM] = 28 - ITEM;
  __scoped_atomic_fetch_add(&count, 1, __ATOMIC_RELEASE, __MEMORY_SCOPE_WRKGRP);
  while (__scoped_atomic_load_n(&count, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_WRKGRP) < 128) {}
  out[ITEM] = shared[127 - ITEM] + data[127 - ITEM];
}
#endif

#ifdef RELAXED_ONLY
KERNEL(global int *out, global int *data, global int *flags) {
  add(flags + ITEM, 1, RELAXED);
  __scoped_atomic_fetch_nand(data + ITEM, 0, __ATOMIC_RELAXED, DEVICE);
  if (GROUP == 1) out[ITEM] = ITEM + (load(flags + ITEM, RELAXED) > 0);
}
#endif
