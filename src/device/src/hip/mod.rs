//! The HIP back end, as the parent sees it. The runtime itself is only ever loaded by the worker.
//!
//! After any trouble the worker is ended, since HIP's errors can be sticky, and the next launch
//! starts another.

mod api;
mod findings;
mod guarded;
mod host;
mod protocol;
mod runtime;
#[cfg_attr(feature = "hip-link", allow(dead_code))]
mod search;
mod watchdog;

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::timing::Timing;
use base::Cancel;
use code_object::{CodeObject, Program};
use diagnostic::{Diagnostic, Origin};
use findings::{Running, Trouble};
use launch::{Dispatch, End, Outcome};
use protocol::{Bytes, Failure, Geometry, Request, Response, Stage, StagedBuffer};
use worker::{Place, Worker, WorkerError};

pub use findings::{
    GPU_FAULT, GPU_HANG, GUARD_DAMAGED, HIP_ERROR, NO_DEVICE, REMOTE_BANNER, WORKER_LOST,
};
pub use host::serve;
pub use protocol::{Gpu, Survey, Version};
pub use search::LIBRARY_VARIABLE;

/// For calls that run no kernel, but may move gigabytes over a network.
const TRANSFER_LIMIT: Duration = Duration::from_secs(600);
/// What a link may add to a kernel's time limit, which the worker keeps.
const LINK_ALLOWANCE: Duration = Duration::from_secs(60);
const SURVEY_LIMIT: Duration = Duration::from_secs(60);
/// How much the worker keeps of buffers that the current launch does not use.
const KEPT_BYTES: usize = 1 << 30;
const KEPT_BUFFERS: usize = 256;

/// MI300 clocks are reported to take 400 ms to ramp.
const WARM_UP: Duration = Duration::from_millis(500);
/// Enough for a GPU that was being timed a moment ago, as in a sweep.
const REWARM: Duration = Duration::from_millis(50);
const STAYS_WARM: Duration = Duration::from_millis(100);
const MEASURE: Duration = Duration::from_millis(200);
/// How often to measure before reporting times that still drift.
const MAX_ROUNDS: usize = 4;

/// The GPUs at one place.
pub struct Hip {
    /// Which of them launches go to.
    pub ordinal: u32,
    /// The version of HIP there, once that is known.
    pub runtime: Option<Version>,
    place: Place,
    worker: Worker<Request, Result<Response, Failure>>,
    /// The contents that the worker holds, most recently used first.
    sent: Vec<(u64, Arc<Vec<u8>>)>,
    next_id: u64,
    /// Where the buffers of the last launch are.
    addresses: Vec<u64>,
    last_timed: Option<(u32, Instant)>,
}

impl Hip {
    pub fn new(place: Place) -> Self {
        let worker = Worker::new("hip", place.clone());
        Self {
            ordinal: 0,
            runtime: None,
            place,
            worker,
            sent: Vec::new(),
            next_id: 0,
            addresses: Vec::new(),
            last_timed: None,
        }
    }

    pub fn place(&self) -> &Place {
        &self.place
    }

    pub fn survey(&mut self, cancel: &Cancel) -> Result<Survey, Diagnostic> {
        let survey = self.call(&Request::Survey, SURVEY_LIMIT, cancel).and_then(|it| match it {
            Response::Survey(survey) => Ok(survey),
            _ => Err(unexpected()),
        });
        // HIP counts devices once, so only a new process would see one that appears later.
        if survey.as_ref().is_ok_and(|survey| survey.gpus.is_empty()) {
            self.worker.stop();
        }
        survey.map_err(|trouble| trouble.finding(&self.place))
    }

    /// Runs a launch once. `limit` is for the kernel alone.
    pub fn launch(
        &mut self,
        program: &Program,
        dispatch: &Dispatch,
        limit: Duration,
        cancel: &Cancel,
    ) -> Outcome {
        self.try_launch(program, dispatch, limit, cancel).unwrap_or_else(|stopped| *stopped)
    }

