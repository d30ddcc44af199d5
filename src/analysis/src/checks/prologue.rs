//! The 256 bytes that preloading firmware skips: that they are there, and hold nothing of the body.

use super::declarations::Declaration::{self, Directive};
use super::entry_registers::KERNARG_POINTER;
use super::{Context, Findings, fallback};
use crate::RegisterSet;
use crate::cfg::Exit;
use crate::kernargs::{Tag, Trail};
use crate::liveness::entry_registers;
use diagnostic::{Code, Diagnostic, Edit, Severity};
use isa::{Branch, ControlOp, Op, Register, Unit};

pub const CODES: &[Code] = &[MISSING_PROLOGUE, EMPTY_PROLOGUE, fallback::FALLBACK_MISMATCH];

pub const MISSING_PROLOGUE: Code = Code {
    name: "missing-prologue",
    summary: "A kernel that preloads arguments does not start its body at byte 256",
    explanation: "On gfx90a, gfx942 and gfx950, firmware that preloads starts the kernel 256 bytes \
        past its label, whatever is there. The first 256 bytes are for older firmware and MI210: \
        load the same SGPRs, wait, and branch to the body, which follows `.p2align 8`. gfx1250 \
        has no prologue.",
};

const EMPTY_PROLOGUE: Code = Code {
    name: "empty-prologue",
    summary: "The first 256 bytes of a kernel that preloads do not load its arguments",
    explanation: "rocRoller and Tensile fill the prologue with no-ops, which is right wherever the \
        firmware preloads. On older firmware and on MI210 the kernel runs with undefined \
        arguments, and HIP cannot tell which firmware it has. `wavebench new` writes a prologue \
        that works on both.",
};

const LENGTH: Declaration = Directive(".amdhsa_user_sgpr_kernarg_preload_length");

pub fn check(cx: &Context, findings: &mut Findings) {
    let (Some(address), Some(_)) = (cx.kernel.preload_entry(), cx.cfg.entry) else { return };
    // With the pointer elsewhere every preloaded SGPR is off too, which is the same fault.
    if findings.iter().any(|it| it.code == KERNARG_POINTER.name && it.is_error()) {
        return;
    }
    let skipped = || cx.cfg.instructions().take_while(|&it| cx.program.code[it].address < address);
    let skipped: Vec<usize> =
        skipped().filter(|&it| cx.program.code[it].address >= cx.kernel.entry).collect();
    let Some(fallback) = &cx.kernargs.fallback else {
        let place = if address < cx.kernel.end {
            "in the middle of an instruction"
        } else {
            "past the end of this kernel"
        };
        return findings.push(missing(cx, &skipped, &format!("which is {place}")));
    };
    if let Some(what) = skipped_work(cx, fallback, &skipped) {
        findings.push(missing(cx, &skipped, &what));
    } else if skipped.iter().all(|&index| cx.instruction(index).writes.is_empty()) {
        let message = "this prologue loads nothing, so the kernel needs firmware that preloads";
        skipped.first().into_iter().for_each(|&it| {
            findings.push(cx.finding(Severity::Note, &EMPTY_PROLOGUE, it, message))
        });
    } else if cx.kernargs.layout.entry.kernarg_ptr().is_some() {
        fallback::compare(cx, findings, fallback, &skipped);
    }
}

/// Words for some work of the body's that lies in the skipped bytes, if any does.
fn skipped_work(cx: &Context, fallback: &Trail, skipped: &[usize]) -> Option<String> {
    let main = &cx.kernargs.main;
    let body = cx.cfg.blocks[cx.cfg.preload_entry?].instructions.start;
    let is_body = |&index: &usize| {
        let is_vector = !matches!(
            cx.instruction(index).unit(),
            Unit::Scalar | Unit::ScalarMemory | Unit::Control
        );
        let wants_preload = fallback
            .uses_at(index)
            .iter()
            .any(|it| it.certain && it.fact.tag == Tag::NotPreloaded && it.operand.count == 1);
        !main.reaches(cx.cfg, index) && (is_vector || wants_preload)
    };
    let runs_in = skipped.last().and_then(|&last| cx.cfg.block_of(last)).is_some_and(|id| {
        let block = &cx.cfg.blocks[id];
        block.instructions.end == body
            && cx.instruction(block.last()).op != Op::Control(ControlOp::Branch(Branch::Always))
            && block.exit != Exit::End
    });
    let ends_early = cx
        .cfg
        .blocks
        .iter()
        .filter(|it| it.exit == Exit::End)
        .any(|it| skipped.contains(&it.last()));
    if let Some(&index) = skipped.iter().find(|it| (runs_in || ends_early) && is_body(it)) {
        return Some(format!(
            "and so skips the `{}` {}",
            cx.instruction(index).mnemonic,
            cx.place(index, body)
        ));
    }
    let (register, index) = unset_read(cx, skipped)?;
    Some(format!("and so skips the write to {register}, which is used {}", cx.place(index, body)))
}

