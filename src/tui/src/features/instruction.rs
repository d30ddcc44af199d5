//! Help on the instruction under the cursor and, for a matrix instruction, where each element is.

use std::cell::Cell;

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::kit::canvas::{Canvas, packed, wrap};
use crate::kit::table::Table;
use crate::kit::theme::series;
use crate::model::{AtCursor, Command, Feature, Model, Pane, PaneOf, Scene, Slot, View};
use editor::Motion;
use isa::{Instruction, Layout, Place};
use pipeline::query::instruction::{Matrix, facts};

const PANE: Pane = Pane { leaves_room: true, ..Pane::new("instruction", Slot::Beside) };

/// Which instruction of the line, which matrix and which element are chosen.
#[derive(Default)]
pub struct InstructionHelp {
    /// The first instruction of the line that `nth` counts in.
    first: usize,
    nth: usize,
    matrix: usize,
    rows: Table,
    /// Drawing keeps it among the matrix's columns.
    column: Cell<usize>,
    /// The first column on screen.
    left: Cell<usize>,
}

impl Feature for InstructionHelp {
    const TITLE: &'static str = "Instruction help";
    const PANES: &'static [PaneOf<Self>] = &[PaneOf::new(PANE)];
    #[rustfmt::skip]
    const COMMANDS: &'static [Command<Self>] = &[
        Command::new("instruction", "I alt-i", "Explain the instruction under the cursor as it moves, or stop", |_, model| model.panes.toggle(PANE)),
        Command::new("next-instruction", "n", "Explain the next instruction that comes from this line", |it: &mut Self, _| it.nth += 1).in_pane(PANE).when(|_, model| has_several(model)).hint("next instruction"),
        Command::new("next-matrix", "enter .", "Show where the next operand's elements are", |it: &mut Self, _| it.matrix += 1).in_pane(PANE).when(Self::has_matrices).hint("next matrix"),
    ];
}

fn has_several(model: &Model) -> bool {
    model.at_cursor().is_some_and(|here| here.line.instructions.len() > 1)
}

impl View for InstructionHelp {
    fn title(&self, model: &Model) -> String {
        let here = model.at_cursor().filter(|here| here.line.instructions.len() > 1);
        let count = here.and_then(|it| {
            Some(format!(" {} of {}", self.chosen(&it)?.0 + 1, it.line.instructions.len()))
        });
        format!("Instruction{}", count.unwrap_or_default())
    }

    fn before_frame(&mut self, model: &mut Model, _: Rect) {
        // The count starts again on another line.
        let Some(here) = model.at_cursor() else { return };
        if let Some((nth, _)) = self.chosen(&here) {
            self.first = here.line.instructions[0];
            self.nth = nth;
        }
    }

    fn draw(&self, Scene { model, .. }: Scene, canvas: &mut Canvas) {
        let here = model.at_cursor();
        let Some((_, instruction)) = here.as_ref().and_then(|here| self.chosen(here)) else {
            return canvas.remark("no instruction of the last build comes from this line");
        };
        draw_help(instruction, canvas);
        if let Some(layout) = Layout::of(instruction) {
            self.draw_matrices(&Matrix::all_of(instruction, &layout), canvas);
        }
    }

    fn move_by(&mut self, _: &mut Model, motion: Motion) {
        let column = self.column.get_mut();
        match motion {
            Motion::Left | Motion::WordLeft => *column = column.saturating_sub(1),
            Motion::Right | Motion::WordRight => *column = column.saturating_add(1),
            Motion::Home => *column = 0,
            Motion::End => *column = usize::MAX,
            _ => self.rows.move_by(motion),
        }
    }
}

