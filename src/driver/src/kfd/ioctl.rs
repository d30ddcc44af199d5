//! Answers one process's requests.

use std::collections::BTreeMap;
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytemuck::{Pod, Zeroable};
use rustix::io::Errno;
use rustix::time::ClockId;

use super::arguments::{
    Allocate, Apertures, ClockCounters, CreateEvent, CreateQueue, EventData, Ioctl, ListApertures,
    MapMemory, RuntimeEnable, TileConfig, WaitEvents,
};
use super::clock;
use super::pages::PAGE_BYTES;
use super::process::Process;
use super::queue::Queue;
use super::space::{DOORBELL_BYTES, Kind};
use super::topology::GPU_ID;
use super::wire::Message;
use crate::findings::DRIVER_LACKS;
use crate::linux::lock::lock;
use diagnostic::{Diagnostic, Origin};
use emulator::state::{PRIVATE_APERTURE, SHARED_APERTURE};

/// 1.14 has event ages. From 1.15 on, the runtime would map memory through libdrm.
const VERSION: [u32; 2] = [1, 14];
/// More than a process can have.
const MAX_EVENTS_IN_A_WAIT: u32 = 1 << 16;

type Answer = Result<(), Errno>;

/// A process that has the device open.
pub struct Client {
    process: Arc<Process>,
    queues: Mutex<BTreeMap<u32, Queue>>,
    has_xnack: AtomicBool,
}

impl Client {
    pub fn new(process: Process) -> Self {
        let has_xnack = process.shared.settings.gpu.target.xnack == Some(true);
        Self { process: Arc::new(process), queues: Mutex::default(), has_xnack: has_xnack.into() }
    }

    /// Ends its waits and its queues. It returns once their launches are on record.
    pub fn close(&self) {
        self.process.ended.cancel();
        self.process.events.close();
        lock(&self.queues).clear();
    }

    pub fn answer(&self, mut message: Message) -> Option<Message> {
        let result = match message.kind {
            Message::RING => {
                self.process.bell.ring();
                return None;
            }
            Message::CODE_OBJECT => {
                lock(&self.process.loader).announce(
                    &self.process.space,
                    message.address,
                    message.bytes,
                );
                Ok(())
            }
            _ => self.ioctl(&mut message),
        };
        message.kind = result.err().map_or(0, |errno| errno.raw_os_error() as u32);
        Some(message)
    }

    fn ioctl(&self, message: &mut Message) -> Answer {
        let Some(ioctl) = Ioctl::of(message.ioctl) else {
            return self.refuse(format!("{:#04x}", message.ioctl as u8));
        };
        tracing::trace!(?ioctl);
        let Process { space, events, .. } = &*self.process;
        let Message { address, bytes, .. } = *message;
        let arguments = &mut message.arguments[..];
        match ioctl {
            Ioctl::GET_VERSION => edit(arguments, |version| *version = VERSION),
            Ioctl::GET_PROCESS_APERTURES_NEW => with(arguments, |it| self.list_apertures(it)),
            Ioctl::GET_CLOCK_COUNTERS => edit(arguments, |counters| *counters = clock_counters()),
            Ioctl::GET_TILE_CONFIG => {
                edit(arguments, |tiles: &mut TileConfig| tiles.counts = [0; 2])
            }
            Ioctl::SET_XNACK_MODE => with(arguments, |mode| self.set_xnack(mode)),
            // Told that the driver dumps the GPU's core, the runtime writes no file of its own.
            Ioctl::RUNTIME_ENABLE => {
                edit(arguments, |it: &mut RuntimeEnable| it.capabilities = 1 << 31)
            }

            Ioctl::ALLOC_MEMORY_OF_GPU => with(arguments, |it| self.allocate(it, address, bytes)),
            Ioctl::FREE_MEMORY_OF_GPU => with(arguments, |handle| {
                space.free(*handle).map(|addresses| lock(&self.process.loader).forget(addresses))
            }),
            // With one GPU, memory is mapped from the moment that it is allocated.
            Ioctl::MAP_MEMORY_TO_GPU | Ioctl::UNMAP_MEMORY_FROM_GPU => {
                edit(arguments, |it: &mut MapMemory| it.done = it.count)
            }
            Ioctl::AVAILABLE_MEMORY => edit(arguments, |free| *free = space.free_device_bytes()),

            Ioctl::CREATE_EVENT => with(arguments, |it| self.create_event(it)),
            Ioctl::DESTROY_EVENT => with(arguments, |id| events.destroy(*id)),
            Ioctl::SET_EVENT => with(arguments, |id| events.set(*id)),
            Ioctl::RESET_EVENT => with(arguments, |id| events.reset(*id)),
            Ioctl::WAIT_EVENTS => with(arguments, |it| self.wait(it)),

            Ioctl::CREATE_QUEUE => with(arguments, |it| self.create_queue(it)),
            Ioctl::DESTROY_QUEUE => {
                with(arguments, |id| lock(&self.queues).remove(id).map(drop).ok_or(Errno::INVAL))
            }

            // These set up caches, scheduling, scratch and traps, all of which are the emulator's own.
            Ioctl::ACQUIRE_VM
            | Ioctl::SET_MEMORY_POLICY
            | Ioctl::UPDATE_QUEUE
            | Ioctl::SET_CU_MASK
            | Ioctl::ALLOC_QUEUE_GWS
            | Ioctl::SET_SCRATCH_BACKING_VA
            | Ioctl::SET_TRAP_HANDLER => Ok(()),
            // ROCm 5 probes with this at each start, and Linux's own driver refuses it too.
            Ioctl::OLD_DBG_TRAP => Err(Errno::NOTTY),
            other => self.refuse(format!("AMDKFD_IOC_{other:?}")),
        }
    }

