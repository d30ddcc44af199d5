//! The process that the Python package keeps: a request on each line of input, and a report for each.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use serde::{Deserialize, Serialize};

use super::flags::{Input, RunFlags};
use super::output::findings_text;
use super::{json, summary};
use base::Cancel;
use base::files::read_at_most;
use diagnostic::{Diagnostic, Origin, Span};
use launch::{LaunchFile, Verdict};
use pipeline::{Pipeline, Report, Request, Stage, codes};

/// The package states the same number.
const PROTOCOL: u32 = 1;
/// How many files stay built.
const KEPT_PIPELINES: usize = 8;

#[derive(Deserialize)]
struct Question {
    protocol: u32,
    /// As for `wavebench run`.
    arguments: Vec<String>,
    /// With none, the file is only built.
    launch: Option<Launch>,
}

#[derive(Deserialize)]
struct Launch {
    /// A launch file, and the line of Python that it stands for.
    text: String,
    file: PathBuf,
    line: u32,
    /// The folder that gets each buffer that has changed, as `INDEX.out.npy`.
    results: PathBuf,
    timed: bool,
}

#[derive(Parser)]
#[command(no_binary_name = true, args_override_self = true)]
struct Arguments {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    launch: RunFlags,
}

#[derive(Serialize)]
struct Extra {
    /// What `run` would print.
    text: String,
}

/// The pipeline for one list of arguments, with the state of each file that it has read.
#[derive(Default)]
struct Kept {
    arguments: Vec<String>,
    pipeline: Pipeline,
    files: Vec<(PathBuf, Option<FileState>)>,
}

/// A save within one tick of the clock shows only in the contents.
#[derive(PartialEq)]
struct FileState {
    modified: SystemTime,
    bytes: u64,
    start: Vec<u8>,
}

/// Answers until standard input ends.
pub fn serve() -> ExitCode {
    let mut kept = Vec::new();
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        let report = answer(&line, &mut kept).unwrap_or_else(|error| {
            Report::of_finding(Diagnostic::blocked(
                &codes::USAGE,
                Origin::Launch,
                format!("{error:#}"),
            ))
        });
        let text = anstream::adapter::strip_str(&(findings_text(&report) + &summary::of(&report)))
            .to_string();
        if json::print(&report, Extra { text }).is_err() {
            break;
        }
    }
    ExitCode::SUCCESS
}

fn answer(line: &str, kept: &mut Vec<Kept>) -> Result<Report> {
    let Question { protocol, arguments, launch } = serde_json::from_str(line)?;
    ensure!(
        protocol == PROTOCOL,
        "the Python package and the `wavebench` program are of different versions"
    );
    let Arguments { input, launch: flags } =
        Arguments::try_parse_from(arguments.iter().map(OsString::from))?;
    let mut request =
        Request { launches: Some(Arc::default()), ..flags.apply(input.request(Stage::Build)) };
    if let Some(Launch { text, file, line, timed, .. }) = &launch {
        let launches = match LaunchFile::generated(text, |_| Span::line(file.as_path(), *line)) {
            Ok(launches) => launches,
            Err(mistakes) => return Ok(Report::of_findings(mistakes)),
        };
        request.stage = Stage::Launch;
        request.launches = Some(launches.into());
        request.run.estimates = true;
        request.run.timed = *timed;
    }
    // The most recently used comes last.
    let known = kept.iter().position(|it| it.arguments == arguments);
    let mut own =
        known.map_or_else(|| Kept { arguments, ..Kept::default() }, |index| kept.remove(index));
    let report = own.run(&request);
    kept.drain(..(kept.len() + 1).saturating_sub(KEPT_PIPELINES));
    kept.push(own);
    launch.map_or(Ok(()), |launch| write_results(&report, &launch.results))?;
    Ok(report)
}

impl Kept {
    fn run(&mut self, request: &Request) -> Report {
        let mut changed = Vec::new();
        for (path, state) in &mut self.files {
            let now = FileState::of(path);
            changed.extend((now != *state).then(|| path.clone()));
            *state = now;
        }
        self.pipeline.forget(&changed);
        let report = self.pipeline.run(request, &Cancel::default(), &|_| {});
        for path in &report.files {
            if self.files.iter().all(|(known, _)| known != path) {
                self.files.push((path.clone(), FileState::of(path)));
            }
        }
        report
    }
}

impl FileState {
    fn of(path: &Path) -> Option<Self> {
        const COMPARED_BYTES: u64 = 1 << 20;
        let about = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        let start = read_at_most(File::open(path).ok()?, COMPARED_BYTES).ok()?;
        Some(Self { modified: about.modified().ok()?, bytes: about.len(), start })
    }
}

/// Only a launch that ran whole has results for the caller's arrays.
fn write_results(report: &Report, folder: &Path) -> Result<()> {
    let is_whole =
        |verdict| matches!(verdict, Verdict::Pass | Verdict::Unchecked | Verdict::Mismatch);
    let launch = report.launches.last().filter(|it| is_whole(it.verdict) && it.sample.is_none());
    let buffers = launch.into_iter().flat_map(|launch| &launch.buffers).enumerate();
    for (index, buffer) in buffers.filter(|(_, buffer)| buffer.is_changed()) {
        launch::dump(&folder.join(format!("{index}.out.npy")), buffer)
            .context("cannot hand back the results")?;
    }
    Ok(())
}
