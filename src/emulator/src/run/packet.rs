//! What a launch is asked for with: HSA's `hsa_kernel_dispatch_packet_t`.

use crate::memory::MapError;
use code_object::ObjectError;
use isa::Processor;

/// The most work-items in a workgroup, on every target.
const MAX_WORKITEMS: u64 = 1024;
/// The most scratch for one lane; about what hardware allows.
const MAX_SCRATCH_BYTES: u64 = 256 << 10;

// Where the fields lie in a packet.
const DIMENSIONS: usize = 2;
const WORKGROUP: usize = 4;
const GRID: usize = 12;
const SCRATCH: usize = 24;
const LDS: usize = 28;
const DESCRIPTOR: usize = 32;
const KERNARG: usize = 40;

/// A dispatch packet's values, and where it came from. Addresses are the GPU's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Packet {
    pub descriptor: u64,
    pub kernarg: u64,
    /// In work-items. Where `workgroup` does not divide it, the last workgroup is cut short.
    pub grid: [u32; 3],
    pub workgroup: [u32; 3],
    /// Fixed and dynamic LDS together.
    pub lds_bytes: u32,
    /// For each lane, stack included.
    pub scratch_bytes: u32,
    /// Of the packet itself.
    pub address: u64,
    pub queue: u64,
    pub dispatch_id: u64,
}

/// Why a launch cannot be emulated at all.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the code object has no kernel `{0}`")]
    NoKernel(String),
    #[error("there is no kernel descriptor at {0:#x}")]
    NoDescriptor(u64),
    #[error("the launch has no work-items")]
    NoWork,
    #[error("the launch needs {wanted} {what}, and the limit is {limit}")]
    TooLarge { what: &'static str, wanted: u64, limit: u64 },
    #[error(transparent)]
    Image(#[from] ObjectError),
    #[error(transparent)]
    Memory(#[from] MapError),
}

impl Packet {
    /// The bytes that say which kernel to run, and how much memory it needs.
    pub const KERNEL_FIELDS: std::ops::Range<usize> = SCRATCH..KERNARG;

    /// The grid in workgroups.
    pub fn workgroups(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.grid[axis].div_ceil(self.workgroup[axis].max(1)))
    }

    /// Reads the packet that lay at `address` in a queue.
    pub fn parse(bytes: &[u8; 64], address: u64, queue: u64, dispatch_id: u64) -> Self {
        let field = |offset: usize, size: usize| {
            bytes[offset..][..size].iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))
        };
        Self {
            descriptor: field(DESCRIPTOR, 8),
            kernarg: field(KERNARG, 8),
            grid: [0, 1, 2].map(|axis| field(GRID + 4 * axis, 4) as u32),
            workgroup: [0, 1, 2].map(|axis| field(WORKGROUP + 2 * axis, 2) as u32),
            lds_bytes: field(LDS, 4) as u32,
            scratch_bytes: field(SCRATCH, 4) as u32,
            address,
            queue,
            dispatch_id,
        }
    }

    /// The packet as a kernel reads it.
    pub fn to_bytes(&self) -> [u8; 64] {
        /// A kernel dispatch with a barrier, and system scope for both fences.
        const HEADER: u64 = 2 | 1 << 8 | 2 << 9 | 2 << 11;
        let mut bytes = [0; 64];
        let mut put = |offset: usize, size: usize, value: u64| {
            bytes[offset..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
        };
        put(0, 2, HEADER);
        put(DIMENSIONS, 2, dispatch::DIMENSIONS.into());
        for axis in 0..3 {
            put(WORKGROUP + 2 * axis, 2, self.workgroup[axis].into());
            put(GRID + 4 * axis, 4, self.grid[axis].into());
        }
        put(SCRATCH, 4, self.scratch_bytes.into());
        put(LDS, 4, self.lds_bytes.into());
        put(DESCRIPTOR, 8, self.descriptor);
        put(KERNARG, 8, self.kernarg);
        bytes
    }

    /// Holds it to what the emulator and the hardware can run.
    pub(super) fn check(&self, processor: &'static Processor) -> Result<(), Refusal> {
        if self.grid.contains(&0) || self.workgroup.contains(&0) {
            return Err(Refusal::NoWork);
        }
        at_most("work-items in a workgroup", volume(self.workgroup), MAX_WORKITEMS)?;
        at_most("bytes of LDS", self.lds_bytes.into(), processor.lds_limit_bytes.into())?;
        at_most("bytes of scratch a lane", self.scratch_bytes.into(), MAX_SCRATCH_BYTES)
    }
}

pub(super) fn at_most(what: &'static str, wanted: u64, limit: u64) -> Result<(), Refusal> {
    if wanted > limit { Err(Refusal::TooLarge { what, wanted, limit }) } else { Ok(()) }
}

/// How many items a box of this size has.
pub(super) fn volume(size: [u32; 3]) -> u64 {
    size.into_iter().fold(1, |product, side| product.saturating_mul(side.into()))
}

/// The place of the `index`th item in a box of this size, x varying fastest.
pub(super) fn coordinates(mut index: u64, size: [u32; 3]) -> [u32; 3] {
    size.map(|side| {
        let coordinate = index % u64::from(side);
        index /= u64::from(side);
        coordinate as u32
    })
}
