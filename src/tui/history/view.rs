//! The history as a table, and as a sparkline in the results pane.

use ratatui::layout::Position;
use ratatui::text::{Line, Span};

use super::entry::{Entry, change_in_cost, changes, cost};
use crate::tui::app::App;
use crate::tui::canvas::Canvas;
use crate::tui::features::View;
use crate::tui::motion::Motion;
use crate::tui::panes::results;
use crate::tui::table::Column::{Left, Right};
use device::Seconds;
use pipeline::LaunchReport;
use pipeline::sweep::{self, Row};

pub const NAME: &str = "history";

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// Differences smaller than this fraction do not fill the sparkline's height.
const LEAST_RANGE: f64 = 0.05;

pub struct History;

impl View for History {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self, app: &App) -> String {
        results::launch(app).map_or("History".into(), |it| format!("History of {}", it.name))
    }

    fn draw(&self, app: &mut App, canvas: &mut Canvas) {
        let launch = results::launch(app).cloned();
        launch.iter().for_each(|launch| draw_trend(app, launch, canvas));
        let has_time = app.history.entries.iter().any(Entry::ran_on_gpu);
        let has_count =
            |entry: &Entry| entry.rows.iter().any(|it| it.launch.instructions.is_some());
        let only_if = |is_shown, heading| Right(if is_shown { heading } else { "" });
        let columns = [
            Right("save"),
            Left(""),
            only_if(has_time, "time"),
            only_if(app.history.entries.iter().any(has_count), "instr"),
            only_if(app.history.pinned.is_some(), "change"),
            Right("v/sgpr"),
            Right("occ"),
        ];
        let mut table = std::mem::take(&mut app.history.table);
        table.draw(canvas, &columns, app.history.entries.len(), |index| {
            cells(app, &app.history.entries[index], launch.as_ref())
        });
        app.history.table = table;
    }

    fn move_by(&self, app: &mut App, motion: Motion) {
        app.history.table.move_by(motion);
    }

    fn click(&self, app: &mut App, at: Position, _: bool) {
        app.history.table.click(at);
    }
}

fn cells(app: &App, entry: &Entry, launch: Option<&LaunchReport>) -> Vec<Span<'static>> {
    let theme = &app.theme;
    let is_pinned = app.history.pinned == Some(entry.number);
    let number = match is_pinned {
        true => theme.span("ui.key", format!("*{}", entry.number)),
        false => theme.span("ui.muted", entry.number.to_string()),
    };
    let Some(row) = entry.row_like(launch) else { return vec![number] };
    let baseline = app.history.baseline().filter(|_| !is_pinned).and_then(|it| it.row_like(launch));
    let change = baseline.and_then(|baseline| change_in_cost(row, baseline));
    let resources = row.resources.as_ref();
    let text = |text: String| theme.span("ui.text", text);
    vec![
        number,
        crate::tui::sweep::verdict(row, theme),
        time(row).map_or_else(Span::default, |(scope, time)| theme.span(scope, time)),
        text(sweep::Column::Instructions.text(row)),
        change.map_or_else(Span::default, |((scope, share), _)| theme.span(scope, share)),
        text(resources.map(|it| format!("{}/{}", it.plain_vgprs, it.sgprs)).unwrap_or_default()),
        text(sweep::Column::Occupancy.text(row)),
    ]
}

/// The time of a single run is faint.
fn time(row: &Row) -> Option<(&'static str, String)> {
    let once = cost(row).filter(|_| row.launch.is_on_gpu());
    let timed = row.launch.timing.map(|timing| ("ui.text", timing.median_text()));
    timed.or(once.map(|seconds| ("ui.muted", Seconds(seconds).to_string())))
}

/// A launch's cost over the last saves, and how the last compares with the baseline.
pub fn draw_trend(app: &App, launch: &LaunchReport, canvas: &mut Canvas) {
    let history = &app.history;
    let theme = &app.theme;
    if history.entries.len() > 1 && canvas.height() > 4 {
        let label = if launch.is_on_gpu() { "time " } else { "instructions " };
        let shown = history.entries.iter().take(canvas.width().saturating_sub(label.len()));
        let rows: Vec<Option<&Row>> = shown.rev().map(|it| it.row_like(Some(launch))).collect();
        let label = [theme.span("ui.muted", label)];
        let bars = sparkline(&rows, launch).map(|(scope, bar)| theme.span(scope, bar.to_string()));
        canvas.push(label.into_iter().chain(bars).collect::<Line>());
    }
    let Some((latest, baseline)) = history.entries.front().zip(history.baseline()) else { return };
    let said = match latest.row_like(Some(launch)).zip(baseline.row_like(Some(launch))) {
        _ if latest.number == baseline.number => return canvas.remark("this is the baseline"),
        Some((row, baseline)) => changes(row, baseline),
        None => Vec::new(),
    };
    if !said.is_empty() {
        let lead = theme.span("ui.muted", format!("against save {}: ", baseline.number));
        let said =
            said.into_iter().flat_map(|(scope, text)| ["; ".into(), theme.span(scope, text)]);
        canvas.push_wrapped([lead].into_iter().chain(said.skip(1)).collect::<Line>());
    }
}

/// A cross stands for a save that was wrong, and a dot for one that has no such figure.
fn sparkline<'a>(
    rows: &'a [Option<&Row>],
    launch: &'a LaunchReport,
) -> impl Iterator<Item = (&'static str, char)> {
    let figure =
        |row: &Option<&Row>| cost(row.filter(|it| it.launch.is_on_gpu() == launch.is_on_gpu())?);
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
