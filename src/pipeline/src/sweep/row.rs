//! The figures of one launch, small enough to keep by the thousand.

use super::Point;
use crate::{LaunchReport, Report, Request, Status};
use analysis::Resources;
use diagnostic::Diagnostic;
use isa::Target;
use launch::Verdict;
use worker::Place;

/// One launch of one combination on one device.
#[derive(Clone, Debug)]
pub struct Row {
    pub point: Point,
    /// What it was built for.
    pub target: Option<Target>,
    pub place: Place,
    /// Without its buffers.
    pub launch: LaunchReport,
    pub resources: Option<Resources>,
    /// The first error that concerns it.
    pub problem: Option<Diagnostic>,
}

/// How far a row can be trusted, the furthest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// It was right, as a whole or in a sample that tells.
    Passed,
    /// Nothing is known against it, but nothing was compared either.
    Unchecked,
    NotRun,
    Wrong,
}

impl Row {
    /// The rows of one report. If it launched nothing, each launch that was asked for still has one.
    pub fn all_of(report: &Report, point: &Point, place: &Place, request: &Request) -> Vec<Self> {
        let row = |launch: &LaunchReport| {
            let kernels = || launch.prepared_parts().iter().map(|it| &it.dispatch.kernel);
            let is_ours =
                |name: &String| launch.prepared.is_none() || kernels().any(|it| it == name);
            let concerns = |it: &&Diagnostic| {
                it.is_error()
                    && it.launch.as_ref().is_none_or(|name| *name == launch.name)
                    && it.kernel.as_ref().is_none_or(is_ours)
            };
            // One finding stands for every launch that shows it, and names only the first.
            let shared = || report.diagnostics.iter().find(|it| it.is_error() && it.count > 1);
            let problem = report.diagnostics.iter().find(concerns);
            let problem = problem.or_else(|| shared().filter(|_| launch.has_errors));
            let analysed = kernels().find_map(|name| report.kernel(name));
            Row {
                point: point.clone(),
                target: report.target.or(point.target),
                place: if launch.is_on_gpu() { place.clone() } else { Place::default() },
                launch: launch.without_buffers(),
                resources: analysed.map(|it| it.analysis.resources.clone()),
                problem: problem.cloned(),
            }
        };
        let mut rows: Vec<Row> = report.launches.iter().map(row).collect();
        if rows.is_empty() {
            let chosen = |name: &&String| request.only.as_ref().is_none_or(|only| only == *name);
            let mut names: Vec<&str> =
                report.launch_names.iter().filter(chosen).map(|it| &**it).collect();
            names.extend(names.is_empty().then_some(""));
            rows.extend(
                names.into_iter().map(|name| row(&LaunchReport::skipped(name, "none", None))),
            );
        }
        rows
    }

    /// The exit status that it would have by itself.
    pub fn status(&self) -> Status {
        match &self.problem {
            _ if self.launch.verdict.is_failure() => Status::Failed,
            Some(problem) if problem.blocking => Status::Error,
            Some(_) => Status::Failed,
            None => Status::Ok,
        }
    }

    /// The figure that says how fast a right row is, in seconds: a GPU's time, or else the estimate.
    pub fn cost(&self) -> Option<f64> {
        let LaunchReport { estimate, timing, seconds, .. } = &self.launch;
        let measured = timing.map_or(*seconds, |timing| timing.median);
        let cost = if self.launch.is_on_gpu() { measured } else { estimate.as_ref()?.seconds };
        self.is_right().then_some(cost)
    }

    /// Whether two estimates are further apart than their rounding on a screen.
    pub fn estimate_differs_from(&self, other: &Self) -> bool {
        const LEAST_CHANGE: f64 = 0.0005;
        let seconds = |row: &Self| row.launch.estimate.as_ref().map(|it| it.seconds);
        seconds(self).zip(seconds(other)).is_none_or(|(a, b)| (a - b).abs() > LEAST_CHANGE * b)
    }

    /// Whether it ran to its end, and nothing is known against it.
    pub fn is_right(&self) -> bool {
        self.rank() <= Rank::Unchecked
    }

    /// Where it ranks, whatever its figures.
    pub fn rank(&self) -> Rank {
        match (self.status(), self.launch.verdict) {
            (Status::Ok, Verdict::Pass) => Rank::Passed,
            (Status::Ok, Verdict::Partial)
                if self.launch.sample.is_some_and(|it| it.is_telling) =>
            {
                Rank::Passed
            }
            (Status::Ok, Verdict::Unchecked | Verdict::Partial) => Rank::Unchecked,
            (Status::Failed, _) => Rank::Wrong,
            _ => Rank::NotRun,
        }
    }

    /// Its verdict, or `error` where that would hide one.
    pub fn outcome(&self) -> &'static str {
        let hides = self.problem.is_some() && !self.launch.verdict.is_failure();
        if hides { "error" } else { self.launch.verdict.name() }
    }
}
