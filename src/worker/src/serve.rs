//! The child's end of a worker.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, BufReader};
use std::os::fd::{AsFd, AsRawFd};
use std::process::ExitCode;
use std::sync::mpsc;
use std::thread;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::place::TASK_VARIABLE;
use super::wire;

/// Answers requests until the parent goes away.
pub fn serve<Request: DeserializeOwned, Response: Serialize>(
    mut handler: impl FnMut(Request) -> Response,
) -> ExitCode {
    // `srun -n2` gives two tasks one input and one output.
    if std::env::var_os(TASK_VARIABLE).is_some_and(|task| task != "0") {
        return ExitCode::SUCCESS;
    }
    let served = answer_frames(&mut |body| wire::encode(&handler(wire::decode(&body)?)));
    served.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("wavebench worker: {error}");
        ExitCode::FAILURE
    })
}

/// Ends the process without the libraries' exit handlers, which would wait for a call that hangs.
pub fn exit_at_once(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}

fn answer_frames(answer: &mut dyn FnMut(Vec<u8>) -> io::Result<Vec<u8>>) -> io::Result<()> {
    let (input, mut output) = claim_standard_streams()?;
    wire::write_greeting(&mut output)?;
    let (sender, requests) = mpsc::channel();
    // A thread of its own reads, so that the end of input is seen while a call hangs.
    thread::spawn(move || {
        let mut input = BufReader::new(input);
        while wire::read_frame(&mut input).is_ok_and(|body| sender.send(body).is_ok()) {}
        exit_at_once(0)
    });
    for request in requests {
        wire::write_frame(&mut output, &answer(request)?)?;
    }
    Ok(())
}

/// Moves the protocol to private descriptors. From here on, what a library prints goes to
/// standard error, and what it reads is empty.
fn claim_standard_streams() -> io::Result<(File, File)> {
    let input = io::stdin().as_fd().try_clone_to_owned()?;
    let output = io::stdout().as_fd().try_clone_to_owned()?;
    let nothing = File::open("/dev/null")?;
    let moves =
        [(nothing.as_raw_fd(), libc::STDIN_FILENO), (libc::STDERR_FILENO, libc::STDOUT_FILENO)];
    for (from, to) in moves {
        // SAFETY: both descriptors are open, and a standard stream may be replaced at any time.
        if unsafe { libc::dup2(from, to) } < 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok((input.into(), output.into()))
}
