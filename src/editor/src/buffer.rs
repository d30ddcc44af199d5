//! Text with a cursor, a selection and a history. It knows nothing of files or the screen.
//!
//! Offsets are in bytes and lines count from 0. Only a line feed ends a line, as in the assembler;
//! a carriage return before it belongs to the line end, and the cursor never stands between them.

use std::borrow::Cow;
use std::ops::Range;

use ropey::Rope;
use unicode_segmentation::UnicodeSegmentation;

use super::glyphs::{byte_at, column_of};
use super::history::{Change, History};
use super::motion::Motion;
use super::shifts::LineShifts;

/// Text being edited.
pub struct Buffer {
    rope: Rope,
    cursor: usize,
    /// The other end of the selection.
    anchor: Option<usize>,
    /// The column that vertical moves aim for, so that a short line does not lose it.
    goal_column: Option<usize>,
    history: History,
    /// The first line changed since [`Buffer::take_first_changed`].
    first_changed: Option<usize>,
    pub(crate) shifts: LineShifts,
    pub tab_width: usize,
}

impl Buffer {
    /// A buffer with the cursor at its start.
    pub fn new(text: &str) -> Self {
        Self {
            rope: Rope::from_str(text),
            cursor: 0,
            anchor: None,
            goal_column: None,
            history: History::default(),
            first_changed: None,
            shifts: LineShifts::default(),
            tab_width: 4,
        }
    }

    /// The whole text.
    pub fn rope(&self) -> &Rope {
        &self.rope
    }

    /// The number of lines, counting the empty one after a last line end.
    pub fn line_count(&self) -> usize {
        self.rope.len_lines()
    }

