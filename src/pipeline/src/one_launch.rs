//! Runs a single launch, for a caller that goes on to look inside it.

use super::{Pipeline, Report, Request, Stage};
use base::Cancel;
use device::Choice;

/// Emulates the launch that `request` names, or else the first, and narrows `request` to that.
pub fn emulate_one_launch(request: &mut Request) -> Report {
    request.run.device = Choice::Emu;
    request.run.remotes = Vec::new();
    let mut pipeline = Pipeline::default();
    let mut run = |request: &Request, stage| {
        pipeline.run(&Request { stage, ..request.clone() }, &Cancel::default(), &|_| {})
    };
    let checked = run(request, Stage::Check);
    if checked.program.is_none() {
        return checked;
    }
    if request.only.is_none() && checked.launch_names.len() > 1 {
        request.only = match request.job.kernel {
            None => checked.launch_names.first().cloned(),
            // Only preparing the launches tells which of them are the chosen kernel's.
            Some(_) => run(request, Stage::Prepare).launches.first().map(|it| it.name.clone()),
        };
    }
    // This run keeps the first one's build, and so lacks its times.
    let mut report = run(request, Stage::Launch);
    report.timings += checked.timings;
    report
}
