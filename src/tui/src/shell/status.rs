//! The top line: how the last save fared, and what it was built for and run on.

use std::time::Instant;

use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::verdict;
use crate::kit::canvas::{Canvas, progress_bar};
use crate::model::{Model, NOTICEABLE, SLOTS, Slot, signs};
use code_object::demangled;
use device::Seconds;
use diagnostic::{counted, listed};
use editor::file_name;
use pipeline::sweep::Change;
use pipeline::{Entries, LaunchReport, Progress, Request, RunOptions};
use worker::Place;

/// The one thing that comes before the registers.
const VERDICT_WIDTH: usize = 12;

/// Draws the status bar.
pub fn draw(model: &Model, canvas: &mut Canvas) {
    let theme = &model.theme;
    let runs = &model.runs;
    let paused = runs.is_paused().then(|| theme.span("diagnostic.warning", "paused"));
    let under_way_now = revision_under_way(model);
    // A sample's verdict stays up while the whole launch runs.
    let is_sampled = runs.running.as_ref().is_some_and(|running| running.is_sampled);
    let state = verdict::of(model).filter(|_| is_sampled || under_way_now.is_none());
    let job = model.jobs.running().find_map(|(name, since)| under_way(model, name, since));
    let [time, change] = if state.is_some() { speed(model) } else { [None, None] };
    let facts = Some(theme.span("ui.muted", facts(model)));
    let parts = [state, time, change, under_way_now, paused, job, facts];
    let left: Line =
        parts.into_iter().flatten().flat_map(|part| [" ".into(), part, " ".into()]).collect();

    // This is how a save that changes nothing else shows that it was seen.
    let save = runs.save_number.zip(runs.took);
    let save = save.map(|(number, took)| format!("save {number} in {took:.0?}"));
    let folded = SLOTS.into_iter().filter(|&slot| model.panes.is_folded(slot));
    let folded: Vec<usize> = folded.filter_map(Slot::number).collect();
    let folded = (!folded.is_empty()).then(|| format!("{} folded", listed(folded)));
    canvas.tint("ui.bar");
    if let Some([long, short]) = resources(model) {
        let fits = left.width() + long.width() + 2 <= canvas.width();
        let part = theme.span("ui.muted", format!(" {} ", if fits { long } else { short }));
        let room = canvas.width().saturating_sub(VERDICT_WIDTH);
        canvas.take_right(part.width().min(room)).push(part);
    }
    for part in [save, folded].into_iter().flatten() {
        let part = theme.span("ui.muted", format!("  {part} "));
        if left.width() + part.width() <= canvas.width() {
            canvas.take_right(part.width()).push(part);
        }
    }
    canvas.push(left);
}

/// The time of the launch on show beside its estimate, and the change from an earlier save.
fn speed(model: &Model) -> [Option<Span<'static>>; 2] {
    let is_right = |launch: &&LaunchReport| !launch.has_errors && !launch.verdict.is_failure();
    let launch = model.shown_launch().filter(|_| !model.runs.is_stale(&model.runs.launched));
    let Some(launch) = launch.filter(is_right) else { return [None, None] };
    let estimate = model.shown_estimate().map(|it| {
        let caveat = if it.estimate.validated { "" } else { " (not validated)" };
        format!("est. {}{caveat}", Seconds(it.estimate.seconds))
    });
    let measured = launch.timing.map(|timing| timing.median_text());
    let time = measured.into_iter().chain(estimate).reduce(|a, b| format!("{a}, {b}"));
    let change = model.runs.change.clone().map(|(change, save)| {
        let text = format!("{} vs save {save}", change.text);
        signs::change(Change { text, ..change }, &model.theme)
    });
    let change = change.filter(|_| time.is_some());
    [time.map(|time| model.theme.span("ui.text", time)), change]
}

/// What the kernel at the cursor takes of the hardware, at length and in short.
fn resources(model: &Model) -> Option<[String; 2]> {
    let here = model.at_cursor().filter(|_| model.runs.last_build_worked())?;
    let mut used = here.analysis.resources.clone();
    if let Some(launch) = model.launch_of(&here.kernel) {
        used = used.launched(launch.dispatch.workgroup, launch.dispatch.lds_bytes);
    }
    let mut parts = used.registers();
    // "3 VGPRs" becomes "3v".
    let initial = |part: &String| {
        Some(part.split_once(' ')?.0.to_owned() + part.split_once(' ')?.1.get(..1)?)
    };
    let short = Vec::from_iter(parts.iter().filter_map(initial)).join(" ").to_lowercase();
    parts.extend((used.lds > 0).then(|| format!("{} B LDS", used.lds)));
    parts.push(counted(used.occupancy, "wave") + "/SIMD");
    Some([parts.join(" · "), format!("{short} · {}", counted(used.occupancy, "wave"))])
}

/// What was built, and every choice that differs from the usual.
fn facts(model: &Model) -> String {
    let Request { job, only, run, checks, .. } = &model.runs.request;
    let entry = match run.entry {
        Entries::Preload => None,
        Entries::Fallback => Some("fallback entry"),
        Entries::Both => Some("both entries"),
    };
    let target = model.runs.report.as_ref().and_then(|report| report.target);
    let facts = [
        Some(file_name(&job.path)),
        Some(model.documents.current.name())
            .filter(|name| model.panes.is_companion() && *name != file_name(&job.path)),
        target.map(|target| target.to_string()),
        job.kernel.as_deref().map(|name| demangled(name).into()),
        job.defines
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .reduce(|a, b| a + " " + &b),
        only.clone(),
        device(run),
        run.gpu.map(|gpu| gpu.name.into()),
        run.timed
            .then(|| if model.runs.running.is_some() { "measuring" } else { "timed saves" }.into()),
        entry.map(String::from),
        run.no_sanitize.then(|| "no sanitizer".into()),
        checks.strict_waits.then(|| "strict waits".into()),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// The device and its machine, where they differ from the usual.
fn device(run: &RunOptions) -> Option<String> {
    let device = (run.device != device::Choice::Auto).then(|| run.device.to_string());
    let place = run.remotes.first().filter(|place| !place.is_local()).map(Place::to_string);
    [device, place].into_iter().flatten().reduce(|device, place| format!("{device} via {place}"))
}

fn revision_under_way(model: &Model) -> Option<Span<'static>> {
    let running = model.runs.running.as_ref()?;
    let doing = match (&running.progress, &running.checked) {
        (Some(at), _) => &format!("running {} {}", at.launch, progress(at)),
        (None, Some(_)) => "running",
        (None, None) => "building",
    };
    under_way(model, doing, running.since)
}

fn under_way(model: &Model, doing: &str, since: Instant) -> Option<Span<'static>> {
    let elapsed = since.elapsed();
    let cancel = model.key_for("cancel");
    let text = format!("● {doing}, {:.1} s ({cancel} cancels)", elapsed.as_secs_f64());
    (elapsed >= NOTICEABLE).then(|| model.theme.span("ui.accent", text))
}

fn progress(at: &Progress) -> String {
    format!("{} {}", progress_bar(at.done, at.total), at.text())
}
