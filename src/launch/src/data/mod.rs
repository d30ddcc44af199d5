//! Buffers in files: `.npy`, or raw little-endian bytes.
//!
//! Bytes are never taken for a type by guesswork. A file says what it holds, or the user does.

mod npy;
mod raw;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Contents, Element};
use base::files::Snapshot;
use diagnostic::counted;

/// The most that the buffers of one launch may hold, and so the most that a data file may.
pub const MAX_BYTES: u64 = 4 << 30;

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

/// The elements of a data file.
pub fn read(path: &Path, wanted: Wanted, files: &Snapshot) -> Result<Array, Unusable> {
    let bytes = Arc::unwrap_or_clone(files.read(path, MAX_BYTES).map_err(Unusable::Unreadable)?);
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    match extension.as_str() {
        _ if bytes.starts_with(npy::MAGIC) => npy::read(bytes, wanted),
        "npy" => Err(Unusable::NotNpy),
        _ => raw::read(bytes, &extension, wanted),
    }
}

/// Where a buffer of a launch is dumped: `FOLDER/LAUNCH/NAME.npy`.
pub fn dump_path(folder: &Path, launch: &str, buffer: &Contents) -> PathBuf {
    folder.join(file_name(launch)).join(file_name(&buffer.name) + ".npy")
}

/// Writes a buffer, as the launch left it, to a `.npy` file.
pub fn dump(path: &Path, buffer: &Contents) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    npy::write(&mut File::create(path)?, buffer)
}

/// Escapes a name so that it stays in its folder, and apart from every other name.
fn file_name(name: &str) -> String {
    let escaped = |(at, c): (usize, char)| match c {
        '.' if at > 0 => c.into(),
        '.' | '/' | '%' | '\0'..' ' => format!("%{:02X}", c as u8),
        _ => String::from(c),
    };
    name.char_indices().map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_cannot_leave_the_folder() {
        assert_eq!(["..", "../a.b", "x y"].map(file_name), ["%2E.", "%2E.%2Fa.b", "x y"]);
    }
}
