//! A buffer as a picture, so that a wrong tile or a transposed block is seen at once.
//!
//! Where a pixel covers several elements it shows the worst of them, so no error is averaged away.

use std::ops::Range;

use ratatui::layout::{Position, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};

use crate::cancel::Cancel;
use crate::launch::{Contents, distance};
use crate::tui::canvas::Canvas;
use crate::tui::theme::Theme;

/// A buffer with one dimension is folded into rows of a wave's width.
const FOLDED_COLUMNS: usize = 64;
const MAX_MAGNIFICATION: usize = 4;
/// Viridis, which keeps its order in grey and for the colour-blind.
const VALUE_RAMP: [[u8; 3]; 5] =
    [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];
const ERROR_RAMP: [[u8; 3]; 5] =
    [[250, 200, 90], [245, 160, 70], [240, 115, 55], [228, 70, 45], [205, 20, 35]];
const SHADES: [&str; 4] = ["░", "▒", "▓", "█"];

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
    /// Both are columns, then rows.
    elements: [usize; 2],
    pixels: [usize; 2],
}

/// A finished picture.
pub struct HeatMap {
    pub plan: Plan,
    pixels: Vec<Pixel>,
    /// The least and the greatest level.
    range: (f64, f64),
}

/// The one that hides the others sorts last.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Pixel {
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
    /// The largest picture that fits in `area`.
    pub fn new(contents: &Contents, subject: Subject, in_colour: bool, area: Rect) -> Self {
        let columns = columns_of(contents);
        let rows = contents.count().div_ceil(columns).max(1);
        // A cell is twice as tall as it is wide.
        let (width, height) = (usize::from(area.width), usize::from(area.height));
        let (height, stretch) = if in_colour { (2 * height, 1) } else { (height, 2) };
        let times = (width / columns / stretch).min(height / rows).clamp(1, MAX_MAGNIFICATION);
        let across = (times * stretch).min(width / columns).max(1);
        let pixels = [(columns * across).min(width), (rows * times).min(height)];
        Self { subject, in_colour, elements: [columns, rows], pixels }
    }

    /// The elements that a pixel covers along an axis.
    fn covered(&self, axis: usize, pixel: usize) -> Range<usize> {
        let edge = |pixel| pixel * self.elements[axis] / self.pixels[axis];
        edge(pixel)..edge(pixel + 1).max(edge(pixel) + 1)
    }

    fn pixels_per_row(&self) -> usize {
        1 + usize::from(self.in_colour)
    }

    /// The element drawn at a place on the screen, in a picture drawn in `area`.
    pub fn element_at(&self, area: Rect, at: Position) -> Option<usize> {
        let x = usize::from(at.x.checked_sub(area.x)?);
        let y = usize::from(at.y.checked_sub(area.y)?) * self.pixels_per_row();
        let inside = x < self.pixels[0] && y < self.pixels[1];
        inside.then(|| self.covered(1, y).start * self.elements[0] + self.covered(0, x).start)
    }
}

impl HeatMap {
    /// Reads every element, so a large buffer takes a while.
    pub fn of(contents: &Contents, plan: Plan, cancel: &Cancel) -> Self {
        let worst = |a: Pixel, b: Pixel| if b > a { b } else { a };
        let mut pixels = Vec::new();
        for y in (0..plan.pixels[1]).take_while(|_| !cancel.is_cancelled()) {
            pixels.extend((0..plan.pixels[0]).map(|x| {
                let row =
                    |row| plan.covered(0, x).map(move |column| row * plan.elements[0] + column);
                let indices =
                    plan.covered(1, y).flat_map(row).filter(|&index| index < contents.count());
                indices
                    .map(|index| Pixel::of(contents, index, plan.subject))
                    .fold(Pixel::Outside, worst)
            }));
        }
        let range = pixels.iter().fold((f64::MAX, f64::MIN), |(low, high), pixel| match *pixel {
            Pixel::Level(level) => (low.min(level), high.max(level)),
            _ => (low, high),
        });
        Self { plan, pixels, range }
    }

