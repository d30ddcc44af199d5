//! The source pane: the current document, with what features put in its gutter and under it.

use std::ops::Range;

use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use super::Source;
use crate::kit::canvas::{Canvas, packed};
use crate::kit::syntax::Colouring;
use crate::model::{Mark, Model, Scene, View};
use editor::{Buffer, Document, Motion, column_of, glyphs, matches};
use pipeline::query::lines::entry_line;

/// Lines and columns kept in sight round the cursor.
const MARGIN: usize = 3;
/// The most that features may put under the source.
const FOOTER_ROWS: usize = 7;
const WHEEL_LINES: usize = 3;
/// A note cut shorter than this says nothing.
const MIN_NOTE_WIDTH: usize = 12;

/// How one document is scrolled and coloured.
pub struct Viewport {
    /// The first line and column on screen.
    top: usize,
    left: usize,
    /// Where the mouse last put the cursor.
    held_at: Option<usize>,
    colouring: Colouring,
}

impl View for Source {
    fn title(&self, model: &Model) -> String {
        let document = &model.documents.current;
        format!("{}{}", document.name(), if document.is_modified() { " ● unsaved" } else { "" })
    }

    fn detail(&self, model: &Model) -> Line<'static> {
        let buffer = &model.documents.current.buffer;
        let place = format!("{}:{}", buffer.cursor_line() + 1, buffer.cursor_column() + 1);
        let mode = model.panes.is_editing().then(|| model.theme.span("ui.key", "editing "));
        mode.into_iter().chain([model.theme.span("ui.muted", place)]).collect()
    }

    fn before_frame(&mut self, model: &mut Model, _: Rect) {
        let document = &mut model.documents.current;
        if let Some(line) = document.take_first_changed() {
            self.viewport(document).colouring.forget_from(line);
        }
    }

    fn draw(&self, scene: Scene, canvas: &mut Canvas) {
        let model = scene.model;
        let document = &model.documents.current;
        if let (Some(reason), 1) = (&document.unreadable, document.buffer.line_count()) {
            return canvas.remark(format!("{} is not shown: {reason}", document.name()));
        }
        if document.conflicts {
            let text = "▲ changed on disk; your edits are kept, and saving will ask";
            canvas.push(model.theme.span("diagnostic.warning", text));
        }
        draw_footer(scene, canvas);

        let mut viewport = self.viewport(document);
        viewport.follow_cursor_down(&document.buffer, canvas.height());
        let lines = viewport.top..document.buffer.line_count().min(viewport.top + canvas.height());
        let marks = draw_gutter(scene, canvas, lines.clone());
        self.text_area.set(canvas.area);

        let column = document.buffer.cursor_column();
        viewport.follow_cursor_across(column, canvas.width());
        if canvas.focused && !canvas.area.is_empty() {
            let x = column - viewport.left;
            let y = document.buffer.cursor_line() - viewport.top;
            *canvas.cursor =
                Some(Position::new(canvas.area.x + x as u16, canvas.area.y + y as u16));
        }
        let is_editing = model.panes.is_editing();
        let query = if self.marks_matches { &self.query } else { "" };
        for (line, mark) in lines.zip(marks) {
            let area = canvas.take_top(1).area;
            let mut row = canvas.part(area);
            let underline = mark.as_ref().and_then(|mark| mark.underline);
            let [code, all] =
                draw_line(&document.buffer, &mut viewport, line, query, underline, &mut row);
            let has_cursor = line == document.buffer.cursor_line();
            if let Some(mark) = mark.filter(|mark| !mark.note.is_empty()) {
                // The note matters more than a comment, unless the user is at work on that.
                let keeps_comment = has_cursor && (is_editing || viewport.left + code < column);
                let fits = all + 4 + mark.note.len() <= row.width();
                draw_note(&mark, if fits || keeps_comment { all } else { code }, &mut row);
            }
            if has_cursor {
                canvas.part(area).tint("ui.cursorline");
            }
            draw_selection(&document.buffer, viewport.left, line, &mut canvas.part(area));
        }
    }

    fn move_by(&mut self, model: &mut Model, motion: Motion) {
        self.move_cursor(model, motion, false);
    }

    fn select_by(&mut self, model: &mut Model, motion: Motion) {
        self.move_cursor(model, motion, true);
    }

    fn click(&mut self, model: &mut Model, at: Position, dragging: bool) {
        let area = self.text_area.get();
        let mut viewport = self.viewport(&model.documents.current);
        let buffer = &mut model.documents.current.buffer;
        let line = (viewport.top + usize::from(at.y)).saturating_sub(area.y.into());
        let column = (viewport.left + usize::from(at.x)).saturating_sub(area.x.into());
        buffer.place(buffer.offset_at(line, column), dragging);
        viewport.held_at = Some(buffer.cursor());
    }

    fn scroll(&mut self, model: &mut Model, motion: Motion) {
        let height = usize::from(self.text_area.get().height);
        let mut viewport = self.viewport(&model.documents.current);
        let buffer = &mut model.documents.current.buffer;
        let tops = buffer.line_count().saturating_sub(height) + 1;
        for _ in 0..WHEEL_LINES {
            viewport.top = motion.in_list(viewport.top, tops, 1);
            if !(viewport.top..viewport.top + height).contains(&buffer.cursor_line()) {
                buffer.move_by(motion, 1, false);
            }
        }
        viewport.held_at = Some(buffer.cursor());
    }
}

