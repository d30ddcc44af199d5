//! The verdict on the top line.
//!
//! It is green only if every launch has passed as the launch file gives it, on the text that is on
//! screen, and nothing is in error. Anything less says what it lacks.

use std::collections::BTreeSet;

use ratatui::text::Span;

use super::app::App;
use super::status::verdict;
use diagnostic::{Severity, counted};
use launch::Verdict;
use pipeline::{LaunchReport, Report};

/// How the last revision fared, with the counts of the diagnostics pane.
pub fn of(app: &App) -> Option<Span<'static>> {
    let theme = &app.theme;
    if app.runs.was_cancelled {
        return Some(theme.span("verdict", "○ cancelled"));
    }
    let report = app.runs.report.as_ref()?;
    let tally = |severity: Severity| {
        let count = app.diagnostics.count(severity);
        (count > 0).then(|| counted(count, severity.name()))
    };
    let mut errors = tally(Severity::Error);
    let verdicts = || report.launches.iter().map(|launch| launch.verdict);
    let mut span = if let Some(failure) = verdicts().find(|verdict| verdict.is_failure()) {
        verdict(failure, theme)
    } else if let Some(errors) = errors.take() {
        theme.span("verdict.fail", format!("✗ {errors}"))
    } else if let Some(least) = verdicts().find(|&verdict| verdict != Verdict::Pass) {
        verdict(least, theme)
    } else if let Some(shortfall) = shortfall(app, report) {
        theme.span("verdict", format!("○ {shortfall}"))
    } else {
        verdict(Verdict::Pass, theme)
    };
    for count in errors.into_iter().chain(tally(Severity::Warning)) {
        span.content = format!("{}, {count}", span.content).into();
    }
    Some(span)
}

/// Why a report in which nothing has failed still does not vouch for the kernel.
fn shortfall(app: &App, report: &Report) -> Option<String> {
    let runs = &app.runs;
    let launches = &report.launches;
    let has_edits = app.documents.all().any(|it| it.is_modified() && runs.reads(&it.path));
    let is_changed = |launch: &LaunchReport| runs.request.overrides.contains_key(&launch.name);
    let reasons = [
        (launches.is_empty(), "not launched"),
        (has_edits, "edits not run"),
        (runs.is_outdated || runs.running.is_some(), "running"),
        (runs.is_paused(), "last run matched"),
        (launches.iter().any(LaunchReport::is_guessed), "a guessed launch matches"),
        (launches.iter().any(is_changed), "matches with changed arguments"),
    ];
    if let Some((_, reason)) = reasons.into_iter().find(|reason| reason.0) {
        return Some(reason.into());
    }
    let names: BTreeSet<_> = launches.iter().map(|launch| &launch.name).collect();
    let prepared = launches.iter().filter_map(|launch| launch.prepared.as_ref());
    let kernels: BTreeSet<_> = prepared.map(|prepared| &prepared.dispatch.kernel).collect();
    let all_kernels = report.program.as_ref().map_or(0, |program| program.object.kernels.len());
    let shares = [
        (names.len(), report.launch_names.len(), "launches"),
        (kernels.len(), all_kernels, "kernels"),
    ];
    let (ran, all, what) = shares.into_iter().find(|(ran, all, _)| ran < all)?;
    Some(format!("only {ran} of {all} {what} ran"))
}
