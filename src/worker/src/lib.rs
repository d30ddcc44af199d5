//! Long-lived child processes for work that can crash or hang: LLVM and HIP.
//!
//! A worker is this binary, started as `wavebench __worker ROLE`, here or behind a command prefix
//! such as `ssh HOST`. Whatever goes wrong with one, the call returns an error and the next call
//! starts a fresh worker. A worker never outlives its connection, even in the middle of a call.

mod child;
mod connection;
mod error;
mod limits;
mod place;
mod serve;
mod wire;

use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use base::Cancel;
use connection::Connection;

pub use child::{Child, Deadline, GaveUp, OnDrop, Pipes, describe_ending};
pub use error::WorkerError;
pub use limits::{confine, forbid_core_files, limit_memory};
pub use place::{Place, SUBCOMMAND, UnclosedQuote};
pub use serve::{exit_at_once, serve};

static IS_ENABLED: AtomicBool = AtomicBool::new(false);

/// Says that this program answers to [`SUBCOMMAND`], which the binary of a unit test does not.
pub fn enable() {
    IS_ENABLED.store(true, Ordering::Relaxed);
}

/// Whether this program can be started as a worker.
pub fn is_enabled() -> bool {
    IS_ENABLED.load(Ordering::Relaxed)
}

/// The parent's end of a worker that answers each `Request` with a `Response`.
pub struct Worker<Request, Response> {
    role: &'static str,
    place: Place,
    connection: Option<Connection>,
    messages: PhantomData<fn(Request) -> Response>,
}

impl<Request: Serialize, Response: DeserializeOwned> Worker<Request, Response> {
    /// A worker that is not running yet. `Place::default()` is this machine.
    pub fn new(role: &'static str, place: Place) -> Self {
        Self { role, place, connection: None, messages: PhantomData }
    }

    /// Starts the process without waiting for it, so that the first call finds it ready. The call
    /// reports any failure.
    pub fn start(&mut self) {
        if !self.is_running() {
            self.connection = Connection::open(self.role, &self.place).ok();
        }
    }

    /// Whether the next call goes to a process that is already there, with whatever it remembers.
    pub fn is_running(&mut self) -> bool {
        self.connection.as_mut().is_some_and(Connection::is_alive)
    }

    /// Ends the process.
    pub fn stop(&mut self) {
        self.connection = None;
    }

    /// Sends one request and waits for its answer. The time to start does not count against `limit`.
    pub fn call(
        &mut self,
        request: &Request,
        limit: Duration,
        cancel: &Cancel,
    ) -> Result<Response, WorkerError> {
        if cancel.is_cancelled() {
            return Err(WorkerError::Cancelled);
        }
        let garbled = |error: std::io::Error| WorkerError::Garbled(error.to_string());
        let request = wire::encode(request).map_err(garbled)?;
        let alive = self.is_running();
        let mut connection = match self.connection.take().filter(|_| alive) {
            Some(connection) => connection,
            None => Connection::open(self.role, &self.place)?,
        };
        let answer = connection.exchange(request, limit, cancel)?;
        let response = wire::decode(&answer).map_err(garbled)?;
        self.connection = Some(connection);
        Ok(response)
    }

    /// What the command printed before the worker's greeting, such as a login banner. It is
    /// handed out once.
    pub fn take_banner(&mut self) -> Option<String> {
        self.connection.as_mut()?.take_banner()
    }
}
