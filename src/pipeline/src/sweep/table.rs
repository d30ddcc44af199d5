//! A sweep's rows as a table. The workbench, the text and the CSV all take their columns from here.

use std::cmp::Ordering;

use super::row::Rank;
use super::{Plan, Row};
use device::{Rate, Seconds};
use launch::{Number, Verdict, literal};

/// One thing to know about each row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Column {
    /// The value of this swept symbol.
    Symbol(String),
    Target,
    Launch,
    Device,
    Verdict,
    Time,
    Spread,
    Runs,
    Bandwidth,
    Throughput,
    Instructions,
    BankConflicts,
    CacheLines,
    Vgprs,
    Sgprs,
    Lds,
    Occupancy,
    Problem,
    Estimate,
    Cycles,
}

/// Each with its name in CSV and for `--sort`, and its heading on a screen.
const FIXED: [(Column, &str, &str); 19] = [
    (Column::Target, "target", "target"),
    (Column::Launch, "launch", "launch"),
    (Column::Device, "device", "device"),
    (Column::Verdict, "verdict", "verdict"),
    (Column::Time, "seconds", "time"),
    (Column::Spread, "spread", "spread"),
    (Column::Runs, "runs", "runs"),
    (Column::Bandwidth, "bytes_per_second", "bandwidth"),
    (Column::Throughput, "flops_per_second", "flops"),
    (Column::Instructions, "instructions", "instructions"),
    (Column::BankConflicts, "bank_conflicts", "conflicts"),
    (Column::CacheLines, "cache_lines", "cache lines"),
    (Column::Vgprs, "vgprs", "vgprs"),
    (Column::Sgprs, "sgprs", "sgprs"),
    (Column::Lds, "lds", "lds"),
    (Column::Occupancy, "occupancy", "occupancy"),
    (Column::Problem, "problem", "problem"),
    (Column::Estimate, "estimated_seconds", "estimate"),
    (Column::Cycles, "estimated_cycles", "est. cycles"),
];

impl Column {
    /// Every column of a plan, in order.
    pub fn all(plan: &Plan) -> Vec<Self> {
        let symbols = plan.axes.iter().map(|axis| Self::Symbol(axis.name.clone()));
        symbols.chain(FIXED.map(|(column, ..)| column)).collect()
    }

    /// Those that say something about these rows.
    pub fn informative(plan: &Plan, rows: &[Row]) -> Vec<Self> {
        let is_informative = |column: &Self| {
            let mut texts = rows.iter().map(|row| column.text(row)).filter(|it| !it.is_empty());
            let Some(first) = texts.next() else { return false };
            match column {
                Self::Target if !plan.targets.is_empty() => true,
                Self::Target | Self::Launch => plan.count() == 1 || texts.any(|it| it != first),
                Self::CacheLines => plan.count() == 1 || texts.any(|it| it != first),
                Self::Lds | Self::BankConflicts => first != "0" || texts.any(|it| it != "0"),
                Self::Cycles => false,
                _ => true,
            }
        };
        let mut columns: Vec<Self> = Self::all(plan).into_iter().filter(is_informative).collect();
        // A CSV has the estimate at its end, and a screen beside the time.
        columns.sort_by_key(|column| match column {
            Self::Symbol(_) | Self::Target | Self::Launch | Self::Device | Self::Verdict => 0,
            Self::Time | Self::Spread | Self::Runs => 0,
            Self::Estimate => 1,
            _ => 2,
        });
        columns
    }

    /// Its name in CSV, and its heading on a screen.
    pub fn names(&self) -> [&str; 2] {
        match self {
            Self::Symbol(name) => [name; 2],
            _ => FIXED.iter().find(|it| it.0 == *self).map_or([""; 2], |it| [it.1, it.2]),
        }
    }

    /// Whether it reads best aligned to the right.
    pub fn is_numeric(&self) -> bool {
        !matches!(self, Self::Target | Self::Launch | Self::Device | Self::Verdict | Self::Problem)
    }

    /// A row's figure, in base units. Times come only from repeated runs on a GPU.
    pub fn number(&self, row: &Row) -> Option<f64> {
        let timing = row.launch.timing;
        let resources = row.resources.as_ref();
        Some(match self {
            Self::Symbol(_) => literal(&self.text(row)).map(Number::to_f64)?,
            Self::Time => timing?.median,
            Self::Spread => timing?.spread,
            Self::Runs => timing?.runs as f64,
            Self::Bandwidth => row.launch.bandwidth()?.per_second,
            Self::Throughput => row.launch.throughput()?.per_second,
            Self::Estimate => row.launch.estimate.as_ref()?.seconds,
            Self::Cycles => row.launch.estimate.as_ref()?.cycles as f64,
            Self::Instructions if row.launch.sample.is_some() => return None,
            Self::Instructions => row.launch.instructions? as f64,
            Self::BankConflicts => row.launch.counts?.bank_conflicts as f64,
            Self::CacheLines => row.launch.counts?.cache_lines as f64,
            Self::Vgprs => resources?.vgprs.into(),
            Self::Sgprs => resources?.sgprs.into(),
            Self::Lds => resources?.lds.into(),
            Self::Occupancy => resources?.occupancy.into(),
            _ => return None,
        })
    }

