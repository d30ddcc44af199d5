//! Buffers in files: `.npy`, `.npz`, `.safetensors`, or raw little-endian bytes.
//!
//! Bytes are never taken for a type by guesswork. A file says what it holds, or the user does.

mod archive;
mod array;
mod npy;
mod raw;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Contents, Element};
pub use array::{Array, MAX_BYTES, Unusable, Wanted};
use base::files::Snapshot;
pub use raw::reads_as_raw;

/// The elements of a data file, or of the array that `key` names in it.
pub fn read(
    path: &Path,
    key: Option<&str>,
    wanted: Wanted,
    files: &Snapshot,
) -> Result<Array, Unusable> {
    let bytes = files.read(path, MAX_BYTES).map_err(Unusable::Unreadable)?;
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    match extension.as_str() {
        "npz" => archive::read_npz(&bytes, key, wanted),
        "safetensors" => archive::read_safetensors(&bytes, key, wanted),
        _ if key.is_some() => Err(Unusable::NeedlessKey),
        _ if bytes.starts_with(npy::MAGIC) => npy::read(Arc::unwrap_or_clone(bytes), wanted),
        "npy" => Err(Unusable::NotNpy),
        _ => raw::read(Arc::unwrap_or_clone(bytes), &extension, wanted),
    }
}

/// Where a buffer of a launch is dumped: `FOLDER/LAUNCH/NAME.npy`.
pub fn dump_path(folder: &Path, launch: &str, buffer: &Contents) -> PathBuf {
    folder.join(file_name(launch)).join(file_name(&buffer.name) + ".npy")
}

/// Writes a buffer, as the launch left it, to a `.npy` file.
pub fn dump(path: &Path, buffer: &Contents) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    npy::write(&mut File::create(path)?, buffer.element, &buffer.shape, &buffer.after)
}

/// The contents of a `.npy` file that holds these elements in one row.
pub fn as_npy(element: Element, bytes: Vec<u8>) -> io::Result<Vec<u8>> {
    let mut file = Vec::new();
    npy::write(&mut file, element, &[element.count_in(bytes.len())], &bytes.into())?;
    Ok(file)
}

/// Escapes a name so that it stays in its folder, and apart from every other name.
pub fn file_name(name: &str) -> String {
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
