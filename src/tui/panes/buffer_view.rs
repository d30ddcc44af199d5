//! One buffer in the results pane, as a table of elements or as a heat map.

use std::sync::{Arc, Weak};

use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use super::heat_map::{self, HeatMap, Plan, Subject};
use super::results::{buffer, buffer_before};
use crate::launch::Contents;
use crate::pipeline::Report;
use crate::tui::app::App;
use crate::tui::canvas::Canvas;
use crate::tui::layout::Slot;
use crate::tui::motion::Motion;
use crate::tui::table::{Column, Table};
use crate::tui::theme::{Depth, Theme};

/// From this width on, the table also shows what each element held before the launch.
const WIDE: usize = 56;

/// The selected element, and how the buffer is shown.
#[derive(Default)]
pub struct BufferView {
    table: Table,
    /// With none, the table shows.
    subject: Option<Subject>,
    /// The last picture made, which shows until the next is ready, and where.
    picture: Option<HeatMap>,
    picture_area: Rect,
    /// The last picture asked for: the report, the address of the buffer in it, and the plan.
    asked_for: Option<(Weak<Report>, usize, Plan)>,
}

impl BufferView {
    /// The selected element's index.
    pub fn element(&self) -> usize {
        self.table.selected
    }

    /// Selects an element.
    pub fn select(&mut self, element: usize) {
        self.table.selected = element;
    }

    /// Whether a heat map shows.
    pub fn is_picture(&self) -> bool {
        self.subject.is_some()
    }

    /// Selects the element at a place on the screen.
    pub fn click(&mut self, at: Position) {
        if !self.is_picture() {
            self.table.click(at);
        } else if let Some(element) =
            self.picture.as_ref().and_then(|it| it.plan.element_at(self.picture_area, at))
        {
            self.select(element);
        }
    }
}

/// Goes from the table to errors, if there are any, to values, and back.
pub fn cycle(app: &mut App) {
    let has_errors = buffer(app).is_some_and(|buffer| buffer.wrong > 0);
    app.results.view.subject = match app.results.view.subject {
        None if has_errors => Some(Subject::Errors),
        None | Some(Subject::Errors) => Some(Subject::Values),
        Some(Subject::Values) => None,
    };
    app.panes.focus(Slot::Results);
}

/// Moves the selection, in two dimensions on a heat map.
pub fn move_by(app: &mut App, motion: Motion) {
    let Some((count, columns)) = buffer(app).map(|it| (it.count(), heat_map::columns_of(it)))
    else {
        return;
    };
    let view = &mut app.results.view;
    view.table.set_count(count);
    let step = match motion {
        _ if !view.is_picture() => None,
        Motion::Left => Some(-1),
        Motion::Right => Some(1),
        _ => motion.rows(8).map(|rows| rows * columns.cast_signed()),
    };
    match step {
        Some(step) => view.select(
            view.element()
                .checked_add_signed(step)
                .filter(|&to| to < count)
                .unwrap_or(view.element()),
        ),
        None => view.table.move_by(motion),
    }
}

/// Draws the buffer on show.
pub fn draw(app: &mut App, canvas: &mut Canvas) {
    let Some(contents) = buffer(app).filter(|it| it.count() > 0).cloned() else { return };
    let (before, theme) = (buffer_before(app).cloned(), app.theme.clone());
    app.results.view.table.set_count(contents.count());
    let row = |index| cells(&contents, before.as_ref(), index, &theme);
    let Some(subject) = app.results.view.subject else {
        let expected = if contents.expected.is_some() { "expected" } else { "" };
        let columns = [
            Column::Left(""),
            Column::Right("actual"),
            Column::Right(expected),
            Column::Right("before"),
        ];
        let shows_before = canvas.width() >= WIDE
            && !Arc::ptr_eq(&contents.before, &contents.after)
            && !contents.poisoned;
        return app.results.view.table.draw(
            canvas,
            &columns[..3 + usize::from(shows_before)],
            contents.count(),
            row,
        );
    };

    let [label, actual, expected, _] = &row(app.results.view.element())[..] else { return };
    let mut reading = Line::from(vec![label.clone(), " = ".into(), actual.clone()]);
    if expected.width() > 0 {
        reading.extend([theme.span("ui.muted", ", expected "), expected.clone()]);
    }
    canvas.push_bottom(reading);
    let legend = canvas.take_bottom(usize::from(canvas.height() > 3)).area;
    ask_for_picture(
        app,
        Plan::new(&contents, subject, app.settings.depth() >= Depth::Ansi256, canvas.area),
    );
    let view = &mut app.results.view;
    view.picture_area = canvas.area;
    if let Some(picture) = &view.picture {
        picture.draw(canvas, view.element());
        canvas.part(legend).push(picture.legend(&theme));
    }
}

/// An element's marked name, its value, the value expected and the value before the launch.
fn cells(
    contents: &Contents,
    earlier: Option<&Contents>,
    index: usize,
    theme: &Theme,
) -> Vec<Span<'static>> {
    let (cell, element) = (contents.cell(index), contents.element);
    let changed = earlier.is_some_and(|earlier| contents.differs_from(earlier, index));
    let (mark, scope) = match cell {
        _ if cell.unwritten => ('?', "value.unwritten"),
        _ if cell.wrong => ('✗', "value.wrong"),
        _ if changed => ('~', "value.changed"),
        _ => (' ', "ui.text"),
    };
    let show = |bits: Option<u64>| bits.map(|bits| element.show(bits)).unwrap_or_default();
    vec![
        theme.span(
            if mark == ' ' { "ui.muted" } else { scope },
            format!("{mark} {}", contents.label(index)),
        ),
        theme
            .span(scope, if cell.unwritten { "unwritten".into() } else { show(Some(cell.actual)) }),
        theme.span(if cell.wrong { "ui.text" } else { "ui.muted" }, show(cell.expected)),
        theme.span("ui.muted", show(element.load(&contents.before, index))),
    ]
}

fn ask_for_picture(app: &mut App, plan: Plan) {
    let (Some(contents), Some(report)) = (buffer(app), &app.runs.launched) else { return };
    // The weak pointer keeps the report's address from being used again, and frees its buffers.
    let wanted = (Arc::downgrade(report), std::ptr::from_ref(contents).addr(), plan);
    let asked = app.results.view.asked_for.as_ref();
    if asked.is_some_and(|asked| {
        asked.0.ptr_eq(&wanted.0) && (asked.1, asked.2) == (wanted.1, wanted.2)
    }) {
        return;
    }
    let contents = contents.clone();
    app.results.view.asked_for = Some(wanted);
    app.jobs.spawn("drawing", move |job| {
        let picture = HeatMap::of(&contents, plan, &job.cancel);
        job.post(|app| app.results.view.picture = Some(picture));
    });
}
