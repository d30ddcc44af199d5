//! The source pane: the current document, with what features put in its gutter and under it.

use std::ops::Range;

use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};

use super::diagnostics;
use crate::tui::app::App;
use crate::tui::canvas::{Canvas, packed};
use crate::tui::editor::{Document, column_of, glyphs, matches};
use crate::tui::features::{FEATURES, Mark, View};
use crate::tui::motion::Motion;

/// The view's name.
pub const NAME: &str = "source";
/// Lines and columns kept in sight round the cursor.
const MARGIN: usize = 3;
/// The most that features may put under the source.
const FOOTER_ROWS: usize = 7;
const WHEEL_LINES: usize = 3;
/// A note cut shorter than this says nothing.
const MIN_NOTE_WIDTH: usize = 12;

/// The source pane's view.
pub struct Source;

/// What the source pane keeps for all documents.
#[derive(Default)]
pub struct State {
    /// Whether keys type.
    pub editing: bool,
    pub clipboard: String,
    /// What was last looked for, and whether its matches are marked.
    pub query: String,
    pub marks_matches: bool,
    /// Where the text was last drawn.
    text_area: Rect,
}

impl View for Source {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self, app: &App) -> String {
        let document = &app.documents.current;
        format!("{}{}", document.name(), if document.is_modified() { " ● unsaved" } else { "" })
    }

    fn detail(&self, app: &App) -> Line<'static> {
        let buffer = &app.documents.current.buffer;
        let place = format!("{}:{}", buffer.cursor_line() + 1, buffer.cursor_column() + 1);
        let mode = app.is_editing().then(|| app.theme.span("ui.key", "editing "));
        mode.into_iter().chain([app.theme.span("ui.muted", place)]).collect()
    }

    fn draw(&self, app: &mut App, canvas: &mut Canvas) {
        let document = &app.documents.current;
        if let (Some(reason), 1) = (&document.unreadable, document.buffer.line_count()) {
            return canvas.remark(format!("{} is not shown: {reason}", document.name()));
        }
        if document.conflicts {
            let text = "▲ changed on disk; your edits are kept, and saving will ask";
            canvas.push(app.theme.span("diagnostic.warning", text));
        }
        draw_footer(app, canvas);

        let document = &mut app.documents.current;
        follow_cursor_down(document, canvas.height());
        let lines = document.top..document.buffer.line_count().min(document.top + canvas.height());
        let marks = draw_gutter(app, canvas, lines.clone());
        app.source.text_area = canvas.area;

        let document = &mut app.documents.current;
        let column = document.buffer.cursor_column();
        follow_cursor_across(document, column, canvas.width());
        if canvas.focused && !canvas.area.is_empty() {
            let x = column - document.left;
            let y = document.buffer.cursor_line() - document.top;
            *canvas.cursor =
                Some(Position::new(canvas.area.x + x as u16, canvas.area.y + y as u16));
        }
        let culprit = |line| diagnostics::culprit(app, &app.documents.current.span_of(line)?);
        let culprits: Vec<Option<usize>> = lines.clone().map(culprit).collect();
        let is_editing = app.is_editing();
        let document = &mut app.documents.current;
        let query = if app.source.marks_matches { &app.source.query } else { "" };
        for ((line, mark), culprit) in lines.zip(marks).zip(culprits) {
            let area = canvas.take_top(1).area;
            let mut row = canvas.part(area);
            let [code, all] = draw_line(document, line, query, culprit, &mut row);
            let has_cursor = line == document.buffer.cursor_line();
            if let Some(mark) = mark.filter(|mark| !mark.note.is_empty()) {
                // The note matters more than a comment, unless the user is at work on that.
                let keeps_comment = has_cursor && (is_editing || document.left + code < column);
                let fits = all + 4 + mark.note.len() <= row.width();
                draw_note(&mark, if fits || keeps_comment { all } else { code }, &mut row);
            }
            if has_cursor {
                canvas.part(area).tint("ui.cursorline");
            }
            draw_selection(document, line, &mut canvas.part(area));
        }
    }

    fn move_by(&self, app: &mut App, motion: Motion) {
        move_cursor(app, motion, false);
    }

    fn click(&self, app: &mut App, at: Position, dragging: bool) {
        let area = app.source.text_area;
        let document = &mut app.documents.current;
        let line = (document.top + usize::from(at.y)).saturating_sub(area.y.into());
        let column = (document.left + usize::from(at.x)).saturating_sub(area.x.into());
        document.buffer.place(document.buffer.offset_at(line, column), dragging);
        document.held_at = Some(document.buffer.cursor());
    }

    fn scroll(&self, app: &mut App, motion: Motion) {
        let height = usize::from(app.source.text_area.height);
        let document = &mut app.documents.current;
        let count = document.buffer.line_count();
        for _ in 0..WHEEL_LINES {
            document.top = motion.in_list(document.top, count.saturating_sub(height) + 1, 1);
            if !(document.top..document.top + height).contains(&document.buffer.cursor_line()) {
                document.buffer.move_by(motion, 1, false);
            }
        }
        document.held_at = Some(document.buffer.cursor());
    }
}

