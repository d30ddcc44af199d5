//! A process whose dispatch is held back, and what can be asked of it meanwhile.

use std::ffi::OsString;
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use super::wire::{COMPLETION, Frame, barrier, words};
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
    /// What will be submitted.
    pub packet: [u8; 64],
    has_run: bool,
}

impl<'a> Held<'a> {
    pub fn new(stream: &'a UnixStream, packet: [u8; 64]) -> Self {
        Self { stream, packet, has_run: false }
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

    /// Waits for the work that is already in the queue.
    pub fn drain(&self) -> io::Result<()> {
        self.ask("wait for the GPU", Frame::new(Frame::DRAIN, 0, [])).map(drop)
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
        /// System scope for the acquire, since variables may have been written behind the caches.
        const ACQUIRE_FENCE: u8 = 3 << 1;
        const SYSTEM_ACQUIRE: u8 = 2 << 1;
        if std::mem::replace(&mut self.has_run, true) {
            return Ok(());
        }
        let mut packet = self.packet;
        packet[1] = packet[1] & !ACQUIRE_FENCE | SYSTEM_ACQUIRE;
        packet[COMPLETION].fill(0);
        Frame::new(Frame::SUBMIT, 0, packet).send(self.stream)?;
        self.drain()
    }

    /// Lets the dispatch go, or tells the program that it has finished.
    pub fn release(self) -> io::Result<()> {
        let completion = words(&self.packet[COMPLETION]).sum();
        let packet = if self.has_run { barrier(completion) } else { self.packet };
        Frame::new(Frame::SUBMIT, 0, packet).send(self.stream)
    }
}
