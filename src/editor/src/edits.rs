//! The edits and searches that keys stand for, built on [`Buffer`]'s one way to change text.

use std::borrow::Cow;
use std::ops::Range;

use super::buffer::{Buffer, indentation};
use super::motion::Motion;
use diagnostic::{Edit, Splice};

impl Buffer {
    fn selection_or_cursor(&self) -> Range<usize> {
        self.selection().unwrap_or(self.cursor()..self.cursor())
    }

    /// The line end in use at a line: its own, or for the last line that of the one above.
    fn line_end(&self, line: usize) -> &'static str {
        let line = line.min(self.line_count().saturating_sub(2));
        if self.line_start(line + 1) - self.line_range(line).end == 2 { "\r\n" } else { "\n" }
    }

    /// Types a character over the selection.
    pub fn type_char(&mut self, c: char) {
        self.type_over(self.selection_or_cursor(), c.encode_utf8(&mut [0; 4]));
    }

    /// Breaks the line, and indents the new one like it.
    pub fn break_line(&mut self) {
        let range = self.selection_or_cursor();
        let line = self.selected_lines().start;
        let before = self.slice(self.line_start(line)..range.start);
        let text = format!("{}{}", self.line_end(line), indentation(&before));
        self.replace(range, &text);
    }

    /// Erases the selection, or else as far as a motion reaches.
    pub fn erase(&mut self, motion: Motion) {
        let cursor = self.cursor();
        let reach = self.reach(motion);
        self.type_over(self.selection().unwrap_or(cursor.min(reach)..cursor.max(reach)), "");
    }

    /// Puts text over the selection, with this file's line ends. Terminals paste carriage returns.
    pub fn paste(&mut self, text: &str) {
        let line_end = self.line_end(self.cursor_line());
        let text = text.replace("\r\n", "\n").replace(['\r', '\n'], line_end);
        self.replace(self.selection_or_cursor(), &text);
    }

    /// What copy and cut take: the selection, or else the cursor's whole line.
    pub fn copy_range(&self) -> Range<usize> {
        let line = self.cursor_line();
        self.selection().unwrap_or(self.line_start(line)..self.line_start(line + 1))
    }

    /// Indents the selected lines, or with no selection types one level.
    pub fn indent(&mut self) {
        // The nearest indented line decides, because the metadata of a file with tabs has spaces.
        let above = (self.cursor_line().saturating_sub(50)..=self.cursor_line()).rev();
        let mut near = above.chain(self.cursor_line()..self.cursor_line() + 50);
        let lead = |line| indentation(&self.line(line)).chars().next();
        let uses_tabs = near.find_map(lead) == Some('\t');
        let level = |columns| if uses_tabs { "\t".to_owned() } else { " ".repeat(columns) };
        if self.selection().is_some() {
            let level = level(self.tab_width);
            self.rewrite_lines(|line| format!("{level}{line}"));
        } else {
            let to_next_stop = level(self.tab_width - self.cursor_column() % self.tab_width);
            self.type_over(self.selection_or_cursor(), &to_next_stop);
        }
    }

    /// Takes one level of indentation off the selected lines.
    pub fn outdent(&mut self) {
        let tab_width = self.tab_width;
        self.rewrite_lines(|line| {
            let spaces = line.bytes().take(tab_width).take_while(|&byte| byte == b' ').count();
            line.strip_prefix('\t').unwrap_or(&line[spaces..]).to_owned()
        });
    }

    /// Comments the selected lines out, or back in if they all are.
    pub fn toggle_comment(&mut self, marker: &str) {
        let is_comment =
            |line: &str| line.trim().is_empty() || line.trim_start().starts_with(marker);
        let all_comments = self.selected_lines().all(|line| is_comment(&self.line(line)));
        self.rewrite_lines(|line| {
            let (indent, code) = line.split_at(indentation(line).len());
            match code.strip_prefix(marker).filter(|_| all_comments) {
                Some(code) => format!("{indent}{}", code.strip_prefix(' ').unwrap_or(code)),
                None => format!("{indent}{marker} {code}"),
            }
        });
    }

    /// Rewrites the selected lines that are not blank, and keeps them selected.
    fn rewrite_lines(&mut self, rewrite: impl Fn(&str) -> String) {
        let lines = self.selected_lines();
        let selected = self.selection().is_some();
        let range = self.line_start(lines.start)..self.line_range(lines.end - 1).end;
        let from_end = range.end.saturating_sub(self.cursor());
        let old = self.slice(range.clone());
        let rewrite = |line: &str| if line.trim().is_empty() { line.into() } else { rewrite(line) };
        let new: String = old.split_inclusive('\n').map(rewrite).collect();
        if new == old {
            return;
        }
        self.replace(range.clone(), &new);
        if selected {
            self.select(range.start..range.start + new.len());
        } else {
            self.place(range.start + new.len().saturating_sub(from_end), false);
        }
    }

    /// Makes the text equal to `text` in one undoable step. The cursor keeps its line.
    pub fn set_text(&mut self, text: &str) {
        let old = self.rope().to_string();
        // Only the part between a common head and tail is replaced, so that marks outside it stay.
        let same = |(a, b): &(u8, u8)| a == b;
        let head = text.floor_char_boundary(old.bytes().zip(text.bytes()).take_while(same).count());
        let tails = old[head..].bytes().rev().zip(text[head..].bytes().rev());
        let tail =
            text.len() - text.ceil_char_boundary(text.len() - tails.take_while(same).count());
        let cursor = self.cursor();
        let line = self.cursor_line();
        let column = self.cursor_column();
        self.replace(head..old.len() - tail, &text[head..text.len() - tail]);
        let below_the_change = cursor > head && cursor >= old.len() - tail;
        let moved = if below_the_change {
            cursor + text.len() - old.len()
        } else {
            self.offset_at(line, column)
        };
        self.place(moved, false);
    }

    /// Applies a finding's fix to a line. Returns whether the line still takes it.
    pub fn apply_fix(&mut self, line: usize, edit: &Edit) -> bool {
        let Some(Splice { range, text }) = edit.splice(&self.line(line), self.line_end(line))
        else {
            return false;
        };
        let start = self.line_start(line);
        self.replace(start + range.start..start + range.end, &text);
        if range.is_empty() {
            self.place(start + range.start, false);
        }
        true
    }

    /// The nearest match at or after `from`, or before it, wrapping round the ends.
    pub fn find(&self, query: &str, from: usize, forward: bool) -> Option<Range<usize>> {
        let all: Vec<Range<usize>> = matches(&self.rope().to_string(), query);
        let later = all.partition_point(|found| found.start < from);
        let index = if forward { later } else { (later + all.len()).checked_sub(1)? };
        all.get(index.checked_rem(all.len())?).cloned()
    }
}

