//! The verdict on the top line.
//!
//! It is green only if every launch has passed as the launch file gives it, on the text that is on
//! screen, and nothing is in error. Anything less says what it lacks.

use ratatui::text::Span;

use crate::model::{Model, signs};
use diagnostic::{Severity, counted};
use launch::Verdict;
use pipeline::{LaunchReport, Report};

/// How the last revision fared, with the counts of its findings.
pub fn of(model: &Model) -> Option<Span<'static>> {
    let theme = &model.theme;
    if model.runs.was_cancelled {
        return Some(theme.span("verdict", "○ cancelled"));
    }
    let report = model.runs.report.as_ref()?;
    let tally = |severity: Severity| {
        let count = model.count(severity);
        (count > 0).then(|| counted(count, severity.name()))
    };
    let mut errors = tally(Severity::Error);
    let worst = report.worst_verdict();
    let mut span = if let Some(failure) = worst.filter(|verdict| verdict.is_failure()) {
        signs::verdict(failure, theme)
    } else if let Some(errors) = errors.take() {
        theme.span("verdict.fail", format!("✗ {errors}"))
    } else if let Some(worst) = worst {
        signs::verdict(worst, theme)
    } else if let Some(reason) = why_not_green(model, report) {
        theme.span("verdict", format!("○ {reason}"))
    } else {
        signs::verdict(Verdict::Pass, theme)
    };
    let known = (report.known() > 0).then(|| format!("{} known", report.known()));
    for count in errors.into_iter().chain(tally(Severity::Warning)).chain(known) {
        span.content = format!("{}, {count}", span.content).into();
    }
    Some(span)
}

/// Why a report in which nothing has failed still does not show that the kernel is right.
fn why_not_green(model: &Model, report: &Report) -> Option<String> {
    let runs = &model.runs;
    let launches = &report.launches;
    let has_edits = model.documents.all().any(|it| it.is_modified() && runs.reads(&it.path));
    let is_changed = |launch: &LaunchReport| runs.request.overrides.contains_key(&launch.name);
    let reasons = [
        (launches.is_empty(), "not launched"),
        (has_edits, "edits not run"),
        (runs.is_outdated || runs.running.is_some(), "running"),
        (runs.is_paused(), "last run matched"),
        (launches.iter().any(LaunchReport::is_guessed), "a guessed launch matches"),
        (launches.iter().any(is_changed), "matches with changed arguments"),
    ];
    let reason = reasons.into_iter().find_map(|(holds, reason)| holds.then(|| reason.into()));
    reason.or_else(|| report.left_out())
}
