//! wavebench: a terminal workbench for AMD GPU assembly kernels.
//!
//! The supported interface is the command line with its exit codes and JSON, so the library
//! exports only [`main`]. Modules are listed in dependency order: each uses only those above it.

use std::process::ExitCode;

mod cancel;

mod files;

mod diagnostic;

mod worker;

mod isa;

mod object;

mod toolchain;

mod abi;

mod analysis;

mod launch;

mod emulator;

mod device;

mod pipeline;

mod tui;

mod cli;

/// Runs the `wavebench` command with this process's arguments.
pub fn main() -> ExitCode {
    cli::main()
}