/// Every place where `query` stands in `text`. A query with no capitals ignores case.
pub fn matches(text: &str, query: &str) -> Vec<Range<usize>> {
    if query.is_empty() {
        return Vec::new();
    }
    let exact = query.contains(char::is_uppercase);
    let text = if exact { Cow::Borrowed(text) } else { Cow::Owned(text.to_ascii_lowercase()) };
    text.match_indices(query).map(|(at, found)| at..at + found.len()).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Runs an edit on text whose cursor is written `|`, and whose selection starts at `^`.
    #[track_caller]
    fn check(before: &str, edit: impl Fn(&mut Buffer), after: &str) {
        let original = before.replace(['|', '^'], "");
        let mut buffer = Buffer::new(&original);
        let cursor = before.replace('^', "").find('|').unwrap();
        buffer.select(before.find('^').unwrap_or(cursor)..cursor);
        edit(&mut buffer);
        let mut text = buffer.rope().to_string();
        text.insert(buffer.cursor(), '|');
        assert_eq!(text, after);
        while buffer.undo() {}
        assert_eq!(buffer.rope().to_string(), original);
    }

    #[test]
    fn line_ends_follow_the_file() {
        check("  a|\r\nb", Buffer::break_line, "  a\r\n  |\r\nb");
        check("a\r\nb|", Buffer::break_line, "a\r\nb\r\n|");
        check("|\r\n", |b| b.paste("x\ry\nz"), "x\r\ny\r\nz|\r\n");
        check("|\n", |b| b.paste("x\r\ny"), "x\ny|\n");
        check("a\r\n|b", |b| b.erase(Motion::Left), "a|b");
        check("a|\r\nb", |b| b.erase(Motion::Right), "a|b");
    }

    #[test]
    fn the_cursor_moves_by_what_is_seen() {
        let go = |motion| move |b: &mut Buffer| b.move_by(motion, 1, false);
        check("e\u{301}|", go(Motion::Left), "|e\u{301}");
        check("中文|\n\tx", go(Motion::Down), "中文\n\t|x");
        check("abc|\n\nabcd", |b| (0..2).for_each(|_| go(Motion::Down)(b)), "abc\n\nabc|d");
        check("| v_mov_b32 v0", go(Motion::WordRight), " v_mov_b32| v0");
        check("  a|", go(Motion::Home), "  |a");
    }

    #[test]
    fn blocks_of_lines_are_edited_whole() {
        check("^a\r\n\r\nb\r\n|c", Buffer::indent, "    a\r\n\r\n    b|\r\nc");
        check("\ta\n|", Buffer::indent, "\ta\n\t|");
        check("\ta\n b\n|", Buffer::indent, "\ta\n b\n    |");
        check("^\ta\n  b|", Buffer::outdent, "a\nb|");
        check("  a|b", |b| b.toggle_comment("//"), "  // a|b");
        check("^// a\n //b|", |b| b.toggle_comment("//"), "a\n b|");
    }

    #[test]
    fn a_new_line_goes_after_the_label() {
        let wait = |b: &mut Buffer| assert!(b.apply_fix(0, &Edit::InsertBefore("s_nop 1".into())));
        check("|\tv_nop\r\n", wait, "\t|s_nop 1\r\n\tv_nop\r\n");
        check("|.L1: v_nop a:1", wait, ".L1: |s_nop 1\n     v_nop a:1");
        check("|v_nop // a */ b", wait, "|s_nop 1\nv_nop // a */ b");
        check("|end */ v_nop", wait, "end */ |s_nop 1\n       v_nop");
    }

    #[test]
    fn typing_is_undone_a_word_at_a_time() {
        let type_and_undo = |buffer: &mut Buffer| {
            "s_nop 12".chars().for_each(|c| buffer.type_char(c));
            buffer.undo();
        };
        check("|", type_and_undo, "s_nop |");
    }

    #[test]
    fn new_text_keeps_the_cursor_on_its_line() {
        check("a\nb|é\n", |b| b.set_text("x\na\nbé\n"), "x\na\nb|é\n");
        check("é\nb|b\né", |b| b.set_text("è\nbb\nĩ"), "è\nb|b\nĩ");
    }

    #[test]
    fn find_wraps_and_minds_capitals_only_when_asked() {
        let buffer = Buffer::new("Add add ADD");
        let find = |query, from, forward| buffer.find(query, from, forward).map(|at| at.start);
        assert_eq!([find("add", 1, true), find("add", 9, true)], [Some(4), Some(0)]);
        assert_eq!([find("add", 0, false), find("Add", 1, true)], [Some(8), Some(0)]);
        assert_eq!([find("sub", 0, false), find("", 0, true)], [None, None]);
    }

    #[test]
    fn lines_are_followed_through_edits() {
        let mut buffer = Buffer::new("a\nb\nc\nd\n");
        buffer.replace(4..6, "");
        buffer.replace(1..1, "\nx\ny");
        let forward = [0, 1, 2, 3].map(|line| buffer.shifts.forward(line));
        assert_eq!(forward, [Some(0), Some(3), None, Some(4)]);
        assert_eq!([1, 3, 4].map(|line| buffer.shifts.back(line)), [None, Some(1), Some(3)]);
    }

    proptest! {
        #[test]
        fn any_edits_undo_and_redo(
            text in "[ab \t\r\n中\u{301}]{0,20}",
            steps in prop::collection::vec((0..10, 0..30usize, "[a\r\n é]{0,4}"), 0..20),
        ) {
            let mut buffer = Buffer::new(&text);
            for (kind, offset, words) in steps {
                match kind {
                    0 => buffer.place(offset, false),
                    1 => buffer.place(offset, true),
                    2 => buffer.type_char('x'),
                    3 => buffer.erase(Motion::Left),
                    4 => buffer.erase(Motion::WordRight),
                    5 => buffer.paste(&words),
                    6 => buffer.break_line(),
                    7 => buffer.toggle_comment("#"),
                    8 => buffer.outdent(),
                    _ => buffer.set_text(&words),
                }
            }
            let edited = buffer.rope().to_string();
            while buffer.undo() {}
            prop_assert_eq!(buffer.rope().to_string(), text);
            while buffer.redo() {}
            prop_assert_eq!(buffer.rope().to_string(), edited);
        }
    }
}
