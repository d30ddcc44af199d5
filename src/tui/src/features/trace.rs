//! The trace pane: the instructions and values behind one element of a buffer.

use anyhow::anyhow;
use ratatui::layout::Position;
use ratatui::text::{self, Line};

use crate::kit::canvas::Canvas;
use crate::kit::table::{Column, Table};
use crate::model::{
    Action, Command, Feature, Model, Pane, PaneOf, Scene, Scope, Slot, StepTarget, View,
};
use diagnostic::Span;
use editor::Motion;
use inspect::trace::{Step, Subject};
use pipeline::Traced;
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
    /// A part for each step of the launch that it goes through.
    answer: Option<anyhow::Result<Vec<Traced>>>,
    table: Table,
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
        self.answer().filter(|_| model.panes.is_open(PANE))?;
        let takes_part = self.rows().any(|(part, step)| comes_from(&part.program, step.pc, line));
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
        let history = match answer {
            None => return canvas.remark("tracing…"),
            Some(Err(why)) => return canvas.remark(why.to_string()),
            Some(Ok(history)) => history,
        };
        canvas.push_wrapped(theme.span("ui.title", verdict));
        for Traced { trace, .. } in history {
            canvas.push_wrapped(theme.span("ui.text", &trace.headline));
            trace
                .remarks
                .iter()
                .for_each(|it| canvas.push_wrapped(theme.span("diagnostic.note", it)));
        }
        let Some((Traced { program, trace, .. }, step)) = self.selected() else { return };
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
        let rows: Vec<_> = self.rows().collect();
        table.draw(canvas, &columns, rows.len(), |row| {
            let (part, step) = rows[row];
            let row = Row::of(step, &part.program);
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
        let found = model.shown_launch().zip(model.shown_report()).and_then(|(launch, report)| {
            let buffer =
                launch.buffers.iter().position(|it| it.name == name && element < it.count())?;
            Some((report.clone(), launch.clone(), buffer))
        });
        let Some((report, launch, buffer)) = found else {
            model.jobs.cancel(JOB);
            self.answer = Some(Err(anyhow!("the launch has no such element now")));
            return;
        };
        let verdict = launch.buffers[buffer].describe(element);
        let options = model.runs.request.run.for_emulator();
        model.jobs.spawn(JOB, move |job| {
            let subject = Subject { buffer, element };
            let mut traced = pipeline::trace(&report, &launch, subject, &options, &job.cancel);
            if let Some(last) = traced.iter_mut().flatten().next().filter(|_| launch.is_on_gpu()) {
                let remark = "The value is the GPU's, and the trace is the emulator's.";
                last.trace.remarks.push(remark.into());
            }
            job.deliver(move |it: &mut Self, model| {
                it.verdict = verdict;
                it.answer = Some(traced.map_err(anyhow::Error::from));
                it.table.set_count(it.rows().count());
                if moves_cursor {
                    it.reveal_selected(model);
                }
            });
        });
    }

    fn answer(&self) -> Option<&Vec<Traced>> {
        self.answer.as_ref()?.as_ref().ok()
    }

    fn rows(&self) -> impl Iterator<Item = (&Traced, &Step)> {
        self.answer()
            .into_iter()
            .flatten()
            .flat_map(|part| part.trace.steps.iter().map(move |it| (part, it)))
    }

    fn selected(&self) -> Option<(&Traced, &Step)> {
        self.rows().nth(self.table.selected())
    }

    /// Shows the selected step's line in the source.
    fn reveal_selected(&self, model: &mut Model) {
        if let Some(line) = self.selected().and_then(|(part, step)| part.program.span(step.pc)) {
            model.reveal(&line);
        }
    }

    fn step_from_here(&mut self, model: &mut Model) {
        if let Some((part, site)) = self.selected().map(|(part, step)| (part.step, step.site)) {
            model.selection.step = part.unwrap_or(0);
            model.post(Action::StepTo(StepTarget { site, entry: None, message: None }));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::samples::SAMPLES;
    use crate::testing::Workbench;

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
