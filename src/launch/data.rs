//! Buffers in files: `.npy`, or raw little-endian bytes.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use npyz::{DType, Endianness, NpyHeader, Order, WriteOptions, WriterBuilder};

use super::{Contents, Element};
use crate::diagnostic::counted;

/// The most that the buffers of one launch may hold, and so the most that a data file may.
pub const MAX_BYTES: u64 = 4 << 30;

const MAX_NPY_HEADER_BYTES: usize = 4096;

/// Elements that bring their own size.
#[derive(Default)]
pub struct Array {
    pub bytes: Vec<u8>,
    pub shape: Vec<usize>,
}

/// Reads a whole file. A pipe or a device is refused before it can block.
pub fn read_limited(path: &Path, limit: u64) -> Result<Vec<u8>, String> {
    let read = || match fs::metadata(path)? {
        about if !about.is_file() => Err(io::Error::other("it is not a regular file")),
        about if about.len() > limit => {
            Err(io::Error::other(format!("it is larger than {} MiB", limit >> 20)))
        }
        about => {
            let mut bytes = Vec::with_capacity(about.len() as usize);
            File::open(path)?.take(limit).read_to_end(&mut bytes).map(|_| bytes)
        }
    };
    read().map_err(|error| format!("cannot read {}: {error}", path.display()))
}

pub fn read(path: &Path, element: Element) -> Result<Array, String> {
    let bytes = read_limited(path, MAX_BYTES)?;
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let array = match extension.as_str() {
        _ if bytes.starts_with(b"\x93NUMPY") => from_npy(bytes, element),
        "npy" => Err("is not in NumPy's format".into()),
        "npz" | "csv" | "tsv" | "txt" | "json" | "pt" | "safetensors" => {
            Err("would be read as raw bytes; save it with `numpy.save`".into())
        }
        _ if bytes.len() % element.size() != 0 => Err(format!(
            "has {}, which is not a whole number of {element} elements",
            counted(bytes.len(), "byte")
        )),
        _ => Ok(Array { shape: vec![bytes.len() / element.size()], bytes }),
    };
    array.map_err(|problem| format!("{} {problem}", path.display()))
}

/// NumPy's letter and size for a type. It has no bf16 or fp8, so those are stored as their bits.
fn numpy_type(element: Element) -> String {
    let letter = match element {
        Element::F16 | Element::F32 | Element::F64 => 'f',
        _ if element.is_signed() => 'i',
        _ => 'u',
    };
    format!("{letter}{}", element.size())
}

fn from_npy(mut bytes: Vec<u8>, element: Element) -> Result<Array, String> {
    let (header, start) = npy_header(&bytes).map_err(|it| format!("has a damaged header: {it}"))?;
    let DType::Plain(stored) = header.dtype() else {
        return Err("holds records, not plain numbers".into());
    };
    let (found, wanted) = (stored.to_string().split_off(1), numpy_type(element));
    let opaque = format!("V{}", element.size());
    if ![&wanted, &opaque].contains(&&found) && (found != "b1" || element.size() != 1) {
        let same = Element::NAMES.iter().find(|(_, other)| numpy_type(*other) == found);
        let name = same.map_or(found.as_str(), |(name, _)| name);
        let mend = if element.is_float() && wanted.starts_with('u') { "view" } else { "astype" };
        return Err(format!("holds {name}, not {element}; save it with `.{mend}('{wanted}')`"));
    }
    let shape: Vec<usize> = header.shape().iter().map(|&extent| extent as usize).collect();
    bytes.drain(..start);
    if header.len().checked_mul(element.size() as u64) != Some(bytes.len() as u64) {
        let has = counted(bytes.len(), "byte");
        return Err(format!("has {has} of data, which does not fit its shape {shape:?}"));
    }
    if stored.endianness() == Endianness::Big {
        bytes.chunks_exact_mut(element.size()).for_each(<[u8]>::reverse);
    }
    if header.order() == Order::Fortran {
        let place = |mut index: usize| {
            let axes = shape.iter().zip(header.strides()).rev();
            axes.fold(0, |place, (extent, &stride)| {
                let along = index % extent;
                index /= extent;
                place + along * stride as usize
            })
        };
        let indices = 0..header.len() as usize;
        bytes = element.pack(indices.filter_map(|index| element.load(&bytes, place(index))));
    }
    Ok(Array { bytes, shape: if shape.is_empty() { vec![1] } else { shape } })
}

