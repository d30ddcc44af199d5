//! The trace pane: the instructions and values behind one element of a buffer.

use std::sync::Arc;

use ratatui::layout::Position;
use ratatui::text::{self, Line};

use super::app::App;
use super::canvas::Canvas;
use super::command::Command;
use super::features::{Feature, View};
use super::layout::Slot;
use super::motion::Motion;
use super::panes::results;
use super::stepper;
use super::table::{Column, Table};
use code_object::Program;
use diagnostic::Span;
use inspect::trace::{self, Step, Subject, Trace};

/// The view's name.
pub const NAME: &str = "trace";
const JOB: &str = "tracing";
/// Rows kept for the selected step, so that the table holds still.
const DETAIL_ROWS: usize = 4;
/// From these widths on, every row has what otherwise only the selected step shows.
const WIDTH_FOR_OPERANDS: usize = 72;
const WIDTH_FOR_SOURCES: usize = 104;

/// Tracing.
#[rustfmt::skip]
pub const FEATURE: Feature = Feature {
    title: "Tracing",
    commands: &[
        Command::new("trace", "enter", "Trace the selected element back to its inputs", open).in_view(results::NAME).when(|app| results::buffer(app).is_some()).hint("trace"),
        Command::new("step-from-trace", "enter", "Open the stepper just before the selected step", step_from_here).in_view(NAME).when(|app| selected(app).is_some()).hint("step from here"),
    ],
    on_report: |app| if app.panes.is_open(NAME) { start(app, false) },
    on_update: |app| if !app.panes.is_open(NAME) && !app.panes.is_open(stepper::NAME) { app.jobs.cancel(JOB) },
    gutter,
    ..Feature::NONE
};

struct Pane;

/// The element that was asked about, and the answer.
#[derive(Default)]
pub struct State {
    /// The buffer's name, which outlasts a change of arguments, and the element's index.
    asked: (String, usize),
    /// What the element holds, and what was expected.
    verdict: String,
    answer: Option<Result<Answer, String>>,
    table: Table,
}

struct Answer {
    program: Arc<Program>,
    trace: Trace,
}

fn open(app: &mut App) {
    let Some(buffer) = results::buffer(app) else { return };
    app.trace =
        State { asked: (buffer.name.clone(), app.results.view.element()), ..State::default() };
    app.panes.open(Slot::Beside, &Pane);
    start(app, true);
}

/// Traces the element in the launch on show. The last answer stays on screen meanwhile.
fn start(app: &mut App, moves_cursor: bool) {
    let (name, element) = app.trace.asked.clone();
    let launch = results::launch(app).zip(results::report(app)).and_then(|(launch, report)| {
        let buffer =
            launch.buffers.iter().position(|it| it.name == name && element < it.count())?;
        let verdict = launch.buffers[buffer].describe(element);
        Some((
            report.program.clone()?,
            launch.prepared.clone()?,
            buffer,
            verdict,
            launch.is_on_gpu(),
        ))
    });
    let Some((program, prepared, buffer, verdict, is_on_gpu)) = launch else {
        app.jobs.cancel(JOB);
        app.trace.answer = Some(Err("the launch has no such element now".into()));
        return;
    };
    let options = app.runs.request.run.for_emulator();
    app.jobs.spawn(JOB, move |job| {
        let subject = Subject { buffer, element };
        let mut traced = trace::trace(&program, &prepared.dispatch, &options, subject, &job.cancel)
            .map_err(|why| why.to_string());
        if let Some(trace) = traced.as_mut().ok().filter(|_| is_on_gpu) {
            trace.remarks.push("The value is the GPU's, and the trace is the emulator's.".into());
        }
        job.post(move |app| {
            app.trace.table.set_count(traced.as_ref().map_or(0, |trace| trace.steps.len()));
            app.trace.verdict = verdict;
            app.trace.answer = Some(traced.map(|trace| Answer { program, trace }));
            if moves_cursor {
                follow(app);
            }
        });
    });
}

fn answer(app: &App) -> Option<&Answer> {
    app.trace.answer.as_ref()?.as_ref().ok()
}

fn selected(app: &App) -> Option<(&Program, &Step)> {
    let answer = answer(app)?;
    Some((&answer.program, answer.trace.steps.get(app.trace.table.selected)?))
}

/// Shows the selected step's line in the source.
fn follow(app: &mut App) {
    if let Some(line) = selected(app).and_then(|(program, step)| program.span(step.pc)) {
        app.reveal(&line);
    }
}

fn step_from_here(app: &mut App) {
    if let Some(site) = selected(app).map(|(_, step)| step.site) {
        stepper::open_at(app, site, None);
    }
}

/// Marks the lines that take part.
fn gutter(app: &App, line: &Span) -> Option<text::Span<'static>> {
    let Answer { program, trace } = answer(app).filter(|_| app.panes.is_open(NAME))?;
    let is_here = |step: &Step| {
        let stretch = program.source.stretch(program.code[step.pc].address);
        stretch.is_some_and(|stretch| stretch.comes_from(&line.file, line.line))
    };
    Some(app.theme.span("ui.accent", if trace.steps.iter().any(is_here) { "◆" } else { " " }))
}

