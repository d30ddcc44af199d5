//! Bytes to text and back, exactly.
//!
//! A byte that is not UTF-8 stands in the text as a character from the very end of Unicode's
//! private area. Such a character in a file is itself kept byte by byte, so nothing is ambiguous.

const STAND_INS: u32 = 0x10_ff00;
const MARK: &str = "\u{feff}";

/// How a file spells its text.
#[derive(Clone, Copy, Default)]
pub enum Encoding {
    #[default]
    Utf8,
    MarkedUtf8,
    /// With a byte-order mark, as Windows tools write it.
    Utf16 {
        big_endian: bool,
    },
}

impl Encoding {
    /// The encoding and the text of a file, unless it is not text.
    pub fn read(bytes: &[u8]) -> Option<(Self, String)> {
        let (marked, mark_bytes) = encoding_rs::Encoding::for_bom(bytes).unzip();
        let rest = &bytes[mark_bytes.unwrap_or(0)..];
        match marked {
            // Every kind of object and bundle has a zero in its header.
            None if bytes.iter().take(64).any(|&byte| byte == 0) => None,
            None => Some((Self::Utf8, decode(rest))),
            Some(marked) if marked == encoding_rs::UTF_8 => Some((Self::MarkedUtf8, decode(rest))),
            Some(utf16) => {
                let text = utf16.decode_without_bom_handling_and_without_replacement(rest)?;
                Some((Self::Utf16 { big_endian: utf16 == encoding_rs::UTF_16BE }, text.into()))
            }
        }
    }

    /// The file that holds these pieces of text.
    pub fn write<'a>(self, pieces: impl Iterator<Item = &'a str>) -> Vec<u8> {
        let mark = (!matches!(self, Self::Utf8)).then_some(MARK);
        let pieces = mark.into_iter().chain(pieces);
        let Self::Utf16 { big_endian } = self else { return encode(pieces) };
        let bytes = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
        pieces.flat_map(str::encode_utf16).flat_map(bytes).collect()
    }
}

/// The text of bytes that are mostly UTF-8.
pub fn decode(bytes: &[u8]) -> String {
    let stand_in = |&byte: &u8| char::from_u32(STAND_INS + u32::from(byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        if chunk.valid().is_ascii() {
            text.push_str(chunk.valid());
        } else {
            for c in chunk.valid().chars() {
                match raw_byte(c) {
                    Some(_) => text.extend(c.to_string().as_bytes().iter().filter_map(stand_in)),
                    None => text.push(c),
                }
            }
        }
        text.extend(chunk.invalid().iter().filter_map(stand_in));
    }
    text
}

/// The bytes that these pieces of text stand for.
pub fn encode<'a>(pieces: impl IntoIterator<Item = &'a str>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for piece in pieces {
        if piece.is_ascii() {
            bytes.extend_from_slice(piece.as_bytes());
            continue;
        }
        for c in piece.chars() {
            match raw_byte(c) {
                Some(byte) => bytes.push(byte),
                None => bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
    }
    bytes
}

/// The byte that a character stands in for, if it is a stand-in.
pub fn raw_byte(c: char) -> Option<u8> {
    u8::try_from(u32::from(c).checked_sub(STAND_INS)?).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_real_stand_in_survives() {
        let bytes = "é\u{10ff80}".as_bytes();
        assert_eq!(encode([decode(bytes).as_str()]), bytes);
    }

    #[test]
    fn every_encoding_survives() {
        for bytes in [&b"\xff\xfea\0\xe9\0"[..], b"\xfe\xff\0a\0\xe9", b"\xef\xbb\xbfa\xc3\xa9"] {
            let (encoding, text) = Encoding::read(bytes).unwrap();
            assert_eq!((&*text, &*encoding.write([&*text].into_iter())), ("aé", bytes));
        }
        assert!(Encoding::read(b"\xff\xfea").is_none());
    }

    proptest! {
        #[test]
        fn any_bytes_survive(bytes: Vec<u8>) {
            prop_assert_eq!(encode([decode(&bytes).as_str()]), bytes);
        }
    }
}
