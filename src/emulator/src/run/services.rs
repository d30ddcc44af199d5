//! What a runtime does for a running kernel, for a launch that has no runtime: `printf` and `assert`.
//!
//! HIP's device library takes a packet from a shared buffer, fills it, interrupts, and spins until the
//! host has answered. OpenCL's only appends to a buffer, which is read once the launch is over.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::printf;
use crate::memory::{MapError, Memory, NewRegion, Region, RegionKind};
use crate::state::lanes_of;
use abi::{Hidden, HiddenValue};
use code_object::{CodeObject, Kernel};

/// The rest of what a launch prints is dropped.
const MAX_PRINTED_BYTES: usize = 1 << 20;

/// More than the waves that can hold one at a time. The device library never looks for the end.
const PACKETS: u64 = 1 << 12;
// Places in the hostcall buffer. Its first six qwords are the device library's; the rest are our choice.
const READY_STACK: u64 = 32;
const SIGNAL: u64 = 64;
const MAILBOX: u64 = 128;
const HEADERS: u64 = 256;
/// The next packet, the active lanes, and then a dword each for the service and the ready flag.
const HEADER_BYTES: u64 = 24;
const PAYLOADS: u64 = HEADERS + PACKETS * HEADER_BYTES;
/// Eight qwords for each of 64 lanes.
const PAYLOAD_BYTES: u64 = 64 * 64;
const PRINTF_SERVICE: u32 = 2;

/// The buffers that a kernel has asked for.
#[derive(Default)]
pub struct Services {
    hostcall: Option<Arc<Region>>,
    printf_buffer: Option<Arc<Region>>,
    inbox: Mutex<Inbox>,
}

#[derive(Default)]
struct Inbox {
    /// The messages that have begun and not ended, by the ids that they were given.
    open: FxHashMap<u64, Vec<u8>>,
    last_id: u64,
    printed: Printed,
}

/// What a launch has printed.
#[derive(Default)]
pub struct Printed {
    pub text: String,
    /// The last message that went to standard error.
    pub last_error: Option<String>,
}

/// The addresses in a kernel's hidden arguments for `printf`.
pub fn addresses(kernel: &Kernel, memory: &Memory, kernarg: u64) -> Vec<u64> {
    let address = |service| {
        let bytes = memory.read(kernarg.wrapping_add(offset_of(kernel, service)?.into()), 8)?;
        Some(u64::from_le_bytes(bytes.try_into().ok()?))
    };
    [HiddenValue::Hostcall, HiddenValue::PrintfBuffer].into_iter().filter_map(address).collect()
}

fn offset_of(kernel: &Kernel, service: HiddenValue) -> Option<u32> {
    let is_it = |kind: &str| Hidden::of(kind).is_some_and(|hidden| hidden.value == service);
    kernel.args().iter().find(|it| is_it(&it.value_kind)).map(|it| it.offset)
}

impl Services {
    /// Maps the buffers that the kernel's metadata lists.
    pub fn for_kernel(kernel: &Kernel, memory: &mut Memory) -> Result<Self, MapError> {
        let mut map = |service, bytes, start: fn(u64) -> Vec<u8>| {
            if offset_of(kernel, service).is_none() {
                return Ok(None);
            }
            let base = memory.free_address(bytes, false)?;
            let start: Vec<u8> = start(base);
            let read = move |offset: u64, into: &mut [u8]| {
                let given = start.iter().skip(offset as usize).chain(std::iter::repeat(&0));
                into.iter_mut().zip(given).for_each(|(byte, given)| *byte = *given);
            };
            let contents = dispatch::Data::lazy(bytes as usize, Arc::new(read));
            memory
                .map(base, NewRegion::holding(RegionKind::Runtime, "the `printf` buffer", contents))
                .map(Some)
        };
        // OpenCL's buffer starts with how much of it is used, and how much room it has.
        let empty = |_| [0, MAX_PRINTED_BYTES as u32].map(u32::to_le_bytes).concat();
        Ok(Self {
            hostcall: map(
                HiddenValue::Hostcall,
                PAYLOADS + PACKETS * PAYLOAD_BYTES,
                hostcall_start,
            )?,
            printf_buffer: map(HiddenValue::PrintfBuffer, 8 + MAX_PRINTED_BYTES as u64, empty)?,
            inbox: Mutex::default(),
        })
    }

