//! Wait states on gfx9: instructions that come too soon after one that they depend on.
//!
//! Hardware does not check these distances. Every instruction counts 1 and `s_nop N` counts N + 1,
//! on every path.

mod class;
mod hazard;
mod mfma;
mod report;
mod table;

use std::rc::Rc;

use super::{Context, Findings, Table};
use crate::paths::{Hit, Verdict};
use class::Class;
use diagnostic::Code;
use isa::{Feature, Instruction, Matrix, Register, Unit};
use mfma::Mfma;
use table::{Basis, RULES, written};

pub const CODES: &[Code] = &[report::MISSING_WAIT_STATES, report::DISPUTED_WAIT_STATES];

/// What the rules need to know of an instruction.
#[derive(Clone, Copy, Default)]
struct Traits {
    class: Class,
    /// One bit for each of [`RULES`] in which it can be the first, and the second.
    as_first: u64,
    as_second: u64,
    /// The most that anything needs after it.
    reach: u8,
    mfma: Option<Mfma>,
}

struct Checker<'a> {
    cx: &'a Context<'a>,
    traits: Table<Rc<Traits>>,
    column: usize,
    /// The numbered SGPRs that hold VCC: the last two of the allocation, which comes in sixteens.
    vcc_alias: Register,
}

const STALLS: Basis = Basis::Disputed(
    "LLVM and the ISA guides count each MFMA and packed f32 instruction as 1, though it holds the \
     wave for the passes of the MFMA before, which would be enough",
);
const LANDS_IN_ORDER: Basis = Basis::Disputed(
    "LLVM and the ISA guides wait for the whole result, but aiter ships kernels that take each \
     register as its pass ends",
);

pub fn check(cx: &Context, findings: &mut Findings) {
    if !cx.processor().has(Feature::WaitStates) {
        return;
    }
    let checker = Checker::new(cx);
    let mut found = Vec::new();
    for first in cx.cfg.instructions().filter(|&index| checker.traits[index].reach > 0) {
        // Kept apart, since a path ends at its first hit and a doubtful one must not hide the other.
        let mut any_disputed = false;
        let mut hits = checker.follow(first, |it| {
            any_disputed |= it.is_disputed();
            !it.is_disputed()
        });
        if any_disputed {
            hits.extend(checker.follow(first, Hazard::is_disputed));
        }
        found.extend(hits.into_iter().filter_map(|hit| report::Short::of(first, hit)));
    }
    report::report(cx, found, findings);
}

impl<'a> Checker<'a> {
    fn new(cx: &'a Context<'a>) -> Self {
        let column = (cx.processor().matrix as usize).saturating_sub(Matrix::Gfx908 as usize);
        let rules = || RULES.iter().zip(0..).filter(|(rule, _)| rule.states[column] > 0);
        let mut by_class = rustc_hash::FxHashMap::default();
        let traits = cx.table_by_encoding(|instruction| {
            let class = class::of(instruction);
            let traits = *by_class.entry(class).or_insert_with(|| {
                let firsts = || rules().filter(|(rule, _)| rule.first & class != 0);
                let seconds = rules().filter(|(rule, _)| rule.second & class != 0);
                Traits {
                    class,
                    as_first: firsts().map(|(_, bit)| 1 << bit).sum(),
                    as_second: seconds.map(|(_, bit)| 1 << bit).sum(),
                    reach: firsts().map(|(rule, _)| rule.states[column]).max().unwrap_or(0),
                    mfma: None,
                }
            });
            let mfma = Mfma::of(instruction);
            Rc::new(Traits { mfma, reach: mfma.map_or(traits.reach, |_| mfma::LONGEST), ..traits })
        });
        let allocated = cx.kernel.descriptor.sgprs().unwrap_or(0).next_multiple_of(16) as u16;
        let vcc_alias = Register::sgprs(allocated.saturating_sub(2), 2);
        Self { cx, traits, column, vcc_alias }
    }

