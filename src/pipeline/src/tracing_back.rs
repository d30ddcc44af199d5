//! Traces an element of a launch, back through its steps.

use std::sync::Arc;

use super::{LaunchReport, Report};
use base::Cancel;
use code_object::Program;
use emulator::Options;
use inspect::trace::{self, Subject, Trace, TraceError};

/// The part of an element's history that lies in one kernel's run.
pub struct Traced {
    /// The index of the step, if the launch has steps.
    pub step: Option<usize>,
    pub program: Arc<Program>,
    pub trace: Trace,
}

/// The step that wrote the element last, then the one that wrote an input of that, and so on.
/// Of several such inputs it follows one that is wrong, or else the first.
pub fn trace(
    report: &Report,
    launch: &LaunchReport,
    mut subject: Subject,
    options: &Options,
    cancel: &Cancel,
) -> Result<Vec<Traced>, TraceError> {
    let first = &launch.prepared.as_ref().ok_or(TraceError::NoBuffer)?.dispatch;
    let mut history = Vec::new();
    let mut unwritten = None;
    for (index, part) in launch.parts().iter().enumerate().rev() {
        let Some((prepared, program)) = part.prepared.as_ref().zip(report.program_of(part)) else {
            continue;
        };
        let dispatch = &prepared.dispatch;
        let mut trace = trace::trace(program, dispatch, options, subject, cancel)?;
        let step = (!launch.steps.is_empty()).then_some(index);
        if trace.steps.is_empty() {
            // The step that stored nearest to it says most about why nothing did.
            if unwritten.as_ref().is_none_or(|it: &Traced| it.trace.remarks.is_empty()) {
                unwritten = Some(Traced { step, program: program.clone(), trace });
            }
            continue;
        }
        if step.is_some() {
            trace.headline.insert_str(0, &format!("In step {}, ", part.name));
        }
        let was_made =
            |it: &&Subject| dispatch.buffers[it.buffer].bytes != first.buffers[it.buffer].bytes;
        let is_right = |it: &&Subject| {
            launch.buffers.get(it.buffer).is_none_or(|of| !of.cell(it.element).wrong)
        };
        let next = trace.sources.iter().filter(was_made).min_by_key(is_right).copied();
        history.push(Traced { step, program: program.clone(), trace });
        unwritten = None;
        let Some(next) = next else { break };
        subject = next;
    }
    history.extend(unwritten);
    Ok(history)
}
