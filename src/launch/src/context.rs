//! What a launch is prepared against.

use super::{Cache, Watchdog};
use base::Cancel;
use base::files::Snapshot;
use code_object::{CodeObject, Kernel};

/// What a launch is prepared against.
pub struct Context<'a> {
    pub object: &'a CodeObject,
    pub kernel: &'a Kernel,
    /// The symbols that the build was given. Expressions can use those that are numbers.
    pub defines: &'a [(String, String)],
    /// Whether clang named the arguments, in which case a launch need not use its names.
    pub is_compiled: bool,
    pub cache: &'a Cache,
    pub files: &'a Snapshot,
    pub cancel: &'a Cancel,
    pub watchdog: Watchdog<'a>,
}
