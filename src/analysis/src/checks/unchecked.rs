//! Says what the other checks could not see, so that their silence is not taken for a pass.

use super::{Context, Findings};
use crate::cfg::Exit;
use diagnostic::{Code, Severity};
use isa::{Class, ControlOp, Op, Unit};

pub const CODES: &[Code] = &[NOT_CHECKED];

pub const NOT_CHECKED: Code = Code {
    name: "not-checked",
    summary: "The static checks could not follow part of the kernel",
    explanation: "The checks follow direct branches, and jumps and calls through registers \
        whose value comes from `s_getpc_b64` and constants. They stop at any other jump, and \
        take any other call, and any words that do not decode, to wait for everything and to \
        write every register. They do not know which register an index in M0 chooses, nor the \
        counters of image and export instructions. On gfx1250 they do not follow \
        registers whose `s_set_vgpr_msb` differs by path. A kernel with an unknown \
        jump gets no `unwritten-register` check, and one with very many paths is checked until \
        a budget of steps runs out. The emulator's sanitizer follows the path that a launch \
        really takes.",
};

pub fn check(cx: &Context, findings: &mut Findings) {
    let mut note = |places: Vec<usize>, message: &str| {
        let Some(&first) = places.first() else { return };
        let mut finding = cx.finding(Severity::Note, &NOT_CHECKED, first, message);
        finding.count = places.len() as u64;
        findings.push_apart(finding);
    };
    let exits = |exit| cx.cfg.blocks.iter().filter(move |it| it.exit == exit).map(|it| it.last());
    note(exits(Exit::Indirect).collect(), "where this jump leads is not known, so not checked");
    let (undecoded, calls) =
        exits(Exit::UnknownCall).partition(|&it| cx.instruction(it).unit() == Unit::Invalid);
    note(calls, "the function called is not known, so not checked");
    let name = cx.processor().name;
    note(undecoded, &format!("LLVM knows no such {name} instruction, so it is not checked"));

    let mut indexed = Vec::new();
    let mut graphics = Vec::new();
    for index in cx.cfg.instructions() {
        let instruction = cx.instruction(index);
        if instruction.op == Op::Control(ControlOp::GprIndexOn) || instruction.is(Class::Relative) {
            indexed.push(index);
        } else if instruction.op == Op::Unknown && instruction.unit() == Unit::Graphics {
            graphics.push(index);
        }
    }
    note(indexed, "registers that are chosen by an index are not checked");
    note(graphics, "waits for image, export and interpolation instructions are not checked");

    let open = cx.cfg.instructions().filter(|&it| cx.instruction(it).has_unknown_registers);
    note(
        open.collect(),
        "the high bits of these VGPR numbers differ by path, so no register is checked",
    );
}

/// Says that some check has spent its budget of steps.
pub fn too_many_paths(cx: &Context, findings: &mut Findings) {
    let message = "this kernel has too many paths to follow, so some waits are not checked";
    if let Some(entry) = cx.cfg.instructions().next() {
        findings.push_apart(cx.finding(Severity::Note, &NOT_CHECKED, entry, message));
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::check;

    #[test]
    fn jumps_and_calls_through_loaded_addresses_are_noted() {
        check(
            super::check,
            "gfx942",
            "
            s_load_dwordx4 s[4:7], s[0:1], 0
            s_waitcnt lgkmcnt(0)
            s_swappc_b64 s[30:31], s[4:5]
            //^ note not-checked: the function called is not known
            s_setpc_b64 s[6:7]
            //^ note not-checked: where this jump leads",
        );
    }

    #[test]
    fn words_that_do_not_decode_are_noted_and_may_have_done_anything() {
        // The opcode is unassigned. Its second word alone would be `v_cndmask_b32 v1, v2, v3`.
        check(
            super::super::all,
            "gfx1100",
            "
            ds_load_b32 v1, v0
            .long 0xd7ff0009, 0x02020702
            //^ note not-checked: LLVM knows no such gfx1100 instruction
            ds_store_b32 v0, v9
            s_endpgm",
        );
    }

    #[test]
    fn high_bits_that_differ_by_path_are_noted() {
        check(
            super::check,
            "gfx1250",
            "s_cbranch_scc0 1f\ns_set_vgpr_msb 64\n1: v_mov_b32 v0, 0\n//^ note not-checked: differ by path",
        );
    }
}
