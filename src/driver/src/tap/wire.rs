//! What the tool library and wavebench agree on. Both are built from this file.
//!
//! The library reports an event, and then answers requests until it is told to go on.

#![allow(dead_code)]

use std::io::{self, Read, Write};

/// Names the socket at which wavebench listens.
pub const SOCKET_VARIABLE: &str = "WAVEBENCH_TAP";

/// An event, a request or an answer.
#[derive(Default)]
pub struct Frame {
    /// One of the constants below. In an answer, ROCr's status, which is 0 for success.
    pub kind: u64,
    pub number: u64,
    pub bytes: Vec<u8>,
}

impl Frame {
    /// The code object in `bytes` has been loaded, with its address 0 at `number`.
    pub const LOADED: u64 = 1;
    /// The dispatch packet in `bytes` is for the GPU with the handle `number`, and is held back.
    pub const DISPATCH: u64 = 2;
    /// The runtime cannot be tapped, for the reason in `bytes`.
    pub const REFUSED: u64 = 3;

    /// Ends an event. A launch that was fenced is let go, and the program hears of its end.
    /// This has no answer.
    pub const GO_ON: u64 = 16;
    /// Puts the packet in `bytes` in the queue. This has no answer.
    pub const SUBMIT: u64 = 17;
    /// Puts the dispatch packet in `bytes` in the queue between two fences, and waits for the GPU
    /// to reach the first.
    pub const FENCE: u64 = 18;
    /// Opens the first fence, and waits for the GPU to reach the second.
    pub const RUN: u64 = 24;
    /// Reads from the address `number` as many bytes as the one word in `bytes` says.
    pub const READ: u64 = 19;
    /// Writes `bytes` at the address `number`.
    pub const WRITE: u64 = 20;
    /// Gives three words for each live allocation: its address, its size, and whether it is one
    /// piece of a range of reserved addresses.
    pub const ALLOCATIONS: u64 = 21;
    /// Loads the code object in `bytes` on the queue's GPU, and gives where its address 0 lies.
    pub const LOAD: u64 = 22;
    /// Gives the value of the environment variable that `bytes` names.
    pub const ENVIRONMENT: u64 = 23;

    pub fn new(kind: u64, number: u64, bytes: impl Into<Vec<u8>>) -> Self {
        Self { kind, number, bytes: bytes.into() }
    }

    pub fn send(&self, mut stream: impl Write) -> io::Result<()> {
        let header = [self.kind, self.number, self.bytes.len() as u64].map(u64::to_le_bytes);
        stream.write_all(header.as_flattened())?;
        stream.write_all(&self.bytes)
    }

    pub fn receive(mut stream: impl Read) -> io::Result<Self> {
        let mut header = [[0; 8]; 3];
        stream.read_exact(header.as_flattened_mut())?;
        let [kind, number, length] = header.map(u64::from_le_bytes);
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(length as usize)?;
        match stream.take(length).read_to_end(&mut bytes)? as u64 == length {
            true => Ok(Self { kind, number, bytes }),
            false => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }
}

/// The 64-bit words of some bytes. What is left over is passed over.
pub fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word))
}
