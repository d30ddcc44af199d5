//! Compute queues, whose packets are HSA's: dispatches, barriers and a few of AMD's own.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};

use super::arguments::CreateQueue;
use super::clock::gpu_ticks;
use super::launch;
use super::process::{Halt, Process, Step};
use super::space::{Qword, Space, Unmapped};
use base::Cancel;
use emulator::Packet;

const PACKET_BYTES: u64 = 64;

/// The types of packet.
const VENDOR: u8 = 0;
const NOT_WRITTEN: u8 = 1;
const DISPATCH: u8 = 2;
const BARRIER_AND: u8 = 3;
const BARRIER_OR: u8 = 5;
/// The formats of a vendor's packet.
const PM4_COMMANDS: u8 = 1;
const BARRIER_VALUE: u8 = 2;

/// Places in `amd_signal_t`.
const SIGNAL_VALUE: u64 = 8;
const SIGNAL_MAILBOX: u64 = 16;
const SIGNAL_EVENT: u64 = 24;
const SIGNAL_TICKS: u64 = 32;

pub struct Aql {
    ring: u64,
    slots: u64,
    structure: u64,
    read_index: Qword,
    write_index: Qword,
    destroyed: Cancel,
}

/// The address of a queue's `amd_queue_t`, which holds the read index.
pub fn structure_of(queue: &CreateQueue) -> u64 {
    queue.read_index.wrapping_sub(128)
}

impl Aql {
    pub fn new(space: &Space, queue: &CreateQueue, destroyed: Cancel) -> Result<Self, Unmapped> {
        space.find(queue.ring)?;
        Ok(Self {
            ring: queue.ring,
            slots: u64::from(queue.ring_bytes) / PACKET_BYTES,
            structure: structure_of(queue),
            read_index: space.qword(queue.read_index)?,
            write_index: space.qword(queue.write_index)?,
            destroyed,
        })
    }

    /// Carries out the next packet, to its end.
    pub fn step(&mut self, process: &Process) -> Result<Step, Halt> {
        let space = &process.space;
        let index = self.read_index.load(Acquire);
        if index >= self.write_index.load(Acquire) {
            return Ok(Step::Blocked);
        }
        let address = self.ring + index % self.slots * PACKET_BYTES;
        // A slot is claimed before it is written, and its header is written last.
        let header = space.qword(address)?;
        let [kind, _, format, ..] = header.load(Acquire).to_le_bytes();
        let words: [u64; 8] = space.get(address)?;
        let [_, dependencies @ .., _, completion] = words;
        let mut started = gpu_ticks();
        let is_ready = match (kind, format) {
            (NOT_WRITTEN, _) => false,
            (DISPATCH, _) => {
                let packet = Packet::parse(&bytemuck::cast(words), address, self.structure, index);
                started = launch::run(process, &packet, &self.destroyed)?;
                true
            }
            (BARRIER_AND, _) => values(space, &dependencies)?.iter().all(|&value| value == 0),
            (BARRIER_OR, _) => {
                let values = values(space, &dependencies)?;
                values.is_empty() || values.contains(&0)
            }
            (VENDOR, BARRIER_VALUE) => meets_condition(process, words)?,
            (VENDOR, PM4_COMMANDS) => only_flushes_caches(process, words).map(|()| true)?,
            (VENDOR, _) => {
                return Err(process.refuse(format!("AMD's AQL packet of format {format}")));
            }
            _ => return Err(process.refuse(format!("an AQL packet of type {kind}"))),
        };
        if !is_ready {
            return Ok(Step::Blocked);
        }
        header.update(Release, Acquire, |word| word & !0xffff | u64::from(NOT_WRITTEN));
        self.read_index.store(index + 1, Release);
        if completion != 0 {
            space.write(
                completion.wrapping_add(SIGNAL_TICKS),
                bytemuck::bytes_of(&[started, gpu_ticks()]),
            )?;
            change_signal(process, completion, |value| _ = value.fetch_sub(1, SeqCst))?;
        }
        Ok(Step::Done)
    }
}

/// Changes a signal's value, and wakes whoever may be waiting for it.
pub fn change_signal(
    process: &Process,
    signal: u64,
    change: impl FnOnce(&AtomicU64),
) -> Result<(), Unmapped> {
    // Once the value has changed, the runtime may free the signal.
    let mailbox: u64 = process.space.get(signal.wrapping_add(SIGNAL_MAILBOX))?;
    let event: u32 = process.space.get(signal.wrapping_add(SIGNAL_EVENT))?;
    change(&*process.space.qword(signal.wrapping_add(SIGNAL_VALUE))?);
    if mailbox != 0 {
        _ = process.events.set(event);
    }
    process.bell.ring();
    Ok(())
}

/// The values of the signals that are not null.
fn values(space: &Space, signals: &[u64]) -> Result<Vec<i64>, Unmapped> {
    let value =
        |&signal: &u64| Ok(space.qword(signal.wrapping_add(SIGNAL_VALUE))?.load(Acquire) as i64);
    signals.iter().filter(|&&signal| signal != 0).map(value).collect()
}

fn meets_condition(process: &Process, words: [u64; 8]) -> Result<bool, Halt> {
    let [_, signal, wanted, mask, condition, ..] = words;
    let Some(value) = values(&process.space, &[signal])?.pop() else { return Ok(true) };
    let order = (value & mask as i64).cmp(&(wanted as i64));
    match condition as u32 {
        0 => Ok(order.is_eq()),
        1 => Ok(order.is_ne()),
        2 => Ok(order.is_lt()),
        3 => Ok(order.is_ge()),
        other => Err(process.refuse(format!("a barrier on condition {other}"))),
    }
}

/// The runtime flushes the caches after loading code, and the emulator has none.
fn only_flushes_caches(process: &Process, words: [u64; 8]) -> Result<(), Halt> {
    const ACQUIRE_MEM: u8 = 0x58;
    let [_, address, size, ..] = words;
    let dwords = size & 0xf_ffff;
    let mut at = 0;
    while at < dwords {
        let header: u32 = process.space.get((address & !3).wrapping_add(4 * at))?;
        let opcode = (header >> 8) as u8;
        if opcode != ACQUIRE_MEM {
            return Err(process.refuse(format!("the PM4 command {opcode:#04x}")));
        }
        // The count is of the dwords after the header, less one.
        at += u64::from(header >> 16 & 0x3fff) + 2;
    }
    Ok(())
}
