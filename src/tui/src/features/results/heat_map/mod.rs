//! A buffer as a picture, so that a wrong tile or a transposed block is seen at once.
//!
//! Where a block covers several elements it shows the worst of them, so no error is averaged away.

mod paint;

use std::ops::RangeInclusive;

use ratatui::layout::{Position, Rect};

use base::Cancel;
use launch::{Contents, distance};

/// A buffer with one dimension is folded into rows of a wave's width.
const FOLDED_COLUMNS: usize = 64;
const MAX_ZOOM: usize = 4;

/// What a picture shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Values,
    Errors,
}

/// What to draw, and how big.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    subject: Subject,
    /// Whether colour carries the value, with two pixels to a cell. Otherwise shading does.
    in_colour: bool,
    across: Axis,
    down: Axis,
    /// What a row adds to the number beside it: 1, or the length of a folded row.
    row_unit: usize,
    /// The columns that those numbers take.
    gutter: usize,
}

/// How elements become blocks, and blocks pixels, in one direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Axis {
    elements: usize,
    /// A power of two, so that a pattern of tiles stays regular.
    per_block: usize,
    /// Pixels to a block.
    zoom: usize,
}

/// A finished picture.
pub struct HeatMap {
    pub plan: Plan,
    blocks: Vec<Block>,
    /// The least and the greatest level.
    range: (f64, f64),
    /// The rows and the columns that hold every wrong element.
    wrong: Option<[RangeInclusive<usize>; 2]>,
}

/// The one that hides the others sorts last.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Block {
    Outside,
    Right,
    Level(f64),
    Unwritten,
    NotFinite,
}

/// How many elements make a row of a buffer's picture.
pub fn columns_of(contents: &Contents) -> usize {
    match contents.shape[..] {
        [_, .., columns] => columns.max(1),
        _ => contents.count().clamp(1, FOLDED_COLUMNS),
    }
}

impl Plan {
    /// The largest picture that fits in `area`, with its axes.
    pub fn new(contents: &Contents, subject: Subject, in_colour: bool, area: Rect) -> Self {
        let columns = columns_of(contents);
        let rows = contents.count().div_ceil(columns).max(1);
        let row_unit = if contents.shape.len() > 1 { 1 } else { columns };
        let gutter = ((rows - 1) * row_unit).to_string().len() + 1;
        // A cell is twice as tall as it is wide.
        let (stretch, pixels_per_row) = if in_colour { (1, 2) } else { (2, 1) };
        let width = usize::from(area.width).saturating_sub(gutter).max(1);
        let height = usize::from(area.height).saturating_sub(1).max(1) * pixels_per_row;
        let zoom = (width / columns / stretch).min(height / rows).clamp(1, MAX_ZOOM);
        // Elements stay square, unless that would leave a sliver.
        let at_least =
            |count: usize, pixels: usize| if count <= 4 { zoom.max(pixels) } else { zoom };
        let across = Axis::fitted(columns, width, at_least(columns, 2) * stretch);
        let down = Axis::fitted(rows, height, at_least(rows, 2 * pixels_per_row));
        Self { subject, in_colour, across, down, row_unit, gutter }
    }

    /// The rows of the screen that it takes.
    pub fn height(&self) -> usize {
        1 + self.down.pixels().div_ceil(self.pixels_per_row())
    }

    /// The element drawn at a place on the screen, in a picture drawn in `area`.
    pub fn element_at(&self, area: Rect, at: Position) -> Option<usize> {
        let x = usize::from(at.x.checked_sub(area.x)?).checked_sub(self.gutter)?;
        let y = usize::from(at.y.checked_sub(area.y + 1)?) * self.pixels_per_row();
        let inside = x < self.across.pixels() && y < self.down.pixels();
        inside.then(|| self.down.element_at(y) * self.across.elements + self.across.element_at(x))
    }

    fn pixels_per_row(&self) -> usize {
        1 + usize::from(self.in_colour)
    }
}