    /// The instructions that come too soon after `first`, by the rules that `counts` accepts.
    fn follow(&self, first: usize, mut counts: impl FnMut(&Hazard) -> bool) -> Vec<Hit<Gap>> {
        let Traits { class, reach, mfma, .. } = *self.traits[first];
        let written = &self.cx.instruction(first).writes;
        let start = Gap { busy_until: mfma.map_or(0, |it| it.passes - 1), ..Gap::default() };
        self.cx.paths.follow(first, start, |gap, second| {
            let next = &self.traits[second];
            // Another MFMA may issue in the last pass, and packed f32 only after it.
            if next.class & class::PACKED_F32 != 0 && gap.busy_until > 0 {
                gap.stalled = gap.stalled.max(gap.busy_until + 1).min(reach);
            }
            if let Some(next) = next.mfma {
                gap.stalled = gap.stalled.max(gap.busy_until).min(reach);
                gap.busy_until = gap.stalled + next.passes;
            }
            self.hazards(first, second, gap.follows_f64, |mut hazard| {
                let landing = mfma.filter(|_| next.mfma.is_none() && next.class & class::VALU != 0);
                let landed =
                    landing.and_then(|it| it.landed(self.cx.instruction(second), gap.is_draining));
                if !hazard.is_disputed() && hazard.states <= gap.stalled {
                    hazard.basis = STALLS;
                } else if !hazard.is_disputed() && landed.is_some_and(|it| it <= gap.stalled) {
                    hazard.basis = LANDS_IN_ORDER;
                    gap.is_draining = true;
                }
                let worst = gap.hazard.map_or(gap.states, |it| it.states);
                let live = (0..)
                    .zip(written)
                    .all(|(bit, it)| gap.replaced >> bit & 1 == 0 || !it.overlaps(hazard.register));
                if hazard.states > worst && live && counts(&hazard) {
                    gap.hazard = Some(hazard);
                }
            });
            if gap.hazard.is_some() {
                return Verdict::Found;
            }
            let instruction = self.cx.instruction(second);
            if class & class::WRITES_SCALAR != 0 && instruction.unit() == Unit::Scalar {
                let whole = instruction.writes.iter().skip(instruction.partial_write.into());
                for (bit, &result) in (0..).zip(written) {
                    gap.replaced |= u8::from(whole.clone().any(|it| it.covers(result))) << bit;
                }
            }
            let states = states_of(instruction);
            gap.states += states;
            gap.stalled = reach.min(gap.stalled + states);
            gap.follows_f64 = next.class & class::MFMA_F64 != 0;
            let superseded = mfma.zip(next.mfma).is_some_and(|(old, new)| new.d.covers(old.d));
            if gap.states >= reach || superseded { Verdict::Stop } else { Verdict::Continue }
        })
    }

    /// Tells `found` of every rule that joins two instructions.
    fn hazards(&self, first: usize, second: usize, past_f64: bool, mut found: impl FnMut(Hazard)) {
        let one = self.cx.instruction(first);
        let two = self.cx.instruction(second);
        let earlier = &self.traits[first];
        let later = &self.traits[second];
        let mut rules = earlier.as_first & later.as_second;
        while let Some(rule) = RULES.get(rules.trailing_zeros() as usize) {
            rules &= rules - 1;
            if let Some(register) = (rule.link)(one, two) {
                let states = rule.states[self.column];
                found(Hazard { states, register, says: rule.says, basis: rule.basis });
            }
        }
        let unit = self.cx.processor().matrix;
        let is = |traits: &Traits, class| traits.class & class != 0;
        let special = match (&earlier.mfma, &later.mfma) {
            (Some(mfma), Some(next)) => mfma.before_mfma(next, unit),
            (Some(mfma), None) => mfma.before_other(two, later.class, unit),
            _ if past_f64 && unit == Matrix::Gfx90a && is(later, class::VMEM | class::LDS) => {
                across_f64(one, two).filter(|_| is(earlier, class::VALU))
            }
            _ if is(earlier, class::WRITES_SCALAR) && is(later, class::VALU) => {
                self.through_alias(one, two)
            }
            _ => None,
        };
        special.into_iter().for_each(found);
    }

    fn through_alias(&self, first: &Instruction, second: &Instruction) -> Option<Hazard> {
        let names = [(Register::VCC, self.vcc_alias), (self.vcc_alias, Register::VCC)];
        let register = names.into_iter().find_map(|(as_written, as_read)| {
            written(first, [as_written])?;
            second.reads.iter().find_map(|it| it.shared(as_read))
        });
        Some(Hazard {
            states: 1,
            register: register.filter(|_| self.vcc_alias.is_sgpr())?,
            says: "VALU writes VCC under one name and VALU reads it under its SGPR number",
            basis: Basis::Disputed("the ISA guides list this, but LLVM never names VCC by number"),
        })
    }
}

/// gfx90a leaves out two wait states that it otherwise supplies.
fn across_f64(first: &Instruction, second: &Instruction) -> Option<Hazard> {
    Some(Hazard {
        states: 2,
        register: written(first, second.reads.iter().copied().filter(|it| it.is_vector()))?,
        says: "an f64 MFMA lies between a VALU write and a memory read of one register",
        basis: Basis::Disputed("LLVM pads this for a fault of gfx90a that no ISA guide lists"),
    })
}

#[cfg(test)]
mod tests;
use hazard::{Gap, Hazard, states_of};
