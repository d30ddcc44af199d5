//! How long a launch would take: an estimate, with no GPU.
//!
//! The emulator records a few workgroups with their addresses. A [`Model`] replays them through one
//! compute unit and its share of the memory system, and scales that to the grid. It computes no
//! value, and no rule knows a kernel. Cycles are those of the shader clock.

mod cost;
mod estimate;
mod figures;
mod gains;
mod gpu;
mod model;
mod relief;
mod replay;
mod rules;
mod share;
mod stall;
#[cfg(test)]
mod tests;
mod timeline;

pub use cost::cycles_of;
pub use estimate::{Bound, Estimate, LineTime, Loop, Roofline, Utilisation};
pub use gains::Gain;
pub use gpu::{GPUS, Gpu, UnknownGpu};
pub use model::{Model, NoEstimate, Run, resident_workgroups};
pub use relief::Relief;
pub use stall::{Stall, Stalls};
pub use timeline::{Activity, Slice, Timeline, Track};
