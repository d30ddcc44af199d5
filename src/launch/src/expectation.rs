//! What a buffer should hold after a launch, and where that comes from.

use std::sync::Arc;

use super::{ByteSet, Data};
use diagnostic::Span;

/// What a buffer should hold.
#[derive(Clone, Debug)]
pub struct Expected {
    pub bytes: Data,
    /// A byte for each element, which is 1 if it should stay unwritten. Absent if none should.
    pub unwritten: Option<Data>,
    /// The only bytes that are known, if they come from a sample.
    pub known: Option<Arc<ByteSet>>,
    pub span: Option<Span>,
    pub basis: Basis,
}

/// Where expected values come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    List,
    File,
    Formula {
        /// Whether it is worked out from the elements of a buffer.
        reads_inputs: bool,
        /// Whether it can differ from one element to the next. A norm or a total cannot.
        by_element: bool,
        /// Whether it keeps the buffer's own element under a condition: `i < n ? ... : y[i]`.
        may_keep: bool,
    },
    Reference,
    Baseline,
}

impl Basis {
    /// The run that gave the values, if one did.
    pub fn run(self) -> Option<&'static str> {
        match self {
            Self::Reference => Some("the reference"),
            Self::Baseline => Some("the baseline"),
            _ => None,
        }
    }
}