/// Starts the cursor at the first instruction to run, where there is something to say about it,
/// unless the user has begun or the top of the file would scroll away.
pub fn place_first_cursor(app: &mut App) {
    let first_line = || {
        let report = app.runs.report.as_ref()?;
        let kernel = &report.kernels.first()?.kernel;
        let span =
            report.program.as_ref()?.source.span(kernel.preload_entry().unwrap_or(kernel.entry))?;
        let document = &app.documents.current;
        document.line_of(&span).filter(|_| span.file == document.path)
    };
    let has_begun =
        app.documents.current.buffer.cursor() > 0 || app.source.editing || !app.layers.is_empty();
    let in_sight = |line: &usize| line + FOOTER_ROWS + MARGIN < app.source.text_area.height.into();
    if let Some(line) = first_line().filter(in_sight).filter(|_| !has_begun) {
        app.documents.current.buffer.go_to(line, None);
    }
}

/// Moves the cursor. A page turns the text with it.
pub fn move_cursor(app: &mut App, motion: Motion, selecting: bool) {
    let page = usize::from(app.source.text_area.height).saturating_sub(1);
    let document = &mut app.documents.current;
    document.buffer.move_by(motion, page, selecting);
    if matches!(motion, Motion::PageUp | Motion::PageDown) {
        document.top = motion.in_list(document.top, document.buffer.line_count(), page);
    }
}

/// Scrolls a little for a step, and centres the cursor after a jump.
fn follow_cursor_down(document: &mut Document, height: usize) {
    let line = document.buffer.cursor_line();
    let height = height.max(1);
    // Text must not slide from under the mouse.
    document.held_at = document.held_at.filter(|&at| at == document.buffer.cursor());
    let margin = if document.held_at.is_some() { 0 } else { MARGIN.min((height - 1) / 2) };
    let near =
        document.top.clamp((line + margin + 1).saturating_sub(height), line.saturating_sub(margin));
    let top = if near.abs_diff(document.top) > 2 * MARGIN {
        line.saturating_sub(height / 2)
    } else {
        near
    };
    document.top = top.min(document.buffer.line_count().saturating_sub(height));
}

fn follow_cursor_across(document: &mut Document, column: usize, width: usize) {
    let margin = MARGIN.min(width.saturating_sub(1) / 2);
    let least = (column + margin + 1).saturating_sub(width.max(1));
    document.left =
        if least == 0 { 0 } else { document.left.clamp(least, column.saturating_sub(margin)) };
}

