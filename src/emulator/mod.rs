//! Runs a linked code object from its descriptor, as hardware would.
//!
//! The emulator never touches a file or the terminal, and no address in a kernel reaches host
//! memory.

mod mode;
mod operand;
mod operation;
mod wave;