impl Source {
    /// Starts the cursor at the first instruction to run, where there is something to say about it,
    /// unless the user has begun or the top of the file would scroll away.
    pub(super) fn place_first_cursor(&self, model: &mut Model) {
        let document = &mut model.documents.current;
        if document.buffer.cursor() > 0 || model.panes.typing || !model.popups.is_empty() {
            return;
        }
        let entry = model.runs.report.as_deref().and_then(entry_line);
        let line = entry.filter(|it| it.file == document.path).and_then(|it| document.line_of(&it));
        let height = usize::from(self.text_area.get().height);
        if let Some(line) = line.filter(|line| line + FOOTER_ROWS + MARGIN < height) {
            document.buffer.go_to(line, None);
        }
    }

    /// Moves the cursor. A page turns the text with it.
    fn move_cursor(&self, model: &mut Model, motion: Motion, selecting: bool) {
        let page = usize::from(self.text_area.get().height).saturating_sub(1);
        let mut viewport = self.viewport(&model.documents.current);
        let buffer = &mut model.documents.current.buffer;
        buffer.move_by(motion, page, selecting);
        if matches!(motion, Motion::PageUp | Motion::PageDown) {
            viewport.top = motion.in_list(viewport.top, buffer.line_count(), page);
        }
    }

    fn viewport(&self, document: &Document) -> std::cell::RefMut<'_, Viewport> {
        let fresh = || {
            // A file that is not text shows its listing.
            let colouring = match document.unreadable {
                Some(_) => Colouring::assembly(),
                None => Colouring::for_file(&document.path),
            };
            Viewport { top: 0, left: 0, held_at: None, colouring }
        };
        std::cell::RefMut::map(self.viewports.borrow_mut(), |all| {
            all.entry(document.id()).or_insert_with(fresh)
        })
    }
}

impl Viewport {
    /// Scrolls a little for a step, and centres the cursor after a jump.
    fn follow_cursor_down(&mut self, buffer: &Buffer, height: usize) {
        let line = buffer.cursor_line();
        let height = height.max(1);
        // Text must not slide from under the mouse.
        self.held_at = self.held_at.filter(|&at| at == buffer.cursor());
        let margin = if self.held_at.is_some() { 0 } else { MARGIN.min((height - 1) / 2) };
        let near =
            self.top.clamp((line + margin + 1).saturating_sub(height), line.saturating_sub(margin));
        let is_jump = near.abs_diff(self.top) > 2 * MARGIN;
        let top = if is_jump { line.saturating_sub(height / 2) } else { near };
        self.top = top.min(buffer.line_count().saturating_sub(height));
    }

    fn follow_cursor_across(&mut self, column: usize, width: usize) {
        let margin = MARGIN.min(width.saturating_sub(1) / 2);
        let least = (column + margin + 1).saturating_sub(width.max(1));
        self.left =
            if least == 0 { 0 } else { self.left.clamp(least, column.saturating_sub(margin)) };
    }
}

fn draw_footer(Scene { model, annotations }: Scene, canvas: &mut Canvas) {
    let Some(span) = model.cursor_span() else { return };
    let lines = annotations.iter().flat_map(|feature| feature.footer(model, &span));
    let width = canvas.width();
    let room = FOOTER_ROWS.min(canvas.height() / 3);
    let mut rows = packed(lines, width);
    rows.truncate(room.saturating_sub(1));
    if !rows.is_empty() {
        let mut footer = canvas.take_bottom(rows.len() + 1);
        footer.push(model.theme.span("ui.border", "─".repeat(width)));
        rows.into_iter().for_each(|row| footer.push(row));
    }
}

