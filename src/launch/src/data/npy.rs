//! NumPy's `.npy` format, with the types that `ml_dtypes` adds to it.

use std::io::{self, Write};

use npyz::{DType, Endianness, NpyHeader, Order, WriteOptions, WriterBuilder};

use super::array::{Array, Unusable, Wanted, bits_type, numpy_type};
use crate::{Data, Element};

pub const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_HEADER_BYTES: usize = 4096;

pub fn read(mut bytes: Vec<u8>, wanted: Wanted) -> Result<Array, Unusable> {
    let is_e5m2 = hide_e5m2(&mut bytes);
    let (header, start) = header(&bytes).map_err(Unusable::DamagedHeader)?;
    let DType::Plain(stored) = header.dtype() else { return Err(Unusable::Records) };
    // The first character is the byte order.
    let name = if is_e5m2 { "f1".into() } else { stored.to_string().split_off(1) };
    let element = element_of(&name, wanted)?;

    let shape: Vec<usize> = header.shape().iter().map(|&extent| extent as usize).collect();
    bytes.drain(..start);
    if header.len().checked_mul(element.size() as u64) != Some(bytes.len() as u64) {
        return Err(Unusable::Truncated { bytes: bytes.len(), shape });
    }
    if stored.endianness() == Endianness::Big {
        bytes.chunks_exact_mut(element.size()).for_each(<[u8]>::reverse);
    }
    if header.order() == Order::Fortran {
        bytes = in_row_major_order(&bytes, bits_type(element), &header);
    }
    if element.is_packed() {
        // `ml_dtypes` gives each a byte of its own.
        bytes = element.pack(bytes.into_iter().map(u64::from));
    }
    Array::of(bytes, shape, element, wanted.element)
}

/// The type to read the elements as, given NumPy's name for them.
fn element_of(name: &str, wanted: Wanted) -> Result<Element, Unusable> {
    let Wanted { element, follows_target, .. } = wanted;
    if name == "b1" && element.size() == 1 && !element.is_float() {
        return Ok(element);
    }
    // `ml_dtypes` saves bfloat16 and all its other small types as bare bytes, but for this one.
    if name == "f1" {
        return Ok(Element::Bf8);
    }
    if let Some(size) = name.strip_prefix('V') {
        let is_stated = numpy_type(element) == format!("u{size}") && !follows_target;
        let advice = match size {
            "1" => "give the type as `fp8_ocp` (for `float8_e4m3fn`), `fp8_fnuz` or `bf8_fnuz`",
            "2" => "if they are `bfloat16`, give the type as `bf16`",
            _ => "save it as a type of NumPy's own",
        };
        return if is_stated { Ok(element) } else { Err(Unusable::UnknownEncoding(advice.into())) };
    }
    let mut own = Element::NAMES.into_iter().map(|it| it.1).filter(|&it| bits_type(it) == it);
    own.find(|&it| numpy_type(it) == name)
        .ok_or_else(|| Unusable::OtherType { found: name.into(), wanted: element })
}

fn in_row_major_order(bytes: &[u8], element: Element, header: &NpyHeader) -> Vec<u8> {
    let stored_at = |mut index: u64| {
        let mut place = 0;
        for (extent, stride) in header.shape().iter().zip(header.strides()).rev() {
            place += index % extent * stride;
            index /= extent;
        }
        place as usize
    };
    element.pack((0..header.len()).filter_map(|index| element.load(bytes, stored_at(index))))
}

/// npyz refuses the type `f1`, so this renames it to bare bytes, and says whether it was there.
fn hide_e5m2(bytes: &mut [u8]) -> bool {
    let header = &bytes[..bytes.len().min(MAX_HEADER_BYTES)];
    let header = header.split(|&byte| byte == b'}').next().unwrap_or_default();
    let found = memchr::memmem::find(header, b"f1'");
    found.inspect(|&at| bytes[at] = b'V').is_some()
}

