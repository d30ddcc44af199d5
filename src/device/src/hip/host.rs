//! The HIP worker: the only process that loads the runtime, since a GPU fault aborts it.

use std::collections::HashMap;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::protocol::{Bytes, Failure, Fetched, GUARD_BYTES, Geometry, Request, Response, Stage};
use super::runtime::{Function, Memory, Runtime};
use super::watchdog::Watchdog;

/// A NaN in every float type wider than a byte, so that reading a guard spoils the result too.
const GUARD_PATTERN: [u8; 4] = [0xfb, 0x7f, 0xfd, 0x7f];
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

struct Staged {
    function: Function,
    geometry: Geometry,
    kernarg: Vec<u8>,
    has_arguments: bool,
    buffers: Vec<Guarded>,
}

/// A buffer on the device, between its two guards.
struct Guarded {
    memory: Memory,
    before: Arc<Vec<u8>>,
    poisoned: bool,
    /// Whether a run changes it, as the last fetch showed.
    changes: bool,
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
                Ok(Response::Seconds(vec![watchdog.within(limit, || staged.run())?]))
            }
            (Request::Fetch, Some(staged)) => {
                let fetched = staged.buffers.iter_mut().map(Guarded::fetch);
                fetched.collect::<Result<_, _>>().map(Response::Fetched)
            }
            (Request::Time { warm_up, measure, limit }, Some(staged)) => staged
                .time(runtime, [warm_up, measure], &|staged| {
                    watchdog.within(limit, || staged.run())
                })
                .map(Response::Seconds),
        }
    }

    fn stage(&mut self, runtime: Runtime, stage: Stage) -> Result<Vec<u64>, Failure> {
        self.staged = None;
        self.contents.retain(|id, _| stage.keep.contains(id));
        self.contents.extend(stage.upload.into_iter().map(|(id, bytes)| (id, bytes.0)));
        runtime.select(stage.ordinal)?;
        let function = runtime.function(stage.image.0, &stage.kernel)?;
        let mut kernarg = stage.kernarg.0.to_vec();
        let mut buffers = Vec::new();
        for buffer in &stage.buffers {
            let before = self.contents.get(&buffer.contents).ok_or(Failure::Forgotten)?;
            let guarded = Guarded::upload(runtime, Arc::clone(before), buffer.poisoned)?;
            let slot = kernarg.get_mut(buffer.pointer_offset..).and_then(<[u8]>::first_chunk_mut);
            *slot.ok_or_else(|| {
                Failure::Other("a pointer is outside the kernarg segment".into())
            })? = guarded.address().to_le_bytes();
            buffers.push(guarded);
        }
        let addresses = buffers.iter().map(Guarded::address).collect();
        self.staged = Some(Staged {
            function,
            geometry: stage.geometry,
            kernarg,
            has_arguments: stage.has_arguments,
            buffers,
        });
        Ok(addresses)
    }
}

impl Staged {
    fn run(&self) -> Result<f64, Failure> {
        self.function.run(&self.geometry, &self.kernarg, self.has_arguments)
    }

    /// The whole loop runs here, so that the GPU never cools while it waits for the network.
    fn time(
        &self,
        runtime: Runtime,
        [warm_up, measure]: [Duration; 2],
        run_once: &dyn Fn(&Self) -> Result<f64, Failure>,
    ) -> Result<Vec<f64>, Failure> {
        // What the kernel updates in place is put back before each run, from a copy on the device.
        let mut originals = Vec::new();
        for buffer in self.buffers.iter().filter(|buffer| buffer.changes && !buffer.poisoned) {
            let original = runtime.allocate(buffer.before.len())?;
            original.write(0, &buffer.before)?;
            originals.push((&buffer.memory, original));
        }
        let run = || {
            originals.iter().try_for_each(|(memory, from)| memory.copy_from(GUARD_BYTES, from))?;
            run_once(self)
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

fn guard() -> Vec<u8> {
    GUARD_PATTERN.repeat(GUARD_BYTES / GUARD_PATTERN.len())
}

impl Guarded {
    fn upload(runtime: Runtime, before: Arc<Vec<u8>>, poisoned: bool) -> Result<Self, Failure> {
        let memory = runtime.allocate(before.len() + 2 * GUARD_BYTES)?;
        memory.write(0, &guard())?;
        memory.write(GUARD_BYTES, &before)?;
        memory.write(GUARD_BYTES + before.len(), &guard())?;
        Ok(Self { memory, before, poisoned, changes: true })
    }

    fn address(&self) -> u64 {
        self.memory.address() + GUARD_BYTES as u64
    }

    fn fetch(&mut self) -> Result<Fetched, Failure> {
        let mut damage = Vec::new();
        for start in [0, GUARD_BYTES + self.before.len()] {
            let found = self.memory.read(start, GUARD_BYTES)?;
            let offsets = (start as i64 - GUARD_BYTES as i64)..;
            let changed = offsets.zip(found.into_iter().zip(guard())).filter(|(_, (a, b))| a != b);
            let changed: Vec<i64> = changed.map(|(offset, _)| offset).collect();
            damage.extend(changed.first().copied().zip(changed.last().copied()));
        }
        let after = self.memory.read(GUARD_BYTES, self.before.len())?;
        self.changes = after != *self.before;
        Ok(Fetched { after: self.changes.then(|| Bytes(after.into())), damage })
    }
}
