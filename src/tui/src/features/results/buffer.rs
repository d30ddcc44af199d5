//! One buffer in the results pane: a table of its elements, under a heat map where that helps.

use std::cell::Cell;
use std::sync::{Arc, Weak};

use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use super::heat_map::{self, HeatMap, Plan, Subject, brief};
use crate::kit::canvas::Canvas;
use crate::kit::jobs::Job;
use crate::kit::table::{Column, Table};
use crate::kit::theme::{Depth, Theme};
use crate::model::{Model, Slot};
use editor::Motion;
use launch::{Contents, distance};
use pipeline::Report;

/// With this many rows, a matrix shows as a picture unasked.
const ROWS_FOR_A_PICTURE: usize = 12;
/// With fewer rows left under a picture, only the selected element shows.
const ROWS_FOR_A_TABLE: usize = 3;
/// In the order in which they get room.
const HEADINGS: [&str; 6] = ["", "actual", "expected", "error", "last run", "before"];

/// How the buffer is shown.
#[derive(Default)]
pub struct BufferView {
    table: Table,
    /// What the picture shows. With none there is only the table.
    subject: Cell<Option<Subject>>,
    /// Until the user chooses the subject, it follows the buffer and the room.
    pub is_chosen: bool,
    pub in_hex: bool,
    /// The last picture made, which shows until the next is ready, and where.
    pub picture: Option<HeatMap>,
    picture_area: Cell<Rect>,
    /// The picture that the last frame had room for.
    wanted: Cell<Option<Plan>>,
    /// The last picture asked for: the report, the address of the buffer in it, and the plan.
    asked_for: Option<(Weak<Report>, usize, Plan)>,
}

impl BufferView {
    /// Selects an element.
    pub fn select(&mut self, model: &mut Model, element: usize) {
        model.selection.element = element;
        self.table.jump_to(element);
    }

    /// Keeps the selection within the buffer on show.
    pub fn keep_in_bounds(&mut self, model: &mut Model) {
        if let Some(count @ 1..) = model.shown_buffer().map(Contents::count) {
            self.table.set_count(count);
            model.selection.element = self.table.selected();
        }
    }

    /// Whether a heat map shows.
    pub fn is_picture(&self) -> bool {
        self.subject.get().is_some()
    }

    /// Selects the element at a place on the screen.
    pub fn click(&mut self, model: &mut Model, at: Position) {
        let picture = self.picture.as_ref().filter(|_| self.is_picture());
        if let Some(element) =
            picture.and_then(|it| it.plan.element_at(self.picture_area.get(), at))
        {
            self.select(model, element);
        } else if self.table.click(at) {
            model.selection.element = self.table.selected();
        }
    }

    /// Goes from the table to errors, if there are any, to values, and back.
    pub fn cycle(&mut self, model: &mut Model) {
        let has_errors = model.shown_buffer().is_some_and(|buffer| buffer.wrong > 0);
        self.is_chosen = true;
        self.subject.set(match self.subject.get() {
            None if has_errors => Some(Subject::Errors),
            None | Some(Subject::Errors) => Some(Subject::Values),
            Some(Subject::Values) => None,
        });
        model.panes.focus(Slot::Launch);
    }

    /// Moves the selection, in two dimensions on a heat map.
    pub fn move_by(&mut self, model: &mut Model, motion: Motion) {
        self.keep_in_bounds(model);
        let Some(contents) = model.shown_buffer() else { return };
        if !self.is_picture() {
            self.table.move_by(motion);
            return model.selection.element = self.table.selected();
        }
        let count = contents.count();
        let columns = heat_map::columns_of(contents);
        let element = model.selection.element;
        let row = element / columns;
        let column = element % columns;
        let target = match motion {
            Motion::Left => element.saturating_sub(1),
            Motion::Right => element + 1,
            Motion::WordLeft => row * columns + column.saturating_sub(8),
            Motion::WordRight => row * columns + (column + 8).min(columns - 1),
            Motion::Home | Motion::End => row * columns + motion.in_list(column, columns, 1),
            _ => motion.in_list(row, count.div_ceil(columns), 8) * columns + column,
        };
        self.select(model, target.min(count.saturating_sub(1)));
    }

