//! Help on the instruction under the cursor and, for a matrix instruction, where each element is.

use ratatui::text::{Line, Span};

use super::kernarg::series;
use crate::tui::app::App;
use crate::tui::canvas::{Canvas, packed, wrap};
use crate::tui::command::Command;
use crate::tui::features::{Feature, View};
use crate::tui::layout::Slot;
use crate::tui::motion::Motion;
use crate::tui::spot::Spot;
use crate::tui::table::Table;
use isa::{Instruction, Layout, Place, Register, Side};

const NAME: &str = "instruction";

/// Instruction help.
#[rustfmt::skip]
pub const FEATURE: Feature = Feature {
    title: "Instruction help",
    commands: &[
        Command::new("instruction", "I alt-i", "Explain the instruction under the cursor as it moves, or stop", |app| app.panes.toggle(Slot::Beside, &InstructionView)),
        Command::new("next-instruction", "n", "Explain the next instruction that comes from this line", |app| app.instruction.nth += 1).in_view(NAME).when(has_several).hint("next instruction"),
        Command::new("next-matrix", "enter .", "Show where the next operand's elements are", |app| app.instruction.matrix += 1).in_view(NAME).when(has_matrices).hint("next matrix"),
    ],
    ..Feature::NONE
};

struct InstructionView;

/// Which instruction of the line, which matrix and which element are chosen.
#[derive(Default)]
pub struct State {
    /// The first instruction of the line that `nth` counts in.
    first: usize,
    nth: usize,
    matrix: usize,
    rows: Table,
    column: usize,
    /// The first column on screen.
    left: usize,
}

/// One operand of a matrix instruction.
struct Matrix {
    name: &'static str,
    registers: Register,
    rows: u32,
    columns: u32,
    /// From block, row and column.
    place: fn(&Layout, u32, u32, u32) -> Place,
}

fn chosen<'a>(app: &App, spot: &'a Spot) -> Option<(usize, &'a Instruction)> {
    let own = spot.own();
    let nth =
        if app.instruction.first == *own.first()? { app.instruction.nth % own.len() } else { 0 };
    Some((nth, &spot.program.code[own[nth]].instruction))
}

fn has_several(app: &App) -> bool {
    Spot::of(app).is_some_and(|spot| spot.own().len() > 1)
}

fn has_matrices(app: &App) -> bool {
    Spot::of(app).is_some_and(|spot| chosen(app, &spot).and_then(|it| Layout::of(it.1)).is_some())
}

