//! How a wave ends: paths that leave the code without ending it, and VGPRs given back too soon.

use super::{Context, Findings};
use crate::cfg::{Block, Exit};
use diagnostic::{Code, Diagnostic, Edit, Severity, Span};
use isa::{ControlOp, Op};

pub const CODES: &[Code] = &[RUNS_OFF_END, EARLY_DEALLOC];

const RUNS_OFF_END: Code = Code {
    name: "runs-off-end",
    summary: "Execution can leave the kernel's code without reaching `s_endpgm`",
    explanation: "Nothing stops a wave at the end of a kernel. It runs whatever follows, be that \
        another kernel, padding or data, and usually ends in a fault or a hang.",
};

const EARLY_DEALLOC: Code = Code {
    name: "early-dealloc",
    summary: "A VGPR is used after `MSG_DEALLOC_VGPRS` has given them all back",
    explanation: "The message lets another wave have the registers while this one's stores finish. \
        It belongs just before `s_endpgm`.",
};

pub fn check(cx: &Context, findings: &mut Findings) {
    cx.cfg.blocks.iter().filter_map(|it| after_dealloc(cx, it)).for_each(|it| findings.push(it));
    let exits = || cx.cfg.blocks.iter().map(|block| (block, block.exit));
    let ends: Vec<_> = exits().filter(|it| it.1 == Exit::OffEnd).map(|it| it.0).collect();
    ends.iter().for_each(|block| findings.push(off_the_end(cx, block)));
    for (block, exit) in exits() {
        let Exit::BadTarget(address) = exit else { continue };
        let follows = |end: &&Block| {
            let last = &cx.program.code[end.last()];
            last.address + last.instruction.size_bytes() == address
        };
        if !ends.iter().any(follows) {
            let message = format!("this goes to {address:#x}, where no instruction starts");
            let finding = cx.finding(Severity::Error, &RUNS_OFF_END, block.last(), message);
            findings
                .push(finding.with_help("a label at the very end needs an `s_endpgm` after it"));
        }
    }
}

fn after_dealloc(cx: &Context, block: &Block) -> Option<Diagnostic> {
    let mut rest = block.instructions.clone();
    let message = rest.find(|&index| cx.instruction(index).releases_vgprs())?;
    let user = rest.find(|&index| {
        let instruction = cx.instruction(index);
        instruction.reads.iter().chain(&instruction.writes).any(|it| it.is_vector())
    })?;
    let text = format!("this gives the VGPRs back, but they are used {}", cx.place(user, message));
    let finding = cx.finding(Severity::Error, &EARLY_DEALLOC, message, text);
    Some(
        finding
            .with_related(cx.span(user), "used here")
            .with_help("move it to just before `s_endpgm`"),
    )
}

fn off_the_end(cx: &Context, block: &Block) -> Diagnostic {
    // Alignment fills with no-ops, which are not the line to look at.
    let is_written = |&index: &usize| cx.instruction(index).op != Op::Control(ControlOp::Nop);
    let last = block.instructions.clone().rfind(is_written).unwrap_or(block.last());
    let message = "execution runs off the end of the kernel after this instruction";
    let finding = cx.finding(Severity::Error, &RUNS_OFF_END, last, message);
    if cx.cfg.blocks.iter().any(|block| block.exit == Exit::Call) {
        return finding
            .with_help("end a kernel with `s_endpgm`, and a function with `s_setpc_b64`");
    }
    let finding = finding.with_help("end every path with `s_endpgm`");
    let Some(own) = cx.span(last).filter(|_| finding.related.is_empty()) else { return finding };
    let text =
        |line| cx.program.source.text(&Span::line(own.file.clone(), line)).unwrap_or_default();
    // A label that a branch goes to needs the end after it. Others may measure the kernel.
    let has_bad_target = cx.cfg.blocks.iter().any(|block| matches!(block.exit, Exit::BadTarget(_)));
    let is_label =
        |line: &u32| text(*line).split_whitespace().next().is_some_and(|it| it.ends_with(':'));
    let at =
        (own.line + 1..own.line + 4).find(is_label).filter(|_| has_bad_target).unwrap_or(own.line);
    let line = text(at);
    let indent = text(own.line).len() - text(own.line).trim_start().len();
    let new = format!("{line}\n{}s_endpgm", &text(own.line)[..indent]);
    finding.with_fix(
        "add s_endpgm",
        Span::line(own.file.clone(), at),
        Edit::Replace { old: line.into(), new },
    )
}

#[cfg(test)]
#[rustfmt::skip]
mod tests {
    use super::CODES;
    use crate::checks::test_edits::{SCALE, check, plain_for};

    #[test]
    fn vgprs_are_given_back_last() {
        let before = |what: &str| plain_for("gfx1100").replace(what, &format!("s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)\n{what}"));
        check(CODES, &before("s_endpgm"), &[], "");
        check(CODES, &before("global_store"), &[], "s_sendmsg //^ error: this gives the VGPRs back");
    }

    #[test]
    fn no_end_is_offered_inside_a_repeat() {
        let body = ".rept 2\nv_mov_b32 v1, 0\n//^ error runs-off-end: no fix\n.endr";
        crate::checks::testing::check(super::check, "gfx942", body);
    }

    #[test]
    fn every_path_must_end() {
        check(CODES, SCALE, &[("  s_endpgm\n", "")], "global_store //^ error: execution runs off the end ... fix:");
        check(CODES, SCALE, &[("  global_store", "s_cbranch_execz .Lend\n  global_store")], "s_cbranch_execz //^ error: ");
        check(CODES, SCALE, &[("  global_store", "s_cbranch_execz .Lend\n  global_store"), ("  s_endpgm\n", "")],
            "global_store //^ error: execution runs off the end ... fix:");
    }
}
