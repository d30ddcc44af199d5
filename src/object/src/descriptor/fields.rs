//! Where each field of the descriptor lies, under the name of the directive that sets it.
//!
//! The layout is that of LLVM's `AMDHSAKernelDescriptor.h`.

use isa::Feature::{
    self, AllocatedSgprs, ArchitectedScratch, IeeeMode, KernargPreload, NamedBarriers,
    NarrowPrefetchSize, OrderingModes, RoundRobinMode, SharedVgprs, UnifiedVgprs, Wave32, WgpMode,
    WidePrefetchSize, WideUserSgprs,
};
use isa::Processor;

use Targets::{All, With, Without};

/// Some bits of a descriptor.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// The directive, less `.amdhsa_`.
    pub name: &'static str,
    /// Counted from the start of the descriptor.
    first_bit: usize,
    pub bits: usize,
    /// Whether the bits are simply the directive's value.
    pub is_plain: bool,
    targets: Targets,
}

#[derive(Clone, Copy, Debug)]
enum Targets {
    All,
    With(Feature),
    Without(Feature),
}

/// The distance from the descriptor to the kernel's entry. The linker sets it, and no directive.
pub const ENTRY_OFFSET: Field = derived("", 16 * 8, 64, All);

const RSRC3: usize = 44 * 8;
const RSRC1: usize = 48 * 8;
const RSRC2: usize = 52 * 8;
const PROPERTIES: usize = 56 * 8;
const PRELOAD: usize = 58 * 8;

const fn plain(name: &'static str, first_bit: usize, bits: usize, targets: Targets) -> Field {
    Field { name, first_bit, bits, is_plain: true, targets }
}

const fn derived(name: &'static str, first_bit: usize, bits: usize, targets: Targets) -> Field {
    Field { is_plain: false, ..plain(name, first_bit, bits, targets) }
}

#[rustfmt::skip]
const FIELDS: &[Field] = &[
    plain("group_segment_fixed_size", 0, 32, All),
    plain("private_segment_fixed_size", 32, 32, All),
    plain("kernarg_size", 64, 32, All),
    plain("user_sgpr_private_segment_buffer", PROPERTIES, 1, Without(ArchitectedScratch)),
    plain("user_sgpr_dispatch_ptr", PROPERTIES + 1, 1, All),
    plain("user_sgpr_queue_ptr", PROPERTIES + 2, 1, All),
    plain("user_sgpr_kernarg_segment_ptr", PROPERTIES + 3, 1, All),
    plain("user_sgpr_dispatch_id", PROPERTIES + 4, 1, All),
    plain("user_sgpr_flat_scratch_init", PROPERTIES + 5, 1, Without(ArchitectedScratch)),
    plain("user_sgpr_private_segment_size", PROPERTIES + 6, 1, All),
    plain("user_sgpr_kernarg_preload_length", PRELOAD, 7, With(KernargPreload)),
    plain("user_sgpr_kernarg_preload_offset", PRELOAD + 7, 9, With(KernargPreload)),
    plain("wavefront_size32", PROPERTIES + 10, 1, With(Wave32)),
    plain("uses_dynamic_stack", PROPERTIES + 11, 1, All),
    plain("enable_private_segment", RSRC2, 1, With(ArchitectedScratch)),
    plain("system_sgpr_private_segment_wavefront_offset", RSRC2, 1, Without(ArchitectedScratch)),
    plain("system_sgpr_workgroup_id_x", RSRC2 + 7, 1, All),
    plain("system_sgpr_workgroup_id_y", RSRC2 + 8, 1, All),
    plain("system_sgpr_workgroup_id_z", RSRC2 + 9, 1, All),
    plain("system_sgpr_workgroup_info", RSRC2 + 10, 1, All),
    plain("system_vgpr_workitem_id", RSRC2 + 11, 2, All),
    plain("float_round_mode_32", RSRC1 + 12, 2, All),
    plain("float_round_mode_16_64", RSRC1 + 14, 2, All),
    plain("float_denorm_mode_32", RSRC1 + 16, 2, All),
    plain("float_denorm_mode_16_64", RSRC1 + 18, 2, All),
    plain("dx10_clamp", RSRC1 + 21, 1, With(IeeeMode)),
    plain("round_robin_scheduling", RSRC1 + 21, 1, With(RoundRobinMode)),
    plain("ieee_mode", RSRC1 + 23, 1, With(IeeeMode)),
    plain("fp16_overflow", RSRC1 + 26, 1, All),
    plain("workgroup_processor_mode", RSRC1 + 29, 1, With(WgpMode)),
    plain("memory_ordered", RSRC1 + 30, 1, With(OrderingModes)),
    plain("forward_progress", RSRC1 + 31, 1, With(OrderingModes)),
    plain("tg_split", RSRC3 + 16, 1, With(UnifiedVgprs)),
    plain("shared_vgpr_count", RSRC3, 4, With(SharedVgprs)),
    plain("inst_pref_size", RSRC3 + 4, 6, With(NarrowPrefetchSize)),
    plain("inst_pref_size", RSRC3 + 4, 8, With(WidePrefetchSize)),
    plain("named_barrier_count", RSRC3 + 14, 3, With(NamedBarriers)),
    plain("exception_fp_ieee_invalid_op", RSRC2 + 24, 1, All),
    plain("exception_fp_denorm_src", RSRC2 + 25, 1, All),
    plain("exception_fp_ieee_div_zero", RSRC2 + 26, 1, All),
    plain("exception_fp_ieee_overflow", RSRC2 + 27, 1, All),
    plain("exception_fp_ieee_underflow", RSRC2 + 28, 1, All),
    plain("exception_fp_ieee_inexact", RSRC2 + 29, 1, All),
    plain("exception_int_div_zero", RSRC2 + 30, 1, All),
    derived("next_free_vgpr", RSRC1, 6, All),
    derived("next_free_sgpr", RSRC1 + 6, 4, With(AllocatedSgprs)),
    derived("accum_offset", RSRC3, 6, With(UnifiedVgprs)),
    derived("user_sgpr_count", RSRC2 + 1, 5, Without(WideUserSgprs)),
    derived("user_sgpr_count", RSRC2 + 1, 6, With(WideUserSgprs)),
    // These only add to `next_free_sgpr`.
    derived("reserve_vcc", 0, 0, All),
    derived("reserve_flat_scratch", 0, 0, All),
    derived("reserve_xnack_mask", 0, 0, All),
];

