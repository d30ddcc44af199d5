//! A sweep for other programs: JSON and CSV.

use std::io;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::cli::json::{Json, Kernel, Launch};
use analysis::Resources;
use diagnostic::printable;
use launch::{Number, literal};
use pipeline::Status;
use pipeline::sweep::{Column, Plan, Row, Sweep};

#[derive(Serialize)]
struct Entry<'a> {
    #[serde(flatten)]
    launch: Launch<'a>,
    define: Map<String, Value>,
    target: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    remote: Option<String>,
    status: Status,
    resources: Option<&'a Resources>,
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<Problem<'a>>,
}

#[derive(Serialize)]
struct Problem<'a> {
    code: &'a str,
    message: &'a str,
}

pub fn print_json(Sweep { rows, report }: &Sweep) -> io::Result<()> {
    let kernels: Vec<_> = Kernel::all_of(report);
    Json::new(report, kernels, rows.iter().map(entry).collect::<Vec<_>>(), ()).print()
}

fn entry(row: &Row) -> Entry<'_> {
    let value = |text: &str| match text.parse::<serde_json::Number>() {
        Ok(number) => Value::Number(number),
        Err(_) => match literal(text) {
            Some(Number::Int(whole)) => {
                serde_json::Number::from_i128(whole).map_or(text.into(), Value::Number)
            }
            _ => text.into(),
        },
    };
    Entry {
        launch: Launch::of(&row.launch),
        define: row.point.define.iter().map(|(name, text)| (name.clone(), value(text))).collect(),
        target: row.target.map(|target| target.to_string()),
        remote: (!row.place.is_local()).then(|| row.place.to_string()),
        status: row.status(),
        resources: row.resources.as_ref(),
        problem: row.problem.as_ref().map(|it| Problem { code: &it.code, message: &it.message }),
    }
}

/// Every column, whether or not it has values, with figures in base units.
pub fn csv(plan: &Plan, rows: &[Row]) -> Result<String> {
    let columns = Column::all(plan);
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns.iter().map(|column| inert(column.names()[0])))?;
    for row in rows {
        writer.write_record(columns.iter().map(|column| match column.number(row) {
            Some(number) if !matches!(column, Column::Symbol(_)) => number.to_string(),
            _ => inert(&column.text(row)),
        }))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// Text that neither a spreadsheet nor a terminal will act on.
fn inert(text: &str) -> String {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@'])
        && !text.parse::<f64>().is_ok_and(f64::is_finite);
    format!("{}{}", if is_formula { "'" } else { "" }, printable(text))
}
