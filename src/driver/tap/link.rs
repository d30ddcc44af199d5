//! This process's connection to wavebench. It carries one event at a time.

use std::io;
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, PoisonError};

use crate::wire::{Frame, SOCKET_VARIABLE};

static CONNECTION: Mutex<Option<UnixStream>> = Mutex::new(None);

/// Reports an event, and has `answer` carry out the requests that follow.
pub fn report(event: Frame, mut answer: impl FnMut(Frame) -> Option<Frame>) {
    let mut connection = CONNECTION.lock().unwrap_or_else(PoisonError::into_inner);
    let mut converse = || -> io::Result<()> {
        let stream = match &mut *connection {
            Some(stream) => stream,
            none => none.insert(UnixStream::connect(
                std::env::var_os(SOCKET_VARIABLE).unwrap_or_default(),
            )?),
        };
        event.send(&*stream)?;
        loop {
            match Frame::receive(&*stream)? {
                Frame { kind: Frame::GO_ON, .. } => return Ok(()),
                request => answer(request).map_or(Ok(()), |answer| answer.send(&*stream))?,
            }
        }
    };
    // A program that went on would lose a launch, or run the kernel that it was to leave alone.
    if let Err(error) = converse() {
        eprintln!("wavebench: the program has lost its connection to wavebench: {error}");
        std::process::abort();
    }
}
