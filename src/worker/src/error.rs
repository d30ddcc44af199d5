//! Why a worker gave no answer.

use super::wire;
use std::time::Duration;

/// Why a call has no answer. The worker is gone after any of these.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WorkerError {
    /// It never greeted us. `output` is the last of what the command printed.
    #[error("{reason}")]
    NotStarted { reason: String, output: String },
    #[error("the worker is wavebench {theirs}, and this is {}", wire::VERSION)]
    OtherVersion { theirs: String },
    /// It ended during the call. `how` reads as "was killed by SIGABRT" or "exited with status 1".
    #[error("the worker {how}")]
    Crashed { how: String, stderr: String },
    #[error("the worker's answer is garbled: {0}")]
    Garbled(String),
    #[error("the worker did not answer within {0:?}")]
    TimedOut(Duration),
    #[error("cancelled")]
    Cancelled,
}