    fn refuse(&self, name: String) -> Answer {
        let message = format!("the virtual GPU has no ioctl {name}, and refused it");
        self.process.note(Diagnostic::warning(&DRIVER_LACKS, Origin::Emulator, message));
        Err(Errno::NOTTY)
    }

    fn list_apertures(&self, list: &mut ListApertures) -> Answer {
        let window = |base: u64| [base, base + u64::from(u32::MAX)];
        let apertures = Apertures {
            lds: window(SHARED_APERTURE),
            scratch: window(PRIVATE_APERTURE),
            memory: [1 << 16, (1 << 47) - 1],
            gpu_id: GPU_ID,
            padding: 0,
        };
        let has_room = std::mem::replace(&mut list.count, 1) > 0;
        if has_room { self.copy_out(list.entries, &[apertures]) } else { Ok(()) }
    }

    /// A negative mode only asks. A target that states the mode fixes it.
    fn set_xnack(&self, mode: &mut i32) -> Answer {
        let target = self.process.shared.settings.gpu.target;
        let fixed = if target.processor.has_xnack { target.xnack } else { Some(false) };
        match *mode {
            ..0 => *mode = self.has_xnack.load(Relaxed).into(),
            mode if fixed == Some(mode == 0) => return Err(Errno::PERM),
            mode => self.has_xnack.store(mode > 0, Relaxed),
        }
        Ok(())
    }

    /// The program asked for `asked_bytes`, if any, and `asked_address` is the memory that it registers.
    fn allocate(&self, request: &mut Allocate, asked_address: u64, asked_bytes: u64) -> Answer {
        const VRAM: u32 = 1;
        const USER_POINTER: u32 = 4;
        let kind = match request.flags {
            flags if flags & VRAM != 0 => Kind::Device,
            flags if flags & USER_POINTER != 0 => Kind::Registered(request.offset),
            _ => Kind::Host,
        };
        let is_sound = request.address != 0 && request.address.is_multiple_of(PAGE_BYTES);
        let end =
            request.address.checked_add(request.bytes).filter(|_| is_sound).ok_or(Errno::INVAL)?;
        let start = asked_address % PAGE_BYTES;
        // A region starts on a multiple of 8.
        let asked = start & !7..start.saturating_add(asked_bytes);
        let asked = (asked_bytes > 0 && asked.end <= request.bytes).then_some(asked);
        request.offset = self.process.space.allocate(request.address..end, kind, asked)?;
        request.handle = request.address;
        // The runtime's own copies follow an allocation, and ring no bell.
        self.process.bell.ring();
        Ok(())
    }

    fn create_event(&self, request: &mut CreateEvent) -> Answer {
        let Process { space, events, .. } = &*self.process;
        // The first request carries the handle of the mailboxes, which is their address.
        request.id =
            events.create(space, request.kind, request.resets_itself != 0, request.mailboxes)?;
        request.trigger_data = request.id;
        request.slot = request.id;
        // Anything but 0 says that the slot is valid.
        request.mailboxes = PAGE_BYTES;
        Ok(())
    }

    fn wait(&self, request: &mut WaitEvents) -> Answer {
        const COMPLETE: u32 = 0;
        const TIMED_OUT: u32 = 1;
        if request.count > MAX_EVENTS_IN_A_WAIT {
            return Err(Errno::INVAL);
        }
        let mut entries = vec![EventData::zeroed(); request.count as usize];
        let host = &self.process.space.host;
        host.read_exact_at(bytemuck::cast_slice_mut(&mut entries), request.entries)
            .or(Err(Errno::FAULT))?;
        let limit = match request.milliseconds {
            u32::MAX => Duration::MAX,
            milliseconds => Duration::from_millis(milliseconds.into()),
        };
        let has_come = self.process.events.wait(&mut entries, request.for_all != 0, limit)?;
        request.result = if has_come { COMPLETE } else { TIMED_OUT };
        self.copy_out(request.entries, &entries)
    }

    fn create_queue(&self, request: &mut CreateQueue) -> Answer {
        let mut queues = lock(&self.queues);
        let mut ids = 0..(DOORBELL_BYTES / 8) as u32;
        request.id = ids.find(|id| !queues.contains_key(id)).ok_or(Errno::NOSPC)?;
        request.doorbell_offset = 8 * u64::from(request.id);
        queues.insert(request.id, Queue::start(self.process.clone(), request)?);
        Ok(())
    }

    fn copy_out<T: Pod>(&self, address: u64, values: &[T]) -> Answer {
        self.process
            .space
            .host
            .write_all_at(bytemuck::cast_slice(values), address)
            .or(Err(Errno::FAULT))
    }
}

fn clock_counters() -> ClockCounters {
    ClockCounters {
        gpu: clock::gpu_ticks(),
        cpu: clock::nanoseconds(ClockId::MonotonicRaw),
        system: clock::nanoseconds(ClockId::Boottime),
        system_hz: clock::SYSTEM_CLOCK_HZ,
    }
}

/// Lets `handle` read and change the start of the arguments.
fn with<T: Pod>(arguments: &mut [u8], handle: impl FnOnce(&mut T) -> Answer) -> Answer {
    let bytes = &mut arguments[..size_of::<T>()];
    let mut value: T = bytemuck::pod_read_unaligned(bytes);
    handle(&mut value)?;
    bytes.copy_from_slice(bytemuck::bytes_of(&value));
    Ok(())
}

/// The same, for what cannot fail.
fn edit<T: Pod>(arguments: &mut [u8], change: impl FnOnce(&mut T)) -> Answer {
    with(arguments, |value| {
        change(value);
        Ok(())
    })
}
