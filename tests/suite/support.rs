//! What the suite's tests share: the binary, a scratch folder, and the JSON report.

#![allow(dead_code, clippy::unwrap_used)]

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

/// The binary under test.
pub const BINARY: &str = env!("CARGO_BIN_EXE_wavebench");

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The text of a file in the repository.
pub fn fixture(path: &str) -> String {
    fs::read_to_string(repository(path)).unwrap()
}

/// A scratch folder to run in, cut off from the user's configuration.
pub struct Project(TempDir);

/// What a finished command left behind.
#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A running `wavebench run --watch --json`. Dropping it ends the process.
pub struct Watch {
    pub child: Child,
    lines: Receiver<String>,
}

impl Project {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A project that holds `source` as `k.s` and `launch` as its launch file.
    pub fn with_kernel(source: &str, launch: &str) -> Self {
        let project = Self::new();
        project.write("k.s", source);
        project.write("k.launch.yaml", launch);
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// Saves as most editors do: a new file, renamed over the old.
    pub fn save_by_rename(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(".saving"), contents).unwrap();
        fs::rename(self.path(".saving"), self.path(name)).unwrap();
    }

    /// The variables that keep the binary's own files inside this project.
    pub fn environment(&self) -> [(&'static str, PathBuf); 3] {
        ["XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"]
            .map(|name| (name, self.path(".home").join(name)))
    }

    /// `wavebench ARGS`, ready to run in this folder.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(args);
        command
    }

    /// Any program, ready to run in this folder.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).envs(self.environment());
        command
    }

    /// Runs `wavebench ARGS`.
    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args))
    }

    /// Runs `wavebench ARGS --json`.
    pub fn report(&self, args: &[&str]) -> Value {
        Ran::of(self.command(args).arg("--json")).report()
    }

    /// Starts `wavebench run ARGS --watch --json`.
    pub fn watch(&self, args: &[&str]) -> Watch {
        Watch::of(self.command(&["run"]).args(args))
    }
}

impl Watch {
    /// Starts a `wavebench run` command, watching.
    pub fn of(command: &mut Command) -> Self {
        let mut child = command.args(["--watch", "--json"]).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|it| sender.send(it))
        });
        Self { child, lines }
    }

    /// Waits for the next revision to finish. The limit only keeps a broken test from hanging.
    pub fn next_report(&mut self) -> Value {
        serde_json::from_str(&self.lines.recv_timeout(Duration::from_secs(120)).unwrap()).unwrap()
    }

    /// The next report, if one comes within `quiet`.
    pub fn report_within(&mut self, quiet: Duration) -> Option<Value> {
        self.lines.recv_timeout(quiet).ok().map(|line| serde_json::from_str(&line).unwrap())
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

impl Ran {
    /// Runs a command to its end.
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// The one-line JSON report, whose `status` must agree with the exit status.
    pub fn report(&self) -> Value {
        assert_eq!(self.stdout.lines().count(), 1, "{self:?}");
        let report: Value = serde_json::from_str(&self.stdout).unwrap();
        let status = ["ok", "failed", "error"].get(self.status as usize).copied();
        assert_eq!(report["status"].as_str(), status, "{self:?}");
        report
    }
}

/// The errors and warnings of a report, as `(code, line)`. A finding with no line has line 0.
pub fn findings(report: &Value) -> Vec<(&str, u64)> {
    let diagnostics = report["diagnostics"].as_array().unwrap().iter();
    diagnostics
        .filter(|finding| finding["severity"] != "note")
        .map(|finding| (finding["code"].as_str().unwrap(), finding["line"].as_u64().unwrap_or(0)))
        .collect()
}

/// The verdict of each launch in a report.
pub fn verdicts(report: &Value) -> Vec<&str> {
    let launches = report["launches"].as_array().unwrap().iter();
    launches.map(|launch| launch["verdict"].as_str().unwrap()).collect()
}

/// The number of the first line of `text` that holds `part`.
pub fn line_of(text: &str, part: &str) -> u64 {
    text.lines().position(|line| line.contains(part)).unwrap() as u64 + 1
}
