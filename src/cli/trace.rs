//! `wavebench trace`: which line, wave and lane wrote an element, and from what.

use std::borrow::Cow;
use std::fmt::Write;

use anyhow::{Context, Result, anyhow};
use serde::Serialize;

use super::flags::{Input, RunFlags};
use super::output::{print, print_findings};
use super::table::{HEADING, QUIET, plain, styled, table};
use super::{json, profile};
use base::Cancel;
use code_object::Program;
use diagnostic::{closest, listed, printable};
use inspect::trace::{Step, Subject, Trace};
use launch::Contents;
use pipeline::{Stage, Status, Traced, query};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// An element of a buffer, such as 'y[12]' or 'c[3, 5]'. A bare name is its first wrong element
    #[arg(value_name = "NAME[INDEX]")]
    element: String,
    #[command(flatten)]
    launch: RunFlags,
}

#[derive(Serialize)]
struct Extra<'a> {
    trace: Option<Json<'a>>,
}

#[derive(Serialize)]
struct Json<'a> {
    element: String,
    value: Option<String>,
    expected: Option<String>,
    #[serde(flatten)]
    last: Part<'a>,
    /// How the trace goes on through the launch's earlier steps.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    earlier: Vec<Part<'a>>,
}

#[derive(Serialize)]
struct Part<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    launch_step: Option<usize>,
    written: bool,
    #[serde(flatten)]
    store: Place<'a>,
    summary: &'a str,
    remarks: &'a [String],
    steps: Vec<JsonStep<'a>>,
    inputs: &'a [String],
}

#[derive(Default, Serialize)]
struct Place<'a> {
    file: Option<Cow<'a, str>>,
    line: Option<u32>,
    workgroup: Option<[u32; 3]>,
    wave: Option<u32>,
    lane: Option<u32>,
}

#[derive(Serialize)]
struct JsonStep<'a> {
    #[serde(flatten)]
    place: Place<'a>,
    step: u64,
    count: u64,
    parent: Option<usize>,
    instruction: &'a str,
    result: &'a str,
    sources: &'a [String],
}

pub fn main(Args { input, element, launch }: Args) -> Result<Status> {
    let mut request = launch.apply(input.request(Stage::Launch));
    let report = profile::emulate_one_launch(&mut request, "trace")?;
    let launch = report.launches.first().filter(|launch| !launch.buffers.is_empty());
    let Some(launch) = launch else {
        if input.json {
            json::print(&report, Extra { trace: None })?
        } else {
            print_findings(&report)?
        }
        return Ok(if report.status() == Status::Ok { Status::Error } else { report.status() });
    };
    let subject = subject(&element, &launch.buffers)?;
    let options = request.run.for_emulator();
    let history = pipeline::trace(&report, launch, subject, &options, &Cancel::default())
        .map_err(|why| anyhow!("cannot trace `{element}`: {why}"))?;
    let contents = &launch.buffers[subject.buffer];
    if input.json {
        let cell = contents.cell(subject.element);
        let trace = history.split_first().map(|(last, earlier)| Json {
            element: contents.label(subject.element),
            value: (!cell.unwritten).then(|| contents.element.show(cell.actual)),
            expected: cell.expected.map(|bits| contents.element.show(bits)),
            last: Part::of(last),
            earlier: earlier.iter().map(Part::of).collect(),
        });
        json::print(&report, Extra { trace })?;
    } else {
        print_findings(&report)?;
        let parts: Vec<String> = history.iter().map(|it| text(&it.trace, &it.program)).collect();
        print(&format!(
            "{}\n{}",
            printable(&contents.describe(subject.element)),
            parts.join("\n")
        ))?;
    }
    Ok(report.status())
}

fn subject(text: &str, buffers: &[Contents]) -> Result<Subject> {
    // A buffer's own name may have brackets in it.
    let whole = buffers.iter().any(|it| it.name == text.trim());
    let (name, index) = text.split_at(text.find('[').filter(|_| !whole).unwrap_or(text.len()));
    let name = name.trim();
    let names = || buffers.iter().map(|it| it.name.as_str());
    let buffer =
        names().position(|it| it == name).with_context(|| match closest(name, names()) {
            Some(near) => format!("the launch has no buffer `{name}`; did you mean `{near}`?"),
            None => format!(
                "the launch has no buffer `{name}`; it has {}",
                listed(names().map(|it| format!("`{it}`")))
            ),
        })?;
    let contents = &buffers[buffer];
    let element = match index {
        "" => contents.first_wrong.with_context(|| {
            format!("no element of `{name}` is wrong; name one, as in '{name}[0]'")
        })?,
        _ => contents.index_of(index).with_context(|| {
            let last = contents.label(contents.count().saturating_sub(1));
            format!("`{name}` has no element {index}; its last is {last}")
        })?,
    };
    Ok(Subject { buffer, element })
}

fn text(trace: &Trace, program: &Program) -> String {
    let mut text = String::new();
    for sentence in [&trace.headline].into_iter().chain(&trace.remarks) {
        let _ = writeln!(text, "{}", printable(sentence));
    }
    if trace.steps.is_empty() {
        return text;
    }
    let row = |step: &Step| {
        let row = query::trace::Row::of(step, program);
        let place = row.line.map(|span| query::lines::short_place(&program.source, &span));
        vec![
            plain(place.unwrap_or_default()),
            styled(QUIET, row.wave),
            styled(QUIET, row.lane),
            styled(QUIET, row.runs),
            plain(row.instruction),
            styled(HEADING, &step.result),
            plain(row.sources),
        ]
    };
    let _ = write!(
        text,
        "\n{}",
        table(
            ">line >wave >lane >runs instruction gives from",
            trace.steps.iter().map(row).collect()
        )
    );
    if !trace.inputs.is_empty() {
        let _ = writeln!(text, "\n{HEADING}It comes from:{HEADING:#}");
    }
    for input in &trace.inputs {
        let _ = writeln!(text, "  {}", printable(input));
    }
    text
}

impl<'a> Part<'a> {
    fn of(Traced { step: launch_step, program, trace }: &'a Traced) -> Self {
        let place = |step: &Step| {
            let span = program.span(step.pc);
            Place {
                file: span.as_ref().map(|span| span.file.to_string_lossy().into_owned().into()),
                line: span.map(|span| span.line),
                workgroup: Some(step.site.workgroup),
                wave: Some(step.site.wave),
                lane: step.lane(),
            }
        };
        let step = |step: &'a Step| JsonStep {
            place: place(step),
            step: step.site.step,
            count: step.count,
            parent: step.parent,
            instruction: &program.code[step.pc].instruction.text,
            result: &step.result,
            sources: &step.sources,
        };
        Self {
            launch_step: *launch_step,
            written: !trace.steps.is_empty(),
            store: trace.steps.first().map(place).unwrap_or_default(),
            summary: &trace.headline,
            remarks: &trace.remarks,
            steps: trace.steps.iter().map(step).collect(),
            inputs: &trace.inputs,
        }
    }
}
