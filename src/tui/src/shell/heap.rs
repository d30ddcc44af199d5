//! Keeps the workbench's memory from growing over many saves.

#![allow(unsafe_code)]

/// Has each large block mapped alone, so that freeing it gives it back. Left to itself, glibc moves
/// such blocks into its heaps once one is freed, where the small ones that outlive a save pin them.
pub fn return_large_blocks() {
    // SAFETY: this only sets limits, under the allocator's own lock.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        // glibc no longer raises this by itself, and would give back and fault in each job's memory.
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 << 20);
    };
}
