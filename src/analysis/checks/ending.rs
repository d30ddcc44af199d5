//! Paths that leave the kernel's code without ending the wave.

use super::{Context, Findings};
use crate::analysis::cfg::{Block, Exit};
use crate::diagnostic::{Code, Diagnostic, Edit, Severity, Span};
use crate::isa::{ControlOp, Op};

pub const CODES: &[Code] = &[RUNS_OFF_END];

const RUNS_OFF_END: Code = Code {
    name: "runs-off-end",
    summary: "Execution can leave the kernel's code without reaching `s_endpgm`",
    explanation: "Nothing stops a wave at the end of a kernel. It runs whatever follows, be that \
        another kernel, padding or data, and usually ends in a fault or a hang.",
};

pub fn check(cx: &Context, findings: &mut Findings) {
    let exits = || cx.cfg.blocks.iter().map(|block| (block, block.exit));
    let ends: Vec<_> = exits().filter(|it| it.1 == Exit::OffEnd).map(|it| it.0).collect();
    ends.iter().for_each(|block| findings.push(off_the_end(cx, block)));
    for (block, exit) in exits() {
        let Exit::Astray(address) = exit else { continue };
        let follows = |end: &&Block| {
            let last = &cx.program.code[end.last()];
            last.address + 4 * last.instruction.words.len() as u64 == address
        };
        if !ends.iter().any(follows) {
            let message = format!("this goes to {address:#x}, where no instruction starts");
            let finding = cx.finding(Severity::Error, &RUNS_OFF_END, block.last(), message);
            findings
                .push(finding.with_help("a label at the very end needs an `s_endpgm` after it"));
        }
    }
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
    let goes_astray = cx.cfg.blocks.iter().any(|block| matches!(block.exit, Exit::Astray(_)));
    let is_label =
        |line: &u32| text(*line).split_whitespace().next().is_some_and(|it| it.ends_with(':'));
    let at =
        (own.line + 1..own.line + 4).find(is_label).filter(|_| goes_astray).unwrap_or(own.line);
    let (line, indent) = (text(at), text(own.line).len() - text(own.line).trim_start().len());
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
    use crate::analysis::checks::slips::{SCALE, check};

    #[test]
    fn every_path_must_end() {
        check(CODES, SCALE, &[("  s_endpgm\n", "")], "global_store => error: execution runs off the end (fix)");
        check(CODES, SCALE, &[("  global_store", "s_cbranch_execz .Lend\n  global_store")], "s_cbranch_execz => error: ");
        check(CODES, SCALE, &[("  global_store", "s_cbranch_execz .Lend\n  global_store"), ("  s_endpgm\n", "")],
            "global_store => error: execution runs off the end (fix)");
    }
}
