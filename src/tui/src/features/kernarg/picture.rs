//! Draws a layout in the kernarg pane: a table of arguments over the entry registers and the strips.
//!
//! In a small pane the table scrolls, and each strip shows the rows round the selected argument.

use ratatui::text::{Line, Span};

use crate::kit::canvas::{Canvas, packed};
use crate::kit::table::{Column, Table};
use crate::kit::theme::{Theme, series};
use abi::{EntryRegister, EntryValue, Holding, How, Layout, Owner, Slot, StripRow, TableRow};

/// The column that says in a word how an argument arrives.
const HOW: usize = 3;

/// What differs between the kernel's own layout and the planner's.
pub struct Picture<'a> {
    pub layout: &'a Layout,
    pub rows: Vec<TableRow>,
    /// For each argument, the one of the kernel's own whose colour it has.
    pub origins: Vec<usize>,
    /// The table's last columns, each with a cell for each argument. Later ones go first.
    pub columns: Vec<(&'static str, Vec<String>)>,
    /// What the SGPR strip shows.
    pub caption: String,
    pub sgprs: Vec<Holding>,
    /// The argument to keep in sight while the pane does not have the focus.
    pub in_use: Option<usize>,
    /// What follows the strips, if there is room.
    pub remarks: Vec<String>,
}

fn scope(how: How) -> &'static str {
    match how {
        How::Preloaded | How::Split => "kernarg.preloaded",
        How::Loaded => "kernarg.loaded",
        How::Unused | How::Unknown => "kernarg.unused",
    }
}

impl Picture<'_> {
    /// Fills the canvas, with the selection that `table` holds.
    pub fn draw(&self, table: &Table, canvas: &mut Canvas) {
        let layout = self.layout;
        let theme = canvas.theme.clone();
        let width = canvas.width();
        let rows = &self.rows;
        let selected = match rows.get(table.selected()) {
            _ if !canvas.focused && self.in_use.is_some() => {
                self.in_use.map_or(Owner::Nobody, Owner::Argument)
            }
            Some(&TableRow::Argument(index)) => Owner::Argument(index),
            _ => Owner::Nobody,
        };
        let quiet = |text: &str| Line::from(theme.span("ui.muted", text));
        let strip = |caption: &str, rows: Vec<StripRow>| {
            let has = |row: &StripRow| row.pieces.iter().any(|it| it.0 == selected);
            let focus = rows.iter().position(has).filter(|_| selected != Owner::Nobody);
            let lit = Some(selected).filter(|&it| canvas.focused && it != Owner::Nobody);
            let rows = rows.into_iter().map(|row| self.strip_row(row, lit, &theme)).collect();
            Section { caption: Some(quiet(caption)), rows, focus: focus.unwrap_or(0) }
        };
        let plain = |items| Section { caption: None, rows: packed(items, width), focus: 0 };
        let Grid { columns, cells, displaced } = self.grid(rows, &theme, width);
        let kinds = [How::Preloaded, How::Split, How::Loaded, How::Unused, How::Unknown];
        let kinds = kinds.into_iter().filter(|&how| layout.args.iter().any(|it| it.how == how));
        // The glyph has no colour here, as in the table its colour is the argument's.
        let sign = |how: How| theme.span("ui.text", format!("{} ", how.fill()));
        let word = |how: How| theme.span(scope(how), format!("{} ", how.name()));
        let needs_legend = !rows.is_empty() && !matches!(columns[HOW], Column::Left("how"));
        let legend = needs_legend.then(|| kinds.flat_map(|how| [sign(how), word(how)]).collect());
        let sections = [
            plain(displaced.into_iter().chain(legend).collect()),
            plain(self.entry(&theme)),
            strip(&layout.budget_text(), layout.byte_strip(width)),
            strip(&self.caption, layout.sgpr_strip(&self.sgprs, width)),
            plain(self.remarks.iter().map(|it| quiet(it)).collect()),
        ];
        let wanted: usize = sections.iter().map(Section::height).sum();
        let spare = canvas.height().saturating_sub(wanted + rows.len() + 1);
        let height = canvas.height().saturating_sub(wanted).max(canvas.height().div_ceil(2));
        let mut top = canvas.take_top(height.min(rows.len() + 1));
        match rows.len() {
            0 => top.remark("the metadata lists no arguments"),
            count => table.draw(&mut top, &columns, count, |row| cells[row].clone()),
        }
        let shares = share_out(&sections.each_ref().map(Section::height), canvas.height());
        let is_roomy = spare >= sections.len();
        for (section, share) in sections.into_iter().zip(shares).filter(|it| it.1 > 0) {
            canvas.take_top(is_roomy.into());
            section.draw(&mut canvas.take_top(share));
        }
    }

    /// The table with the columns that fit. The glyph before each name says how it arrives, so that
    /// word goes first, and then the values move under the table.
    fn grid(&self, rows: &[TableRow], theme: &Theme, width: usize) -> Grid {
        let mut columns = vec![Column::Left(""), Column::Right("at"), Column::Right("size")];
        columns.extend([Column::Left("how"), Column::Left("SGPRs")]);
        columns.extend(self.columns.iter().map(|column| Column::Left(column.0)));
        let cells = rows.iter().map(|row| self.cells(row, theme, width)).collect();
        let mut grid = Grid { columns, cells, displaced: Vec::new() };
        if grid.width(HOW + 3) > width {
            grid.remove(HOW);
            if grid.width(HOW + 2) > width {
                grid.remove(HOW + 1);
                let slots = self.layout.args.iter();
                let values = &self.columns[0].1;
                let named = slots.zip(values).zip(&self.origins).filter(|it| !it.0.1.is_empty());
                let line = |((slot, value), &origin): ((&Slot, &String), &usize)| {
                    let name = theme.span(series(origin), &slot.name);
                    Line::from(vec![name, theme.span("ui.text", format!(": {value}"))])
                };
                grid.displaced = named.map(line).collect();
            }
        }
        if self.columns.len() > 1 && grid.width(usize::MAX) > width {
            grid.columns.pop();
        }
        grid
    }

    fn cells(&self, row: &TableRow, theme: &Theme, width: usize) -> Vec<Span<'static>> {
        let index = match row {
            TableRow::Argument(index) => *index,
            TableRow::Padding(bytes) => {
                let cells = ["· padding".into(), bytes.start.to_string(), bytes.len().to_string()];
                return cells.map(|text| theme.span("ui.muted", text)).into();
            }
        };
        let slot = &self.layout.args[index];
        let scope = scope(slot.how);
        let mut name: Vec<char> = slot.name.chars().collect();
        if name.len() > width / 3 {
            name.splice(..=name.len() - (width / 3).max(1), ['…']);
        }
        let name = format!("{} {}", slot.how.fill(), String::from_iter(name));
        let mut cells = vec![
            theme.span(series(self.origins[index]), name),
            theme.span("ui.text", slot.bytes.start.to_string()),
            theme.span("ui.text", slot.bytes.len().to_string()),
            theme.span(scope, slot.how.name()),
            theme.span(scope, slot.registers()),
        ];
        cells.extend(self.columns.iter().map(|column| theme.span("ui.text", &column.1[index])));
        cells
    }

    /// The entry registers. The preloaded ones are in the table.
    fn entry(&self, theme: &Theme) -> Vec<Line<'static>> {
        let registers = self.layout.entry.registers.iter();
        let line = |it: &EntryRegister| {
            let place = theme.span("variable.language.register", it.place.to_string());
            Line::from(vec![place, theme.span("ui.text", format!(" {}", it.value))])
        };
        registers.filter(|it| !matches!(it.value, EntryValue::Preloaded { .. })).map(line).collect()
    }

    fn strip_row(&self, row: StripRow, lit: Option<Owner>, theme: &Theme) -> Line<'static> {
        let piece = |(owner, text): (Owner, String)| {
            let span = match owner {
                Owner::Argument(index) => theme.span(series(self.origins[index]), text),
                Owner::Entry(_) => theme.span("ui.text", text),
                Owner::Nobody => theme.span("ui.muted", text),
            };
            if lit == Some(owner) { span.patch_style(theme.style("ui.match")) } else { span }
        };
        let pieces = row.pieces.into_iter().map(piece);
        [theme.span("ui.muted", row.label)].into_iter().chain(pieces).collect()
    }
}