/// The header, and where the data starts.
fn npy_header(bytes: &[u8]) -> io::Result<(NpyHeader, usize)> {
    // npyz believes the header's length, and multiplies the shape without checking.
    let text = bytes.get(10..).unwrap_or_default().split(|&byte| byte == b'}').next();
    let text =
        text.filter(|text| text.len() < MAX_NPY_HEADER_BYTES).ok_or(io::ErrorKind::InvalidData)?;
    let text = String::from_utf8_lossy(text);
    let extents = text.split(|c: char| !c.is_ascii_digit()).filter_map(|it| it.parse::<f64>().ok());
    let long_header = bytes.get(6) != Some(&1) && bytes.get(10..12) != Some(&[0, 0]);
    let nested = text.matches(['(', '[', '{']).count() > 8;
    if extents.map(|extent| extent.max(1.0)).product::<f64>() > 1e18 || long_header || nested {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut rest = bytes;
    let header = NpyHeader::from_reader(&mut rest)?;
    Ok((header, bytes.len() - rest.len()))
}

/// Writes each buffer of a launch to `FOLDER/LAUNCH/NAME.npy`.
pub fn dump(folder: &Path, launch: &str, buffers: &[Contents]) -> io::Result<()> {
    let folder = folder.join(file_name(launch));
    fs::create_dir_all(&folder)?;
    buffers.iter().try_for_each(|buffer| {
        let order = if buffer.element.size() == 1 { '|' } else { '<' };
        let stored = format!("{order}{}", numpy_type(buffer.element));
        let shape: Vec<u64> = buffer.shape.iter().map(|&extent| extent as u64).collect();
        let header = WriteOptions::new_header_only()
            .dtype(DType::Plain(stored.parse().map_err(io::Error::other)?))
            .shape(&shape)
            .writer(Vec::new())
            .write_header_only()?;
        let mut file = File::create(folder.join(file_name(&buffer.name) + ".npy"))?;
        file.write_all(&header)?;
        file.write_all(&buffer.after)
    })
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

    fn npy(header: &str, data: &[u8]) -> Vec<u8> {
        [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
            .concat()
    }

    #[test]
    fn columns_first_and_big_endian_become_row_major() {
        let header = "{'descr': '>u2', 'fortran_order': True, 'shape': (2, 3), }\n";
        let array = from_npy(npy(header, &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 1, 6]), Element::U16);
        let array = array.unwrap();
        assert_eq!(
            (array.bytes, array.shape),
            (Element::U16.pack([1, 2, 3, 4, 5, 262]), vec![2, 3])
        );
    }

    #[test]
    fn unusable_files_say_why() {
        for (kind, shape, problem) in [
            ("<f8", "(1,)", "holds f64, not f32; save it with `.astype('f4')`"),
            ("<f4", "(3,)", "has 8 bytes of data, which does not fit its shape [3]"),
            ("<f4", "(9999999999, 9999999999)", "has a damaged header"),
            ("|O", "(2,)", "holds O"),
        ] {
            let header = format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': {shape}}}");
            let error = from_npy(npy(&header, &[0; 8]), Element::F32).err().unwrap();
            assert!(error.starts_with(problem), "{error}");
        }
    }

    #[test]
    fn names_cannot_leave_the_folder() {
        assert_eq!(["..", "../a.b", "x y"].map(file_name), ["%2E.", "%2E.%2Fa.b", "x y"]);
    }
}
