//! The program's queues and code objects, and the requests that come while a dispatch is held back.

use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::ptr::null_mut;

use crate::fence::Fence;
use crate::rocr::{Attribute, Pointer, Slots, Status, Writer, attribute, checked, rocr};
use crate::wire::{Frame, words};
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
    // Nothing tells when the handler has been called for the last time, so this is never freed.
    let state = Box::into_raw(Box::new(Queue { agent, fence: None }));
    // SAFETY: the caller keeps to the contract of `hsa_queue_create`, which this one shares.
    let created = unsafe {
        checked((rocr.intercept_create)(agent, size, kind, callback, data, scratch, lds, queue))
            .and_then(|()| checked((rocr.intercept_register)(*queue, intercept, state.cast())))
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
    state: Pointer,
    writer: Writer,
) {
    // SAFETY: ROCr passes this many packets, and our own state. It holds the queue's lock meanwhile.
    let (packets, queue) = unsafe {
        (std::slice::from_raw_parts(packets, count as usize), &mut *state.cast::<Queue>())
    };
    let mut held = Held { queue, writer };
    for packet in packets {
        if packet[0] != KERNEL_DISPATCH {
            held.submit([*packet]);
            continue;
        }
        link::report(Frame::new(Frame::DISPATCH, held.queue.agent, *packet), |it| held.answer(it));
        held.queue.fence.iter().for_each(Fence::open);
    }
}

struct Queue {
    agent: u64,
    /// That of the latest dispatch that had one.
    fence: Option<Fence>,
}

/// A queue, while its handler runs.
struct Held<'a> {
    queue: &'a mut Queue,
    writer: Writer,
}

impl Held<'_> {
    fn answer(&mut self, Frame { kind, number, bytes }: Frame) -> Option<Frame> {
        let with_bytes = |bytes| Frame::new(0, 0, bytes);
        let answer = match kind {
            Frame::SUBMIT => {
                self.submit([*bytes.first_chunk()?]);
                return None;
            }
            Frame::FENCE => self.fence(*bytes.first_chunk()?).map(|()| Frame::default()),
            Frame::RUN => {
                self.queue.fence.iter().for_each(Fence::run);
                Ok(Frame::default())
            }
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

    fn submit<const N: usize>(&self, packets: [[u8; 64]; N]) {
        /// ROCr reads packets by their fields.
        #[repr(align(64))]
        struct Aligned<T>(T);
        let packets = Aligned(packets);
        // SAFETY: the writer may be called while the handler runs, and copies the packets.
        unsafe { (self.writer)(packets.0.as_ptr(), N as u64) };
    }

    fn fence(&mut self, dispatch: [u8; 64]) -> Result<(), Status> {
        let fence = Fence::new()?;
        self.submit(fence.packets(dispatch));
        fence.wait_until_reached();
        // Only now is the GPU known to have passed the one before.
        self.queue.fence = Some(fence);
        Ok(())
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
                self.queue.agent,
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
