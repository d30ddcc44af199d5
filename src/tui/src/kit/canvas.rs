//! A part of the screen to draw on. It clips everything, so drawing is safe at any size.

use std::rc::Rc;

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span, StyledGrapheme};
use ratatui::widgets::{Block, BorderType, Borders, Widget};
use unicode_width::UnicodeWidthStr;

use super::theme::Theme;

/// Room on the screen. Each `push` draws at its edge and leaves less of it.
pub struct Canvas<'a> {
    pub area: Rect,
    pub theme: Rc<Theme>,
    /// Whether keys go to what is being drawn.
    pub focused: bool,
    pub buffer: &'a mut Buffer,
    /// Where the terminal's cursor shows, if anywhere.
    pub cursor: &'a mut Option<Position>,
}

impl Canvas<'_> {
    /// The columns left.
    pub fn width(&self) -> usize {
        self.area.width.into()
    }

    /// The rows left.
    pub fn height(&self) -> usize {
        self.area.height.into()
    }

    /// A canvas for a part of the screen.
    pub fn part(&mut self, area: Rect) -> Canvas<'_> {
        Canvas {
            area: area.intersection(self.buffer.area),
            theme: self.theme.clone(),
            focused: self.focused,
            buffer: self.buffer,
            cursor: self.cursor,
        }
    }

    /// Splits off the top rows.
    pub fn take_top(&mut self, rows: usize) -> Canvas<'_> {
        let taken = Rect { height: rows.min(self.height()) as u16, ..self.area };
        self.area = Rect { y: taken.bottom(), height: self.area.height - taken.height, ..taken };
        self.part(taken)
    }

    /// Splits off the bottom rows.
    pub fn take_bottom(&mut self, rows: usize) -> Canvas<'_> {
        let height = rows.min(self.height()) as u16;
        self.area.height -= height;
        self.part(Rect { y: self.area.bottom(), height, ..self.area })
    }

    /// Splits off the leftmost columns.
    pub fn take_left(&mut self, columns: usize) -> Canvas<'_> {
        let taken = Rect { width: columns.min(self.width()) as u16, ..self.area };
        self.area = Rect { x: taken.right(), width: self.area.width - taken.width, ..taken };
        self.part(taken)
    }

    /// Splits off the rightmost columns.
    pub fn take_right(&mut self, columns: usize) -> Canvas<'_> {
        let width = columns.min(self.width()) as u16;
        self.area.width -= width;
        self.part(Rect { x: self.area.right(), width, ..self.area })
    }

    /// Draws a line at the top. One that is too long ends in an ellipsis.
    pub fn push<'t>(&mut self, line: impl Into<Line<'t>>) {
        let line = line.into();
        let row = self.take_top(1);
        if row.area.is_empty() {
            return;
        }
        if line.width() <= row.width() {
            return line.render(row.area, row.buffer);
        }
        row.buffer.set_style(row.area, line.style);
        let (x, y) = row.buffer.set_line(row.area.x, row.area.y, &line, row.area.width - 1);
        row.buffer.set_stringn(x, y, "…", 1, row.theme.style("ui.muted"));
    }

    /// Draws text at the top, over as many rows as it needs.
    pub fn push_wrapped<'t>(&mut self, line: impl Into<Line<'t>>) {
        wrap(&line.into(), self.width(), 0).into_iter().for_each(|row| self.push(row));
    }

    /// Draws a quiet remark, such as why there is nothing to show.
    pub fn remark(&mut self, text: impl AsRef<str>) {
        self.push_wrapped(self.theme.span("ui.muted", text));
    }

    /// Draws a line at the bottom.
    pub fn push_bottom<'t>(&mut self, line: impl Into<Line<'t>>) {
        self.take_bottom(1).push(line);
    }

    /// Adds a scope's style to all that is here.
    pub fn tint(&mut self, scope: &str) {
        self.buffer.set_style(self.area, self.theme.style(scope));
    }

    /// Gives all that is here a scope's style in place of its own. Reversed text of many colours
    /// would be a patchwork.
    pub fn highlight(&mut self, scope: &str) {
        let style = self.theme.style(scope);
        if style.bg.is_none() {
            self.buffer.set_style(self.area, Style::reset().patch(self.theme.base()));
        }
        self.buffer.set_style(self.area, style);
    }

    /// Wipes what is here.
    pub fn clear(&mut self) {
        let mut blank = Cell::EMPTY;
        blank.set_style(self.theme.base());
        for row in self.area.intersection(self.buffer.area).rows().filter(|row| !row.is_empty()) {
            let start = self.buffer.index_of(row.x, row.y);
            self.buffer.content[start..][..row.width.into()].fill(blank.clone());
        }
    }

    /// Draws a border, with `title` at its top left and `detail` at its top right if there is
    /// room. What is left of the canvas is the inside.
    pub fn frame(&mut self, title: &str, detail: Line<'static>) {
        let focus = if self.focused { ".focus" } else { "" };
        let title = self.theme.span(&format!("ui.title{focus}"), format!(" {title} "));
        let border = if self.focused { BorderType::Thick } else { BorderType::Plain };
        let style = self.theme.style(&format!("ui.border{focus}"));
        let sides = if self.height() > 1 { Borders::ALL } else { Borders::ALL - Borders::BOTTOM };
        let mut set = border.to_border_set();
        // A pane that is down to its title is a rule.
        if self.height() == 1 {
            (set.top_left, set.top_right) = (set.horizontal_top, set.horizontal_top);
        }
        let block = Block::new().borders(sides).border_set(set).border_style(style);
        let top = Rect { height: 1, ..self.area };
        let inside = block.inner(self.area);
        block.render(self.area, self.buffer);
        let mut label = |x: u16, line: Line| {
            let width = line.width().min(inside.right().saturating_sub(x).into()) as u16;
            let mut place = self.part(Rect { x, width, ..top });
            place.clear();
            place.push(line);
        };
        if detail.width() > 0 && title.width() + detail.width() + 3 <= inside.width.into() {
            let padded = Line::from([vec![" ".into()], detail.spans, vec![" ".into()]].concat());
            label(inside.right() - padded.width() as u16, padded);
        }
        label(inside.x, title.into());
        self.area = inside;
    }

    /// A cleared, framed box in the upper middle, with room inside for `width` by `height` cells.
    pub fn popup(&mut self, title: &str, width: usize, height: usize) -> Canvas<'_> {
        let width = (width + 4).min(self.width());
        let height = (height + 2).min(self.height());
        let x = self.area.x + ((self.width() - width) / 2) as u16;
        let y = self.area.y + ((self.height() - height) / 3) as u16;
        let mut popup = self.part(Rect::new(x, y, width as u16, height as u16));
        popup.clear();
        popup.frame(title, Line::default());
        popup.take_left(1);
        popup.take_right(1);
        popup
    }
}

