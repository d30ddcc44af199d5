//! Stopping as a job of the user's shell.
//!
//! We catch `SIGTSTP` to restore the terminal first. The stop itself must be that signal's default
//! action, which the system skips when there is no shell to wake us; `SIGSTOP` would hang.

#![allow(unsafe_code)]

/// Stops our whole process group, wrapper scripts included, until the shell continues it.
pub fn suspend() {
    // SAFETY: `kill` takes no pointers.
    stoppable(|| unsafe { libc::kill(0, libc::SIGTSTP) });
}

/// Runs `work` while `SIGTSTP` stops us at once, so that we stop along with a child.
pub fn stoppable<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: all zeros is a valid `sigaction`, and means the default action.
    let [default, mut ours]: [libc::sigaction; 2] = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to live values.
    unsafe { libc::sigaction(libc::SIGTSTP, &default, &mut ours) };
    let result = work();
    // SAFETY: `ours` is what the system itself gave us, and the last pointer may be null.
    unsafe { libc::sigaction(libc::SIGTSTP, &ours, std::ptr::null_mut()) };
    result
}
