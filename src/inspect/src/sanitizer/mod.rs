//! The sanitizer: an observer that finds the bugs which hardware hides.
//!
//! It only looks, so a launch computes the same with it as without. Each check keeps its own state
//! and its own [`Occurrences`], which are merged in workgroup order and turned into
//! findings once the launch is over. No check depends on the order in which waves happened to run,
//! but for what a wave learns from a flag.

mod barriers;
mod bounds;
mod descriptors;
mod global;
mod lds_races;
mod offsets;
mod reach;
mod runs;
mod sizes;
mod stretches;
#[cfg(test)]
mod tests;
mod undefined;
mod waits;
mod wmma;

use std::ops::Range;

use crate::effect::Area;
use crate::facts::{FactTable, Facts, FlagRead, Interest, Role, Transfer};
use crate::occurrences::{Moment, Occurrences};
use base::Cancel;
use code_object::Located;
use diagnostic::{Code, Diagnostic, Site};
use dispatch::{End, Options, Progress};
use emulator::instructions::is_skipped;
use emulator::memory::{Access, AccessKind, Regular, Space};
use emulator::state::Wave;
use emulator::{Barrier, Context, GridObserver, GridRun, Observer, Workgroup, run_grid};
use isa::{Feature, Instruction};
use reach::Reach;
use runs::{Run, RunTable};
use stretches::{Passage, Stretch, StretchTable};

/// The kinds of finding that it gives, beside those that it shares with the static checks.
pub fn codes() -> impl Iterator<Item = &'static Code> {
    const OWN: &[Code] = &[
        bounds::OUT_OF_BOUNDS,
        descriptors::BAD_BUFFER_DESCRIPTOR,
        sizes::SIZE_OVERFLOW,
        offsets::OFFSET_OVERFLOW,
        undefined::UNINITIALISED,
        wmma::WMMA_HALVES_DIFFER,
        lds_races::LDS_RACE,
        barriers::DIVERGENT_BARRIER,
    ];
    OWN.iter().chain(&global::CODES)
}

/// Runs a launch under the sanitizer, and adds what it finds to the outcome.
pub fn run(
    context: &Context,
    options: &Options,
    cancel: &Cancel,
    progress: &mut dyn FnMut(Progress),
) -> GridRun {
    run_with(context, &global::Launch::logged(context), options, cancel, progress)
}

/// The same, but it keeps no log of global memory, which takes time and room. If waves turn out to
/// meet there, it stops and gives nothing, and the launch must start again under [`run`].
pub fn try_run(
    context: &Context,
    options: &Options,
    cancel: &Cancel,
    progress: &mut dyn FnMut(Progress),
) -> Option<GridRun> {
    let launch = global::Launch::screened(context);
    let stop = Cancel::default();
    let run = run_with(context, &launch, options, &stop, &mut |so_far| {
        progress(so_far);
        if cancel.is_cancelled() || launch.needs_log() {
            stop.cancel();
        }
    });
    (cancel.is_cancelled() || !launch.needs_log()).then_some(run)
}

fn run_with(
    context: &Context,
    launch: &global::Launch,
    options: &Options,
    cancel: &Cancel,
    progress: &mut dyn FnMut(Progress),
) -> GridRun {
    let fact_table = FactTable::new(context);
    let stretch_table = StretchTable::new(context);
    let run_table = RunTable::new(context, &stretch_table);
    let sanitizer = || Sanitizer::new(context, &fact_table, &stretch_table, &run_table, launch);
    let (mut run, summary) = run_grid(context, options, cancel, progress, sanitizer);
    if run.outcome.end != End::Cancelled {
        let mut findings = summary.findings(context, &fact_table, launch);
        tracing::debug!(findings = findings.len(), "sanitized");
        undefined::explain_fault(&mut run.outcome.diagnostics, &mut findings);
        run.outcome.diagnostics.extend(findings);
    }
    run
}

