//! The timeline: what each unit and each wave of one compute unit is estimated to do, cycle by cycle.

use std::sync::{Arc, Weak};

use ratatui::layout::{Position, Rect};
use ratatui::style::Modifier;
use ratatui::text::{Line, Span};

use crate::kit::canvas::Canvas;
use crate::kit::table::Table;
use crate::model::{Command, Feature, Model, Pane, PaneOf, Scene, Slot, View};
use code_object::Program;
use editor::Motion;
use pipeline::Replayed;
use timing::{Activity, Slice, Stall, Timeline, Track};

const PANE: Pane = Pane::new("timeline", Slot::Beside);
const JOB: &str = "replaying";
const LABEL_COLUMNS: usize = 10;
const MARK_COLUMNS: u64 = 12;
/// The ruler above the tracks, and the cursor's slice and the legend below.
const OTHER_ROWS: usize = 4;
const LEGEND: &str = "█ matrix  ▓ valu  ▒ lds  ░ memory  · scalar; waits: g global  l lds  s scalar  b barrier  - other";

/// The timeline on show, and the part of it in view.
#[derive(Default)]
pub struct Timelines {
    asked: Weak<Replayed>,
    shown: Option<(Timeline, Arc<Program>)>,
    tracks: Table,
    /// The cycles of a column, or none to fit it all.
    scale: Option<u64>,
    /// In cycles.
    cursor: u64,
    left: u64,
    area: Rect,
}

impl Feature for Timelines {
    const TITLE: &'static str = "The timeline";
    const PANES: &'static [PaneOf<Self>] = &[PaneOf::new(PANE)];
    #[rustfmt::skip]
    const COMMANDS: &'static [Command<Self>] = &[
        Command::new("timeline", "V", "Show the estimated timeline of waves and units, or stop", Self::toggle),
        Command::new("timeline-closer", "+ =", "Zoom in on the cursor", |it: &mut Self, _| it.scale = Some(it.scale().div_ceil(2))).in_pane(PANE).hint("zoom in"),
        Command::new("timeline-further", "-", "Zoom out", Self::zoom_out).in_pane(PANE).hint("zoom out"),
        Command::new("go-to-slice", "enter", "Go to the line under the cursor", Self::go_to_line).in_pane(PANE).hint("go to line"),
    ];

    fn follow(&mut self, model: &mut Model) {
        let estimated = model.shown_replay().filter(|_| model.panes.is_open(PANE)).cloned();
        let program = model.shown_program().cloned();
        let Some((estimated, program)) = estimated.zip(program) else { return };
        if !self.asked.ptr_eq(&Arc::downgrade(&estimated)) {
            self.asked = Arc::downgrade(&estimated);
            model.jobs.spawn(JOB, move |job| {
                let timeline = estimated.timeline();
                job.deliver(|it: &mut Self, _| {
                    it.tracks.set_count(timeline.tracks.len());
                    it.shown = Some((timeline, program));
                });
            });
        }
    }
}

impl View for Timelines {
    fn title(&self, model: &Model) -> String {
        if self.is_current(model) || self.shown.is_none() { "Timeline" } else { "Timeline (stale)" }
            .into()
    }

