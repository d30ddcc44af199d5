//! A sweep for people: the table, the best of it, and the targets side by side.

use std::collections::HashSet;
use std::fmt::Write;

use clap::builder::styling::Style;
use unicode_width::UnicodeWidthStr;

use crate::cli::summary::{self, BAD, verdict_style};
use crate::diagnostic::{counted, printable};
use crate::launch::Verdict;
use crate::pipeline::sweep::{self, Column, Plan, Point, Row, Sweep};

/// Text, how to colour it, and whether it goes to the right of its column.
type Cell = (String, Style, bool);

/// The whole text, with colour codes.
pub fn of(plan: &Plan, Sweep { rows, report }: &Sweep) -> String {
    let parts = [table(plan, rows), side_by_side(plan, rows), remarks(plan, rows)];
    let parts = parts.into_iter().filter(|part| !part.is_empty());
    parts.map(|part| part + "\n").collect::<String>() + &summary::totals(report)
}

fn table(plan: &Plan, rows: &[Row]) -> String {
    let columns = Column::telling(plan, rows);
    let heading =
        |column: &Column| (column.names()[1].into(), Style::new().bold(), column.is_numeric());
    let cell = |column: &Column, row: &Row| match column {
        Column::Verdict => verdict(row),
        // The findings above have the message.
        Column::Problem => plain(row.problem.as_ref().map_or("", |problem| &problem.code)),
        _ => (column.text(row), Style::new(), column.is_numeric()),
    };
    let headings = (!rows.is_empty()).then(|| columns.iter().map(heading).collect());
    let lines = rows.iter().map(|row| columns.iter().map(|column| cell(column, row)).collect());
    aligned(&headings.into_iter().chain(lines).collect::<Vec<_>>())
}

/// A line for each launch of each combination of symbols, and a column for each target.
fn side_by_side(plan: &Plan, rows: &[Row]) -> String {
    if plan.targets.len() < 2 || rows.is_empty() {
        return String::new();
    }
    let targets = plan.targets.iter().map(|it| (it.to_string(), Style::new().bold(), false));
    let mut lines = vec![[plain("")].into_iter().chain(targets).collect::<Vec<Cell>>()];
    let mut seen = HashSet::new();
    for row in rows.iter().filter(|row| seen.insert((&row.point.define, &row.launch.name))) {
        let symbols = Point { target: None, ..row.point.clone() };
        let label = plain(format!("{symbols} {}", row.launch.name).trim());
        let verdicts =
            sweep::across_targets(plan, rows, row).map(|it| it.map_or(plain(""), verdict));
        lines.push([label].into_iter().chain(verdicts).collect());
    }
    aligned(&lines)
}

fn remarks(plan: &Plan, rows: &[Row]) -> String {
    let (mut text, mut seen) = (String::new(), HashSet::new());
    let contests = rows.iter().filter(|row| seen.insert((&row.launch.name, row.point.target)));
    for (best, level) in contests.filter_map(|row| sweep::best(rows, row)) {
        let (title, margin) = match best.launch.timing {
            _ if plan.axes.is_empty() => continue,
            Some(_) => ("fastest", "within the noise"),
            None => ("fewest instructions", "level with it"),
        };
        _ = write!(text, "{title} in {}: {}", best.launch.name, best.point);
        if level > 0 {
            _ = write!(text, " ({} {margin})", counted(level, "other"));
        }
        text += "\n";
    }
    if rows.iter().any(|row| row.launch.verdict == Verdict::Unchecked) {
        text += "An unchecked launch may be wrong: give it an `expect` or a `reference`.\n";
    }
    let timings = || rows.iter().filter_map(|row| row.launch.timing);
    if timings().next().is_some() {
        text += "Times are medians, and the spread is half the distance between the quartiles.\n";
    } else if rows.iter().any(Row::is_right) {
        text +=
            "Nothing was timed: the emulator counts instructions, and only a GPU gives a time.\n";
    }
    if timings().any(|timing| !timing.steady) {
        text += "A time with ~ was still drifting when measuring stopped.\n";
    }
    printable(&text).into_owned()
}

fn plain(text: &str) -> Cell {
    (text.into(), Style::new(), false)
}

fn verdict(row: &Row) -> Cell {
    let style = if row.problem.is_some() { BAD } else { verdict_style(row.launch.verdict) };
    (row.outcome().into(), style, false)
}

fn aligned(lines: &[Vec<Cell>]) -> String {
    let shown = |text: &str| printable(&text.replace(['\t', '\n'], " ")).into_owned();
    let width = |column: usize| lines.iter().map(|line| shown(&line[column].0).width()).max();
    let widths: Vec<usize> = (0..lines.first().map_or(0, Vec::len)).filter_map(width).collect();
    let line = |cells: &Vec<Cell>| {
        let padded = cells.iter().zip(&widths).map(|((text, style, to_the_right), width)| {
            let (text, slack) = (shown(text), " ".repeat(width - shown(text).width()));
            match to_the_right {
                true => format!("{slack}{style}{text}{style:#}  "),
                false => format!("{style}{text}{style:#}{slack}  "),
            }
        });
        padded.collect::<String>().trim_end().to_owned() + "\n"
    };
    lines.iter().map(line).collect()
}
