//! The bytes between a worker and its parent: one greeting line, then frames.
//!
//! A frame is a marker, a length, a MessagePack body and a line feed. The line feed pushes the
//! frame through `srun`, which forwards whole lines. Only the greeting is the same in all versions.

use std::io::{self, BufRead, Read, Write};

use base::files::read_at_most;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Both ends must agree on this. The last number counts changes to any message within a release.
pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), " (protocol 3)");

const GREETING: &str = "wavebench worker ";
const MARKER: [u8; 4] = *b"\xf7WB\xf7";
const MAX_BANNER_BYTES: u64 = 1 << 20;

/// What came before the first frame.
#[derive(Debug, PartialEq, Eq)]
pub struct Opening {
    pub banner: String,
    /// The worker's version, unless the stream ended or ran on with no greeting.
    pub version: Option<String>,
}

/// Starts on a new line, since a banner may not have finished its own.
pub fn write_greeting(out: &mut impl Write) -> io::Result<()> {
    out.write_all(format!("\n{GREETING}{VERSION}\n").as_bytes())
}

pub fn read_opening(input: &mut impl BufRead) -> Opening {
    let mut opening = Opening { banner: String::new(), version: None };
    for line in input.take(MAX_BANNER_BYTES).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        if let Some(version) = line.strip_prefix(GREETING) {
            opening.version = Some(version.into());
            break;
        }
        opening.banner.extend([&line, "\n"]);
    }
    opening.banner = opening.banner.trim().into();
    opening
}

pub fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    rmp_serde::to_vec_named(message).map_err(io::Error::other)
}

pub fn decode<T: DeserializeOwned>(body: &[u8]) -> io::Result<T> {
    rmp_serde::from_slice(body).map_err(io::Error::other)
}

pub fn write_frame(out: &mut impl Write, body: &[u8]) -> io::Result<()> {
    let mut out = io::BufWriter::with_capacity(1 << 16, out);
    for part in [&MARKER[..], &(body.len() as u64).to_le_bytes(), body, b"\n"] {
        out.write_all(part)?;
    }
    out.flush()
}

/// The next body. Memory grows with the bytes that arrive, not with the length that is claimed.
pub fn read_frame(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let foreign_bytes =
        || io::Error::new(io::ErrorKind::InvalidData, "other output is mixed into it");
    let mut marker = [0; 4];
    let mut length = [0; 8];
    let mut end = [0];
    input.read_exact(&mut marker)?;
    if marker != MARKER {
        return Err(foreign_bytes());
    }
    input.read_exact(&mut length)?;
    let body = read_at_most(&mut *input, u64::from_le_bytes(length))?;
    input.read_exact(&mut end)?;
    if end == *b"\n" { Ok(body) } else { Err(foreign_bytes()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_follow_a_banner_with_no_line_end() {
        let mut stream = b"Welcome to \xff node7".to_vec();
        write_greeting(&mut stream).unwrap();
        write_frame(&mut stream, &encode(&("a\n", 7)).unwrap()).unwrap();
        let mut input = &stream[..];
        let opening = read_opening(&mut input);
        assert_eq!(opening.banner, "Welcome to \u{fffd} node7");
        assert_eq!(opening.version.as_deref(), Some(VERSION));
        let message: (String, i32) = decode(&read_frame(&mut input).unwrap()).unwrap();
        assert_eq!(message, ("a\n".to_owned(), 7));
    }

    #[test]
    fn a_cut_frame_and_stray_text_are_told_apart() {
        let mut frame = Vec::new();
        write_frame(&mut frame, b"body").unwrap();
        let kind = |mut bytes: &[u8]| read_frame(&mut bytes).unwrap_err().kind();
        for cut in 0..frame.len() {
            assert_eq!(kind(&frame[..cut]), io::ErrorKind::UnexpectedEof);
        }
        assert_eq!(kind(b"logout\n"), io::ErrorKind::InvalidData);
    }

    #[test]
    fn endless_output_is_not_waited_for() {
        assert_eq!(read_opening(&mut io::BufReader::new(io::repeat(b'y'))).version, None);
    }
}
