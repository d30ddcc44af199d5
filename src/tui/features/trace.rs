//! The trace pane: the instructions and values behind one element of a buffer.

use std::sync::Arc;

use anyhow::anyhow;
use ratatui::layout::Position;
use ratatui::text::{self, Line};

use crate::tui::kit::canvas::Canvas;
use crate::tui::kit::table::{Column, Table};
use crate::tui::model::{
    Action, Command, Feature, Model, Pane, PaneOf, Scene, Scope, Slot, StepTarget, View,
};
use code_object::Program;
use diagnostic::Span;
use editor::Motion;
use inspect::trace::{self, Step, Subject, Trace};
use pipeline::query::lines::comes_from;
use pipeline::query::trace::Row;

const PANE: Pane = Pane { shows_values: true, ..Pane::new("trace", Slot::Beside) };
const JOB: &str = "tracing";
/// Rows kept for the selected step, so that the table holds still.
const DETAIL_ROWS: usize = 4;
/// From these widths on, every row has what otherwise only the selected step shows.
const WIDTH_FOR_OPERANDS: usize = 72;
const WIDTH_FOR_SOURCES: usize = 104;

/// The element that was asked about, and the answer.
#[derive(Default)]
pub struct Tracing {
    /// The buffer's name, which outlasts a change of arguments, and the element's index.
    asked: (String, usize),
    /// What the element holds, and what was expected.
    verdict: String,
    answer: Option<anyhow::Result<Answer>>,
    table: Table,
}

struct Answer {
    program: Arc<Program>,
    trace: Trace,
}

impl Feature for Tracing {
    const TITLE: &'static str = "Tracing";
    const PANES: &'static [PaneOf<Self>] = &[PaneOf::new(PANE)];
    #[rustfmt::skip]
    const COMMANDS: &'static [Command<Self>] = &[
        Command::new("trace", "enter", "Trace the selected element back to its inputs", Self::open).within(Scope::Home(Slot::Launch)).when(|_, model| model.shown_buffer().is_some()).hint("trace"),
        Command::new("step-from-trace", "enter", "Open the stepper just before the selected step", Self::step_from_here).in_pane(PANE).when(|it, _| it.selected().is_some()).hint("step from here"),
    ];

    fn handle(&mut self, model: &mut Model, action: &Action) {
        if matches!(action, Action::Finished { .. }) && model.panes.is_open(PANE) {
            self.start(model, false);
        }
    }

    fn follow(&mut self, model: &mut Model) {
        if !model.panes.contains(PANE) {
            model.jobs.cancel(JOB);
        }
    }

    /// Marks the lines that take part.
    fn gutter(&self, model: &Model, line: &Span) -> Option<text::Span<'static>> {
        let Answer { program, trace } = self.answer().filter(|_| model.panes.is_open(PANE))?;
        let takes_part = trace.steps.iter().any(|step| comes_from(program, step.pc, line));
        Some(model.theme.span("ui.accent", if takes_part { "◆" } else { " " }))
    }
}

impl View for Tracing {
    fn title(&self, model: &Model) -> String {
        if model.runs.is_stale(&model.runs.launched) { "Trace (stale)" } else { "Trace" }.into()
    }

    fn draw(&self, Scene { model, .. }: Scene, canvas: &mut Canvas) {
        let theme = model.theme.clone();
        let Self { verdict, answer, table, .. } = self;
        let Answer { program, trace } = match answer {
            None => return canvas.remark("tracing…"),
            Some(Err(why)) => return canvas.remark(why.to_string()),
            Some(Ok(answer)) => answer,
        };
        canvas.push_wrapped(theme.span("ui.title", verdict));
        canvas.push_wrapped(theme.span("ui.text", &trace.headline));
        trace.remarks.iter().for_each(|it| canvas.push_wrapped(theme.span("diagnostic.note", it)));
        let Some(step) = trace.steps.get(table.selected()) else { return };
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
            let row = Row::of(step, program);
            vec![
                theme.span(
                    "ui.text",
                    row.line.map(|span| span.line.to_string()).unwrap_or_default(),
                ),
                theme.span("ui.muted", row.wave),
                theme.span("ui.muted", row.lane),
                theme.span("ui.muted", row.runs),
                theme.span("ui.text", if has_operands { row.instruction } else { row.mnemonic }),
                theme.span("ui.key", &step.result),
                theme.span("ui.text", if from.is_empty() { "" } else { &row.sources }),
            ]
        });
    }

    fn move_by(&mut self, model: &mut Model, motion: Motion) {
        self.table.move_by(motion);
        self.reveal_selected(model);
    }

    fn click(&mut self, model: &mut Model, at: Position, _: bool) {
        if self.table.click(at) {
            self.reveal_selected(model);
        }
    }
}

impl Tracing {
    fn open(&mut self, model: &mut Model) {
        let Some(buffer) = model.shown_buffer() else { return };
        *self = Self { asked: (buffer.name.clone(), model.selection.element), ..Self::default() };
        model.panes.open(PANE);
        self.start(model, true);
    }

    /// Traces the element in the launch on show. The last answer stays on screen meanwhile.
    fn start(&mut self, model: &mut Model, moves_cursor: bool) {
        let (name, element) = self.asked.clone();
        let launch = model.shown_launch().zip(model.shown_report()).and_then(|(launch, report)| {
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
            model.jobs.cancel(JOB);
            self.answer = Some(Err(anyhow!("the launch has no such element now")));
            return;
        };
        let options = model.runs.request.run.for_emulator();
        model.jobs.spawn(JOB, move |job| {
            let subject = Subject { buffer, element };
            let mut traced =
                trace::trace(&program, &prepared.dispatch, &options, subject, &job.cancel)
                    .map_err(anyhow::Error::from);
            if let Some(trace) = traced.as_mut().ok().filter(|_| is_on_gpu) {
                trace
                    .remarks
                    .push("The value is the GPU's, and the trace is the emulator's.".into());
            }
            job.deliver(move |it: &mut Self, model| {
                it.table.set_count(traced.as_ref().map_or(0, |trace| trace.steps.len()));
                it.verdict = verdict;
                it.answer = Some(traced.map(|trace| Answer { program, trace }));
                if moves_cursor {
                    it.reveal_selected(model);
                }
            });
        });
    }

    fn answer(&self) -> Option<&Answer> {
        self.answer.as_ref()?.as_ref().ok()
    }

    fn selected(&self) -> Option<(&Program, &Step)> {
        let answer = self.answer()?;
        Some((&answer.program, answer.trace.steps.get(self.table.selected())?))
    }

    /// Shows the selected step's line in the source.
    fn reveal_selected(&self, model: &mut Model) {
        if let Some(line) = self.selected().and_then(|(program, step)| program.span(step.pc)) {
            model.reveal(&line);
        }
    }

    fn step_from_here(&mut self, model: &mut Model) {
        if let Some(site) = self.selected().map(|(_, step)| step.site) {
            model.post(Action::StepTo(StepTarget { site, entry: None, message: None }));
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
        bench.app.model.runs.change(|it| it.run.threads = std::num::NonZero::new(1));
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
