//! The kernel descriptor: the 64 bytes from which the dispatcher sets up a wave.
//!
//! Field positions are those of "Kernel Descriptor" in LLVM's `AMDGPUUsage`.

use crate::isa::{Generation, Processor};

/// A kernel descriptor, read as its processor would.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor {
    bytes: [u8; 64],
    processor: &'static Processor,
}

/// A value that the descriptor can ask for in user SGPRs, in the order they are handed out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum UserSgpr {
    PrivateSegmentBuffer,
    DispatchPtr,
    QueuePtr,
    KernargPtr,
    DispatchId,
    FlatScratchInit,
    PrivateSegmentSize,
}

impl UserSgpr {
    /// In order of their enable bits, which is also the order of their registers.
    pub const ALL: [Self; 7] = [
        Self::PrivateSegmentBuffer,
        Self::DispatchPtr,
        Self::QueuePtr,
        Self::KernargPtr,
        Self::DispatchId,
        Self::FlatScratchInit,
        Self::PrivateSegmentSize,
    ];

    /// How many registers it takes.
    pub fn dwords(self) -> u32 {
        match self {
            Self::PrivateSegmentBuffer => 4,
            Self::PrivateSegmentSize => 1,
            _ => 2,
        }
    }

    /// The directive that enables it.
    pub fn directive(self) -> &'static str {
        match self {
            Self::PrivateSegmentBuffer => ".amdhsa_user_sgpr_private_segment_buffer",
            Self::DispatchPtr => ".amdhsa_user_sgpr_dispatch_ptr",
            Self::QueuePtr => ".amdhsa_user_sgpr_queue_ptr",
            Self::KernargPtr => ".amdhsa_user_sgpr_kernarg_segment_ptr",
            Self::DispatchId => ".amdhsa_user_sgpr_dispatch_id",
            Self::FlatScratchInit => ".amdhsa_user_sgpr_flat_scratch_init",
            Self::PrivateSegmentSize => ".amdhsa_user_sgpr_private_segment_size",
        }
    }
}

fn bits(word: u32, low: u32, width: u32) -> u32 {
    word >> low & ((1 << width) - 1)
}

impl Descriptor {
    /// How far past the entry preloading firmware starts a kernel.
    pub const PROLOGUE_BYTES: u64 = 256;

    pub fn new(bytes: [u8; 64], processor: &'static Processor) -> Self {
        Self { bytes, processor }
    }

    /// A descriptor that asks for these entry registers, and is otherwise zero.
    pub fn asking(
        processor: &'static Processor,
        user_sgprs: &[UserSgpr],
        preload_length: u32,
        dimensions: u32,
    ) -> Self {
        let dimensions = dimensions.clamp(1, 3);
        let count = user_sgprs.iter().map(|value| value.dwords()).sum::<u32>() + preload_length;
        let rsrc2 = count << 1 | ((1 << dimensions) - 1) << 7 | (dimensions - 1) << 11;
        let enables = user_sgprs.iter().fold(0, |bits, &value| bits | 1 << value as u32);
        let properties = enables | preload_length << 16;
        let mut bytes = [0; 64];
        bytes[52..56].copy_from_slice(&rsrc2.to_le_bytes());
        bytes[56..60].copy_from_slice(&properties.to_le_bytes());
        Self { bytes, processor }
    }

    pub fn bytes(&self) -> &[u8; 64] {
        &self.bytes
    }

