//! `wavebench profile`: what each line does in one launch on the emulator, and its estimated cycles.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::flags::{Input, RunFlags};
use super::output::{print, print_findings};
use super::outputs::{Outputs, Overwrite};
use super::table::{Cell, HEADING, QUIET, plain, styled, table};
use super::{json, perfetto, summary};
use base::Cancel;
use code_object::SourceMap;
use device::Choice;
use diagnostic::{Span, listed, printable};
use inspect::{Counts, Profile};
use pipeline::query::timing as words;
use pipeline::{LaunchReport, Replayed, Report, Request, Stage, Status, query};
use timing::{Gain, LineTime, Stalls};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    launch: RunFlags,
    /// In a launch with steps, the one to profile [default: the one that runs most instructions]
    #[arg(long, value_name = "NAME")]
    step: Option<String>,
    /// Write the timeline of waves and units as JSON that Perfetto opens
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    trace: Option<PathBuf>,
    #[command(flatten)]
    overwrite: Overwrite,
}

#[derive(Default, Serialize)]
struct Extra<'a> {
    profile: Vec<Row<'a>>,
    profile_calls: Vec<Row<'a>>,
    profile_total: Option<Total>,
    gains: Vec<Advice>,
}

#[derive(Serialize)]
struct Advice {
    change: &'static str,
    at_most: f64,
    line: Option<u32>,
}

#[derive(Serialize)]
struct Row<'a> {
    file: Cow<'a, str>,
    line: u32,
    #[serde(flatten)]
    counts: &'a Counts,
    #[serde(flatten)]
    time: Option<Time>,
}

#[derive(Serialize)]
struct Time {
    cycles: u64,
    stalls: Stalls,
    hidden: u64,
    waits_for: Vec<u32>,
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

pub fn main(Args { input, launch, step, trace, overwrite }: Args) -> Result<Status> {
    let mut request = launch.apply(input.request(Stage::Launch));
    request.run.samples_large = true;
    let mut report = emulate_one_launch(&mut request, "count by line")?;
    let cancel = Cancel::default();
    let index = chosen_step(report.launches.first(), step.as_deref())?;
    let part = report.launches.first().map(|launch| launch.parts()[index].clone());
    let program = part.as_ref().and_then(|part| report.program_of(part)).cloned();
    let (counted, whole) = std::thread::scope(|scope| {
        let count = || pipeline::profile(program.as_ref()?, part.as_ref()?, &request.run, &cancel);
        let counting = scope.spawn(count);
        let whole = report
            .launches
            .first()
            .and_then(|it| pipeline::estimate(&report, it, &request.run, &cancel));
        (counting.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), whole)
    });
    let whole = whole.and_then(|it| it.map_err(|why| report.diagnostics.push(*why)).ok());
    if let Some((whole, launch)) = whole.as_ref().zip(report.launches.first_mut()) {
        whole.add_to(launch);
    }
    let estimated = whole.as_ref().map(|whole| &*whole.parts[index]);
    let gains = estimated.map(|it| it.gains(&cancel)).unwrap_or_default();
    let profile = counted.transpose().unwrap_or_else(|refusal| {
        if !report.diagnostics.iter().any(|it| it.code == refusal.code) {
            report.diagnostics.push(*refusal);
        }
        None
    });
    let written = trace.map(|path| {
        let found = estimated.zip(program.as_ref());
        let (estimated, program) = found.context("there is no estimate, and so no trace")?;
        let bytes = perfetto::trace(&estimated.timeline(), program, estimated.estimate.gpu)?;
        Outputs::at(&path, &overwrite).write(&path, &bytes, &report)
    });
    // A kernel that is wrong has its own findings, which say why there is no trace.
    written.filter(|_| estimated.is_some() || report.status() == Status::Ok).transpose()?;
    if input.json {
        let extra = profile.as_ref().map(|profile| Extra::of(profile, estimated, &gains));
        json::print(&report, extra.unwrap_or_default())?;
        return Ok(report.status());
    }
    print_findings(&report)?;
    if let Some((profile, program)) = profile.as_ref().zip(program.as_ref()) {
        let source = &program.source;
        print(&format!("{}\n{}\n", lines(profile, estimated, source), totals(profile, &report)))?;
        if let Some(step) = report.launches.first().and_then(|launch| launch.steps.get(index)) {
            print(&format!("This is step {}; --step chooses another.\n\n", printable(&step.name)))?;
        }
        print(&estimated.map(|it| estimate(it, &gains, source)).unwrap_or_default())?;
    }
    print(&summary::of(&report))?;
    Ok(report.status())
}

