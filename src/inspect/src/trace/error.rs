//! Why an element cannot be traced.

use crate::stepper::StageError;
use emulator::Refusal;

/// Why an element cannot be traced.
#[derive(Clone, Debug, thiserror::Error)]
pub enum TraceError {
    #[error("the launch has no such buffer")]
    NoBuffer,
    #[error("it is a device variable, and only buffers are traced")]
    Variable,
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The launch reached something that the emulator lacks, as this finding says.
    #[error("{}", .0.message)]
    Unsupported(Box<diagnostic::Diagnostic>),
    #[error(transparent)]
    Stage(#[from] StageError),
    #[error("the workgroup waits for a later one, and cannot be replayed alone")]
    WaitsForLater,
    #[error("the launch does not run the same way twice")]
    NotRepeatable,
    #[error("cancelled")]
    Cancelled,
}
