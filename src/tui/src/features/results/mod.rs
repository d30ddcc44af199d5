//! The results pane: each launch's verdict, and the buffers of one of them.

mod buffer;
mod heat_map;

use std::cell::RefCell;
use std::time::Duration;

use anyhow::Context;
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use crate::kit::canvas::{Canvas, wrap};
use crate::kit::table::{Column, Table};
use crate::model::{
    Action, Command, Feature, Model, Need, Pane, PaneOf, Prompt, Scene, Scope, Slot, View, signs,
};
use buffer::BufferView;
use diagnostic::{Origin, Severity, counted};
use editor::Motion;
use launch::{Contents, Verdict};
use pipeline::query::arguments::extents;
use pipeline::{LaunchReport, Report};

const PANE: Pane = Pane::home("results", Slot::Launch);

/// How the selected launch and buffer are shown. The selection itself is the model's.
#[derive(Default)]
pub struct Results {
    launches: Table,
    view: BufferView,
    /// Where each buffer's name was last drawn.
    tabs: RefCell<Vec<(usize, Rect)>>,
}

impl Feature for Results {
    const TITLE: &'static str = "Results";
    const PANES: &'static [PaneOf<Self>] = &[PaneOf::new(PANE)];
    #[rustfmt::skip]
    const COMMANDS: &'static [Command<Self>] = &[
        Command::new("next-mismatch", "m", "Go to the next wrong element", |it: &mut Self, model| it.seek_mismatch(model, true)).when(|_, model| has_mismatch(model)).hint("mismatch"),
        Command::new("previous-mismatch", "M", "Go to the previous wrong element", |it: &mut Self, model| it.seek_mismatch(model, false)).when(|_, model| has_mismatch(model)),
        Command::new("heat-map", "v", "Show the buffer as a map of errors, a map of values, or a table", |it: &mut Self, model| it.view.cycle(model)).when(|_, model| has_buffer(model)).hint_in(Scope::of(PANE), "heat map"),
        Command::new("go-to-element", "g ctrl-g", "Go to an element by its index", Self::go_to_element).in_pane(PANE).when(|_, model| has_buffer(model)),
        Command::new("hex", "#", "Show the elements' bits in hexadecimal, or their values", |it: &mut Self, _| it.view.in_hex ^= true).in_pane(PANE).when(|_, model| has_buffer(model)).hint("hex"),
        Command::new("next-buffer", ".", "Show the next buffer", |_, model| step_buffer(model, 1)).when(|_, model| has_buffer(model)).hint_in(Scope::of(PANE), "buffer"),
        Command::new("previous-buffer", ",", "Show the previous buffer", |_, model| step_buffer(model, -1)).when(|_, model| has_buffer(model)),
        Command::new("next-launch", "}", "Show the next launch or step", |it: &mut Self, model| it.step_launch(model, 1)).when(|_, model| has_launches(model)).hint_in(Scope::of(PANE), "next launch"),
        Command::new("previous-launch", "{", "Show the previous launch or step", |it: &mut Self, model| it.step_launch(model, -1)).when(|_, model| has_launches(model)),
    ];

    fn handle(&mut self, model: &mut Model, action: &Action) {
        match action {
            Action::Finished { .. } => self.on_report(model),
            Action::ShowLaunch { name, step } => self.show_launch(model, name, *step),
            _ => {}
        }
    }
}

impl View for Results {
    fn title(&self, model: &Model) -> String {
        if model.runs.is_stale(&model.runs.launched) { "Results (stale)" } else { "Results" }.into()
    }

