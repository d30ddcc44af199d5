//! A source as the C preprocessor leaves it.

use std::sync::Arc;

use super::{CDirective, Statement, statement};
use crate::source::identifiers;
use code_object::SourceFile;

/// The preprocessor's output, with the files that it read.
pub struct Expanded {
    /// As the user wrote them, the main one first.
    pub files: Vec<Arc<SourceFile>>,
    /// Each line's file, its number there, and the text that it became.
    pub lines: Vec<(usize, u32, String)>,
}

impl Expanded {
    /// Those of `names` that the files set or test as the assembler's symbols, and that no
    /// directive of the preprocessor mentions.
    pub fn symbols_among<'a>(&self, names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
        let is_symbol = |name: &str, statement: &Statement| {
            let is_test = statement.is(&[".ifdef", ".ifndef", ".ifnotdef"]);
            statement.assigned() == Some(name) || is_test && statement.first_name() == name
        };
        let is_used_so = |name: &str, file: &Arc<SourceFile>| {
            let lines = file.lines().filter(|line| line.contains(name)).map(|line| (0, 0, line));
            statement::split(lines).statements.iter().any(|it| is_symbol(name, it))
        };
        let is_macro = |name: &str| {
            let directives = self.files.iter().flat_map(|it| it.lines()).filter_map(CDirective::of);
            let mut tests = directives.filter(|it| it.name.contains("if") || it.name == "define");
            tests.any(|it| identifiers(it.operands).any(|word| word == name))
        };
        names
            .filter(|name| self.files.iter().any(|file| is_used_so(name, file)) && !is_macro(name))
            .collect()
    }
}