impl Axis {
    fn fitted(elements: usize, room: usize, zoom: usize) -> Self {
        let per_block = elements.div_ceil(room).next_power_of_two();
        Self { elements, per_block, zoom: zoom.min(room / elements).max(1) }
    }

    fn blocks(self) -> usize {
        self.elements.div_ceil(self.per_block)
    }

    fn pixels(self) -> usize {
        self.blocks() * self.zoom
    }

    fn pixel_of(self, element: usize) -> usize {
        element / self.per_block * self.zoom
    }

    fn element_at(self, pixel: usize) -> usize {
        pixel / self.zoom * self.per_block
    }

    /// The elements to number, at least `gap` pixels apart.
    fn ticks(self, gap: usize) -> impl Iterator<Item = usize> {
        (0..self.elements).step_by(gap.div_ceil(self.zoom).next_power_of_two() * self.per_block)
    }
}

impl HeatMap {
    /// Reads every element, or those that a sample wrote, so a large buffer takes a while.
    pub fn of(contents: &Contents, plan: Plan, cancel: &Cancel) -> Self {
        let Plan { across, down, .. } = plan;
        let mut blocks = vec![Block::Outside; across.blocks() * down.blocks()];
        let mut wrong: Option<[RangeInclusive<usize>; 2]> = None;
        for (index, cell) in contents.counted_cells().take_while(|_| !cancel.is_cancelled()) {
            let row = index / across.elements;
            let column = index % across.elements;
            let (block, is_wrong) = Block::of(contents, cell, plan.subject);
            let worst =
                &mut blocks[row / down.per_block * across.blocks() + column / across.per_block];
            if block > *worst {
                *worst = block;
            }
            if is_wrong {
                let [rows, columns] = wrong.unwrap_or([row..=row, column..=column]);
                let columns = column.min(*columns.start())..=column.max(*columns.end());
                wrong = Some([*rows.start()..=row, columns]);
            }
        }
        let range = blocks.iter().fold((f64::MAX, f64::MIN), |(low, high), block| match *block {
            Block::Level(level) => (low.min(level), high.max(level)),
            _ => (low, high),
        });
        Self { plan, blocks, range, wrong }
    }

    fn at_pixel(&self, x: usize, y: usize) -> Block {
        let Plan { across, down, .. } = self.plan;
        let index = y / down.zoom * across.blocks() + x / across.zoom;
        self.blocks.get(index).copied().unwrap_or(Block::Outside)
    }

    /// From 0 to 1. Errors go by their logarithm, as one wild element would flatten the rest.
    /// If all levels are the same, they are all the greatest.
    fn fraction(&self, level: f64) -> f64 {
        let scale = |it: f64| if self.plan.subject == Subject::Errors { it.ln() } else { it };
        let low = scale(self.range.0);
        let high = scale(self.range.1);
        let fraction = (scale(level) - low) / (high - low);
        if fraction.is_finite() { fraction.clamp(0.0, 1.0) } else { 1.0 }
    }
}

impl Block {
    /// How an element shows, and whether it is wrong.
    fn of(contents: &Contents, cell: launch::Cell, subject: Subject) -> (Self, bool) {
        let level =
            |level: f64| if level.is_finite() { Self::Level(level) } else { Self::NotFinite };
        let block = match (subject, cell.expected) {
            (Subject::Errors, _) if !cell.wrong => Self::Right,
            _ if cell.unwritten => Self::Unwritten,
            (Subject::Errors, Some(expected)) => {
                level(distance(contents.element, cell.actual, expected))
            }
            _ => level(contents.element.decode(cell.actual).to_f64()),
        };
        (block, cell.wrong)
    }
}

/// Three figures or so.
pub fn brief(value: f64) -> String {
    match value.abs() {
        0.0 | 100.0..1e5 => format!("{value:.0}"),
        0.01..100.0 => format!("{}", (value * 1000.0).round() / 1000.0),
        _ => format!("{value:.1e}"),
    }
}