    /// A line without its end. Lines past the last are empty.
    pub fn line(&self, line: usize) -> Cow<'_, str> {
        self.slice(self.line_range(line))
    }

    /// Where a line is, without its end.
    pub fn line_range(&self, line: usize) -> Range<usize> {
        let start = self.line_start(line);
        let mut end = self.line_start(line.saturating_add(1));
        if end > start && self.rope.byte(end - 1) == b'\n' {
            end -= 1 + usize::from(end - 1 > start && self.rope.byte(end - 2) == b'\r');
        }
        start..end
    }

    /// Where a line starts. Lines past the last start at the end of the text.
    pub fn line_start(&self, line: usize) -> usize {
        self.rope.line_to_byte(line.min(self.line_count()))
    }

    /// A piece of the text.
    pub fn slice(&self, range: Range<usize>) -> Cow<'_, str> {
        self.rope.byte_slice(range).into()
    }

    /// The cursor's offset.
    pub fn cursor(&self) -> usize {
        self.cursor
    }

    /// The cursor's line.
    pub fn cursor_line(&self) -> usize {
        self.rope.byte_to_line(self.cursor)
    }

    /// The screen column of the cursor.
    pub fn cursor_column(&self) -> usize {
        let line = self.cursor_line();
        column_of(&self.line(line), self.cursor - self.line_start(line), self.tab_width)
    }

    /// The selected text's place, unless that is empty.
    pub fn selection(&self) -> Option<Range<usize>> {
        let anchor = self.anchor.filter(|&anchor| anchor != self.cursor)?;
        Some(anchor.min(self.cursor)..anchor.max(self.cursor))
    }

    /// The lines that the selection touches, or else the cursor's.
    pub fn selected_lines(&self) -> Range<usize> {
        let (first, last) = match self.selection() {
            Some(range) => (range.start, range.end - 1),
            None => (self.cursor, self.cursor),
        };
        self.rope.byte_to_line(first)..self.rope.byte_to_line(last) + 1
    }

    /// Selects a range, with the cursor at its end.
    pub fn select(&mut self, range: Range<usize>) {
        self.place(range.start, false);
        self.place(range.end, true);
    }

    /// Moves the cursor to the nearest place at or before `offset` where it may stand.
    pub fn place(&mut self, offset: usize, selecting: bool) {
        let offset = offset.min(self.rope.len_bytes());
        let offset = self.rope.char_to_byte(self.rope.byte_to_char(offset));
        self.anchor = selecting.then(|| self.anchor.unwrap_or(self.cursor));
        self.cursor = offset.min(self.line_range(self.rope.byte_to_line(offset)).end);
        self.goal_column = None;
        self.history.close_step();
    }

    /// Moves the cursor to a character of a line, counted from 0, or else to where its text starts.
    pub fn go_to(&mut self, line: usize, character: Option<usize>) {
        let line = line.min(self.line_count() - 1);
        let text = self.line(line);
        let before = |count| text.chars().take(count).map(char::len_utf8).sum();
        let byte = character.map_or(indentation(&text).len(), before);
        self.place(self.line_start(line) + byte, false);
    }

    /// The offset drawn at a line and column.
    pub fn offset_at(&self, line: usize, column: usize) -> usize {
        let line = line.min(self.line_count() - 1);
        self.line_start(line) + byte_at(&self.line(line), column, self.tab_width)
    }

    /// Moves the cursor. A page is `page_lines` long.
    pub fn move_by(&mut self, motion: Motion, page_lines: usize, selecting: bool) {
        if let Some(lines) = motion.rows(page_lines) {
            let column = self.goal_column.unwrap_or_else(|| self.cursor_column());
            let line = self.cursor_line().saturating_add_signed(lines);
            self.place(self.offset_at(line, column), selecting);
            self.goal_column = Some(column);
            return;
        }
        let offset = match (motion, self.selection().filter(|_| !selecting)) {
            (Motion::Left, Some(selection)) => selection.start,
            (Motion::Right, Some(selection)) => selection.end,
            _ => self.reach(motion),
        };
        self.place(offset, selecting);
    }

    /// Where a motion that does not keep its column would end.
    pub fn reach(&self, motion: Motion) -> usize {
        let line = self.cursor_line();
        let range = self.line_range(line);
        let before = self.slice(range.start..self.cursor.min(range.end));
        let after = self.slice(self.cursor.min(range.end)..range.end);
        match motion {
            Motion::Left | Motion::WordLeft if before.is_empty() => {
                line.checked_sub(1).map_or(0, |above| self.line_range(above).end)
            }
            Motion::Right | Motion::WordRight if after.is_empty() => self.line_start(line + 1),
            Motion::Left => self.cursor - before.graphemes(true).next_back().map_or(0, str::len),
            Motion::Right => self.cursor + after.graphemes(true).next().map_or(0, str::len),
            Motion::WordLeft => self.cursor - word_length(before.graphemes(true).rev()),
            Motion::WordRight => self.cursor + word_length(after.graphemes(true)),
            Motion::Home => {
                let text_start = range.start + indentation(&self.line(line)).len();
                if self.cursor == text_start { range.start } else { text_start }
            }
            Motion::End => range.end,
            Motion::First => 0,
            Motion::Last => self.rope.len_bytes(),
            Motion::Up | Motion::Down | Motion::PageUp | Motion::PageDown => self.cursor,
        }
    }

    /// Replaces a range as one step of the history, and leaves the cursor after the new text.
    pub fn replace(&mut self, range: Range<usize>, text: &str) {
        self.change(range, text, false);
    }

    /// Replaces a range as part of a run of typing.
    pub fn type_over(&mut self, range: Range<usize>, text: &str) {
        self.change(range, text, true);
    }

    fn change(&mut self, range: Range<usize>, text: &str, typed: bool) {
        if range.is_empty() && text.is_empty() {
            return;
        }
        let change = Change {
            at: range.start,
            removed: self.slice(range.clone()).into_owned(),
            inserted: text.to_owned(),
            cursor_before: self.cursor,
        };
        self.history.record(change, typed);
        self.splice(range, text);
    }

    /// Takes back one step. Returns whether there was one.
    pub fn undo(&mut self) -> bool {
        let Some(change) = self.history.undo() else { return false };
        self.splice(change.at..change.at + change.inserted.len(), &change.removed);
        self.place(change.cursor_before, false);
        true
    }

    /// Makes the last undone step again. Returns whether there was one.
    pub fn redo(&mut self) -> bool {
        let Some(change) = self.history.redo() else { return false };
        self.splice(change.at..change.at + change.removed.len(), &change.inserted);
        true
    }

    /// Makes the next edit a step of its own.
    pub fn close_step(&mut self) {
        self.history.close_step();
    }

    /// The first line that has changed since the last call.
    pub fn take_first_changed(&mut self) -> Option<usize> {
        self.first_changed.take()
    }

    fn splice(&mut self, range: Range<usize>, text: &str) {
        let line = self.rope.byte_to_line(range.start);
        // An edit that begins in a line's indentation pushes that line down. A later one leaves it.
        let starts_line = self.slice(self.line_start(line)..range.start).trim_start().is_empty();
        let removed_lines = self.rope.byte_to_line(range.end) - line;
        let added_lines = text.matches('\n').count();
        self.shifts.record(line + usize::from(!starts_line), removed_lines, added_lines);
        self.first_changed = Some(self.first_changed.map_or(line, |first| first.min(line)));

        let start = self.rope.byte_to_char(range.start);
        self.rope.remove(start..self.rope.byte_to_char(range.end));
        self.rope.insert(start, text);
        let end = range.start + text.len();
        self.cursor = end.min(self.line_range(self.rope.byte_to_line(end)).end);
        self.anchor = None;
        self.goal_column = None;
    }
}

/// The blanks that start a line.
pub fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// The bytes taken by any blanks and then one run of word characters or of punctuation.
fn word_length<'a>(graphemes: impl Iterator<Item = &'a str>) -> usize {
    let mut run_is_word = None;
    let in_run = |grapheme: &&str| {
        if grapheme.trim().is_empty() {
            return run_is_word.is_none();
        }
        let is_word = grapheme.starts_with(|c: char| c.is_alphanumeric() || c == '_');
        *run_is_word.get_or_insert(is_word) == is_word
    };
    graphemes.take_while(in_run).map(str::len).sum()
}