/// Watches one workgroup at a time.
struct Sanitizer<'a> {
    context: &'a Context<'a>,
    fact_table: &'a FactTable,
    stretch_table: &'a StretchTable,
    run_table: &'a RunTable<'a>,
    /// The stretch that the running wave has been let through.
    passing: Option<Passing<'a>>,
    /// The rest of the last stretch that failed its check, and of the last run that did.
    refused: Range<usize>,
    watched: Range<usize>,
    workgroup: [u32; 3],
    /// The running instruction, if it reaches memory.
    transfer: Option<&'a Facts>,
    /// Of its latest access.
    reach: Reach,
    bounds: bounds::Check<'a>,
    descriptors: Occurrences<descriptors::BadDescriptor>,
    waits: waits::Check<'a>,
    undefined: undefined::Check<'a>,
    lds_races: lds_races::Check<'a>,
    global: global::Recorder<'a>,
    sizes: sizes::Check,
    /// It watches every instruction, so it is there only if it can find something.
    offsets: Option<offsets::Check>,
    wmma: Occurrences<wmma::Difference>,
    barriers: barriers::Check,
}

/// A stretch, and its wave's step and EXEC at its start.
#[derive(Clone, Copy)]
struct Passing<'a>(&'a Stretch, u64, u64);

/// What some workgroups have shown.
#[derive(Default)]
struct Summary {
    bounds: Occurrences<bounds::OutOfBounds>,
    descriptors: Occurrences<descriptors::BadDescriptor>,
    waits: Occurrences<waits::EarlyUse>,
    undefined: Occurrences<undefined::Use>,
    lds_races: Occurrences<lds_races::Conflict>,
    global: global::Log,
    sizes: Occurrences<sizes::Overflow>,
    offsets: Occurrences<offsets::Overflow>,
    wmma: Occurrences<wmma::Difference>,
    barriers: Occurrences<barriers::Absence>,
}

impl<'a> Sanitizer<'a> {
    fn new(
        context: &'a Context<'a>,
        fact_table: &'a FactTable,
        stretch_table: &'a StretchTable,
        run_table: &'a RunTable<'a>,
        launch: &'a global::Launch,
    ) -> Self {
        Self {
            context,
            fact_table,
            stretch_table,
            run_table,
            passing: None,
            refused: 0..0,
            watched: 0..0,
            workgroup: [0; 3],
            transfer: None,
            reach: Reach::default(),
            bounds: bounds::Check::new(context),
            descriptors: Occurrences::default(),
            waits: waits::Check::new(context),
            undefined: undefined::Check::new(context),
            lds_races: lds_races::Check::new(context),
            global: global::Recorder::new(context, launch),
            sizes: sizes::Check::default(),
            offsets: offsets::Check::is_wanted(context).then(offsets::Check::default),
            wmma: Occurrences::default(),
            barriers: barriers::Check::default(),
        }
    }

    /// Just before the instruction that `wave` is running.
    #[inline(always)]
    fn now(&self, wave: &Wave) -> Moment {
        let site = Site { workgroup: self.workgroup, wave: wave.index, lanes: 0, step: wave.steps };
        Moment { pc: wave.pc, site }
    }

    #[inline(always)]
    fn check(&mut self, wave: &Wave, instruction: &Instruction, facts: &Facts) {
        if self.waits.is_loading(wave, &facts.names) {
            self.waits.find_early_use(&self.now(wave), wave, instruction, facts);
        }
        // What a load writes is defined once it is known what it has read.
        let is_clean = match facts.role {
            Role::Transfer(_) => !self.undefined.is_tainted(wave, &facts.names),
            _ => self.undefined.passes(wave, &facts.names),
        };
        if !is_clean {
            self.undefined.before(&self.now(wave), wave, instruction, facts);
        }
        self.waits.count(wave, instruction, facts);
    }

