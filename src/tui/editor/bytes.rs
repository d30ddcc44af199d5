//! Bytes to text and back, exactly.
//!
//! A byte that is not UTF-8 stands in the text as a character from the very end of Unicode's
//! private area. Such a character in a file is itself kept byte by byte, so nothing is ambiguous.

const STAND_INS: u32 = 0x10_ff00;

/// The text of a file.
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

/// The file that holds these pieces of text.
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

    proptest! {
        #[test]
        fn any_bytes_survive(bytes: Vec<u8>) {
            prop_assert_eq!(encode([decode(&bytes).as_str()]), bytes);
        }
    }
}
