//! Paths that leave the kernel's code without ending the wave.

use super::{Context, Findings};
use crate::analysis::cfg::Exit;
use crate::diagnostic::{Code, Edit, Severity};
use crate::isa::{ControlOp, Op};

pub const CODES: &[Code] = &[RUNS_OFF_END];

const RUNS_OFF_END: Code = Code {
    name: "runs-off-end",
    summary: "Execution can leave the kernel's code without reaching `s_endpgm`",
    explanation: "Nothing stops a wave at the end of a kernel. It runs whatever follows, be that \
        another kernel, padding or data, and usually ends in a fault or a hang.",
};

pub fn check(cx: &Context, findings: &mut Findings) {
    for block in &cx.cfg.blocks {
        match block.exit {
            Exit::OffEnd => {
                // Alignment fills with no-ops, which are not the line to look at.
                let is_written =
                    |&index: &usize| cx.instruction(index).op != Op::Control(ControlOp::Nop);
                let last = block.instructions.clone().rfind(is_written).unwrap_or(block.last());
                let message = "execution runs off the end of the kernel after this instruction";
                let mut finding = cx.finding(Severity::Error, &RUNS_OFF_END, last, message);
                finding.help = Some("end every path with `s_endpgm`".into());
                let span = cx.span(last).filter(|_| finding.related.is_empty());
                if let Some(line) = span.as_ref().and_then(|span| cx.program.source.text(span)) {
                    let indent = &line[..line.len() - line.trim_start().len()];
                    let edit = Edit::Replace {
                        old: line.into(),
                        new: format!("{line}\n{indent}s_endpgm"),
                    };
                    finding = finding.with_fix("add s_endpgm", span, edit);
                }
                findings.push(finding);
            }
            Exit::Astray(address) => {
                let message = format!("this goes to {address:#x}, where no instruction starts");
                let finding = cx.finding(Severity::Error, &RUNS_OFF_END, block.last(), message);
                findings.push(
                    finding.with_help("a label at the very end needs an `s_endpgm` after it"),
                );
            }
            _ => {}
        }
    }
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
    }
}
