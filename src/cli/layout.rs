//! `wavebench layout`: where each argument and entry value is, and the text that draws a layout.

use std::fmt::Write;

use anyhow::Result;
use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;

use super::flags::Input;
use super::json;
use super::output::{print, print_findings};
use super::table::{Cell, HEADING, QUIET, plain, styled, table};
use abi::{How, Layout, Owner, Place, StripRow, TableRow};
use code_object::demangled;
use diagnostic::{Span, counted, printable};
use pipeline::{KernelReport, Stage, Status};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Also show the layout that the planner would give these arguments
    #[arg(long)]
    plan: bool,
}

#[derive(Serialize)]
struct Plans<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    plans: Option<Vec<&'a Layout>>,
}

const COLUMNS: usize = 80;
const COLOURS: [AnsiColor; 5] = [
    AnsiColor::BrightBlue,
    AnsiColor::Green,
    AnsiColor::Magenta,
    AnsiColor::Cyan,
    AnsiColor::Yellow,
];

pub fn main(Args { input, plan }: Args) -> Result<Status> {
    let report = pipeline::run(&input.request(Stage::Check));
    let reorder = |it: &KernelReport| it.analysis.kernargs.reordering(&it.kernel);
    let reorderings: Vec<_> = report.kernels.iter().map(reorder).collect();
    if input.json {
        let plans = reorderings.iter().flatten().map(|it| &it.plan);
        json::print(&report, Plans { plans: plan.then(|| plans.collect()) })?;
        return Ok(report.status());
    }
    print_findings(&report)?;
    let sections = report.kernels.iter().zip(reorderings).map(|(kernel, reordering)| {
        let mut text = draw(&kernel.analysis.kernargs.layout);
        let _ = match reordering {
            Some(it) if plan => {
                write!(text, "\n{HEADING}{}{HEADING:#}\n\n{}", it.verdict(), draw(&it.plan))
            }
            Some(it) if !it.gains.is_empty() => {
                writeln!(text, "\n{} (--plan shows how)", it.verdict())
            }
            _ => Ok(()),
        };
        text
    });
    print(&sections.collect::<Vec<_>>().join("\n"))?;
    Ok(report.status())
}

/// A layout as text with colour codes: strips, arguments, entry registers and loads.
pub fn draw(layout: &Layout) -> String {
    let name = demangled(&layout.name);
    let size = counted(layout.kernarg_bytes, "byte");
    let name = printable(&name);
    let target = layout.target;
    let budget = layout.budget_text();
    let title = format!("{HEADING}{name}{HEADING:#} for {target}: {size} of kernargs, {budget}\n");
    let entry = layout.entry.registers.iter();
    let entry = entry.map(|it| vec![plain(&it.place), plain(it.value)]);
    let sections = [
        title,
        strips(layout),
        table(">offset >size argument type how registers line", arguments(layout)),
        table("entry holds", entry.collect()),
        table("load >offset >size arguments line", loads(layout)),
    ];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n")
}

fn colour(owner: Owner) -> Style {
    match owner {
        Owner::Argument(index) => COLOURS[index % COLOURS.len()].on_default(),
        Owner::Entry(_) => Style::new(),
        Owner::Nobody => QUIET,
    }
}

fn strips(layout: &Layout) -> String {
    if layout.args.is_empty() {
        return String::new();
    }
    let row = |StripRow { label, pieces }| {
        let piece = |(owner, text)| format!("{0}{text}{0:#}", colour(owner));
        format!("{QUIET}{label}{QUIET:#}{}\n", pieces.into_iter().map(piece).collect::<String>())
    };
    let rows = [layout.byte_strip(COLUMNS), layout.sgpr_strip(&layout.arrivals(), COLUMNS)];
    rows.into_iter().flatten().map(row).collect()
}

/// A line's number, with its file if that is not the first that the layout names.
fn line(layout: &Layout, span: Option<&Span>) -> Cell {
    let first = layout.loads.iter().find_map(|load| load.span.as_ref());
    plain(match (span, first) {
        (Some(span), Some(first)) if span.file == first.file => span.line.to_string(),
        _ => span.map(Span::to_string).unwrap_or_default(),
    })
}

fn arguments(layout: &Layout) -> Vec<Vec<Cell>> {
    let row = |row| match row {
        TableRow::Padding(bytes) => {
            vec![styled(QUIET, bytes.start), styled(QUIET, bytes.len()), styled(QUIET, "(padding)")]
        }
        TableRow::Argument(index) => {
            let slot = &layout.args[index];
            let emphasis = match slot.how {
                How::Preloaded | How::Split => HEADING,
                How::Loaded => Style::new(),
                How::Unused | How::Unknown => QUIET,
            };
            vec![
                plain(slot.bytes.start),
                plain(slot.bytes.len()),
                styled(colour(Owner::Argument(index)), &slot.name),
                plain(&slot.type_name),
                styled(emphasis, format!("{} {}", slot.how.fill(), slot.how.name())),
                plain(slot.registers()),
                line(layout, layout.load_span(slot)),
            ]
        }
    };
    layout.table().into_iter().map(row).collect()
}

fn loads(layout: &Layout) -> Vec<Vec<Cell>> {
    let rows = layout.loads.iter().map(|load| {
        let to = match load.sgprs.is_empty() {
            true => "VGPRs".into(),
            false => Place::Sgprs(load.sgprs.clone()).to_string(),
        };
        let names: Vec<_> =
            layout.args_in(load.bytes.clone()).map(|(_, slot)| &*slot.name).collect();
        vec![
            plain(to),
            plain(load.bytes.start),
            plain(load.bytes.len()),
            plain(names.join(", ")),
            line(layout, load.span.as_ref()),
            styled(QUIET, if load.fallback { "(fallback entry)" } else { "" }),
        ]
    });
    rows.collect()
}
