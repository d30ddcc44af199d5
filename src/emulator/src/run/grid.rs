//! Running a grid's workgroups on all cores.
//!
//! Threads claim batches of workgroups in order, and their reports are merged in that order up to
//! the first fault, so that findings and counts do not depend on how many threads there are. The
//! calling thread only keeps time and reports progress.

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::barriers::Cluster;
use super::packet::volume;
use super::{Context, GridObserver, Workgroup, faults};
use crate::memory::Region;
use crate::state::Fault;
use base::Cancel;
use diagnostic::Site;
use dispatch::{End, Options, Outcome, Progress, has_room_for};

/// A grid of up to this many workgroups has one in each batch, so that any can wait for any other.
const MAX_BATCHES: u64 = 4096;
/// The most waves that are kept in flight for workgroups that wait for later ones.
const MAX_WAITING_WAVES: u64 = 1280;
const MAX_THREADS: usize = 1024;
/// A launch that is over by now is not worth starting more threads for.
const SOLO: Duration = Duration::from_micros(500);
/// One with this many waves cannot be.
const MANY_WAVES: u64 = 1024;
/// How often a sample goes round its waiting workgroups, with none getting on, before it gives up.
const PATIENT_ROUNDS: usize = 64;
/// How often each workgroup of a full GPU must wait in vain, to show that they wait for later ones.
const FULL_ROUNDS: u32 = 16;
/// The memory that must stay free while lazy buffers grow, and how far they grow between looks.
const SPARE_BYTES: u64 = 512 << 20;
const LOOK_BYTES: u64 = 64 << 20;
const HEARTBEAT: Duration = Duration::from_millis(10);

/// How a grid's run ended.
#[derive(Clone, Debug)]
pub struct GridRun {
    /// It lacks the buffers, which [`Context::finish`] adds.
    pub outcome: Outcome,
    /// What stopped it, if a wave could not go on. The outcome has the same as a finding.
    pub fault: Option<Fault>,
}

/// What the threads share.
struct Grid<'a, O: GridObserver> {
    context: &'a Context<'a>,
    batch_size: u64,
    next_batch: AtomicU64,
    /// The lowest batch that has stopped early. Later ones no longer matter.
    first_stopped: AtomicU64,
    interrupted: AtomicBool,
    /// Whether a sample has given up waiting for workgroups that it lacks.
    is_stuck: AtomicBool,
    /// Whether one thread runs every workgroup, and so can tell that.
    is_alone: bool,
    finished_workgroups: AtomicU64,
    /// The most instructions that a finished workgroup took.
    most_steps: AtomicU64,
    waiting_waves: AtomicU64,
    /// The most workgroups in flight, if the grid has more.
    resident: Option<u64>,
    residents: Mutex<Residents>,
    /// The barrier of each cluster, by its first workgroup, if the workgroups of one can run together.
    clusters: Option<Mutex<BTreeMap<u64, Cluster>>>,
    merged: Mutex<Merged<O::Summary>>,
}

/// The workgroups that a GPU of limited size holds.
#[derive(Default)]
struct Residents {
    count: u64,
    /// How many have finished, and how many have waited in vain since the last of those.
    finished: u64,
    in_vain: u64,
}

/// A batch in progress, with the means to run another after it.
struct Job<O> {
    batch: u64,
    /// The workgroups after the one in flight.
    rest: Range<u64>,
    workgroup: Workgroup,
    observer: O,
    report: Report<()>,
    /// How often it has waited since so many workgroups had finished.
    waits: (u32, u64),
}

#[derive(Default)]
struct Report<T> {
    workgroups: u64,
    instructions: u64,
    bytes_moved: u64,
    stop: Option<Stopped>,
    summary: T,
}

enum Stopped {
    Fault(Fault),
    /// Where its workgroup was, and after how many instructions.
    Interrupted((usize, Site), u64),
}

#[derive(Default)]
struct Merged<T> {
    total: Report<T>,
    next_batch: u64,
    early: BTreeMap<u64, Report<T>>,
}