impl Field {
    /// The fields of every processor.
    pub fn all() -> &'static [Self] {
        FIELDS
    }

    /// The fields that a processor has.
    pub fn on(processor: &Processor) -> impl Iterator<Item = &'static Self> {
        FIELDS.iter().filter(|field| field.is_on(processor))
    }

    /// The field that a directive sets, if the processor has it.
    pub fn named(name: &str, processor: &Processor) -> Option<&'static Self> {
        let mut namesakes = FIELDS.iter().filter(|field| field.name == name);
        let field = namesakes.find(|field| field.is_on(processor));
        debug_assert!(FIELDS.iter().any(|field| field.name == name), "no field is named {name}");
        field
    }

    /// Whether it is 0 by default and in nearly every kernel, so that it can go unsaid.
    pub fn is_rare(&self) -> bool {
        const RARE: [&str; 8] =
            ["exception_", "float_round", "fp16_", "tg_", "shared_", "inst_", "named_", "round_"];
        RARE.iter().any(|prefix| self.name.starts_with(prefix))
    }

    /// Its value in a descriptor.
    pub fn read(&self, descriptor: &[u8; 64]) -> u64 {
        let bit = |index: usize| u64::from(descriptor[index / 8] >> (index % 8) & 1);
        (0..self.bits).map(|offset| bit(self.first_bit + offset) << offset).sum()
    }

    /// Sets it to as much of `value` as fits.
    pub fn write(&self, descriptor: &mut [u8; 64], value: u64) {
        for offset in 0..self.bits {
            let index = self.first_bit + offset;
            let others = descriptor[index / 8] & !(1 << (index % 8));
            descriptor[index / 8] = others | ((value >> offset & 1) as u8) << (index % 8);
        }
    }

    fn is_on(&self, processor: &Processor) -> bool {
        match self.targets {
            All => true,
            With(feature) => processor.has(feature),
            Without(feature) => !processor.has(feature),
        }
    }
}
