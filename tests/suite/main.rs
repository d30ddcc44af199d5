//! Tests that drive the real binary. They share one executable, which links once.

mod cases;
mod assemblers;
mod binaries;
mod comgr;
mod commands;
mod differential;
mod gpu;
mod launch_files;
mod pty;
mod compiled;
mod pty;
mod support;
mod watching;
mod workbench;