    /// Repeats the last launch, which was of `dispatch`, until its times are steady.
    pub fn measure(
        &mut self,
        dispatch: &Dispatch,
        limit: Duration,
        cancel: &Cancel,
    ) -> Result<Timing, Box<Outcome>> {
        let addresses = self.addresses.clone();
        let is_warm = |(gpu, at): (u32, Instant)| gpu == self.ordinal && at.elapsed() < STAYS_WARM;
        let mut warm_up = if self.last_timed.is_some_and(is_warm) { REWARM } else { WARM_UP };
        let all_runs = limit.saturating_mul(host::MIN_RUNS as u32 + 1).saturating_add(2 * WARM_UP);
        let mut rounds = 0;
        loop {
            let running = Running { buffers: &dispatch.buffers, addresses: &addresses, limit };
            let request = Request::Time { warm_up, measure: MEASURE, limit };
            let timing = (self.seconds(&request, all_runs, cancel))
                .and_then(|seconds| Timing::of(&seconds).ok_or_else(unexpected))
                .map_err(|trouble| trouble.outcome(&self.place, Some(running)))?;
            rounds += 1;
            warm_up = WARM_UP;
            if timing.steady || rounds == MAX_ROUNDS {
                self.last_timed = Some((self.ordinal, Instant::now()));
                return Ok(timing);
            }
        }
    }

    fn try_launch(
        &mut self,
        program: &Program,
        dispatch: &Dispatch,
        limit: Duration,
        cancel: &Cancel,
    ) -> Result<Outcome, Box<Outcome>> {
        let object = &program.object;
        let Some(metadata) = object.kernel(&dispatch.kernel).and_then(|it| it.metadata.as_ref())
        else {
            let message = format!("HIP cannot launch `{}`, which has no metadata", dispatch.kernel);
            let finding = Diagnostic::blocked(&HIP_ERROR, Origin::Hardware, message);
            return Err(Outcome::stopped(End::Unsupported, finding).into());
        };
        if metadata.args.is_empty() && !dispatch.kernarg.is_empty() {
            let message = format!(
                "HIP cannot pass arguments to `{}`, whose metadata has no `.args`",
                dispatch.kernel
            );
            let finding = Diagnostic::blocked(&HIP_ERROR, Origin::Hardware, message)
                .with_help("list them under `.args`, or run it with `--device emu`");
            return Err(Outcome::stopped(End::Unsupported, finding).into());
        }
        let mut stage = || self.stage(object, &metadata.name, dispatch, cancel);
        let addresses = match stage() {
            Err(Trouble::Failure(Failure::Forgotten)) => stage(),
            staged => staged,
        };
        let addresses = addresses.map_err(|trouble| {
            let mut outcome = trouble.outcome(&self.place, None);
            outcome
                .diagnostics
                .iter_mut()
                .for_each(|it| findings::explain_refusal(it, program, self.runtime));
            outcome
        })?;
        let banner = self.worker.take_banner().map(|text| findings::banner(&self.place, &text));
        let running = Running { buffers: &dispatch.buffers, addresses: &addresses, limit };
        let seconds = (self.seconds(&Request::Run { limit }, limit, cancel))
            .map_err(|trouble| trouble.outcome(&self.place, Some(running)))?;
        let mut outcome =
            self.fetch(dispatch, cancel).map_err(|it| it.outcome(&self.place, None))?;
        outcome.seconds = seconds.iter().sum();
        outcome.diagnostics.extend(banner);
        outcome.addresses = addresses.clone();
        self.addresses = addresses;
        Ok(outcome)
    }

