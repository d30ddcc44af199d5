//! Where a worker runs, and the command that starts it there.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fmt, io};

/// This machine, or wherever a command prefix leads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    /// Such as `ssh HOST`. Empty for this machine.
    pub prefix: Vec<String>,
    /// The binary at the far end. By default: at this binary's path, or else on the `PATH` there.
    pub binary: Option<String>,
}

/// Why a command prefix cannot be split into words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a quote is not closed")]
pub struct UnclosedQuote;

impl Place {
    /// Splits a prefix into words as a shell would, but expands nothing. An empty one is this machine.
    pub fn behind(prefix: &str) -> Result<Self, UnclosedQuote> {
        match shlex::split(prefix) {
            None => Err(UnclosedQuote),
            Some(prefix) => Ok(Self { prefix, binary: None }),
        }
    }

    /// Whether the worker is a direct child.
    pub fn is_local(&self) -> bool {
        self.prefix.is_empty()
    }

    /// The command to spawn, and the text to send it first.
    ///
    /// `ssh` hands its arguments to a shell and `srun` does not, so no quoting suits both. The
    /// prefix therefore gets the one word `/bin/sh`, which reads the real command from its input.
    pub(super) fn command(&self, role: &str) -> io::Result<(Command, String)> {
        let own = env::current_exe()?;
        let Some((program, arguments)) = self.prefix.split_first() else {
            // After an upgrade or a rebuild, only the kernel still has the binary that is running.
            let mut command =
                Command::new(if own.exists() { own } else { PathBuf::from("/proc/self/exe") });
            // In a group of its own, it does not take the terminal's Ctrl-C for a crash.
            command.args([SUBCOMMAND, role]).process_group(0);
            return Ok((command, String::new()));
        };
        let quoted =
            |word: &str| shlex::try_quote(word).map(String::from).map_err(io::Error::other);
        let candidates = match &self.binary {
            Some(binary) => quoted(binary)?,
            None => quoted(&own.to_string_lossy())? + r#" wavebench "$HOME/.cargo/bin/wavebench""#,
        };
        let script = format!(
            "for w in {candidates}; do command -v \"$w\" >/dev/null && exec \"$w\" {SUBCOMMAND} \
             {role}; done; echo 'wavebench is not installed there; tried' {candidates} >&2; \
             exit 127\n"
        );
        let mut command = Command::new(program);
        command.args(arguments).arg("/bin/sh");
        Ok((command, script))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_local() { f.pad("this machine") } else { f.pad(&self.prefix.join(" ")) }
    }
}

/// The hidden subcommand that runs a worker.
pub const SUBCOMMAND: &str = "__worker";
/// Which of a job's tasks a process is, under Slurm.
pub(super) const TASK_VARIABLE: &str = "SLURM_PROCID";
