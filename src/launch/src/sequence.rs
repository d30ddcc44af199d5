//! The steps of a launch in turn: what each hands on to the next, and what they come to together.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Buffer, ByteSet, Dispatch, End, Outcome, Prepared};
use dispatch::{Pointer, StepRun};

/// Has `run` run each step, until one does not finish, and gives one outcome for them all.
///
/// `first` is the launch's own dispatch, or that with other contents. If the last step
/// `is_sampled`, only what that step wrote counts as written, since nothing else is known to be final.
pub fn run_steps(
    prepared: &Prepared,
    first: &Dispatch,
    is_sampled: bool,
    run: &mut dyn FnMut(&Prepared, &Dispatch) -> Outcome,
) -> Outcome {
    if prepared.steps.is_empty() {
        let mut outcome = run(prepared, first);
        remove_addresses(first, &mut outcome);
        return outcome;
    }
    let mut buffers = first.buffers.clone();
    let mut held: Vec<Pointer> =
        first.pointers.iter().copied().filter(|it| it.holder.is_some()).collect();
    let mut images = HashMap::new();
    let mut total = Outcome { instructions: Some(0), bytes_moved: Some(0), ..Outcome::default() };
    for (index, step) in prepared.steps.iter().enumerate() {
        let mut dispatch = Dispatch {
            buffers: buffers.clone(),
            image: images.get(&step.file).cloned(),
            ..step.dispatch.clone()
        };
        dispatch.pointers.append(&mut held);
        // The variables are those of the file being launched.
        dispatch
            .buffers
            .iter_mut()
            .filter(|_| step.file.is_some())
            .for_each(|it| it.variable = None);
        let mut outcome = run(step, &dispatch);
        held = remove_addresses(&dispatch, &mut outcome);
        images.extend(outcome.image.take().map(|image| (step.file.clone(), image)));
        for finding in &mut outcome.diagnostics {
            finding.kernel = Some(dispatch.kernel.clone());
            finding.step = Some(index);
            // An address is taken for one in the file being launched.
            finding.address.take_if(|_| step.file.is_some() && finding.span.is_some());
        }
        hand_on(&outcome, &mut buffers);
        let Outcome { end, instructions, seconds, .. } = outcome;
        total.steps.push(StepRun { dispatch, end, instructions, seconds });
        total = joined(total, outcome);
        if end != End::Finished {
            break;
        }
    }
    if !is_sampled {
        for (written, buffer) in total.written.iter_mut().zip(buffers) {
            *written = buffer.earlier_stores.map(Arc::unwrap_or_clone).unwrap_or_default();
        }
    }
    total
}

/// Brings the buffers up to date with what a step did.
fn hand_on(outcome: &Outcome, buffers: &mut [Buffer]) {
    for (index, (buffer, after)) in buffers.iter_mut().zip(&outcome.buffers).enumerate() {
        match outcome.written.get(index) {
            Some(written) if !written.is_empty() => {
                let earlier = buffer.earlier_stores.get_or_insert_with(Arc::<ByteSet>::default);
                Arc::make_mut(earlier).add_all(written);
            }
            // A GPU does not say what it wrote.
            None if *after != buffer.bytes => buffer.poisoned = false,
            _ => {}
        }
        buffer.bytes = after.settled();
    }
}

/// The outcome of some steps and then one more.
fn joined(mut earlier: Outcome, last: Outcome) -> Outcome {
    let sum = |a: Option<u64>, b: Option<u64>| Some(a? + b?);
    earlier.diagnostics.extend(last.diagnostics);
    Outcome {
        steps: earlier.steps,
        diagnostics: earlier.diagnostics,
        printed: earlier.printed + &last.printed,
        approximation: earlier.approximation.or(last.approximation),
        instructions: sum(earlier.instructions, last.instructions),
        bytes_moved: sum(earlier.bytes_moved, last.bytes_moved),
        seconds: earlier.seconds + last.seconds,
        ..last
    }
}

/// Takes the device's addresses out of the results, so that these are the same on every device.
/// Gives the pointers that the buffers still hold.
fn remove_addresses(dispatch: &Dispatch, outcome: &mut Outcome) -> Vec<Pointer> {
    let mut kept = Vec::new();
    for (index, (buffer, after)) in dispatch.buffers.iter().zip(&mut outcome.buffers).enumerate() {
        let mut patches = Vec::new();
        for pointer in dispatch.pointers.iter().filter(|it| it.holder == Some(index)) {
            let word = |data: &dispatch::Data| {
                <[u8; 8]>::try_from(&*data.slice(pointer.offset..pointer.offset + 8)).ok()
            };
            let is_untouched = after.is(&buffer.bytes);
            if is_untouched || word(after) == pointer.value(&outcome.addresses) {
                kept.push(*pointer);
                patches.extend(
                    word(&buffer.bytes).filter(|_| !is_untouched).map(|it| (pointer.offset, it)),
                );
            }
        }
        if !patches.is_empty() {
            *after = after.patched(patches);
        }
    }
    kept
}
