//! Limits on what a process may use.

#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::Command;

/// Has a command run with this much memory at most, and die with the thread that starts it.
pub fn confine(command: &mut Command, memory_bytes: u64) {
    let confine = move || {
        limit_memory(memory_bytes);
        // SAFETY: this request takes one integer and touches no memory.
        #[cfg(target_os = "linux")]
        unsafe {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL)
        };
        Ok(())
    };
    // SAFETY: `confine` makes only system calls, which are safe between `fork` and `exec`.
    unsafe { command.pre_exec(confine) };
}

/// Caps this process's memory, and keeps a crash from leaving a core file behind.
pub fn limit_memory(bytes: u64) {
    set_limit(libc::RLIMIT_DATA as _, bytes);
    forbid_core_files();
}

/// Keeps a crash of this process from leaving a core file in the user's folder.
pub fn forbid_core_files() {
    set_limit(libc::RLIMIT_CORE as _, 0);
}

fn set_limit(resource: libc::c_int, limit: u64) {
    let limit = libc::rlimit { rlim_cur: limit as _, rlim_max: limit as _ };
    // SAFETY: `limit` outlives the call. It fails only if a lower limit is already in force.
    unsafe { libc::setrlimit(resource as _, &limit) };
}
