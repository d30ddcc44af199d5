//! A heat map on the screen: its colours or shades, its axes and its legend.

use std::ops::RangeInclusive;

use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};

use super::{Block, HeatMap, Plan, Subject, brief};
use crate::kit::canvas::{Canvas, packed};
use crate::kit::theme::Theme;

/// Viridis, which keeps its order in grey and for the colour-blind.
const VALUE_RAMP: [[u8; 3]; 5] =
    [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];
const ERROR_RAMP: [[u8; 3]; 5] =
    [[250, 200, 90], [245, 160, 70], [240, 115, 55], [228, 70, 45], [205, 20, 35]];
const SHADES: [&str; 4] = ["░", "▒", "▓", "█"];

impl HeatMap {
    /// Draws the picture, and marks where the element `selected` is.
    pub fn draw(&self, canvas: &mut Canvas, selected: usize) {
        let Plan { across, down, gutter, row_unit, .. } = self.plan;
        let theme = canvas.theme.clone();
        let step = self.plan.pixels_per_row();
        let mut numbers = String::new();
        for column in across.ticks(across.elements.to_string().len() + 2) {
            numbers = format!("{numbers:width$}{column}", width = gutter + across.pixel_of(column));
        }
        numbers.truncate(numbers.len().min(canvas.width()));
        canvas.push(theme.span("ui.muted", numbers));

        let marked = canvas.focused.then(|| {
            let row = selected / across.elements;
            let column = selected % across.elements;
            (across.pixel_of(column), down.pixel_of(row) / step)
        });
        for y in (0..down.pixels()).step_by(step) {
            let tick = down.ticks(2 * step).find(|&row| down.pixel_of(row) / step == y / step);
            let number = tick.map(|row| (row * row_unit).to_string()).unwrap_or_default();
            let mut row = Line::from(theme.span("ui.muted", format!("{:>gutter$}", number + " ")));
            row.extend((0..across.pixels()).map(|x| match marked == Some((x, y / step)) {
                true => theme.span("ui.selection", "+"),
                false => self.cell(self.at_pixel(x, y), self.at_pixel(x, y + 1), &theme),
            }));
            canvas.push(row);
        }
    }

    /// What the colours or shades stand for.
    pub fn legend(&self, theme: &Theme, width: usize) -> Vec<Line<'static>> {
        let (low, high) = self.range;
        let swatch = |block| self.cell(block, block, theme);
        let word = |text: &str| theme.span("ui.muted", text);
        let what = if self.plan.subject == Subject::Errors { "error" } else { "value" };
        let level_at = |fraction: f64| match self.plan.subject {
            Subject::Errors => low.powf(1.0 - fraction) * high.powf(fraction),
            Subject::Values => low * (1.0 - fraction) + high * fraction,
        };
        let mut parts = Vec::new();
        if low < high {
            let levels = [0.0, 0.35, 0.65, 1.0].map(level_at);
            let ends = [format!("{what} {} ", brief(low)), format!(" {}", brief(high))];
            let swatches = levels.map(|level| swatch(Block::Level(level)));
            parts.push([&[word(&ends[0])][..], &swatches, &[word(&ends[1])]].concat());
        }
        let others = [
            (Block::Level(high), format!(" {what} {}", brief(high))),
            (Block::Right, " right".into()),
            (Block::Unwritten, " unwritten".into()),
            (Block::NotFinite, " NaN or ∞".into()),
        ];
        let shown = others.into_iter().skip(parts.len()).filter(|it| self.blocks.contains(&it.0));
        parts.extend(shown.map(|(block, name)| vec![swatch(block), word(&name)]));
        packed(parts.into_iter().map(Line::from), width)
    }

    /// Where in a matrix the wrong elements lie.
    pub fn location(&self) -> Option<String> {
        let [rows, columns] = self.wrong.as_ref().filter(|_| self.plan.row_unit == 1)?;
        let stretch = |noun: &str, range: &RangeInclusive<usize>| match range.clone().into_inner() {
            (first, last) if first == last => format!("{noun} {first}"),
            (first, last) => format!("{noun}s {first}-{last}"),
        };
        Some(format!("wrong in {}, {}", stretch("row", rows), stretch("column", columns)))
    }

    fn cell(&self, upper: Block, lower: Block, theme: &Theme) -> Span<'static> {
        if self.plan.in_colour {
            let [fg, bg] = [upper, lower].map(|block| self.colour(block));
            let glyph = if upper == Block::Outside { " " } else { "▀" };
            return Span::styled(glyph, Style { fg, bg, ..Style::new() });
        }
        let scope = if self.plan.subject == Subject::Errors { "value.wrong" } else { "ui.text" };
        match upper {
            Block::Outside => Span::raw(" "),
            Block::Right => theme.span("ui.muted", "·"),
            Block::Level(level) => {
                theme.span(scope, SHADES[(self.fraction(level) * 3.99) as usize])
            }
            Block::Unwritten => theme.span("value.unwritten", "?"),
            Block::NotFinite => theme.span("value.wrong", "!"),
        }
    }

    fn colour(&self, block: Block) -> Option<Color> {
        let ramp = if self.plan.subject == Subject::Errors { ERROR_RAMP } else { VALUE_RAMP };
        let [r, g, b] = match block {
            Block::Outside => return None,
            Block::Right => [62, 88, 78],
            Block::Unwritten => [190, 190, 200],
            Block::NotFinite => [255, 0, 255],
            Block::Level(level) => {
                let along = self.fraction(level) * 3.999;
                let from = ramp[along as usize];
                let to = ramp[along as usize + 1];
                [0, 1, 2].map(|c| {
                    (f64::from(from[c]) * (1.0 - along.fract()) + f64::from(to[c]) * along.fract())
                        .round() as u8
                })
            }
        };
        Some(Color::Rgb(r, g, b))
    }
}
