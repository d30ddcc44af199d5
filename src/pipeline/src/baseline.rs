//! Builds and runs the file whose findings are known.

use std::sync::Arc;

use super::codes::BAD_BASELINE;
use super::{Known, KnownFrom, Pipeline, Report, Request, Stage};
use base::Cancel;
use diagnostic::{Diagnostic, Origin, Span};

impl Pipeline {
    /// Works out the known findings for a report so far. The baseline is emulated only if the
    /// kernel's own launch has found something.
    pub(super) fn find_known(&mut self, request: &Request, report: &mut Report, cancel: &Cancel) {
        let path = match &request.known {
            None => return self.known = None,
            Some(KnownFrom::Earlier(known)) => return self.known = Some(known.clone()),
            Some(KnownFrom::File(path)) => path,
        };
        let emulates = report.diagnostics.iter().any(|it| it.origin == Origin::Emulator);
        let mut theirs = Request {
            known: None,
            baseline: None,
            stage: if emulates { Stage::Launch } else { Stage::Check },
            launch_file: report.launch_file.clone(),
            ..request.clone()
        };
        theirs.job.path = path.clone();
        theirs.job.contents = None;
        theirs.job.target = report.target;
        theirs.run.device = device::Choice::Emu;
        theirs.run.timed = false;
        theirs.run.estimates = false;
        let baseline = self.of_baseline.get_or_insert_default().run(&theirs, cancel, &|_| {});
        report.files.extend_from_slice(&baseline.files);
        if baseline.program.is_none() && !emulates {
            let cause = baseline.diagnostics.first().map_or("", |it| &it.message);
            let message = format!("the baseline does not build: {cause}");
            let finding = Diagnostic::blocked(&BAD_BASELINE, Origin::Launch, message);
            report.refuse(finding.at(Span::file(path.as_path())));
        }
        self.known = Some(Arc::new(Known::of(&baseline)));
    }
}
