//! Runs another program on the virtual GPU, and reports on each kernel that it launched.

use std::collections::BTreeSet;
use std::process::{Command, ExitStatus};
use std::time::Instant;

use super::building::check;
use super::{Demands, LaunchReport, Pipeline, Report};
use code_object::Kernel;
use diagnostic::{Diagnostic, Origin};
use driver::{GPU_UNUSED, Launches, Record, Seen, Settings};
use launch::Verdict;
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
}

/// Runs a program to its end. See [`driver::run`] for what that does to this process.
pub fn run(command: Command, settings: &Settings) -> Result<Execution, driver::Error> {
    let (ending, record) = driver::run(command, settings)?;
    let Record { was_opened, code, mut diagnostics } = record;
    if code.is_empty() && !diagnostics.iter().any(Diagnostic::is_error) {
        diagnostics.push(nothing_launched(was_opened, settings));
    }
    let launches = code.iter().flat_map(|seen| seen.launches.clone()).collect();
    let rest = Report { diagnostics, ..Report::default() };
    Ok(Execution {
        ending,
        parts: code.into_iter().map(report_of).chain([rest]).collect(),
        launches,
    })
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
