//! A layout drawn in characters, for the workbench and the command line to colour.
//!
//! In both strips a character is one byte, so a dword of the segment and the SGPR that it lands in
//! look the same. The fill tells how an argument arrives, with or without colour.

use isa::Feature;
use std::collections::BTreeMap;
use std::ops::Range;

use super::{AXES, Content, EntryValue, Holding, How, Layout, overlap};
use code_object::UserSgpr;
use diagnostic::counted;

/// One row of a strip.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StripRow {
    /// Its first offset or register.
    pub label: String,
    pub pieces: Vec<(Owner, String)>,
}

/// What a stretch of a strip stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// An index into [`Layout::args`].
    Argument(usize),
    Entry(EntryValue),
    Nobody,
}

/// One row of the table of arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TableRow {
    Argument(usize),
    Padding(Range<u32>),
}

/// The most that HIP passes. The table lists arguments that lie beyond.
const DRAWN_BYTES: u32 = 4096;
const LABEL_COLUMNS: usize = 4;

impl How {
    /// The character that stands for it.
    pub fn fill(self) -> char {
        match self {
            Self::Preloaded => '█',
            Self::Split => '▚',
            Self::Loaded => '░',
            Self::Unused => '_',
            Self::Unknown => '?',
        }
    }
}

impl Layout {
    /// The arguments and the holes between them, in order of offset.
    pub fn table(&self) -> Vec<TableRow> {
        let args = (0..self.args.len()).map(TableRow::Argument);
        let mut rows: Vec<_> =
            args.chain(self.padding().into_iter().map(TableRow::Padding)).collect();
        rows.sort_by_key(|row| match row {
            TableRow::Argument(index) => self.args[*index].bytes.start,
            TableRow::Padding(bytes) => bytes.start,
        });
        rows
    }

    /// The same without the arguments that only pad, such as `_pad3`, and how many those are.
    pub fn folded_table(&self) -> (Vec<TableRow>, usize) {
        let pads = |slot: &crate::Slot| {
            let stem =
                slot.name.trim_matches(|c: char| c == '_' || c.is_ascii_digit()).to_lowercase();
            let is_named =
                ["pad", "padding", "reserved"].iter().any(|it| stem.rsplit('_').next() == Some(it));
            let is_unread = matches!(slot.how, How::Unused | How::Unknown);
            is_named || is_unread && slot.name.starts_with("_p") && stem == "p"
        };
        let mut rows = self.table();
        let all = rows.len();
        rows.retain(|row| !matches!(row, &TableRow::Argument(index) if pads(&self.args[index])));
        let folded = all - rows.len();
        (rows, folded)
    }

    /// Such as "5 of 14 dwords preloaded".
    pub fn budget_text(&self) -> String {
        match self.target.processor.has(Feature::KernargPreload) {
            true => format!(
                "{} of {} preloaded",
                self.preload_length(),
                counted(self.preload_budget(), "dword")
            ),
            false => format!("{} cannot preload", self.target.processor.name),
        }
    }

    /// What each SGPR first receives, from the dispatcher or from a load.
    pub fn arrivals(&self) -> Vec<Holding> {
        let mut contents = BTreeMap::new();
        for load in self.loads.iter().rev().filter(|load| !load.fallback) {
            let offsets = load.bytes.clone().step_by(4);
            let dwords = offsets.map(|start| Content::Bytes(start..load.bytes.end.min(start + 4)));
            contents.extend(load.sgprs.clone().zip(dwords));
        }
        for register in &self.entry.registers {
            let sgprs = register.place.sgprs().unwrap_or_default();
            contents.extend(sgprs.map(|sgpr| (sgpr, Content::Entry(register.value))));
        }
        contents
            .extend(self.entry.preloaded().map(|(sgpr, at)| (sgpr, Content::Bytes(at..at + 4))));
        contents
            .into_iter()
            .map(|(sgpr, content)| Holding { sgpr, content, certain: true })
            .collect()
    }

    /// The segment as a strip that fits in `columns`.
    pub fn byte_strip(&self, columns: usize) -> Vec<StripRow> {
        let end = self.args.iter().map(|slot| slot.bytes.end).fold(self.kernarg_bytes, u32::max);
        self.rows(self.cells(0..end.min(DRAWN_BYTES)), columns, |byte| byte.to_string())
    }

