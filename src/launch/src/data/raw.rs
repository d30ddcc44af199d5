//! Raw little-endian elements. Any file can be read as those, so the work is in refusing.

use super::{Array, Unusable, Wanted};
use crate::Type;

/// Extensions that say "raw", besides the names of the types.
const RAW_EXTENSIONS: [&str; 2] = ["bin", "raw"];

const OTHER_FORMATS: [(&[&str], &str); 3] = [
    (&["csv", "tsv", "txt", "json"], "text"),
    (&["zip", "gz", "tar", "xz", "zst", "bz2"], "an archive"),
    (&["pt", "pth", "pkl", "h5", "mat"], "in a format of its own"),
];

/// Each is long enough that data does not start with it by chance.
const SIGNATURES: [(usize, &[u8], &str); 9] = [
    (0, b"PK\x03\x04", "a zip archive"),
    (0, b"\x1f\x8b\x08\x00", "a gzip archive"),
    (0, b"\x1f\x8b\x08\x08", "a gzip archive"),
    (0, b"\x28\xb5\x2f\xfd", "a Zstandard archive"),
    (0, b"\xfd7zXZ\x00", "an xz archive"),
    (4, b"1AY&SY", "a bzip2 archive"),
    (257, b"ustar", "a tar archive"),
    (0, b"\x89HDF\r\n", "an HDF5 file"),
    (7, b"\x00{\"", "a safetensors file"),
];

pub fn read(bytes: Vec<u8>, extension: &str, wanted: Wanted) -> Result<Array, Unusable> {
    let Wanted { element, is_sized, .. } = wanted;
    let is_named_raw = RAW_EXTENSIONS.contains(&extension) || Type::named(extension).is_some();
    if let Some(format) = other_format(&bytes, extension) {
        return Err(Unusable::NotRaw(format));
    }
    // Text is fair input for a kernel that takes bytes, once the user has said that it is raw.
    let takes_text = element.size() == 1 && !element.is_float() && (is_named_raw || is_sized);
    if !takes_text && is_text(&bytes) {
        return Err(Unusable::NotRaw("text"));
    } else if !is_named_raw && !is_sized {
        return Err(Unusable::Unlabelled);
    } else if !bytes.len().is_multiple_of(element.bytes_for(element.group())) {
        return Err(Unusable::Ragged { bytes: bytes.len(), wanted: element });
    }
    Ok(Array { shape: vec![element.count_in(bytes.len())], bytes, converted_from: None })
}

/// Whether these bytes, in a `.bin` file, would be taken for elements of any type.
pub fn reads_as_raw(bytes: &[u8]) -> bool {
    other_format(bytes, "").is_none() && !is_text(bytes) && !bytes.starts_with(super::npy::MAGIC)
}

fn other_format(bytes: &[u8], extension: &str) -> Option<&'static str> {
    let is_signed = |at: usize, mark| bytes.get(at..).is_some_and(|rest| rest.starts_with(mark));
    let by_content = SIGNATURES.iter().find(|&&(at, mark, _)| is_signed(at, mark));
    let by_name = OTHER_FORMATS.iter().find(|(extensions, _)| extensions.contains(&extension));
    by_content.map(|&(.., format)| format).or(by_name.map(|&(_, format)| format))
}

/// Whether it reads as numbers with something between them, which binary data all but never does.
fn is_text(bytes: &[u8]) -> bool {
    const SHORTEST_BYTES: usize = 8;
    const SAMPLE_BYTES: usize = 4096;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(SAMPLE_BYTES)]);
    let is_plain = |c: char| c.is_ascii_graphic() || c.is_ascii_whitespace();
    // Two fields at least, or else one repeated element such as 0x2030 would count.
    let mut fields = text.split([' ', '\t', '\n', ',', ';']).filter(|field| !field.is_empty());
    bytes.len() >= SHORTEST_BYTES
        && text.chars().all(is_plain)
        && text.contains(|c: char| c.is_ascii_digit())
        && fields.nth(1).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Element;

    #[test]
    fn only_what_is_said_to_be_raw_is_read_as_raw() {
        let floats = Element::F32.pack([0x3f80_0000, 0x4000_0000]);
        let utf16: Vec<u8> = "\u{feff}1.0,2.0".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for (bytes, extension, element, is_sized, outcome) in [
            (&floats[..], "bin", Element::F32, false, "[2]"),
            (&floats, "f32", Element::F32, false, "[2]"),
            (&floats, "dat", Element::F32, true, "[2]"),
            (&floats, "dat", Element::F32, false, "name it `.bin` or give"),
            (&floats[..7], "bin", Element::F32, false, "not a whole number"),
            (b"0.5\n1.5\n", "dat", Element::F32, false, "is text"),
            (b"0.5 1.5 ", "bin", Element::F32, true, "is text"),
            (&utf16, "bin", Element::F16, true, "is text"),
            (b"0.5 1.5 ", "bin", Element::U8, false, "[8]"),
            (b"PK\x03\x04\0\0\0\0", "bin", Element::U8, true, "is a zip archive"),
            (&floats, "zip", Element::F32, true, "is an archive"),
        ] {
            let wanted = Wanted { element, follows_target: false, is_sized };
            let said = match read(bytes.to_vec(), extension, wanted) {
                Ok(array) => format!("{:?}", array.shape),
                Err(why) => why.to_string(),
            };
            assert!(said.contains(outcome), "{bytes:?} as .{extension}: {said}");
        }
    }
}
