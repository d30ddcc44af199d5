//! Writes a kernel descriptor as directives.

use std::fmt::Write;

use super::labels::spelled;
use code_object::{Field, Kernel, UserSgpr};

/// The assembler adds these to `.amdhsa_next_free_sgpr`, for VCC, flat scratch and the XNACK mask.
const RESERVED_SGPRS: u32 = 6;
const ADDRESSABLE_SGPRS: u32 = 102;

/// The `.amdhsa_kernel` block that comes closest, and whether it gives the same 64 bytes.
pub fn block(kernel: &Kernel) -> (String, bool) {
    let descriptor = &kernel.descriptor;
    let processor = descriptor.processor();
    let mut directives = Vec::new();
    for field in Field::on(processor).filter(|field| field.is_plain) {
        let value = field.read(descriptor.bytes()) as u32;
        if value != 0 || !field.is_rare() {
            directives.push((field.name, value));
        }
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

    let preload_end = (descriptor.preload_length() + descriptor.preload_offset()) * 4;
    let is_accepted = count >= implied
        && sgprs.is_none_or(|sgprs| sgprs < ADDRESSABLE_SGPRS + 8)
        && descriptor.accum_offset().is_none_or(|offset| offset <= descriptor.vgprs())
        && (descriptor.kernarg_bytes() == 0 || preload_end <= descriptor.kernarg_bytes());
    let mut text = format!(".amdhsa_kernel {}\n", spelled(&kernel.name));
    for (name, value) in directives {
        _ = writeln!(text, "  .amdhsa_{name} {value}");
    }
    (text + ".end_amdhsa_kernel\n", is_accepted && !descriptor.has_reserved_bits())
}
