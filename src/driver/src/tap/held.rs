//! A process whose dispatch is held back, and what can be asked of it meanwhile.

use std::ffi::OsString;
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use super::wire::{Frame, words};
use code_object::{CodeObject, Kernel, Symbol};

/// A code object at its place in a process.
#[derive(Clone)]
pub struct Loaded {
    pub object: Arc<CodeObject>,
    /// Where its address 0 lies.
    pub base: u64,
}

/// A kernel of one.
#[derive(Clone)]
pub struct Placed {
    pub code: Loaded,
    pub kernel: Kernel,
}

impl Loaded {
    /// The variables that a program can give a value to. Compilers add markers of their own.
    pub fn variables(&self) -> impl Iterator<Item = &Symbol> {
        self.object.variables().filter(|it| !it.name.starts_with("__hip_cuid"))
    }

    pub fn addresses_of(&self, variable: &Symbol) -> Range<u64> {
        let start = self.base.wrapping_add(variable.address);
        start..start.saturating_add(variable.size)
    }
}

/// The connection, for the length of one dispatch.
pub struct Held<'a> {
    stream: &'a UnixStream,
    /// What will be submitted. It is final once it has been fenced.
    pub packet: [u8; 64],
    is_fenced: bool,
}

impl<'a> Held<'a> {
    pub fn new(stream: &'a UnixStream, packet: [u8; 64]) -> Self {
        Self { stream, packet, is_fenced: false }
    }

    fn ask(&self, what: &str, request: Frame) -> io::Result<Frame> {
        request.send(self.stream)?;
        match Frame::receive(self.stream)? {
            answer @ Frame { kind: 0, .. } => Ok(answer),
            Frame { kind, .. } => {
                Err(io::Error::other(format!("ROCr could not {what} (status {kind:#x})")))
            }
        }
    }

    /// Waits for the work that is already in the queue, and keeps the kernel from starting.
    pub fn drain(&mut self) -> io::Result<()> {
        if !self.is_fenced {
            self.ask("hold the launch", Frame::new(Frame::FENCE, 0, self.packet))?;
            self.is_fenced = true;
        }
        Ok(())
    }

    pub fn read(&self, addresses: Range<u64>) -> io::Result<Vec<u8>> {
        /// The runtime pins the host's side of a copy, and may refuse to pin a very large one.
        const PIECE_BYTES: u64 = 32 << 20;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact((addresses.end - addresses.start) as usize)?;
        for start in addresses.clone().step_by(PIECE_BYTES as usize) {
            let length = PIECE_BYTES.min(addresses.end - start).to_le_bytes();
            bytes.extend(
                self.ask("read device memory", Frame::new(Frame::READ, start, length))?.bytes,
            );
        }
        Ok(bytes)
    }

    pub fn write(&self, address: u64, bytes: Vec<u8>) -> io::Result<()> {
        self.ask("write device memory", Frame::new(Frame::WRITE, address, bytes)).map(drop)
    }

    /// The live allocations, in order. Pieces that were mapped side by side count as one.
    pub fn allocations(&self) -> io::Result<Vec<Range<u64>>> {
        let listed = self.ask("list its memory", Frame::new(Frame::ALLOCATIONS, 0, []))?.bytes;
        let mut allocations: Vec<Range<u64>> = Vec::new();
        let mut last_was_piece = false;
        for &[start, bytes, is_piece] in Vec::from_iter(words(&listed)).as_chunks().0 {
            let end = start.saturating_add(bytes);
            match allocations.last_mut() {
                Some(last) if last.end == start && last_was_piece && is_piece != 0 => {
                    last.end = end
                }
                _ => allocations.push(start..end),
            }
            last_was_piece = is_piece != 0;
        }
        Ok(allocations)
    }

    pub fn load(&self, object: Arc<CodeObject>) -> io::Result<Loaded> {
        let answer =
            self.ask("load the code object", Frame::new(Frame::LOAD, 0, object.bytes.clone()))?;
        Ok(Loaded { object, base: answer.number })
    }

    /// The variable as the process has it now, unless it is empty.
    pub fn environment(&self, name: &str) -> io::Result<Option<OsString>> {
        let value =
            self.ask("read its environment", Frame::new(Frame::ENVIRONMENT, 0, name))?.bytes;
        Ok((!value.is_empty()).then(|| OsString::from_vec(value)))
    }

    /// Runs the kernel to its end, unless it has run. The program does not yet hear of that.
    pub fn run(&mut self) -> io::Result<()> {
        self.drain()?;
        self.ask("run the launch", Frame::new(Frame::RUN, 0, [])).map(drop)
    }

    /// Sees to it that the dispatch is in the queue.
    pub fn release(self) -> io::Result<()> {
        if self.is_fenced {
            Ok(())
        } else {
            Frame::new(Frame::SUBMIT, 0, self.packet).send(self.stream)
        }
    }
}
