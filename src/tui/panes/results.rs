//! The results pane: each launch's verdict, and the buffers of one of them.

use std::sync::Arc;
use std::time::Duration;

use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use super::buffer_view::{self, BufferView};
use crate::tui::app::App;
use crate::tui::canvas::Canvas;
use crate::tui::command::{Command, Scope};
use crate::tui::features::{Feature, View};
use crate::tui::layout::Slot;
use crate::tui::motion::Motion;
use crate::tui::status;
use crate::tui::table::{Column, Table};
use diagnostic::{Severity, counted};
use launch::{Contents, Verdict};
use pipeline::{LaunchReport, Report};

/// The view's name.
pub const NAME: &str = "results";

/// Results.
#[rustfmt::skip]
pub const FEATURE: Feature = Feature {
    title: "Results",
    commands: &[
        Command::new("next-mismatch", "m", "Go to the next wrong element", |app| seek_mismatch(app, true)).when(has_mismatch).hint("mismatch"),
        Command::new("previous-mismatch", "M", "Go to the previous wrong element", |app| seek_mismatch(app, false)).when(has_mismatch),
        Command::new("heat-map", "v", "Show the buffer as a map of errors, a map of values, or a table", buffer_view::cycle).when(has_buffer).hint_in(Scope::View(NAME), "heat map"),
        Command::new("go-to-element", "g ctrl-g", "Go to an element by its index", buffer_view::go_to_element).in_view(NAME).when(has_buffer),
        Command::new("hex", "#", "Show the elements' bits in hexadecimal, or their values", buffer_view::toggle_hex).in_view(NAME).when(has_buffer).hint("hex"),
        Command::new("next-buffer", ".", "Show the next buffer", |app| step_buffer(app, 1)).when(has_buffer).hint_in(Scope::View(NAME), "buffer"),
        Command::new("previous-buffer", ",", "Show the previous buffer", |app| step_buffer(app, -1)).when(has_buffer),
        Command::new("next-launch", "}", "Show the next launch", |app| step_launch(app, 1)).when(has_launches).hint_in(Scope::View(NAME), "next launch"),
        Command::new("previous-launch", "{", "Show the previous launch", |app| step_launch(app, -1)).when(has_launches),
    ],
    on_report,
    ..Feature::NONE
};

/// The results pane's view.
pub struct Results;

/// Which launch, buffer and element are selected.
#[derive(Default)]
pub struct State {
    launches: Table,
    buffer: usize,
    pub view: BufferView,
    /// Where each buffer's name was last drawn.
    tabs: Vec<(usize, Rect)>,
}

/// The launch on show.
pub fn launch(app: &App) -> Option<&LaunchReport> {
    report(app)?.launches.get(app.results.launches.selected)
}

/// The buffer on show. Its selected element is `app.results.view.element()`.
pub fn buffer(app: &App) -> Option<&Contents> {
    launch(app)?.buffers.get(app.results.buffer)
}

/// The buffer on show as the run before left it.
pub fn buffer_before(app: &App) -> Option<&Contents> {
    let launch = launch(app)?;
    let buffer = buffer(app)?;
    let mut launches = app.runs.launched_before.as_ref()?.launches.iter();
    let before = launches.find(|it| it.name == launch.name && it.device == launch.device)?;
    before.buffers.iter().find(|it| it.name == buffer.name)
}

/// A grid or a workgroup, without the dimensions that it does not use.
pub fn extents(extents: [u32; 3], separator: &str) -> String {
    let used = extents.iter().rposition(|&extent| extent != 1).unwrap_or(0);
    extents[..=used].iter().map(u32::to_string).collect::<Vec<_>>().join(separator)
}

/// The last report in which something ran, or else the last that says why nothing did.
pub fn report(app: &App) -> Option<&Arc<Report>> {
    app.runs.launched.as_ref().or(app.runs.built.as_ref())
}

fn launches(app: &App) -> &[LaunchReport] {
    report(app).map_or(&[], |report| &report.launches)
}

impl View for Results {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self, app: &App) -> String {
        if app.runs.is_stale(&app.runs.launched) { "Results (stale)" } else { "Results" }.into()
    }

    fn draw(&self, app: &mut App, canvas: &mut Canvas) {
        let Some(report) = report(app).filter(|report| !report.launches.is_empty()).cloned() else {
            return canvas.remark(why_empty(app));
        };
        let whole = canvas.area;
        draw_launches(app, &report, canvas);
        if let Some(launch) = launch(app) {
            canvas.push_wrapped(app.theme.span("ui.muted", measurements(launch, canvas.width())));
            grounds(app, launch).into_iter().for_each(|line| canvas.push_wrapped(line));
            crate::tui::history::draw_trend(app, launch, canvas);
            if canvas.height() > 6 || app.runs.request.overrides.contains_key(&launch.name) {
                canvas.push(settings(app, launch));
            }
        }
        draw_tabs(app, &mut canvas.take_top(1));
        buffer_view::draw(app, canvas);
        if app.runs.is_stale(&app.runs.launched) {
            canvas.part(whole).tint("ui.muted");
        }
    }

    fn move_by(&self, app: &mut App, motion: Motion) {
        match motion {
            Motion::Left if !app.results.view.is_picture() => step_buffer(app, -1),
            Motion::Right if !app.results.view.is_picture() => step_buffer(app, 1),
            _ => buffer_view::move_by(app, motion),
        }
    }

    fn click(&self, app: &mut App, at: Position, _: bool) {
        if app.results.launches.click(at) {
            choose_buffer(app);
        } else if let Some(&(index, _)) =
            app.results.tabs.iter().find(|(_, area)| area.contains(at))
        {
            app.results.buffer = index;
        } else {
            app.results.view.click(at);
        }
    }
}

