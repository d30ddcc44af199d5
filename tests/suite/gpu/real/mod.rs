//! AMD's own HIP runtime, on the virtual GPU.

mod capture;
mod exec;
mod launches;
mod programs;

use std::env;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use super::{LAUNCH, store};
use crate::support::{BINARY, Project, Ran};

/// A version of HIP.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Hip {
    /// Debian 12's.
    V5_2,
    /// conda-forge's.
    V6_3,
}

/// A project whose commands run under `wavebench exec`.
struct Machine {
    project: Project,
    hip: Hip,
    target: &'static str,
}

/// What `.ci/hip` has installed.
fn conda_prefix() -> PathBuf {
    env::var_os("CONDA_HIP").expect("CONDA_HIP is set to what .ci/hip prints").into()
}

impl Hip {
    fn library(self) -> PathBuf {
        match self {
            Self::V5_2 => "libamdhip64.so.5".into(),
            Self::V6_3 => conda_prefix().join("lib/libamdhip64.so.6"),
        }
    }
}

impl Machine {
    /// It holds the store sample as `k.s`.
    fn new(hip: Hip, target: &'static str) -> Self {
        Self {
            project: Project::with_kernel(&store().replace("gfx942", target), LAUNCH),
            hip,
            target,
        }
    }

    /// One for each runtime, with a GPU that both know.
    fn with_each_runtime() -> [Self; 2] {
        [Hip::V5_2, Hip::V6_3].map(|hip| Self::new(hip, "gfx90a"))
    }

    fn exec(&self, program: &[&str]) -> Command {
        let mut command =
            self.project.command(&["exec", "--report=exec.json", "--target", self.target, "--"]);
        command.args(program).env("WAVEBENCH_HIP_LIBRARY", self.hip.library());
        // Whatever a killed `exec` leaves behind goes with the project.
        command.env("TMPDIR", self.project.path(""));
        command
    }

    fn wavebench(&self, args: &[&str]) -> Command {
        self.exec(&[&[BINARY], args].concat())
    }

    /// The report of a command of ours that runs on this machine.
    fn report(&self, args: &[&str]) -> Value {
        let ran = Ran::of(self.wavebench(args).arg("--json"));
        serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"))
    }

    /// What the last `exec` itself reported.
    fn seen(&self) -> Value {
        serde_json::from_slice(&std::fs::read(self.project.path("exec.json")).unwrap()).unwrap()
    }
}
