//! A report's results as a few lines of text: each kernel, each launch and the totals.

use std::fmt::Write;
use std::io;
use std::time::Duration;

use clap::builder::styling::{AnsiColor, Style};

use super::json;
use super::output::{print, print_findings};
use code_object::demangled;
use diagnostic::{Severity, counted, printable};
use launch::{Contents, Verdict};
use pipeline::{Entries, KernelReport, LaunchReport, Report, Status};

const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
const UNSURE: Style = AnsiColor::Yellow.on_default().bold();
const SHOWN_ELEMENTS: usize = 6;

/// Prints a whole report, as JSON or as findings and a summary, and gives its status.
pub fn print_report(report: &Report, as_json: bool) -> io::Result<Status> {
    if as_json {
        json::print(report, ())?;
    } else {
        print_findings(report)?;
        print(&of(report))?;
    }
    Ok(report.status())
}

/// The summary, with colour codes.
pub fn of(report: &Report) -> String {
    let mut text: String = report.kernels.iter().map(|it| kernel(report, it)).collect();
    text.extend(report.launches.iter().map(launch));
    text + &totals(report)
}

/// The last line: the status, and how many findings there are.
pub fn totals(report: &Report) -> String {
    let mut text = String::new();
    let (word, style) = match report.status() {
        Status::Ok if report.launches.is_empty() || report.is_pass() => ("ok", GOOD),
        Status::Ok => ("ok", UNSURE),
        Status::Failed => ("failed", BAD),
        Status::Error => ("could not finish", BAD),
    };
    let _ = write!(text, "{style}{word}{style:#}: {}", findings(report));
    for verdict in [Verdict::Unchecked, Verdict::Partial] {
        let count = report.launches.iter().filter(|it| it.verdict == verdict).count();
        if count > 0 {
            let _ = write!(text, ", {count} {}", verdict.name());
        }
    }
    if let Some(flag) = report.unmet_demand() {
        let _ = write!(text, "; {flag} is not met");
    }
    text + "\n"
}

/// How many errors and warnings there are.
pub fn findings(report: &Report) -> String {
    let errors = counted(report.count(Severity::Error), "error");
    let warnings = counted(report.count(Severity::Warning), "warning");
    let silenced = (report.silenced > 0).then(|| format!(", {} silenced", report.silenced));
    let known = (report.known() > 0).then(|| format!(", {} known", report.known()));
    format!("{errors}, {warnings}{}{}", known.unwrap_or_default(), silenced.unwrap_or_default())
}

fn kernel(report: &Report, of: &KernelReport) -> String {
    let used = report.resources(of);
    let kernel = &of.kernel;
    format!(
        "{} for {}: {}, {} of LDS, {} of scratch, {} per SIMD\n",
        printable(&demangled(&kernel.name)),
        kernel.descriptor.processor().name,
        used.registers().join(", "),
        counted(used.lds, "byte"),
        used.scratch,
        counted(used.occupancy, "wave"),
    )
}

/// The colour of a verdict.
pub fn verdict_style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Pass => GOOD,
        verdict if verdict.is_failure() => BAD,
        _ => UNSURE,
    }
}

/// A launch's verdict, and the start of each of its outputs.
pub fn launch(launch: &LaunchReport) -> String {
    let style = verdict_style(launch.verdict);
    let name = printable(&launch.name);
    let verdict = launch.verdict.name();
    let mut text = format!("launch {name}: {style}{verdict}{style:#}");
    let time = Duration::try_from_secs_f64(launch.seconds).unwrap_or_default();
    let entries = match launch.entries {
        Some(Entries::Both) => ", by both entries",
        Some(Entries::Fallback) => ", by the fallback entry",
        _ => "",
    };
    let _ = match launch.instructions {
        _ if launch.verdict == Verdict::Skipped => writeln!(text),
        Some(count) => writeln!(
            text,
            " on the emulator{entries} ({}, emulated in {time:.1?})",
            counted(count, "instruction")
        ),
        None => {
            let figures = launch.gpu_figures().map(|figures| format!(" ({figures})"));
            writeln!(text, " on {}{}", launch.device, figures.unwrap_or_default())
        }
    };
    for step in &launch.steps {
        let figures = step.step_figures(step.estimate.as_deref());
        let _ = writeln!(text, "  step {}: {figures}", printable(&step.name));
    }
    text.extend(launch.printed.lines().map(|line| format!("  | {}\n", printable(line))));
    if let Some(reason) = &launch.why_unchecked {
        let _ = writeln!(text, "  because {}", printable(reason));
    }
    text.extend(
        launch.buffers.iter().filter(|it| it.is_output() || it.expected.is_some()).map(buffer),
    );
    text
}

/// A buffer's first few elements, from its first wrong one if it has any.
fn buffer(contents: &Contents) -> String {
    let first = contents.first_wrong.or(contents.counted().next().map(|it| it.start)).unwrap_or(0);
    let shown = first..contents.count().min(first + SHOWN_ELEMENTS);
    let row = |value: &dyn Fn(usize) -> String| {
        let more = if shown.end < contents.count() { ", ..." } else { "" };
        shown.clone().map(value).collect::<Vec<_>>().join(", ") + more
    };
    let actual = row(&|index| match contents.cell(index) {
        cell if cell.unwritten => "unwritten".into(),
        cell => contents.element.show(cell.actual),
    });
    let label = printable(&contents.label(first)).into_owned();
    let mut text = format!("  {label:>8} = {actual}\n");
    if contents.first_wrong.is_some() {
        let expected =
            row(&|index| contents.element.show(contents.cell(index).expected.unwrap_or(0)));
        let _ =
            writeln!(text, "  {:>width$}   {expected}", "expected", width = label.chars().count());
        return text;
    }
    let change = if contents.is_changed() { "changed" } else { "unchanged" };
    let accuracy = contents.accuracy().unwrap_or_else(|| "not compared".into());
    let _ = writeln!(
        text,
        "  {:width$}   {change}; {accuracy}",
        "",
        width = label.chars().count().max(8)
    );
    text
}
