//! The HIP worker: the only process that loads the runtime, since a GPU fault aborts it.

use std::collections::HashMap;
use std::process::ExitCode;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::guarded::Guarded;
use super::protocol::{Failure, Geometry, Request, Response, Stage};
use super::runtime::{Function, Module, Runtime};
use super::watchdog::Watchdog;
use dispatch::{Data, Pointer};

pub const MIN_RUNS: usize = 10;
const MAX_RUNS: usize = 10_000;

/// Serves the `hip` role until the parent goes away.
pub fn serve() -> ExitCode {
    worker::forbid_core_files();
    // From HIP 7 on, a fault otherwise becomes an error code, without its address or its cause.
    // SAFETY: this process has no other thread yet.
    #[allow(unsafe_code)]
    unsafe {
        std::env::set_var("HIP_SKIP_ABORT_ON_GPU_ERROR", "0")
    };
    let watchdog = Watchdog::start();
    let mut host = Host::default();
    worker::serve(|request| host.answer(request, &watchdog))
}

#[derive(Default)]
struct Host {
    runtime: Option<Runtime>,
    contents: HashMap<u64, Arc<Vec<u8>>>,
    staged: Option<Staged>,
}

/// A launch on the device. Its fields are dropped in this order.
#[derive(Default)]
struct Staged {
    buffers: Vec<Guarded>,
    steps: Vec<Step>,
    /// Steps from one code object share its variables.
    modules: Vec<Rc<Module>>,
}

struct Step {
    function: Function,
    geometry: Geometry,
    kernarg: Vec<u8>,
    has_arguments: bool,
}

impl Host {
    fn answer(&mut self, request: Request, watchdog: &Watchdog) -> Result<Response, Failure> {
        let runtime = self.runtime.map_or_else(Runtime::load, Ok)?;
        self.runtime = Some(runtime);
        match (request, &mut self.staged) {
            (Request::Survey, _) => runtime.survey().map(Response::Survey),
            (Request::Stage(stage), _) => self.stage(runtime, stage).map(Response::Staged),
            (_, None) => Err(Failure::Forgotten),
            (Request::Run { limit }, Some(staged)) => {
                let step = staged.steps.last().ok_or(Failure::Forgotten)?;
                Ok(Response::Seconds(vec![watchdog.within(limit, || step.run())?]))
            }
            (Request::Fetch, Some(staged)) => {
                let fetched = staged.buffers.iter_mut().map(Guarded::fetch);
                fetched.collect::<Result<_, _>>().map(Response::Fetched)
            }
            (Request::Time { warm_up, measure, limit }, Some(staged)) => staged
                .time(runtime, [warm_up, measure], &|step| watchdog.within(limit, || step.run()))
                .map(Response::Seconds),
        }
    }

    fn stage(&mut self, runtime: Runtime, stage: Stage) -> Result<Vec<u64>, Failure> {
        let earlier = self.staged.take().filter(|_| stage.buffers.is_none());
        self.contents.retain(|id, _| stage.keep.contains(id));
        self.contents.extend(stage.upload.into_iter().map(|(id, bytes)| (id, bytes.0)));
        runtime.select(stage.ordinal)?;
        let mut staged = match &stage.buffers {
            Some(_) => Staged::default(),
            None => earlier.ok_or(Failure::Forgotten)?,
        };
        let loaded = staged.modules.iter().find(|module| module.image == stage.image.0).cloned();
        let module = loaded.map_or_else(|| runtime.module(stage.image.0), Ok)?;
        staged.modules.push(module.clone());
        let function = module.function(&stage.kernel)?;
        for buffer in stage.buffers.iter().flatten() {
            let before = self.contents.get(&buffer.contents).ok_or(Failure::Forgotten)?;
            staged.buffers.push(Guarded::upload(runtime, Arc::clone(before), buffer.poisoned)?);
        }
        let addresses: Vec<u64> = staged.buffers.iter().map(Guarded::address).collect();
        let pointers_of = |holder| Pointer::held_by(holder, &stage.pointers, &addresses);
        if stage.buffers.is_some() {
            for (index, buffer) in staged.buffers.iter_mut().enumerate() {
                buffer.put_pointers(pointers_of(Some(index)))?;
            }
        }
        for (index, variable) in &stage.variables {
            staged.buffers.get_mut(*index).ok_or(Failure::Forgotten)?.move_to(variable, &module)?;
        }
        let kernarg = Data::from(stage.kernarg.0).patched(pointers_of(None)).whole().to_vec();
        let Stage { geometry, has_arguments, .. } = stage;
        staged.steps.push(Step { function, geometry, kernarg, has_arguments });
        self.staged = Some(staged);
        Ok(addresses)
    }
}

impl Step {
    fn run(&self) -> Result<f64, Failure> {
        self.function.run(&self.geometry, &self.kernarg, self.has_arguments)
    }
}

impl Staged {
    /// The whole loop runs here, so that the GPU never cools while it waits for the network.
    fn time(
        &self,
        runtime: Runtime,
        [warm_up, measure]: [Duration; 2],
        run_step: &dyn Fn(&Step) -> Result<f64, Failure>,
    ) -> Result<Vec<f64>, Failure> {
        // What the kernel updates in place is put back before each run, from a copy on the device.
        let mut originals = Vec::new();
        for buffer in &self.buffers {
            originals.extend(buffer.original(runtime)?.map(|original| (buffer, original)));
        }
        let run = || -> Result<f64, Failure> {
            originals.iter().try_for_each(|(buffer, original)| buffer.restore(original))?;
            self.steps.iter().map(run_step).sum()
        };
        let start = Instant::now();
        while start.elapsed() < warm_up {
            run()?;
        }
        let start = Instant::now();
        let mut seconds = Vec::new();
        while seconds.len() < MIN_RUNS || (seconds.len() < MAX_RUNS && start.elapsed() < measure) {
            seconds.push(run()?);
        }
        Ok(seconds)
    }
}
