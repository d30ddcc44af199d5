//! What a launch is prepared against.

use super::{Cache, Watchdog};
use base::Cancel;
use base::files::Snapshot;
use code_object::{CodeObject, Kernel};

/// What a launch is prepared against.
pub struct Context<'a> {
    /// The file being launched, whose symbols and variables the launch may name.
    pub object: &'a CodeObject,
    /// One for each step.
    pub kernels: &'a [StepKernel<'a>],
    /// The symbols that the build was given. Expressions can use those that are numbers.
    pub defines: &'a [(String, String)],
    pub cache: &'a Cache,
    pub files: &'a Snapshot,
    pub cancel: &'a Cancel,
    pub watchdog: Watchdog<'a>,
}

/// The kernel of one step.
#[derive(Clone, Copy)]
pub struct StepKernel<'a> {
    pub kernel: &'a Kernel,
    /// Whether clang named the arguments, in which case a launch need not use its names.
    pub is_compiled: bool,
}
