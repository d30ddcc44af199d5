//! Turns the distances that are too short into findings: one for each place that needs padding.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::table::Basis;
use super::{Gap, Hazard, states_of};
use crate::checks::{Context, Findings};
use crate::paths::Hit;
use diagnostic::{Code, Diagnostic, Edit, Severity, counted};
use isa::{ControlOp, Op, Register};

pub const MISSING_WAIT_STATES: Code = Code {
    name: "missing-wait-states",
    summary: "An instruction comes too soon after one that it depends on",
    explanation: "On gfx900 to gfx950 the hardware does not check some dependencies, and the \
        second instruction then sees a stale value, often only now and then. Each instruction \
        between the two counts as one wait state, and `s_nop N` as N + 1. The distance must \
        hold on every path, round loops too. A scalar register that SALU has written again in \
        between is not waited for. Move other work in between, or pad with `s_nop`.\n\n\
        Source: \"Manually Inserted Wait States\" and the matrix chapter of the ISA guides; \
        LLVM's `GCNHazardRecognizer`. Each finding names its rule.",
};

pub const DISPUTED_WAIT_STATES: Code = Code {
    name: "disputed-wait-states",
    summary: "A distance is too short by a rule on which the sources disagree",
    explanation: "Like `missing-wait-states`, but LLVM, the ISA guides, published measurements \
        and shipped kernels do not agree that the padding is needed, and the finding says how \
        they differ. It is never an error. A rule that is broken on many lines is reported once, \
        with the count. Padding costs little; to go without it, silence this code.\n\n\
        These are notes, since LLVM pads them and most shipped kernels do not: a VALU mask that \
        is then a carry-in or a `v_cndmask` selector (gfx942, gfx950); a VGPR that DPP does not \
        move; M0 before a buffer load into LDS.\n\n\
        LLVM pads these, and the guides do not: a VALU write of EXEC before vector memory; a \
        write of a VGPR's low part; `v_accvgpr_read` before memory (gfx908); a load that \
        overwrites an MFMA's C or D; and an f64 multiply-add or store after an f64 MFMA.\n\n\
        Both pad these, and aiter ships without: an MFMA's result that is taken a register a \
        pass; `v_readlane` before a move of its SGPR; M0 before a global load into LDS. LLVM does \
        not pad two MFMAs of different depths or lengths on one accumulator (gfx942, gfx950).\n\n\
        Only the guides list a VALU write of VCC that is read by its SGPR number. Both exempt \
        overwriting the data of a wide buffer store with an SGPR offset, which has been \
        measured to corrupt it on gfx942 and gfx950. Both count an MFMA or a packed f32 \
        instruction in between as one wait state, though it may wait out the passes before it.",
};

/// A disputed rule that is broken on more lines than this is a habit, and is reported once.
const MOST_DISPUTED_LINES: usize = 3;
/// The same for any other rule.
const MOST_LINES: usize = 8;

/// A distance that is too short.
#[derive(Clone, Copy)]
pub struct Short {
    first: usize,
    second: usize,
    has: u8,
    hazard: Hazard,
    certain: bool,
}

/// A place that needs padding, with how many later instructions the same padding would fix.
struct Cause {
    short: Short,
    padding: u8,
    later: u64,
    /// The registers that may be wrong, each with the instruction at which it is.
    suspects: Vec<(usize, Register)>,
}

impl Short {
    pub fn of(first: usize, hit: Hit<Gap>) -> Option<Self> {
        let has = hit.state.states;
        let hazard = hit.state.hazard?;
        Some(Self { first, second: hit.index, has, hazard, certain: hit.certain })
    }

    fn lacks(&self) -> u8 {
        self.hazard.states - self.has
    }
}