/// The header, and where the data starts.
fn header(bytes: &[u8]) -> io::Result<(NpyHeader, usize)> {
    // npyz believes the header's length, and multiplies the shape without checking.
    let text = bytes.get(10..).unwrap_or_default().split(|&byte| byte == b'}').next();
    let text = text.filter(|it| it.len() < MAX_HEADER_BYTES).ok_or(io::ErrorKind::InvalidData)?;
    let text = String::from_utf8_lossy(text);
    let extents = text.split(|c: char| !c.is_ascii_digit()).filter_map(|it| it.parse::<f64>().ok());
    let is_huge = extents.map(|extent| extent.max(1.0)).product::<f64>() > 1e18;
    // From version 2 on, the length has two more bytes.
    let is_long = bytes.get(6) != Some(&1) && bytes.get(10..12) != Some(&[0, 0]);
    let is_nested = text.matches(['(', '[', '{']).count() > 8;
    if is_huge || is_long || is_nested {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut rest = bytes;
    let header = NpyHeader::from_reader(&mut rest)?;
    Ok((header, bytes.len() - rest.len()))
}

/// Writes an array. Packed elements stay packed, so the last axis counts their bytes.
pub fn write(
    file: &mut impl Write,
    element: Element,
    shape: &[usize],
    data: &Data,
) -> io::Result<()> {
    let order = if element.size() == 1 { '|' } else { '<' };
    let stored = format!("{order}{}", numpy_type(element));
    let mut shape: Vec<u64> = shape.iter().map(|&extent| extent as u64).collect();
    match shape.last_mut().filter(|_| element.is_packed()) {
        Some(row) if row.is_multiple_of(element.group() as u64) => {
            *row = element.bytes_for(*row as usize) as u64;
        }
        Some(_) => shape = vec![data.len() as u64],
        None => {}
    }
    let header = WriteOptions::new_header_only()
        .dtype(DType::Plain(stored.parse().map_err(io::Error::other)?))
        .shape(&shape)
        .writer(Vec::new())
        .write_header_only()?;
    file.write_all(&header)?;
    const PIECE_BYTES: usize = 1 << 20;
    let mut starts = (0..data.len()).step_by(PIECE_BYTES);
    starts.try_for_each(|start| file.write_all(&data.slice(start..start + PIECE_BYTES)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Type;

    /// The elements of a file read as the type `name` on gfx942, or why there are none.
    fn loaded(kind: &str, layout: &str, data: &[u8], name: &str) -> String {
        let header = format!("{{'descr': '{kind}', 'fortran_order': {layout}}}");
        let length = (header.len() as u16).to_le_bytes();
        let file = [MAGIC, &[1, 0], &length, header.as_bytes(), data].concat();
        let gfx942: isa::Target = "gfx942".parse().unwrap();
        let wanted = Type::named(name).unwrap().wanted(gfx942.processor, false);
        match read(file, wanted) {
            Ok(Array { bytes, shape, .. }) => {
                let element = wanted.element;
                let values: Vec<_> = element.unpack(&bytes).map(|it| element.show(it)).collect();
                format!("{shape:?} {}", values.join(" "))
            }
            Err(why) => why.to_string(),
        }
    }

    #[test]
    fn columns_first_and_big_endian_become_row_major() {
        let data = [0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 1, 6];
        assert_eq!(loaded(">u2", "True, 'shape': (2, 3)", &data, "u16"), "[2, 3] 1 2 3 4 5 262");
    }

    #[test]
    fn an_element_is_read_converted_or_refused_by_what_the_file_says_of_it() {
        for (kind, data, name, outcome) in [
            ("<f1", &[0x3e][..], "bf8_ocp", "[1] 1.5"),
            ("<f1", &[0x3e], "bf8", "[1] 1.5"),
            ("<f4", &1.51f32.to_le_bytes(), "bf16", "[1] 1.5078"),
            (">f8", &0.25f64.to_be_bytes(), "f32", "[1] 0.25"),
            ("<f4", &1e6f32.to_le_bytes(), "f16", "holds 1000000.0 at index 0, which is out of"),
            ("<f4", &300f32.to_le_bytes(), "fp8", "holds 300.0 at index 0, which is out of"),
            ("<V1", &[0x38], "fp8_ocp", "[1] 1.0"),
            ("<V1", &[0x38], "fp8", "does not say how its bytes encode numbers; give the type as"),
            ("|u1", &[0x38], "fp8", "[1] 0.5"),
            ("<V2", &[0x80, 0x3f], "bf16", "[1] 1.0"),
            ("<V2", &[0x80, 0x3f], "f16", "does not say how its bytes encode numbers; if they are"),
            ("<i8", &[0xff; 8], "i32", "[1] -1"),
            ("<i8", &[0xff; 8], "u32", "holds -1 at index 0, which is out of the range of u32"),
            ("<i2", &[0; 2], "i32", "holds i16, not i32; save it with `.astype('i4')`"),
            ("|u1", &[0x72], "fp4", "[2] 1.0 6.0"),
            ("<V1", &[0x07], "fp4", "[1] 6.0"),
            ("<f4", &3f32.to_le_bytes(), "e8m0", "[1] 4.0"),
            ("<i4", &[0; 4], "bf16", "holds i32, not bf16; save it with `.astype('f4')`"),
            ("<f4", &[0; 8], "f32", "has 8 bytes of data, which does not fit its shape [1]"),
            ("|O", &[0; 8], "f32", "holds O"),
        ] {
            let said = loaded(kind, "False, 'shape': (1,)", data, name);
            assert!(said.starts_with(outcome), "{kind} as {name}: {said}");
        }
    }

    #[test]
    fn a_shape_that_overflows_is_refused() {
        let said = loaded("<f4", "False, 'shape': (9999999999, 9999999999)", &[], "f32");
        assert!(said.starts_with("has a damaged header"), "{said}");
    }
}
