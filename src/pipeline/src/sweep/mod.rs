//! Sweeps: one source built, checked and timed for every combination of symbols and targets.
//!
//! Combinations build on all cores, and each then waits for a device. Whatever goes wrong with one
//! is in its rows, and the rest go on. No buffer outlives its combination.

mod compare;
mod findings;
mod plan;
mod pool;
mod revision;
mod row;
mod table;
#[cfg(test)]
mod tests;

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use tracing::debug;

use super::{Pipeline, Report, Request, Stage};
use base::Cancel;
use device::{Devices, WORKER_LOST};
use findings::Measured;
use launch::Cache;
use pool::Pool;
use revision::Revision;
use worker::Place;

pub use compare::{Change, Trend};
pub use plan::{Axis, Plan, PlanError, Point};
pub use row::Row;
pub use table::{Column, across_targets, best, sort};

/// Each thread has an LLVM process of its own, and more than this only wait for a device.
const MAX_BUILDERS: usize = 16;

/// A finished sweep.
pub struct Sweep {
    /// In the plan's order.
    pub rows: Vec<Row>,
    /// The findings of all combinations, each cause once, and the kernels of the first that built.
    pub report: Report,
}

/// Runs every point of `plan`. `progress` gets each one's rows as it ends, on this thread.
/// A sweep that is cancelled gives the rows of the points that had ended.
pub fn run(
    request: &Request,
    plan: &Plan,
    cancel: &Cancel,
    progress: &mut dyn FnMut(&[Row]),
) -> Sweep {
    let mut report = Report::default();
    let pool = match Pool::open(&request.run, cancel) {
        Ok(pool) => pool,
        Err(diagnostics) => {
            return Sweep { rows: Vec::new(), report: Report { diagnostics, ..report } };
        }
    };
    let mut request = request.clone();
    request.run.timed = true;
    request.run.estimates = true;
    request.run.samples_large = true;
    let revision = Revision::begin(&[request.job.path.clone(), request.launch_path()]);
    request.job.snapshot = revision.snapshot.clone();
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let next = AtomicUsize::new(0);
    let buffers = Cache::default();
    let mut all = Vec::new();
    let mut first_built = usize::MAX;
    // Every device needs a thread to feed it, however few cores there are.
    let threads = cores.min(MAX_BUILDERS).max(pool.size()).min(plan.count());
    debug!(points = plan.count(), threads, devices = pool.size(), "sweep started");
    let started = Instant::now();
    thread::scope(|scope| {
        let (sender, finished) = mpsc::channel();
        for _ in 0..threads {
            let sender = sender.clone();
            let next = &next;
            let request = &request;
            let pool = &pool;
            let buffers = buffers.clone();
            let devices = pool.for_building();
            let revision = &revision;
            scope.spawn(move || {
                let mut pipeline = Pipeline { buffers, devices, ..Pipeline::default() };
                let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                for index in indices.take_while(|&it| it < plan.count() && !cancel.is_cancelled()) {
                    let point = plan.point(index);
                    let (whole, place) = pipeline.run_point(request, &point, pool, cancel);
                    // A point that was cut short lacks launches, or the findings against them.
                    if cancel.is_cancelled() || !revision.covers(&whole.files) {
                        break;
                    }
                    let measured = Measured {
                        rows: Row::all_of(&whole, &point, &place, request),
                        diagnostics: whole.diagnostics.clone(),
                        fingerprint: findings::fingerprint(&whole),
                        point,
                    };
                    _ = sender.send((measured, Report { launches: Vec::new(), ..whole }));
                }
            });
        }
        drop(sender);
        for (measured, whole) in finished {
            progress(&measured.rows);
            report.unsettled |= whole.unsettled;
            report.timings += whole.timings;
            if whole.program.is_some() && measured.point.index < first_built {
                first_built = measured.point.index;
                report.program = whole.program;
                report.kernels = whole.kernels;
            }
            all.push(measured);
        }
    });
    debug!(finished = all.len(), took = ?started.elapsed(), "sweep ended");
    all.sort_by_key(|measured| measured.point.index);
    report.diagnostics = findings::gather(plan, &all, pool.losses());
    report.diagnostics.splice(..0, revision.change());
    let rows: Vec<Row> = all.into_iter().flat_map(|measured| measured.rows).collect();
    report.launches = rows.iter().map(|row| row.launch.clone()).collect();
    Sweep { rows, report }
}

impl Pipeline {
    /// A combination whose worker goes away gets another try, elsewhere if its GPU stays away.
    fn run_point(
        &mut self,
        request: &Request,
        point: &Point,
        pool: &Pool,
        cancel: &Cancel,
    ) -> (Report, Place) {
        let mut request = Request { stage: Stage::Check, ..request.clone() };
        point.apply(&mut request);
        request.run.remotes = vec![self.devices.place().clone()];
        let mut checked = self.run(&request, cancel, &|_| {});
        let Some(target) = checked.program.as_ref().map(|program| program.object.target) else {
            return (checked, Place::default());
        };
        self.warm_up();
        request.stage = Stage::Launch;
        let mut may_retry = true;
        loop {
            let (ticket, mut devices) = match pool.take(&target) {
                Ok(station) => station,
                Err(loss) => {
                    checked.diagnostics.insert(0, loss);
                    return (checked, Place::default());
                }
            };
            let mut report = self.run_on(&mut devices, &request, cancel);
            let place = devices.place().clone();
            let was_lost = report.diagnostics.iter().any(|it| it.code == WORKER_LOST.name);
            let reached = if was_lost { devices.reconnect(cancel) } else { Ok(()) };
            let stays_away = reached.is_err();
            pool.give_back(ticket, reached.map(|()| devices));
            let goes_again = stays_away || (was_lost && std::mem::take(&mut may_retry));
            if !goes_again {
                report.timings += checked.timings;
                return (report, place);
            }
            debug!(%point, %place, "the worker was lost, so the combination runs again");
        }
    }

    fn run_on(&mut self, devices: &mut Devices, request: &Request, cancel: &Cancel) -> Report {
        let mut request = request.clone();
        request.run.remotes = vec![devices.place().clone()];
        std::mem::swap(&mut self.devices, devices);
        let report = self.run(&request, cancel, &|_| {});
        std::mem::swap(&mut self.devices, devices);
        report
    }
}
