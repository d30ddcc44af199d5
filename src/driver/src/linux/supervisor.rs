//! Starts the program, passes signals on to it, and leaves nothing of it running.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};

use rustix::process::{
    Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper,
    set_parent_process_death_signal, wait,
};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use super::family::kill_descendants;
use crate::settings::Error;

/// Runs a program to its end. `serve` is called once it has started, and what that returns once it
/// has ended, before the rest of its descendants are killed.
pub fn supervise<T, Stop: FnOnce() -> T>(
    mut command: Command,
    serve: impl FnOnce() -> Stop,
) -> Result<(ExitStatus, T), Error> {
    // An orphan then stays our descendant, to be served and in the end killed.
    set_child_subreaper(Some(getpid())).map_err(|errno| Error::SetUp(errno.into()))?;
    die_with_us(&mut command);
    let child = command.spawn().map_err(|reason| Error::Start {
        program: command.get_program().to_string_lossy().into(),
        reason,
    })?;
    tracing::debug!(pid = child.id(), "started the program");
    let stop = serve();
    let status = wait_for(Pid::from_child(&child));
    let served = stop();
    kill_descendants();
    Ok((status.map_err(Error::SetUp)?, served))
}

#[allow(unsafe_code)]
fn die_with_us(command: &mut Command) {
    // SAFETY: it makes one system call, which is allowed between `fork` and `exec`.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
}

fn wait_for(program: Pid) -> io::Result<ExitStatus> {
    // Only now, so that the program has inherited what was ignored, as under `nohup`.
    let handled = [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(handled)?;
    // Orphans are this thread's children. LLVM's workers are other threads', and not ours to reap.
    let options = WaitOptions::NOHANG | WaitOptions::from_bits_retain(libc::__WNOTHREAD as u32);
    loop {
        while let Some((ended, status)) = wait(options)? {
            if ended == program {
                return Ok(ExitStatus::from_raw(status.as_raw()));
            }
        }
        for signal in signals.wait() {
            // The terminal sends its keys to the program as well.
            let is_key =
                [SIGINT, SIGQUIT].contains(&signal.si_signo) && signal.si_code == libc::SI_KERNEL;
            let passed_on = Signal::from_named_raw(signal.si_signo);
            if let Some(signal) = passed_on.filter(|&it| it != Signal::CHILD && !is_key) {
                _ = kill_process(program, signal);
            }
        }
    }
}