/// A register that the body reads and that only the skipped bytes write.
fn unset_read(cx: &Context, skipped: &[usize]) -> Option<(Register, usize)> {
    let mut only_skipped = RegisterSet::default();
    skipped
        .iter()
        .flat_map(|&it| &cx.instruction(it).writes)
        .for_each(|&it| only_skipped.insert(it));
    let given = entry_registers(cx.kernel);
    let mut found = None;
    cx.kernargs.main.visit(cx.program, cx.cfg, |index, state| {
        let unset = |run: &&Register| {
            only_skipped.contains(**run)
                && !given.intersects(**run)
                && !state.written.intersects(**run)
        };
        found = found.or_else(|| Some((*cx.instruction(index).reads.iter().find(unset)?, index)));
    });
    found
}

fn missing(cx: &Context, skipped: &[usize], what: &str) -> Diagnostic {
    let message = format!("preloading firmware enters at byte 256, {what}");
    let Some(block) = cx.cfg.entry.map(|id| &cx.cfg.blocks[id]) else {
        return cx.finding_about(Severity::Error, &MISSING_PROLOGUE, LENGTH, message);
    };
    // A prologue that is there but for its padding ends in a branch to the body.
    let is_scalar =
        |index| matches!(cx.instruction(index).unit(), Unit::ScalarMemory | Unit::Control);
    let is_prologue = block.exit == Exit::Branch && block.instructions.clone().all(is_scalar);
    let body = block.successors.first().map(|&id| cx.cfg.blocks[id].instructions.start);
    let body = body.filter(|it| is_prologue && block.successors.len() == 1 && skipped.contains(it));
    let finding = cx
        .finding(
            Severity::Error,
            &MISSING_PROLOGUE,
            body.unwrap_or(block.instructions.start),
            message,
        )
        .with_related(cx.declared_at(LENGTH), "preloading is asked for here");
    match body {
        Some(body) => finding.with_help("put `.p2align 8` before the body").with_fix(
            "add .p2align 8",
            cx.span(body),
            Edit::InsertBefore(".p2align 8".into()),
        ),
        None => finding.with_help(
            "start with loads of the preloaded SGPRs, a wait and a branch, and put `.p2align 8` \
             before the body",
        ),
    }
}

#[cfg(test)]
#[rustfmt::skip]
mod tests {
    use super::CODES;
    use crate::checks::test_edits::{SCALE, check, edited};

    const PADDING: (&str, &str) = (".p2align 8\n.Lbody", ".Lbody");

    fn prologue() -> &'static str {
        &SCALE[SCALE.find("  s_load_dwordx2").unwrap()..SCALE.find(".p2align 8\n.Lbody").unwrap()]
    }

    #[test]
    fn the_body_must_start_at_byte_256() {
        check(CODES, SCALE, &[PADDING],
            "s9, s[0:1] //^ error: preloading firmware enters at byte 256, which is past the end of this kernel ... fix:");
        let long = edited(SCALE, &[PADDING, ("s_nop 4", ".rept 64\ns_nop 4\n.endr")]);
        check(CODES, &long, &[], "s9, s[0:1] //^ error: preloading firmware enters at byte 256, and so skips ... fix:");
        check(CODES, &long, &[(prologue(), "")], "s9, s[0:1] //^ error: preloading firmware enters at byte 256, and so skips");
        check(CODES, SCALE, &[("s_branch", "s_mov_b32 s8, 6\ns_branch"), ("s7, 6", "v0, s8")],
            "s[2:3], s[0:1] //^ error: preloading firmware enters at byte 256, and so skips the write to s8");
    }

    #[test]
    fn a_prologue_of_no_ops_is_a_note() {
        check(CODES, SCALE, &[(prologue(), "s_nop 0\n")], "s_nop 0 //^ note: this prologue loads nothing");
    }

    #[test]
    fn both_entries_must_leave_the_same_values() {
        check(CODES, include_str!("../../../../tests/cases/preload_prologue_offset/bad.s"), &[],
            "s4, s[0:1], 0xc //^ error: the fallback entry puts `start` in s4, where preloading puts `step` ... fix:");
        check(CODES, SCALE, &[("s_load_dword s6, s[0:1], 0x10", "")],
            "s_waitcnt //^ error: the fallback entry does not load s6, where preloading puts `count` ... fix:");
        check(CODES, SCALE, &[("s_load_dword s6,", "s_load_dwordx2 s[6:7],")],
            "s[6:7] //^ error: the fallback entry puts `a` in s7, where preloading puts the workgroup id x");
    }

    #[test]
    fn entries_may_differ_until_they_join() {
        let join = "s_mov_b32 s8, s6\n.Ljoin:\n  s_load_dword s9";
        check(CODES, SCALE, &[("s_load_dword s6", "s_load_dword s8"), ("s_branch .Lbody", "s_branch .Ljoin"),
            ("  s_load_dword s9", join), ("vcc, s6", "vcc, s8")], "");
    }
}