/// The table's cells, and what would not fit in it.
struct Grid {
    columns: Vec<Column<'static>>,
    cells: Vec<Vec<Span<'static>>>,
    displaced: Vec<Line<'static>>,
}

impl Grid {
    /// The cells that its first columns take.
    fn width(&self, columns: usize) -> usize {
        let widest =
            |(index, &(Column::Left(heading) | Column::Right(heading))): (usize, &Column)| {
                let widths = self.cells.iter().filter_map(|row| row.get(index)).map(Span::width);
                widths.fold(heading.len(), usize::max) + 2
            };
        self.columns.iter().take(columns).enumerate().map(widest).sum::<usize>() - 2
    }

    fn remove(&mut self, column: usize) {
        self.columns.remove(column);
        self.cells
            .iter_mut()
            .filter(|row| row.len() > column)
            .for_each(|row| drop(row.remove(column)));
    }
}

/// Rows under the table.
struct Section {
    caption: Option<Line<'static>>,
    rows: Vec<Line<'static>>,
    /// The row to keep in sight.
    focus: usize,
}

impl Section {
    fn height(&self) -> usize {
        self.rows.len() + usize::from(self.caption.is_some())
    }

    fn draw(self, canvas: &mut Canvas) {
        if let Some(caption) = self.caption.filter(|_| canvas.height() > self.rows.len().min(1)) {
            canvas.push(caption);
        }
        let top = (self.focus + 1).saturating_sub(canvas.height());
        self.rows.into_iter().skip(top).for_each(|row| canvas.push(row));
    }
}

/// Deals rows to the sections in turn, the SGPRs first. The remarks have only what is left.
fn share_out(wanted: &[usize; 5], rows: usize) -> [usize; 5] {
    let mut shares = [0; 5];
    for _ in 0..rows {
        let lacking = [3, 1, 0, 2, 4].into_iter().filter(|&index| shares[index] < wanted[index]);
        let Some(next) = lacking.min_by_key(|&index| (index == 4, shares[index])) else { break };
        shares[next] += 1;
    }
    shares
}