fn draw_footer(app: &App, canvas: &mut Canvas) {
    let Some(span) = app.cursor_span() else { return };
    let lines = FEATURES.iter().flat_map(|feature| (feature.footer)(app, &span));
    let width = canvas.width();
    let room = FOOTER_ROWS.min(canvas.height() / 3);
    let mut rows = packed(lines, width);
    rows.truncate(room.saturating_sub(1));
    if !rows.is_empty() {
        let mut footer = canvas.take_bottom(rows.len() + 1);
        footer.push(app.theme.span("ui.border", "─".repeat(width)));
        rows.into_iter().for_each(|row| footer.push(row));
    }
}

/// Draws signs, line numbers and the features' columns, and returns each line's mark.
fn draw_gutter(app: &App, canvas: &mut Canvas, lines: Range<usize>) -> Vec<Option<Mark>> {
    let document = &app.documents.current;
    let theme = &app.theme;
    let spans: Vec<Option<diagnostic::Span>> =
        lines.clone().map(|line| document.span_of(line)).collect();
    let mark =
        |span: &Option<_>| FEATURES.iter().find_map(|feature| (feature.mark)(app, span.as_ref()?));
    let marks: Vec<Option<Mark>> = spans.iter().map(mark).collect();

    let digits = document.buffer.line_count().to_string().len().max(2);
    let mut numbers = canvas.take_left(digits + 2);
    for (line, mark) in lines.zip(&marks) {
        let sign = mark.as_ref().map_or(" ".into(), |mark| theme.span(mark.scope, mark.glyph));
        let scope =
            if line == document.buffer.cursor_line() { "ui.linenr.cursor" } else { "ui.linenr" };
        numbers.push(vec![sign, theme.span(scope, format!("{:>digits$}", line + 1))]);
    }
    for feature in FEATURES {
        let cell = |span: &Option<_>| (feature.gutter)(app, span.as_ref()?);
        let cells: Vec<Span> = spans.iter().map(|span| cell(span).unwrap_or_default()).collect();
        let width = cells.iter().map(Span::width).max().unwrap_or(0);
        let mut column = canvas.take_left(width);
        cells.into_iter().for_each(|cell| column.push(cell.into_right_aligned_line()));
        canvas.take_left(width.min(1));
    }
    marks
}

/// Draws a line's text with the word at `culprit` underlined, and returns how many cells it takes
/// without its comment and with it.
fn draw_line(
    document: &mut Document,
    line: usize,
    query: &str,
    culprit: Option<usize>,
    row: &mut Canvas,
) -> [usize; 2] {
    let buffer = &document.buffer;
    let theme = row.theme.clone();
    let text = buffer.line(line);
    let area = row.area;
    let tokens = document.colouring.line(buffer.rope(), line, &text);
    let found = matches(&text, query);
    let culprit = culprit.and_then(|at| text.char_indices().nth(at)).map_or(0..0, |(start, _)| {
        start..text[start..].find([' ', '\t', ',']).map_or(text.len(), |length| start + length)
    });
    let code_bytes = text[..tokens.comment_start().unwrap_or(text.len())].trim_end().len();
    let mut code_end = 0;
    let mut end = 0;
    for glyph in glyphs(&text, buffer.tab_width).skip_while(|glyph| glyph.column < document.left) {
        let column = glyph.column - document.left;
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
        if culprit.contains(&glyph.byte) {
            style = style.patch(theme.style("invalid"));
        }
        row.buffer.set_string(area.x + column as u16, area.y, &glyph.text, style);
    }
    if document.left > 0 && !text.is_empty() {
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
fn draw_selection(document: &Document, line: usize, row: &mut Canvas) {
    let buffer = &document.buffer;
    let range = document.buffer.line_range(line);
    let touches =
        |selection: &Range<usize>| selection.start <= range.end && selection.end > range.start;
    let Some(selection) = buffer.selection().filter(touches) else { return };
    let text = buffer.line(line);
    let column =
        |offset: usize| column_of(&text, offset.saturating_sub(range.start), buffer.tab_width);
    let start = column(selection.start).max(document.left);
    let end = column(selection.end) + usize::from(selection.end > range.end);
    row.take_left(start - document.left);
    row.take_left(end.saturating_sub(start)).highlight("ui.selection");
}
