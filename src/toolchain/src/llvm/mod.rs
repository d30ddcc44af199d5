//! The in-process assembler: `libLLVM`, loaded once in a worker and kept there.

mod api;
mod trim;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::{Deserialize, Serialize};

use super::assembler::{Assembler, Decoded, Settings};
use super::messages::symbols::UNKNOWN_SIZE;
use super::process::{Failure, Limits, OUTPUT_LIMIT_BYTES, Output};
use api::Llvm;
use base::Cancel;
use isa::Words;
use worker::{Place, Worker, WorkerError};

/// The parent's end.
pub struct InProcess {
    library: PathBuf,
    worker: Worker<Request, Response>,
}

#[derive(Serialize, Deserialize)]
struct Request {
    library: std::ffi::OsString,
    settings: Settings,
    task: Task,
}

#[derive(Serialize, Deserialize)]
enum Task {
    Assemble(String),
    Disassemble(Vec<Words>),
}

#[derive(Serialize, Deserialize)]
enum Response {
    Assembled(Output),
    Disassembled(Vec<Option<Decoded>>),
    Failed(Failure),
}

/// Runs the worker, which is `wavebench __worker llvm`.
pub fn serve() -> ExitCode {
    worker::limit_memory(Limits::ASSEMBLE.memory_bytes);
    let mut llvm = None;
    worker::serve(|request| answer(&mut llvm, request).unwrap_or_else(Response::Failed))
}

fn answer(loaded: &mut Option<Llvm>, request: Request) -> Result<Response, Failure> {
    let llvm = match loaded {
        Some(llvm) => llvm,
        None => loaded.insert(Llvm::load(Path::new(&request.library))?),
    };
    match request.task {
        Task::Assemble(text) => {
            let Output { product, log } =
                llvm.assemble(&trim::measured(&text), request.settings)?;
            if product.as_ref().is_some_and(|object| object.len() >= OUTPUT_LIMIT_BYTES) {
                return Err(Failure::OutOfMemory);
            }
            let unreadable = || Failure::Unusable("it wrote an object that cannot be read".into());
            let trimmed = |object| trim::trimmed(object).ok_or_else(unreadable);
            Ok(Response::Assembled(Output { product: product.map(trimmed).transpose()?, log }))
        }
        Task::Disassemble(runs) => {
            llvm.disassemble(&runs, request.settings).map(Response::Disassembled)
        }
    }
}

impl InProcess {
    pub fn new(library: PathBuf) -> Self {
        Self { library, worker: Worker::new("llvm", Place::default()) }
    }

    fn call(
        &mut self,
        task: Task,
        settings: Settings,
        cancel: &Cancel,
    ) -> Result<Response, Failure> {
        let request = Request { library: self.library.clone().into(), settings, task };
        if !worker::is_enabled() {
            static LLVM: std::sync::Mutex<Option<Llvm>> = std::sync::Mutex::new(None);
            let mut llvm = LLVM.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
            return answer(&mut llvm, request);
        }
        match self.worker.call(&request, Limits::ASSEMBLE.time, cancel) {
            Ok(response) => Ok(response),
            Err(WorkerError::Crashed { stderr, .. }) if stderr.starts_with("error: ") => {
                Ok(Response::Assembled(Output { product: None, log: stderr }))
            }
            // LLVM ends the process over this, but the fault is the source's.
            Err(WorkerError::Crashed { stderr, .. }) if stderr.contains(UNKNOWN_SIZE) => {
                Ok(Response::Assembled(Output {
                    product: None,
                    log: format!("error: {UNKNOWN_SIZE}"),
                }))
            }
            Err(WorkerError::Crashed { how, stderr }) => {
                Err(Failure::of_crash(&format!("it {how}"), &stderr))
            }
            Err(WorkerError::TimedOut(limit)) => Err(Failure::TimedOut(limit)),
            Err(WorkerError::Cancelled) => Err(Failure::Cancelled),
            Err(other) => Err(Failure::Unusable(other.to_string())),
        }
    }
}

impl Response {
    fn failure(self) -> Failure {
        match self {
            Self::Failed(failure) => failure,
            _ => Failure::Crashed("it answered another question".into()),
        }
    }
}

impl Assembler for InProcess {
    fn decoder(&self) -> Option<&Path> {
        Some(&self.library)
    }

    fn warm_up(&mut self) {
        if worker::is_enabled() {
            self.worker.start();
        }
    }

    fn assemble(
        &mut self,
        text: &str,
        settings: Settings,
        cancel: &Cancel,
    ) -> Result<Output, Failure> {
        match self.call(Task::Assemble(text.into()), settings, cancel)? {
            Response::Assembled(output) => Ok(output),
            other => Err(other.failure()),
        }
    }

    fn disassemble(
        &mut self,
        runs: &[Words],
        settings: Settings,
        cancel: &Cancel,
    ) -> Result<Vec<Option<Decoded>>, Failure> {
        match self.call(Task::Disassemble(runs.to_vec()), settings, cancel)? {
            Response::Disassembled(decoded) => Ok(decoded),
            other => Err(other.failure()),
        }
    }
}
