//! The stepper's table of one memory: LDS, the lane's scratch, or a buffer.

use std::cell::{Cell, RefCell};

use ratatui::text::Span;

use super::Stepping;
use super::paint::{around, draw_heading};
use crate::tui::kit::canvas::Canvas;
use crate::tui::kit::table::{Column, Table};
use inspect::Notation;
use inspect::effect::{Area, Touch};
use inspect::stepper::Moment;
use launch::Element;

/// The room for a row's label.
const LABEL_WIDTH: usize = 9;

/// Which memory shows, and which part of it.
#[derive(Default)]
pub struct State {
    pub table: Table,
    /// The first, if absent.
    area: Option<Area>,
    /// A byte to scroll to, once the width of a row is known.
    wanted: Cell<Option<u64>>,
    /// As last drawn.
    row_bytes: Cell<u64>,
    /// The rows as last drawn. Global memory goes back and forth while a move is under way.
    drawn: RefCell<Vec<(usize, Vec<Span<'static>>)>>,
}

impl State {
    /// Turns to the place that an instruction has touched.
    pub fn show(&mut self, touch: &Touch, moment: &Moment) {
        if areas(moment).contains(&touch.area) {
            self.area = Some(touch.area);
            self.wanted.set(Some(touch.offset.max(0).cast_unsigned()));
        }
    }

    fn area(&self, moment: &Moment) -> Option<Area> {
        let areas = areas(moment);
        self.area.filter(|area| areas.contains(area)).or(areas.first().copied())
    }
}

fn areas(moment: &Moment) -> Vec<Area> {
    let buffers = (0..moment.stage.context().buffers.len()).map(Area::Region);
    let areas = [Area::Lds, Area::Scratch].into_iter().chain(buffers);
    areas.filter(|&area| moment.size_of(area) > 0).collect()
}

fn name(area: Area, moment: &Moment) -> &str {
    match area {
        Area::Region(index) => &moment.stage.context().buffers[index].name,
        Area::Lds => "lds",
        Area::Scratch => "scratch",
    }
}

/// What the last instruction touched in the selected row, or else the row's start.
pub fn selected_place(state: &State, moment: &Moment) -> Option<String> {
    let area = state.area(moment)?;
    let start = state.table.selected() as u64 * state.row_bytes.get();
    let offset =
        touched(moment, area).find(|at| (start..start + state.row_bytes.get()).contains(at));
    Some(area.name_of(offset.unwrap_or(start).cast_signed(), moment.stage.context()))
}

fn touched(moment: &Moment, area: Area) -> impl Iterator<Item = u64> {
    let touches = moment.last.iter().flat_map(|(effect, _)| &effect.touches);
    touches.filter(move |touch| touch.area == area).map(|touch| touch.offset.cast_unsigned())
}

impl Stepping {
    /// The memories' names, and rows of the chosen one. A buffer shows in its own type.
    pub(super) fn draw_memory(&self, canvas: &mut Canvas) {
        let (Some(moment), state) = (self.session.moment(), &self.view.memory) else {
            return;
        };
        let Some(area) = state.area(moment) else { return };
        let context = moment.stage.context();
        let theme = canvas.theme.clone();
        let tab = |other| match other == area {
            true => theme.span("ui.accent", format!("[{}]", name(other, moment))),
            false => theme.span("ui.muted", name(other, moment)),
        };
        draw_heading(canvas, "memory", areas(moment).into_iter().map(tab).collect());

        let element = match (area, self.notation) {
            (Area::Region(index), _) => Some(context.buffers[index].element),
            (_, Notation::As(element)) => Some(element),
            _ => None,
        };
        let size = element.map_or(4, Element::size);
        let cell_width = [6, 10, 13, 24][size.ilog2() as usize];
        let cells = 1 << (canvas.width().saturating_sub(LABEL_WIDTH) / cell_width).max(1).ilog2();
        let row_bytes = (cells * size) as u64;
        state.row_bytes.set(row_bytes);
        if let Some(offset) = state.wanted.take() {
            state.table.select((offset / row_bytes) as usize);
        }
        let row = |index: usize| {
            let start = index as u64 * row_bytes;
            let bytes = moment.contents(area, start..start + row_bytes);
            let label = match area {
                Area::Region(_) => format!("[{}]", index * cells),
                Area::Lds | Area::Scratch => format!("+{start}"),
            };
            let cell = |cell: usize| {
                let bits = element.unwrap_or(Element::U32).load(&bytes, cell)?;
                let text = match element {
                    // A narrower type has no value to spare.
                    Some(element) if size >= 4 && bits == element.poison() => "?".into(),
                    Some(element) => element.show(bits),
                    None => self.notation.show(&[bits as u32], context),
                };
                let first = start + (cell * size) as u64;
                Some(
                    match touched(moment, area).any(|at| (first..first + size as u64).contains(&at))
                    {
                        true => theme.span("value.changed", format!("*{text}")),
                        false => theme.span("ui.text", text),
                    },
                )
            };
            [theme.span("ui.muted", label)].into_iter().chain((0..cells).map_while(cell)).collect()
        };
        let count = moment.size_of(area).div_ceil(row_bytes) as usize;
        if !self.session.is_at_work() {
            state
                .drawn
                .replace(state.table.window(count, canvas.area).map(|at| (at, row(at))).collect());
        }
        let drawn =
            |index| state.drawn.borrow().iter().find(|it| it.0 == index).map(|it| it.1.clone());
        let columns = vec![Column::Right(""); cells + 1];
        state.table.draw(canvas, &columns, count, |index| drawn(index).unwrap_or_default());
    }

    /// Shows a later or an earlier memory.
    pub(super) fn turn_memory(&mut self, by: isize) {
        let Some(moment) = self.session.moment() else { return };
        let state = &mut self.view.memory;
        let areas = areas(moment);
        let index = areas.iter().position(|&area| Some(area) == state.area(moment)).unwrap_or(0);
        state.area = areas.get(around(index, by, areas.len())).copied();
        state.wanted.set(Some(0));
    }
}
