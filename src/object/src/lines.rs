//! The DWARF line table, which ties addresses to lines of source.

use std::path::PathBuf;

use gimli::{DebugLineOffset, EndianSlice, LittleEndian, SectionId};

use super::{CodeObject, ObjectError};

/// Every line program of a code object, run.
#[derive(Clone, Debug, Default)]
pub struct LineTable {
    /// Each file joined to its folder. A relative path starts from where the tool ran.
    pub files: Vec<PathBuf>,
    /// Those of the code alone, in order of address, and in the table's order at one address. Each holds until the next.
    pub rows: Vec<LineRow>,
}

/// The place in the source of the code from one address on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineRow {
    pub address: u64,
    /// An index into [`LineTable::files`], unless the table is damaged.
    pub file: usize,
    /// Counted from 1. It is 0 for code with no line, and at the end of a run of code.
    pub line: u32,
    /// Counted from 1, or 0.
    pub column: u32,
    /// Whether it only marks the end of a run of code.
    pub end_sequence: bool,
}

type Slice<'a> = EndianSlice<'a, LittleEndian>;

/// Paths longer than Linux's `PATH_MAX` name no file.
const PATH_LIMIT: usize = 4096;
const FILE_LIMIT: usize = 1 << 16;

impl CodeObject {
    /// The line table, which is empty for an object built without one.
    pub fn line_table(&self) -> Result<LineTable, ObjectError> {
        let contents = |id: SectionId| self.section(id.name()).map(|it| self.contents(it));
        let slice = |id| Slice::new(contents(id).unwrap_or_default(), LittleEndian);
        let length = slice(SectionId::DebugLine).len();
        let read = || {
            let dwarf = gimli::Dwarf::load(|id| gimli::Result::Ok(slice(id)))?;
            let mut table = LineTable::default();
            let mut offset = 0;
            while offset < length {
                offset += table.add_program(&dwarf, offset)?;
            }
            // Sections that are not loaded start at address 0, so a long one overlaps the code.
            let is_code = |run: &&[LineRow]| {
                self.section_at(run[0].address).is_some_and(|section| section.executable)
            };
            let runs = table.rows.split_inclusive(|row| row.end_sequence);
            table.rows = runs.filter(is_code).flatten().copied().collect();
            // Where one run ends at the start of another, the start must come last.
            table.rows.sort_by_key(|row| (row.address, !row.end_sequence));
            Ok(table)
        };
        read().map_err(|error: gimli::Error| ObjectError::damaged(format!("line table: {error}")))
    }
}

impl LineTable {
    /// Runs the line program at `offset`, and returns its length.
    fn add_program(&mut self, dwarf: &gimli::Dwarf<Slice>, offset: usize) -> gimli::Result<usize> {
        let program = dwarf.debug_line.program(DebugLineOffset(offset), 8, None, None)?;
        let header = program.header();
        let length = header.unit_length() + usize::from(header.format().initial_length_size());
        let text = |value| {
            let name = dwarf.attr_line_string(value)?.slice();
            gimli::Result::Ok(PathBuf::from(&*String::from_utf8_lossy(
                name.get(..PATH_LIMIT).unwrap_or(name),
            )))
        };
        let first_file = self.files.len();
        for file in header.file_names().iter().take(FILE_LIMIT.saturating_sub(first_file)) {
            let folder = file.directory(header).map(text).transpose()?.unwrap_or_default();
            self.files.push(folder.join(text(file.path_name())?));
        }
        // Files are numbered from 1 before DWARF 5, and from 0 since.
        let first_index = u64::from(header.version() < 5);
        let mut rows = program.rows();
        while let Some((_, row)) = rows.next_row()? {
            let line = row.line().filter(|_| !row.end_sequence());
            self.rows.push(LineRow {
                address: row.address(),
                end_sequence: row.end_sequence(),
                file: first_file
                    .saturating_add(row.file_index().wrapping_sub(first_index) as usize),
                line: line.map_or(0, |line| line.get() as u32),
                column: match row.column() {
                    gimli::ColumnType::Column(column) => column.get() as u32,
                    gimli::ColumnType::LeftEdge => 0,
                },
            });
        }
        Ok(length)
    }
}
