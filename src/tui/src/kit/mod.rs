//! The parts that any terminal program could use. Nothing here knows a kernel.
//!
//! Where a part calls back into the program, it is generic over the state `S` that it hands back.

pub mod canvas;
pub mod external;
pub mod job_control;
pub mod jobs;
pub mod key;
pub mod message;
pub mod popups;
pub mod syntax;
pub mod table;
pub mod terminal;
pub mod theme;
