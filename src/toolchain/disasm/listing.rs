//! A program as it lies in memory: address, encoding and instruction, with labels between.

use std::fmt::Write;
use std::ops::Range;

use super::labels::Labels;
use crate::diagnostic::printable;
use crate::object::{Located, Program, demangled};

/// The rows of a whole program. Their text is made on demand, since a screen shows few of them.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// In order of address.
    pub rows: Vec<Row>,
    labels: Labels,
}

/// An instruction, or a label on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// An index into [`Program::code`].
    pub instruction: usize,
    /// Demangled.
    pub label: Option<String>,
}

impl Listing {
    pub fn of(program: &Program) -> Self {
        let labels = Labels::of(program);
        let mut rows = Vec::with_capacity(program.code.len());
        for (instruction, located) in program.code.iter().enumerate() {
            let names =
                labels.at(located.address).iter().map(|it| Some(demangled(&it.name).into()));
            rows.extend(names.chain([None]).map(|label| Row { instruction, label }));
        }
        Self { rows, labels }
    }

    /// An instruction's text, with its branch target by name.
    pub fn text(&self, located: &Located) -> String {
        self.labels.text(located)
    }

    /// An instruction's words, in hexadecimal.
    pub fn encoding(located: &Located) -> String {
        let words: Vec<_> =
            located.instruction.words.iter().map(|it| format!("{it:08x}")).collect();
        words.join(" ")
    }

    /// The rows of these instructions as text, each with its source line where that changes.
    pub fn render(&self, program: &Program, instructions: Range<usize>) -> String {
        let first = self.rows.partition_point(|row| row.instruction < instructions.start);
        let (mut text, mut last_span) = (String::new(), None);
        for row in self.rows[first..].iter().take_while(|row| row.instruction < instructions.end) {
            if let Some(label) = &row.label {
                _ = writeln!(text, "{}:", printable(label));
                continue;
            }
            let Some(located) = program.code.get(row.instruction) else { break };
            let span =
                program.source.origin(located.address).or(program.source.span(located.address));
            let (encoding, instruction) = (Self::encoding(located), self.text(located));
            let line = format!("  {:06x}  {encoding:<17}  {instruction}", located.address);
            _ = match span.as_ref().filter(|_| span != last_span) {
                Some(span) => writeln!(text, "{line:<79} // {}", printable(&span.to_string())),
                None => writeln!(text, "{line}"),
            };
            last_span = span;
        }
        text
    }
}
