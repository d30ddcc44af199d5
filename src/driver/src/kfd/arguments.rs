//! KFD's ioctls: their numbers, and the fields of their arguments as far as we use them.
//!
//! The layouts are those of Linux's `kfd_ioctl.h`. A structure only ever grows at its end.

use bytemuck::{Pod, Zeroable};

macro_rules! ioctls {
    ($($name:ident = $number:literal,)*) => {
        /// By Linux's name, less `AMDKFD_IOC_`.
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Ioctl {
            $($name,)*
        }

        impl Ioctl {
            /// Only the low byte counts, since the rest holds a size that differs between versions.
            pub fn of(request: u32) -> Option<Self> {
                match request as u8 {
                    $($number => Some(Self::$name),)*
                    _ => None,
                }
            }
        }
    };
}

ioctls! {
    GET_VERSION = 0x01,
    CREATE_QUEUE = 0x02,
    DESTROY_QUEUE = 0x03,
    SET_MEMORY_POLICY = 0x04,
    GET_CLOCK_COUNTERS = 0x05,
    GET_PROCESS_APERTURES = 0x06,
    UPDATE_QUEUE = 0x07,
    CREATE_EVENT = 0x08,
    DESTROY_EVENT = 0x09,
    SET_EVENT = 0x0a,
    RESET_EVENT = 0x0b,
    WAIT_EVENTS = 0x0c,
    SET_SCRATCH_BACKING_VA = 0x11,
    GET_TILE_CONFIG = 0x12,
    SET_TRAP_HANDLER = 0x13,
    GET_PROCESS_APERTURES_NEW = 0x14,
    ACQUIRE_VM = 0x15,
    ALLOC_MEMORY_OF_GPU = 0x16,
    FREE_MEMORY_OF_GPU = 0x17,
    MAP_MEMORY_TO_GPU = 0x18,
    UNMAP_MEMORY_FROM_GPU = 0x19,
    SET_CU_MASK = 0x1a,
    GET_QUEUE_WAVE_STATE = 0x1b,
    GET_DMABUF_INFO = 0x1c,
    IMPORT_DMABUF = 0x1d,
    ALLOC_QUEUE_GWS = 0x1e,
    SMI_EVENTS = 0x1f,
    SVM = 0x20,
    SET_XNACK_MODE = 0x21,
    CRIU_OP = 0x22,
    AVAILABLE_MEMORY = 0x23,
    EXPORT_DMABUF = 0x24,
    RUNTIME_ENABLE = 0x25,
    DBG_TRAP = 0x26,
    // Only AMD's own build of the driver has these.
    IPC_IMPORT_HANDLE = 0x80,
    IPC_EXPORT_HANDLE = 0x81,
    OLD_DBG_TRAP = 0x82,
    CROSS_MEMORY_COPY = 0x83,
    RLC_SPM = 0x84,
    PC_SAMPLE = 0x85,
}

macro_rules! structures {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty),* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Pod, Zeroable)]
        #[repr(C)]
        pub struct $name {
            $(pub $field: $type,)*
        }
    )*};
}

structures! {
    CreateQueue {
        ring: u64, write_index: u64, read_index: u64, doorbell_offset: u64,
        ring_bytes: u32, gpu_id: u32, kind: u32, percentage: u32, priority: u32, id: u32,
        end_of_pipe: [u64; 2], save_area: u64
    }
    ClockCounters { gpu: u64, cpu: u64, system: u64, system_hz: u64 }
    CreateEvent {
        mailboxes: u64, trigger_data: u32, kind: u32, resets_itself: u32, node: u32, id: u32, slot: u32
    }
    WaitEvents { entries: u64, count: u32, for_all: u32, milliseconds: u32, result: u32 }
    /// An entry of [`WaitEvents`].
    EventData { details: [u32; 8], extension: u64, id: u32, padding: u32 }
    TileConfig { tables: [u64; 2], counts: [u32; 2] }
    ListApertures { entries: u64, count: u32, padding: u32 }
    /// An entry of [`ListApertures`]. Each range is its first and its last address.
    Apertures { lds: [u64; 2], scratch: [u64; 2], memory: [u64; 2], gpu_id: u32, padding: u32 }
    Allocate { address: u64, bytes: u64, handle: u64, offset: u64, gpu_id: u32, flags: u32 }
    MapMemory { handle: u64, gpu_ids: u64, count: u32, done: u32 }
    RuntimeEnable { r_debug: u64, mode: u32, capabilities: u32 }
}

impl EventData {
    /// For a signal event, the age at which the caller last saw it, or 0.
    pub fn age(&self) -> u64 {
        bytemuck::cast([self.details[0], self.details[1]])
    }

    pub fn set_age(&mut self, age: u64) {
        self.details[..2].copy_from_slice(&bytemuck::cast::<u64, [u32; 2]>(age));
    }
}
