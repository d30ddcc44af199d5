//! The operands of a matrix instruction, gathered from their lanes into rows and columns.

use super::shown::State;
use crate::kit::canvas::Canvas;
use crate::kit::table::Column;
use emulator::state::Wave;
use inspect::Notation;
use inspect::stepper::Moment;
use isa::{Instruction, Layout};
use pipeline::query::instruction::Matrix;

/// The matrix instruction that has just run, or else the one that is about to.
pub struct Operands<'a> {
    instruction: &'a Instruction,
    layout: Layout,
    before: &'a Wave,
    after: Option<&'a Wave>,
}

impl<'a> Operands<'a> {
    /// None unless there is such an instruction.
    pub fn at(moment: &'a Moment) -> Option<Self> {
        let now = moment.wave();
        let last = moment.last.as_ref().map(|(_, before)| (before, Some(now)));
        last.into_iter().chain([(now, None)]).find_map(|(before, after)| {
            let instruction = &moment.stage.context().program.code.get(before.pc)?.instruction;
            Some(Self { instruction, layout: Layout::of(instruction)?, before, after })
        })
    }

    /// Those that have values. The result comes last, once it is there.
    pub fn matrices(&self) -> Vec<Matrix<'_>> {
        let mut all = Matrix::all_of(self.instruction, &self.layout);
        all.retain(|matrix| !matrix.is_result() || self.after.is_some());
        all
    }

    /// Draws one as a table. The elements that the chosen lane holds stand out.
    pub fn draw(&self, matrix: &Matrix, lane: usize, state: &State, canvas: &mut Canvas) {
        let wave = self.after.filter(|_| matrix.is_result()).unwrap_or(self.before);
        let notation = Notation::of_type(matrix.ty, self.instruction.processor);
        let theme = canvas.theme.clone();
        let cell = |row, column| {
            let at = matrix.place(row, column);
            let text = notation.show_part(&wave.read(matrix.registers, at.lane as usize), at);
            theme.span(if at.lane as usize == lane { "ui.accent" } else { "ui.text" }, text)
        };
        let rows = matrix.all_rows();
        let width = |column| (0..rows).map(|row| cell(row, column).width()).fold(3, usize::max);
        let shown = state.columns_that_fit(matrix.columns, canvas.width().saturating_sub(3), width);
        let numbers = Vec::from_iter(shown.clone().map(|column| column.to_string()));
        let columns = [""].into_iter().chain(numbers.iter().map(String::as_str)).map(Column::Right);
        state.table.draw(canvas, &Vec::from_iter(columns), rows, |row| {
            let label = theme.span("ui.muted", row.to_string());
            [label].into_iter().chain(shown.clone().map(|column| cell(row, column))).collect()
        });
    }
}
