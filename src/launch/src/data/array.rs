//! What is asked of a data file, and what comes of reading it.

use super::super::{Element, Number};
use diagnostic::counted;
use std::io;

/// The most that a data file may hold.
pub const MAX_BYTES: u64 = 4 << 30;

/// Elements that bring their own size.
#[derive(Debug, Default)]
pub struct Array {
    pub bytes: Vec<u8>,
    pub shape: Vec<usize>,
    /// The type that the file holds, if its values were rounded to the buffer's.
    pub converted_from: Option<Element>,
}

impl Array {
    /// Row-major elements of the type `stored`, as those of the type `wanted`.
    pub fn of(
        bytes: Vec<u8>,
        mut shape: Vec<usize>,
        stored: Element,
        wanted: Element,
    ) -> Result<Self, Unusable> {
        shape.extend(shape.is_empty().then_some(1));
        if stored == wanted {
            return Ok(Self { bytes, shape, converted_from: None });
        }
        // NumPy has no type for these floats, so people keep their bits in unsigned integers.
        if stored == bits_type(wanted) {
            let row_bits = 8 * stored.size() * shape.pop().unwrap_or(0);
            if !row_bits.is_multiple_of(wanted.bits()) {
                return Err(Unusable::Ragged { bytes: row_bits / 8, wanted });
            }
            shape.push(row_bits / wanted.bits());
            return Ok(Self { bytes, shape, converted_from: None });
        }
        let is_narrowed = !stored.is_float() && !wanted.is_float() && stored.size() > wanted.size();
        if !(is_narrowed || stored.is_float() && wanted.is_float()) {
            return Err(Unusable::OtherType { found: stored.to_string(), wanted });
        }
        let count: usize = shape.iter().product();
        let mut converted = vec![0; wanted.bytes_for(count.next_multiple_of(wanted.group()))];
        wanted.fill(&mut converted, |index| {
            let value = stored.decode(stored.load(&bytes, index).unwrap_or(0));
            let bits = wanted.encode(value);
            let fits = match value {
                Number::Int(_) => wanted.decode(bits) == value,
                Number::Float(value) => !wanted.overflows_at(value),
            };
            if fits { Ok(bits) } else { Err(Unusable::TooLarge { value, index, wanted }) }
        })?;
        let converted_from = Some(stored).filter(|it| it.is_float());
        Ok(Self { bytes: converted, shape, converted_from })
    }
}

/// The type in which NumPy holds an element without changing its bits.
pub fn bits_type(element: Element) -> Element {
    match element {
        Element::Bf16 => Element::U16,
        _ if element.is_float() && element.size() == 1 => Element::U8,
        _ => element,
    }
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
    #[error("is damaged: {0}")]
    Damaged(String),
    #[error("holds an array that is over the limit of {} GiB", MAX_BYTES >> 30)]
    Oversized,
    #[error("{0}")]
    NoSuchArray(String),
    #[error("holds one array, so it takes no `key`")]
    NeedlessKey,
    #[error("holds {found}, not {wanted}; save it with `.astype('{}')`", advice(*wanted))]
    OtherType { found: String, wanted: Element },
    #[error("does not say how its bytes encode numbers; {0}")]
    UnknownEncoding(String),
    #[error("holds {value} at index {index}, which is out of the range of {wanted}")]
    TooLarge { value: Number, index: usize, wanted: Element },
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

/// NumPy's letter and size for a type.
pub fn numpy_type(element: Element) -> String {
    let letter = match bits_type(element) {
        held if held.is_float() => 'f',
        held if held.is_signed() => 'i',
        _ => 'u',
    };
    format!("{letter}{}", element.size())
}

/// Floats that NumPy lacks are rounded from f32. Their own `astype` would make integers.
fn advice(wanted: Element) -> String {
    numpy_type(if bits_type(wanted) == wanted { wanted } else { Element::F32 })
}
