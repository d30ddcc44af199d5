//! A sweep's findings: each cause once, with the combinations that show it.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::{Plan, Point, Row};
use crate::Report;
use crate::codes::{NO_EFFECT, UNUSED_DEFINE};
use diagnostic::{Diagnostic, Origin, counted};
use launch::Prepared;

/// What is kept of one combination.
pub struct Measured {
    pub point: Point,
    pub rows: Vec<Row>,
    pub diagnostics: Vec<Diagnostic>,
    /// Stands for its code and its launches, if it built.
    pub fingerprint: Option<u64>,
}

/// Differs between two builds unless they run the same code on the same inputs. It is not known
/// unless their launches were prepared.
pub fn fingerprint(report: &Report) -> Option<u64> {
    let object = &report.program.as_ref()?.object;
    let mut hasher = DefaultHasher::new();
    object.code().for_each(|section| section.hash(&mut hasher));
    for kernel in &report.kernels {
        format!("{:?}", (&kernel.kernel.descriptor, &kernel.kernel.metadata)).hash(&mut hasher);
    }
    for launch in &report.launches {
        for Prepared { dispatch, .. } in launch.prepared.as_ref()?.parts() {
            (dispatch.grid, dispatch.workgroup, dispatch.lds_bytes, &dispatch.kernarg)
                .hash(&mut hasher);
            dispatch.pointers.iter().for_each(|pointer| pointer.skipped_bytes.hash(&mut hasher));
        }
        let buffers = &launch.prepared.as_ref()?.dispatch.buffers;
        buffers.iter().for_each(|buffer| buffer.shape.hash(&mut hasher));
        let others = launch.steps.iter().filter_map(|step| step.foreign.as_ref());
        others
            .flat_map(|it| it.program.object.code())
            .for_each(|section| section.hash(&mut hasher));
    }
    (!report.launches.is_empty()).then(|| hasher.finish())
}

/// The worst first. `losses` are kept unless a combination has the same to say.
pub fn gather(plan: &Plan, all: &[Measured], losses: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let mut causes: Vec<(&Diagnostic, Vec<usize>)> = Vec::new();
    let mut known = HashMap::new();
    for (index, measured) in all.iter().enumerate() {
        // An idle axis gets its own warning below, which says more.
        let is_of_an_axis = |finding: &&Diagnostic| {
            finding.code == UNUSED_DEFINE.name
                && plan
                    .axes
                    .iter()
                    .any(|axis| finding.message.contains(&format!("`{}`", axis.name)))
        };
        for finding in measured.diagnostics.iter().filter(|finding| !is_of_an_axis(finding)) {
            let on_a_line = finding.span.as_ref().is_some_and(|span| span.line > 0);
            // At one line, messages differ by the values that they quote.
            let message = (!on_a_line || all.len() == 1).then_some(&finding.message);
            let key = (&finding.code, finding.severity, &finding.span, message);
            let at = *known.entry(key).or_insert(causes.len());
            causes.extend((at == causes.len()).then(|| (finding, Vec::new())));
            let shown_by = &mut causes[at].1;
            shown_by.extend((shown_by.last() != Some(&index)).then_some(index));
        }
    }
    let told = |loss: &Diagnostic| causes.iter().any(|(it, _)| it.message == loss.message);
    let mut findings: Vec<Diagnostic> = losses.into_iter().filter(|loss| !told(loss)).collect();
    findings.extend(causes.into_iter().map(|(finding, shown_by)| {
        let first = &all[shown_by[0]].point;
        let which = match shown_by.len() - 1 {
            others if others + 1 == all.len() => String::new(),
            0 => format!(" (with {first})"),
            others => format!(" (with {first}, and {})", counted(others, "other combination")),
        };
        Diagnostic { message: finding.message.clone() + &which, ..finding.clone() }
    }));
    let idle = plan.axes.iter().enumerate().filter(|&(axis, _)| has_no_effect(axis, all));
    findings.extend(idle.map(|(_, axis)| {
        let message = format!("`{}` changes neither the code nor the launch", axis.name);
        let help = "check its spelling, and where the source uses it";
        Diagnostic::warning(&NO_EFFECT, Origin::Launch, message).with_help(help)
    }));
    findings.sort_by_key(|finding| finding.severity);
    findings
}

/// Whether combinations that differ in this symbol alone are all alike, and some are known.
fn has_no_effect(axis: usize, all: &[Measured]) -> bool {
    let mut first_of_its_kind = HashMap::new();
    let mut was_compared = false;
    for Measured { point, fingerprint, .. } in all {
        let mut others = point.clone();
        others.define.remove(axis);
        match first_of_its_kind.insert(others.to_string(), fingerprint) {
            Some(earlier) if earlier != fingerprint => return false,
            Some(earlier) => was_compared |= earlier.is_some(),
            None => {}
        }
    }
    was_compared
}
