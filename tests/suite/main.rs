//! Tests that drive the real binary. They share one executable, which links once.

#![allow(clippy::unwrap_used)]

mod against_clang;
mod assemblers;
mod binaries;
mod cases;
mod checks;
mod circles;
mod client;
mod comgr;
mod commands;
mod compiled;
mod differential;
mod editors;
mod estimates;
mod gpu;
mod hardware;
mod kernargs;
mod launch_files;
mod manual;
mod overwriting;
mod pty;
mod python;
mod sampling;
mod sources;
mod steps;
mod structure;
mod support;
mod toolchains;
mod trace;
mod triton;
mod verdicts;
mod watching;
mod workbench;
