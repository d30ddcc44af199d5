//! The stepper's last table: LDS with its banks, the lane's scratch, a buffer, or a matrix.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::Stepping;
use super::matrices::Operands;
use super::paint::{around, draw_heading};
use super::shown::{Shown, State};
use crate::kit::canvas::Canvas;
use crate::kit::table::Column;
use inspect::Notation;
use inspect::banks;
use inspect::effect::Area;
use inspect::stepper::Moment;
use launch::Element;

/// The room for a row's label.
const LABEL_WIDTH: usize = 9;

/// Turns to what the last instruction has touched or multiplied.
pub fn follow(state: &mut State, moment: &Moment) {
    let all = choices(moment);
    let touches = moment.last.iter().flat_map(|(effect, _)| &effect.touches);
    if let Some(touch) = touches.rev().find(|it| all.contains(&Shown::Memory(it.area))) {
        state.chosen = Some(Shown::Memory(touch.area));
        state.wanted.set(Some(touch.offset.max(0).cast_unsigned()));
    } else if !matches!(state.chosen, Some(Shown::Matrix("A" | "B")))
        && let Some(&matrix) = all.iter().rfind(|it| matches!(it, Shown::Matrix(_)))
    {
        turn_to(state, matrix);
    }
}

fn turn_to(state: &mut State, shown: Shown) {
    state.chosen = Some(shown);
    state.table.select(0);
    state.column.set(0);
}

fn shown(state: &State, moment: &Moment) -> Option<Shown> {
    let all = choices(moment);
    state.chosen.filter(|chosen| all.contains(chosen)).or(all.first().copied())
}

fn choices(moment: &Moment) -> Vec<Shown> {
    let operands = Operands::at(moment);
    let matrices = operands.iter().flat_map(Operands::matrices).map(|it| Shown::Matrix(it.name));
    let buffers = (0..moment.stage.context().buffers.len()).map(Area::Region);
    let areas = [Area::Lds, Area::Scratch].into_iter().chain(buffers);
    matrices.chain(areas.filter(|&area| moment.size_of(area) > 0).map(Shown::Memory)).collect()
}

fn name(shown: Shown, moment: &Moment) -> &str {
    match shown {
        Shown::Matrix(name) => name,
        Shown::Memory(Area::Region(index)) => &moment.stage.context().buffers[index].name,
        Shown::Memory(Area::Lds) => "lds",
        Shown::Memory(Area::Scratch) => "scratch",
    }
}