    /// Draws the buffer on show.
    pub fn draw(&self, model: &Model, canvas: &mut Canvas) {
        let Some(contents) = model.shown_buffer().filter(|it| it.count() > 0) else { return };
        let earlier = model.shown_buffer_before();
        let theme = &model.theme;
        if !self.is_chosen {
            let is_matrix = contents.shape.iter().filter(|&&extent| extent > 1).count() > 1;
            let subject = if contents.wrong > 0 { Subject::Errors } else { Subject::Values };
            self.subject
                .set((is_matrix && canvas.height() >= ROWS_FOR_A_PICTURE).then_some(subject));
        }
        let row = |index| cells(contents, earlier, index, self.in_hex, theme);
        if let Some(subject) = self.subject.get() {
            self.draw_picture(model, contents, subject, canvas);
        }
        if !self.is_picture() || canvas.height() >= ROWS_FOR_A_TABLE {
            return draw_table(&self.table, canvas, contents.count(), row);
        }
        // With no rows on screen, a click must find none.
        self.table.window(contents.count(), Rect::ZERO);
        let [label, actual, expected, ..] = row(self.table.selected());
        let mut reading = Line::from(vec![label, " = ".into(), actual]);
        if expected.width() > 0 {
            reading.extend([theme.span("ui.muted", ", expected "), expected]);
        }
        canvas.push(reading);
    }

    /// Draws the heat map and its legend, and leaves at least one row.
    fn draw_picture(
        &self,
        model: &Model,
        contents: &Contents,
        subject: Subject,
        canvas: &mut Canvas,
    ) {
        let notes = (1 + u16::from(contents.wrong > 0)).min(canvas.area.height / 4);
        let room = Rect { height: canvas.area.height.saturating_sub(notes + 1), ..canvas.area };
        let plan = Plan::new(contents, subject, model.settings.depth() >= Depth::Ansi256, room);
        self.wanted.set(Some(plan));
        let mut place = canvas.take_top(plan.height().min(room.height.into()));
        self.picture_area.set(place.area);
        let Some(picture) = &self.picture else { return };
        picture.draw(&mut place, self.table.selected());
        let location = picture.location().map(|text| model.theme.span("value.wrong", text).into());
        let legend = picture.legend(&model.theme, canvas.width());
        let rows = location.into_iter().chain(legend).take(canvas.height().saturating_sub(1));
        rows.for_each(|row| canvas.push(row));
    }

    /// Starts on the picture that the last frame had room for, unless that has been asked for.
    pub fn ask_for_picture(&mut self, model: &mut Model, deliver: fn(&Job<Model>, HeatMap)) {
        let Some(plan) = self.wanted.take() else { return };
        let (Some(contents), Some(report)) = (model.shown_buffer(), &model.runs.launched) else {
            return;
        };
        // The weak pointer keeps the report's address from being used again, and frees its buffers.
        let report = Arc::downgrade(report);
        let address = std::ptr::from_ref(contents).addr();
        let asked = self.asked_for.as_ref();
        if asked.is_some_and(|it| it.0.ptr_eq(&report) && it.1 == address && it.2 == plan) {
            return;
        }
        let contents = contents.clone();
        self.asked_for = Some((report, address, plan));
        model.jobs.spawn("drawing", move |job| {
            let picture = HeatMap::of(&contents, plan, &job.cancel);
            deliver(job, picture);
        });
    }
}

/// Draws the columns that have something in them, as far as they fit.
fn draw_table(
    table: &Table,
    canvas: &mut Canvas,
    count: usize,
    row: impl Fn(usize) -> [Span<'static>; 6],
) {
    let reach = canvas.height();
    let near = table.selected().saturating_sub(reach)..count.min(table.selected() + reach + 1);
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
    let was_input = !contents.poisoned && contents.is_changed();
    [
        theme.span(if mark == ' ' { "ui.muted" } else { scope }, label),
        theme.span(scope, if cell.unwritten { "unwritten".into() } else { show(cell.actual) }),
        theme.span(if cell.wrong { "ui.text" } else { "ui.muted" }, expected),
        quiet(missed.map(|expected| brief(distance(element, cell.actual, expected)))),
        quiet(changed_from.and_then(|earlier| earlier.after.load(element, index)).map(show)),
        quiet(contents.before.load(element, index).filter(|_| was_input).map(show)),
    ]
}