    /// Takes in a whole run after its wait, if it has nothing to show.
    #[inline(always)]
    fn passes(&mut self, wave: &Wave, run: &Run) -> bool {
        let passes = !self.waits.is_loading(wave, &run.names)
            && !self.sizes.is_following_any(wave, &run.names)
            && self.undefined.passes(wave, &run.names);
        if passes {
            self.waits.count_matrices(wave, run.matrices);
        }
        passes
    }

    /// Takes in what has run of a stretch.
    #[inline(always)]
    fn catch_up(&mut self, wave: &Wave, passage: &Passage, Passing(_, step, exec): Passing) {
        self.undefined.define(wave, &passage.names, exec);
        self.waits.apply(wave, &passage.effect, step, exec);
        self.global.settle(wave.index as usize, &self.waits);
    }

    /// Takes a regular access to LDS, if it has nothing to show.
    #[inline(always)]
    fn passes_in_lds(&mut self, wave: &Wave, access: &Regular, transfer: &Transfer) -> bool {
        let span = access.span();
        let may_raise_flag = span.end - span.start == u64::from(access.bytes)
            && access.kind != AccessKind::Load
            && self.fact_table.reads_flags_in_lds(self.context.program);
        if span.end > self.context.lds_bytes.into() || may_raise_flag {
            return false;
        }
        let passes = self.lds_races.defer(&self.now(wave), wave, access, transfer);
        if passes && access.kind == AccessKind::Store {
            self.undefined.define_in_lds(access);
        }
        passes
    }

    fn take_interest(&mut self, wave: &Wave, instruction: &Instruction, facts: &Facts) {
        let now = self.now(wave);
        self.offsets.iter_mut().for_each(|it| it.before(&now, wave, instruction, facts));
        match facts.interest {
            Some(Interest::Cache) => self.global.control(&now, facts, &self.waits),
            Some(Interest::Matrix) => {
                self.waits.count_matrices(wave, 1);
                if instruction.processor.has(Feature::RepeatedWmma) {
                    wmma::check(&now, wave, instruction, &mut self.wmma);
                }
            }
            _ if facts
                .outputs
                .first()
                .is_some_and(|&it| usize::from(it) < isa::Register::SCALARS) =>
            {
                self.sizes.before(&now, wave, instruction, facts);
            }
            _ => {}
        }
    }

    #[cold]
    fn check_indexed(&mut self, wave: &Wave, instruction: &Instruction) {
        self.undefined.check_index(&self.now(wave));
        self.check(wave, instruction, &Facts::of(instruction));
    }
}

