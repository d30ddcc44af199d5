//! The kernel descriptor: the 64 bytes from which the dispatcher sets up a wave.

mod fields;

use isa::{Feature, Processor};

use fields::ENTRY_OFFSET;
pub use fields::Field;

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
    /// In the order of their registers.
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

    fn field_name(self) -> &'static str {
        self.directive().trim_start_matches(".amdhsa_")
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

const WORKGROUP_IDS: [&str; 3] =
    ["system_sgpr_workgroup_id_x", "system_sgpr_workgroup_id_y", "system_sgpr_workgroup_id_z"];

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
        let mut bytes = [0; 64];
        let mut set = |name: &str, value: u32| {
            if let Some(field) = Field::named(name, processor) {
                field.write(&mut bytes, value.into());
            }
        };
        set("user_sgpr_count", count);
        set("user_sgpr_kernarg_preload_length", preload_length);
        set("system_vgpr_workitem_id", dimensions - 1);
        WORKGROUP_IDS.iter().take(dimensions as usize).for_each(|name| set(name, 1));
        user_sgprs.iter().for_each(|value| set(value.field_name(), 1));
        Self { bytes, processor }
    }

    pub fn bytes(&self) -> &[u8; 64] {
        &self.bytes
    }

    pub fn processor(&self) -> &'static Processor {
        self.processor
    }

    /// The bits that `.amdhsa_NAME` sets, if the processor has them.
    pub fn field(&self, name: &str) -> Option<u32> {
        Some(Field::named(name, self.processor)?.read(&self.bytes) as u32)
    }

    fn number(&self, name: &str) -> u32 {
        self.field(name).unwrap_or(0)
    }

    /// Whether a one-bit field is there, and set.
    pub fn flag(&self, name: &str) -> bool {
        self.number(name) != 0
    }

    /// Whether it has bits set that belong to no field of its processor.
    pub fn has_reserved_bits(&self) -> bool {
        let mut rest = self.bytes;
        Field::on(self.processor)
            .chain([&ENTRY_OFFSET])
            .for_each(|field| field.write(&mut rest, 0));
        rest != [0; 64]
    }

    /// The LDS that the kernel takes, before what a launch adds.
    pub fn lds_bytes(&self) -> u32 {
        self.number("group_segment_fixed_size")
    }

    /// The scratch memory of each work-item.
    pub fn scratch_bytes(&self) -> u32 {
        self.number("private_segment_fixed_size")
    }

    /// The size of the kernarg segment, which is 0 in most hand-written kernels.
    pub fn kernarg_bytes(&self) -> u32 {
        self.number("kernarg_size")
    }

    /// The distance from the descriptor to the kernel's entry.
    pub fn entry_offset(&self) -> i64 {
        ENTRY_OFFSET.read(&self.bytes) as i64
    }

    /// Lanes in a wave.
    pub fn wave_size(&self) -> u32 {
        if self.flag("wavefront_size32") || !self.processor.has(Feature::Wave64) { 32 } else { 64 }
    }

    /// The unit of [`Self::vgprs`]. Hardware may allocate in larger ones.
    pub fn vgpr_unit(&self) -> u32 {
        if self.processor.has(Feature::VgprHighBits) {
            16
        } else if self.processor.has(Feature::UnifiedVgprs) || self.wave_size() == 32 {
            8
        } else {
            4
        }
    }

    /// `.amdhsa_next_free_vgpr`, rounded up. On gfx90a and later CDNA it includes the AGPRs.
    pub fn vgprs(&self) -> u32 {
        (self.number("next_free_vgpr") + 1) * self.vgpr_unit()
    }

    /// Where the AGPRs start, on processors that keep them in one file with the VGPRs.
    pub fn accum_offset(&self) -> Option<u32> {
        Some((self.field("accum_offset")? + 1) * 4)
    }

    /// The SGPRs asked for, rounded up to 8, with up to 6 for VCC, flat scratch and the XNACK
    /// mask. From gfx10 on, every wave has them all and the descriptor does not say.
    pub fn sgprs(&self) -> Option<u32> {
        Some((self.field("next_free_sgpr")? + 1) * 8)
    }

    /// Whether a workgroup may spread over both CUs of a workgroup processor.
    pub fn wgp_mode(&self) -> bool {
        self.flag("workgroup_processor_mode")
    }

    /// Whether the wave gets scratch memory.
    pub fn scratch_enabled(&self) -> bool {
        self.flag("enable_private_segment")
            || self.flag("system_sgpr_private_segment_wavefront_offset")
    }

    /// Where the system SGPRs start. It may be more than the user SGPRs need.
    pub fn user_sgpr_count(&self) -> u32 {
        self.number("user_sgpr_count")
    }

    /// Whether workgroup ids x, y and z are enabled.
    pub fn workgroup_ids(&self) -> [bool; 3] {
        WORKGROUP_IDS.map(|name| self.flag(name))
    }

    /// Whether the SGPR of workgroup information is enabled.
    pub fn workgroup_info(&self) -> bool {
        self.flag("system_sgpr_workgroup_info")
    }

    /// How many work-item ids are enabled, from 1 (x) to 3 (x, y and z).
    pub fn workitem_id_dimensions(&self) -> u32 {
        (self.number("system_vgpr_workitem_id") + 1).min(3)
    }

    /// Whether this value arrives in user SGPRs.
    pub fn enables(&self, value: UserSgpr) -> bool {
        self.flag(value.field_name())
    }

    /// Whether the runtime must add to [`Self::scratch_bytes`], for recursion or `alloca`.
    pub fn uses_dynamic_stack(&self) -> bool {
        self.flag("uses_dynamic_stack")
    }

    /// How many dwords of the kernarg segment are preloaded.
    pub fn preload_length(&self) -> u32 {
        self.number("user_sgpr_kernarg_preload_length")
    }

    /// The first preloaded dword.
    pub fn preload_offset(&self) -> u32 {
        self.number("user_sgpr_kernarg_preload_offset")
    }
}
