//! What a wave holds, where an operand lies in it, and why it may stop.

mod fault;
mod machine;
mod mode;
mod operand;
mod rows;
mod survey;
mod wave;

pub use fault::{AccessKind, Cause, Fault, Stop, Unsupported};
pub use machine::Machine;
pub use mode::{FloatMode, Mode, Rounding};
pub use operand::{LANE_APERTURE, PRIVATE_APERTURE, SHARED_APERTURE, Scalar, is_derived, row};
pub(crate) use rows::RowSet;
pub use rows::{
    FIRST_AGPR, FIRST_TEMPORARY, Lanes, MAX_LANES, VECTOR_ROWS, ZERO_ROW, lanes_of, low_bits,
};
pub use survey::Survey;
pub use wave::{Slot, UNDEFINED, Wave};
