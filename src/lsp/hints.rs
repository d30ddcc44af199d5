//! Hints at the ends of lines: the arguments that a line touches, the live registers, and its stalls.

use std::collections::BTreeMap;

use lsp_types::{InlayHint, InlayHintLabel, InlayHintParams};

use super::workspace::Workspace;
use analysis::Live;
use diagnostic::Span;
use pipeline::query::pressure::LinePressure;
use pipeline::query::{arguments, diff, timing as words};
use pipeline::{KernelReport, Report};

/// While the text does not build, the lines that are as they were keep theirs.
pub fn within(workspace: &Workspace, params: &InlayHintParams) -> Option<Vec<InlayHint>> {
    let (kernel, file) = workspace.find(&params.text_document.uri)?;
    let report = kernel.launched.as_ref().map(|it| &it.report).or(kernel.built.as_ref())?;
    let built = report.program.as_ref()?.source.file(&file.path)?;
    let mut notes: BTreeMap<Span, Vec<String>> = BTreeMap::new();
    for of in &report.kernels {
        add_arguments(report, of, &mut notes);
        add_live_registers(report, of, &mut notes);
    }
    let lines = (0..).zip(file.lines().zip(diff::same_lines(&file, built)));
    let asked = lines
        .filter(|(number, _)| (params.range.start.line..=params.range.end.line).contains(number));
    let hint = |(number, (text, old)): (u32, (&str, Option<u32>))| {
        let line = Span::line(file.path.clone(), old?);
        let stall = kernel
            .time_of(&line)
            .and_then(words::stall)
            .map(|(_, cycles)| format!("stalls {cycles:.0}"));
        let label =
            notes.remove(&line).into_iter().flatten().chain(stall).reduce(|a, b| a + " · " + &b)?;
        Some(InlayHint {
            position: workspace.encoding.range(number, text, 0..line.bytes_in(text).end).end,
            label: InlayHintLabel::String(label),
            kind: None,
            text_edits: None,
            tooltip: None,
            padding_left: Some(true),
            padding_right: None,
            data: None,
        })
    };
    Some(asked.filter_map(hint).collect())
}

fn add_arguments(
    report: &Report,
    of: &KernelReport,
    notes: &mut BTreeMap<Span, Vec<String>>,
) -> Option<()> {
    let program = report.program.as_ref()?;
    let mut launches = report.launches.iter().flat_map(|launch| launch.prepared_parts());
    let launch = launches.find(|part| part.dispatch.kernel == of.kernel.name);
    let mut names: BTreeMap<Span, Vec<&str>> = BTreeMap::new();
    let layout = arguments::named(&of.analysis.kernargs.layout, &of.kernel, launch);
    for slot in &layout.args {
        for line in arguments::lines_of(program, of, slot).into_keys() {
            names.entry(line).or_default().push(&slot.name);
        }
    }
    names
        .into_iter()
        .for_each(|(line, names)| notes.entry(line).or_default().push(names.join(", ")));
    Some(())
}

/// Only where the number of live vector registers changes, so that the others stand out.
fn add_live_registers(
    report: &Report,
    of: &KernelReport,
    notes: &mut BTreeMap<Span, Vec<String>>,
) -> Option<()> {
    let pressure = LinePressure::of(report.program.as_ref()?, &of.analysis);
    let mut last = None;
    for (line, live @ &Live { vgprs, agprs, sgprs }) in BTreeMap::from_iter(&pressure.live) {
        if last.replace((vgprs, agprs)) != Some((vgprs, agprs)) {
            let agprs = if agprs > 0 { format!(" {agprs}a") } else { String::new() };
            let peak = if pressure.is_peak(live) { ", the peak" } else { "" };
            notes
                .entry(line.clone())
                .or_default()
                .push(format!("{vgprs}v{agprs} {sgprs}s live{peak}"));
        }
    }
    Some(())
}