impl View for InstructionView {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self, app: &App) -> String {
        let spot = Spot::of(app).filter(|spot| spot.own().len() > 1);
        let count =
            spot.and_then(|it| Some(format!(" {} of {}", chosen(app, &it)?.0 + 1, it.own().len())));
        format!("Instruction{}", count.unwrap_or_default())
    }

    fn leaves_room(&self) -> bool {
        true
    }

    fn draw(&self, app: &mut App, canvas: &mut Canvas) {
        let spot = Spot::of(app);
        let Some((spot, (nth, instruction))) =
            spot.as_ref().and_then(|it| Some((it, chosen(app, it)?)))
        else {
            return canvas.remark("no instruction of the last build comes from this line");
        };
        app.instruction.first = spot.own()[0];
        app.instruction.nth = nth;
        draw_help(instruction, canvas);
        if let Some(layout) = Layout::of(instruction) {
            draw_matrices(&mut app.instruction, instruction, &layout, canvas);
        }
    }

    fn move_by(&self, app: &mut App, motion: Motion) {
        let state = &mut app.instruction;
        match motion {
            Motion::Left | Motion::WordLeft => state.column = state.column.saturating_sub(1),
            Motion::Right | Motion::WordRight => state.column = state.column.saturating_add(1),
            Motion::Home => state.column = 0,
            Motion::End => state.column = usize::MAX,
            _ => state.rows.move_by(motion),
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
    let names = |registers: &[Register]| {
        let is_first = |&(index, it): &(usize, &Register)| !registers[..index].contains(it);
        registers.iter().enumerate().filter(is_first).map(|it| it.1.to_string()).collect()
    };
    let processor = instruction.processor;
    let facts: [(&str, Vec<String>); 4] = [
        ("reads", names(&instruction.reads)),
        (
            if instruction.partial_write { "writes part of" } else { "writes" },
            names(&instruction.writes),
        ),
        ("counter", instruction.counters().iter().map(|it| it.name(processor).into()).collect()),
        ("unit", vec![instruction.unit().name().into()]),
    ];
    let fact = |(label, list): (&str, Vec<String>)| {
        let list = if list.is_empty() { "none".into() } else { list.join(" ") };
        Line::from(vec![theme.span("ui.muted", format!("{label} ")), theme.span("ui.text", list)])
    };
    packed(facts.map(fact), canvas.width()).into_iter().for_each(|row| canvas.push(row));
}

/// The operands that are in registers. C may be a constant.
fn matrices(instruction: &Instruction, layout: &Layout) -> Vec<Matrix> {
    let m = layout.op.m.into();
    let n = layout.op.n.into();
    let matrix = |name, operand, (rows, columns), place| {
        Some(Matrix { name, registers: instruction.register(operand)?, rows, columns, place })
    };
    let of_a = (m, layout.depth(Side::A));
    let matrices = [
        matrix("A", 1, of_a, |it, block, row, k| it.input(Side::A, block, row, k)),
        matrix("B", 2, (layout.depth(Side::B), n), |it, block, k, column| {
            it.input(Side::B, block, column, k)
        }),
        match layout.op.sparse {
            true => matrix("index", 3, of_a, |it, _, row, k| it.index(row, k)),
            false => matrix("C", 3, (m, n), Layout::output),
        },
        matrix("D", 0, (m, n), Layout::output),
    ];
    matrices.into_iter().flatten().collect()
}

fn draw_matrices(
    state: &mut State,
    instruction: &Instruction,
    layout: &Layout,
    canvas: &mut Canvas,
) {
    let theme = canvas.theme.clone();
    let matrices = matrices(instruction, layout);
    let Some(shown) = state.matrix.checked_rem(matrices.len()) else { return };
    let matrix = &matrices[shown];
    let tab = |(index, it): (usize, &Matrix)| match index == shown {
        true => theme.span("ui.key", format!("▸{}  ", it.name)),
        false => theme.span("ui.muted", format!("{}  ", it.name)),
    };
    let legend = theme.span("ui.muted", "each cell is register:lane");
    canvas.take_top(1);
    canvas.push(matrices.iter().enumerate().map(tab).chain([legend]).collect::<Line>());
    if layout.is_replicated() && matches!(matrix.name, "A" | "B") {
        canvas.remark("every further 16 lanes must hold a copy");
    }
    if layout.op.sparse && matches!(matrix.name, "A" | "index") {
        canvas.remark("columns 2j and 2j + 1 are the two values kept of k = 4j to 4j + 3");
    }
    let blocks = u32::from(layout.op.blocks);
    state.rows.set_count((blocks * matrix.rows) as usize);
    state.column = state.column.min(matrix.columns as usize - 1);
    let place = |row: usize, column: usize| {
        (matrix.place)(layout, row as u32 / matrix.rows, row as u32 % matrix.rows, column as u32)
    };
    let row = state.rows.selected as u32;
    let at = place(state.rows.selected, state.column);
    let block = if blocks > 1 { format!(" of block {}", row / matrix.rows) } else { String::new() };
    let element = format!("{}[{}][{}]{block}", matrix.name, row % matrix.rows, state.column);
    canvas.push(
        theme.span("ui.text", format!("{element} is in lane {} of {}", at.lane, matrix.bits(at))),
    );
    draw_grid(state, matrix, blocks, place, canvas);
}

fn draw_grid(
    state: &mut State,
    matrix: &Matrix,
    blocks: u32,
    place: impl Fn(usize, usize) -> Place,
    canvas: &mut Canvas,
) {
    let theme = canvas.theme.clone();
    let count = (blocks * matrix.rows) as usize;
    let label = |row: usize| match blocks {
        1 => format!("{row:>2} "),
        _ => format!("{:>2}/{:<2} ", row as u32 / matrix.rows, row as u32 % matrix.rows),
    };
    let last = place(count - 1, matrix.columns as usize - 1);
    let width = matrix.cell(Place { lane: 63, ..last }).len() + 1;
    let fitting = (canvas.width().saturating_sub(label(0).len()) / width).max(1);
    state.left = state.left.clamp((state.column + 1).saturating_sub(fitting), state.column);
    state.left = state.left.min((matrix.columns as usize).saturating_sub(fitting));
    let columns = state.left..(state.left + fitting).min(matrix.columns as usize);
    let heading: String = columns.clone().map(|column| format!("{column:<width$}")).collect();
    canvas.push(theme.span("ui.muted", " ".repeat(label(0).len()) + heading.trim_end()));
    for row in state.rows.window(count, canvas.area) {
        let cell = |column: usize| -> Span {
            let at = place(row, column);
            let span =
                theme.span(series(at.register() as usize), format!("{:width$}", matrix.cell(at)));
            let is_selected =
                canvas.focused && (row, column) == (state.rows.selected, state.column);
            if is_selected { span.patch_style(theme.style("ui.selection")) } else { span }
        };
        let cells = columns.clone().map(cell);
        let line: Line = [theme.span("ui.muted", label(row))].into_iter().chain(cells).collect();
        canvas.push(line);
    }
}

impl Matrix {
    /// Such as `v4.h:17`. A part smaller than a half is numbered from bit 0 up.
    fn cell(&self, at: Place) -> String {
        let part = match (at.bits, at.first_bit % 32) {
            (32.., _) | (6, _) => String::new(),
            (16, 0) => ".l".into(),
            (16, _) => ".h".into(),
            (bits, first) => format!(".{}", first / bits),
        };
        format!("{}{part}:{}", self.registers.nth(at.register() as u16), at.lane)
    }

    /// The registers and bits of an element, in full.
    fn bits(&self, at: Place) -> String {
        let first = at.first_bit % 32;
        let count = (first + at.bits).div_ceil(32) as u16;
        let run = Register { count, ..self.registers.nth(at.register() as u16) };
        if at.bits >= 32 {
            run.to_string()
        } else {
            format!("{run}, bits {}:{first}", first + at.bits - 1)
        }
    }
}