fn draw_help(instruction: &Instruction, canvas: &mut Canvas) {
    let theme = canvas.theme.clone();
    canvas.push_wrapped(theme.span("ui.header", &instruction.text));
    for half in [instruction].into_iter().chain(instruction.dual.as_deref()) {
        canvas.push_wrapped(theme.span("ui.text", half.explanation()));
        let parts = half.parts();
        let width = parts.iter().map(|part| part.0.len()).max().unwrap_or(0);
        for (text, role) in parts {
            let text = theme.span("variable.language.register", format!("  {text:width$}  "));
            let rows =
                wrap(&vec![text, theme.span("ui.text", role)].into(), canvas.width(), width + 4);
            rows.into_iter().for_each(|row| canvas.push(row));
        }
    }
    let fact = |(label, list): (&str, Vec<String>)| {
        let list = if list.is_empty() { "none".into() } else { list.join(" ") };
        Line::from(vec![theme.span("ui.muted", format!("{label} ")), theme.span("ui.text", list)])
    };
    packed(facts(instruction).map(fact), canvas.width())
        .into_iter()
        .for_each(|row| canvas.push(row));
}

impl InstructionHelp {
    fn draw_matrices(&self, matrices: &[Matrix], canvas: &mut Canvas) {
        let theme = canvas.theme.clone();
        let Some(shown) = self.matrix.checked_rem(matrices.len()) else { return };
        let matrix = &matrices[shown];
        let tab = |(index, it): (usize, &Matrix)| match index == shown {
            true => theme.span("ui.key", format!("▸{}  ", it.name)),
            false => theme.span("ui.muted", format!("{}  ", it.name)),
        };
        let legend = theme.span("ui.muted", "each cell is register:lane");
        canvas.take_top(1);
        canvas.push(matrices.iter().enumerate().map(tab).chain([legend]).collect::<Line>());
        matrix.remarks().for_each(|remark| canvas.remark(remark));
        self.column.update(|column| column.min(matrix.columns - 1));
        let row = self.rows.selected().min(matrix.all_rows() - 1);
        canvas.push(theme.span("ui.text", matrix.describe(row, self.column.get())));
        self.draw_grid(matrix, canvas);
    }

    fn draw_grid(&self, matrix: &Matrix, canvas: &mut Canvas) {
        let theme = canvas.theme.clone();
        let label = |row: usize| match matrix.blocks {
            1 => format!("{row:>2} "),
            _ => format!("{:>2}/{:<2} ", row / matrix.rows, row % matrix.rows),
        };
        // The last register and the last lane have the longest names.
        let last = matrix.place(matrix.all_rows() - 1, matrix.columns - 1);
        let width = matrix.cell(Place { lane: 63, ..last }).len() + 1;
        let fitting = (canvas.width().saturating_sub(label(0).len()) / width).max(1);
        let chosen = self.column.get();
        let left = self.left.get().clamp((chosen + 1).saturating_sub(fitting), chosen);
        let left = left.min(matrix.columns.saturating_sub(fitting));
        self.left.set(left);
        let columns = left..(left + fitting).min(matrix.columns);
        let heading: String = columns.clone().map(|column| format!("{column:<width$}")).collect();
        canvas.push(theme.span("ui.muted", " ".repeat(label(0).len()) + heading.trim_end()));
        for row in self.rows.window(matrix.all_rows(), canvas.area) {
            let cell = |column: usize| -> Span {
                let at = matrix.place(row, column);
                let span = theme
                    .span(series(at.register() as usize), format!("{:width$}", matrix.cell(at)));
                let is_selected = canvas.focused && row == self.rows.selected() && column == chosen;
                if is_selected { span.patch_style(theme.style("ui.selection")) } else { span }
            };
            let cells = columns.clone().map(cell);
            let line: Line =
                [theme.span("ui.muted", label(row))].into_iter().chain(cells).collect();
            canvas.push(line);
        }
    }

    fn chosen<'a>(&self, here: &'a AtCursor) -> Option<(usize, &'a Instruction)> {
        let own = &here.line.instructions;
        let nth = if self.first == *own.first()? { self.nth % own.len() } else { 0 };
        Some((nth, &here.program.code[own[nth]].instruction))
    }

    fn has_matrices(&self, model: &Model) -> bool {
        model
            .at_cursor()
            .is_some_and(|here| self.chosen(&here).and_then(|it| Layout::of(it.1)).is_some())
    }
}
