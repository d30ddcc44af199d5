//! What is asked of a data file, and what comes of reading it.

use super::super::Element;
use diagnostic::counted;
use std::io;

/// Elements that bring their own size.
#[derive(Debug, Default)]
pub struct Array {
    pub bytes: Vec<u8>,
    pub shape: Vec<usize>,
    /// The type that the file holds, if its values were rounded to the buffer's.
    pub converted_from: Option<Element>,
}

/// What the launch file says of the data.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub element: Element,
    /// Whether the type was given as `fp8` or `bf8`, whose encoding follows the target.
    pub follows_target: bool,
    /// Whether the buffer's size is known without the file.
    pub is_sized: bool,
}

/// Why a file cannot be used. The text follows the file's name.
#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error("cannot be read: {0}")]
    Unreadable(io::Error),
    #[error("is not in NumPy's format")]
    NotNpy,
    #[error("has a damaged header: {0}")]
    DamagedHeader(io::Error),
    #[error("holds records, not plain numbers")]
    Records,
    #[error("holds {found}, not {wanted}; save it with `.astype('{advice}')`")]
    OtherType { found: String, wanted: Element, advice: String },
    #[error("does not say how its bytes encode numbers; {0}")]
    UnknownEncoding(String),
    #[error("holds {value} at index {index}, which is too large for {wanted}")]
    TooLarge { value: f64, index: usize, wanted: Element },
    #[error("has {} of data, which does not fit its shape {shape:?}", counted(*bytes, "byte"))]
    Truncated { bytes: usize, shape: Vec<usize> },
    #[error("is {0}, and would be read as raw bytes; save its numbers with `numpy.save`")]
    NotRaw(&'static str),
    #[error(
        "is not a `.npy` file, and nothing says that it is raw data; if it is, name it `.bin` or \
         give the buffer's `count` or `shape`"
    )]
    Unlabelled,
    #[error("has {}, which is not a whole number of {wanted} elements", counted(*bytes, "byte"))]
    Ragged { bytes: usize, wanted: Element },
}
