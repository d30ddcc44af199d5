//! What every other crate may need, and that knows nothing of GPUs.

mod cancel;
pub mod files;
pub mod yaml;

pub use cancel::Cancel;
