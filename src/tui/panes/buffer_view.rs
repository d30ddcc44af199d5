//! One buffer in the results pane: a table of its elements, under a heat map where that helps.

use std::sync::{Arc, Weak};

use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use super::heat_map::{self, HeatMap, Plan, Subject, brief};
use super::results::{buffer, buffer_before};
use crate::tui::app::App;
use crate::tui::canvas::Canvas;
use crate::tui::layers::Prompt;
use crate::tui::layout::Slot;
use crate::tui::motion::Motion;
use crate::tui::table::{Column, Table};
use crate::tui::theme::{Depth, Theme};
use launch::{Contents, distance};
use pipeline::Report;

/// With this many rows, a matrix shows as a picture unasked.
const ROWS_FOR_A_PICTURE: usize = 12;
/// With fewer rows left under a picture, only the selected element shows.
const ROWS_FOR_A_TABLE: usize = 3;
/// In the order in which they get room.
const HEADINGS: [&str; 6] = ["", "actual", "expected", "error", "last run", "before"];

/// The selected element, and how the buffer is shown.
#[derive(Default)]
pub struct BufferView {
    table: Table,
    /// What the picture shows. With none there is only the table.
    subject: Option<Subject>,
    /// Until the user chooses the subject, it follows the buffer and the room.
    is_chosen: bool,
    in_hex: bool,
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
        self.table.select(element);
    }

    /// Whether a heat map shows.
    pub fn is_picture(&self) -> bool {
        self.subject.is_some()
    }

    /// Selects the element at a place on the screen.
    pub fn click(&mut self, at: Position) {
        let picture = self.picture.as_ref().filter(|_| self.is_picture());
        match picture.and_then(|picture| picture.plan.element_at(self.picture_area, at)) {
            Some(element) => self.select(element),
            None => _ = self.table.click(at),
        }
    }
}

/// Goes from the table to errors, if there are any, to values, and back.
pub fn cycle(app: &mut App) {
    let has_errors = buffer(app).is_some_and(|buffer| buffer.wrong > 0);
    let view = &mut app.results.view;
    view.is_chosen = true;
    view.subject = match view.subject {
        None if has_errors => Some(Subject::Errors),
        None | Some(Subject::Errors) => Some(Subject::Values),
        Some(Subject::Values) => None,
    };
    app.panes.focus(Slot::Results);
}

/// Switches between typed values and their bits.
pub fn toggle_hex(app: &mut App) {
    app.results.view.in_hex ^= true;
}

/// Asks for an element, and selects it.
pub fn go_to_element(app: &mut App) {
    let Some(last) = buffer(app).map(|it| it.label(it.count().saturating_sub(1))) else { return };
    app.push(Prompt::new(format!("Go to element (the last is {last})"), "", move |app, text| {
        let index = buffer(app).and_then(|contents| contents.index_of(text));
        app.results.view.select(index.ok_or("the buffer has no such element")?);
        Ok(())
    }));
}

/// Moves the selection, in two dimensions on a heat map.
pub fn move_by(app: &mut App, motion: Motion) {
    let Some((count, columns)) = buffer(app).map(|it| (it.count(), heat_map::columns_of(it)))
    else {
        return;
    };
    let view = &mut app.results.view;
    view.table.set_count(count);
    let row = view.element() / columns;
    let column = view.element() % columns;
    let target = match motion {
        _ if !view.is_picture() => return view.table.move_by(motion),
        Motion::Left => view.element().saturating_sub(1),
        Motion::Right => view.element() + 1,
        Motion::WordLeft => row * columns + column.saturating_sub(8),
        Motion::WordRight => row * columns + (column + 8).min(columns - 1),
        Motion::Home | Motion::End => row * columns + motion.in_list(column, columns, 1),
        _ => motion.in_list(row, count.div_ceil(columns), 8) * columns + column,
    };
    view.select(target.min(count.saturating_sub(1)));
}

/// Draws the buffer on show.
pub fn draw(app: &mut App, canvas: &mut Canvas) {
    let Some(contents) = buffer(app).filter(|it| it.count() > 0).cloned() else { return };
    let earlier = buffer_before(app).cloned();
    let theme = app.theme.clone();
    let view = &mut app.results.view;
    view.table.set_count(contents.count());
    if !view.is_chosen {
        let is_matrix = contents.shape.iter().filter(|&&extent| extent > 1).count() > 1;
        let subject = if contents.wrong > 0 { Subject::Errors } else { Subject::Values };
        view.subject = (is_matrix && canvas.height() >= ROWS_FOR_A_PICTURE).then_some(subject);
    }
    let subject = view.subject;
    let in_hex = view.in_hex;
    let row = |index| cells(&contents, earlier.as_ref(), index, in_hex, &theme);
    if let Some(subject) = subject {
        draw_picture(app, &contents, subject, canvas);
    }
    let table = &mut app.results.view.table;
    if subject.is_none() || canvas.height() >= ROWS_FOR_A_TABLE {
        return draw_table(table, canvas, contents.count(), row);
    }
    table.window(contents.count(), Rect::ZERO);
    let [label, actual, expected, ..] = row(table.selected);
    let mut reading = Line::from(vec![label, " = ".into(), actual]);
    if expected.width() > 0 {
        reading.extend([theme.span("ui.muted", ", expected "), expected]);
    }
    canvas.push(reading);
}

