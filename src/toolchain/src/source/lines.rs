//! Reads back the line table that the instrumented text produced.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::instrument::{CALL, RETURN};
use super::{Source, Statement, strings};
use code_object::{CodeObject, LineTable, MacroCall, SourceMap, Stretch};
use diagnostic::Span;

/// A file's index and a line of it.
type Place = (usize, u32);

/// LLVM nests macros 20 deep. A longer chain has lost its returns to another section.
const CALL_DEPTH_LIMIT: usize = 32;

impl Source {
    /// The map of an object that was assembled from [`Source::instrumented`].
    pub fn map(&self, object: &CodeObject) -> SourceMap {
        let stretches = self.stretches(object, &object.line_table().unwrap_or_default());
        let files = self.files.clone();
        let mut map = SourceMap { files, stretches, outline: self.outline(), is_listing: false };
        if !self.recalled.is_empty() {
            self.part_recalled(&mut map);
        }
        map
    }

    fn stretches(&self, object: &CodeObject, table: &LineTable) -> Vec<Stretch> {
        // DWARF 5 puts a file of its own before ours.
        let first_file = table.files.len().saturating_sub(self.files.len());
        let in_macros = self.lines_in_macros();
        let origins = self.origins();
        let mut calls: Vec<Arc<MacroCall>> = Vec::new();
        let mut stretches = Vec::new();
        for (row, next) in table.rows.iter().zip(table.rows.iter().skip(1)) {
            let place = (row.file.wrapping_sub(first_file), row.line);
            let Some(file) = self.files.get(place.0).filter(|_| row.line != 0) else { continue };
            let span = Span::line(file.path.clone(), row.line);
            if !in_macros.contains(&place) || calls.len() > CALL_DEPTH_LIMIT {
                calls.clear();
            } else if row.column == RETURN {
                let opened = calls.iter().rposition(|call| call.span == span);
                calls.truncate(opened.unwrap_or(calls.len()));
            }
            let call = calls.last().cloned();
            if row.column == CALL {
                calls.push(Arc::new(MacroCall { span: span.clone(), caller: call.clone() }));
            }
            let in_code = || object.section_at(row.address).is_some_and(|it| it.executable);
            if row.address < next.address && in_code() {
                let addresses = row.address..next.address;
                let origin = origins.get(&place).cloned();
                stretches.push(Stretch { addresses, span, call, origin });
            }
        }
        stretches
    }

    fn lines_in_macros(&self) -> FxHashSet<Place> {
        let mut depth = 0_usize;
        let inside = |statement: &&Statement| {
            depth += usize::from(statement.is(&[".macro"]));
            depth = depth.saturating_sub(usize::from(statement.is(&[".endm", ".endmacro"])));
            depth > 0
        };
        self.statements.iter().filter(inside).map(|it| (it.file, it.line)).collect()
    }

    /// For each statement, the line that the source's own last `.loc` names.
    fn origins(&self) -> FxHashMap<Place, Span> {
        let mut files: FxHashMap<&str, Arc<Path>> = FxHashMap::default();
        let mut origins = FxHashMap::default();
        let mut current = None;
        for statement in &self.statements {
            let number = || statement.first_name();
            if statement.is(&[".file"]) {
                let folder = self.files[statement.file].path.parent().unwrap_or(Path::new(""));
                let path: PathBuf = strings(statement.operands()).take(2).collect();
                files.insert(number(), folder.join(path).components().collect::<PathBuf>().into());
            } else if statement.is(&[".loc"]) {
                let line = statement.operands().split_whitespace().nth(1);
                let line = line.and_then(|line| line.parse().ok()).filter(|&line| line != 0);
                current = files.get(number()).zip(line).map(|it| Span::line(it.0.clone(), it.1));
            } else if let Some(span) = &current {
                origins.insert((statement.file, statement.line), span.clone());
            }
        }
        origins
    }
}
