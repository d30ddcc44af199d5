//! Tells the C preprocessor's directives from comments. To the assembler, both are comments.

use crate::source::identifiers;
use code_object::SourceFile;

/// A line that starts with `#` and a word. It may be no more than a comment.
#[derive(Clone, Copy)]
pub struct CDirective<'a> {
    pub name: &'a str,
    /// Without any comment.
    pub operands: &'a str,
    /// Whether there is a space after the `#`, as there is in nearly every comment.
    is_spaced: bool,
}

impl<'a> CDirective<'a> {
    /// Splits a line, if it starts with `#`.
    pub fn of(line: &'a str) -> Option<Self> {
        let after_hash = line.trim_start().strip_prefix('#')?;
        let text = after_hash.trim_start();
        let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let (name, rest) = text.split_at(end.unwrap_or(text.len()));
        let comment = ["//", "/*", ";"].iter().filter_map(|mark| rest.find(mark)).min();
        let operands = rest[..comment.unwrap_or(rest.len())].trim();
        Some(Self { name, operands, is_spaced: text.len() < after_hash.len() })
    }

    /// The file that it includes, if that is written out.
    pub fn header(self) -> Option<&'a str> {
        let operands = Some(self.operands).filter(|_| self.includes())?;
        operands.strip_prefix(['"', '<'])?.strip_suffix(['"', '>'])
    }

    /// The first of these lines of `file` that is meant for the preprocessor and would change the code.
    pub fn first_in(file: &'a SourceFile, lines: &[u32]) -> Option<(u32, Self)> {
        let all = || lines.iter().filter_map(|&line| Some((line, Self::of(file.line(line)?)?)));
        let has_endif = all().any(|(_, it)| it.name == "endif" && it.operands.is_empty());
        all().find(|(_, directive)| directive.is_meant(has_endif))
    }

    fn includes(self) -> bool {
        matches!(self.name, "include" | "include_next" | "import" | "embed")
    }

    fn is_meant(self, has_endif: bool) -> bool {
        let first = identifiers(self.operands).next().filter(|it| self.operands.starts_with(it));
        let is_one_name = first == Some(self.operands);
        match (self.name, self.is_spaced) {
            ("ifdef" | "ifndef" | "elifdef" | "elifndef" | "undef", true) => is_one_name,
            ("ifdef" | "ifndef" | "elifdef" | "elifndef" | "undef" | "define", false) => {
                first.is_some()
            }
            ("if" | "elif", false) => has_endif || is_expression(self.operands),
            ("else" | "endif", false) => self.operands.is_empty(),
            ("error", false) => true,
            // People comment in pseudo-code, such as `# if lane < 4`, but not with macros' names.
            ("if" | "elif", true) => {
                let mut words = identifiers(self.operands).filter(|word| *word != "defined");
                let is_tested = self.operands.contains("defined") || words.all(is_macro_like);
                has_endif && is_tested && is_expression(self.operands)
            }
            ("define", true) => {
                let value = first.map(|name| &self.operands[name.len()..]).unwrap_or_default();
                first.is_some_and(is_macro_like) && (value.starts_with('(') || is_expression(value))
            }
            (_, is_spaced) => {
                self.header().is_some() || self.includes() && is_one_name && !is_spaced
            }
        }
    }
}

fn is_macro_like(word: &str) -> bool {
    word.starts_with(|c: char| c == '_' || c.is_ascii_digit()) || !word.contains(char::is_lowercase)
}

/// Whether no two words stand side by side, as they do in prose.
fn is_expression(text: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let pieces = || text.split_whitespace();
    !pieces().zip(pieces().skip(1)).any(|(left, right)| {
        left.ends_with(is_word) && right.starts_with(is_word) && !left.ends_with("defined")
    })
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn is_found(text: &str) -> bool {
        let file = SourceFile::new(Path::new("k.s"), text.as_bytes());
        CDirective::first_in(&file, &[1, 2, 3]).is_some()
    }

    #[test]
    fn directives_are_found() {
        for text in [
            "#if 0",
            "  #if defined A && !defined(b) // why",
            "#if(A)",
            "#ifdef __gfx90a__",
            "# ifndef guard",
            "# if N > 4\n# endif",
            "#else",
            "#endif /* A */",
            "#define load(x) v_mov_b32 x, 0",
            "#  define TILE 16",
            "#undef A",
            "# include <a.h>",
            "#include HEADER",
            "#error no such target",
        ] {
            assert!(is_found(text), "{text}");
        }
    }

    #[test]
    fn comments_and_line_markers_are_not() {
        for text in [
            "# if the lane is off, skip it",
            "#if the lane is off, skip it",
            "# if lane < 4\n# else\n# endif",
            "# if EXEC == 0",
            "# define the registers",
            "# define LDS offsets for each wave",
            "# include the tail",
            "# error handling",
            "#iffy",
            "# 12 \"k.S\" 2",
            "#line 12",
            "#pragma once",
            "####",
        ] {
            assert!(!is_found(text), "{text}");
        }
    }
}
