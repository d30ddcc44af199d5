//! Under the source: what the cursor's line read and wrote in the chosen wave, with no stepping.

use std::rc::Rc;
use std::sync::Arc;

use ratatui::text::Line;

use super::paint::effect_line;
use super::{PANE, Stepping};
use crate::model::{Memo, Model};
use diagnostic::{Span, counted};
use inspect::stepper::{Focus, Stage, Stretches, Survey};
use pipeline::query::lines::statements_of;
use pipeline::stepping::SteppedLaunch;

const JOB: &str = "reading values";

/// The values of every line.
#[derive(Default)]
pub struct State {
    pub is_hidden: bool,
    /// What `found` is about, or will be.
    asked: Option<(SteppedLaunch, Focus, Stretches)>,
    found: Option<(Stage, Survey)>,
    /// Finding a line's instructions reads the whole source map, which is too slow for each key.
    statements: Memo<(usize, Span), Vec<usize>>,
}

impl State {
    fn statements_of(&self, model: &Model, subject: &SteppedLaunch, line: &Span) -> Rc<Vec<usize>> {
        let Some(report) = model.shown_report() else { return Rc::default() };
        // The steps of one report may have different programs.
        let key = (Arc::as_ptr(&subject.program).addr(), line.clone());
        self.statements.get(report, key, || statements_of(&subject.program, line))
    }
}

impl Stepping {
    /// Runs the chosen workgroup again whenever the launch or the choice has changed, or the cursor
    /// has moved far.
    pub(super) fn refresh_line_values(&mut self, model: &mut Model) {
        let focus = self.focus;
        let is_wanted = !self.lines.is_hidden && !model.panes.is_open(PANE);
        let Some(subject) = self.session.subject().filter(|_| is_wanted) else { return };
        let state = &mut self.lines;
        let line = model.cursor_span();
        let pcs = line.map(|line| state.statements_of(model, subject, &line)).unwrap_or_default();
        if let Some((asked, its_focus, stretches)) = &state.asked
            && asked.is(subject)
            && *its_focus == focus
            && pcs.iter().all(|&pc| stretches.contains(pc))
        {
            return;
        }
        let subject = subject.clone();
        // A short kernel is then covered before the cursor comes to its code.
        let stretches = Stretches::around(if pcs.is_empty() { &[0] } else { &pcs });
        state.asked = Some((subject.clone(), focus, stretches.clone()));
        state.found = None;
        model.jobs.spawn_aside(JOB, move |job| {
            // Whatever keeps the launch from running is among the findings already.
            let Ok(stage) = subject.stage(focus.workgroup, &job.cancel) else { return };
            let survey = Survey::of(&stage, focus, &stretches, &job.cancel);
            job.deliver(|it: &mut Self, _| it.lines.found = Some((stage, survey)));
        });
    }

    /// The first execution of the line's first instruction.
    pub(super) fn line_values(&self, model: &Model, line: &Span) -> Vec<Line<'static>> {
        let state = &self.lines;
        let is_superseded = model.panes.shows_values();
        let is_wanted =
            !state.is_hidden && !is_superseded && !model.runs.is_stale(&model.runs.launched);
        let (true, Some((subject, focus, _)), Some((stage, survey))) =
            (is_wanted, &state.asked, &state.found)
        else {
            return Vec::new();
        };
        let context = stage.context();
        let pcs = state.statements_of(model, subject, line);
        let kernel = subject.program.range_of(&context.kernel);
        let wave =
            format!("workgroup {}, wave {}", subject.workgroup_name(focus.workgroup), focus.wave);
        let Some((effect, count)) = pcs.iter().find_map(|pc| survey.effects.get(pc)) else {
            let is_skipped = survey.is_complete && pcs.iter().any(|pc| kernel.contains(pc));
            let remark = model.theme.span("ui.muted", format!("not reached by {wave}"));
            return is_skipped.then(|| remark.into()).into_iter().collect();
        };
        let values = effect_line(effect, context, &model.theme);
        if values.spans.is_empty() {
            return Vec::new();
        }
        let or_more = if survey.is_complete { "" } else { " or more" };
        let runs = (*count > 1).then(|| format!(", first of {}{or_more}", counted(*count, "run")));
        let whose = format!("in {wave}, lane {}{}", effect.lane, runs.unwrap_or_default());
        vec![values, model.theme.span("ui.muted", whose).into()]
    }
}