/// The index of the step of that name, or else of the one that ran longest. With no steps it is 0.
fn chosen_step(launch: Option<&LaunchReport>, name: Option<&str>) -> Result<usize> {
    let steps = launch.map_or(&[][..], |launch| &launch.steps);
    let Some(name) = name.filter(|_| launch.is_some_and(|it| it.prepared.is_some())) else {
        return Ok((0..steps.len())
            .rev()
            .max_by_key(|&index| steps[index].instructions)
            .unwrap_or(0));
    };
    steps.iter().position(|step| step.name == name).with_context(|| match steps {
        [] => "the launch has no steps".into(),
        _ => format!(
            "there is no step `{name}`, but {}",
            listed(steps.iter().map(|it| format!("`{}`", it.name)))
        ),
    })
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
    fn of(profile: &'a Profile, estimated: Option<&Replayed>, gains: &[Gain]) -> Self {
        let time = |time: LineTime| Time {
            cycles: time.cycles.round() as u64,
            stalls: time.stalls,
            hidden: time.hidden.round() as u64,
            waits_for: time.awaited.keys().map(|line| line.line).collect(),
        };
        let advice = |gain: &Gain| Advice {
            change: gain.relief.advice(),
            at_most: gain.share,
            line: gain.line.as_ref().map(|line| line.line),
        };
        let row = |(span, counts): (&'a Span, _)| Row {
            file: span.file.to_string_lossy(),
            line: span.line,
            counts,
            time: estimated.map(|it| time(it.lines.get(span).cloned().unwrap_or_default())),
        };
        let key = |&(kind, count): &(&str, u64)| (kind.to_lowercase().replace(' ', "_"), count);
        let mix = profile.mix.iter().map(key).collect();
        Self {
            profile: profile.lines.iter().map(row).collect(),
            profile_calls: profile.calls.iter().map(row).collect(),
            profile_total: Some(Total { complete: profile.complete, counts: profile.total, mix }),
            gains: gains.iter().map(advice).collect(),
        }
    }
}

/// The lines that ran, beside their text.
fn lines(profile: &Profile, estimated: Option<&Replayed>, source: &SourceMap) -> String {
    let all: BTreeMap<_, _> = profile.lines.iter().chain(&profile.calls).collect();
    let row = |(span, counts): (&Span, &Counts)| -> Vec<Cell> {
        let some = |count: u64| plain(if count > 0 { count.to_string() } else { String::new() });
        let loud = |is_loud, text: Option<String>| match is_loud {
            true => styled(summary::BAD, text.unwrap_or_default()),
            false => plain(text.unwrap_or_default()),
        };
        let parts = source.text(span).unwrap_or_default().split_whitespace();
        let text: String =
            parts.collect::<Vec<_>>().join(" ").chars().take(SOURCE_COLUMNS).collect();
        let conflicts = query::profile::bank_conflicts(counts).map(|count| count.to_string());
        let time = estimated.and_then(|it| it.lines.get(span));
        vec![
            styled(QUIET, query::lines::short_place(source, span)),
            some(time.map_or(0, |it| it.cycles.round() as u64)),
            plain(time.and_then(words::stall).map_or("", |it| it.0.name())),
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
    table(
        ">line >cycles stall >count >lanes >conflicts >lines/access >bytes >FLOPs source",
        rows.collect(),
    )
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
    if report.launches.iter().any(|launch| launch.sample.is_some()) {
        text += "The counts are those of the sample, and the estimate is of the whole launch.\n";
    }
    text
}

/// The launch's figures, its loops, its worst stalls and what to change.
fn estimate(estimated: &Replayed, gains: &[Gain], source: &SourceMap) -> String {
    let Replayed { estimate, lines, .. } = estimated;
    let place = |line| query::lines::short_place(source, line);
    let mut rows = vec![("estimate".to_owned(), words::headline(estimate))];
    rows.push(("bound".into(), words::units(estimate)));
    rows.extend(words::roofline(estimate).map(|text| ("roofline".into(), text)));
    let loops = estimate.loops.iter().take(SHOWN_HOT_SPOTS);
    rows.extend(loops.map(|it| (format!("loop to line {}", place(&it.span)), words::trip(it))));
    let mut stalled: Vec<_> = lines.iter().filter(|it| words::stall(it.1).is_some()).collect();
    stalled.sort_by(|a, b| b.1.stalls.total().total_cmp(&a.1.stalls.total()));
    let mut conflicts: Vec<_> = lines.iter().filter(|it| it.1.conflict.is_some()).collect();
    conflicts.sort_by(|a, b| b.1.conflict_cycles.total_cmp(&a.1.conflict_cycles));
    let worst: BTreeMap<_, _> =
        stalled.into_iter().take(SHOWN_HOT_SPOTS).chain(conflicts.first().copied()).collect();
    let reasons =
        |(line, time)| (format!("line {}", place(line)), words::reasons(time, source).join("; "));
    rows.extend(worst.into_iter().map(reasons));
    rows.extend(gains.iter().map(|gain| ("gain".into(), words::gain(gain, source))));
    let row = |(label, text): (String, String)| {
        format!("{HEADING}{}:{HEADING:#} {}\n", printable(&label), printable(&text))
    };
    rows.into_iter().map(row).collect::<String>()
        + "Cycles are estimates for an average wave, from a model and not from a GPU.\n\n"
}
