//! A program as it lies in memory: address, encoding and instruction, with labels between.

use std::fmt::Write;
use std::ops::Range;
use std::path::Path;

use super::labels::Labels;
use code_object::{Located, Program, SourceFile, SourceMap, Stretch, demangled};
use diagnostic::{Span, printable};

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
    /// The rows of every executable section.
    pub fn of(program: &Program) -> Self {
        let labels = Labels::of(program);
        let mut rows = Vec::with_capacity(program.code.len());
        for (instruction, located) in program.code.iter().enumerate() {
            let names =
                labels.at(located.address).iter().map(|it| Some(one_line(&demangled(&it.name))));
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

    /// The index of an instruction's row.
    pub fn row_of(&self, instruction: usize) -> usize {
        self.rows.partition_point(|row| row.instruction <= instruction).saturating_sub(1)
    }

    /// The rows of these instructions as text, each with its source line where that changes.
    pub fn render(&self, program: &Program, instructions: Range<usize>) -> String {
        let first = self.rows.partition_point(|row| row.instruction < instructions.start);
        let mut text = String::new();
        let mut last_span = None;
        for row in self.rows[first..].iter().take_while(|row| row.instruction < instructions.end) {
            if let Some(label) = &row.label {
                _ = writeln!(text, "{label}:");
                continue;
            }
            let located = &program.code[row.instruction];
            let stretch = program.source.stretch(located.address);
            let stretch = stretch.filter(|_| !program.source.is_listing);
            let span = stretch.map(|it| it.origin.as_ref().unwrap_or(&it.span));
            let encoding = Self::encoding(located);
            let instruction = self.text(located);
            _ = write!(text, "  {instruction:<57} // {:06x}: ", located.address);
            _ = match span.filter(|_| span != last_span) {
                Some(span) => writeln!(text, "{encoding:<17}  {}", one_line(&span.to_string())),
                None => writeln!(text, "{encoding}"),
            };
            last_span = span;
        }
        text
    }

    /// The listing as the source of the binary at `path`. With it, findings, the stepper and the
    /// profile have lines to speak of, as for any other input.
    pub fn as_source(program: &Program, path: &Path) -> SourceMap {
        let listing = Self::of(program);
        let file = SourceFile::new(path, listing.render(program, 0..usize::MAX).as_bytes());
        let mut map = SourceMap { is_listing: true, ..SourceMap::default() };
        for (line, row) in (1..).zip(&listing.rows) {
            let Located { address, instruction } = &program.code[row.instruction];
            let span = Span::line(file.path.clone(), line);
            if row.label.is_some() {
                let names = listing.labels.at(*address).iter();
                map.outline.labels.extend(names.map(|it| (it.name.clone(), span.clone())));
            } else {
                let addresses = *address..address + instruction.size_bytes();
                map.stretches.push(Stretch { addresses, span, call: None, origin: None });
            }
        }
        map.files.push(file.into());
        map
    }
}

fn one_line(text: &str) -> String {
    printable(text).replace('\n', " ")
}
