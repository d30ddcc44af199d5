//! The library that `wavebench exec` loads into a program, and into every program that it starts.
//!
//! It decides nothing. It stands in front of the few functions by which AMD's runtime reaches the
//! kernel driver, and forwards them to wavebench. Every other call goes on as if it were not there.
//! It has no dependencies, so that a build script can compile it.

#![cfg(target_os = "linux")]
#![allow(unsafe_code)]

mod client;
mod drm;
mod files;
mod hsa;
mod original;
mod quarantine;
#[path = "../src/kfd/wire.rs"]
mod wire;