/// Runs every workgroup under an observer, of which `observer` makes as many as are needed.
pub fn run_grid<O: GridObserver>(
    context: &Context,
    options: &Options,
    cancel: &Cancel,
    progress: &mut dyn FnMut(Progress),
    observer: impl Fn() -> O + Sync,
) -> (GridRun, O::Summary) {
    let total = context.launched();
    let cores = || thread::available_parallelism().map_or(1, NonZero::get);
    let threads = || options.threads.map_or_else(cores, NonZero::get).min(MAX_THREADS) as u64;
    let grid = Grid::<O> {
        context,
        batch_size: total.div_ceil(MAX_BATCHES),
        next_batch: 0.into(),
        first_stopped: u64::MAX.into(),
        interrupted: false.into(),
        is_stuck: false.into(),
        is_alone: context.sample.is_some() && threads().min(total) == 1,
        finished_workgroups: 0.into(),
        most_steps: 0.into(),
        waiting_waves: 0.into(),
        // In a batch of several, a workgroup may wait for one that a GPU would have started.
        resident: options.resident.filter(|&most| most < total && total <= MAX_BATCHES),
        residents: Mutex::default(),
        clusters: (options.resident.is_none() && holds_clusters(context)).then(Mutex::default),
        merged: Mutex::default(),
    };
    let start = Instant::now();
    let mut last_news = (0, start);
    let mut next_look = LOOK_BYTES;
    let mut has_room = true;
    let solo = if total.saturating_mul(context.waves() as u64) < MANY_WAVES {
        SOLO
    } else {
        Duration::ZERO
    };
    run_threads(&|| grid.work(&observer), solo, &|| threads().min(total), &mut || {
        let done = grid.finished_workgroups.load(Relaxed);
        progress(Progress { done, total });
        if options.is_patient && done > last_news.0 {
            last_news = (done, Instant::now());
        }
        let regions = context.memory.regions().take(context.buffers.len());
        let resident: u64 = regions.map(Region::resident_bytes).sum();
        if resident > next_look {
            next_look = resident + LOOK_BYTES;
            has_room &= has_room_for(SPARE_BYTES.min(resident));
        }
        let is_late = options.timeout.is_some_and(|limit| last_news.1.elapsed() >= limit);
        if cancel.is_cancelled() || is_late || !has_room {
            grid.interrupted.store(true, Relaxed);
        }
    });
    let seconds = start.elapsed().as_secs_f64();
    let deadlock = grid.resident.filter(|&most| grid.residents().in_vain == most);
    let Merged { total, early, .. } =
        grid.merged.into_inner().unwrap_or_else(PoisonError::into_inner);
    let Report { workgroups, instructions, bytes_moved, stop, summary } = total;
    // A workgroup that never ends may be waiting for a later one that has faulted.
    let mut stops = stop.into_iter().chain(early.into_values().filter_map(|report| report.stop));
    let first = stops.next();
    let is_fault = |stop: &Stopped| matches!(stop, Stopped::Fault(_));
    let stop =
        if first.as_ref().is_some_and(is_fault) { first } else { stops.find(is_fault).or(first) };
    let (end, finding) = match &stop {
        None => (End::Finished, None),
        Some(_) if cancel.is_cancelled() => (End::Cancelled, None),
        Some(Stopped::Fault(fault)) => (fault.end(), Some(fault.diagnostic(context))),
        &Some(Stopped::Interrupted(at, _)) if let Some(most) = deadlock => {
            (End::Timeout, Some(faults::not_resident(context, most, at)))
        }
        Some(_) if grid.is_stuck.load(Relaxed) => (End::Waiting, None),
        Some(_) if !has_room => (End::TooLarge, Some(faults::too_large(context, None, workgroups))),
        &Some(Stopped::Interrupted(at, steps)) => {
            let limit = options.timeout.unwrap_or_default();
            // One that has gone on little longer than others took to finish shows no sign of a hang.
            match workgroups > 0 && steps <= 2 * grid.most_steps.load(Relaxed) {
                true => (End::TooLarge, Some(faults::too_large(context, Some(limit), workgroups))),
                false => (End::Timeout, Some(faults::timeout(context, limit, workgroups, at))),
            }
        }
    };
    let outcome = Outcome {
        end,
        diagnostics: finding.into_iter().collect(),
        instructions: Some(instructions),
        bytes_moved: Some(bytes_moved),
        seconds,
        ..Outcome::default()
    };
    tracing::debug!(?end, workgroups, instructions, seconds, watched = O::WATCHES, "emulated");
    let fault = match stop {
        Some(Stopped::Fault(fault)) if end != End::Cancelled => Some(fault),
        _ => None,
    };
    (GridRun { outcome, fault }, summary)
}

