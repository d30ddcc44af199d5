//! Why an expression has no value.

/// The most work that one expression may take over a whole buffer, unless no element takes more
/// than [`ELEMENT_STEPS`].
pub const MAX_STEPS: u64 = 10_000_000_000;
pub const ELEMENT_STEPS: u64 = 1 << 18;

/// What is wrong with an expression, as a clause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Its text cannot be read.
    #[error("{0}")]
    Syntax(String),
    /// It uses a name or a function in a way that means nothing.
    #[error("{0}")]
    Misuse(String),
    /// It meets a value that it cannot work with, or gives one that its type cannot hold.
    #[error("{0}")]
    Value(String),
    #[error("at i = {index}, {cause}")]
    AtElement { index: usize, cause: Box<Error> },
    #[error("it takes more than {MAX_STEPS} steps; work the values out elsewhere, and use a file")]
    TooCostly,
    #[error("cancelled")]
    Cancelled,
}
