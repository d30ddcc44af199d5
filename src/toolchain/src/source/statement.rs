//! Splits a file into statements, by the same rules for comments and strings as LLVM's lexer.

use std::ops::Range;

use diagnostic::Diagnostic;

/// One logical line. A block comment can make it longer than one line of the file.
#[derive(Clone, Debug)]
pub struct Statement {
    /// An index into the source's files.
    pub file: usize,
    pub line: u32,
    /// The text, with comments blanked out so that columns stay as they were.
    pub code: String,
    /// The mnemonic or directive, after any labels.
    head: Range<usize>,
    pub role: Role,
}

/// How a statement takes part in the build.
#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    Ordinary,
    /// A line between `.amdhsa_kernel` and its end.
    Descriptor,
    /// A line between `.amdgpu_metadata` and its end.
    Metadata,
    /// Assembly stops with this finding if it gets here, which conditionals may prevent.
    Refused(Box<Diagnostic>),
}

impl Statement {
    fn new(file: usize, line: u32, mut code: String) -> Self {
        code.truncate(code.trim_end().len());
        let mut rest = code.as_str();
        while let Some((_, after)) = split_label(rest) {
            rest = after;
        }
        let start = code.len() - rest.trim_start().len();
        let head = start..start + name_length(rest.trim_start());
        Self { file, line, code, head, role: Role::Ordinary }
    }

    /// The mnemonic, directive or macro name. It is empty on a line of labels alone.
    pub fn head(&self) -> &str {
        &self.code[self.head.clone()]
    }

    /// Whether the head is one of these directives, in any case.
    pub fn is(&self, directives: &[&str]) -> bool {
        directives.iter().any(|name| name.eq_ignore_ascii_case(self.head()))
    }

    /// Whether it is `.if` or one of its kin, such as `.ifdef`.
    pub fn is_conditional(&self) -> bool {
        self.head().get(..3).is_some_and(|it| it.eq_ignore_ascii_case(".if"))
    }

    /// All that follows the head.
    pub fn operands(&self) -> &str {
        self.code[self.head.end..].trim_start()
    }

    /// The first operand, where that is a name, without any quotes.
    pub fn first_name(&self) -> &str {
        let operands = self.operands();
        operands[..name_length(operands)].trim_matches('"')
    }

    /// The text before the head.
    pub fn label_text(&self) -> &str {
        &self.code[..self.head.start]
    }

    /// The labels that it defines.
    pub fn labels(&self) -> impl Iterator<Item = &str> {
        std::iter::successors(split_label(&self.code), |(_, rest)| split_label(rest))
            .map(|(label, _)| label.trim_matches('"'))
    }

    /// Whether it has the form `NAME = VALUE`.
    pub fn is_assignment(&self) -> bool {
        self.operands().starts_with('=')
    }

    /// The symbol that it gives a value, which a later statement could change.
    pub fn assigned(&self) -> Option<&str> {
        let by_directive = self.is(&[".set", ".equ"]).then(|| self.first_name());
        by_directive.or_else(|| self.is_assignment().then(|| self.head()))
    }

    /// Whether a string runs to the end of the line. LLVM would read on, into the lines below.
    pub fn has_open_string(&self) -> bool {
        let code = self.code.replace("\\\\", "").replace("\\\"", "").replace("'\"'", "");
        code.matches('"').count() % 2 == 1
    }

    /// Changes what follows the head.
    pub fn set_operands(&mut self, operands: &str) {
        self.code.replace_range(self.head.end.., &format!(" {operands}"));
    }
}

/// Whether the character can be part of a symbol.
pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$' | '@' | '?')
}

/// The words of an operand list that could be symbols.
pub fn words(operands: &str) -> impl Iterator<Item = &str> {
    let words = operands.split(|c| !is_name_char(c) || c == '@');
    words.filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()))
}

/// Whether an operand is half a register, such as `v1.h`.
pub fn names_half(operands: &str) -> bool {
    operands.match_indices('.').any(|(dot, _)| {
        let after = operands[dot + 1..].strip_prefix(['l', 'h']);
        operands[..dot].ends_with(|c: char| c.is_ascii_digit() || c == ']' || c == ')')
            && after.is_some_and(|after| !after.starts_with(is_name_char))
    })
}

/// The length of the name at the start of `text`. It may be quoted or hold macro arguments.
fn name_length(text: &str) -> usize {
    if text.starts_with('"') {
        return string_length(text);
    }
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(is_name_char);
        match ["\\()", "\\+", "\\", "&"].iter().find_map(|joint| rest.strip_prefix(joint)) {
            Some(after) => rest = after,
            None => return text.len() - rest.len(),
        }
    }
}

fn split_label(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let (name, rest) = text.split_at(name_length(text));
    let rest = rest.trim_start().strip_prefix(':')?;
    (!name.is_empty() && !rest.starts_with(':')).then_some((name, rest))
}