    fn detail(&self, model: &Model) -> Line<'static> {
        let text = format!("estimated; {} a column", diagnostic::counted(self.scale(), "cycle"));
        model.theme.span("ui.muted", text).into()
    }

    /// Scrolls so that the cursor stays in view.
    fn before_frame(&mut self, _: &mut Model, inside: Rect) {
        self.area = inside;
        let scale = self.scale();
        let span = scale * self.columns();
        self.cursor = self.cursor.min(self.cycles() - 1);
        if !(self.left..self.left + span).contains(&self.cursor) {
            self.left = self.cursor.saturating_sub(span / 2);
        }
        self.left = self.left.min(self.cycles().saturating_sub(span).next_multiple_of(scale));
    }

    fn draw(&self, Scene { model, .. }: Scene, canvas: &mut Canvas) {
        let Some((timeline, program)) = &self.shown else {
            return canvas.remark(if model.is_busy() {
                "replaying…"
            } else {
                "there is no estimate to show"
            });
        };
        let theme = &model.theme;
        let scale = self.scale();
        let start_of = |column: u64| self.left + column * scale;
        let marks = (0..self.columns() / MARK_COLUMNS).map(|mark| start_of(mark * MARK_COLUMNS));
        let marks = marks.map(|cycle| format!("╷{cycle:<0$}", MARK_COLUMNS as usize - 1));
        canvas.push(
            theme.span(
                "ui.muted",
                format!("{:LABEL_COLUMNS$}{}", "cycle", marks.collect::<String>()),
            ),
        );
        let rows = self.area.height.saturating_sub(OTHER_ROWS as u16);
        let area = Rect { y: self.area.y + 1, height: rows, ..self.area };
        for index in self.tracks.window(timeline.tracks.len(), area) {
            let track = &timeline.tracks[index];
            let is_selected = index == self.tracks.selected();
            let cell = |column: u64| {
                let start = start_of(column);
                let (scope, glyph) =
                    look(longest(track, start, start + scale).map(|it| it.activity));
                let mut cell = theme.span(scope, glyph);
                if is_selected && (start..start + scale).contains(&self.cursor) {
                    cell.content = "▲".into();
                    cell.style = cell.style.add_modifier(Modifier::REVERSED);
                }
                cell
            };
            let scope = if is_selected { "ui.key" } else { "ui.muted" };
            let label = theme.span(scope, format!("{:LABEL_COLUMNS$}", track.name));
            canvas.push(
                [label].into_iter().chain((0..self.columns()).map(cell)).collect::<Vec<Span>>(),
            );
        }
        let about = self.at_cursor().map_or("idle".into(), |Slice { start, end, activity, pc }| {
            let place = program.span(pc as usize).map(|line| model.name_of_line(&line));
            let text = &program.code[pc as usize].instruction.text;
            format!(
                "{} for {}, {}: {text}",
                activity.name(),
                end - start,
                place.unwrap_or_default()
            )
        });
        canvas.push(theme.span("ui.text", format!("cycle {}: {about}", self.cursor)));
        canvas.remark(if timeline.is_cut {
            format!("{LEGEND}; only its start is drawn")
        } else {
            LEGEND.into()
        });
    }

    fn move_by(&mut self, model: &mut Model, motion: Motion) {
        let scale = self.scale();
        let page = scale * self.columns();
        match motion {
            Motion::Left => self.cursor = self.cursor.saturating_sub(scale),
            Motion::Right => self.cursor += scale,
            Motion::WordLeft | Motion::PageUp => self.cursor = self.cursor.saturating_sub(page),
            Motion::WordRight | Motion::PageDown => self.cursor += page,
            Motion::Home => self.cursor = 0,
            Motion::End => self.cursor = self.cycles() - 1,
            _ => self.tracks.move_by(motion),
        }
        self.line(model).into_iter().for_each(|line| model.reveal(&line));
    }

    fn click(&mut self, model: &mut Model, at: Position, _: bool) {
        if self.tracks.click(at) {
            let column =
                usize::from(at.x.saturating_sub(self.area.x)).saturating_sub(LABEL_COLUMNS);
            self.cursor = self.left + column as u64 * self.scale();
            self.line(model).into_iter().for_each(|line| model.reveal(&line));
        }
    }
}

/// A slice of the activity that fills most of these cycles, unless they are mostly idle.
fn longest(track: &Track, start: u64, end: u64) -> Option<Slice> {
    let mut totals: Vec<(Slice, u64)> = Vec::new();
    for slice in track.during(start, end) {
        let cycles = slice.end.min(end) - slice.start.max(start);
        match totals.iter_mut().find(|it| it.0.activity == slice.activity) {
            Some(total) => total.1 += cycles,
            None => totals.push((*slice, cycles)),
        }
    }
    let idle = end - start - totals.iter().map(|it| it.1).sum::<u64>();
    totals.into_iter().max_by_key(|it| it.1).filter(|it| 2 * it.1 >= idle).map(|it| it.0)
}

