//! Queues of the copy engine, with the commands that ROCr puts in them.
//!
//! The layouts are those of ROCr's `sdma_registers.h`. Every count is stored less one.

use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};

use super::arguments::CreateQueue;
use super::clock::gpu_ticks;
use super::process::{Halt, Process, Step};
use super::space::{Qword, Space, Unmapped};
use isa::Feature;

const NOP: u8 = 0;
const COPY: u8 = 1;
const FENCE: u8 = 5;
const TRAP: u8 = 6;
const POLL: u8 = 8;
const ATOMIC: u8 = 10;
const FILL: u8 = 11;
const TIMESTAMP: u8 = 13;
const FLUSH_CACHES: u8 = 17;
/// The kinds of copy.
const LINEAR: u8 = 0;
const BOX: u8 = 4;

/// A copy of a box.
const LONGEST_DWORDS: usize = 13;
const COPY_CHUNK_BYTES: u64 = 1 << 18;

type Command = [u32; LONGEST_DWORDS];

pub struct Sdma {
    ring: u64,
    ring_bytes: u64,
    /// Both count bytes, and never wrap.
    read_index: Qword,
    write_index: Qword,
}

impl Sdma {
    pub fn new(space: &Space, queue: &CreateQueue) -> Result<Self, Unmapped> {
        space.find(queue.ring)?;
        Ok(Self {
            ring: queue.ring,
            ring_bytes: queue.ring_bytes.into(),
            read_index: space.qword(queue.read_index)?,
            write_index: space.qword(queue.write_index)?,
        })
    }

    /// Carries out the next command.
    pub fn step(&mut self, process: &Process) -> Result<Step, Halt> {
        let index = self.read_index.load(Acquire);
        if index >= self.write_index.load(Acquire) {
            return Ok(Step::Blocked);
        }
        // The runtime pads the end of the ring, so no command wraps round.
        let offset = index % self.ring_bytes;
        let mut command = Command::default();
        let bytes = bytemuck::bytes_of_mut(&mut command);
        let length = bytes.len().min((self.ring_bytes - offset) as usize);
        process.space.read(self.ring + offset, &mut bytes[..length])?;
        let Some(dwords) = carry_out(process, &command)? else { return Ok(Step::Blocked) };
        self.read_index.store(index + 4 * u64::from(dwords), Release);
        Ok(Step::Done)
    }
}

/// Gives the command's length in dwords, unless it has to wait.
fn carry_out(process: &Process, command: &Command) -> Result<Option<u32>, Halt> {
    const ADD_64: u32 = 47;
    const EQUAL: u32 = 3;
    const DWORDS: u32 = 2;
    let space = &process.space;
    let header = command[0];
    let [opcode, variant, ..] = header.to_le_bytes();
    Ok(Some(match (opcode, variant) {
        (NOP, _) => 1 + bits(header, 16, 14) as u32,
        (COPY, LINEAR) => {
            copy(space, qword(command, 3), qword(command, 5), bits(command[1], 0, 30) + 1)?;
            7
        }
        (COPY, BOX) => copy_box(process, command).map(|()| 13)?,
        (FILL, _) if header >> 30 == DWORDS => {
            let dwords = vec![command[3]; bits(command[4], 2, 20) as usize + 1];
            space.write(qword(command, 1), bytemuck::cast_slice(&dwords))?;
            5
        }
        // One that polls a register flushes the host's data path, and we have none.
        (POLL, _) if header >> 31 == 0 => 6,
        (POLL, _) if header >> 28 & 7 == EQUAL => {
            if space.get::<u32>(qword(command, 1))? & command[4] != command[3] {
                return Ok(None);
            }
            6
        }
        (FENCE, _) => {
            space.write(qword(command, 1), &command[3].to_le_bytes())?;
            process.bell.ring();
            4
        }
        (ATOMIC, _) if header >> 25 == ADD_64 => {
            space.qword(qword(command, 1))?.fetch_add(qword(command, 3), SeqCst);
            process.bell.ring();
            8
        }
        (TRAP, _) => {
            process.events.interrupt();
            2
        }
        (TIMESTAMP, _) => space.write(qword(command, 1), &gpu_ticks().to_le_bytes()).map(|()| 3)?,
        (FLUSH_CACHES, _) => 5,
        _ => {
            return Err(
                process.refuse(format!("the SDMA command {opcode}, with header {header:#010x}"))
            );
        }
    }))
}

fn copy(space: &Space, from: u64, to: u64, bytes: u64) -> Result<(), Unmapped> {
    let mut buffer = vec![0; bytes.min(COPY_CHUNK_BYTES) as usize];
    for done in (0..bytes).step_by(COPY_CHUNK_BYTES as usize) {
        let chunk = &mut buffer[..(bytes - done).min(COPY_CHUNK_BYTES) as usize];
        space.read(from.wrapping_add(done), chunk)?;
        space.write(to.wrapping_add(done), chunk)?;
    }
    Ok(())
}

/// Copies rows and slices. All sizes are in elements.
fn copy_box(process: &Process, command: &Command) -> Result<(), Unmapped> {
    let is_wide = process.shared.settings.gpu.target.has(Feature::WideBoxCopies);
    let z_bits = if is_wide { 14 } else { 11 };
    let pitch_shift = if is_wide { 16 } else { 13 };
    let element_shift = command[0] >> 29;
    // Each side is five dwords: an address, a corner, and the pitches of a row and of a slice.
    let row_start = |side: usize, y: u64, z: u64| {
        let x = bits(command[side + 2], 0, 16);
        let y = y + bits(command[side + 2], 16, 16);
        let z = z + bits(command[side + 3], 0, z_bits);
        let pitch = u64::from(command[side + 3] >> pitch_shift) + 1;
        let slice_pitch = u64::from(command[side + 4]) + 1;
        qword(command, side).wrapping_add((x + y * pitch + z * slice_pitch) << element_shift)
    };
    let row_bytes = (bits(command[11], 0, 16) + 1) << element_shift;
    for z in 0..=bits(command[12], 0, z_bits) {
        for y in 0..=bits(command[11], 16, 16) {
            copy(&process.space, row_start(1, y, z), row_start(6, y, z), row_bytes)?;
        }
    }
    Ok(())
}

fn bits(dword: u32, first: u32, count: u32) -> u64 {
    u64::from(dword >> first) & ((1 << count) - 1)
}

fn qword(command: &Command, index: usize) -> u64 {
    u64::from(command[index]) | u64::from(command[index + 1]) << 32
}
