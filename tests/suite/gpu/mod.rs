//! Everything that involves a GPU. `real` has AMD's runtime on the virtual GPU, and the rest
//! `tests/hip/library.rs` in its place.

#![allow(clippy::unwrap_used)]

mod hip;
mod real;
mod remote;
mod self_test;
mod sweep;
mod timing;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;
use std::{fs, thread};

use serde_json::Value;

use crate::support::{Project, Ran, Watch, fixture, repository};

/// `N` is the grid, and so scales the library's times. The kernel is the store sample.
const LAUNCH: &str = "define: {N: 1}
launches:
  - name: six
    grid: N
    workgroup: 1
    args:
      - {name: out, type: f32, count: 1, expect: 6}
      - {name: value, type: f32, value: 6}
";

/// A project with the test library for its GPU.
struct Rig {
    project: Project,
    library: &'static Path,
}

fn build_library() -> PathBuf {
    let name = "libhip6.so";
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2021", "--crate-type=cdylib"]);
    // Another test process may be building or using it, so it is made elsewhere and moved in.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let new = folder.path().join(name);
    let built = Ran::of(rustc.arg(repository("tests/hip/library.rs")).arg("-o").arg(&new));
    assert_eq!(built.status, 0, "{}", built.stderr);
    std::fs::rename(new, &path).unwrap();
    path
}

impl Rig {
    /// `script` tells the library what to do.
    fn new(script: &str) -> Self {
        static LIBRARY: OnceLock<PathBuf> = OnceLock::new();
        let project = Project::with_kernel(&store(), LAUNCH);
        project.write("hip", script);
        Self { project, library: LIBRARY.get_or_init(build_library) }
    }

    fn script(&self, script: &str) -> &Self {
        self.project.save_by_rename("hip", script);
        self
    }

    fn environment(&self) -> [(&'static str, PathBuf); 2] {
        [("WAVEBENCH_HIP_LIBRARY", self.library.into()), ("FAKE_HIP", self.project.path("hip"))]
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.project.command(args);
        command.envs(self.environment());
        command
    }

    fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args))
    }

    fn report(&self, args: &[&str]) -> Value {
        Ran::of(self.command(args).arg("--json")).report()
    }

    fn watch(&self, args: &[&str]) -> Watch {
        Watch::of(self.command(&["run", "k.s"]).args(args))
    }

    /// Saves the kernel with a new comment.
    fn save(&self) {
        let source = fs::read_to_string(self.project.path("k.s")).unwrap();
        self.project.save_by_rename("k.s", source + "// again\n");
    }

    fn log(&self) -> String {
        fs::read_to_string(self.project.path("hip.log")).unwrap_or_default()
    }

    /// Waits for a kernel that hangs, lets later ones finish, and kills its worker.
    fn kill_hung_worker(&self) {
        let hung = (0..12_000).find_map(|_| {
            thread::sleep(Duration::from_millis(10));
            Some(self.log().split_once("hanging pid=")?.1.split_once('\n')?.0.to_owned())
        });
        self.script("");
        self.project.write("hip.log", self.log().replace("hanging", "killed"));
        let kill = format!("kill -KILL {}", hung.unwrap());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }
}

fn store() -> String {
    fixture("samples/store.s")
}

/// One field of each launch, with spaces between.
fn each(report: &Value, field: &str) -> String {
    let text = |launch: &Value| {
        launch
            .pointer(&format!("/{field}"))
            .map_or("-".into(), |it| it.to_string().replace('"', ""))
    };
    report["launches"].as_array().unwrap().iter().map(text).collect::<Vec<_>>().join(" ")
}

/// Fails unless the report has a finding of this code whose message holds `text`.
#[track_caller]
fn assert_says(report: &Value, code: &str, text: &str) {
    let mut findings = report["diagnostics"].as_array().unwrap().iter();
    let is_it = |it: &Value| it["code"] == code && it["message"].as_str().unwrap().contains(text);
    assert!(findings.any(is_it), "no {code} with `{text}` in {}", report["diagnostics"]);
}