/// What the last instruction touched in the selected row, or else the row's start.
pub fn selected_place(state: &State, moment: &Moment) -> Option<String> {
    let Shown::Memory(area) = shown(state, moment)? else { return None };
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
    /// The names of all that can show, and rows of the chosen one.
    pub(super) fn draw_memory(&self, canvas: &mut Canvas) {
        let (Some(moment), state) = (self.session.moment(), &self.view.memory) else {
            return;
        };
        let Some(shown) = shown(state, moment) else { return };
        let theme = canvas.theme.clone();
        let tab = |other| match other == shown {
            true => theme.span("ui.accent", format!("[{}]", name(other, moment))),
            false => theme.span("ui.muted", name(other, moment)),
        };
        let ways = Some(moment.lds.ways).filter(|&ways| ways > 1);
        let conflict =
            ways.map(|ways| theme.span("diagnostic.warning", format!("{ways}-way conflict")));
        draw_heading(
            canvas,
            "memory",
            choices(moment).into_iter().map(tab).chain(conflict).collect(),
        );
        match (shown, Operands::at(moment)) {
            (Shown::Memory(area), _) => self.draw_area(area, moment, canvas),
            (Shown::Matrix(name), Some(operands)) => {
                for matrix in operands.matrices().iter().filter(|it| it.name == name) {
                    operands.draw(matrix, moment.focus.lane, state, canvas);
                }
            }
            (Shown::Matrix(_), None) => {}
        }
    }

    /// A buffer shows in its own type. LDS has a column for each bank, and a star wherever a lane has
    /// just been, so that a conflict stands in one column.
    fn draw_area(&self, area: Area, moment: &Moment, canvas: &mut Canvas) {
        let state = &self.view.memory;
        let context = moment.stage.context();
        let theme = canvas.theme.clone();
        let notation = match (area, self.notation) {
            (Area::Region(index), _) => Notation::As(context.buffers[index].element),
            (Area::Lds, Notation::Guess) => moment.lds_type.notation(context),
            (_, chosen) => chosen,
        };
        let element = match notation {
            Notation::As(element) if area != Area::Lds || element.size() >= 4 => Some(element),
            _ => None,
        };
        let size = element.map_or(4, Element::size);
        let cell_width = [6, 10, 13, 24][size.ilog2() as usize];
        let cells = match area {
            Area::Lds => 4 * banks::count(context.machine.processor) / size,
            _ => 1 << (canvas.width().saturating_sub(LABEL_WIDTH) / cell_width).max(1).ilog2(),
        };
        let row_bytes = (cells * size) as u64;
        state.row_bytes.set(row_bytes);
        if let Some(offset) = state.wanted.take() {
            state.table.select((offset / row_bytes) as usize);
            state.column.set((offset % row_bytes) as usize / size);
        }
        let is_touched = |first: u64| match area {
            Area::Lds => moment.lds.dwords.contains(&(first / 4)),
            _ => touched(moment, area).any(|at| (first..first + size as u64).contains(&at)),
        };
        let row = |index: usize| {
            let start = index as u64 * row_bytes;
            let bytes = moment.contents(area, start..start + row_bytes);
            let cell = |cell: usize| {
                let bits = element.unwrap_or(Element::U32).load(&bytes, cell)?;
                let text = match element {
                    // A narrower type has no value to spare.
                    Some(element) if size >= 4 && bits == element.poison() => "?".into(),
                    Some(element) => element.show(bits),
                    None => notation.show(&[bits as u32], context),
                };
                Some(match is_touched(start + (cell * size) as u64) {
                    true => theme.span("value.changed", format!("*{text}")),
                    false => theme.span("ui.text", text),
                })
            };
            (0..cells).map_while(cell).collect()
        };
        let count = moment.size_of(area).div_ceil(row_bytes) as usize;
        let headed = canvas.area.height.saturating_sub((area == Area::Lds).into());
        if !self.session.is_at_work() {
            let window = state.table.window(count, Rect { height: headed, ..canvas.area });
            state.drawn.replace(window.map(|at| (at, row(at))).collect());
        }
        let drawn = state.drawn.borrow();
        let width = |cell| {
            drawn
                .iter()
                .filter_map(|it| it.1.get(cell))
                .map(|it: &Span| it.width())
                .fold(2, usize::max)
        };
        let shown =
            state.columns_that_fit(cells, canvas.width().saturating_sub(LABEL_WIDTH - 2), width);
        let banks = shown.clone().map(|cell| (cell * size / 4).to_string());
        let mut headings = Vec::from_iter(["bank".to_owned()].into_iter().chain(banks));
        headings.iter_mut().filter(|_| area != Area::Lds).for_each(String::clear);
        let columns = Vec::from_iter(headings.iter().map(|heading| Column::Right(heading)));
        state.table.draw(canvas, &columns, count, |index| {
            let label = match area {
                Area::Region(_) => format!("[{}]", index * cells + shown.start),
                Area::Lds | Area::Scratch => {
                    format!("+{}", index as u64 * row_bytes + (shown.start * size) as u64)
                }
            };
            let cells = drawn.iter().filter(|it| it.0 == index).flat_map(|it| &it.1);
            [theme.span("ui.muted", label)]
                .into_iter()
                .chain(cells.skip(shown.start).take(shown.len()).cloned())
                .collect()
        });
    }

    /// Shows a later or an earlier memory or matrix.
    pub(super) fn turn_memory(&mut self, by: isize) {
        let Some(moment) = self.session.moment() else { return };
        let state = &mut self.view.memory;
        let all = choices(moment);
        let index = all.iter().position(|&it| Some(it) == shown(state, moment)).unwrap_or(0);
        all.get(around(index, by, all.len())).into_iter().for_each(|&it| turn_to(state, it));
    }
}
