//! Keeps the workbench's memory from growing over many saves.

#![allow(unsafe_code)]

/// Has each large block mapped alone, so that freeing it gives it back. Left to itself, glibc moves
/// such blocks into its heaps once one is freed, where the small ones that outlive a save pin them.
pub fn return_large_blocks() {
    // SAFETY: this only sets a limit, under the allocator's own lock.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20)
    };
}