    /// What goes in a hidden argument of this kind, if that is one of the buffers.
    pub fn address(&self, service: HiddenValue) -> Option<u64> {
        let region = match service {
            HiddenValue::Hostcall => &self.hostcall,
            HiddenValue::PrintfBuffer => &self.printf_buffer,
            _ => &None,
        };
        region.as_ref().map(|region| region.base)
    }

    /// Answers every packet that is waiting.
    pub fn answer(&self) {
        let Some(buffer) = &self.hostcall else { return };
        let mut inbox = self.inbox.lock().unwrap_or_else(PoisonError::into_inner);
        let read = |offset| buffer.update_qword(offset, |old| old);
        let mut next = buffer.update_qword(READY_STACK, |_| 0);
        // A kernel that scribbles here may have made a ring of the list.
        for _ in 0..PACKETS {
            if next == 0 {
                return;
            }
            // The bits above the index are a tag.
            let header = HEADERS + next % PACKETS * HEADER_BYTES;
            let payload = PAYLOADS + next % PACKETS * PAYLOAD_BYTES;
            next = read(header);
            let is_printf = read(header + 16) as u32 == PRINTF_SERVICE;
            for slot in lanes_of(read(header + 8)).map(|lane| payload + 64 * lane as u64) {
                let answer =
                    if is_printf { inbox.take(&buffer.contents(slot..slot + 64)) } else { 0 };
                buffer.update_qword(slot, |_| answer);
            }
            buffer.update_qword(header + 16, |old| old & !(1 << 32));
        }
    }

    /// All that has been printed. Call it once the launch is over.
    pub fn take_printed(&self, object: &CodeObject) -> Printed {
        let mut inbox = self.inbox.lock().unwrap_or_else(PoisonError::into_inner);
        let mut printed = std::mem::take(&mut inbox.printed);
        if let Some((buffer, metadata)) = self.printf_buffer.as_ref().zip(object.metadata.as_ref())
        {
            let used = buffer.update_qword(0, |old| old) as u32;
            let records = buffer.contents(8..8 + u64::from(used));
            printed.text +=
                &printf::of_records(&records, &metadata.printf_formats(), MAX_PRINTED_BYTES);
        }
        printed
    }
}

impl Inbox {
    /// Takes one lane's part of a message, and gives the answer. Its first qword has a flag for the
    /// beginning and one for the end, a count of qwords from bit 5, and the message's id from bit 8.
    fn take(&mut self, slot: &[u8]) -> u64 {
        let Some((descriptor, data)) = slot.split_first_chunk() else { return 0 };
        let descriptor = u64::from_le_bytes(*descriptor);
        let begins = descriptor & 1 != 0;
        self.last_id += u64::from(begins);
        let id = if begins { self.last_id } else { descriptor >> 8 };
        let message = self.open.entry(id).or_default();
        if message.len() < MAX_PRINTED_BYTES {
            message.extend(data.iter().take(8 * (descriptor >> 5 & 7) as usize));
        }
        if descriptor & 2 == 0 {
            return id << 8 | descriptor & 0xfe;
        }
        let message = self.open.remove(&id).unwrap_or_default();
        // A message starts with a qword whose low bit chooses standard error.
        let text = printf::of_message(message.get(8..).unwrap_or_default());
        if self.printed.text.len() < MAX_PRINTED_BYTES {
            self.printed.text += &text;
        }
        let length = text.len() as u64;
        if message.first().is_some_and(|control| control & 1 != 0) {
            self.printed.last_error = Some(text);
        }
        length
    }
}

/// The start of a hostcall buffer at `base`, up to its payloads, with every packet free.
fn hostcall_start(base: u64) -> Vec<u8> {
    const USER_SIGNAL: u64 = 1;
    let mut qwords = vec![0; PAYLOADS as usize / 8];
    let mut put = |offset: u64, values: &[u64]| {
        qwords[offset as usize / 8..][..values.len()].copy_from_slice(values);
    };
    // Packet 0 is left out, since a pointer to it would end the list.
    put(0, &[base + HEADERS, base + PAYLOADS, base + SIGNAL, 1, 0, PACKETS - 1]);
    // With no mailbox, the device library would not interrupt.
    put(SIGNAL, &[USER_SIGNAL, 1, base + MAILBOX, 1]);
    (1..PACKETS - 1).for_each(|packet| put(HEADERS + packet * HEADER_BYTES, &[packet + 1]));
    qwords.into_iter().flat_map(u64::to_le_bytes).collect()
}
