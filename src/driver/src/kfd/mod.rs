//! The virtual kernel driver.
//!
//! `supervisor` starts the program, and `server` takes its connections. Each process that opens
//! the device is a `Process`, with its own memory and events. `ioctl` changes those, and each
//! `queue` has a thread that carries out its `aql` or `sdma` packets.

mod aql;
mod arguments;
mod bell;
mod clock;
mod events;
mod family;
mod folder;
mod ioctl;
mod launch;
mod loader;
mod lock;
mod mirror;
mod pages;
mod process;
mod queue;
mod sdma;
mod server;
mod space;
mod supervisor;
mod topology;
mod wire;

pub use supervisor::run;