/// The length of the string that opens `text`, or of all of it if the string is not closed.
fn string_length(text: &str) -> usize {
    let mut bytes = text.bytes().enumerate().skip(1);
    while let Some((index, byte)) = bytes.next() {
        match byte {
            b'"' => return index + 1,
            b'\\' => _ = bytes.next(),
            _ => {}
        }
    }
    text.len()
}

/// The contents of the strings in `text`.
pub fn strings(mut text: &str) -> impl Iterator<Item = String> {
    std::iter::from_fn(move || {
        text = &text[text.find('"')?..];
        let string;
        (string, text) = text.split_at(string_length(text));
        let inner = string[1..].strip_suffix('"')?;
        Some(inner.replace("\\\"", "\"").replace("\\\\", "\\"))
    })
}

/// `bytes` as a string that the assembler reads back exactly.
pub fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        let digit = |shift: u8| char::from(b'0' + (byte >> shift & 7));
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => text.push(byte.into()),
            _ => text.extend(['\\', digit(6), digit(3), digit(0)]),
        }
    }
    text + "\""
}

/// Some text, split up.
#[derive(Default)]
pub struct Split {
    /// Blank ones included.
    pub statements: Vec<Statement>,
    /// The line of a comment that is left open.
    pub open_comment: Option<u32>,
    /// The lines that are comments because they start with `#`.
    pub hash_lines: Vec<u32>,
}

/// Splits lines, each given with its file's index and its number.
pub fn split<'a>(lines: impl Iterator<Item = (usize, u32, &'a str)>) -> Split {
    let mut split = Split::default();
    let mut code = String::new();
    let mut first_line = 0;
    for (file, line, text) in lines {
        if code.trim().is_empty() {
            code.clear();
            first_line = line;
        }
        if split.open_comment.is_none() && text.trim_start().starts_with('#') {
            split.hash_lines.push(line);
        }
        append_code(&mut code, text, line, &mut split.open_comment);
        if split.open_comment.is_none() {
            split.statements.push(Statement::new(file, first_line, std::mem::take(&mut code)));
        }
    }
    split
}

fn append_code(code: &mut String, mut text: &str, line: u32, open_comment: &mut Option<u32>) {
    while !text.is_empty() {
        if open_comment.is_some() {
            let end = text.find("*/").map(|end| end + 2);
            let comment;
            (comment, text) = text.split_at(end.unwrap_or(text.len()));
            code.extend(comment.chars().map(|_| ' '));
            *open_comment = open_comment.filter(|_| end.is_none());
            continue;
        }
        let special = text.bytes().position(|byte| b";/#\"'".contains(&byte));
        let plain;
        (plain, text) = text.split_at(special.unwrap_or(text.len()));
        code.push_str(plain);
        let length = match text.as_bytes() {
            [] | [b';', ..] | [b'/', b'/', ..] => return,
            [b'#', ..] if code.trim().is_empty() || code.trim_end().ends_with(':') => return,
            [b'/', b'*', ..] => {
                *open_comment = Some(line);
                code.push_str("  ");
                text = &text[2..];
                continue;
            }
            [b'"', ..] => string_length(text),
            [b'\'', b'\\', _, b'\'', ..] => 4,
            [b'\'', _, b'\'', ..] => 3,
            _ => 1,
        };
        code.push_str(&text[..length]);
        text = &text[length..];
    }
}

/// The words of a text that the C preprocessor could take for macros.
pub fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// A name and its value.
pub type Define = (String, String);

#[cfg(test)]
mod tests {
    use super::*;

    fn check(text: &str, expected: &[(u32, &str, &str)]) {
        let statements =
            split((1..).zip(text.lines()).map(|(line, text)| (0, line, text))).statements;
        let found: Vec<_> =
            statements.iter().map(|it| (it.line, it.head(), it.operands())).collect();
        assert_eq!(found, expected);
    }

    #[test]
    fn comments_end_where_llvm_ends_them() {
        check("s_nop 1 ; a /* b\n# c", &[(1, "s_nop", "1"), (2, "", "")]);
        check(".ascii \"a;\\\"//\" // b", &[(1, ".ascii", "\"a;\\\"//\"")]);
        check(".byte ';', 4/2;c", &[(1, ".byte", "';', 4/2")]);
        check("/* a\n*/ s_nop/*\n*/1", &[(2, "s_nop", "1")]);
    }

    #[test]
    fn labels_come_before_the_head() {
        check("a: \"b c\": L_\\@\\()x : s_nop 0", &[(1, "s_nop", "0")]);
        check("v_dual_x :: v_dual_y", &[(1, "v_dual_x", ":: v_dual_y")]);
        check("tile=4", &[(1, "tile", "=4")]);
    }
}
