//! `wavebench profile`: what each line does in one launch, counted on the emulator.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::flags::{Input, RunFlags};
use super::output::{print, print_findings};
use super::table::{Cell, HEADING, QUIET, plain, styled, table};
use super::{json, summary};
use base::Cancel;
use code_object::SourceMap;
use device::Choice;
use diagnostic::{Span, printable};
use inspect::{Counts, Profile};
use pipeline::{Report, Request, Stage, Status, query};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    launch: RunFlags,
}

#[derive(Default, Serialize)]
struct Extra<'a> {
    profile: Vec<Row<'a>>,
    profile_calls: Vec<Row<'a>>,
    profile_total: Option<Total>,
}

#[derive(Serialize)]
struct Row<'a> {
    file: Cow<'a, str>,
    line: u32,
    #[serde(flatten)]
    counts: &'a Counts,
}

#[derive(Serialize)]
struct Total {
    complete: bool,
    #[serde(flatten)]
    counts: Counts,
    mix: BTreeMap<String, u64>,
}

const SHOWN_HOT_SPOTS: usize = 5;
const SOURCE_COLUMNS: usize = 64;

pub fn main(Args { input, launch }: Args) -> Result<Status> {
    let mut request = launch.apply(input.request(Stage::Launch));
    let mut report = emulate_one_launch(&mut request, "count by line")?;
    let counted =
        report.program.as_ref().zip(report.launches.first()).and_then(|(program, launch)| {
            pipeline::profile(program, launch, &request.run, &Cancel::default())
        });
    let profile = counted.transpose().unwrap_or_else(|refusal| {
        if !report.diagnostics.iter().any(|it| it.code == refusal.code) {
            report.diagnostics.push(*refusal);
        }
        None
    });
    if input.json {
        json::print(&report, profile.as_ref().map(Extra::of).unwrap_or_default())?;
        return Ok(report.status());
    }
    print_findings(&report)?;
    if let Some((profile, program)) = profile.as_ref().zip(report.program.as_ref()) {
        print(&format!("{}\n{}\n", lines(profile, &program.source), totals(profile, &report)))?;
    }
    print(&summary::of(&report))?;
    Ok(report.status())
}

/// Emulates the launch that the request names, or else the first, for a command that does `what`.
pub fn emulate_one_launch(request: &mut Request, what: &str) -> Result<Report> {
    ensure!(
        matches!(request.run.device, Choice::Auto | Choice::Emu),
        "only the emulator can {what}; `wavebench run` and `wavebench bench` use a GPU"
    );
    Ok(pipeline::emulate_one_launch(request))
}

impl<'a> Extra<'a> {
    fn of(profile: &'a Profile) -> Self {
        let row = |(span, counts): (&'a Span, _)| Row {
            file: span.file.to_string_lossy(),
            line: span.line,
            counts,
        };
        let key = |&(kind, count): &(&str, u64)| (kind.to_lowercase().replace(' ', "_"), count);
        let mix = profile.mix.iter().map(key).collect();
        Self {
            profile: profile.lines.iter().map(row).collect(),
            profile_calls: profile.calls.iter().map(row).collect(),
            profile_total: Some(Total { complete: profile.complete, counts: profile.total, mix }),
        }
    }
}

/// The lines that ran, beside their text.
fn lines(profile: &Profile, source: &SourceMap) -> String {
    let all: BTreeMap<_, _> = profile.lines.iter().chain(&profile.calls).collect();
    let row = |(span, counts): (&Span, &Counts)| -> Vec<Cell> {
        let some = |count: u64| plain(if count > 0 { count.to_string() } else { String::new() });
        let loud = |is_loud, text: Option<String>| match is_loud {
            true => styled(summary::BAD, text.unwrap_or_default()),
            false => plain(text.unwrap_or_default()),
        };
        let words = source.text(span).unwrap_or_default().split_whitespace();
        let text: String =
            words.collect::<Vec<_>>().join(" ").chars().take(SOURCE_COLUMNS).collect();
        let conflicts = query::profile::bank_conflicts(counts).map(|count| count.to_string());
        vec![
            styled(QUIET, query::lines::short_place(source, span)),
            plain(counts.count),
            plain(counts.activity().unwrap_or_default()),
            loud(counts.bank_conflicts > 0, conflicts),
            loud(counts.is_scattered(), counts.lines_per_access()),
            some(counts.bytes_loaded + counts.bytes_stored),
            some(counts.flops),
            plain(if profile.calls.contains_key(span) {
                format!("{text}  (whole macro)")
            } else {
                text
            }),
        ]
    };
    let rows = all.into_iter().filter(|(_, counts)| counts.count > 0).map(row);
    table(">line >count >lanes >conflicts >lines/access >bytes >FLOPs source", rows.collect())
}

fn totals(profile: &Profile, report: &Report) -> String {
    let share = |(kind, count, percent)| format!("{kind} {count} ({percent:.0}%)");
    let mut text = format!("{HEADING}total:{HEADING:#} {}\n", profile.total.phrases().join(", "));
    let mix: Vec<String> = query::profile::mix(profile).map(share).collect();
    let _ = writeln!(text, "{HEADING}mix:{HEADING:#} {}", mix.join(", "));
    let wasteful =
        profile.ranked().into_iter().filter(|it| it.1.bank_conflicts > 0 || it.1.is_scattered());
    for (span, counts) in wasteful.take(SHOWN_HOT_SPOTS) {
        let span = printable(&span.to_string()).into_owned();
        let _ = writeln!(text, "{HEADING}{span}:{HEADING:#} {}", counts.phrases().join(", "));
    }
    if !profile.complete {
        text += "The launch did not finish, so the counts stop where it did.\n";
    }
    if let launches @ 2.. = report.launch_names.len() {
        let _ = writeln!(text, "This is one of {launches} launches; --only chooses another.");
    }
    text + "These are counts from the emulator, not times.\n"
}