/// Whether a launch has whole clusters, of which the first workgroup can wait for the last.
fn holds_clusters(context: &Context) -> bool {
    let size = context.template.cluster;
    let is_whole =
        context.sample.is_none() && (0..3).all(|it| context.grid[it].is_multiple_of(size[it]));
    let between = context.workgroup_index(size.map(|it| it - 1));
    is_whole
        && volume(size) > 1
        && context.workgroups() <= MAX_BATCHES
        && (between + 1) * context.waves() as u64 <= MAX_WAITING_WAVES
}

/// Runs `work` on one thread, and after `solo` on `threads` of them, with a `heartbeat` until all return.
fn run_threads(
    work: &(dyn Fn() + Sync),
    solo: Duration,
    threads: &dyn Fn() -> u64,
    heartbeat: &mut dyn FnMut(),
) {
    thread::scope(|scope| {
        // The channel closes when the last thread drops its end, even by a panic.
        let (alive, all_done) = mpsc::channel::<()>();
        let spawn = || {
            let alive = alive.clone();
            let work = move || {
                work();
                let _ = alive.send(());
            };
            thread::Builder::new().name("emulator".into()).spawn_scoped(scope, work).is_ok()
        };
        if !spawn() {
            return work();
        }
        if all_done.recv_timeout(solo).is_err() {
            // Fewer threads than were asked for only make the launch slower.
            (1..threads()).take_while(|_| spawn()).for_each(drop);
        }
        drop(alive);
        while all_done.recv_timeout(HEARTBEAT) != Err(mpsc::RecvTimeoutError::Disconnected) {
            heartbeat();
        }
    });
}

