//! The directives of an `.amdhsa_kernel` block: which bits each sets, and which targets take it.
//!
//! The layout is that of LLVM's `AMDHSAKernelDescriptor.h`.

use crate::isa::Generation::{Gfx10, Gfx11, Gfx12, Gfx125};
use crate::isa::Processor;

/// A directive that sets one field to its value.
pub struct Field {
    /// Less `.amdhsa_`.
    pub name: &'static str,
    /// Counted from the start of the descriptor.
    pub first_bit: usize,
    pub bits: usize,
    pub is_on: fn(&Processor) -> bool,
}

/// The directives whose values are not simply the bits of a field.
const COUNTS: [&str; 7] = [
    "next_free_vgpr",
    "next_free_sgpr",
    "accum_offset",
    "reserve_vcc",
    "reserve_flat_scratch",
    "reserve_xnack_mask",
    "user_sgpr_count",
];

const RSRC3: usize = 44 * 8;
const RSRC1: usize = 48 * 8;
const RSRC2: usize = 52 * 8;
const PROPERTIES: usize = 56 * 8;
const PRELOAD: usize = 58 * 8;

const fn field(
    name: &'static str,
    first_bit: usize,
    bits: usize,
    is_on: fn(&Processor) -> bool,
) -> Field {
    Field { name, first_bit, bits, is_on }
}

fn all(_: &Processor) -> bool {
    true
}

fn builds_scratch(processor: &Processor) -> bool {
    !processor.has_architected_scratch()
}

#[rustfmt::skip]
pub const FIELDS: &[Field] = &[
    field("group_segment_fixed_size", 0, 32, all),
    field("private_segment_fixed_size", 32, 32, all),
    field("kernarg_size", 64, 32, all),
    field("user_sgpr_private_segment_buffer", PROPERTIES, 1, builds_scratch),
    field("user_sgpr_dispatch_ptr", PROPERTIES + 1, 1, all),
    field("user_sgpr_queue_ptr", PROPERTIES + 2, 1, all),
    field("user_sgpr_kernarg_segment_ptr", PROPERTIES + 3, 1, all),
    field("user_sgpr_dispatch_id", PROPERTIES + 4, 1, all),
    field("user_sgpr_flat_scratch_init", PROPERTIES + 5, 1, builds_scratch),
    field("user_sgpr_private_segment_size", PROPERTIES + 6, 1, all),
    field("user_sgpr_kernarg_preload_length", PRELOAD, 7, Processor::has_kernarg_preload),
    field("user_sgpr_kernarg_preload_offset", PRELOAD + 7, 9, Processor::has_kernarg_preload),
    field("wavefront_size32", PROPERTIES + 10, 1, |it| it.generation >= Gfx10),
    field("uses_dynamic_stack", PROPERTIES + 11, 1, all),
    field("enable_private_segment", RSRC2, 1, Processor::has_architected_scratch),
    field("system_sgpr_private_segment_wavefront_offset", RSRC2, 1, builds_scratch),
    field("system_sgpr_workgroup_id_x", RSRC2 + 7, 1, all),
    field("system_sgpr_workgroup_id_y", RSRC2 + 8, 1, all),
    field("system_sgpr_workgroup_id_z", RSRC2 + 9, 1, all),
    field("system_sgpr_workgroup_info", RSRC2 + 10, 1, all),
    field("system_vgpr_workitem_id", RSRC2 + 11, 2, all),
    field("float_round_mode_32", RSRC1 + 12, 2, all),
    field("float_round_mode_16_64", RSRC1 + 14, 2, all),
    field("float_denorm_mode_32", RSRC1 + 16, 2, all),
    field("float_denorm_mode_16_64", RSRC1 + 18, 2, all),
    field("dx10_clamp", RSRC1 + 21, 1, |it| it.generation < Gfx12),
    field("round_robin_scheduling", RSRC1 + 21, 1, |it| it.generation >= Gfx12),
    field("ieee_mode", RSRC1 + 23, 1, |it| it.generation < Gfx12),
    field("fp16_overflow", RSRC1 + 26, 1, all),
    field("workgroup_processor_mode", RSRC1 + 29, 1, |it| (Gfx10..Gfx125).contains(&it.generation)),
    field("memory_ordered", RSRC1 + 30, 1, |it| it.generation >= Gfx10),
    field("forward_progress", RSRC1 + 31, 1, |it| it.generation >= Gfx10),
    field("tg_split", RSRC3 + 16, 1, Processor::has_unified_vgprs),
    field("shared_vgpr_count", RSRC3, 4, |it| (Gfx10..Gfx12).contains(&it.generation)),
    field("inst_pref_size", RSRC3 + 4, 6, |it| it.generation == Gfx11),
    field("inst_pref_size", RSRC3 + 4, 8, |it| it.generation >= Gfx12),
    field("named_barrier_count", RSRC3 + 14, 3, |it| it.generation >= Gfx125),
    field("exception_fp_ieee_invalid_op", RSRC2 + 24, 1, all),
    field("exception_fp_denorm_src", RSRC2 + 25, 1, all),
    field("exception_fp_ieee_div_zero", RSRC2 + 26, 1, all),
    field("exception_fp_ieee_overflow", RSRC2 + 27, 1, all),
    field("exception_fp_ieee_underflow", RSRC2 + 28, 1, all),
    field("exception_fp_ieee_inexact", RSRC2 + 29, 1, all),
    field("exception_int_div_zero", RSRC2 + 30, 1, all),
];

/// Every directive's name, less `.amdhsa_`.
pub fn names() -> impl Iterator<Item = &'static str> {
    FIELDS.iter().map(|field| field.name).chain(COUNTS)
}

impl Field {
    /// Whether it is 0 by default and in nearly every kernel, so that it can go unsaid.
    pub fn is_rare(&self) -> bool {
        const RARE: [&str; 8] =
            ["exception_", "float_round", "fp16_", "tg_", "shared_", "inst_", "named_", "round_"];
        RARE.iter().any(|prefix| self.name.starts_with(prefix))
    }

    /// Its value in a descriptor.
    pub fn read(&self, descriptor: &[u8; 64]) -> u32 {
        let bit = |index: usize| u32::from(descriptor[index / 8] >> (index % 8) & 1);
        (0..self.bits).map(|offset| bit(self.first_bit + offset) << offset).sum()
    }
}
