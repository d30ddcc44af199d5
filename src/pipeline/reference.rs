//! Expected results that come from another kernel: the launch's reference, or a pinned baseline.

use super::running::Runner;
use super::{Listener, Pipeline, Report, Request, Stage};
use crate::cancel::Cancel;
use crate::device::Id;
use crate::diagnostic::{Code, Diagnostic, Origin};
use crate::launch::{Launch, Prepared, Verdict};

pub const BAD_REFERENCE: Code = Code {
    name: "bad-reference",
    summary: "The launch's reference kernel gave no results to compare with.",
    explanation: "The reference is built for the same target and run with the same arguments on the \
        same device. The findings beside this one say why it failed.",
};

impl Pipeline {
    /// Runs the reference kernel of a launch, and makes `prepared` expect its results.
    pub(super) fn expect_reference(
        &mut self,
        launch: &Launch,
        prepared: &mut Prepared,
        device: Id,
        request: &Request,
        report: &mut Report,
        (cancel, listener): (&Cancel, Listener),
    ) {
        let overrides = request.overrides.get(&launch.name).cloned().unwrap_or_default();
        let (Some(reference), Some(theirs)) =
            (&launch.reference, launch.with(&overrides).of_reference())
        else {
            return;
        };
        let mut request =
            Request { stage: Stage::Build, overrides: Default::default(), ..request.clone() };
        (request.run.no_sanitize, request.run.entry) = (true, Default::default());
        let mut built = Report { program: report.program.clone(), ..Report::default() };
        if let Some(file) = &reference.file {
            (request.job.path, request.job.contents) = (file.clone(), None);
            (request.job.target, request.job.kernel) = (report.target, None);
            self.reference_builder.run(&request, &self.settings, &mut built, &mut || None, cancel);
            report.files.extend(built.files);
        }
        let mut findings = built.diagnostics;
        let results = built.program.and_then(|program| {
            let ready = self.prepare(&theirs, &request, &program, cancel);
            let ready = ready.map_err(|mistakes| findings.extend(mistakes)).ok()?.unchecked();
            let (devices, request) = (&mut self.devices, &request);
            let checked = Runner { devices, request, program: &program, cancel, listener }
                .run(device, &ready);
            findings.extend(checked.diagnostics);
            (checked.verdict == Verdict::Unchecked).then_some(checked.buffers)
        });
        match results {
            Some(buffers) => {
                prepared.expect_like(&buffers, "the reference", Some(reference.span.clone()))
            }
            None => {
                let message = format!("the reference kernel of `{}` gave no results", launch.name);
                let failed = Diagnostic::blocked(&BAD_REFERENCE, Origin::Launch, message);
                report.diagnostics.push(failed.at(reference.span.clone()));
                let errors = findings.into_iter().filter(Diagnostic::is_error);
                report
                    .diagnostics
                    .extend(errors.map(|error| Diagnostic { blocking: true, ..error }));
            }
        }
    }
}

/// Makes `prepared` expect what the baseline's launch of the same name left, on the same device if
/// it ran there.
pub fn expect_baseline(prepared: &mut Prepared, device: Id, baseline: &Report) {
    let finished = baseline.launches.iter().filter(|launch| {
        matches!(launch.verdict, Verdict::Pass | Verdict::Unchecked | Verdict::Mismatch)
    });
    // Other scalars rightly give other results. The grid may change, since tuning does that.
    let scalars = |of: &Prepared| -> Vec<_> {
        of.values
            .iter()
            .filter(|it| it.is_scalar)
            .map(|it| (it.name.clone(), it.text.clone()))
            .collect()
    };
    let same_inputs = |old: &Prepared| {
        old.name == prepared.name
            && old.dispatch.kernel == prepared.dispatch.kernel
            && scalars(old) == scalars(prepared)
    };
    let comparable = finished.filter(|launch| launch.prepared.as_deref().is_some_and(same_inputs));
    if let Some(launch) = comparable.max_by_key(|launch| launch.device == device.name()) {
        prepared.expect_like(&launch.buffers, "the baseline", None);
    }
}
