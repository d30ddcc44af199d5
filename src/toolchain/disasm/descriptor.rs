//! Writes a kernel descriptor as directives.

use std::fmt::Write;

use super::labels::spelled;
use crate::isa::Generation;
use crate::object::{Kernel, UserSgpr};
use crate::toolchain::directives::FIELDS;

/// The assembler adds these to `.amdhsa_next_free_sgpr`, for VCC, flat scratch and the XNACK mask.
const RESERVED_SGPRS: u32 = 6;
const ADDRESSABLE_SGPRS: u32 = 102;

/// The `.amdhsa_kernel` block that comes closest, and whether it gives the same 64 bytes.
pub fn block(kernel: &Kernel) -> (String, bool) {
    let descriptor = &kernel.descriptor;
    let processor = descriptor.processor();
    let mut unexplained = *descriptor.bytes();
    let mut explain = |first_bit: usize, bits: usize| {
        (first_bit..first_bit + bits).for_each(|bit| unexplained[bit / 8] &= !(1 << (bit % 8)));
    };
    let mut directives = Vec::new();
    for field in FIELDS.iter().filter(|field| (field.is_on)(processor)) {
        let value = field.read(descriptor.bytes());
        if value != 0 || !field.is_rare() {
            directives.push((field.name, value));
        }
        explain(field.first_bit, field.bits);
    }

    let enabled = UserSgpr::ALL.into_iter().filter(|&it| descriptor.enables(it));
    let implied = enabled.map(UserSgpr::dwords).sum::<u32>() + descriptor.preload_length();
    let count = descriptor.user_sgpr_count();
    directives.extend((count != implied).then_some(("user_sgpr_count", count)));
    directives.push(("next_free_vgpr", descriptor.vgprs()));
    // From gfx10 on the count is not recorded, and every wave has them all.
    let sgprs = descriptor.sgprs().map(|allocated| allocated.saturating_sub(RESERVED_SGPRS));
    directives.push(("next_free_sgpr", sgprs.map_or(106, |it| it.min(ADDRESSABLE_SGPRS))));
    directives.extend(descriptor.accum_offset().map(|offset| ("accum_offset", offset)));
    let (entry_offset, rsrc3, rsrc1, rsrc2) = (16 * 8, 44 * 8, 48 * 8, 52 * 8);
    explain(entry_offset, 64);
    explain(rsrc1, if sgprs.is_some() { 10 } else { 6 });
    explain(rsrc2 + 1, if processor.generation == Generation::Gfx125 { 6 } else { 5 });
    explain(rsrc3, if processor.has_unified_vgprs() { 6 } else { 0 });

    let preload_end = (descriptor.preload_length() + descriptor.preload_offset()) * 4;
    let is_accepted = count >= implied
        && sgprs.is_none_or(|sgprs| sgprs < ADDRESSABLE_SGPRS + 8)
        && descriptor.accum_offset().is_none_or(|offset| offset <= descriptor.vgprs())
        && (descriptor.kernarg_bytes() == 0 || preload_end <= descriptor.kernarg_bytes());
    let mut text = format!(".amdhsa_kernel {}\n", spelled(&kernel.name));
    for (name, value) in directives {
        _ = writeln!(text, "  .amdhsa_{name} {value}");
    }
    (text + ".end_amdhsa_kernel\n", is_accepted && unexplained == [0; 64])
}