/// Draws signs, line numbers and the features' columns, and returns each line's mark.
fn draw_gutter(
    Scene { model, annotations }: Scene,
    canvas: &mut Canvas,
    lines: Range<usize>,
) -> Vec<Option<Mark>> {
    let document = &model.documents.current;
    let theme = &model.theme;
    let spans: Vec<Option<diagnostic::Span>> =
        lines.clone().map(|line| document.span_of(line)).collect();
    let mark = |span: &Option<_>| {
        annotations.iter().find_map(|feature| feature.mark(model, span.as_ref()?))
    };
    let marks: Vec<Option<Mark>> = spans.iter().map(mark).collect();

    let digits = document.buffer.line_count().to_string().len().max(2);
    let mut numbers = canvas.take_left(digits + 2);
    for (line, mark) in lines.zip(&marks) {
        let sign = mark.as_ref().map_or(" ".into(), |mark| theme.span(mark.scope, mark.glyph));
        let scope =
            if line == document.buffer.cursor_line() { "ui.linenr.cursor" } else { "ui.linenr" };
        numbers.push(vec![sign, theme.span(scope, format!("{:>digits$}", line + 1))]);
    }
    for feature in annotations {
        let cell = |span: &Option<_>| feature.gutter(model, span.as_ref()?);
        let cells: Vec<Span> = spans.iter().map(|span| cell(span).unwrap_or_default()).collect();
        let width = cells.iter().map(Span::width).max().unwrap_or(0);
        let mut column = canvas.take_left(width);
        cells.into_iter().for_each(|cell| column.push(cell.into_right_aligned_line()));
        canvas.take_left(width.min(1));
    }
    marks
}

/// Draws a line's text with the word at `underlined` underlined, and returns how many cells it takes
/// without its comment and with it.
fn draw_line(
    buffer: &Buffer,
    viewport: &mut Viewport,
    line: usize,
    query: &str,
    underlined: Option<usize>,
    row: &mut Canvas,
) -> [usize; 2] {
    let theme = row.theme.clone();
    let text = buffer.line(line);
    let area = row.area;
    let tokens = viewport.colouring.line(buffer.rope(), line, &text);
    let found = matches(&text, query);
    let underlined =
        underlined.and_then(|at| text.char_indices().nth(at)).map_or(0..0, |(start, _)| {
            start..text[start..].find([' ', '\t', ',']).map_or(text.len(), |length| start + length)
        });
    let code_bytes = text[..tokens.comment_start().unwrap_or(text.len())].trim_end().len();
    let mut code_end = 0;
    let mut end = 0;
    for glyph in glyphs(&text, buffer.tab_width).skip_while(|glyph| glyph.column < viewport.left) {
        let column = glyph.column - viewport.left;
        end = column + glyph.width;
        if glyph.byte < code_bytes {
            code_end = end;
        }
        if end > row.width() {
            let last = Rect { x: area.right().saturating_sub(1), width: area.width.min(1), ..area };
            row.part(last).clear();
            row.part(last).push(theme.span("ui.muted", "›"));
            break;
        }
        let mut style = if glyph.is_picture {
            theme.style("invalid")
        } else {
            tokens.style_at(glyph.byte, &theme)
        };
        if found.iter().any(|range| range.contains(&glyph.byte)) {
            style = style.patch(theme.style("ui.match"));
        }
        if underlined.contains(&glyph.byte) {
            style = style.patch(theme.style("invalid"));
        }
        let x = area.x + column as u16;
        match row.buffer.cell_mut((x, area.y)).filter(|_| glyph.text.len() == 1) {
            Some(cell) => _ = cell.set_symbol(&glyph.text).set_style(style),
            None => row.buffer.set_string(x, area.y, &glyph.text, style),
        }
    }
    if viewport.left > 0 && !text.is_empty() {
        row.part(Rect { width: area.width.min(1), ..area }).push(theme.span("ui.muted", "‹"));
    }
    [code_end, end]
}

/// Draws a mark's note after the first `used` cells of its line, if enough of it would show.
fn draw_note(mark: &Mark, used: usize, row: &mut Canvas) {
    if row.width() >= used + 4 + MIN_NOTE_WIDTH {
        row.take_left(used);
        row.clear();
        row.push(row.theme.span(mark.scope, format!("  ◂ {}", mark.note)));
    }
}

/// Highlights what is selected of a line. A selected line end shows as one more cell.
fn draw_selection(buffer: &Buffer, left: usize, line: usize, row: &mut Canvas) {
    let range = buffer.line_range(line);
    let touches =
        |selection: &Range<usize>| selection.start <= range.end && selection.end > range.start;
    let Some(selection) = buffer.selection().filter(touches) else { return };
    let text = buffer.line(line);
    let column =
        |offset: usize| column_of(&text, offset.saturating_sub(range.start), buffer.tab_width);
    let start = column(selection.start).max(left);
    let end = column(selection.end) + usize::from(selection.end > range.end);
    row.take_left(start - left);
    row.take_left(end.saturating_sub(start)).highlight("ui.selection");
}
