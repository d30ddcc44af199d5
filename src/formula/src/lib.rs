//! Arithmetic on lanes, written as formulas and compiled to the host's vector code.
//!
//! A formula is ordinary Rust on [`Uint`], [`Int`], [`Real`] and [`Mask`]. Those hold no numbers:
//! each operation adds a node to this thread's graph (see [`with_graph`]). A [`Stage`] takes what
//! some stores need from the graph, and a [`Routine`] runs stages over two areas of memory.
//!
//! `op` says what each operation gives. On x86-64 with AVX2 a routine is machine code, and on other
//! hosts it is interpreted. Nothing here knows of a GPU.

mod graph;
mod integer;
mod interpret;
mod op;
mod real;
mod routine;
mod stage;
#[cfg(test)]
mod tests;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod x86;

pub use graph::{Area, Index, LaneFunction, Place, Shape, clear_graph, graph_size, with_graph};
pub use integer::{Choice, Int, Mask, Pair, Uint};
pub use op::{Direction, GROUP, Group, Relation};
pub use real::{Double, Real, Single};
pub use routine::Routine;
pub use stage::{Stage, Store, Walk};