    /// A row's cell for people to read. It is empty where nothing is known.
    pub fn text(&self, row: &Row) -> String {
        let launch = &row.launch;
        let text = match self {
            Self::Symbol(name) => {
                row.point.define.iter().find(|(of, _)| of == name).map(|(_, value)| value.clone())
            }
            Self::Target => row.target.map(|target| target.to_string()),
            Self::Launch => Some(launch.name.clone()),
            Self::Device if row.place.is_local() => Some(launch.device.clone()),
            Self::Device => Some(format!("{} ({})", launch.device, row.place)),
            Self::Verdict => Some(row.outcome().into()),
            Self::Time => launch.timing.map(|timing| timing.median_text()),
            Self::Estimate => self.number(row).map(|seconds| Seconds(seconds).to_string()),
            Self::Spread => launch.timing.map(|timing| timing.spread_text()),
            Self::Bandwidth => launch.bandwidth().as_ref().map(Rate::to_string),
            Self::Throughput => launch.throughput().as_ref().map(Rate::to_string),
            Self::Problem => row.problem.as_ref().map(|it| format!("{}: {}", it.code, it.message)),
            _ => self.number(row).map(|number| number.to_string()),
        };
        text.unwrap_or_default()
    }

    /// The best first: the least of a cost, and the most of a rate or of occupancy.
    fn compare(&self, a: &Row, b: &Row) -> Ordering {
        if *self == Self::Verdict {
            return (a.rank(), a.outcome()).cmp(&(b.rank(), b.outcome()));
        }
        let more_is_better = matches!(self, Self::Bandwidth | Self::Throughput | Self::Occupancy);
        match (self.number(a), self.number(b)) {
            (Some(a), Some(b)) if more_is_better => b.total_cmp(&a),
            (Some(a), Some(b)) => a.total_cmp(&b),
            (None, None) => self.text(a).cmp(&self.text(b)),
            (a, b) => a.is_none().cmp(&b.is_none()),
        }
    }
}

/// Sorts by a column. Unless it is a symbol, rows that passed come first and wrong ones last,
/// however good their figures.
pub fn sort(rows: &mut [Row], by: &Column, reversed: bool) {
    let rank = |row: &Row| (!matches!(by, Column::Symbol(_) | Column::Verdict)).then(|| row.rank());
    rows.sort_by(|a, b| {
        let order = if reversed { by.compare(b, a) } else { by.compare(a, b) };
        rank(a).cmp(&rank(b)).then(order).then(a.point.index.cmp(&b.point.index))
    });
}

/// The fastest of the right rows that compete with `row`, with how many others are within the noise
/// of it. Where none was timed, the estimate decides. An unchecked row competes only if none was
/// compared.
pub fn best<'a>(rows: &'a [Row], row: &Row) -> Option<(&'a Row, usize)> {
    let competes =
        |it: &&Row| it.launch.name == row.launch.name && it.point.target == row.point.target;
    let contest = || rows.iter().filter(competes);
    // Where some were compared, one that was not has most likely left its work undone.
    let was_compared = contest().any(|it| {
        it.rank() == Rank::Passed || matches!(it.launch.verdict, Verdict::Pass | Verdict::Mismatch)
    });
    let needed = if was_compared { Rank::Passed } else { Rank::Unchecked };
    let rivals = || contest().filter(|it| it.rank() == needed);
    let by_estimate = |a: &Row, b: &Row| Column::Estimate.compare(a, b);
    let order = |a: &&Row, b: &&Row| {
        Column::Time.compare(a, b).then(by_estimate(a, b)).then(a.point.index.cmp(&b.point.index))
    };
    let best = rivals().filter(|it| it.cost().is_some()).min_by(order)?;
    let is_level = |other: &&Row| match (best.launch.timing, other.launch.timing) {
        (Some(ours), Some(theirs)) => !theirs.differs_from(&ours),
        (None, None) => !other.estimate_differs_from(best),
        _ => false,
    };
    Some((best, rivals().filter(is_level).count() - 1))
}

/// For each of the plan's targets, the worst row with the symbols and the launch of `row`.
pub fn across_targets<'a>(
    plan: &'a Plan,
    rows: &'a [Row],
    row: &'a Row,
) -> impl Iterator<Item = Option<&'a Row>> {
    plan.targets.iter().map(move |&target| {
        let is_it = |it: &&Row| {
            it.point.target == Some(target)
                && it.point.define == row.point.define
                && it.launch.name == row.launch.name
        };
        rows.iter().filter(is_it).max_by_key(|it| (it.rank(), it.launch.verdict.is_failure()))
    })
}
