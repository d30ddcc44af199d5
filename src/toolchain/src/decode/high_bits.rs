//! Gives each gfx1250 instruction the VGPRs that it reaches, so that nobody else need follow the mode.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use code_object::{CodeObject, Located};
use isa::{Branch, ControlOp, HighBits, Op};

/// The mode is clear where a kernel starts, and wherever only a jump through a register leads.
pub fn resolve(object: &CodeObject, code: &mut [Located]) {
    if code
        .iter()
        .all(|it| it.instruction.sets_high_bits().is_none_or(|it| it == HighBits::default()))
    {
        return;
    }
    let index_of = |address| code.binary_search_by_key(&address, |it| it.address).ok();
    let mut modes: Vec<Option<HighBits>> = vec![None; code.len()];
    let entries = object.kernels.iter().filter_map(|kernel| index_of(kernel.entry));
    for (start, is_entry) in
        entries.map(|it| (it, true)).chain((0..code.len()).map(|it| (it, false)))
    {
        let mut open = Vec::from_iter(
            (is_entry || modes[start].is_none()).then_some((start, HighBits::default())),
        );
        while let Some((index, arriving)) = open.pop() {
            // Code that nothing is seen to reach, such as padding, has no say in what follows it.
            let Some(known) = modes.get_mut(index).filter(|known| is_entry || known.is_none())
            else {
                continue;
            };
            let mode = known.map_or(arriving, |known| known.joined(arriving));
            if known.replace(mode) == Some(mode) {
                continue;
            }
            let Located { address, instruction } = &code[index];
            let after = instruction.sets_high_bits().unwrap_or(mode);
            open.extend(
                instruction.branch_target(*address).and_then(index_of).map(|it| (it, after)),
            );
            let stops = matches!(
                instruction.op,
                Op::Control(ControlOp::End | ControlOp::SetPc | ControlOp::Branch(Branch::Always))
            );
            open.extend((!stops).then_some((index + 1, after)));
        }
    }
    let mut made = FxHashMap::default();
    for (Located { instruction, .. }, mode) in code.iter_mut().zip(modes) {
        let has_vgprs =
            instruction.reads.iter().chain(&instruction.writes).any(|it| it.is_vector());
        if let Some(mode) = mode.filter(|&mode| has_vgprs && mode != HighBits::default()) {
            let under = made.entry((instruction.words.clone(), mode));
            *instruction = under.or_insert_with(|| Arc::new(instruction.under(mode))).clone();
        }
    }
}
