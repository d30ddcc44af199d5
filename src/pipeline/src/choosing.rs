//! Which launches a request runs. A guess stands in only where the user has plainly given none.

use super::building::not_found;
use super::codes::{GUESSED_LAUNCH, NOT_FOUND};
use super::{Report, Request};
use code_object::{Kernel, NameMatch, Program};
use diagnostic::{Diagnostic, Origin, Span};
use launch::{BAD_LAUNCH_FILE, Launch, LaunchFile, Step, TritonDump};

/// The launches to run. If there are none, `report` says why.
pub fn launches(
    file: &LaunchFile,
    request: &Request,
    program: &Program,
    report: &mut Report,
) -> Vec<Launch> {
    let Some(first) = report.kernels.first().map(|it| it.kernel.clone()) else { return Vec::new() };
    let mut launches = file.launches.clone();
    if request.job.kernel.is_some() {
        keep_those_of(&first, &mut launches, program, report);
    }
    if launches.is_empty() {
        if let Some(refusal) = why_not_guess(file, request, report) {
            report.diagnostics.push(refusal);
            return Vec::new();
        }
        report.files.extend(TritonDump::files_beside(&request.job.path).into_iter().flatten());
        match launch::guess(&first, request.triton_dump(&first).as_ref()) {
            Ok(guess) => launches.push(guess),
            Err(refusal) => report.diagnostics.push(refusal),
        }
    }
    if let Some(name) = &request.only {
        if !launches.iter().any(|launch| launch.name == *name) {
            report.diagnostics.push(no_such_launch(name, &launches, &first));
        }
        launches.retain(|launch| launch.name == *name);
    }
    if launches.iter().any(|launch| launch.guessed) {
        let message = format!("no launch is given for `{}`, so this one is guessed", first.name);
        let note = Diagnostic::note(&GUESSED_LAUNCH, Origin::Launch, message)
            .at(Span::file(request.job.path.as_path()))
            .with_help(format!(
                "say what to run and expect in {}",
                request.launch_path().display()
            ));
        report.diagnostics.push(note);
    }
    launches
}

/// Drops the launches of other kernels. One that names no kernel at all stays, to be reported.
fn keep_those_of(kernel: &Kernel, launches: &mut Vec<Launch>, program: &Program, report: &Report) {
    for step in launches.iter_mut().flat_map(|it| &mut it.steps).filter(|it| it.file.is_none()) {
        step.kernel.get_or_insert_with(|| kernel.name.clone());
    }
    let is_offered = |name: &String| {
        let mut symbols = report.offers.iter().flat_map(|offer| &offer.kernels);
        symbols.any(|symbol| NameMatch::of(symbol, name) == NameMatch::Whole)
    };
    let is_for_another = |step: &Step| match step.kernel_in(&program.object, "") {
        _ if step.file.is_some() => true,
        Ok(theirs) => theirs.name != kernel.name,
        Err(_) => step.kernel.as_ref().is_some_and(is_offered),
    };
    launches.retain(|launch| !launch.steps.iter().all(is_for_another));
}

/// The sign that the user meant to give launches, and that they were lost.
fn why_not_guess(file: &LaunchFile, request: &Request, report: &mut Report) -> Option<Diagnostic> {
    let refusal = |message: String| Diagnostic::blocked(&BAD_LAUNCH_FILE, Origin::Launch, message);
    let Some(path) = &report.launch_file else {
        let misnamed = launch::misnamed_beside(&request.job.path)?;
        let message = format!(
            "there is no {}, but {} looks meant to be it",
            request.launch_path().display(),
            misnamed.display()
        );
        report.files.push(misnamed.clone());
        let help = "rename it, or name it with `--launch`";
        return Some(refusal(message).at(Span::file(misnamed)).with_help(help));
    };
    // A file beside the source may hold only a target and defines.
    let is_only_settings = file.launches_span.is_none() && request.launch_file.is_none();
    (file.launches.is_empty() && !is_only_settings).then(|| {
        refusal("the launch file lists no launches".into())
            .at(file.launches_span.clone().unwrap_or_else(|| Span::file(path.as_path())))
            .with_help("list one under `launches:`")
    })
}

fn no_such_launch(name: &str, launches: &[Launch], kernel: &Kernel) -> Diagnostic {
    if launches.iter().any(|launch| !launch.guessed) {
        return not_found("launch", name, launches.iter().map(|launch| launch.name.as_str()));
    }
    let message = format!("there is no launch `{name}`, since none is given for `{}`", kernel.name);
    Diagnostic::blocked(&NOT_FOUND, Origin::Launch, message)
}
