//! The wave size of the descriptor, against that of the metadata and of the code's lane masks.

use super::declarations::Declaration::{Directive, Key};
use super::{Context, Findings};
use diagnostic::{Code, Severity};
use isa::{Op, Register, ScalarFunction, ScalarOp};

pub const CODES: &[Code] = &[WAVE_SIZE];

const WAVE_SIZE: Code = Code {
    name: "wave-size",
    summary: "The descriptor, the metadata and the code disagree on the wave size",
    explanation: "Hardware goes by the descriptor: gfx9 always runs 64 lanes, and from gfx10 on \
        `.amdhsa_wavefront_size32` chooses. The runtime reports the metadata's `.wavefront_size` to \
        the host program. In a wave of 64, a 32-bit `saveexec` leaves lanes 32 to 63 running.",
};

pub fn check(cx: &Context, findings: &mut Findings) {
    let lanes = cx.kernel.wave_size();
    let chosen_at = cx.declared_at(Directive(".amdhsa_wavefront_size32"));
    if let Some(stated) =
        cx.kernel.metadata.as_ref().map(|it| it.wave_size).filter(|&it| it != lanes)
    {
        let key = Key(".wavefront_size");
        let (message, chosen_at) = match cx.processor().supports_wave_size(stated) {
            true => (format!("the descriptor asks for waves of {lanes}"), chosen_at.clone()),
            false => {
                (format!("this kernel runs waves of {lanes} on {}", cx.processor().name), None)
            }
        };
        let message = format!("`.wavefront_size` is {stated}, but {message}");
        let finding = cx.finding_about(Severity::Error, &WAVE_SIZE, key, message);
        findings.push(cx.setting(finding.with_related(chosen_at, "the descriptor"), key, lanes));
    }
    let masks_half = |&index: &usize| {
        let instruction = cx.instruction(index);
        matches!(instruction.op, Op::Scalar(ScalarOp { function: ScalarFunction::SaveExec(_), .. }))
            && instruction.writes.contains(&Register::EXEC.for_wave(32))
    };
    if let Some(index) = cx.cfg.instructions().find(masks_half).filter(|_| lanes == 64) {
        let message = "this masks only lanes 0 to 31, and the descriptor asks for waves of 64";
        let finding = cx.finding(Severity::Warning, &WAVE_SIZE, index, message);
        let help = "use the `_b64` form, or set `.amdhsa_wavefront_size32 1`";
        findings.push(finding.with_help(help).with_related(chosen_at, "the descriptor"));
    }
}

#[cfg(test)]
#[rustfmt::skip]
mod tests {
    use super::CODES;
    use crate::checks::test_edits::{SCALE, check, plain_for};

    #[test]
    fn every_part_must_have_the_same_wave_size() {
        check(CODES, SCALE, &[("wavefront_size: 64", "wavefront_size: 32")],
            ".wavefront_size //^ error: `.wavefront_size` is 32, but this kernel runs waves of 64 on gfx942 ... fix:");
        let rdna = plain_for("gfx1030");
        let masks = ("s_endpgm", "s_and_saveexec_b32 s3, s6\ns_endpgm");
        let stated = ("size: 32", "size: 64");
        check(CODES, &rdna, &[masks], "");
        check(CODES, &rdna, &[masks, stated, (".end_amdhsa_k", ".amdhsa_wavefront_size32 0\n.end_amdhsa_k")],
            "saveexec //^ warning: this masks only lanes 0 to 31");
    }
}