impl View for Pane {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self, app: &App) -> String {
        if app.runs.is_stale(&app.runs.launched) { "Trace (stale)" } else { "Trace" }.into()
    }

    fn draw(&self, app: &mut App, canvas: &mut Canvas) {
        let theme = app.theme.clone();
        let State { verdict, answer, table, .. } = &mut app.trace;
        let Answer { program, trace } = match answer {
            None => return canvas.remark("tracing…"),
            Some(Err(why)) => return canvas.remark(why),
            Some(Ok(answer)) => &*answer,
        };
        canvas.push_wrapped(theme.span("ui.title", &*verdict));
        canvas.push_wrapped(theme.span("ui.text", &trace.headline));
        trace.remarks.iter().for_each(|it| canvas.push_wrapped(theme.span("diagnostic.note", it)));
        let Some(step) = trace.steps.get(table.selected) else { return };
        let shown = trace.inputs.len().min(canvas.height() / 4);
        if shown > 0 {
            canvas.push(theme.span("ui.muted", "It comes from:"));
        }
        for input in &trace.inputs[..shown] {
            canvas.push_wrapped(theme.span("ui.text", format!("  {input}")));
        }
        let mut detail = canvas.take_bottom(DETAIL_ROWS.min(canvas.height() / 3));
        detail.push("");
        detail.push(theme.span("ui.title", &*program.code[step.pc].instruction.text));
        let from = if step.sources.is_empty() { "" } else { " ← " };
        detail.push_wrapped(Line::from(vec![
            theme.span("ui.key", &step.result),
            theme.span("ui.muted", from),
            theme.span("ui.text", step.sources.join("  ")),
        ]));
        canvas.push("");
        let columns = ["line", "wave", "lane", "runs"].map(Column::Right).into_iter();
        let from = if canvas.width() >= WIDTH_FOR_SOURCES { "from" } else { "" };
        let columns: Vec<_> =
            columns.chain(["instruction", "gives", from].map(Column::Left)).collect();
        let has_operands = canvas.width() >= WIDTH_FOR_OPERANDS;
        table.draw(canvas, &columns, trace.steps.len(), |row| {
            let step = &trace.steps[row];
            let instruction = &program.code[step.pc].instruction;
            let text = if has_operands { &*instruction.text } else { &*instruction.mnemonic };
            let number = |it: Option<u32>| it.map(|it| it.to_string()).unwrap_or_default();
            vec![
                theme.span("ui.text", number(program.span(step.pc).map(|span| span.line))),
                theme.span("ui.muted", number(Some(step.site.wave))),
                theme.span("ui.muted", number(step.lane())),
                theme.span(
                    "ui.muted",
                    if step.count > 1 { format!("×{}", step.count) } else { String::new() },
                ),
                theme.span("ui.text", step.indent() + text),
                theme.span("ui.key", &step.result),
                theme.span(
                    "ui.text",
                    if from.is_empty() { String::new() } else { step.sources.join("  ") },
                ),
            ]
        });
    }

    fn move_by(&self, app: &mut App, motion: Motion) {
        app.trace.table.move_by(motion);
        follow(app);
    }

    fn click(&self, app: &mut App, at: Position, _: bool) {
        if app.trace.table.click(at) {
            follow(app);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::samples::SAMPLES;
    use crate::tui::testing::Workbench;

    #[test]
    fn enter_on_a_wrong_element_shows_what_is_behind_it() {
        let mut bench = Workbench::sample("bug_hunt");
        // Two workgroups race for this element, and only one thread runs them in a fixed order.
        bench.app.runs.request.run.threads = std::num::NonZero::new(1);
        bench.app.runs.submit();
        bench.keys("r");
        insta::assert_snapshot!(bench.keys("4g70<enter><enter>").shows("was written").pane());
    }

    #[test]
    fn a_step_opens_the_stepper_and_a_save_traces_again() {
        let mut bench = Workbench::sample("saxpy");
        bench.keys("4g70<enter><enter>").shows("y[70] was written").shows("as expected");
        let wrong = bench.file("k.s").replace("v_fmac_f32", "v_mul_f32");
        bench.save_outside("k.s", &wrong).shows("v_mul_f32").lacks("as expected");
        bench.keys("<enter>").shows("Stepper").shows("global_store_dword");
    }

    #[test]
    fn a_wide_pane_has_operands_and_sources() {
        let mut bench = Workbench::sample("saxpy");
        let pane = bench.resize(160, 40).keys("4<enter>").shows("was written").keys("z").pane();
        let row = pane.lines().find(|row| row.contains("v_fmac_f32")).unwrap();
        assert!(row.contains("v2, s6, v1") && row.contains("s6=2.0"), "{row}");
    }

    #[test]
    fn every_sample_traces_at_any_size() {
        for sample in SAMPLES {
            let mut bench = Workbench::sample(sample.name);
            bench.keys("4<enter>").shows("was written").keys("<down><down>");
            for (width, height) in [(0, 0), (20, 5), (60, 12)] {
                bench.resize(width, height).screen();
            }
        }
    }
}