fn why_empty(app: &App) -> String {
    match &app.runs.report {
        _ if app.is_busy() => "running…".into(),
        Some(report) if report.program.is_none() => "nothing runs until the kernel builds".into(),
        _ if app.runs.is_paused() || app.runs.was_cancelled => {
            format!("{} launches", app.key_for("launch"))
        }
        _ => "nothing was launched; the diagnostics say why".into(),
    }
}

fn draw_launches(app: &mut App, report: &Report, canvas: &mut Canvas) {
    let theme = app.theme.clone();
    let count = report.launches.len();
    let selected = app.results.launches.selected;
    let mut list = canvas.take_top(count.min(1 + canvas.height() / 5));
    list.focused = false;
    let is_cut = list.height() < count;
    app.results.launches.draw(&mut list, &[Column::Left(""); 4], count, |row| {
        let launch = &report.launches[row];
        let guessed =
            if launch.is_guessed() && launch.name != "guessed" { " (guessed)" } else { "" };
        let name = format!("{}{guessed}", launch.name);
        let name = match count > 1 && row == selected {
            true => theme.span("ui.key", format!("{name} ◂")),
            false => theme.span("ui.text", name),
        };
        let device = if launch.device == "emu" { "emulator" } else { &launch.device };
        // Values can come out right by luck, as they do when a wait is missing.
        let errors = report.count(Severity::Error);
        let remark = match () {
            () if is_cut => theme.span("ui.muted", format!("{}/{count}", row + 1)),
            () if errors > 0 && report.launches.iter().all(|it| it.verdict == Verdict::Pass) => {
                theme.span("diagnostic.error", format!("despite {}", counted(errors, "error")))
            }
            () => Span::default(),
        };
        vec![status::verdict(launch.verdict, &theme), name, theme.span("ui.muted", device), remark]
    });
}

/// The emulator's seconds are never passed off as a GPU's.
fn measurements(launch: &LaunchReport, width: usize) -> String {
    let time = Duration::try_from_secs_f64(launch.seconds).unwrap_or_default();
    match launch.instructions {
        _ if launch.verdict == Verdict::Skipped => "it did not run; the diagnostics say why".into(),
        // The row above names the emulator.
        Some(count) if width < 40 => format!("{} in {time:.0?}", counted(count, "instruction")),
        Some(count) => format!("{}, emulated in {time:.1?}", counted(count, "instruction")),
        None => launch.gpu_figures().unwrap_or_else(|| "it did not finish on the GPU".into()),
    }
}

/// Why a launch is unchecked, or how near to its tolerance a pass came in the buffer on show.
fn grounds(app: &App, launch: &LaunchReport) -> Option<Span<'static>> {
    if let Some(why) = &launch.why_unchecked {
        return Some(app.theme.span("diagnostic.warning", why));
    }
    let mut candidates = buffer(app).into_iter().chain(&launch.buffers);
    let accuracy = candidates.find_map(|it| Some(format!("{}: {}", it.name, it.accuracy()?)));
    accuracy
        .filter(|_| launch.verdict == Verdict::Pass)
        .map(|text| app.theme.span("ui.muted", text))
}

/// The grid and the scalars, with a star on those that the user has changed.
fn settings(app: &App, launch: &LaunchReport) -> Line<'static> {
    let Some(prepared) = &launch.prepared else { return Line::default() };
    let changes = app.runs.request.overrides.get(&launch.name).cloned().unwrap_or_default();
    let scalars = prepared.values.iter().filter(|value| value.is_scalar);
    let mut all = vec![
        (changes.grid.is_some(), format!("grid {}", extents(prepared.dispatch.grid, "×"))),
        (
            changes.workgroup.is_some(),
            format!("workgroup {}", extents(prepared.dispatch.workgroup, "×")),
        ),
    ];
    all.extend(
        scalars
            .map(|it| (changes.scalars.contains_key(&it.name), format!("{}={}", it.name, it.text))),
    );
    all.sort_by_key(|(changed, _)| !changed);
    let span = |(changed, text)| match changed {
        true => app.theme.span("value.changed", format!("{text}*")),
        false => app.theme.span("ui.muted", text),
    };
    all.into_iter().map(span).flat_map(|span| ["  ".into(), span]).skip(1).collect()
}