impl Observer for Sanitizer<'_> {
    fn workgroup_start(&mut self, workgroup: &Workgroup) {
        self.workgroup = workgroup.id;
        self.transfer = None;
        self.passing = None;
        self.waits.start();
        self.undefined.start();
        self.lds_races.start(workgroup);
        self.global.start(workgroup);
        self.sizes.start(workgroup.waves.len());
        self.offsets.iter_mut().for_each(|it| it.start(workgroup.waves.len()));
        self.barriers.start(workgroup);
    }

    #[inline(always)]
    fn let_through(&mut self, wave: &Wave, instructions: &[Located]) -> usize {
        if self.refused.contains(&wave.pc) {
            return 0;
        }
        self.refused = 0..0;
        if instructions.is_empty() || self.offsets.is_some() {
            return 0;
        }
        let code = (self.context, self.fact_table);
        let stretch = self.stretch_table.stretch(code, wave.pc..wave.pc + instructions.len());
        let Passage { places, names, effect } = &stretch.whole;
        if places.is_empty() {
            return 0;
        } else if self.undefined.reads_taint(wave, names)
            || self.sizes.is_following_any(wave, names)
            || !self.waits.is_awaited(wave, names, effect)
        {
            // It may end in a branch back into it.
            self.refused = places.start + 1..places.end - 1;
            return 0;
        }
        self.passing = Some(Passing(stretch, wave.steps, wave.exec()));
        places.len()
    }

    #[inline(always)]
    fn passed(&mut self, wave: &Wave) {
        if let Some(passing @ Passing(stretch, ..)) = self.passing.take() {
            self.catch_up(wave, &stretch.whole, passing);
        }
    }

    fn rouse(&mut self, wave: &Wave) {
        let Some(passing @ Passing(stretch, ..)) = self.passing.take() else { return };
        let code = (self.context, self.fact_table);
        self.catch_up(wave, self.stretch_table.before(code, stretch, wave.pc), passing);
        self.refused = wave.pc..stretch.whole.places.end - 1;
        self.before(wave, &self.context.program.code[wave.pc].instruction);
    }

    #[inline(always)]
    fn let_by(&mut self, wave: &Wave, instructions: &[Located]) -> usize {
        let mut pc = wave.pc;
        let end = pc + instructions.len();
        if self.watched.contains(&pc) || self.offsets.is_some() {
            return 0;
        }
        loop {
            let run = self.run_table.run(self.context, self.fact_table, pc, end);
            if !run.waits.is_empty() {
                self.waits.wait(wave, &run.waits);
                self.global.settle(wave.index as usize, &self.waits);
            }
            if run.end > run.start && !self.passes(wave, run) {
                self.watched = run.start + 1..run.end;
                return run.start - wave.pc;
            }
            pc = run.end;
            if !run.leads_on || pc == end {
                return pc - wave.pc;
            }
        }
    }

    #[inline(always)]
    fn before(&mut self, wave: &Wave, instruction: &Instruction) {
        if is_skipped(wave, instruction) {
            return;
        }
        if !self.context.is_as_written(wave.pc, instruction) {
            return self.check_indexed(wave, instruction);
        }
        let facts = self.fact_table.facts(self.context.program, wave.pc);
        self.check(wave, instruction, facts);
        if let Role::Waits(_) = facts.role {
            self.global.settle(wave.index as usize, &self.waits);
        } else if let Role::Transfer(transfer) = &facts.role {
            self.transfer = Some(facts);
            if let (isa::Space::Buffer, Some(base)) = (transfer.op.space, transfer.roles.base) {
                descriptors::check(self.context, self.now(wave), wave, base, &mut self.descriptors);
                self.sizes.check(self.context, &self.now(wave), wave, base);
            }
        }
        if facts.interest.is_some() || self.sizes.is_following || self.offsets.is_some() {
            self.take_interest(wave, instruction, facts);
        }
    }

    fn access(&mut self, wave: &Wave, access: &Access) {
        let Some(facts @ Facts { role: Role::Transfer(transfer), .. }) = self.transfer else {
            return;
        };
        let now = self.now(wave);
        let size = Area::of(access).size_bytes(self.context);
        let trimmed = &mut None;
        // The race checks see only the lanes that are in bounds.
        if !self.reach.measure(access, size) {
            let lanes = self.bounds.check(&now, access, transfer);
            self.reach.measure(trimmed.insert(Access { lanes, ..*access }), size);
        }
        self.waits.access(access);
        self.offsets.iter_mut().for_each(|it| it.access(&now, access));
        self.undefined.access(&now, access, &self.reach, transfer);
        let access = trimmed.as_ref().unwrap_or(access);
        match access.space {
            _ if access.lanes == 0 => {}
            Space::Lds => {
                let is_single = self.reach.span.len() == self.reach.bytes as usize;
                let is_polled = transfer.flag_read == FlagRead::Polled;
                if is_polled || is_single && access.kind != AccessKind::Load && access.bytes <= 8 {
                    self.global.lds_flag(&now, wave, access, (facts, transfer));
                }
                self.lds_races.access(&now, wave, (access, &self.reach), transfer, &self.waits)
            }
            Space::Global(region) if self.context.is_runtimes(region) => {}
            Space::Global(region) => {
                // A full counter completes operations too.
                self.global.settle(now.wave(), &self.waits);
                self.global.global(&now, wave, access, region, (facts, transfer));
            }
            Space::Scratch => {}
        }
    }

    #[inline(always)]
    fn regular(&mut self, wave: &Wave, access: &Regular) -> bool {
        let facts = match self.passing {
            Some(_) => Some(self.fact_table.facts(self.context.program, wave.pc)),
            None => self.transfer,
        };
        let Some(Facts { role: Role::Transfer(transfer), .. }) = facts else { return false };
        let is_suspect = || {
            transfer.flag_read != FlagRead::No
                || self.offsets.as_ref().is_some_and(offsets::Check::is_suspicious)
                || access.kind != AccessKind::Load
                    && self.undefined.has_tainted_data(
                        &self.now(wave),
                        access.survey.lanes,
                        transfer,
                    )
        };
        if self.passing.is_none() && is_suspect() || !self.undefined.finds_values(wave, access) {
            return false;
        }
        match access.space {
            Space::Global(region) => self.global.passes(&self.now(wave), access, region, transfer),
            Space::Lds => self.passes_in_lds(wave, access, transfer),
            Space::Scratch => false,
        }
    }

    #[inline(always)]
    fn after(&mut self, wave: &Wave, _: usize, _: &Instruction) {
        if let Some(Facts { role: Role::Transfer(transfer), .. }) = self.transfer.take() {
            self.global.after_transfer();
            self.waits.after_transfer(wave, transfer);
            self.undefined.after_transfer(wave, transfer);
        }
    }

    fn barrier(&mut self, workgroup: &Workgroup, event: Barrier) {
        self.lds_races.barrier(workgroup, event, &self.waits);
        self.global.barrier(workgroup, event, &self.waits);
        self.barriers.barrier(workgroup, event);
    }
}

