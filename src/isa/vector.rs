//! What vector and matrix instructions read and write.

use super::{Form, Generation, Instruction, Register};

/// Records a `v_` instruction's registers.
pub(super) fn record(instruction: &mut Instruction) {
    let name = instruction.mnemonic.replace("v_dual_", "v_");
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let writes_exec = has(&["v_cmpx"]);
    let exchanges = has(&["_swap_", "v_swaprel"]);
    let destinations = if writes_exec {
        usize::from(instruction.processor.generation == Generation::Gfx9)
    } else {
        1 + usize::from(exchanges || has(&["_co_", "div_scale", "mad_u64_u32", "mad_i64_i32"]))
    };
    instruction.record_operands(destinations);
    let Instruction { reads, writes, wave_size, .. } = instruction;
    if exchanges || has(&["mac_", "dot2c", "dot4c", "dot8c", "dot2acc"]) {
        reads.extend_from_slice(writes);
    }
    if has(&["div_fmas"])
        || instruction.mnemonic.starts_with("v_dual_cndmask") && instruction.operands.len() == 3
    {
        reads.push(Register::VCC.for_wave(*wave_size));
    }
    reads.extend(has(&["movrel", "swaprel"]).then_some(Register::M0));
    writes.extend(writes_exec.then_some(Register::EXEC.for_wave(*wave_size)));
    instruction.partial_write = has(&["writelane", "mixlo", "mixhi"])
        || instruction.form == Form::Dpp
        || instruction.modifiers.text("dst_unused") == Some("UNUSED_PRESERVE")
        || instruction.operands.first().is_some_and(|operand| operand.half.is_some());
}