/// The buffers' names from the one on show onwards, and those before it if there is room.
fn draw_tabs(app: &mut App, canvas: &mut Canvas) {
    let buffers = launch(app).map_or(&[][..], |launch| &launch.buffers);
    let selected = app.results.buffer;
    let tab = |(index, buffer): (usize, &Contents)| {
        let name = match index == selected {
            true => app.theme.span(
                "ui.key",
                format!("▸{} {}{:?}", buffer.name, buffer.element.name(), buffer.shape),
            ),
            false => app.theme.span("ui.text", &buffer.name),
        };
        let counts =
            [("value.wrong", "✗", buffer.wrong), ("value.unwritten", "?", buffer.unwritten)];
        let counts = counts.into_iter().filter(|count| count.2 > 0);
        let counts =
            counts.map(|(scope, glyph, count)| app.theme.span(scope, format!(" {glyph}{count}")));
        let changed = buffer.is_changed().then(|| app.theme.span("ui.muted", " written"));
        [name].into_iter().chain(counts).chain(changed).collect::<Vec<Span>>().into()
    };
    let tabs: Vec<Line> = buffers.iter().enumerate().map(tab).collect();
    let up_to_selected: usize = tabs.iter().take(selected + 1).map(|tab| tab.width() + 2).sum();
    let first = if up_to_selected > canvas.width() { selected } else { 0 };
    app.results.tabs.clear();
    for (index, tab) in tabs.into_iter().enumerate().skip(first) {
        let mut place = canvas.take_left(tab.width() + 2);
        app.results.tabs.push((index, place.area));
        place.push(tab);
    }
}

/// Keeps the user's place, unless something elsewhere has gone wrong.
fn on_report(app: &mut App) {
    let count = launches(app).len();
    app.results.launches.set_count(count);
    let fails = |launch: &LaunchReport| launch.verdict.is_failure();
    if let Some(failing) =
        launches(app).iter().position(fails).filter(|_| !launch(app).is_some_and(fails))
    {
        app.results.launches.selected = failing;
    }
    let (was_shown, was_wrong) =
        buffer_before(app).map_or((false, false), |it| (true, it.wrong > 0));
    let is_wrong = buffer(app).is_some_and(|it| it.wrong > 0);
    if !was_shown || (has_mismatch(app) && !(was_wrong && is_wrong)) {
        choose_buffer(app);
    }
}

/// Shows the most telling buffer of the launch, at its first wrong element.
fn choose_buffer(app: &mut App) {
    let buffers = launch(app).map_or(&[][..], |launch| &launch.buffers).iter().enumerate();
    let best =
        buffers.min_by_key(|(_, it)| (it.wrong == 0, it.expected.is_none(), !it.is_output()));
    let (index, element) = best.map_or((0, 0), |(index, it)| (index, it.first_wrong.unwrap_or(0)));
    app.results.buffer = index;
    app.results.view.select(element);
}

fn has_launches(app: &App) -> bool {
    launches(app).len() > 1
}

fn has_buffer(app: &App) -> bool {
    buffer(app).is_some()
}

fn has_mismatch(app: &App) -> bool {
    launch(app).is_some_and(|launch| launch.buffers.iter().any(|buffer| buffer.wrong > 0))
}

fn stepped(index: usize, by: isize, count: usize) -> usize {
    (index + count).saturating_add_signed(by).checked_rem(count).unwrap_or(0)
}

/// Turns to the launch of this name.
pub fn show_launch(app: &mut App, name: &str) {
    if let Some(index) = launches(app).iter().position(|launch| launch.name == name) {
        app.results.launches.selected = index;
        choose_buffer(app);
    }
}

fn step_launch(app: &mut App, by: isize) {
    app.results.launches.selected = stepped(app.results.launches.selected, by, launches(app).len());
    choose_buffer(app);
}

fn step_buffer(app: &mut App, by: isize) {
    app.results.buffer =
        stepped(app.results.buffer, by, launch(app).map_or(0, |it| it.buffers.len()));
}

/// Looks through the launch's buffers as one ring. They may be large, so it is a job.
fn seek_mismatch(app: &mut App, forward: bool) {
    let Some(buffers) = launch(app).map(|launch| launch.buffers.clone()) else { return };
    let start = app.results.buffer;
    let from = app.results.view.element();
    // From another pane, the selected element has not been visited yet.
    let skipped = usize::from(app.panes.focused() == Slot::Results);
    app.panes.focus(Slot::Results);
    app.jobs.spawn("searching", move |job| {
        let found = (0..=buffers.len()).find_map(|turn| {
            let index =
                if forward { start + turn } else { start + buffers.len() - turn } % buffers.len();
            let buffer = buffers.get(index).filter(|buffer| buffer.wrong > 0)?;
            let is_wrong = |&element: &usize| buffer.cell(element).wrong;
            let element = match (forward, turn) {
                (true, 0) => (from + skipped..buffer.count()).find(is_wrong),
                (true, _) => buffer.first_wrong,
                (false, 0) => (0..from).rfind(is_wrong),
                (false, _) => (0..buffer.count()).rfind(is_wrong),
            };
            Some((index, element?))
        });
        if let Some((index, element)) = found {
            job.post(move |app| {
                app.results.buffer = index;
                app.results.view.select(element);
            });
        }
    });
}