impl GridObserver for Sanitizer<'_> {
    type Summary = Summary;

    fn take_summary(&mut self) -> Summary {
        use std::mem::take;
        Summary {
            bounds: take(&mut self.bounds.seen),
            descriptors: take(&mut self.descriptors),
            waits: take(&mut self.waits.seen),
            undefined: take(&mut self.undefined.seen),
            lds_races: take(&mut self.lds_races.seen),
            global: self.global.take(),
            sizes: take(&mut self.sizes.seen),
            offsets: self.offsets.as_mut().map(|it| take(&mut it.seen)).unwrap_or_default(),
            wmma: take(&mut self.wmma),
            barriers: take(&mut self.barriers.seen),
        }
    }

    fn merge(earlier: &mut Summary, later: Summary) {
        earlier.bounds.merge(later.bounds);
        earlier.descriptors.merge(later.descriptors);
        earlier.waits.merge(later.waits);
        earlier.undefined.merge(later.undefined);
        earlier.lds_races.merge(later.lds_races);
        earlier.global.merge(later.global);
        earlier.sizes.merge(later.sizes);
        earlier.offsets.merge(later.offsets);
        earlier.wmma.merge(later.wmma);
        earlier.barriers.merge(later.barriers);
    }
}

impl Summary {
    fn findings(
        mut self,
        context: &Context,
        facts: &FactTable,
        launch: &global::Launch,
    ) -> Vec<Diagnostic> {
        let unawaited = waits::loads(&self.waits).collect();
        let global = global::examine(
            context,
            facts,
            (launch, &mut self.global),
            &unawaited,
            &mut self.undefined,
        );
        // A read that races with its write may have come first, and is no second cause.
        let mut racing = lds_races::instructions(&self.lds_races);
        racing.extend(global.instructions);
        [
            bounds::findings(context, &self.bounds),
            descriptors::findings(context, &self.descriptors),
            waits::findings(context, &self.waits),
            undefined::findings(context, &self.undefined, &racing),
            lds_races::findings(context, &self.lds_races),
            global.findings,
            sizes::findings(context, &self.sizes),
            offsets::findings(context, &self.offsets),
            wmma::findings(context, &self.wmma),
            barriers::findings(context, &self.barriers),
        ]
        .concat()
    }
}
