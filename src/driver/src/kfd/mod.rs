//! The virtual kernel driver.
//!
//! `setup` points the program at it, and `server` takes its connections. Each process that opens
//! the device is a `Process`, with its own memory and events. `ioctl` changes those, and each
//! `queue` has a thread that carries out its `aql` or `sdma` packets.

mod aql;
mod arguments;
mod bell;
mod clock;
mod events;
mod ioctl;
mod launch;
mod loader;
mod mirror;
mod pages;
mod process;
mod queue;
mod sdma;
mod server;
mod setup;
mod space;
mod topology;
mod wire;

pub use server::Server;
pub use setup::set_up;
