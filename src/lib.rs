//! wavebench: a terminal workbench for AMD GPU assembly kernels.
//!
//! The supported interface is the command line with its exit codes and JSON, so the library
//! exports only [`main`]. This package holds the command line and the language server; the crates
//! beside them do the work.

use std::process::ExitCode;

mod cli;
mod log;
mod lsp;

/// Runs the `wavebench` command with this process's arguments.
pub fn main() -> ExitCode {
    worker::enable();
    cli::main()
}
