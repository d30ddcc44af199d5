//! The program's queues and code objects, and the requests that come while a dispatch is held back.

use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::ptr::null_mut;

use crate::rocr::{Attribute, Pointer, Slots, Status, Writer, attribute, checked, rocr};
use crate::wire::{Frame, barrier, words};
use crate::{allocations, link};

const KERNEL_DISPATCH: u8 = 2;

pub fn watch(slots: &Slots) {
    slots.queue_create.set(create);
    slots.load_code_object.set(load_for_program);
}

/// Gives the program a queue whose packets pass through [`intercept`].
unsafe extern "C" fn create(
    agent: u64,
    size: u32,
    kind: u32,
    callback: Pointer,
    data: Pointer,
    scratch: u32,
    lds: u32,
    queue: *mut Pointer,
) -> Status {
    let rocr = rocr();
    // SAFETY: the caller keeps to the contract of `hsa_queue_create`, which this one shares.
    let created = unsafe {
        checked((rocr.intercept_create)(agent, size, kind, callback, data, scratch, lds, queue))
            .and_then(|()| checked((rocr.intercept_register)(*queue, intercept, agent as Pointer)))
    };
    created.err().unwrap_or(0)
}

unsafe extern "C" fn load_for_program(
    executable: u64,
    agent: u64,
    reader: u64,
    options: Pointer,
    result: *mut u64,
) -> Status {
    let mut loaded = 0;
    let mut load = || {
        // SAFETY: the caller keeps to the original's contract, and so the file is still there.
        let file = unsafe {
            checked((rocr().load_code_object)(
                executable,
                agent,
                reader,
                options,
                &raw mut loaded,
            ))?;
            result.as_mut().into_iter().for_each(|result| *result = loaded);
            let bytes = attribute(loaded, Attribute::FileBytes)? as usize;
            std::slice::from_raw_parts(
                attribute(loaded, Attribute::FileAddress)? as *const u8,
                bytes,
            )
        };
        let base = attribute(loaded, Attribute::LoadDelta)?;
        link::report(Frame::new(Frame::LOADED, base, file), |_| None);
        Ok(())
    };
    load().err().unwrap_or(0)
}

unsafe extern "C" fn intercept(
    packets: *const [u8; 64],
    count: u64,
    _: u64,
    agent: Pointer,
    writer: Writer,
) {
    // SAFETY: ROCr passes this many packets.
    for packet in unsafe { std::slice::from_raw_parts(packets, count as usize) } {
        let held = Held { agent: agent as u64, writer };
        match packet[0] {
            KERNEL_DISPATCH => {
                link::report(Frame::new(Frame::DISPATCH, held.agent, *packet), |it| {
                    held.answer(it)
                });
            }
            _ => held.submit(packet),
        }
    }
}

/// A queue, while its handler runs.
struct Held {
    agent: u64,
    writer: Writer,
}

impl Held {
    fn answer(&self, Frame { kind, number, bytes }: Frame) -> Option<Frame> {
        let with_bytes = |bytes| Frame::new(0, 0, bytes);
        let answer = match kind {
            Frame::SUBMIT => {
                self.submit(bytes.first_chunk()?);
                return None;
            }
            Frame::DRAIN => self.drain().map(|()| Frame::default()),
            Frame::READ => {
                let mut read = vec![0; words(&bytes).sum::<u64>() as usize];
                copy(read.as_mut_ptr() as u64, number, read.len()).map(|()| with_bytes(read))
            }
            Frame::WRITE => {
                copy(number, bytes.as_ptr() as u64, bytes.len()).map(|()| Frame::default())
            }
            Frame::ALLOCATIONS => Ok(with_bytes(allocations::listed())),
            Frame::LOAD => self.load(bytes.leak()).map(|base| Frame::new(0, base, [])),
            Frame::ENVIRONMENT => {
                let value = std::env::var_os(OsStr::from_bytes(&bytes));
                Ok(with_bytes(value.unwrap_or_default().into_vec()))
            }
            _ => return None,
        };
        Some(answer.unwrap_or_else(|status| Frame::new(status.into(), 0, [])))
    }

    fn submit(&self, packet: &[u8; 64]) {
        /// ROCr reads packets by their fields.
        #[repr(align(64))]
        struct Aligned([u8; 64]);
        let packet = Aligned(*packet);
        // SAFETY: the writer may be called while the handler runs, and copies the packet.
        unsafe { (self.writer)(&raw const packet.0, 1) };
    }

    fn drain(&self) -> Result<(), Status> {
        const EQUAL: i32 = 0;
        const MAY_SLEEP: i32 = 0;
        let rocr = rocr();
        let mut signal = 0;
        // SAFETY: the signal is ours, and is destroyed only after the GPU has finished with it.
        unsafe {
            checked((rocr.signal_create)(1, 0, null_mut(), &raw mut signal))?;
            self.submit(&barrier(signal));
            while (rocr.signal_wait)(signal, EQUAL, 0, u64::MAX, MAY_SLEEP) != 0 {}
            checked((rocr.signal_destroy)(signal))
        }
    }

    /// The file stays loaded for as long as the process lasts.
    fn load(&self, file: &'static [u8]) -> Result<u64, Status> {
        const FULL_PROFILE: i32 = 1;
        const DEFAULT_ROUNDING: i32 = 0;
        let rocr = rocr();
        let [mut reader, mut executable, mut loaded] = [0; 3];
        // SAFETY: the file outlives the reader, and each handle comes from the call before.
        unsafe {
            checked((rocr.reader_create)(file.as_ptr(), file.len(), &raw mut reader))?;
            checked((rocr.executable_create)(
                FULL_PROFILE,
                DEFAULT_ROUNDING,
                null_mut(),
                &raw mut executable,
            ))?;
            checked((rocr.load_code_object)(
                executable,
                self.agent,
                reader,
                null_mut(),
                &raw mut loaded,
            ))?;
            checked((rocr.executable_freeze)(executable, null_mut()))?;
        }
        attribute(loaded, Attribute::LoadDelta)
    }
}

fn copy(to: u64, from: u64, bytes: usize) -> Result<(), Status> {
    // SAFETY: one side is our own buffer of this size, and wavebench takes the other from what the
    // runtime has allocated or loaded.
    checked(unsafe { (rocr().memory_copy)(to, from, bytes) })
}
