//! What the user may ask of the checks.

/// What to look for beyond the usual.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Also note the waits that are stricter than needed.
    pub strict_waits: bool,
}