fn look(activity: Option<Activity>) -> (&'static str, &'static str) {
    match activity {
        None => ("ui.muted", " "),
        Some(Activity::Matrix) => ("verdict.pass", "█"),
        Some(Activity::Valu) => ("ui.accent", "▓"),
        Some(Activity::Lds) => ("ui.key", "▒"),
        Some(Activity::Memory) => ("diagnostic.note", "░"),
        Some(Activity::Scalar) => ("ui.text", "·"),
        Some(Activity::Stalled(Stall::Memory)) => ("verdict.fail", "g"),
        Some(Activity::Stalled(Stall::Lds)) => ("diagnostic.warning", "l"),
        Some(Activity::Stalled(Stall::Scalar)) => ("diagnostic.warning", "s"),
        Some(Activity::Stalled(Stall::Barrier)) => ("ui.muted", "b"),
        Some(Activity::Stalled(_)) => ("ui.muted", "-"),
    }
}

impl Timelines {
    fn toggle(&mut self, model: &mut Model) {
        model.jobs.cancel(JOB);
        *self = Self::default();
        if model.panes.is_open(PANE) { model.panes.close(PANE) } else { model.panes.open(PANE) }
    }

    fn is_current(&self, model: &Model) -> bool {
        let built = model.runs.report.as_ref().and_then(|report| report.program.as_ref());
        self.shown.as_ref().zip(built).is_some_and(|(shown, built)| Arc::ptr_eq(&shown.1, built))
    }

    fn cycles(&self) -> u64 {
        self.shown.as_ref().map_or(0, |it| it.0.cycles).max(1)
    }

    fn columns(&self) -> u64 {
        usize::from(self.area.width).saturating_sub(LABEL_COLUMNS).max(1) as u64
    }

    fn scale(&self) -> u64 {
        self.scale.unwrap_or(u64::MAX).min(self.cycles().div_ceil(self.columns()))
    }

    fn zoom_out(&mut self, _: &mut Model) {
        self.scale = Some(2 * self.scale());
    }

    fn at_cursor(&self) -> Option<Slice> {
        let track = self.shown.as_ref()?.0.tracks.get(self.tracks.selected())?;
        let start = self.cursor - self.cursor.saturating_sub(self.left) % self.scale();
        longest(track, start, start + self.scale())
    }

    fn line(&self, model: &Model) -> Option<diagnostic::Span> {
        let (_, program) = self.shown.as_ref().filter(|_| self.is_current(model))?;
        program.lines_of(self.at_cursor()?.pc as usize).next()
    }

    fn go_to_line(&mut self, model: &mut Model) {
        self.line(model).into_iter().for_each(|line| model.jump(&line));
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::Workbench;

    #[test]
    fn it_zooms_scrolls_and_leads_to_a_line_at_any_size() {
        let source = include_str!("../../samples/mfma_tile.s");
        let mut bench =
            Workbench::kernel(source, include_str!("../../samples/mfma_tile.launch.yaml"));
        bench.resize(160, 30).keys("V").shows("wave 0").shows("ggg").shows("cycle 0: idle");
        bench.keys("++++++++").shows("1 cycle a column").keys("<down><down><down><down>");
        bench.shows("wait: fetch").keys("<pagedown><pagedown><pagedown><pagedown><pagedown>");
        bench.shows("wait: scalar").shows("s_waitcnt lgkmcnt(0)").keys("<enter>").shows("24:3");
        for (width, height) in [(80, 24), (20, 6), (1, 1)] {
            bench.resize(width, height).keys("V").keys("V<end>--<home>");
        }
    }
}
