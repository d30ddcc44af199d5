//! A queue's thread: it takes packets in order, sleeps when there are none, and delivers faults.
//!
//! Queues wait on each other, and a kernel may wait for one on another queue, so each has a thread.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::io::Errno;

use super::aql::{self, Aql};
use super::arguments::CreateQueue;
use super::events::{HARDWARE_EXCEPTION, MEMORY_FAULT};
use super::pages::PAGE_BYTES;
use super::process::{Halt, Process, Step};
use super::sdma::Sdma;
use super::space::Unmapped;
use super::topology::GPU_ID;
use base::Cancel;
use diagnostic::{Diagnostic, Origin};

/// KFD's types of queue.
const SDMA: u32 = 1;
const AQL: u32 = 2;
const SDMA_ON_ENGINE: u32 = 4;

/// A few stores reach a queue with no bell. So it also looks by itself, ever less often.
const SHORTEST_SLEEP: Duration = Duration::from_micros(250);
const LONGEST_SLEEP: Duration = Duration::from_millis(500);

/// Dropping it abandons what it is running, and waits for its thread.
pub struct Queue {
    process: Arc<Process>,
    destroyed: Cancel,
    thread: Option<JoinHandle<()>>,
}

enum Engine {
    Aql(Aql),
    Sdma(Sdma),
}

impl Queue {
    pub fn start(process: Arc<Process>, request: &CreateQueue) -> Result<Self, Errno> {
        if !request.ring_bytes.is_power_of_two()
            || request.ring_bytes < 64
            || process.ended.is_cancelled()
        {
            return Err(Errno::INVAL);
        }
        let destroyed = Cancel::default();
        let engine = match request.kind {
            AQL => Aql::new(&process.space, request, destroyed.clone()).map(Engine::Aql),
            SDMA | SDMA_ON_ENGINE => Sdma::new(&process.space, request).map(Engine::Sdma),
            other => {
                process.refuse(format!("a queue of type {other}, only AQL and SDMA queues"));
                return Err(Errno::NOTSUP);
            }
        };
        let engine = engine.or(Err(Errno::FAULT))?;
        tracing::debug!(id = request.id, kind = request.kind, "created a queue");
        let mut queue =
            Self { process: process.clone(), destroyed: destroyed.clone(), thread: None };
        let request = *request;
        let work = move || {
            let halt = catch_unwind(AssertUnwindSafe(|| serve(&process, engine, &destroyed)));
            let halt =
                halt.unwrap_or_else(|_| process.refuse("a packet: wavebench itself failed".into()));
            tracing::debug!(id = request.id, ?halt, "a queue has stopped");
            deliver(&process, &request, halt);
        };
        queue.thread =
            Some(thread::Builder::new().name("queue".into()).spawn(work).or(Err(Errno::NOMEM))?);
        Ok(queue)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.destroyed.cancel();
        self.process.bell.ring();
        _ = self.thread.take().map(JoinHandle::join);
    }
}

fn serve(process: &Process, mut engine: Engine, destroyed: &Cancel) -> Halt {
    let mut last_rings = 0;
    let mut last_rung = Instant::now();
    loop {
        let rings = process.bell.rings();
        if destroyed.is_cancelled() || process.faulted.is_cancelled() {
            return Halt::Ended;
        }
        if std::mem::replace(&mut last_rings, rings) != rings {
            last_rung = Instant::now();
        }
        let step = match &mut engine {
            Engine::Aql(aql) => aql.step(process),
            Engine::Sdma(sdma) => sdma.step(process),
        };
        match step {
            Ok(Step::Done) => {}
            Ok(Step::Blocked) => {
                let sleep = (last_rung.elapsed() / 2).clamp(SHORTEST_SLEEP, LONGEST_SLEEP);
                process.bell.sleep(rings, sleep);
            }
            Err(halt) => return halt,
        }
    }
}

/// Tells the runtime as the real driver would. What becomes of the process is then up to it.
fn deliver(process: &Process, queue: &CreateQueue, halt: Halt) {
    // Each error has a number for the save area, and a bit for runtimes from before that.
    let (number, old_bit) = match halt {
        Halt::Ended => return,
        Halt::Unmapped(address) => {
            let message = format!(
                "a copy or a signal reaches address {address:#x}, where nothing is allocated"
            );
            process.note(Diagnostic::error(&emulator::WILD_ADDRESS, Origin::Emulator, message));
            return deliver(process, queue, Halt::MemoryFault(address));
        }
        Halt::MemoryFault(address) => {
            let [low, high] = bytemuck::cast::<u64, [u32; 2]>(address & !(PAGE_BYTES - 1));
            process.faulted.cancel();
            // The first word says that the page is not present.
            process.events.raise(MEMORY_FAULT, [1, 0, 0, 0, low, high, GPU_ID, 0]);
            return;
        }
        Halt::Hang => {
            process.faulted.cancel();
            // The whole GPU was reset, for a hang, and its memory lost. ROCm 5 does not listen.
            if process.events.raise(HARDWARE_EXCEPTION, [0, 0, 1, GPU_ID, 0, 0, 0, 0]) {
                return;
            }
            (1, 31)
        }
        Halt::Trap => (2, 31),
        Halt::IllegalInstruction => (4, 30),
        Halt::ApertureViolation => (6, 29),
        Halt::BadPacket => (20, 5),
    };
    if queue.kind != AQL {
        return deliver(process, queue, Halt::MemoryFault(queue.ring));
    }
    if let Err(Unmapped(address)) = raise_queue_error(process, queue, number, old_bit) {
        deliver(process, queue, Halt::MemoryFault(address));
    }
}

fn raise_queue_error(
    process: &Process,
    queue: &CreateQueue,
    number: u32,
    old_bit: u32,
) -> Result<(), Unmapped> {
    /// In the header of the save area: where the error goes, and then the event to set.
    const ERROR_POINTER: u64 = 24;
    const ERROR_EVENT: u64 = 32;
    /// In `amd_queue_t`.
    const INACTIVE_SIGNAL: u64 = 192;
    let space = &process.space;
    match space.get::<u64>(queue.save_area.wrapping_add(ERROR_POINTER))? {
        0 => {
            let signal = space.get(aql::structure_of(queue).wrapping_add(INACTIVE_SIGNAL))?;
            aql::change_signal(process, signal, |value| value.store(1 << old_bit, SeqCst))
        }
        error => {
            space.qword(error)?.fetch_or(1 << (number - 1), SeqCst);
            _ = process.events.set(space.get(queue.save_area.wrapping_add(ERROR_EVENT))?);
            Ok(())
        }
    }
}
