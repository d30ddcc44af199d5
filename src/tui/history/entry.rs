//! What is kept of one save, and how its figures compare with another's.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use crate::tui::editor::{self, encode};
use code_object::SourceFile;
use launch::Verdict;
use pipeline::sweep::{Column, Point, Row};
use pipeline::{LaunchReport, Report, Request};

pub struct Entry {
    /// Counted from 1.
    pub number: usize,
    /// The source first, then its includes and the launch file.
    pub texts: Vec<Text>,
    pub rows: Vec<Row>,
    /// The launches with their buffers, while there is room for them.
    pub outputs: Option<Arc<[LaunchReport]>>,
    /// The choices that it ran with, and the dates of the inputs that are not text.
    circumstances: (String, Vec<Option<SystemTime>>),
}

/// A file as the editor would hold it.
#[derive(Clone, PartialEq)]
pub struct Text {
    pub path: Arc<Path>,
    pub text: Arc<str>,
}

/// One way in which a save differs from the baseline, with its theme scope.
pub type Change = (&'static str, String);

const BETTER: &str = "verdict.pass";
const WORSE: &str = "verdict.fail";
const LEVEL: &str = "ui.muted";

impl Entry {
    pub fn of(report: &Report, request: &Request, last: Option<&Entry>) -> Self {
        let Request { job, only, overrides, run, .. } = request;
        let built = report.program.as_ref().map(|program| &program.source);
        // A build that failed does not say which files it included.
        let included: Vec<&Path> = match built {
            Some(source) => source.files.iter().map(|file| &*file.path).collect(),
            None => last.iter().flat_map(|last| &last.texts).map(|it| &*it.path).collect(),
        };
        let mut texts: Vec<Text> = Vec::new();
        for path in [&*job.path].into_iter().chain(included).chain(report.launch_file.as_deref()) {
            if !texts.iter().any(|known| *known.path == *path) {
                texts.extend(Text::read(path, built.and_then(|it| it.file(path)).map(|it| &**it)));
            }
        }
        let others = report.files.iter().filter(|path| !texts.iter().any(|it| *it.path == ***path));
        let dates = others.map(|path| path.metadata().and_then(|it| it.modified()).ok()).collect();
        let choices = format!("{:?}", (job, only, overrides, run.device, &run.remotes, run.entry));
        let place = run.remotes.first().cloned().unwrap_or_default();
        Self {
            number: 1,
            rows: Row::all_of(report, &Point::default(), &place, request),
            outputs: Some(report.launches.as_slice().into()),
            circumstances: (choices, dates),
            texts,
        }
    }

    pub fn is_same_save(&self, other: &Self) -> bool {
        self.circumstances == other.circumstances && self.texts == other.texts
    }

    /// Takes the results of another run. A baseline takes only the times, since it has been
    /// compared with itself.
    pub fn update(&mut self, mut newer: Self, is_baseline: bool) {
        for (old, new) in self.rows.iter_mut().zip(&mut newer.rows) {
            old.launch.timing = new.launch.timing.or(old.launch.timing);
            new.launch.timing = old.launch.timing.filter(|_| new.is_right());
            old.launch.counts = new.launch.counts.or(old.launch.counts);
            new.launch.counts = old.launch.counts;
        }
        if !is_baseline {
            self.rows = newer.rows;
            self.outputs = newer.outputs;
        }
    }

    /// Makes it the entry after `last`, with which it shares the files that have not changed.
    pub fn follow(&mut self, last: &Self) {
        self.number = last.number + 1;
        for text in &mut self.texts {
            *text = last.texts.iter().find(|old| *old == text).unwrap_or(text).clone();
        }
    }

    /// The row of this launch on this kind of device, or else on another. With no launch, the first.
    pub fn row_like(&self, launch: Option<&LaunchReport>) -> Option<&Row> {
        let Some(launch) = launch else { return self.rows.first() };
        let named = self
            .rows
            .iter()
            .filter(|row| row.launch.name == launch.name || row.launch.name.is_empty());
        named.max_by_key(|row| row.launch.is_on_gpu() == launch.is_on_gpu())
    }

    pub fn ran(&self) -> bool {
        self.rows.iter().any(|row| row.launch.verdict != Verdict::Skipped)
    }

    pub fn ran_on_gpu(&self) -> bool {
        self.rows.iter().any(|row| row.launch.is_on_gpu())
    }

    /// Each text counts in equal parts against the entries that share it.
    pub fn text_bytes(&self) -> usize {
        self.texts.iter().map(|it| it.text.len() / Arc::strong_count(&it.text)).sum()
    }

    pub fn output_bytes(&self) -> usize {
        let launches = self.outputs.iter().flat_map(|launches| launches.iter());
        launches.flat_map(|launch| &launch.buffers).map(|buffer| buffer.after.len()).sum()
    }
}

impl Text {
    /// The file on disk, which keeps bytes that are not UTF-8, unless it has changed since `built`.
    fn read(path: &Path, built: Option<&SourceFile>) -> Option<Self> {
        let on_disk = editor::read_text(path).ok().filter(|text| {
            built.is_none_or(|it| SourceFile::new(path, &encode([&**text])).text() == it.text())
        });
        Some(Self {
            path: path.into(),
            text: on_disk.as_deref().or(built.map(SourceFile::text))?.into(),
        })
    }
}

/// The figure that says how fast a right row is: a GPU's time, or the emulator's count.
pub fn cost(row: &Row) -> Option<f64> {
    let LaunchReport { instructions, timing, seconds, .. } = &row.launch;
    let time = timing.map_or(*seconds, |timing| timing.median);
    row.is_right().then(|| instructions.map_or(time, |count| count as f64))
}

/// The change in cost as a share of the baseline's, and what to make of it.
pub fn change_in_cost(row: &Row, baseline: &Row) -> Option<(Change, &'static str)> {
    let ours = &row.launch;
    let theirs = &baseline.launch;
    let (now, then) =
        cost(row).zip(cost(baseline)).filter(|_| ours.is_on_gpu() == theirs.is_on_gpu())?;
    let (is_real, meaning) = match ours.timing.zip(theirs.timing) {
        Some((ours, theirs)) if ours.differs_from(&theirs) => (true, "time, beyond the noise"),
        Some(_) => (false, "time, within the noise"),
        None if ours.is_on_gpu() => (false, "time, from a single run: the noise is not known"),
        None => (now != then, "instructions"),
    };
    let scope = if !is_real {
        LEVEL
    } else if now < then {
        BETTER
    } else {
        WORSE
    };
    (then > 0.0).then(|| ((scope, format!("{:+.1}%", 100.0 * (now - then) / then)), meaning))
}

/// Everything that there is to say of a row against the baseline's.
pub fn changes(row: &Row, baseline: &Row) -> Vec<Change> {
    let cost = change_in_cost(row, baseline);
    let mut changes: Vec<Change> = cost
        .map(|((scope, share), meaning)| (scope, format!("{share} {meaning}")))
        .into_iter()
        .collect();
    if let Some((now, then)) = row.resources.as_ref().zip(baseline.resources.as_ref()) {
        let figures = [
            ("VGPRs", then.plain_vgprs, now.plain_vgprs),
            ("AGPRs", then.agprs, now.agprs),
            ("SGPRs", then.sgprs, now.sgprs),
            ("occupancy", then.occupancy, now.occupancy),
        ];
        let changed = figures.into_iter().filter(|(_, then, now)| then != now);
        changes
            .extend(changed.map(|(what, then, now)| ("ui.text", format!("{what} {then}→{now}"))));
    }
    for column in [Column::BankConflicts, Column::CacheLines] {
        let figures = column.number(baseline).zip(column.number(row));
        changes.extend(figures.filter(|(then, now)| then != now).map(|(then, now)| {
            (if now < then { BETTER } else { WORSE }, format!("{} {then}→{now}", column.names()[1]))
        }));
    }
    if let Some((now, then)) = row.launch.prepared.as_ref().zip(baseline.launch.prepared.as_ref())
        && now.values.iter().map(|it| &it.text).ne(then.values.iter().map(|it| &it.text))
    {
        changes.push(("diagnostic.warning", "with other arguments".into()));
    }
    if row.launch.verdict == Verdict::Unchecked {
        changes.push(("diagnostic.warning", "outputs not compared".into()));
    }
    changes
}
