//! Choosing among the kernels and the targets of a binary.

use crate::kit::popups::Choice;
use crate::model::{Model, Picker};
use code_object::demangled;
use diagnostic::counted;
use isa::Target;
use pipeline::Report;

/// Lists every kernel of a binary, for every target.
pub fn offer_kernels(model: &mut Model, report: &Report) {
    let choice = |target: Target, name: &String| {
        let whole = demangled(name);
        let label = shortened(&demangled(name));
        let detail = format!("{target}  {}", if label == whole { "" } else { &whole });
        Choice::new(label, detail, (Some(target), Some(name.clone())))
    };
    let offers = report.offers.iter();
    let kernels = offers.flat_map(|it| it.kernels.iter().map(|name| choice(it.target, name)));
    let all = Choice::new("all", "every kernel of this code object", (report.target, None));
    let title = format!("{} in this file", counted(kernels_in(report), "kernel"));
    let picker = Picker::new(title, kernels.chain([all]), |model, (target, kernel)| {
        let request = &mut model.runs.request;
        request.job.target = target;
        request.job.kernel = kernel;
        request.only = None;
        model.runs.submit();
    });
    let chosen = model.runs.request.job.kernel.as_deref().unwrap_or_default();
    model.push(picker.starting_at(&shortened(&demangled(chosen))));
}

/// Lists the targets that a binary has code for.
pub fn offer_targets(model: &mut Model, report: &Report) {
    let choice = |target: Target| {
        let offers = report.offers.iter().filter(|offer| offer.target == target);
        let count: usize = offers.map(|offer| offer.kernels.len()).sum();
        Choice::new(target.to_string(), counted(count, "kernel"), target)
    };
    let choices = toolchain::targets(report.offers.iter()).into_iter().map(choice);
    let picker = Picker::new("Targets in this file", choices, |model, target| {
        model.runs.request.job.target = Some(target);
        model.runs.submit();
    });
    model.push(picker.starting_at(&report.target.map(|it| it.to_string()).unwrap_or_default()));
}

/// A name that filled the list would hide its target. The filter still sees all of it.
fn shortened(name: &str) -> String {
    const KEPT_AT_EACH_END: usize = 34;
    let (head, tail) = name.split_at(name.floor_char_boundary(KEPT_AT_EACH_END));
    match tail.floor_char_boundary(tail.len().saturating_sub(KEPT_AT_EACH_END)) {
        0 => name.into(),
        cut => format!("{head}…{}", &tail[cut..]),
    }
}

/// How many kernels it has, over all its targets.
pub fn kernels_in(report: &Report) -> usize {
    report.offers.iter().map(|offer| offer.kernels.len()).sum()
}