    fn detail(&self, model: &Model) -> Line<'static> {
        // A pane that is down to its title still has this.
        model
            .shown_launch()
            .map(|it| signs::verdict(it.verdict, &model.theme))
            .into_iter()
            .collect()
    }

    fn need(&self, model: &Model) -> Need {
        // A mismatch beside a finding at a line is only its consequence.
        let has_cause =
            model.findings.iter().any(|it| it.is_error() && it.origin != Origin::Launch);
        match () {
            () if model.runs.has_never_built() => Need::Nothing,
            () if model.panes.has_focus(PANE) && self.view.is_chosen => Need::Much,
            () if has_mismatch(model)
                && !has_cause
                && !model.runs.is_stale(&model.runs.launched) =>
            {
                Need::Much
            }
            () if model.panes.has_focus(PANE) || has_mismatch(model) => Need::Usual,
            () => Need::Little,
        }
    }

    fn before_frame(&mut self, model: &mut Model, _: Rect) {
        self.launches.select(model.selection.launch);
        self.view.keep_in_bounds(model);
    }

    fn after_frame(&mut self, model: &mut Model) {
        self.view.ask_for_picture(model, |job, picture| {
            job.deliver(|it: &mut Self, _| it.view.picture = Some(picture));
        });
    }

    fn draw(&self, Scene { model, annotations }: Scene, canvas: &mut Canvas) {
        let Some(report) =
            model.shown_report().filter(|report| !report.launches.is_empty()).cloned()
        else {
            return canvas.remark(why_empty(model));
        };
        let whole = canvas.area;
        self.draw_launches(model, &report, canvas);
        if let Some(launch) = model.shown_launch() {
            canvas.push_wrapped(model.theme.span("ui.muted", measurements(launch, canvas.width())));
            draw_steps(model, launch, canvas);
            grounds(model, launch).into_iter().for_each(|line| canvas.push_wrapped(line));
            draw_printed(launch, canvas);
            annotations.iter().for_each(|it| it.draw_under_launch(model, launch, canvas));
            if canvas.height() > 6 || model.runs.request.overrides.contains_key(&launch.name) {
                wrap(&settings(model, launch), canvas.width(), 0)
                    .into_iter()
                    .take(1 + canvas.height() / 12)
                    .for_each(|row| canvas.push(row));
            }
        }
        self.draw_tabs(model, &mut canvas.take_top(1));
        self.view.draw(model, canvas);
        if model.runs.is_stale(&model.runs.launched) {
            canvas.part(whole).tint("ui.muted");
        }
    }

    fn move_by(&mut self, model: &mut Model, motion: Motion) {
        match motion {
            Motion::Left if !self.view.is_picture() => step_buffer(model, -1),
            Motion::Right if !self.view.is_picture() => step_buffer(model, 1),
            _ => self.view.move_by(model, motion),
        }
    }

    fn click(&mut self, model: &mut Model, at: Position, _: bool) {
        if self.launches.click(at) {
            model.selection.launch = self.launches.selected();
            model.selection.step = 0;
            self.choose_buffer(model);
        } else if let Some(&(index, _)) =
            self.tabs.get_mut().iter().find(|(_, area)| area.contains(at))
        {
            model.selection.buffer = index;
        } else {
            self.view.click(model, at);
        }
    }
}

fn why_empty(model: &Model) -> String {
    match &model.runs.report {
        _ if model.is_busy() => "running…".into(),
        Some(report) if report.program.is_none() => "nothing runs until the kernel builds".into(),
        _ if model.runs.is_paused() || model.runs.was_cancelled => {
            format!("{} launches", model.key_for("launch"))
        }
        _ => "nothing was launched; the diagnostics say why".into(),
    }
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

/// A row for each step, or for as many round the one on show as there is room for.
fn draw_steps(model: &Model, launch: &LaunchReport, canvas: &mut Canvas) {
    let room = 1 + canvas.height() / 4;
    let shown = model.selection.step;
    for (index, step) in
        launch.steps.iter().enumerate().skip((shown + 1).saturating_sub(room)).take(room)
    {
        let name = match index == shown {
            true => model.theme.span("ui.key", format!("▸ {}", step.name)),
            false => model.theme.span("ui.text", format!("  {}", step.name)),
        };
        let replayed = model.shown_estimate().and_then(|it| it.parts.get(index));
        let figures = step.step_figures(replayed.map(|it| &*it.estimate));
        let scope = if step.has_errors { "diagnostic.error" } else { "ui.muted" };
        canvas.push(vec![name, model.theme.span(scope, format!("  {figures}"))]);
    }
}

/// The start of what the kernel printed. It may take all the room that no buffer needs.
fn draw_printed(launch: &LaunchReport, canvas: &mut Canvas) {
    let room = if launch.buffers.is_empty() { canvas.height() } else { canvas.height() / 2 };
    let count = launch.printed.lines().count();
    let shown = if count <= room { count } else { room.saturating_sub(1) };
    for line in launch.printed.lines().take(shown) {
        canvas.push(vec![canvas.theme.span("ui.muted", "| "), canvas.theme.span("ui.text", line)]);
    }
    if shown < count && room > 0 {
        canvas.push(
            canvas.theme.span("ui.muted", format!("| and {}", counted(count - shown, "more line"))),
        );
    }
}

/// Why a launch is unchecked, or how near to its tolerance a pass came in the buffer on show.
fn grounds(model: &Model, launch: &LaunchReport) -> Option<Span<'static>> {
    if let Some(why) = &launch.why_unchecked {
        return Some(model.theme.span("diagnostic.warning", why));
    }
    let mut candidates = model.shown_buffer().into_iter().chain(&launch.buffers);
    let accuracy = candidates.find_map(|it| Some(format!("{}: {}", it.name, it.accuracy()?)));
    accuracy
        .filter(|_| launch.verdict == Verdict::Pass)
        .map(|text| model.theme.span("ui.muted", text))
}