/// Breaks a line between words so that no row is wider than `width`. Later rows are indented.
pub fn wrap(line: &Line, width: usize, hanging: usize) -> Vec<Line<'static>> {
    let graphemes: Vec<StyledGrapheme> = line.styled_graphemes(Style::new()).collect();
    let mut rest = &graphemes[..];
    let mut rows = Vec::new();
    loop {
        let indent = if rows.is_empty() { 0 } else { hanging.min(width / 2) };
        let mut used = indent;
        let overflow = rest.iter().position(|grapheme| {
            used += grapheme.symbol.width();
            used > width
        });
        // A blank within the hanging label is no place to break, and a row takes at least one glyph.
        let end = overflow.map_or(rest.len(), |overflow| {
            let space = rest[..=overflow].iter().rposition(|grapheme| grapheme.symbol == " ");
            space.filter(|&space| space > hanging).unwrap_or(overflow.max(1))
        });
        let runs = rest[..end].chunk_by(|a, b| a.style == b.style).map(|run| {
            Span::styled(run.iter().map(|one| one.symbol).collect::<String>(), run[0].style)
        });
        rows.push(std::iter::once(Span::raw(" ".repeat(indent))).chain(runs).collect());
        rest = &rest[end..];
        rest = &rest[rest.iter().take_while(|grapheme| grapheme.symbol == " ").count()..];
        if rest.is_empty() {
            return rows;
        }
    }
}

/// Puts items side by side, as many to a row as fit in `width`. Only one that is wider is broken.
pub fn packed(items: impl IntoIterator<Item = Line<'static>>, width: usize) -> Vec<Line<'static>> {
    let mut rows: Vec<Line> = Vec::new();
    for item in items {
        match rows.last_mut().filter(|row| row.width() + 2 + item.width() <= width) {
            Some(row) => row.extend([Span::raw("  ")].into_iter().chain(item)),
            None => rows.extend(wrap(&item, width, 2)),
        }
    }
    rows
}

/// A progress bar.
pub fn progress_bar(done: u64, all: u64) -> String {
    const CELLS: u64 = 12;
    let filled = (done * CELLS).checked_div(all).unwrap_or(0);
    (0..CELLS).map(|cell| if cell < filled { '█' } else { '░' }).collect()
}

/// A count in at most four cells.
pub fn short(count: u64) -> String {
    let units = ["", "k", "M", "G", "T", "P", "E"];
    let power = if count < 10_000 { 0 } else { count.ilog10() / 3 };
    let scaled = count as f64 / 1000_f64.powi(power as i32);
    match power > 0 && scaled < 9.95 {
        true => format!("{scaled:.1}{}", units[power as usize]),
        false => format!("{}{}", scaled as u64, units[power as usize]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_break_between_words_where_they_can() {
        let rows = |text, width, hanging| -> Vec<String> {
            wrap(&Line::raw(text), width, hanging).iter().map(Line::to_string).collect()
        };
        assert_eq!(rows("one two three", 7, 2), ["one two", "  three"]);
        assert_eq!(rows("中文中文", 5, 0), ["中文", "中文"]);
        assert_eq!(rows("ab", 0, 4), ["a", "b"]);
        assert_eq!(rows("", 5, 0), [""]);
    }
}