    /// These SGPRs, in order, as a strip that fits in `columns`. What only some paths leave is filled
    /// with question marks.
    pub fn sgpr_strip(&self, holdings: &[Holding], columns: usize) -> Vec<StripRow> {
        let mut cells = Vec::new();
        for Holding { sgpr, content, certain } in holdings {
            cells.resize(4 * *sgpr as usize, (Owner::Nobody, '·'));
            let own = match content {
                Content::Bytes(bytes) => self.cells(bytes.clone()),
                Content::Entry(value) => vec![(Owner::Entry(*value), '─'); 4],
            };
            cells.extend(
                own.into_iter().map(|(owner, fill)| (owner, if *certain { fill } else { '?' })),
            );
        }
        self.rows(cells, columns, |cell| format!("s{}", cell / 4))
    }

    fn cells(&self, bytes: Range<u32>) -> Vec<(Owner, char)> {
        let mut cells = vec![(Owner::Nobody, '·'); bytes.len()];
        let preloaded = self.entry.preloaded().map(|(_, offset)| offset..offset + 4);
        let preloaded = preloaded.reduce(|first, last| first.start..last.end).unwrap_or_default();
        for (index, slot) in self.args.iter().enumerate() {
            for byte in overlap(&slot.bytes, &bytes).unwrap_or_default() {
                let how = match slot.how {
                    How::Split if preloaded.contains(&byte) => How::Preloaded,
                    How::Split if slot.loads.is_empty() => How::Unused,
                    How::Split => How::Loaded,
                    how => how,
                };
                cells[(byte - bytes.start) as usize] = (Owner::Argument(index), how.fill());
            }
        }
        cells
    }

    /// Breaks a strip into rows of a power of two, and leaves out those with nothing in them.
    fn rows(
        &self,
        cells: Vec<(Owner, char)>,
        columns: usize,
        label: fn(usize) -> String,
    ) -> Vec<StripRow> {
        let width = 1 << columns.saturating_sub(LABEL_COLUMNS + 1).clamp(8, 64).ilog2();
        let piece = |run: &[(Owner, char)]| {
            // A name is cut to leave a byte of fill.
            let mut text = abbreviated(&self.short_name(run[0].0), run.len().max(2) - 1);
            text.extend(run[text.len()..].iter().map(|cell| cell.1));
            (run[0].0, text)
        };
        let rows = cells.chunks(width).enumerate();
        rows.filter(|(_, row)| row.iter().any(|cell| cell.0 != Owner::Nobody))
            .map(|(number, row)| StripRow {
                label: format!("{:>LABEL_COLUMNS$} ", label(number * width)),
                pieces: row.chunk_by(|a, b| a.0 == b.0).map(piece).collect(),
            })
            .collect()
    }

    fn short_name(&self, owner: Owner) -> String {
        match owner {
            Owner::Argument(index) => self.args[index].name.trim_start_matches("hidden_").into(),
            Owner::Entry(EntryValue::WorkgroupId(axis)) => format!("wg{}", AXES[axis]),
            Owner::Entry(EntryValue::User(UserSgpr::DispatchId)) => "id".into(),
            Owner::Entry(EntryValue::WorkgroupInfo) => "inf".into(),
            Owner::Entry(value) => value.to_string().split(' ').next().unwrap_or_default().into(),
            Owner::Nobody => String::new(),
        }
    }
}

/// A name in at most `width` ASCII characters. Long names mostly differ in their last word, so one
/// of several words gives their initials: `strideA0` becomes `sA0`.
fn abbreviated(name: &str, width: usize) -> String {
    let name: Vec<char> =
        name.chars().map(|c| if c.is_ascii_graphic() { c } else { '_' }).collect();
    let starts_word =
        |pair: &&[char]| pair[1] != '_' && (pair[0] == '_' || !pair[1].is_ascii_lowercase());
    let later: Vec<char> = name.windows(2).filter(starts_word).map(|pair| pair[1]).collect();
    if name.len() <= width {
        return name.into_iter().collect();
    }
    let later = &later[later.len().saturating_sub(width - 1)..];
    let first_word = name.windows(2).take_while(|pair| !starts_word(pair)).count() + 1;
    name[..first_word.min(width - later.len())].iter().chain(later).collect()
}

#[cfg(test)]
mod tests {
    use super::abbreviated;

    #[test]
    fn long_names_keep_what_tells_them_apart() {
        let names = ["strideA0", "SizesFree12", "block_count_x", "alpha", "ptr_A", "n", "é中"];
        assert_eq!(
            names.map(|it| abbreviated(it, 3)),
            ["sA0", "S12", "bcx", "alp", "ptA", "n", "__"]
        );
    }
}