    /// Draws the picture, and marks where the element `selected` is.
    pub fn draw(&self, canvas: &mut Canvas, selected: usize) {
        let Plan { elements: [columns, _], pixels: [width, height], .. } = self.plan;
        let place = |axis: usize, element| {
            (0..self.plan.pixels[axis])
                .find(|&pixel| self.plan.covered(axis, pixel).contains(&element))
        };
        let (marked_x, marked_y) = (place(0, selected % columns), place(1, selected / columns));
        let (theme, step) = (canvas.theme.clone(), self.plan.pixels_per_row());
        for y in (0..height).step_by(step) {
            let at = |x, y| self.pixels.get(y * width + x).copied().unwrap_or(Pixel::Outside);
            let cell = |x| {
                let cell = self.cell(at(x, y), at(x, y + 1), &theme);
                let marked = canvas.focused
                    && marked_x == Some(x)
                    && marked_y.is_some_and(|m| m / step == y / step);
                if marked { theme.span("ui.selection", "+") } else { cell }
            };
            let row: Line = (0..width).map(cell).collect();
            canvas.push(row);
        }
    }

    /// What the colours or shades stand for.
    pub fn legend(&self, theme: &Theme) -> Line<'static> {
        let (low, high) = self.range;
        let swatch = |pixel| self.cell(pixel, pixel, theme);
        let word = |text: String| theme.span("ui.muted", text);
        let what = if self.plan.subject == Subject::Errors { "error" } else { "value" };
        let mut line = Line::from(word(format!("{what} ")));
        if low <= high {
            line.push_span(word(format!("{} ", brief(low))));
            line.extend(
                (0..4).map(|step| swatch(Pixel::Level(low + (high - low) * f64::from(step) / 3.0))),
            );
            line.push_span(word(format!(" {}  ", brief(high))));
        }
        for (pixel, name) in [
            (Pixel::Right, "right"),
            (Pixel::Unwritten, "unwritten"),
            (Pixel::NotFinite, "NaN or ∞"),
        ] {
            if self.pixels.contains(&pixel) {
                line.extend([swatch(pixel), word(format!(" {name}  "))]);
            }
        }
        line
    }

    fn cell(&self, upper: Pixel, lower: Pixel, theme: &Theme) -> Span<'static> {
        if self.plan.in_colour {
            let style = Style { fg: self.colour(upper), bg: self.colour(lower), ..Style::new() };
            return Span::styled(if upper == Pixel::Outside { " " } else { "▀" }, style);
        }
        let scope = if self.plan.subject == Subject::Errors { "value.wrong" } else { "ui.text" };
        match upper {
            Pixel::Outside => Span::raw(" "),
            Pixel::Right => theme.span("ui.muted", "·"),
            Pixel::Level(level) => {
                theme.span(scope, SHADES[(self.fraction(level) * 3.99) as usize])
            }
            Pixel::Unwritten => theme.span("value.unwritten", "?"),
            Pixel::NotFinite => theme.span("value.wrong", "!"),
        }
    }

    fn colour(&self, pixel: Pixel) -> Option<Color> {
        let ramp = if self.plan.subject == Subject::Errors { ERROR_RAMP } else { VALUE_RAMP };
        let [r, g, b] = match pixel {
            Pixel::Outside => return None,
            Pixel::Right => [78, 98, 90],
            Pixel::Unwritten => [190, 190, 200],
            Pixel::NotFinite => [255, 0, 255],
            Pixel::Level(level) => {
                let along = self.fraction(level) * 3.999;
                let (from, to) = (ramp[along as usize], ramp[along as usize + 1]);
                [0, 1, 2].map(|c| {
                    (f64::from(from[c]) * (1.0 - along.fract()) + f64::from(to[c]) * along.fract())
                        .round() as u8
                })
            }
        };
        Some(Color::Rgb(r, g, b))
    }

    /// From 0 to 1. If all levels are the same, they are all the greatest.
    fn fraction(&self, level: f64) -> f64 {
        let fraction = (level - self.range.0) / (self.range.1 - self.range.0);
        if fraction.is_finite() { fraction.clamp(0.0, 1.0) } else { 1.0 }
    }
}

impl Pixel {
    fn of(contents: &Contents, index: usize, subject: Subject) -> Self {
        let cell = contents.cell(index);
        let level = match (subject, cell.expected) {
            (Subject::Errors, _) if !cell.wrong => return Self::Right,
            _ if cell.unwritten => return Self::Unwritten,
            (Subject::Errors, Some(expected)) => distance(contents.element, cell.actual, expected),
            _ => contents.element.decode(cell.actual).to_f64(),
        };
        if level.is_finite() { Self::Level(level) } else { Self::NotFinite }
    }
}

/// Three figures or so.
fn brief(value: f64) -> String {
    if value == 0.0 || (0.01..1e5).contains(&value.abs()) {
        format!("{}", (value * 1000.0).round() / 1000.0)
    } else {
        format!("{value:.1e}")
    }
}