    fn stage(
        &mut self,
        object: &CodeObject,
        kernel: &str,
        dispatch: &Dispatch,
        cancel: &Cancel,
    ) -> Result<Vec<u64>, Trouble> {
        if !self.worker.is_running() {
            self.sent.clear();
        }
        let mut upload = Vec::new();
        let buffers = (dispatch.step == 0).then(|| self.staged_buffers(dispatch, &mut upload));
        let variables = dispatch.buffers.iter().enumerate();
        let variables = variables.filter_map(|(index, it)| Some((index, it.variable.clone()?)));
        let &Dispatch { grid, workgroup, lds_bytes, .. } = dispatch;
        let request = Request::Stage(Stage {
            ordinal: self.ordinal,
            image: Bytes(object.bytes_for_hip().into()),
            has_arguments: object
                .kernel(kernel)
                .is_some_and(|it| it.args().iter().any(|it| !it.is_hidden())),
            kernel: kernel.into(),
            geometry: Geometry { grid, workgroup, lds_bytes },
            kernarg: Bytes(dispatch.kernarg.clone().into()),
            buffers,
            pointers: dispatch.pointers.clone(),
            variables: variables.collect(),
            upload,
            keep: self.sent.iter().map(|&(id, _)| id).collect(),
        });
        match self.call(&request, TRANSFER_LIMIT, cancel)? {
            Response::Staged(addresses) => Ok(addresses),
            _ => Err(unexpected()),
        }
    }

    /// A launch's buffers by the ids of their contents. Those of earlier launches make room.
    fn staged_buffers(
        &mut self,
        dispatch: &Dispatch,
        upload: &mut Vec<(u64, Bytes)>,
    ) -> Vec<StagedBuffer> {
        let buffers = dispatch.buffers.iter().map(|buffer| StagedBuffer {
            contents: self.contents_id(&buffer.bytes.whole(), upload),
            poisoned: buffer.poisoned,
        });
        let buffers: Vec<StagedBuffer> = buffers.collect();
        let mut spare = 0;
        self.sent.truncate(buffers.len() + KEPT_BUFFERS);
        self.sent.retain(|(id, bytes)| {
            let in_use = buffers.iter().any(|buffer| buffer.contents == *id);
            spare += if in_use { 0 } else { bytes.len() };
            in_use || spare <= KEPT_BYTES
        });
        buffers
    }

    /// The id by which the worker knows these bytes. New ones are added to `upload`.
    fn contents_id(&mut self, bytes: &Arc<Vec<u8>>, upload: &mut Vec<(u64, Bytes)>) -> u64 {
        let id = match self.sent.iter().position(|(_, known)| known == bytes) {
            Some(index) => self.sent.remove(index).0,
            None => {
                self.next_id += 1;
                upload.push((self.next_id, Bytes(Arc::clone(bytes))));
                self.next_id
            }
        };
        self.sent.insert(0, (id, Arc::clone(bytes)));
        id
    }

    fn fetch(&mut self, dispatch: &Dispatch, cancel: &Cancel) -> Result<Outcome, Trouble> {
        let Response::Fetched(fetched) = self.call(&Request::Fetch, TRANSFER_LIMIT, cancel)? else {
            return Err(unexpected());
        };
        let mut outcome = Outcome::default();
        for (buffer, fetched) in dispatch.buffers.iter().zip(fetched) {
            for damage in fetched.damage {
                outcome.end = End::Fault;
                outcome.diagnostics.push(findings::guard_damage(buffer, damage));
            }
            outcome
                .buffers
                .push(fetched.after.map_or_else(|| buffer.bytes.clone(), |bytes| bytes.0.into()));
        }
        Ok(outcome)
    }

    fn seconds(
        &mut self,
        request: &Request,
        limit: Duration,
        cancel: &Cancel,
    ) -> Result<Vec<f64>, Trouble> {
        match self.call(request, limit.saturating_add(LINK_ALLOWANCE), cancel)? {
            Response::Seconds(seconds) => Ok(seconds),
            _ => Err(unexpected()),
        }
    }

    fn call(
        &mut self,
        request: &Request,
        limit: Duration,
        cancel: &Cancel,
    ) -> Result<Response, Trouble> {
        let answer = self.worker.call(request, limit, cancel).map_err(Trouble::Worker);
        answer.and_then(|answer| answer.map_err(Trouble::Failure)).inspect_err(|trouble| {
            // A cancel that came between two calls leaves a connection that is worth keeping.
            if !matches!(trouble, Trouble::Worker(WorkerError::Cancelled)) {
                self.worker.stop();
            }
            self.sent.clear();
        })
    }
}

fn unexpected() -> Trouble {
    Trouble::Failure(Failure::Other("the GPU worker answered another question".into()))
}
