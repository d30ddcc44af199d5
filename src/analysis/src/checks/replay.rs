//! Runs of memory instructions that cannot be replayed after a page fault.

use super::{Context, Findings};
use crate::RegisterSet;
use diagnostic::{Code, Edit, Severity};
use isa::{Feature, Unit};

pub const CODES: &[Code] = &[UNSAFE_REPLAY];

pub const UNSAFE_REPLAY: Code = Code {
    name: "unsafe-replay",
    summary: "A run of loads overwrites a register that it needs if it is replayed",
    explanation: "With XNACK on, a page fault makes the wave issue a whole run of adjacent scalar or \
        vector memory instructions again. If one of them has by then overwritten an address of the \
        run, the second try uses the wrong one. Any other instruction ends the run. This is a warning \
        for an `xnack+` target, a note for one that leaves XNACK open, and nothing for `xnack-`.\n\n\
        On gfx1250, once a kernel has set MODE's `REPLAY_MODE`, nothing may overwrite a source of a \
        memory instruction until `s_wait_xcnt`, or a wait for its result, says that it is translated.\n\n\
        Source: LLVM's `GCNHazardRecognizer` and `SIInsertWaitcnts`.",
};

pub fn check(cx: &Context, findings: &mut Findings) {
    let target = cx.program.object.target;
    if !target.processor.has_xnack
        || target.xnack == Some(false)
        || !target.has(Feature::ReplaysScalarRuns)
    {
        return;
    }
    let severity = if target.xnack.is_some() { Severity::Warning } else { Severity::Note };
    let replays = |unit| {
        unit == Unit::ScalarMemory
            || unit == Unit::VectorMemory && target.has(Feature::ReplaysVectorRuns)
    };
    let mut found = Findings::default();
    let mut run: Option<Run> = None;
    for index in cx.cfg.instructions() {
        let instruction = cx.instruction(index);
        let unit = instruction.unit();
        if !replays(unit) {
            continue;
        }
        let earlier = run.take().filter(|run| run.unit == unit && run.last + 1 == index);
        let joined = earlier.filter(|run| run.written != RegisterSet::default());
        let mut longer = joined.unwrap_or(Run::new(unit)).with(cx, index);
        let clash = longer.read.within(&longer.written).first().filter(|_| joined.is_some());
        if let Some(register) = clash {
            let message = format!(
                "this run of memory instructions overwrites {register}, which it reads again if XNACK replays it"
            );
            let finding = cx.finding(severity, &UNSAFE_REPLAY, index, message);
            let finding = finding.with_help("end the run before this, or build for `xnack-`");
            let edit = Edit::InsertBefore("s_nop 0".into());
            found.push(finding.with_fix("insert `s_nop 0`", cx.span(index), edit));
            longer = Run::new(unit).with(cx, index);
        }
        run = Some(longer);
    }
    findings.absorb(found, if severity == Severity::Note { 1 } else { usize::MAX });
}

#[derive(Clone, Copy)]
struct Run {
    unit: Unit,
    last: usize,
    read: RegisterSet,
    written: RegisterSet,
}

impl Run {
    fn new(unit: Unit) -> Self {
        Self { unit, last: 0, read: RegisterSet::default(), written: RegisterSet::default() }
    }

    fn with(mut self, cx: &Context, index: usize) -> Self {
        let instruction = cx.instruction(index);
        instruction.reads.iter().for_each(|&it| self.read.insert(it));
        instruction.writes.iter().for_each(|&it| self.written.insert(it));
        Self { last: index, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::check;

    #[test]
    fn the_target_decides_how_much_it_matters() {
        let loads = "s_load_dword s4, s[0:1], 0\ns_load_dword s0, s[0:1], 4";
        let expect = |severity| format!("{loads}\n//^ {severity} unsafe-replay: overwrites s0");
        check(super::check, "gfx942:xnack+", &expect("warning"));
        check(super::check, "gfx942", &expect("note"));
        check(super::check, "gfx942:xnack-", loads);
        check(super::check, "gfx942:xnack+", "s_load_dwordx2 s[0:1], s[0:1], 0");
    }
}
