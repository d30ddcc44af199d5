//! What is kept of one save.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use code_object::SourceFile;
use editor::encode;
use launch::Verdict;
use pipeline::sweep::{Point, Row};
use pipeline::{Known, LaunchReport, Report, Request};

pub struct Entry {
    /// Counted from 1.
    pub number: usize,
    /// The source first, then its includes and the launch file.
    pub texts: Vec<Text>,
    pub rows: Vec<Row>,
    /// The launches with their buffers, while there is room for them.
    pub outputs: Option<Arc<[LaunchReport]>>,
    pub findings: Arc<Known>,
    /// The choices that it ran with, and the dates of the inputs that are not text.
    circumstances: (String, Vec<Option<SystemTime>>),
}

/// A file as the editor would hold it.
#[derive(Clone, PartialEq)]
pub struct Text {
    pub path: Arc<Path>,
    pub text: Arc<str>,
}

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
            findings: Arc::new(Known::of(report)),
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
            new.launch.estimate = old.launch.estimate.clone();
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
