//! The history as a table, and as a sparkline in the results pane.

use ratatui::layout::Position;
use ratatui::text::{Line, Span};

use super::History;
use super::entry::Entry;
use crate::kit::canvas::Canvas;
use crate::kit::table::Column::{Left, Right};
use crate::model::{Model, Need, Scene, View, signs};
use device::Seconds;
use editor::Motion;
use pipeline::LaunchReport;
use pipeline::sweep::{self, Row};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// Differences smaller than this fraction do not fill the sparkline's height.
const LEAST_RANGE: f64 = 0.05;

impl View for History {
    fn title(&self, model: &Model) -> String {
        model.shown_launch().map_or("History".into(), |it| format!("History of {}", it.name))
    }

    fn need(&self, _: &Model) -> Need {
        Need::Much
    }

    fn draw(&self, Scene { model, .. }: Scene, canvas: &mut Canvas) {
        let launch = model.shown_launch().cloned();
        launch.iter().for_each(|launch| self.draw_trend(model, launch, canvas));
        let has_time = self.entries.iter().any(Entry::ran_on_gpu);
        let has_estimate = |entry: &Entry| entry.rows.iter().any(|it| it.launch.estimate.is_some());
        let only_if = |is_shown, heading| Right(if is_shown { heading } else { "" });
        let columns = [
            Right("save"),
            Left(""),
            only_if(has_time, "time"),
            only_if(self.entries.iter().any(has_estimate), "estimate"),
            only_if(self.pinned.is_some(), "change"),
            Right("v/sgpr"),
            Right("occ"),
        ];
        self.table.draw(canvas, &columns, self.entries.len(), |index| {
            self.cells(model, &self.entries[index], launch.as_ref())
        });
    }

    fn move_by(&mut self, _: &mut Model, motion: Motion) {
        self.table.move_by(motion);
    }

    fn click(&mut self, _: &mut Model, at: Position, _: bool) {
        self.table.click(at);
    }
}

/// The time of a single run is faint.
fn time(row: &Row) -> Option<(&'static str, String)> {
    let once = row.cost().filter(|_| row.launch.is_on_gpu());
    let timed = row.launch.timing.map(|timing| ("ui.text", timing.median_text()));
    timed.or(once.map(|seconds| ("ui.muted", Seconds(seconds).to_string())))
}

/// A cross stands for a save that was wrong, and a dot for one that has no such figure.
fn sparkline<'a>(
    rows: &'a [Option<&Row>],
    launch: &'a LaunchReport,
) -> impl Iterator<Item = (&'static str, char)> {
    let figure =
        |row: &Option<&Row>| row.filter(|it| it.launch.is_on_gpu() == launch.is_on_gpu())?.cost();
    let least = rows.iter().filter_map(figure).fold(f64::INFINITY, f64::min);
    let range =
        rows.iter().filter_map(figure).fold(least * LEAST_RANGE, |most, it| most.max(it - least));
    rows.iter().map(move |row| match figure(row) {
        Some(figure) => {
            ("ui.accent", BARS[(((figure - least) / range * 7.0).round() as usize).min(7)])
        }
        None if row.is_some_and(|row| row.problem.is_some()) => ("verdict.fail", '×'),
        None => ("ui.muted", '·'),
    })
}

impl History {
    fn cells(
        &self,
        model: &Model,
        entry: &Entry,
        launch: Option<&LaunchReport>,
    ) -> Vec<Span<'static>> {
        let theme = &model.theme;
        let is_pinned = self.pinned == Some(entry.number);
        let number = match is_pinned {
            true => theme.span("ui.key", format!("*{}", entry.number)),
            false => theme.span("ui.muted", entry.number.to_string()),
        };
        let Some(row) = entry.row_like(launch) else { return vec![number] };
        let baseline = self.baseline().filter(|_| !is_pinned).and_then(|it| it.row_like(launch));
        let change = baseline.and_then(|baseline| row.change_in_cost(baseline));
        let resources = row.resources.as_ref();
        let text = |text: String| theme.span("ui.text", text);
        vec![
            number,
            signs::row_verdict(row, theme),
            time(row).map_or_else(Span::default, |(scope, time)| theme.span(scope, time)),
            text(sweep::Column::Estimate.text(row)),
            change.map_or_else(Span::default, |(change, _)| signs::change(change, theme)),
            text(
                resources.map(|it| format!("{}/{}", it.plain_vgprs, it.sgprs)).unwrap_or_default(),
            ),
            text(sweep::Column::Occupancy.text(row)),
        ]
    }

    /// A launch's cost over the last saves, and how the last compares with the baseline.
    pub(super) fn draw_trend(&self, model: &Model, launch: &LaunchReport, canvas: &mut Canvas) {
        let theme = &model.theme;
        if self.entries.len() > 1 && canvas.height() > 4 {
            let label = if launch.is_on_gpu() { "time " } else { "estimate " };
            let shown = self.entries.iter().take(canvas.width().saturating_sub(label.len()));
            let rows: Vec<Option<&Row>> = shown.rev().map(|it| it.row_like(Some(launch))).collect();
            let label = [theme.span("ui.muted", label)];
            let bars =
                sparkline(&rows, launch).map(|(scope, bar)| theme.span(scope, bar.to_string()));
            canvas.push(label.into_iter().chain(bars).collect::<Line>());
        }
        let Some((latest, baseline)) = self.entries.front().zip(self.baseline()) else { return };
        let said = match latest.row_like(Some(launch)).zip(baseline.row_like(Some(launch))) {
            _ if latest.number == baseline.number => return canvas.remark("this is the baseline"),
            Some((row, baseline)) => row.changes(baseline),
            None => Vec::new(),
        };
        if !said.is_empty() {
            let lead = theme.span("ui.muted", format!("against save {}: ", baseline.number));
            let said =
                said.into_iter().flat_map(|change| ["; ".into(), signs::change(change, theme)]);
            canvas.push_wrapped([lead].into_iter().chain(said.skip(1)).collect::<Line>());
        }
    }
}
