//! Where an output element came from: the store that wrote it, and everything behind that.
//!
//! One run of the grid finds the store. Its workgroup is then undone instruction by instruction,
//! while the bits that are still wanted pass from results to sources. An instruction that takes part
//! many times is one [`Step`], so a trace grows with the program and not with the length of the run.

mod demand;
mod dependence;
mod error;
mod history;
mod inputs;
mod memory;
mod steps;
mod sweep;
#[cfg(test)]
mod tests;
mod writer;

use std::sync::Arc;

use crate::stepper::Stage;
use base::Cancel;
use code_object::Program;
use diagnostic::counted;
use dispatch::{Dispatch, End, Options};
use emulator::{Context, run_grid};
pub use error::TraceError;
pub use steps::Step;
pub use writer::Subject;
use writer::{Finder, Stores};

/// The history of an element.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    /// One sentence: who wrote the element, or that nobody did.
    pub headline: String,
    /// Whatever else the reader should know.
    pub remarks: Vec<String>,
    /// The store, and then a walk of the tree behind it. Empty if nothing wrote the element.
    pub steps: Vec<Step>,
    /// What it all starts from: each buffer's elements, the arguments, and the ids.
    pub inputs: Vec<String>,
    /// Some of those elements, to trace further through the steps before.
    pub sources: Vec<Subject>,
}

/// Traces an element, or says why it cannot.
pub fn trace(
    program: &Arc<Program>,
    dispatch: &Dispatch,
    options: &Options,
    subject: Subject,
    cancel: &Cancel,
) -> Result<Trace, TraceError> {
    let buffer = dispatch.buffers.get(subject.buffer).ok_or(TraceError::NoBuffer)?;
    if buffer.variable.is_some() {
        return Err(TraceError::Variable);
    }
    let label = buffer.label(subject.element);
    let context = Context::new(program, dispatch, options)?;
    let finder = Finder::new(&context, subject);
    let (run, stores) = run_grid(&context, options, cancel, &mut |_| {}, || finder.clone());
    let stop = run.outcome.diagnostics.into_iter().next();
    if matches!(run.outcome.end, End::Cancelled | End::Unsupported) {
        return Err(stop.map_or(TraceError::Cancelled, |it| TraceError::Unsupported(it.into())));
    }
    let mut trace = Trace::default();
    trace.remarks.extend(stop.map(|it| format!("The launch stopped early: {}.", it.message)));
    let Some(last) = stores.last else {
        trace.headline = format!("Nothing wrote {label}.");
        trace.remarks.extend(stores.nearest.map(|(element, store)| {
            let near = buffer.label(element);
            let by = context.describe(store.site);
            format!("The nearest store is to {near}, {} ({by}).", program.place(store.pc, store.pc))
        }));
        return Ok(trace);
    };
    let place = program.place(last.pc, last.pc);
    let by = context.describe(last.site);
    trace.headline = format!("{label} was written {place} by {by}.");
    trace.remarks.extend(earlier_stores(&context, &stores));
    drop(context);
    let stage =
        Stage::before(last.site.workgroup, program.clone(), dispatch.clone(), options, cancel)?;
    let (steps, inputs) = sweep::run(stage.context(), finder, last.site, cancel)?;
    Ok(Trace {
        steps,
        sources: inputs.first_elements(),
        inputs: inputs.describe(stage.context()),
        ..trace
    })
}

fn earlier_stores(context: &Context, stores: &Stores) -> Option<String> {
    let earlier = stores.previous?;
    let last = stores.last?;
    Some(format!(
        "It is the last of {} to it; the one before was {} ({}).",
        counted(stores.count, "store"),
        context.program.place(earlier.pc, last.pc),
        context.describe(earlier.site),
    ))
}
