//! A sweep for people: the table, the best of it, and the targets side by side.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;

use crate::cli::summary::{self, BAD, verdict_style};
use crate::cli::table::{Cell, plain, styled, table};
use diagnostic::{counted, listed, printable};
use launch::Verdict;
use pipeline::sweep::{self, Column, Plan, Point, Row, Sweep};

/// The whole text, with colour codes.
pub fn of(plan: &Plan, Sweep { rows, report }: &Sweep) -> String {
    let parts = [figures(plan, rows), side_by_side(plan, rows), remarks(plan, rows)];
    let parts = parts.into_iter().filter(|part| !part.is_empty());
    parts.map(|part| part + "\n").collect::<String>() + &summary::totals(report)
}

fn figures(plan: &Plan, rows: &[Row]) -> String {
    let columns = Column::informative(plan, rows);
    let heading = |column: &Column| {
        let side = if column.is_numeric() { ">" } else { "" };
        format!("{side}{}", column.names()[1].replace(' ', "_"))
    };
    let cell = |column: &Column, row: &Row| match column {
        Column::Verdict => verdict(row),
        // The findings above have the message.
        Column::Problem => plain(row.problem.as_ref().map_or("", |problem| &problem.code)),
        _ => plain(column.text(row)),
    };
    let lines = rows.iter().map(|row| columns.iter().map(|column| cell(column, row)).collect());
    table(&columns.iter().map(heading).collect::<Vec<_>>().join(" "), lines.collect())
}

/// A line for each launch of each combination of symbols, and a column for each target.
fn side_by_side(plan: &Plan, rows: &[Row]) -> String {
    if plan.targets.len() < 2 || rows.is_empty() {
        return String::new();
    }
    let targets: String = plan.targets.iter().map(|target| format!(" {target}")).collect();
    let mut lines = Vec::new();
    let mut seen = HashSet::new();
    for row in rows.iter().filter(|row| seen.insert((&row.point.define, &row.launch.name))) {
        let symbols = Point { target: None, ..row.point.clone() };
        let label = plain(format!("{symbols} {}", row.launch.name).trim());
        let verdicts =
            sweep::across_targets(plan, rows, row).map(|it| it.map_or(plain(""), verdict));
        lines.push([label].into_iter().chain(verdicts).collect());
    }
    table(&format!("launch{targets}"), lines)
}

fn remarks(plan: &Plan, rows: &[Row]) -> String {
    let mut text = String::new();
    let mut seen = HashSet::new();
    let contests = rows.iter().filter(|row| seen.insert((&row.launch.name, row.point.target)));
    for (best, level) in contests.filter_map(|row| sweep::best(rows, row)) {
        let (title, margin) = match best.launch.timing {
            _ if plan.axes.is_empty() => continue,
            Some(_) => ("fastest", "within the noise"),
            None => ("fastest by the estimate", "level with it"),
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
    }
    let estimates = rows.iter().filter_map(|row| row.launch.estimate.as_ref());
    let models: BTreeSet<_> = estimates.map(|it| (it.gpu, it.validated)).collect();
    if !models.is_empty() {
        let name = |(gpu, is_validated)| {
            format!("{gpu}{}", if is_validated { "" } else { " (not validated)" })
        };
        let models = listed(models.into_iter().map(name));
        _ = writeln!(text, "Estimates come from a model of {models}, and not from a GPU.");
    }
    if timings().any(|timing| !timing.steady) {
        text += "A time with ~ was still drifting when measuring stopped.\n";
    }
    printable(&text).into_owned()
}

fn verdict(row: &Row) -> Cell {
    let style = if row.problem.is_some() { BAD } else { verdict_style(row.launch.verdict) };
    styled(style, row.outcome())
}
