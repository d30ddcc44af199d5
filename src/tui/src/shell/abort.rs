//! What is still done when the process aborts, as it does when an allocation fails.
//!
//! No destructor runs then, and the event loop may be the thread that failed. So the signal handler
//! itself keeps the edits and gives the terminal back, and allocates nothing in doing so.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::Arc;

use signal_hook::consts::SIGABRT;
use signal_hook::low_level::{emulate_default_handler, register};

use crate::kit::terminal;
use editor::LastResort;

/// Arranges for the edits and the terminal to outlive an abort.
pub fn guard(edits: Arc<LastResort>) -> io::Result<()> {
    // The signal may come in the middle of a write to `Stdout`, which then takes no other.
    let screen = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let handler = move || {
        let fate = match edits.write() {
            true => "any unsaved edits will be offered when the file next opens",
            false => "the last edits could not be kept",
        };
        // Holding this to the end keeps the event loop from drawing on the restored terminal.
        let _output = io::stdout().lock();
        terminal::restore_through(&mut &screen);
        // The runtime's own message went to the screen that has just been left.
        writeln!(&screen, "wavebench aborted, most likely out of memory; {fate}").ok();
        emulate_default_handler(SIGABRT).ok();
    };
    // SAFETY: the handler never returns to the code that it interrupted, and does not allocate. The
    // locks that it takes are re-entrant, or held by other threads only for a moment.
    unsafe { register(SIGABRT, handler) }.map(drop)
}
