//! Runs another program, on the virtual GPU or with a tap on its launches, and reports on its kernels.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::Instant;

use super::building::{check, not_found};
use super::{Demands, LaunchReport, Pipeline, Report, Request, Stage};
use base::Cancel;
use code_object::Kernel;
use diagnostic::{Diagnostic, Origin, Span};
use driver::{GPU_UNUSED, Launches, Noticed, Record, Replacement, Seen, Settings, Tap};
use isa::Target;
use launch::{LaunchFile, Verdict};
use toolchain::Kind;

const INSTALL_ADVICE: &str = "the program needs AMD's HIP runtime, though no GPU: install ROCm, \
    `libamdhip64-5` on Debian 12, or `hip-runtime-amd` from conda-forge";

/// What came of a program.
pub struct Execution {
    pub ending: ExitStatus,
    /// One for each code object, and a last one for the findings that belong to none.
    pub parts: Vec<Report>,
    /// Alike ones together, in the order of [`Execution::whole`]'s launches.
    pub launches: Vec<Launches>,
    /// The launches that the tap saw, if there was one.
    pub noticed: Vec<Noticed>,
}

/// Runs a program to its end. See [`driver::run`] for what that does to this process.
pub fn run(
    command: Command,
    settings: Option<&Settings>,
    tap: Option<Tap>,
) -> Result<Execution, driver::Error> {
    let (ending, record, tapped) = driver::run(command, settings, tap)?;
    let Record { was_opened, code, mut diagnostics } = record;
    if let Some(settings) = settings
        && code.is_empty()
        && !diagnostics.iter().any(Diagnostic::is_error)
    {
        diagnostics.push(nothing_launched(was_opened, settings));
    }
    diagnostics.extend(tapped.diagnostics);
    let launches = code.iter().flat_map(|seen| seen.launches.clone()).collect();
    let rest = Report { diagnostics, ..Report::default() };
    let parts = code.into_iter().map(report_of).chain([rest]).collect();
    Ok(Execution { ending, parts, launches, noticed: tapped.launches })
}

/// Builds and checks the kernel that is to run in place of the program's `name`: the file's only one,
/// or that of the same name. `target` is the GPU's, for a source that states none.
pub fn replacement(
    name: &str,
    file: &Path,
    target: Option<Target>,
) -> (Option<Replacement>, Report) {
    let request = Request { stage: Stage::Check, ..Request::new(file) };
    let settings =
        LaunchFile::load(&request.launch_path(), &Default::default()).unwrap_or_default();
    let mut pipeline = Pipeline { settings, ..Pipeline::default() };
    let mut report = Report::default();
    let cancel = &Cancel::default();
    let mut gpu = || target.or_else(|| pipeline.devices.local_target(cancel));
    pipeline.builder.run(&request, &pipeline.settings, &mut report, &mut gpu, cancel);
    let mut report = pipeline.with_findings_for_display(report);
    let Some(program) = report.program.clone() else { return (None, report) };
    let object = &program.object;
    let kernel = match (&object.kernels[..], &object.kernels_named(name)[..]) {
        ([only], _) | (_, &[only]) => only.name.clone(),
        (all, _) => {
            report.diagnostics.push(
                not_found("kernel", name, all.iter().map(|it| it.name.as_str()))
                    .at(Span::file(file)),
            );
            return (None, report);
        }
    };
    report.diagnostics.retain(|finding| finding.kernel.as_ref().is_none_or(|of| *of == kernel));
    (Some(Replacement { name: name.into(), program, kernel }), report)
}

impl Execution {
    /// All parts as one report, which has no program.
    pub fn whole(&self, demands: Demands) -> Report {
        let mut whole = Report { demands, ..Report::default() };
        for part in &self.parts {
            whole.diagnostics.extend_from_slice(&part.diagnostics);
            whole.kernels.extend_from_slice(&part.kernels);
            whole.launches.extend_from_slice(&part.launches);
            whole.silenced += part.silenced;
            whole.timings += part.timings;
        }
        whole.diagnostics.sort_by_key(|finding| finding.severity);
        whole
    }
}

fn nothing_launched(was_opened: bool, settings: &Settings) -> Diagnostic {
    let target = settings.gpu.target;
    let (message, help) = if was_opened {
        let help = format!(
            "if it found no device, its HIP may be too old for {target}; try `--target gfx90a`"
        );
        ("the program launched no kernel, so nothing was checked", help)
    } else {
        ("the program never looked for a GPU, so nothing was checked", INSTALL_ADVICE.into())
    };
    Diagnostic::warning(&GPU_UNUSED, Origin::Launch, message).with_help(help)
}

/// The static checks of the kernels that were launched, with what the emulator saw.
fn report_of(Seen { program, launches, diagnostics }: Seen) -> Report {
    let started = Instant::now();
    let names: BTreeSet<&str> = launches.iter().map(|it| it.kernel.as_str()).collect();
    let launched = program.object.kernels.iter().filter(|it| names.contains(&*it.name));
    let launched: Vec<Kernel> = launched.cloned().collect();
    let mut report =
        Report { kind: Kind::Binary, target: Some(program.object.target), ..Report::default() };
    check(&program, &launched, &analysis::Options::default(), &mut report);
    report.timings.checks = started.elapsed().as_secs_f64();
    report.timings.launch = launches.iter().map(|it| it.seconds).sum();
    report.diagnostics.extend(diagnostics);
    report.launches = launches.iter().map(launch_report).collect();
    report.program = Some(program);
    Pipeline::default().with_findings_for_display(report)
}

fn launch_report(launches: &Launches) -> LaunchReport {
    let verdict = Verdict::of_run(launches.end);
    let reason = "only the program knows what its results should be";
    LaunchReport {
        verdict,
        why_unchecked: (verdict == Verdict::Unchecked).then(|| reason.into()),
        instructions: Some(launches.instructions),
        seconds: launches.seconds,
        ..LaunchReport::skipped(&launches.name, "emu", None)
    }
}