    pub fn processor(&self) -> &'static Processor {
        self.processor
    }

    fn word(&self, offset: usize) -> u32 {
        u32::from_le_bytes(std::array::from_fn(|i| self.bytes[offset + i]))
    }

    /// `.amdhsa_group_segment_fixed_size`.
    pub fn lds_bytes(&self) -> u32 {
        self.word(0)
    }

    /// `.amdhsa_private_segment_fixed_size`, for each work-item.
    pub fn scratch_bytes(&self) -> u32 {
        self.word(4)
    }

    /// `.amdhsa_kernarg_size`, which is 0 in most hand-written kernels.
    pub fn kernarg_bytes(&self) -> u32 {
        self.word(8)
    }

    /// The distance from the descriptor to the kernel's entry.
    pub fn entry_offset(&self) -> i64 {
        (u64::from(self.word(20)) << 32 | u64::from(self.word(16))) as i64
    }

    /// `COMPUTE_PGM_RSRC1`.
    pub fn rsrc1(&self) -> u32 {
        self.word(48)
    }

    /// `COMPUTE_PGM_RSRC2`.
    pub fn rsrc2(&self) -> u32 {
        self.word(52)
    }

    /// `COMPUTE_PGM_RSRC3`.
    pub fn rsrc3(&self) -> u32 {
        self.word(44)
    }

    /// The kernel code properties in the low half, and the preload fields in the high half.
    pub fn properties(&self) -> u32 {
        self.word(56)
    }

    /// Lanes in a wave.
    pub fn wave_size(&self) -> u32 {
        match self.processor.generation {
            Generation::Gfx9 => 64,
            Generation::Gfx125 => 32,
            _ => 64 >> bits(self.properties(), 10, 1),
        }
    }

    /// The unit of [`Self::vgprs`]. Hardware may allocate in larger ones.
    pub fn vgpr_unit(&self) -> u32 {
        match self.processor.generation {
            Generation::Gfx125 => 16,
            _ if self.processor.has_unified_vgprs() || self.wave_size() == 32 => 8,
            _ => 4,
        }
    }

    /// `.amdhsa_next_free_vgpr`, rounded up. On gfx90a and later CDNA it includes the AGPRs.
    pub fn vgprs(&self) -> u32 {
        (bits(self.rsrc1(), 0, 6) + 1) * self.vgpr_unit()
    }

    /// Where the AGPRs start, on processors that keep them in one file with the VGPRs.
    pub fn accum_offset(&self) -> Option<u32> {
        self.processor.has_unified_vgprs().then(|| (bits(self.rsrc3(), 0, 6) + 1) * 4)
    }

    /// The SGPRs asked for, rounded up to 8, with up to 6 for VCC, flat scratch and the XNACK
    /// mask. From gfx10 on, every wave has them all and the descriptor does not say.
    pub fn sgprs(&self) -> Option<u32> {
        (self.processor.generation == Generation::Gfx9).then(|| (bits(self.rsrc1(), 6, 4) + 1) * 8)
    }

    /// Whether a workgroup may spread over both CUs of a workgroup processor.
    pub fn wgp_mode(&self) -> bool {
        self.processor.generation != Generation::Gfx9 && bits(self.rsrc1(), 29, 1) != 0
    }

    /// Whether the wave gets scratch memory.
    pub fn scratch_enabled(&self) -> bool {
        bits(self.rsrc2(), 0, 1) != 0
    }

    /// `USER_SGPR_COUNT`: where the system SGPRs start. It may be more than the user SGPRs need.
    pub fn user_sgpr_count(&self) -> u32 {
        bits(self.rsrc2(), 1, if self.processor.generation == Generation::Gfx125 { 6 } else { 5 })
    }

    /// Whether workgroup ids x, y and z are enabled.
    pub fn workgroup_ids(&self) -> [bool; 3] {
        [7, 8, 9].map(|bit| bits(self.rsrc2(), bit, 1) != 0)
    }

    /// Whether the SGPR of workgroup information is enabled.
    pub fn workgroup_info(&self) -> bool {
        bits(self.rsrc2(), 10, 1) != 0
    }

    /// How many work-item ids are enabled, from 1 (x) to 3 (x, y and z).
    pub fn workitem_id_dimensions(&self) -> u32 {
        (bits(self.rsrc2(), 11, 2) + 1).min(3)
    }

    /// Whether this value arrives in user SGPRs.
    pub fn enables(&self, value: UserSgpr) -> bool {
        bits(self.properties(), value as u32, 1) != 0
    }

    pub fn uses_dynamic_stack(&self) -> bool {
        bits(self.properties(), 11, 1) != 0
    }

    /// How many dwords of the kernarg segment are preloaded.
    pub fn preload_length(&self) -> u32 {
        if self.processor.has_kernarg_preload() { bits(self.properties(), 16, 7) } else { 0 }
    }

    /// The first preloaded dword.
    pub fn preload_offset(&self) -> u32 {
        bits(self.properties(), 23, 9)
    }
}
