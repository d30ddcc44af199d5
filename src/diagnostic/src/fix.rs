//! Fixes, and the one way to apply them.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Span;

/// A mechanical repair.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fix {
    /// What applying it does, such as "use lgkmcnt(1)".
    pub title: String,
    pub span: Span,
    pub edit: Edit,
}

/// A change to the line of a [`Fix`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    /// Adds a line above, indented like this one and after any label on it.
    InsertBefore(String),
    /// Replaces the first `old` on the line. A line that lacks it no longer takes the fix.
    Replace { old: String, new: String },
}

/// What an [`Edit`] does to one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Splice {
    /// The bytes of the line that go.
    pub range: Range<usize>,
    pub text: String,
}

impl Edit {
    /// The change to `line`, or nothing if the line no longer takes it. New lines end in `line_end`.
    pub fn splice(&self, line: &str, line_end: &str) -> Option<Splice> {
        match self {
            Self::Replace { old, new } => {
                let start = line.find(old)?;
                Some(Splice { range: start..start + old.len(), text: new.replace('\n', line_end) })
            }
            Self::InsertBefore(added) => {
                // The new code goes after the labels, so that a jump to them runs it.
                let start = line.len() - without_labels(without_comment_end(line)).len();
                let blank = |c| if c == '\t' { c } else { ' ' };
                let indent: String = line[..start].chars().map(blank).collect();
                let text = added.lines().flat_map(|added| [added, line_end, &indent]).collect();
                Some(Splice { range: start..start, text })
            }
        }
    }

    /// `line` with the change made.
    pub fn applied_to(&self, line: &str, line_end: &str) -> Option<String> {
        let Splice { range, text } = self.splice(line, line_end)?;
        Some([&line[..range.start], &text, &line[range.end..]].concat())
    }
}

/// The text of a file with fixes applied. Nothing comes back if one of them does not fit its line.
pub fn apply_fixes<'a>(text: &str, fixes: impl IntoIterator<Item = &'a Fix>) -> Option<String> {
    // A line grows in place, so that every fix still finds its own by number.
    let mut lines: Vec<String> = text.split_inclusive('\n').map(String::from).collect();
    for fix in fixes {
        let line = lines.get_mut((fix.span.line as usize).checked_sub(1)?)?;
        let line_end = if line.ends_with("\r\n") { "\r\n" } else { "\n" };
        *line = fix.edit.applied_to(line, line_end)?;
    }
    Some(lines.concat())
}

/// What follows a line's indentation and labels.
fn without_labels(line: &str) -> &str {
    let in_label = |c: char| c.is_alphanumeric() || "_.$\\@()".contains(c);
    let mut rest = line.trim_start();
    while let Some(after) = rest.trim_start_matches(in_label).strip_prefix(':') {
        rest = after.trim_start();
    }
    rest
}

/// A line from after the end of a block comment that began above it.
fn without_comment_end(line: &str) -> &str {
    let end = line
        .split_once("*/")
        .filter(|(before, _)| !before.contains("/*") && !before.contains("//"));
    end.map(|(_, code)| code).filter(|code| !code.trim().is_empty()).unwrap_or(line)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn fix(line: u32, edit: Edit) -> Fix {
        Fix { title: String::new(), span: Span::line(Path::new("k.s"), line), edit }
    }

    #[test]
    fn fixes_keep_their_lines_labels_and_line_ends() {
        let insert = fix(1, Edit::InsertBefore("wait\nnop".into()));
        let replace = fix(2, Edit::Replace { old: "1".into(), new: "0".into() });
        let fixed = apply_fixes("a: use\r\n  count 1\r\n", [&insert, &replace]).unwrap();
        assert_eq!(fixed, "a: wait\r\n   nop\r\n   use\r\n  count 0\r\n");
        assert_eq!(apply_fixes("a: use\n  count 2\n", [&replace]), None);
    }
}
