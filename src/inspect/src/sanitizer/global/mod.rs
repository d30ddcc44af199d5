//! Accesses to global memory that nothing puts in order, or that the caches keep apart.
//!
//! Workgroups run on many threads at once, so each only keeps a [`Log`]. When the launch is over,
//! `sharing` finds the accesses that meet, `order` says what lies between two of them by LLVM's
//! memory model, and `verdict` says whether that is enough. A launch that can be run again first tries
//! to do without the log, under `screen`.

mod log;
mod order;
mod recorder;
mod replay;
mod report;
mod screen;
mod sharing;
mod verdict;

use rustc_hash::FxHashSet;

use super::undefined::Use;
use crate::facts::FactTable;
use crate::occurrences::Occurrences;
use diagnostic::Diagnostic;
use emulator::Context;

pub use log::Log;
pub use recorder::{Launch, Recorder};
pub use report::CODES;

/// What a launch's log shows.
pub struct Outcome {
    pub findings: Vec<Diagnostic>,
    /// Every instruction that takes part in one.
    pub instructions: FxHashSet<usize>,
}

/// Goes through a whole launch's log. Only here is it known which atomics came upon an element with
/// no value, so those go to `undefined`. `unawaited` are the loads that already have a finding.
pub fn examine(
    context: &Context,
    facts: &FactTable,
    (launch, log): (&Launch, &mut Log),
    unawaited: &FxHashSet<usize>,
    undefined: &mut Occurrences<Use>,
) -> Outcome {
    let stored_to = launch.stored_to(context);
    log.runs.retain(|run| {
        let range = stored_to.get(stored_to.partition_point(|it| it.end <= run.start));
        run.start >= log::LDS_BASE || range.is_some_and(|it| it.start <= run.start)
    });
    let shared = sharing::shared(log, undefined, context);
    let mut order = order::Order::new(context, facts, log, &shared);
    let mut seen = Occurrences::default();
    for group in &shared {
        replay::replay(&mut order, group, &mut seen, undefined);
    }
    let is_whole = !log.is_cut_short && !order.has_given_up();
    let mut findings = report::findings(context, &seen, unawaited);
    findings.extend(report::lane_findings(context, &log.lane_races));
    findings.extend((!is_whole).then(|| report::cut_short(context)));
    let instructions = seen.iter().flat_map(|it| it.detail.sides.map(|side| side.pc)).collect();
    Outcome { findings, instructions }
}
