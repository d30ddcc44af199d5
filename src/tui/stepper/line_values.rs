//! Under the source: what the cursor's line read and wrote in the chosen wave, with no stepping.

use ratatui::text::Line;

use super::session::{Subject, instructions_of};
use super::{is_open, view};
use crate::tui::app::App;
use diagnostic::{Span, counted};
use inspect::stepper::{Focus, Stage, Survey};

const JOB: &str = "reading values";

/// The values of every line.
#[derive(Default)]
pub struct State {
    pub is_hidden: bool,
    /// What `found` is about, or will be.
    asked: Option<(Subject, Focus)>,
    found: Option<(Stage, Survey)>,
}

/// Runs the chosen workgroup again whenever the launch or the choice has changed.
pub fn refresh(app: &mut App) {
    let focus = app.stepper.focus;
    let is_wanted = !app.stepper.lines.is_hidden && !is_open(app);
    let Some(subject) = app.stepper.session.subject().filter(|_| is_wanted) else { return };
    let state = &mut app.stepper.lines;
    if state.asked.as_ref().is_some_and(|asked| asked.0.is(subject) && asked.1 == focus) {
        return;
    }
    let subject = subject.clone();
    state.asked = Some((subject.clone(), focus));
    state.found = None;
    app.jobs.spawn(JOB, move |job| {
        // Whatever keeps the launch from running is among the findings already.
        let Ok(stage) = subject.stage(focus.workgroup, &job.cancel) else { return };
        let survey = stage.survey(focus, &job.cancel);
        job.post(move |app| app.stepper.lines.found = Some((stage, survey)));
    });
}

/// The first execution of the line's first instruction.
pub fn footer(app: &App, line: &Span) -> Vec<Line<'static>> {
    let state = &app.stepper.lines;
    // A trace has values of its own, and most often of another lane.
    let is_superseded = is_open(app) || app.panes.is_open(crate::tui::trace::NAME);
    let is_wanted = !state.is_hidden && !is_superseded && !app.runs.is_stale(&app.runs.launched);
    let (true, Some((subject, focus)), Some((stage, survey))) =
        (is_wanted, &state.asked, &state.found)
    else {
        return Vec::new();
    };
    let context = stage.context();
    let pcs = instructions_of(&subject.program, line);
    let kernel = subject.program.range_of(&context.kernel);
    let wave =
        format!("workgroup {}, wave {}", subject.workgroup_name(focus.workgroup), focus.wave);
    let Some((effect, count)) = pcs.iter().find_map(|pc| survey.effects.get(pc)) else {
        let is_skipped = survey.is_complete && pcs.iter().any(|pc| kernel.contains(pc));
        let remark = app.theme.span("ui.muted", format!("not reached by {wave}"));
        return is_skipped.then(|| remark.into()).into_iter().collect();
    };
    let values = view::effect_line(effect, context, &app.theme);
    if values.spans.is_empty() {
        return Vec::new();
    }
    let or_more = if survey.is_complete { "" } else { " or more" };
    let runs = (*count > 1).then(|| format!(", first of {}{or_more}", counted(*count, "run")));
    let whose = format!("in {wave}, lane {}{}", effect.lane, runs.unwrap_or_default());
    vec![values, app.theme.span("ui.muted", whose).into()]
}
