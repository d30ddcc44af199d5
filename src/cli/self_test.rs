//! `wavebench doctor --self-test`: its verdicts as a table, and the report to attach to a bug.

use std::fmt::Write;
use std::fs;

use anstream::adapter::strip_str;
use anyhow::{Context, Result};

use super::findings::Printer;
use super::summary::{self, verdict_style};
use launch::Verdict;
use pipeline::{LaunchReport, Report};

/// Where the report goes, in the current folder.
pub const REPORT: &str = "wavebench-self-test.txt";

/// A line for each family, with colour codes.
pub fn table(report: &Report) -> String {
    let family = |launch: &LaunchReport| launch.name.split('/').next().map(String::from);
    let mut text = report.target.map_or(String::new(), |it| format!("\nSelf-test on {it}\n"));
    for launches in report.launches.chunk_by(|a, b| family(a) == family(b)) {
        let mut line = format!("  {:16}", family(&launches[0]).unwrap_or_default());
        for (device, is_gpu) in [("emulator", false), ("GPU", true)] {
            let runs = || launches.iter().filter(|launch| launch.is_on_gpu() == is_gpu);
            let passed = runs().filter(|it| it.verdict == Verdict::Pass).count();
            let all = runs().count();
            let style =
                verdict_style(if passed == all { Verdict::Pass } else { Verdict::Mismatch });
            _ = match all {
                0 => write!(line, "{device} {:13}", "not run"),
                _ => write!(line, "{device} {style}{passed} of {all} pass{style:#}  "),
            };
        }
        _ = writeln!(text, "{}", line.trim_end());
    }
    text + "\n" + &summary::totals(report)
}

/// Writes what is known of the machine, the table, each launch that failed and every finding.
pub fn write_report(machine: &str, report: &Report) -> Result<()> {
    let system = std::env::consts::OS;
    let processor = std::env::consts::ARCH;
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let mut text =
        format!("{machine}\nHost\n  {system} {processor} {}\n{}", release.trim(), table(report));
    for launch in report.launches.iter().filter(|launch| launch.verdict != Verdict::Pass) {
        write!(text, "\n{}", summary::launch(launch))?;
    }
    let mut printer = Printer::new(report.program.as_deref());
    for finding in &report.diagnostics {
        write!(text, "\n{}\n", printer.render(finding))?;
    }
    fs::write(REPORT, strip_str(&text).to_string())
        .with_context(|| format!("cannot write {REPORT}"))
}