impl<O: GridObserver> Grid<'_, O> {
    /// One thread's share. A batch that waits for another workgroup is set aside for a new one.
    fn work(&self, observer: &impl Fn() -> O) {
        let waves = self.context.waves() as u64;
        let mut stalled = VecDeque::new();
        let mut spare = None;
        let mut stalls = 0;
        loop {
            // Past the limit, a thread only goes round the batches that it has set aside.
            let has_room =
                stalled.is_empty() || self.waiting_waves.load(Relaxed) < MAX_WAITING_WAVES;
            let mut job = match has_room.then(|| self.claim()).flatten() {
                Some(batch) => self.start(batch, spare.take(), observer),
                None => {
                    let Some(job) = stalled.pop_front() else { return };
                    self.waiting_waves.fetch_sub(waves, Relaxed);
                    job
                }
            };
            if self.advance(&mut job) {
                self.submit(&mut job);
                spare = Some(job);
                stalls = 0;
            } else {
                stalls += 1;
                self.note_wait(&mut job);
                let patience = if self.is_alone { PATIENT_ROUNDS * (stalled.len() + 1) } else { 0 };
                if self.context.launched() < self.context.workgroups() && stalls > patience {
                    self.is_stuck.store(true, Relaxed);
                    self.interrupted.store(true, Relaxed);
                }
                self.waiting_waves.fetch_add(waves, Relaxed);
                stalled.push_back(job);
            }
        }
    }

    fn residents(&self) -> MutexGuard<'_, Residents> {
        self.residents.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Stops the launch once the GPU is full of workgroups that only wait.
    fn note_wait(&self, job: &mut Job<O>) {
        let Some(most) = self.resident else { return };
        let mut residents = self.residents();
        let (before, since) = job.waits;
        let waits = if since == residents.finished { before.saturating_add(1) } else { 1 };
        job.waits = (waits, residents.finished);
        residents.in_vain += u64::from(waits == FULL_ROUNDS);
        if residents.in_vain == most {
            self.interrupted.store(true, Relaxed);
        }
    }

    fn claim(&self) -> Option<u64> {
        if let Some(most) = self.resident {
            let mut residents = self.residents();
            residents.count = Some(residents.count + 1).filter(|&count| count <= most)?;
        }
        let batch = self.next_batch.fetch_add(1, Relaxed);
        let exists = batch.saturating_mul(self.batch_size) < self.context.launched();
        (exists && batch < self.first_stopped.load(Relaxed)).then_some(batch)
    }

    fn start(
        &self,
        batch: u64,
        spare: Option<Box<Job<O>>>,
        observer: &impl Fn() -> O,
    ) -> Box<Job<O>> {
        let first = batch * self.batch_size;
        let index = self.context.nth_launched(first);
        // Reusing the last job spares allocating its waves and its observer again.
        let mut job = match spare {
            Some(mut job) => {
                job.workgroup.restart(self.context, index, &mut job.observer);
                job
            }
            None => {
                let mut observer = observer();
                let workgroup = Workgroup::new(self.context, index, &mut observer);
                let report = Report::default();
                Box::new(Job { batch, rest: 0..0, workgroup, observer, report, waits: (0, 0) })
            }
        };
        let workgroup = &mut job.workgroup;
        workgroup.cluster = self.clusters.as_ref().map(|clusters| {
            let mut clusters = clusters.lock().unwrap_or_else(PoisonError::into_inner);
            let new = || Cluster::new(volume(self.context.template.cluster) as u32);
            clusters
                .entry(self.context.cluster_of(workgroup.id))
                .or_insert_with(new)
                .member()
                .into()
        });
        job.batch = batch;
        job.rest = first + 1..first.saturating_add(self.batch_size).min(self.context.launched());
        job.waits = (0, 0);
        job
    }

    /// Runs a batch until it is over, which gives true, or stalls.
    fn advance(&self, job: &mut Job<O>) -> bool {
        let Job { workgroup, observer, report, .. } = job;
        loop {
            if self.interrupted.load(Relaxed) || job.batch > self.first_stopped.load(Relaxed) {
                report.stop = Some(Stopped::Interrupted(workgroup.location(), workgroup.steps()));
            } else if let Err(fault) = workgroup.run_turn(self.context, observer) {
                report.stop = Some(Stopped::Fault(fault));
            } else if !workgroup.is_finished() {
                if workgroup.take_stalled() {
                    return false;
                }
                continue;
            }
            report.instructions += workgroup.steps();
            report.bytes_moved += workgroup.bytes_moved;
            if report.stop.is_some() {
                self.first_stopped.fetch_min(job.batch, Relaxed);
                return true;
            }
            report.workgroups += 1;
            if workgroup.steps() > self.most_steps.load(Relaxed) {
                self.most_steps.fetch_max(workgroup.steps(), Relaxed);
            }
            // The count is shared between cores, so tiny workgroups add to it in bulk.
            if report.workgroups.is_multiple_of(16) {
                self.finished_workgroups.fetch_add(16, Relaxed);
            }
            let Some(next) = job.rest.next() else { return true };
            workgroup.restart(self.context, self.context.nth_launched(next), observer);
        }
    }

    fn submit(&self, job: &mut Job<O>) {
        let Report { workgroups, instructions, bytes_moved, stop, .. } =
            std::mem::take(&mut job.report);
        self.finished_workgroups.fetch_add(workgroups % 16, Relaxed);
        if self.resident.is_some() && stop.is_none() {
            let mut residents = self.residents();
            *residents = Residents {
                count: residents.count - 1,
                finished: residents.finished + 1,
                in_vain: 0,
            };
        }
        let summary = job.observer.take_summary();
        let mut merged = self.merged.lock().unwrap_or_else(PoisonError::into_inner);
        let Merged { total, next_batch, early } = &mut *merged;
        let report = Report { workgroups, instructions, bytes_moved, stop, summary };
        // A report waits in `early` until all those before it have been merged.
        if job.batch != *next_batch || total.stop.is_some() {
            early.insert(job.batch, report);
            return;
        }
        let mut next = Some(report);
        while let Some(report) = next {
            total.workgroups += report.workgroups;
            total.instructions += report.instructions;
            total.bytes_moved += report.bytes_moved;
            total.stop = report.stop;
            O::merge(&mut total.summary, report.summary);
            *next_batch += 1;
            next = if total.stop.is_none() { early.remove(next_batch) } else { None };
        }
    }
}
