//! Tests that drive the real binary. They share one executable, which links once.

mod commands;
mod differential;
mod pty;
mod support;
mod watching;
mod workbench;