/// The grid and the scalars, with a star on those that the user has changed.
fn settings(model: &Model, launch: &LaunchReport) -> Line<'static> {
    let Some(prepared) = launch.prepared_parts().get(model.selection.step) else {
        return Line::default();
    };
    let changes = model.runs.request.overrides.get(&launch.name).cloned().unwrap_or_default();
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
        true => model.theme.span("value.changed", format!("{text}*")),
        false => model.theme.span("ui.muted", text),
    };
    all.into_iter().map(span).flat_map(|span| ["  ".into(), span]).skip(1).collect()
}

fn has_launches(model: &Model) -> bool {
    model.launches().iter().map(|launch| launch.parts().len()).sum::<usize>() > 1
}

fn has_buffer(model: &Model) -> bool {
    model.shown_buffer().is_some()
}

fn has_mismatch(model: &Model) -> bool {
    model.shown_launch().is_some_and(|launch| launch.buffers.iter().any(|buffer| buffer.wrong > 0))
}

fn stepped(index: usize, by: isize, count: usize) -> usize {
    (index + count).saturating_add_signed(by).checked_rem(count).unwrap_or(0)
}

fn step_buffer(model: &mut Model, by: isize) {
    model.selection.buffer =
        stepped(model.selection.buffer, by, model.shown_launch().map_or(0, |it| it.buffers.len()));
}

