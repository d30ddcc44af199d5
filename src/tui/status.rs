//! The top line: how the last save fared, and what it was built for and run on.

use std::time::Instant;

use ratatui::text::{Line, Span};

use super::app::App;
use super::canvas::Canvas;
use super::editor::file_name;
use super::runs::NOTICEABLE;
use super::spot::Spot;
use super::standing;
use super::theme::Theme;
use code_object::demangled;
use diagnostic::{counted, listed};
use launch::Verdict;
use pipeline::{Entries, Progress, Request};

const PROGRESS_CELLS: u64 = 12;

/// Draws the status bar.
pub fn draw(app: &App, canvas: &mut Canvas) {
    let theme = &app.theme;
    let runs = &app.runs;
    let paused = runs.is_paused().then(|| theme.span("diagnostic.warning", "paused"));
    let state = revision_under_way(app).or_else(|| standing::of(app));
    let job = app.jobs.running().find_map(|(name, since)| under_way(app, name, since));
    let parts = [state, paused, job, Some(theme.span("ui.muted", facts(app)))];
    let left: Line =
        parts.into_iter().flatten().flat_map(|part| [" ".into(), part, " ".into()]).collect();

    // This is how a save that changes nothing else shows that it was seen.
    let save = app.history.latest().zip(runs.took);
    let save = save.map(|(number, took)| format!("save {number} in {took:.0?}"));
    let folded =
        app.panes.folded().next().map(|_| format!("{} folded", listed(app.panes.folded())));
    canvas.tint("ui.bar");
    for part in [save, folded, resources(app)].into_iter().flatten() {
        let part = theme.span("ui.muted", format!("  {part} "));
        if left.width() + part.width() <= canvas.width() {
            canvas.take_right(part.width()).push(part);
        }
    }
    canvas.push(left);
}

/// What the kernel at the cursor takes of the hardware.
fn resources(app: &App) -> Option<String> {
    let spot = Spot::of(app).filter(|_| !app.runs.is_stale(&app.runs.built))?;
    let mut used = spot.analysis.resources.clone();
    if let Some(launch) = spot.launch(app) {
        used = used.launched(launch.dispatch.workgroup, launch.dispatch.lds_bytes);
    }
    let mut parts = used.registers();
    parts.extend((used.lds > 0).then(|| format!("{} B LDS", used.lds)));
    parts.push(counted(used.occupancy, "wave") + "/SIMD");
    Some(parts.join(" · "))
}

/// What was built, and every choice that differs from the usual.
fn facts(app: &App) -> String {
    let Request { job, only, run, checks, .. } = &app.runs.request;
    let entry = match run.entry {
        Entries::Preload => None,
        Entries::Fallback => Some("fallback entry"),
        Entries::Both => Some("both entries"),
    };
    let target = app.runs.report.as_ref().and_then(|report| report.target);
    let facts = [
        Some(file_name(&job.path)),
        target.map(|target| target.to_string()),
        job.kernel.as_deref().map(|name| demangled(name).into()),
        job.defines
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .reduce(|a, b| a + " " + &b),
        only.clone(),
        super::devices::described(run),
        run.timed.then(|| "measuring".into()),
        entry.map(String::from),
        run.no_sanitize.then(|| "no sanitizer".into()),
        checks.strict_waits.then(|| "strict waits".into()),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// A verdict as a glyph and a word.
pub fn verdict(verdict: Verdict, theme: &Theme) -> Span<'static> {
    let (glyph, scope) = match verdict {
        Verdict::Pass => ("✓", "verdict.pass"),
        _ if verdict.is_failure() => ("✗", "verdict.fail"),
        _ => ("○", "verdict"),
    };
    theme.span(scope, format!("{glyph} {}", verdict.name()))
}

fn revision_under_way(app: &App) -> Option<Span<'static>> {
    let running = app.runs.running.as_ref()?;
    let doing = match (&running.progress, &running.checked) {
        (Some(at), _) => &format!("running {} {}", at.launch, progress(at)),
        (None, Some(_)) => "running",
        (None, None) => "building",
    };
    under_way(app, doing, running.since)
}

fn under_way(app: &App, doing: &str, since: Instant) -> Option<Span<'static>> {
    let elapsed = since.elapsed();
    let cancel = app.key_for("cancel");
    let text = format!("● {doing}, {:.1} s ({cancel} cancels)", elapsed.as_secs_f64());
    (elapsed >= NOTICEABLE).then(|| app.theme.span("ui.accent", text))
}

fn progress(at: &Progress) -> String {
    format!("{} {}", bar(at.done, at.total), at.text())
}

/// A progress bar.
pub fn bar(done: u64, all: u64) -> String {
    let filled = (done * PROGRESS_CELLS).checked_div(all).unwrap_or(0);
    (0..PROGRESS_CELLS).map(|cell| if cell < filled { '█' } else { '░' }).collect()
}