pub fn report(cx: &Context, mut found: Vec<Short>, findings: &mut Findings) {
    found.sort_by_key(|it| {
        let is_habit = matches!(it.hazard.basis, Basis::Habit(_));
        (it.second, it.hazard.is_disputed(), is_habit, !it.certain, Reverse(it.lacks()))
    });
    let mut causes: Vec<Cause> = Vec::new();
    for same_place in found.chunk_by(|a, b| a.second == b.second) {
        let short = same_place[0];
        let padding = same_place.iter().map(Short::lacks).max().unwrap_or(0);
        match causes.last_mut().filter(|cause| same_place.iter().all(|it| cause.lies_in(cx, it))) {
            Some(cause) => {
                (cause.padding, cause.later) = (cause.padding.max(padding), cause.later + 1)
            }
            None => causes.push(Cause { short, padding, later: 0, suspects: Vec::new() }),
        }
        // What `first` reads may be what is overwritten too soon.
        let ends = |it: &Short| [it.first, it.second].map(|index| (index, it.hazard.register));
        if let Some(cause) = causes.last_mut() {
            cause.suspects.extend(same_place.iter().flat_map(ends));
        }
    }
    let mut by_rule: BTreeMap<_, Findings> = BTreeMap::new();
    for cause in causes {
        let Hazard { basis, says, .. } = cause.short.hazard;
        by_rule
            .entry((basis, says))
            .or_default()
            .push_weighted(cause.finding(cx), cause.padding.into());
    }
    for ((basis, _), found) in by_rule {
        let most_lines = match basis {
            Basis::Habit(_) => 1,
            Basis::Disputed(_) => MOST_DISPUTED_LINES,
            _ => MOST_LINES,
        };
        findings.absorb(found, most_lines);
    }
}

impl Cause {
    /// Whether padding here would also lengthen a later distance of the same standing.
    fn lies_in(&self, cx: &Context, later: &Short) -> bool {
        let here = self.short.second;
        cx.cfg.block_of(here) == cx.cfg.block_of(later.second)
            && !(here..later.second).contains(&later.first)
            && self.short.hazard.basis == later.hazard.basis
    }

    fn finding(&self, cx: &Context) -> Diagnostic {
        let Short { first, second, has, hazard, certain } = self.short;
        let Hazard { states, register, says, basis } = hazard;
        let instruction = cx.instruction(second);
        let subject = if instruction.reads.iter().any(|it| it.overlaps(register)) {
            format!("{register} is read")
        } else if instruction.writes.iter().any(|it| it.overlaps(register)) {
            format!("{register} is overwritten")
        } else {
            format!("this {} comes", instruction.mnemonic)
        };
        let message = format!(
            "{subject} too soon after the {} {}{}: has {}, needs {states} on {}",
            cx.instruction(first).mnemonic,
            cx.place(first, second),
            if certain { "" } else { ", if the branches between them can go that way" },
            counted(has, "wait state"),
            cx.processor().name,
        );
        let (code, source) = match basis {
            Basis::GuidesAndLlvm => (&MISSING_WAIT_STATES, "the ISA guides and LLVM agree"),
            Basis::Guides => (&MISSING_WAIT_STATES, "from the ISA guides"),
            Basis::Disputed(how) | Basis::Habit(how) => (&DISPUTED_WAIT_STATES, how),
        };
        let severity = match basis {
            Basis::Habit(_) => Severity::Note,
            _ if certain && !hazard.is_disputed() => Severity::Error,
            _ => Severity::Warning,
        };
        let finding = cx.finding(severity, code, second, message);
        let finding = cx.suspecting(finding, self.suspects.iter().copied());
        let finding = Diagnostic { count: 1 + self.later, ..finding }
            .with_related(cx.span(first), "the distance counts from here");
        let (title, index, edit) = self.fix(cx);
        finding.with_help(format!("{title}. The rule: {says} ({source})")).with_fix(
            title,
            cx.span(index),
            edit,
        )
    }

    /// Lengthens the `s_nop` that is just before, or else adds one.
    fn fix(&self, cx: &Context) -> (String, usize, Edit) {
        let second = self.short.second;
        let before =
            second.checked_sub(1).filter(|&it| cx.cfg.block_of(it) == cx.cfg.block_of(second));
        if let Some(nop) = before.filter(|&it| cx.instruction(it).op == Op::Control(ControlOp::Nop))
        {
            let count = states_of(cx.instruction(nop)) - 1;
            let [old, new] = [count, count + self.padding].map(|it| format!("s_nop {it}"));
            if count + self.padding <= 15 && cx.is_written_as(nop, &old) {
                return (format!("use `{new}`"), nop, Edit::Replace { old, new });
            }
        }
        let sizes = [self.padding.min(16), self.padding.saturating_sub(16)].into_iter();
        let nops: Vec<_> =
            sizes.filter(|&it| it > 0).map(|it| format!("s_nop {}", it - 1)).collect();
        (format!("insert `{}`", nops.join("` and `")), second, Edit::InsertBefore(nops.join("\n")))
    }
}