impl Results {
    fn draw_launches(&self, model: &Model, report: &Report, canvas: &mut Canvas) {
        let theme = model.theme.clone();
        let count = report.launches.len();
        let selected = model.selection.launch;
        let mut list = canvas.take_top(count.min(1 + canvas.height() / 5));
        list.focused = false;
        let is_cut = list.height() < count;
        let is_narrow = list.width() < 48;
        self.launches.draw(&mut list, &[Column::Left(""); 4], count, |row| {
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
                () if errors > 0
                    && report.launches.iter().all(|it| it.verdict == Verdict::Pass) =>
                {
                    theme.span("diagnostic.error", format!("despite {}", counted(errors, "error")))
                }
                () => Span::default(),
            };
            vec![
                signs::verdict(launch.verdict, &theme),
                name,
                theme.span(
                    "ui.muted",
                    if is_narrow && !is_cut && remark.width() > 0 { "" } else { device },
                ),
                remark,
            ]
        });
    }

    /// The buffers' names from the one on show onwards, and those before it if there is room.
    fn draw_tabs(&self, model: &Model, canvas: &mut Canvas) {
        let buffers = model.shown_launch().map_or(&[][..], |launch| &launch.buffers);
        let selected = model.selection.buffer;
        let tab = |(index, buffer): (usize, &Contents)| {
            let name = match index == selected {
                true => model.theme.span(
                    "ui.key",
                    format!("▸{} {}{:?}", buffer.name, buffer.element.name(), buffer.shape),
                ),
                false => model.theme.span("ui.text", &buffer.name),
            };
            let counts =
                [("value.wrong", "✗", buffer.wrong), ("value.unwritten", "?", buffer.unwritten)];
            let counts = counts.into_iter().filter(|count| count.2 > 0);
            let counts = counts
                .map(|(scope, glyph, count)| model.theme.span(scope, format!(" {glyph}{count}")));
            let changed = buffer.is_changed().then(|| model.theme.span("ui.muted", " written"));
            [name].into_iter().chain(counts).chain(changed).collect::<Vec<Span>>().into()
        };
        let tabs: Vec<Line> = buffers.iter().enumerate().map(tab).collect();
        let up_to_selected: usize = tabs.iter().take(selected + 1).map(|tab| tab.width() + 2).sum();
        let first = if up_to_selected > canvas.width() { selected } else { 0 };
        let mut placed = self.tabs.borrow_mut();
        placed.clear();
        for (index, tab) in tabs.into_iter().enumerate().skip(first) {
            let mut place = canvas.take_left(tab.width() + 2);
            placed.push((index, place.area));
            place.push(tab);
        }
    }

    /// Keeps the user's place, unless something elsewhere has gone wrong.
    fn on_report(&mut self, model: &mut Model) {
        let count = model.launches().len();
        model.selection.launch = model.selection.launch.min(count.saturating_sub(1));
        let fails = |launch: &LaunchReport| launch.verdict.is_failure();
        if let Some(failing) = model
            .launches()
            .iter()
            .position(fails)
            .filter(|_| !model.shown_launch().is_some_and(fails))
        {
            model.selection.launch = failing;
        }
        let parts = model.shown_launch().map_or(&[][..], LaunchReport::parts);
        let kept = model.selection.step.min(parts.len().saturating_sub(1));
        model.selection.step = parts.iter().position(|part| part.has_errors).unwrap_or(kept);
        let (was_shown, was_wrong) =
            model.shown_buffer_before().map_or((false, false), |it| (true, it.wrong > 0));
        let is_wrong = model.shown_buffer().is_some_and(|it| it.wrong > 0);
        if !was_shown || (has_mismatch(model) && !(was_wrong && is_wrong)) {
            self.choose_buffer(model);
        }
    }

    /// Shows the most telling buffer of the launch, at its first wrong element.
    fn choose_buffer(&mut self, model: &mut Model) {
        let buffers =
            model.shown_launch().map_or(&[][..], |launch| &launch.buffers).iter().enumerate();
        let best =
            buffers.min_by_key(|(_, it)| (it.wrong == 0, it.expected.is_none(), !it.is_output()));
        let (index, element) =
            best.map_or((0, 0), |(index, it)| (index, it.first_wrong.unwrap_or(0)));
        model.selection.buffer = index;
        self.view.select(model, element);
    }

    /// Asks for an element, and selects it.
    fn go_to_element(&mut self, model: &mut Model) {
        let Some(buffer) = model.shown_buffer() else { return };
        let title = format!(
            "Go to element (the last is {})",
            buffer.label(buffer.count().saturating_sub(1))
        );
        model.push(Prompt::new(title, "", |model, text| {
            let index = model.shown_buffer().and_then(|contents| contents.index_of(text));
            let index = index.context("the buffer has no such element")?;
            model.call(move |it: &mut Self, model| it.view.select(model, index));
            Ok(())
        }));
    }

    /// Turns to the launch of this name.
    fn show_launch(&mut self, model: &mut Model, name: &str, step: Option<usize>) {
        model.selection.step = step.unwrap_or(0);
        if let Some(index) = model.launches().iter().position(|launch| launch.name == name) {
            model.selection.launch = index;
            self.choose_buffer(model);
        }
    }

    fn step_launch(&mut self, model: &mut Model, by: isize) {
        let parts = |model: &Model| model.shown_launch().map_or(0, |launch| launch.parts().len());
        if let Some(step) =
            model.selection.step.checked_add_signed(by).filter(|&it| it < parts(model))
        {
            model.selection.step = step;
            return;
        }
        model.selection.launch = stepped(model.selection.launch, by, model.launches().len());
        model.selection.step = if by < 0 { parts(model).saturating_sub(1) } else { 0 };
        self.choose_buffer(model);
    }

    /// Looks through the launch's buffers as one ring. They may be large, so it is a job.
    fn seek_mismatch(&mut self, model: &mut Model, forward: bool) {
        let Some(buffers) = model.shown_launch().map(|launch| launch.buffers.clone()) else {
            return;
        };
        let start = model.selection.buffer;
        let from = model.selection.element;
        // From another pane, the selected element has not been visited yet.
        let skipped = usize::from(model.panes.focused() == Slot::Launch);
        model.panes.focus(Slot::Launch);
        model.jobs.spawn("searching", move |job| {
            let found = (0..=buffers.len()).find_map(|turn| {
                let index = if forward { start + turn } else { start + buffers.len() - turn }
                    % buffers.len();
                let buffer = buffers.get(index).filter(|buffer| buffer.wrong > 0)?;
                let element = match (forward, turn) {
                    (true, 0) => buffer.find_wrong(from + skipped..buffer.count(), true),
                    (true, _) => buffer.first_wrong,
                    (false, 0) => buffer.find_wrong(0..from, false),
                    (false, _) => buffer.find_wrong(0..buffer.count(), false),
                };
                Some((index, element?))
            });
            if let Some((index, element)) = found {
                job.deliver(move |it: &mut Self, model| {
                    model.selection.buffer = index;
                    it.view.select(model, element);
                });
            }
        });
    }
}