/// Draws the columns that have something in them, as far as they fit.
fn draw_table(
    table: &mut Table,
    canvas: &mut Canvas,
    count: usize,
    row: impl Fn(usize) -> [Span<'static>; 6],
) {
    let reach = canvas.height();
    let near = table.selected.saturating_sub(reach)..count.min(table.selected + reach + 1);
    let near: Vec<_> = near.map(&row).collect();
    let mut used = 0;
    let has_room = |&column: &usize| {
        let widest = near.iter().map(|cells| cells[column].width()).max().unwrap_or(0);
        used += if widest > 0 { widest.max(HEADINGS[column].len()) + 2 } else { 0 };
        widest > 0 && (column < 3 || used <= canvas.width() + 2)
    };
    let shown: Vec<usize> = (0..HEADINGS.len()).filter(has_room).collect();
    let heading = |&column: &usize| match column {
        0 => Column::Left(""),
        _ => Column::Right(HEADINGS[column]),
    };
    table.draw(canvas, &shown.iter().map(heading).collect::<Vec<_>>(), count, |index| {
        let cells = row(index);
        shown.iter().map(|&column| cells[column].clone()).collect()
    });
}

/// An element's cells, under [`HEADINGS`].
fn cells(
    contents: &Contents,
    earlier: Option<&Contents>,
    index: usize,
    in_hex: bool,
    theme: &Theme,
) -> [Span<'static>; 6] {
    let cell = contents.cell(index);
    let element = contents.element;
    let changed_from = earlier.filter(|earlier| contents.differs_from(earlier, index));
    let (mark, scope) = match cell {
        _ if cell.unwritten => ('?', "value.unwritten"),
        _ if cell.wrong => ('✗', "value.wrong"),
        _ if changed_from.is_some() => ('~', "value.changed"),
        _ => (' ', "ui.text"),
    };
    let show = |bits: u64| match bits {
        _ if in_hex => format!("{bits:#0width$x}", width = 2 + 2 * element.size()),
        // Smaller types take that value by chance.
        _ if bits == element.poison() && element.size() > 2 => "poison".into(),
        _ => element.show(bits),
    };
    let quiet = |text: Option<String>| theme.span("ui.muted", text.unwrap_or_default());
    let label = format!("{mark} {}", contents.label(index));
    let expected = cell.expected.map(show).unwrap_or_default();
    let missed = cell.expected.filter(|&expected| expected != cell.actual && !cell.unwritten);
    let was_input = !contents.poisoned && !Arc::ptr_eq(&contents.before, &contents.after);
    [
        theme.span(if mark == ' ' { "ui.muted" } else { scope }, label),
        theme.span(scope, if cell.unwritten { "unwritten".into() } else { show(cell.actual) }),
        theme.span(if cell.wrong { "ui.text" } else { "ui.muted" }, expected),
        quiet(missed.map(|expected| brief(distance(element, cell.actual, expected)))),
        quiet(changed_from.and_then(|earlier| element.load(&earlier.after, index)).map(show)),
        quiet(element.load(&contents.before, index).filter(|_| was_input).map(show)),
    ]
}

/// Draws the heat map and its legend, and leaves at least one row.
fn draw_picture(app: &mut App, contents: &Contents, subject: Subject, canvas: &mut Canvas) {
    let notes = (1 + u16::from(contents.wrong > 0)).min(canvas.area.height / 4);
    let room = Rect { height: canvas.area.height.saturating_sub(notes + 1), ..canvas.area };
    let plan = Plan::new(contents, subject, app.settings.depth() >= Depth::Ansi256, room);
    ask_for_picture(app, plan);
    let view = &mut app.results.view;
    let theme = canvas.theme.clone();
    let mut place = canvas.take_top(plan.height().min(room.height.into()));
    view.picture_area = place.area;
    let Some(picture) = &view.picture else { return };
    picture.draw(&mut place, view.element());
    let location = picture.location().map(|text| theme.span("value.wrong", text).into());
    let legend = picture.legend(&theme, canvas.width());
    let rows = location.into_iter().chain(legend).take(canvas.height().saturating_sub(1));
    rows.for_each(|row| canvas.push(row));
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
